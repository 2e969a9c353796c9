//! What a host calls: worlds, handles, sessions, tests, saves and export.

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
mod preview;
mod saves;
mod session;
mod tests;
mod why;
mod world;

pub use handles::{Candidate, Cell, Choice, ChoiceOption, Decision, Event, Field, Table};
pub use session::{Day, Highlight, Session};
pub use tests::{Test, TestOutcome};
pub use world::World;
