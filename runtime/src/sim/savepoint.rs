//! Takes back what events have done, so that a preview, a refusal or a failure leaves no trace.

use super::events::{Events, EventsSavepoint};
use super::{Game, Play, State, queue};
use crate::content::Loaded;

/// A moment within a routine. The queue must not be run, nor the world settle, while one is open.
pub struct StateSavepoint {
    leaving: usize,
    history: usize,
    queue: queue::Mark,
}

/// A moment between two statements, which also holds the events' tallies.
pub struct Savepoint(StateSavepoint, EventsSavepoint);

impl State {
    /// They nest. Each is closed by [`State::roll_back`], or all by [`Game::commit`].
    pub fn savepoint(&mut self) -> StateSavepoint {
        self.store.savepoint();
        StateSavepoint {
            leaving: self.leaving.len(),
            history: self.context.history.mark(),
            queue: self.queue.mark(),
        }
    }

    /// What was printed, and the faults that were met, stay.
    pub fn roll_back(&mut self, savepoint: StateSavepoint) {
        self.store.roll_back();
        self.leaving.truncate(savepoint.leaving);
        self.context.history.roll_back(savepoint.history);
        self.queue.roll_back(savepoint.queue);
        self.watches.reread(&self.store);
    }
}

impl Savepoint {
    pub fn new(state: &mut State, events: &mut Events) -> Savepoint {
        Savepoint(state.savepoint(), events.tallies.savepoint())
    }

    pub fn roll_back(self, state: &mut State, events: &mut Events) {
        state.roll_back(self.0);
        events.tallies.roll_back(self.1);
    }
}

impl Game {
    /// Closes all savepoints. Says whether the store has changed.
    pub fn commit(&mut self) -> bool {
        self.state.context.history.commit();
        self.events.tallies.commit();
        self.state.store.commit()
    }

    /// Does all of something, and settles, or else nothing.
    pub fn attempt<T, E>(
        &mut self,
        content: &Loaded,
        work: impl FnOnce(&mut Events, &mut Play) -> Result<T, E>,
    ) -> Result<T, E> {
        let savepoint = Savepoint::new(&mut self.state, &mut self.events);
        let (events, mut play) = self.events_in(content);
        let outcome = events.explaining(|events| work(events, &mut play));
        if outcome.is_ok() {
            self.commit();
            self.settle(content);
        } else {
            savepoint.roll_back(&mut self.state, &mut self.events);
        }
        outcome
    }
}
