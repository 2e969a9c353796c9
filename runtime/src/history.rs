//! How often events have run and been tried.

use std::collections::HashMap;

use fief_lang::program::EventId;
use fief_store::Entity;

#[derive(Clone, Default)]
pub struct History {
    /// By `EventId`.
    runs: Vec<u64>,
    /// Only a test or the REPL can ask for these, so only they pay for them.
    runs_by_entity: Option<HashMap<(EventId, Entity), u64>>,
    /// By `EventId`: the runs from before anyone could ask.
    earlier_runs: Vec<u64>,
    tries_today: HashMap<(EventId, Entity), u64>,
}

impl History {
    pub fn new(events: usize) -> History {
        History { runs: vec![0; events], ..History::default() }
    }

    /// From now on, `fired` counts.
    pub fn start_counting(&mut self) {
        if self.runs_by_entity.is_none() {
            self.runs_by_entity = Some(HashMap::new());
            self.earlier_runs = self.runs.clone();
        }
    }

    pub fn start_day(&mut self) {
        if !self.tries_today.is_empty() {
            self.tries_today.clear();
        }
    }

    #[inline]
    pub fn count_run(&mut self, event: EventId, entity: Entity) {
        self.runs[event.index()] += 1;
        if let Some(runs) = &mut self.runs_by_entity {
            *runs.entry((event, entity)).or_default() += 1;
        }
    }

    pub fn all_runs(&self, event: EventId) -> u64 {
        self.runs[event.index()]
    }

    /// What `fired` gives.
    pub fn runs(&self, event: EventId, entity: Option<Entity>) -> u64 {
        match (entity, &self.runs_by_entity) {
            (_, None) => 0,
            (None, _) => self.runs[event.index()] - self.earlier_runs[event.index()],
            (Some(entity), Some(runs)) => runs.get(&(event, entity)).copied().unwrap_or(0),
        }
    }

    /// Try 0 is a poll's or a hook's, which come at most once a day.
    pub fn next_try(&self, event: EventId, entity: Entity) -> u64 {
        self.tries_today.get(&(event, entity)).map_or(1, |tries| tries + 1)
    }

    /// In no fixed order.
    pub fn tries(&self) -> impl Iterator<Item = (EventId, Entity, u64)> {
        self.tries_today.iter().map(|(&(event, entity), &tries)| (event, entity, tries))
    }

    pub fn set_tries(&mut self, event: EventId, entity: Entity, tries: u64) {
        self.tries_today.insert((event, entity), tries);
    }

    pub fn take_try(&mut self, event: EventId, entity: Entity) -> u64 {
        let tries = self.tries_today.entry((event, entity)).or_default();
        *tries += 1;
        *tries
    }
}
