//! A world in memory: tables of columns, their links, and variables.
//!
//! It knows nothing of scripts.

mod entity;
mod schema;

pub use entity::{Entity, Row, Seat};
pub use schema::*;

/// Any value, as 64 bits whose meaning its [`ValueType`] gives. Every type's zero value is 0.
pub type Word = u64;
