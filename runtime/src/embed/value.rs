//! Values on their way between a host and a world.

use fief_lang::program::Type;
use fief_stdlib::calendar;
use fief_store::{TableId, ValueType, Word};

use super::WorldId;
use super::error::{Error, ErrorKind, find};
use crate::machine::View;
use crate::records::Date;
use crate::world::World;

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

impl View<'_> {
    /// `None` for nobody.
    pub fn handle(self, table: TableId, bits: fief_store::Entity) -> Option<Entity> {
        let maker = self.facts.makers.of_entity(self.store, table, bits)?;
        Some(Entity { world: self.facts.world, maker, table, bits })
    }

    pub fn value(self, word: Word, ty: ValueType) -> Value {
        match ty {
            ValueType::Int => Value::Int(word as i64),
            ValueType::Num => Value::Num(f64::from_bits(word)),
            ValueType::Flag => Value::Flag(word != 0),
            ValueType::Date => Value::Date(Date(calendar::Date::from_word(word))),
            ValueType::Text => Value::Text(crate::machine::printed(self.store, word, ty)),
            // With its qualifier, so that it can be written back.
            ValueType::Enum(id) => {
                Value::Text(self.store.schema()[id].members.get(word as usize).map_or("", |name| name).into())
            }
            ValueType::Entity(table) => Value::Entity(self.handle(table, fief_store::Entity(word))),
        }
    }
}

impl World {
    /// The entity, if it is alive in this world.
    pub(crate) fn alive(&self, entity: Entity) -> Result<fief_store::Entity, Error> {
        self.owns(entity.world, "entity")?;
        let table = &self.game.store.schema()[entity.table].name;
        let stale =
            || Error::new(ErrorKind::Stale, format!("the `{table}` of seat {} was removed", entity.seat()));
        match self.game.view().handle(entity.table, entity.bits) {
            Some(own) if own == entity => Ok(entity.bits),
            Some(_) => Err(Error::of_other_clone("entity")),
            None => Err(stale()),
        }
    }

    /// The owner of `what`, which belongs to this table, or without one to the world.
    pub(super) fn owner(
        &self,
        table: Option<TableId>,
        entity: Option<Entity>,
        what: &str,
    ) -> Result<fief_store::Entity, Error> {
        let (schema, bits) = (self.game.store.schema(), entity.map(|entity| self.alive(entity)).transpose()?);
        let name = |table: Option<TableId>| {
            table.map_or("the world".into(), |table| format!("a `{}`", schema[table].name))
        };
        match entity.map(|entity| entity.table) {
            given if given == table => Ok(bits.unwrap_or(fief_store::Entity::WORLD)),
            given => {
                Err(Error::wrong_type(format!("`{what}` is for {}, not for {}", name(table), name(given))))
            }
        }
    }

    /// A value as `what` stores it.
    pub(super) fn word(&mut self, value: &Value, ty: Type, what: &str) -> Result<Word, Error> {
        let schema = self.game.store.schema().clone();
        Ok(match (value, ty.value) {
            (&Value::Int(int), ValueType::Int) => int as Word,
            (&Value::Int(int), ValueType::Num) => (int as f64).to_bits(),
            (&Value::Num(num), ValueType::Num) if num.is_finite() => num.to_bits(),
            (&Value::Flag(flag), ValueType::Flag) => flag.into(),
            (Value::Date(date), ValueType::Date) => date.0.word(),
            (Value::Text(text), ValueType::Text) => self.game.store.intern(text),
            (Value::Text(name), ValueType::Enum(id)) => {
                let outline = &self.game.content.program().outline;
                let members = schema[id].members.iter().zip(&outline.origins.members[id.index()]);
                let known = members.map(|(member, origin)| (&**member, origin.pack));
                find(outline, &format!("`{}` called", schema[id].name), name, known)? as Word
            }
            (Value::Entity(None), ValueType::Entity(_)) if ty.optional => 0,
            (&Value::Entity(entity @ Some(_)), ValueType::Entity(table)) => {
                self.owner(Some(table), entity, what)?.0
            }
            _ => {
                let needed = schema.type_name(ty.value);
                return Err(Error::wrong_type(format!(
                    "`{what}` is of type `{needed}`, and cannot hold {value:?}"
                )));
            }
        })
    }
}
