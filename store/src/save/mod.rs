//! A world on disk, in the format of `docs/formats.md`.
//!
//! A file may come from anyone. Nothing is allocated that the file is too short to fill, and what is read
//! is checked until it is a store like any other.

mod blocks;
mod format_1;
mod layout;
mod read;
mod records;
mod write;

use std::fmt;
use std::sync::Arc;

use blocks::Reader;
pub use blocks::VERSION;
pub use records::{
    Baseline, Declaration, DeclarationKind, Exceptions, PackRecord, Records, StartingColumn, StartingTable,
    hash_of_text,
};

use crate::{Entity, Schema, Store, TopicId, Word};

const _: () = assert!(cfg!(target_endian = "little"), "columns are saved and hashed as they lie in memory");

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
    /// Empty if it has no records.
    pub packs: Vec<PackRecord>,
    reader: Reader<'a>,
}

/// All that a save holds.
pub struct Saved {
    pub store: Store,
    pub moment: Moment,
    /// Format 1 has none, nor has a save that was made from one without its packs.
    pub records: Option<Records>,
}

impl<'a> Opened<'a> {
    pub fn new(bytes: &'a [u8]) -> Outcome<Opened<'a>> {
        let mut reader = Reader::new(bytes)?;
        let mut schema = layout::read(&mut reader)?;
        let moment = read::moment(&mut reader, &schema)?;
        let packs = if reader.version == 1 {
            format_1::upgrade(&mut schema);
            vec![]
        } else {
            records::read_packs(&mut reader)?
        };
        Ok(Opened { schema, moment, packs, reader })
    }

    /// Reads the rest. The store takes `wanted` as its schema if that is the save's own but for its indexes
    /// and former names, and otherwise the save's.
    pub fn read(mut self, wanted: Option<&Arc<Schema>>) -> Outcome<Saved> {
        let fitting = wanted.filter(|wanted| layout::is_same(wanted, &self.schema));
        let mut store =
            read::store(&mut self.reader, fitting.cloned().unwrap_or_else(|| Arc::new(self.schema)))?;
        let has_records = !self.packs.is_empty();
        let records =
            has_records.then(|| records::read_starts(&mut self.reader, self.packs, &store)).transpose()?;
        if self.reader.version > 1 && self.reader.finish().is_err() {
            let blobs =
                self.reader.list(|input| Ok((input.text()?.into(), input.counted::<u8>()?.into())))?;
            let are_in_order = !blobs.is_empty() && blobs.is_sorted_by(|a: &(String, _), b| a.0 < b.0);
            require(are_in_order, "it holds more than it says")?;
            store.blobs = blobs.into_iter().collect();
        }
        self.reader.finish()?;
        Ok(Saved { store, moment: self.moment, records })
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
