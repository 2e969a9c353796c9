//! Values, as C has them.

use std::ffi::c_char;

use fief::{Date, Entity, Value, World};

use crate::owners::{Arena, given_text};
use crate::status::{Outcome, bad, items, text};

/// With the id 0 it is nobody, or where an owner is asked for, the world. The id survives a save and load.
#[repr(C)]
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct FiefEntity {
    pub id: u64,
    pub table: u32,
}

/// With the month 0 it is no date.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct FiefDate {
    pub year: i16,
    pub month: u8,
    pub day: u8,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub enum FiefType {
    /// There is no value, or it is not known.
    None,
    Int,
    Num,
    Flag,
    Date,
    /// Also an enum's member, by its name.
    Text,
    Entity,
}

/// Only the field for its kind counts. A flag is 0 or 1 in `integer`.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct FiefValue {
    /// A `FiefType`.
    pub kind: u32,
    pub date: FiefDate,
    pub integer: i64,
    pub number: f64,
    pub text: *const c_char,
    pub entity: FiefEntity,
}

/// An argument, a target, a cell or a clause.
#[repr(C)]
pub struct FiefNamed {
    pub name: *const c_char,
    pub value: FiefValue,
}

impl FiefEntity {
    pub fn of(entity: Option<Entity>) -> FiefEntity {
        entity
            .map(|entity| FiefEntity { id: entity.id(), table: entity.table().index() as u32 })
            .unwrap_or_default()
    }

    pub fn owner(self, world: &World) -> Outcome<Option<Entity>> {
        (self.id != 0).then(|| self.someone(world)).transpose()
    }

    pub fn someone(self, world: &World) -> Outcome<Entity> {
        let table =
            world.table_by_index(self.table as usize).ok_or_else(|| bad("this entity is of no table"))?;
        Ok(world.entity_by_id(table, self.id)?)
    }
}

impl FiefDate {
    pub fn of(date: Option<Date>) -> FiefDate {
        date.map(Date::parts).map(|(year, month, day)| FiefDate { year, month, day }).unwrap_or_default()
    }
}

impl FiefValue {
    fn new(value: Option<&Value>, text: impl FnOnce(&str) -> *const c_char) -> FiefValue {
        let of = |kind: FiefType| FiefValue { kind: kind as u32, ..FiefValue::default() };
        match value {
            Some(&Value::Int(integer)) => FiefValue { integer, ..of(FiefType::Int) },
            Some(&Value::Num(number)) => FiefValue { number, ..of(FiefType::Num) },
            Some(&Value::Flag(flag)) => FiefValue { integer: flag.into(), ..of(FiefType::Flag) },
            Some(&Value::Date(date)) => FiefValue { date: FiefDate::of(Some(date)), ..of(FiefType::Date) },
            Some(Value::Text(words)) => FiefValue { text: text(words), ..of(FiefType::Text) },
            Some(&Value::Entity(entity)) => {
                FiefValue { entity: FiefEntity::of(entity), ..of(FiefType::Entity) }
            }
            _ => of(FiefType::None),
        }
    }

    pub fn within(value: Option<&Value>, arena: &mut Arena) -> FiefValue {
        FiefValue::new(value, |text| arena.text(text))
    }

    /// Its text is the caller's to free.
    pub fn given(value: &Value) -> FiefValue {
        FiefValue::new(Some(value), given_text)
    }

    pub unsafe fn read(&self, world: &World) -> Outcome<Value> {
        use FiefType as Type;
        let kinds = [Type::Int, Type::Num, Type::Flag, Type::Date, Type::Text, Type::Entity];
        let FiefDate { year, month, day } = self.date;
        Ok(match kinds.into_iter().find(|&kind| kind as u32 == self.kind) {
            Some(Type::Int) => self.integer.into(),
            Some(Type::Num) => self.number.into(),
            Some(Type::Flag) => (self.integer != 0).into(),
            Some(Type::Date) => {
                world.date(year, month, day).ok_or_else(|| bad("the calendar has no such day"))?.into()
            }
            Some(Type::Text) => text(self.text, "text")?.into(),
            Some(Type::Entity) => self.entity.owner(world)?.into(),
            _ => return Err(bad(format!("{} is not the kind of a value", self.kind))),
        })
    }
}

impl FiefNamed {
    pub fn of((name, value): &(String, Value), arena: &mut Arena) -> FiefNamed {
        FiefNamed { name: arena.text(name), value: FiefValue::within(Some(value), arena) }
    }

    pub unsafe fn read<'a>(
        first: *const FiefNamed,
        count: usize,
        world: &World,
    ) -> Outcome<Vec<(&'a str, Value)>> {
        items(first, count, "args")?
            .iter()
            .map(|arg| Ok((text(arg.name, "name")?, arg.value.read(world)?)))
            .collect()
    }
}
