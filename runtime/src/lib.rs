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

// Each layer imports only those before it; `tests/layers.rs` holds them to that.
mod types;

mod exec;

mod content;

mod sim;

mod save;

mod api;

#[cfg(feature = "editor")]
#[doc(hidden)]
pub use api::editor;
#[cfg(feature = "internals")]
#[doc(hidden)]
pub use api::internals;
pub use api::{
    Batch, Candidate, Cell, Choice, ChoiceOption, Collection, Command, Day, Decision, Event, Field,
    Highlight, Query, Replay, Session, Stopper, Test, TestOutcome, World,
};
pub use content::keys::{KeyUpdate, short_form};
pub use content::pack::{Pack, PackError};
pub use content::{Content, Host, Uses};
pub use exec::{Call, Number};
pub use save::{LoadReport, PackChange, Save, SaveError, SaveErrorKind, SavedPack};
pub use types::{
    Change, Changes, Cost, Date, Diagnostics, Entity, Error, ErrorKind, EventRecord, Explanation,
    ExplanationKind, Fault, FieldType, Limits, Line, LoadLimits, Location, Preview, PreviewKind, Report,
    Settings, Table, Value,
};
