//! Events. Their effects run for one entity at a time, and every write is seen at once.

mod choices;
mod chronicle;
mod looking;
mod polling;
mod queue;
mod sieve;

use std::collections::HashMap;

use fief_lang::bytecode::{Kernel, Verdict, slot};
use fief_lang::program::{EventId, LocalId, Timing};
use fief_stdlib::arithmetic::not_finite;
use fief_stdlib::dice;
use fief_store::{Entity, Ticket, ValueType, Word};
use indexmap::IndexMap;

pub use choices::{ENGINES_FIELDS, asked};

use crate::game::Game;
use crate::machine::{Ending, identity};
use crate::records::Spent;
use crate::watch::Doer;

/// Why an event is tried.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    Fired,
    /// Its head has passed once, and its chance is rolled.
    Polled,
    Started,
    Spawned,
    Removed,
    Listening,
    /// A listener that won the draw on this try.
    Drawn(u64),
}

/// Why an event does not run, or an option is closed.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Refusal {
    Disabled,
    OwnerGone,
    /// The kept local at this position is leaving or removed.
    KeptGone(usize),
    RanOnce,
    CoolingDown,
    /// It is a decision whose choice waits for the entity.
    Waiting,
    Unlucky,
    /// A selection is past a limit.
    NoAnswer,
    /// The kept local at this position is a num that is not finite.
    NotFinite(usize),
    /// By the clause at this position, of the head or of an option, and with its reason if that was asked for.
    Stopped {
        option: Option<usize>,
        clause: usize,
        reason: Option<String>,
    },
    /// `do` returned, so no option could be chosen.
    Returned,
}

#[derive(Default)]
pub struct Events {
    queue: queue::Queue,
    /// By `EventId`.
    pub tallies: Vec<EventTally>,
    /// The events that have used turns today.
    spenders: Vec<EventId>,
    polling: polling::Polling,
    tickets: Vec<Ticket>,
    /// Whether to print each event that runs or is dropped, as a golden does.
    pub chronicles: bool,
    /// For each open savepoint, the tallies that have changed since, as they were.
    saved_tallies: Vec<HashMap<EventId, EventTally>>,
}

/// What [`Events::roll_back`] goes back to.
pub struct EventsMark {
    queue: queue::Mark,
    spenders: usize,
}

#[derive(Clone, Default)]
pub struct EventTally {
    options: Vec<u64>,
    drops: IndexMap<Refusal, u64>,
    turns_today: u64,
    pub spent: Spent,
}

/// One try of an event, with the values that its routines share.
pub struct Occasion {
    pub event: EventId,
    pub values: Vec<Word>,
}

impl Occasion {
    pub fn owner(&self) -> Entity {
        Entity(self.get(slot::SUBJECT))
    }

    pub fn get(&self, slot: u32) -> Word {
        self.values[slot as usize]
    }

    pub fn set(&mut self, slot: u32, value: Word) {
        self.values[slot as usize] = value;
    }

    pub fn kept(&self) -> &[Word] {
        &self.values[slot::KEPT as usize..]
    }
}

impl Events {
    pub fn new(count: usize) -> Events {
        Events { tallies: vec![EventTally::default(); count], ..Events::default() }
    }

    /// While nothing is queued.
    pub fn copy(&self) -> Events {
        let (queue, tallies, spenders) = (self.queue.copy(), self.tallies.clone(), self.spenders.clone());
        Events { queue, tallies, spenders, ..Events::default() }
    }

    #[inline]
    fn tally(&mut self, event: EventId) -> &mut EventTally {
        let tally = &mut self.tallies[event.index()];
        if let Some(saved) = self.saved_tallies.last_mut() {
            std::hint::cold_path();
            saved.entry(event).or_insert_with(|| tally.clone());
        }
        tally
    }

    /// Events that are queued now must not be run before it is closed.
    pub fn mark(&mut self) -> EventsMark {
        self.saved_tallies.push(HashMap::new());
        EventsMark { queue: self.queue.mark(), spenders: self.spenders.len() }
    }

    pub fn roll_back(&mut self, mark: EventsMark) {
        for (event, tally) in self.saved_tallies.pop().into_iter().flatten() {
            self.tallies[event.index()] = tally;
        }
        self.queue.roll_back(mark.queue);
        self.spenders.truncate(mark.spenders);
    }

    pub fn commit(&mut self) {
        self.saved_tallies.clear();
    }
}

impl Game {
    pub fn start_events_day(&mut self) {
        self.facts.history.start_day();
        self.events.queue.start_day();
        for event in self.events.spenders.drain(..) {
            self.events.tallies[event.index()].turns_today = 0;
        }
    }

    /// `kept` are its parameters, or all its kept locals.
    #[inline(always)]
    pub fn occasion(&mut self, event: EventId, owner: Entity, kept: &[Word]) -> Occasion {
        let mut values = self.buffer();
        values.extend_from_slice(&[0; slot::KEPT as usize]);
        let count = self.content.compiled[event].kept.len();
        if count > 0 {
            values.extend(kept.iter().copied().chain(std::iter::repeat(0)).take(count));
        }
        let mut occasion = Occasion { event, values };
        occasion.set(slot::SUBJECT, owner.0);
        occasion.set(slot::EXPLAINS, (self.events.chronicles || self.trial.explains).into());
        occasion
    }

    /// Runs an event that has no parameters and did not come from the queue, and then all that follows from it.
    pub fn run_and_follow(&mut self, event: EventId, owner: Entity, cause: Cause) {
        let occasion = self.occasion(event, owner, &[]);
        self.run_or_drop(occasion, cause);
        self.empty_queue();
    }

    fn run_or_drop(&mut self, mut occasion: Occasion, cause: Cause) {
        let start = self.clock();
        if let Err(refusal) = self.run_event(&mut occasion, cause, None) {
            // A hook or listener whose head fails has simply nothing to say.
            if matches!(cause, Cause::Fired | Cause::Polled) && refusal != Refusal::Disabled {
                self.drop_event(&mut occasion, refusal, cause == Cause::Fired);
            }
        }
        self.events.tallies[occasion.event.index()].spent.add(start, 1, 0);
        self.recycle(occasion.values);
    }

    /// The head, `do`, an option and the listeners. With `choice`, that option is taken or refused.
    /// If a player is to choose, the listeners wait too.
    #[inline(always)]
    pub fn run_event(
        &mut self,
        occasion: &mut Occasion,
        cause: Cause,
        choice: Option<usize>,
    ) -> Result<(), Refusal> {
        if !self.start_event(occasion, cause)? {
            return if choice.is_some() { Err(Refusal::Returned) } else { Ok(()) };
        }
        let event = &self.content.program()[occasion.event];
        if event.title.is_some() || !event.text.is_empty() {
            self.tell_story(occasion);
        }
        match choice {
            Some(option) => self.take_if_open(occasion, option)?,
            None if occasion.get(slot::WAITS) != 0 && cause != Cause::Removed => {
                self.wait(occasion);
                return Ok(());
            }
            None if self.content.compiled[occasion.event].options.is_empty() => {}
            None => self.take_by_weight(occasion),
        }
        self.queue_listeners(occasion);
        Ok(())
    }

    /// The head and `do`. `false` if that returned.
    #[inline(always)]
    fn start_event(&mut self, occasion: &mut Occasion, cause: Cause) -> Result<bool, Refusal> {
        self.admit(occasion, cause)?;
        let content = self.content.clone();
        self.call_routine(&content.compiled[occasion.event].run, occasion, None)
    }

    /// All that comes before the head. It gives the occasion its try.
    #[inline(always)]
    pub fn admit(&mut self, occasion: &mut Occasion, cause: Cause) -> Result<(), Refusal> {
        let id = occasion.event;
        if self.content.program()[id].disabled {
            return Err(Refusal::Disabled);
        }
        self.check_presence(occasion, Some(cause))?;
        let attempt = match cause {
            Cause::Fired | Cause::Listening => self.facts.history.take_try(id, occasion.owner()),
            Cause::Drawn(attempt) => attempt,
            _ => 0,
        };
        occasion.set(slot::TRY, attempt);
        occasion.set(
            slot::ROLLS_CHANCE,
            (!matches!(cause, Cause::Fired | Cause::Polled | Cause::Drawn(_))).into(),
        );
        self.events.queue.enter(id);
        Ok(())
    }

    /// Refuses if one of the first kept locals is a num that is not finite. A NaN's bits differ between processors.
    pub fn check_finite(&self, event: EventId, kept: &[Word]) -> Result<(), Refusal> {
        let (locals, code) = (&self.content.program()[event].locals, &self.content.compiled[event]);
        let is_bad = |(local, &value): (&LocalId, &Word)| {
            locals[local.index()].ty.value == ValueType::Num && not_finite(value) != 0
        };
        code.kept
            .iter()
            .zip(kept)
            .position(is_bad)
            .map_or(Ok(()), |position| Err(Refusal::NotFinite(position)))
    }

    /// Refuses if the entity has gone, or one that is known to be there: a parameter or, once `do` has run,
    /// any kept local.
    #[inline(always)]
    fn check_presence(&self, occasion: &Occasion, cause: Option<Cause>) -> Result<(), Refusal> {
        let event = &self.content.program()[occasion.event];
        let is_gone = |table, entity| !self.store.seats(table).is_present(entity);
        if cause != Some(Cause::Removed) && event.table.is_some_and(|table| is_gone(table, occasion.owner()))
        {
            return Err(Refusal::OwnerGone);
        }
        if occasion.kept().is_empty() {
            return Ok(());
        }
        let mut kept = self.content.compiled[occasion.event].kept.iter().zip(occasion.kept());
        let gone = kept.position(|(local, &value)| {
            let ty = event.locals[local.index()].ty;
            let is_needed = match cause {
                Some(_) => local.index() < event.params && !ty.optional,
                None => event.required.contains(local),
            };
            is_needed && ty.table().is_some_and(|table| is_gone(table, Entity(value)))
        });
        gone.map_or(Ok(()), |position| Err(Refusal::KeptGone(position)))
    }

    /// Runs one of an event's routines, or one of that option's. `false` if it returned from `do`.
    pub fn call_routine(
        &mut self,
        kernel: &Kernel,
        occasion: &mut Occasion,
        option: Option<usize>,
    ) -> Result<bool, Refusal> {
        let (id, limit) = (occasion.event, self.facts.limits.turns_for_day);
        let culprit = self.content.program()[id].table.map(|table| (table, occasion.owner()));
        let (before, runs) = (self.events.tally(id).turns_today, self.facts.history.all_runs(id));
        let mut turns_left = limit - before;
        occasion.set(slot::VERDICT, Verdict::Finished as Word);
        let caller = std::mem::replace(&mut self.doer, Doer::Event(id));
        let ending = self.call(kernel, &mut occasion.values, culprit, &mut turns_left);
        self.doer = caller;
        self.events.tallies[id.index()].turns_today = limit - turns_left;
        if before == 0 && turns_left < limit {
            self.events.spenders.push(id);
        }
        if ending == Ending::NoAnswer {
            // Once `do` has started, it ends as if it had returned.
            return if self.facts.history.all_runs(id) > runs { Ok(false) } else { Err(Refusal::NoAnswer) };
        }
        match Verdict::from_word(occasion.get(slot::VERDICT)) {
            Verdict::Finished => Ok(true),
            Verdict::Returned => Ok(false),
            Verdict::RanOnce => Err(Refusal::RanOnce),
            Verdict::CoolingDown => Err(Refusal::CoolingDown),
            Verdict::Waiting => Err(Refusal::Waiting),
            Verdict::Unlucky => Err(Refusal::Unlucky),
            Verdict::Stopped => Err(Refusal::Stopped {
                option,
                clause: occasion.get(slot::CLAUSE) as usize,
                reason: self.said.pop(),
            }),
        }
    }

    /// `was_promised` is for a fired event or a waiting choice, whose chain may need cleaning up.
    fn drop_event(&mut self, occasion: &mut Occasion, refusal: Refusal, was_promised: bool) {
        let content = self.content.clone();
        self.note_drop(occasion, &refusal, was_promised);
        if let Some(otherwise) = &content.compiled[occasion.event].otherwise
            && was_promised
            && refusal != Refusal::OwnerGone
        {
            if matches!(refusal, Refusal::KeptGone(_)) && occasion.get(slot::TRY) == 0 {
                let attempt = self.facts.history.take_try(occasion.event, occasion.owner());
                occasion.set(slot::TRY, attempt);
            }
            self.events.queue.enter(occasion.event);
            let _ = self.call_routine(otherwise, occasion, None);
        }
    }

    /// The score of a listener or an option in its draw, unless its weight rules it out.
    fn draw_score(&self, occasion: &Occasion, site: u64) -> Option<i64> {
        let table = self.content.program()[occasion.event].table;
        let attempt = dice::fold(0, occasion.get(slot::TRY));
        let roller = table
            .map_or(attempt, |table| dice::fold(attempt, identity(&self.store, table, occasion.owner())));
        let weight = f64::from_bits(occasion.get(slot::WEIGHT));
        (weight > 0.0)
            .then(|| dice::score(dice::roll(dice::fold(self.facts.dice_of_day(), site), roller), weight))
    }

    #[inline]
    fn queue_listeners(&mut self, heard: &Occasion) {
        if !self.content.roster.listeners[heard.event.index()].is_empty() {
            self.draw_and_queue_listeners(heard);
        }
    }

    fn draw_and_queue_listeners(&mut self, heard: &Occasion) {
        let content = self.content.clone();
        let listeners = &content.roster.listeners[heard.event.index()];
        let mut drawn: Option<(i64, EventId, u64)> = None;
        for (&listener, check) in
            listeners.iter().filter_map(|id| Some((id, content.compiled[*id].check.as_ref()?)))
        {
            let mut occasion = self.listening(listener, heard);
            let attempt = self.facts.history.take_try(listener, occasion.owner());
            occasion.set(slot::TRY, attempt);
            occasion.set(slot::ROLLS_CHANCE, 1);
            let passes = self.check_presence(&occasion, Some(Cause::Listening)).is_ok()
                && self.call_routine(check, &mut occasion, None).is_ok();
            if let Some(score) =
                self.draw_score(&occasion, content.compiled[listener].draw_site).filter(|_| passes)
                && drawn.is_none_or(|(best, ..)| score > best)
            {
                drawn = Some((score, listener, attempt));
            }
            self.recycle(occasion.values);
        }
        for &listener in listeners {
            let cause = match drawn {
                Some((_, winner, attempt)) if winner == listener => Cause::Drawn(attempt),
                _ if content.compiled[listener].check.is_some() => continue,
                _ => Cause::Listening,
            };
            let occasion = self.listening(listener, heard);
            self.enqueue(occasion, cause, content.program()[listener].span);
        }
    }

    fn listening(&mut self, listener: EventId, heard: &Occasion) -> Occasion {
        let owner =
            if self.content.program()[listener].table.is_some() { heard.owner() } else { Entity::WORLD };
        let mut occasion = self.occasion(listener, owner, &[]);
        if let Timing::Listener { params, .. } = &self.content.program()[listener].timing {
            (slot::KEPT..)
                .zip(params)
                .for_each(|(slot, &position)| occasion.set(slot, heard.kept()[position]));
        }
        occasion
    }
}
