//! Plays a world: the day, rules and their messages, events, settling and watches.
//!
//! [`State`] is what scripts read and change. [`Play`] is that beside its content, and carries out effects.
//! The rules and the events keep their own books, and [`Game`] runs them in the day's order.

mod effects;
pub mod events;
mod faults;
mod game;
mod loading;
mod messages;
mod output;
mod queue;
mod rules;
mod savepoint;
mod settle;
mod shared_scans;
mod spawn;
mod state;
mod timers;
mod watch;

pub use effects::Play;
pub use game::Game;
pub use savepoint::{Savepoint, StateSavepoint};
pub use state::{Handed, State};
pub use watch::WatchedPlace;
