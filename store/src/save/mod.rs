//! A world on disk, in the format of `docs/saves.md`.
//!
//! A file may come from anyone. Nothing is allocated that the file is too short to fill, and what is read
//! is checked until it is a store like any other.

mod blocks;
mod layout;
mod read;
mod write;

use std::fmt;
use std::sync::Arc;

use blocks::Reader;
pub use blocks::VERSION;

use crate::{Entity, Schema, Store, TopicId, Word};

const _: () = assert!(cfg!(target_endian = "little"), "columns are saved and hashed as they lie in memory");

/// The last day of the year 9999.
const LAST_DATE: Word = 3_652_058;

/// What a world's future depends on, besides its store.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Moment {
    pub start: Word,
    pub today: Word,
    pub seed: u64,
    /// How many statements of the REPL have run.
    pub statements: u64,
    /// How often each event, named by the topic of its scheduled runs, has been tried today. In order.
    pub tries: Vec<(TopicId, Entity, u64)>,
}

/// Why bytes cannot be read as a save.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Unreadable {
    NotASave,
    /// With the version of its format.
    Newer(u32),
    /// With what is wrong.
    Damaged(&'static str),
    TooLarge(crate::StoreError),
}

type Outcome<T = ()> = Result<T, Unreadable>;

fn require(holds: bool, otherwise: &'static str) -> Outcome {
    if holds { Ok(()) } else { Err(Unreadable::Damaged(otherwise)) }
}

/// A save whose checksum holds, read as far as its rows.
pub struct Opened<'a> {
    pub schema: Schema,
    pub moment: Moment,
    reader: Reader<'a>,
}

impl<'a> Opened<'a> {
    pub fn new(bytes: &'a [u8]) -> Outcome<Opened<'a>> {
        let mut reader = Reader::new(bytes)?;
        let schema = layout::read(&mut reader)?;
        let moment = read::moment(&mut reader, &schema)?;
        Ok(Opened { schema, moment, reader })
    }

    /// Reads the rest. The store takes `wanted` as its schema if that is the save's own but for its indexes
    /// and former names, and otherwise the save's.
    pub fn into_store(mut self, wanted: Option<&Arc<Schema>>) -> Outcome<(Store, Moment)> {
        let fitting = wanted.filter(|wanted| layout::is_same(wanted, &self.schema));
        let store = read::store(&mut self.reader, fitting.cloned().unwrap_or_else(|| Arc::new(self.schema)))?;
        Ok((store, self.moment))
    }
}

impl fmt::Display for Unreadable {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Unreadable::NotASave => f.write_str("it is not a Fief save, or its start is damaged"),
            Unreadable::Newer(version) => {
                write!(
                    f,
                    "it has the newer format {version}, and this Fief reads up to {VERSION}; open it with a later release"
                )
            }
            Unreadable::Damaged(how) => write!(f, "it is damaged: {how}"),
            Unreadable::TooLarge(error) => error.fmt(f),
        }
    }
}
