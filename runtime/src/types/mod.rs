//! The plain values that a host and every layer of the runtime share. Nothing here runs a script.

mod diagnostics;
mod error;
mod fault;
mod records;
mod settings;
mod value;

pub use diagnostics::{Diagnostics, Location, Report};
pub(crate) use error::find;
pub use error::{Error, ErrorKind};
pub use fault::{Fault, HalfPlayed};
pub(crate) use records::Spent;
pub use records::{Cost, Date, EventRecord, Line};
pub use settings::{Limits, LoadLimits, Settings};
pub(crate) use value::WorldId;
pub use value::{Entity, FieldType, Value};
