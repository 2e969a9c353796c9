//! Columns and single-valued variables.

use std::fmt;
use std::marker::PhantomData;

use fief_lang::bytecode::{Effect, Target};
use fief_lang::program::{Outline, Type};
use fief_lang::qualified::bare;
use fief_store::{Cells, ColumnId, Schema, Shape, ValueType, VariableId};

use crate::api::World;
use crate::api::lockstep::Action;
use crate::content::explain::shape_name;
use crate::types::{Entity, FieldType, WorldId};
use crate::types::{Error, find};

/// A column or a single-valued variable of one world, read and written as a `T`.
pub struct Field<T> {
    world: WorldId,
    pub(in crate::api) target: Target,
    ty: PhantomData<fn() -> T>,
}

impl<T> Clone for Field<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Field<T> {}

impl<T> fmt::Debug for Field<T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_tuple("Field").field(&self.target).finish()
    }
}

/// A Rust type that a column's cells lie in memory as.
///
/// A `num` is an `f64` and an `int` an `i64`. A `flag` is a `u8`. An `int` with a range, and an enum's
/// position, are the first of `u8`, `i8`, `u16`, `i16`, `u32` and `i32` that holds them.
pub trait Cell: sealed::Plain {}

mod sealed {
    pub trait Plain: bytemuck::Pod {
        const NAME: &str;
    }
}

macro_rules! cells {
    ($($rust:ty),*) => {$(
        impl sealed::Plain for $rust {
            const NAME: &str = stringify!($rust);
        }
        impl Cell for $rust {}
    )*};
}

cells!(f64, i64, u8, i8, u16, i16, u32, i32);

/// What a place can be given.
pub(super) fn type_of(schema: &Schema, target: Target) -> Type {
    let optional = match target {
        Target::Column(column) => schema[column].link.as_ref().is_some_and(|link| link.optional),
        Target::Variable(_) => true,
    };
    Type { value: target.ty(schema), optional }
}

impl World {
    pub(in crate::api) fn target_named(&self, path: &str) -> Result<Target, Error> {
        const WHAT: &str = "column or variable";
        let Outline { schema, origins, .. } = &self.content.program().outline;
        let columns = (0..)
            .map(ColumnId)
            .zip(&origins.columns)
            .filter(|&(id, _)| !schema[schema[id].table].is_archive());
        let columns = columns.map(|(id, origin)| (Target::Column(id), &*schema[id].name, origin.pack));
        let variables = (0..).map(VariableId).zip(&origins.variables);
        let all = columns
            .chain(variables.map(|(id, origin)| (Target::Variable(id), &*schema[id].name, origin.pack)));
        let unknown = || {
            let paths: Vec<_> = all.clone().map(|(target, ..)| target.path(schema)).collect();
            Error::unknown(WHAT, path, paths.iter().map(String::as_str))
        };
        // A name that is there but ambiguous keeps its own error.
        let (table, name) = path.split_once('.').map_or((None, path), |(table, name)| (Some(table), name));
        if !all.clone().any(|(target, known, _)| {
            bare(known) == bare(name)
                && target.owner(schema).map(|owner| bare(&schema[owner].name)) == table.map(bare)
        }) {
            return Err(unknown());
        }
        let owner = table.map(|table| self.table_named(table)).transpose()?;
        let own: Vec<_> = all.clone().filter(|(target, ..)| target.owner(schema) == owner).collect();
        let known = own.iter().map(|&(_, name, pack)| (name, pack));
        Ok(own[find(&self.content.program().outline, WHAT, name, known)?].0)
    }

    /// Looks up `"Town.gold"`, or a variable of the world such as `"era"`. Here and in other look-ups, a name may be
    /// qualified as in a script: `"Town.wine::stock"`.
    ///
    /// # Errors
    ///
    /// Nothing has this name, or it is not read as a `T`. A list or a map is a [`World::collection`].
    pub fn field<T: FieldType>(&self, path: &str) -> Result<Field<T>, Error> {
        let schema = self.content.program().schema();
        let target = self.target_named(path)?;
        let shape = match target {
            Target::Column(column) => Shape::Single(schema[column].ty),
            Target::Variable(variable) => schema[variable].shape,
        };
        if matches!(shape, Shape::Single(ty) if T::from_value(self.game.state.view().value(0, ty)).is_some())
        {
            return Ok(Field { world: self.game.state.context.world, target, ty: PhantomData });
        }
        let (declared, wanted) = (shape_name(schema, shape), std::any::type_name::<T>());
        Err(Error::wrong_type(format!("`{path}` is of type `{declared}`, which is not read as `{wanted}`")))
    }

    pub(in crate::api) fn owner_of<T>(
        &self,
        field: Field<T>,
        owner: Option<Entity>,
    ) -> Result<fief_store::Entity, Error> {
        self.owns(field.world, "field")?;
        let schema = self.game.state.store.schema();
        match owner {
            Some(entity) if Some(entity.table) == field.target.owner(schema) => self.alive(entity),
            _ => self.owner(field.target.owner(schema), owner, &field.target.path(schema)),
        }
    }

    /// Reads an entity's cell or variable. The world's own variables take `None`.
    ///
    /// # Errors
    ///
    /// A handle is stale or of another world, or the entity is of another table.
    pub fn get<T: FieldType>(&self, field: Field<T>, owner: impl Into<Option<Entity>>) -> Result<T, Error> {
        let (owner, store) = (self.owner_of(field, owner.into())?, &self.game.state.store);
        let word = crate::exec::read(store, field.target, owner);
        let value = self.game.state.view().value(word, field.target.ty(store.schema()));
        Ok(T::from_value(value).expect("its type was checked when it was looked up"))
    }

    /// Reads a text or a member as a player does, in the world's language.
    ///
    /// # Errors
    ///
    /// As for [`World::get`].
    pub fn translated(
        &self,
        field: Field<String>,
        owner: impl Into<Option<Entity>>,
    ) -> Result<String, Error> {
        let (owner, state) = (self.owner_of(field, owner.into())?, &self.game.state);
        Ok(match (field.target, field.target.ty(state.store.schema())) {
            (Target::Column(column), ValueType::Text) => state.read_cell(column, owner),
            (target, ty) => state.read_value(crate::exec::read(&state.store, target, owner), ty),
        })
    }

    /// Writes as `=` in an event would: the value is clamped to its range, and a variable's timer ends.
    ///
    /// # Errors
    ///
    /// As for [`World::get`]; or the value does not fit, or the field is an end of a relation.
    pub fn set<T: FieldType>(
        &mut self,
        field: Field<T>,
        owner: impl Into<Option<Entity>>,
        value: T,
    ) -> Result<(), Error> {
        let (entity, value) = (owner.into(), value.into());
        let (owner, schema) = (self.owner_of(field, entity)?, self.game.state.store.schema().clone());
        let (target, path) = (field.target, field.target.path(&schema));
        let ends = target.owner(&schema).and_then(|table| schema[table].relation());
        if ends.is_some_and(|ends| [ends.from, ends.to].map(Target::Column).contains(&target)) {
            return Err(Error::refused(format!("`{path}` is read-only; remove the pair, and spawn another")));
        }
        let word = self.word(&value, type_of(&schema, target), &path)?;
        self.carry_out(&Effect::Write { target, combine: None }, &[owner.0, word], |_, _| ())?;
        self.record_call(|wire| Action::Set(path, [&entity.into(), &value].map(wire)));
        Ok(())
    }

    /// A column of links, with an item for each of [`World::rows`].
    ///
    /// # Errors
    ///
    /// The field is of another world, or is a variable.
    pub fn links(
        &self,
        field: Field<Option<Entity>>,
    ) -> Result<impl ExactSizeIterator<Item = Option<Entity>>, Error> {
        self.owns(field.world, "field")?;
        let (view, schema) = (self.game.state.view(), self.game.state.store.schema());
        let (Target::Column(column), ValueType::Entity(table)) = (field.target, field.target.ty(schema))
        else {
            return Err(Error::wrong_type(format!(
                "`{}` is a variable, and has no column; use `get`",
                field.target.path(schema)
            )));
        };
        let cells = view.store.cells(column);
        Ok((0..cells.len() as u32)
            .map(move |row| view.handle(table, fief_store::Entity(cells.get(fief_store::Row(row))))))
    }

    /// Borrows a column of numbers, flags or an enum, without a copy. It has a cell for each item of
    /// [`World::rows`]; that of a hole means nothing.
    ///
    /// # Errors
    ///
    /// The field is of another world, is no such column, or is not stored as a `C`.
    pub fn column<C: Cell>(&self, field: Field<impl FieldType>) -> Result<&[C], Error> {
        self.owns(field.world, "field")?;
        let schema = self.game.state.store.schema();
        let (path, ty) = (|| field.target.path(schema), field.target.ty(schema));
        let Target::Column(column) = field.target else {
            return Err(Error::wrong_type(format!(
                "`{}` is a variable, and has no column; use `get`",
                path()
            )));
        };
        let (stored, bytes): (_, &[u8]) = match self.game.state.store.cells(column) {
            _ if matches!(ty, ValueType::Date | ValueType::Text | ValueType::Entity(_)) => {
                let ty = schema.type_name(ty);
                return Err(Error::wrong_type(format!(
                    "`{}` is of type `{ty}`, which has no slice; use `get`",
                    path()
                )));
            }
            Cells::U8(cells) => ("u8", cells),
            Cells::I8(cells) => ("i8", bytemuck::cast_slice(cells)),
            Cells::U16(cells) => ("u16", bytemuck::cast_slice(cells)),
            Cells::I16(cells) => ("i16", bytemuck::cast_slice(cells)),
            Cells::U32(cells) => ("u32", bytemuck::cast_slice(cells)),
            Cells::I32(cells) => ("i32", bytemuck::cast_slice(cells)),
            Cells::Word(cells) => {
                (if ty == ValueType::Num { "f64" } else { "i64" }, bytemuck::cast_slice(cells))
            }
        };
        match C::NAME {
            wanted if wanted == stored => Ok(bytemuck::cast_slice(bytes)),
            wanted => {
                Err(Error::wrong_type(format!("`{}` is stored as `{stored}`, not as `{wanted}`", path())))
            }
        }
    }
}
