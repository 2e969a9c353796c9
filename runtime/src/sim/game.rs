//! A running world, and the order of its day.

use fief_lang::program::{Cadence, Only, PackId};
use fief_stdlib::calendar::{Date, Unit};

use super::events::Events;
use super::rules::Rules;
use super::settle::settle;
use super::{Play, State};
use crate::content::Loaded;

/// Its content is passed beside it, so that code can be read while the world changes.
pub struct Game {
    pub state: State,
    pub rules: Rules,
    pub events: Events,
    /// In a test, the only rules that run and events that are polled.
    pub only: Option<Only>,
}

impl Game {
    pub(super) fn new(content: &Loaded, state: State) -> Game {
        let (rules, events) =
            (Rules::new(content.compiled.rules.len()), Events::new(content.compiled.events.len()));
        Game { state, rules, events, only: None }
    }

    /// The whole of a world that has settled.
    pub fn copy(&self, content: &Loaded) -> Game {
        Game {
            state: self.state.copy(content),
            rules: self.rules.copy(),
            events: self.events.copy(),
            only: None,
        }
    }

    /// The same, over an earlier copy under the same content.
    pub fn refresh_from(&mut self, source: &Game) {
        self.state.refresh_from(&source.state);
        self.rules.costs.clone_from(&source.rules.costs);
        self.events.tallies.clone_from(&source.events.tallies);
    }

    /// Roughly the memory that a copy takes.
    pub fn heap_bytes(&self) -> usize {
        let State { store, context, .. } = &self.state;
        store.heap_bytes()
            + context.history.heap_bytes()
            + context.makers.heap_bytes()
            + size_of_val(&self.events.tallies.all[..])
    }

    pub fn play<'a>(&'a mut self, content: &'a Loaded) -> Play<'a> {
        Play { content, state: &mut self.state }
    }

    /// The events, and the world that they run in.
    pub fn events_in<'a>(&'a mut self, content: &'a Loaded) -> (&'a mut Events, Play<'a>) {
        (&mut self.events, Play { content, state: &mut self.state })
    }

    /// `false` if the calendar has ended.
    pub fn play_day(&mut self, content: &Loaded) -> bool {
        let Game { state, rules, events, only } = self;
        let calendar = content.compiled.schema.calendar;
        if state.context.today == Date::last(calendar) {
            return false;
        }
        let (today, start) = (state.context.today.plus(1, Unit::Days, calendar).0, state.context.start);
        state.context.today = today;
        state.context.history.start_day();
        state.context.deferred.clear();
        state.queue.start_day();
        state.context.start_compiling_day(&state.store, content.compiled.kernels());
        events.tallies.start_day();

        let (play, only) = (&mut Play { content, state }, only.as_ref());
        play.expire();
        rules.run(play, |id, rule| {
            rule.cadence.is_due(today, start, calendar) && only.is_none_or(|only| only.rules.contains(&id))
        });
        events.empty_queue(play);
        events.run_scheduled(play);
        events.time_out_choices(play);
        events.poll(play, only);
        settle(play, events);
        debug_assert_eq!(play.state.store.verify(), Ok(()));
        true
    }

    /// Runs what these packs have `on start`: once their starting rows are in place, or as they join a game.
    pub fn start(&mut self, content: &Loaded, is_starting: impl Fn(PackId) -> bool) {
        let play = &mut Play { content, state: &mut self.state };
        self.rules.run(play, |_, rule| rule.cadence == Cadence::OnStart && is_starting(rule.origin.pack));
        self.events.empty_queue(play);
        self.events.run_start_events(play, is_starting);
        settle(play, &mut self.events);
    }

    pub fn settle(&mut self, content: &Loaded) {
        settle(&mut Play { content, state: &mut self.state }, &mut self.events);
    }
}
