//! The plain values that a host and every layer of the runtime share. Nothing here runs a script.

mod changes;
mod date;
mod diagnostics;
mod error;
mod explanation;
mod fault;
mod records;
mod settings;
mod value;

pub use changes::{Change, Changes, Preview, PreviewKind};
pub use date::Date;
pub use diagnostics::{Diagnostics, Location, Report};
pub(crate) use error::find;
pub use error::{Error, ErrorKind};
pub use explanation::{Explanation, ExplanationKind};
pub use fault::{Fault, HalfPlayed};
pub(crate) use records::Spent;
pub use records::{Cost, EventRecord, Line};
pub use settings::{Limits, LoadLimits, Settings};
pub(crate) use value::WorldId;
pub use value::{Entity, FieldType, Table, Value};
