//! A top-level statement of an evaluated line does all that it does, or fails and leaves no trace.

use crate::game::Game;
use crate::savepoint::Savepoint;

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

impl Game {
    pub(super) fn start_statement(&mut self, may_fail_after_days: bool) {
        // A test that fails is over, and its world with it.
        let way_back = (!self.trial.is_test).then(|| match may_fail_after_days {
            true => WayBack::Copy(self.copy().into()),
            false => WayBack::Savepoint(self.savepoint()),
        });
        self.trial.statement = Statement { way_back, has_played: false };
    }

    pub(super) fn before_day(&mut self) {
        self.trial.statement.has_played = true;
        if self.trial.statement.way_back.take_if(|way| matches!(way, WayBack::Savepoint(_))).is_some() {
            self.commit();
        }
    }

    /// The count of statements feeds the dice, so outside a test one that only looks is not counted.
    pub(super) fn end_statement(&mut self, rolls: bool) {
        let Statement { way_back, has_played } = std::mem::take(&mut self.trial.statement);
        let has_written = match way_back {
            Some(WayBack::Savepoint(_)) => self.commit(),
            Some(WayBack::Copy(_)) => true,
            None => false,
        };
        let has_fired = self.queued(0).len() > 0;
        self.settle();
        self.facts.statements +=
            u64::from(self.trial.is_test || rolls || has_played || has_written || has_fired);
    }

    pub(super) fn undo_statement(&mut self) {
        match std::mem::take(&mut self.trial.statement).way_back {
            Some(WayBack::Savepoint(savepoint)) => self.roll_back(savepoint),
            Some(WayBack::Copy(mut before)) => {
                std::mem::swap(&mut before.output, &mut self.output);
                std::mem::swap(&mut before.faults, &mut self.faults);
                *self = *before;
            }
            None => {}
        }
        self.settle();
    }
}
