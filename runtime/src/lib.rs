//! Fief is an embedded scripting language for strategy games, over its own column store.
//!
//! A [`Pack`] holds scripts and data, [`Content`] is packs compiled together, and a [`World`] plays them.
//!
//! ```
//! use fief::{Content, Pack, Settings, Value, World};
//!
//! let script = "table Town rows 3 { gold: num }\nrule tax for Town { gold += seat }";
//! let pack = Pack::from_script("towns", script);
//! let mut world = World::new(&Content::load(&[pack])?, &Settings::default())?;
//! world.step();
//! assert_eq!(world.value("sum(t in Town: t.gold)")?, Value::Num(3.0));
//! # Ok::<(), fief::Diagnostics>(())
//! ```
//!
//! Work is shared among the threads of the current rayon pool, and no result depends on their number.

#![warn(missing_docs)]

mod blocks;
mod budget;
mod cell_text;
mod content;
mod convoy;
mod crew;
mod data;
mod day;
mod diagnostics;
#[cfg(feature = "editor")]
#[doc(hidden)]
pub mod editor;
mod effects;
mod embed;
mod events;
mod explain;
mod faults;
mod game;
mod history;
mod hoisted;
mod host;
#[cfg(feature = "internals")]
#[doc(hidden)]
pub mod internals;
mod keys;
mod loading;
mod machine;
mod messages;
mod output;
mod pack;
mod records;
mod roster;
mod save;
mod savepoint;
mod session;
mod settings;
mod settle;
mod sweep;
mod trial;
mod watch;
mod world;
mod world_id;

pub use content::Content;
pub use diagnostics::{Diagnostics, Location, Report};
pub use embed::{
    Cell, Choice, ChoiceOption, Decision, Entity, Error, ErrorKind, Event, Field, FieldType, Table, Value,
};
pub use faults::Fault;
pub use host::{Call, Host, Number, Uses};
pub use keys::{KeyUpdate, short_form};
pub use pack::{Pack, PackError};
pub use records::{Cost, Date, EventRecord, Line};
pub use save::{LoadReport, PackChange, Save, SaveError, SaveErrorKind, SavedPack};
pub use session::{Day, Highlight, Session};
pub use settings::{Limits, LoadLimits, Settings};
pub use trial::{Test, TestOutcome};
pub use world::World;
