//! What the routines of a preview ask of the runtime. They take every branch that dice could choose, so that
//! they tell a player the odds and never the roll.
//!
//! Odds are nums, and [`UNKNOWN_ODDS`] where they cannot be worked out. A depth counts the scopes and arms around
//! a place, from 1.

use std::sync::Arc;

use fief_store::Word;

use super::{Effect, Kernel};
use crate::program::State;

pub const UNKNOWN_ODDS: Word = f64::NAN.to_bits();

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Probe {
    /// `[owner]`: whether dice have had a part in this state of the owner's, or with nobody of anyone's.
    IsRandom(State),
    /// A flag for each argument of the next effect: whether it depends on dice.
    Arguments,
    /// The next effect is not listed. Until the tree is rewritten, it stands for `[block]` or `[block, text]`.
    Hidden,
    /// `[text]`: a line in place of some.
    Tell,
    /// `[owner]`: an effect in a loop whose members depend on dice. The owner is nobody if it is not known.
    Perhaps(Arc<Effect>),
    /// `[condition, yes, no]`: the odds of an `if` that gives a flag, from those of its parts.
    Mix,
    /// A weight for each arm. Gives whether dice choose among them. Only then do the next three follow.
    Fork,
    /// The arm at this position starts, at this depth.
    Arm(usize, u32),
    /// Its changes are listed and rolled back.
    EndArm,
    /// The last arm is over. Gives a [`Resume`].
    Join,
    /// An exit from the scope at this depth. Gives the depth to leave, which is greater if only an arm ends.
    Leave(u32),
    /// The scope at this depth is over. Gives a [`Resume`].
    EndScope(u32),
}

/// How a routine goes on after a fork or a scope.
#[derive(Clone, Copy)]
pub enum Resume {
    /// No dice had a part in it.
    Plainly,
    /// The variables that it assigns now depend on dice.
    AtRandom,
    /// The same, and no arm went on, so the scope or arm at this depth is left.
    Leaving(u32),
}

impl Resume {
    pub fn word(self) -> Word {
        match self {
            Resume::Plainly => 0,
            Resume::AtRandom => 1,
            Resume::Leaving(depth) => 1 + Word::from(depth),
        }
    }
}

/// An event's routines as a preview runs them. After their usual values they have as many again, each of
/// which tells whether its counterpart depends on dice.
#[derive(Clone, Debug)]
pub struct PreviewCode {
    pub run: Kernel,
    pub story: Kernel,
    pub options: Vec<PreviewOption>,
    pub after: Vec<Kernel>,
}

#[derive(Clone, Debug)]
pub struct PreviewOption {
    pub gate: Kernel,
    pub label: Kernel,
    pub body: Kernel,
}
