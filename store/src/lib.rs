//! A world in memory and on disk: tables of columns, their links, and variables.
//!
//! It knows nothing of scripts. No word given as an entity makes it panic: one that is stale, empty or
//! garbage does not resolve. No result depends on hash order or on the order in which texts were interned.

mod absentees;
mod agenda;
mod arena;
mod bits;
mod calendar;
mod cells;
mod changes;
mod copies;
mod entity;
mod error;
mod fingerprint;
mod grouping;
mod groups;
mod index;
mod journal;
mod lifetime;
mod links;
mod many;
mod ordered;
mod pass;
mod pool;
#[allow(unsafe_code)]
mod region;
mod relations;
mod returns;
mod save;
mod schema;
mod seat_map;
mod seats;
mod shuffle;
mod side;
mod size;
mod spans;
mod stamped;
mod store;
mod text;
mod timers;
mod variables;
mod verify;

pub use absentees::LONGEST_SCANNED;
pub use agenda::{Agenda, Entry, Lane, Ticket};
pub use calendar::{Calendar, Months};
pub use cells::{Cell, Cells, CellsMut, Width};
pub use changes::CHUNK_ROWS;
pub use entity::{Entity, Row, Seat};
pub use error::StoreError;
pub use index::Filed;
pub use links::Members;
pub use pass::{Claim, Lease, Pass};
pub use pool::{Item, Piece};
pub use relations::Ends;
pub use save::{
    Baseline, Declaration, DeclarationKind, Exceptions, Moment, Opened, PackRecord, Records, Saved,
    StartingColumn, StartingTable, Unreadable, VERSION as SAVE_VERSION, hash_of_text,
};
pub use schema::*;
pub use seat_map::{Node, PAGE_SEATS, SeatMap};
pub use seats::{MAX_ROWS, Occupancy, Seats};
pub use side::{Holdings, KeyOrder, Maps};
pub use spans::SpansBySeat;
pub use stamped::Stamped;
pub use store::{Blobs, Seating, Store};
pub use text::Key;
pub use variables::{Holding, Timer};

/// Any value, as 64 bits whose meaning its [`ValueType`] gives. Every type's zero value is 0.
pub type Word = u64;
