//! Takes back what events have done, so that a preview, a refusal or a failure leaves no trace.

use crate::events::EventsMark;
use crate::game::Game;

/// A moment between two statements. The world must not settle while one is open.
pub struct Savepoint {
    leaving: usize,
    history: usize,
    events: EventsMark,
}

impl Game {
    /// They nest. Each is closed by [`Game::roll_back`], or all by [`Game::commit`].
    pub fn savepoint(&mut self) -> Savepoint {
        self.store.savepoint();
        Savepoint {
            leaving: self.leaving.len(),
            history: self.facts.history.mark(),
            events: self.events.mark(),
        }
    }

    /// What was printed, and the faults that were met, stay.
    pub fn roll_back(&mut self, savepoint: Savepoint) {
        self.store.roll_back();
        self.leaving.truncate(savepoint.leaving);
        self.facts.history.roll_back(savepoint.history);
        self.events.roll_back(savepoint.events);
        self.reread_watches();
    }

    /// Says whether the store has changed.
    pub fn commit(&mut self) -> bool {
        self.facts.history.commit();
        self.events.commit();
        self.store.commit()
    }

    /// Does all of something, and settles, or else nothing.
    pub fn attempt<T, E>(&mut self, work: impl FnOnce(&mut Game) -> Result<T, E>) -> Result<T, E> {
        let savepoint = self.savepoint();
        let outcome = self.explaining(work);
        if outcome.is_ok() {
            self.commit();
            self.settle();
        } else {
            self.roll_back(savepoint);
        }
        outcome
    }

    /// Runs events' routines only to see what they say. Their faults do not count, and nothing hears of them.
    pub fn looking<R>(&mut self, look: impl FnOnce(&mut Game) -> R) -> R {
        let (faults, watches) = (std::mem::take(&mut self.faults), std::mem::take(&mut self.watches));
        let (said, last_missing) = (std::mem::take(&mut self.said), self.last_missing);
        let chronicles = std::mem::take(&mut self.events.chronicles);
        let savepoint = self.savepoint();
        let result = self.explaining(look);
        self.roll_back(savepoint);
        (self.faults, self.watches, self.said, self.last_missing) = (faults, watches, said, last_missing);
        self.events.chronicles = chronicles;
        result
    }
}
