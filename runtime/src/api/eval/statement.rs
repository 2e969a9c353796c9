//! A top-level statement of an evaluated line does all that it does, or fails and leaves no trace.

use super::Runner;
use crate::sim::{Game, Savepoint};

/// The statement that is running.
#[derive(Default)]
pub struct Statement {
    way_back: Option<WayBack>,
    /// Whether it has run an event or played a day. Other changes show in the store.
    pub has_played: bool,
}

enum WayBack {
    Savepoint(Savepoint),
    /// A savepoint cannot take back a day.
    Copy(Box<Game>),
}

impl Runner<'_> {
    pub(super) fn start_statement(&mut self, may_fail_after_days: bool) {
        // A test that fails is over, and its world with it.
        let way_back = (!self.is_test).then(|| match may_fail_after_days {
            true => WayBack::Copy(self.game.copy(self.content).into()),
            false => WayBack::Savepoint(Savepoint::new(&mut self.game.state, &mut self.game.events)),
        });
        self.statement = Statement { way_back, has_played: false };
    }

    pub(super) fn before_day(&mut self) {
        self.statement.has_played = true;
        if self.statement.way_back.take_if(|way| matches!(way, WayBack::Savepoint(_))).is_some() {
            self.game.commit();
        }
    }

    /// The count of statements feeds the dice, so outside a test one that only looks is not counted.
    pub(super) fn end_statement(&mut self, rolls: bool) {
        let Statement { way_back, has_played } = std::mem::take(&mut self.statement);
        let has_written = match way_back {
            Some(WayBack::Savepoint(_)) => self.game.commit(),
            Some(WayBack::Copy(_)) => true,
            None => false,
        };
        let has_fired = self.game.state.queue.waiting(0).len() > 0;
        self.game.settle(self.content);
        self.game.state.context.statements +=
            u64::from(self.is_test || rolls || has_played || has_written || has_fired);
    }

    pub(super) fn undo_statement(&mut self) {
        match std::mem::take(&mut self.statement).way_back {
            Some(WayBack::Savepoint(savepoint)) => {
                savepoint.roll_back(&mut self.game.state, &mut self.game.events)
            }
            Some(WayBack::Copy(mut before)) => {
                std::mem::swap(&mut before.state.output, &mut self.game.state.output);
                std::mem::swap(&mut before.state.faults, &mut self.game.state.faults);
                *self.game = *before;
            }
            None => {}
        }
        self.game.settle(self.content);
    }
}
