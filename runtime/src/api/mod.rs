//! What a host calls: worlds, handles, sessions, tests, saves and export.

mod copies;
#[cfg(feature = "editor")]
#[doc(hidden)]
pub mod editor;
mod eval;
mod files;
mod handles;
#[cfg(feature = "internals")]
#[doc(hidden)]
pub mod internals;
mod languages;
mod lockstep;
mod preview;
mod saves;
mod session;
mod tests;
mod why;
mod world;

pub use handles::{Batch, Candidate, Cell, Choice, ChoiceOption, Collection, Decision, Event, Field, Query};
pub use lockstep::{Command, Replay};
pub use session::{Day, Highlight, Session};
pub use tests::{Test, TestOutcome};
pub use world::{Stopper, World};
