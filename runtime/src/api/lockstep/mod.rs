//! Commands and replays, with which two worlds stay equal.

mod action;
mod command;
mod envelope;
mod replay;

pub(super) use action::Action;
pub use command::Command;
pub(super) use replay::Mark;
pub use replay::Replay;
