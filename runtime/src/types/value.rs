//! Values on their way between a host and a world.

use std::hash::{BuildHasher, RandomState};

use fief_store::TableId;

use super::Date;

/// Tells a world's handles from another's. No result depends on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct WorldId(u64);

impl WorldId {
    pub fn fresh() -> WorldId {
        WorldId(RandomState::new().hash_one(0))
    }
}

/// A row of a table. Once that is removed the handle is stale for good, whoever takes its seat.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Entity {
    pub(crate) world: WorldId,
    /// The clone of that world in which it was made.
    pub(crate) maker: WorldId,
    pub(crate) table: TableId,
    pub(crate) bits: fief_store::Entity,
}

impl Entity {
    /// Its seat, as `x.seat` gives it.
    pub fn seat(self) -> usize {
        self.bits.seat().index()
    }

    /// A number that no other entity of its table has had or will have, and never 0. It is the same for players in
    /// lockstep, and after a save and load. [`World::entity_by_id`](crate::World::entity_by_id) takes it.
    pub fn id(self) -> u64 {
        self.bits.0
    }

    /// The table that it is a row of.
    pub fn table(self) -> Table {
        Table { world: self.world, id: self.table }
    }
}

/// A table or a relation of one world.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Table {
    pub(crate) world: WorldId,
    pub(crate) id: TableId,
}

impl Table {
    /// Its position in [`World::tables`](crate::World::tables), which only other packs can change.
    pub fn index(self) -> usize {
        self.id.index()
    }
}

/// Any single value of a script's.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Value {
    /// An `int`.
    Int(i64),
    /// A `num`.
    Num(f64),
    /// A `flag`.
    Flag(bool),
    /// A `date`.
    Date(Date),
    /// A `text`, or the name of an enum's member.
    Text(String),
    /// An entity, or nobody.
    Entity(Option<Entity>),
}

/// A Rust type that a [`Field`](crate::Field) is read and written as.
///
/// | Rust | script |
/// |---|---|
/// | `i64`, `f64`, `bool`, [`Date`] | `int`, `num`, `flag`, `date` |
/// | `String` | `text`, or an enum by its members' names |
/// | `Option<Entity>` | a link |
/// | [`Value`] | any of them |
pub trait FieldType: Into<Value> + sealed::FromValue {}

pub(crate) mod sealed {
    pub trait FromValue: Sized {
        fn from_value(value: super::Value) -> Option<Self>;
    }
}

macro_rules! field_types {
    ($($rust:ty => $variant:ident),*) => {$(
        impl From<$rust> for Value {
            fn from(value: $rust) -> Value {
                Value::$variant(value)
            }
        }

        impl sealed::FromValue for $rust {
            fn from_value(value: Value) -> Option<Self> {
                if let Value::$variant(value) = value { Some(value) } else { None }
            }
        }

        impl FieldType for $rust {}
    )*};
}

field_types!(i64 => Int, f64 => Num, bool => Flag, Date => Date, String => Text, Option<Entity> => Entity);

impl sealed::FromValue for Value {
    fn from_value(value: Value) -> Option<Value> {
        Some(value)
    }
}

impl FieldType for Value {}

impl From<&str> for Value {
    fn from(text: &str) -> Value {
        Value::Text(text.into())
    }
}

impl From<Entity> for Value {
    fn from(entity: Entity) -> Value {
        Value::Entity(Some(entity))
    }
}
