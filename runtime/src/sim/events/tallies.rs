//! What has become of each event, and the turns that it has used today.

use std::collections::HashMap;

use fief_lang::program::EventId;
use indexmap::IndexMap;

use super::Refusal;
use crate::types::Spent;

#[derive(Clone, Default)]
pub struct Tallies {
    /// By `EventId`.
    pub all: Vec<EventTally>,
    /// The events that have used turns today.
    spenders: Vec<EventId>,
    /// For each open savepoint, the tallies that have changed since, as they were.
    saved: Vec<HashMap<EventId, EventTally>>,
}

#[derive(Clone, Default)]
pub struct EventTally {
    /// How often each was taken.
    pub(super) options: Vec<u64>,
    pub(super) drops: IndexMap<Refusal, u64>,
    turns_today: u64,
    pub spent: Spent,
}

/// What [`Tallies::roll_back`] goes back to.
pub struct EventsSavepoint {
    spenders: usize,
}

impl Tallies {
    pub(super) fn new(events: usize) -> Tallies {
        Tallies { all: vec![EventTally::default(); events], ..Tallies::default() }
    }

    pub fn start_day(&mut self) {
        self.spenders.drain(..).for_each(|event| self.all[event.index()].turns_today = 0);
    }

    #[inline]
    pub(super) fn of(&mut self, event: EventId) -> &mut EventTally {
        let tally = &mut self.all[event.index()];
        if let Some(saved) = self.saved.last_mut() {
            std::hint::cold_path();
            saved.entry(event).or_insert_with(|| tally.clone());
        }
        tally
    }

    #[inline]
    pub(super) fn turns_today(&self, event: EventId) -> u64 {
        self.all[event.index()].turns_today
    }

    #[inline]
    pub(super) fn add_turns(&mut self, event: EventId, turns: u64) {
        if turns > 0 {
            if self.turns_today(event) == 0 {
                self.spenders.push(event);
            }
            self.of(event).turns_today += turns;
        }
    }

    pub fn savepoint(&mut self) -> EventsSavepoint {
        self.saved.push(HashMap::new());
        EventsSavepoint { spenders: self.spenders.len() }
    }

    pub fn roll_back(&mut self, savepoint: EventsSavepoint) {
        for (event, tally) in self.saved.pop().into_iter().flatten() {
            self.all[event.index()] = tally;
        }
        self.spenders.truncate(savepoint.spenders);
    }

    pub fn commit(&mut self) {
        self.saved.clear();
    }
}
