//! One batch of rows in the hands of a host's routine.

use std::panic::{AssertUnwindSafe, catch_unwind};

use fief_store::{ValueType, Word};

use super::{Texts, View};
use crate::types::{Entity, Error, ErrorKind};

/// The name of a function's output.
pub const RESULT: &str = "the result";

pub type HostWork = dyn Fn(&mut Call) -> Result<(), Error> + Send + Sync;

/// Rust code that scripts call.
pub struct HostRoutine {
    /// As a script would write it.
    pub header: String,
    /// The names of the outputs, and then of the inputs.
    pub names: Vec<String>,
    pub outputs: usize,
    pub work: Box<HostWork>,
}

/// What a routine of a [`Host`](crate::Host) is given. Every slice has an item for each row of the batch.
pub struct Call<'a> {
    pub(crate) routine: &'a HostRoutine,
    pub(crate) types: &'a [ValueType],
    pub(crate) rows: usize,
    /// Each is lent once.
    pub(crate) outputs: Vec<Option<&'a mut [Word]>>,
    pub(crate) inputs: &'a [Word],
    pub(crate) texts: &'a Texts,
    pub(crate) view: View<'a>,
}

/// `f64` for a `num`. `i64` for an `int`, a `flag` (0 is false) or the position of an enum's member.
pub trait Number: sealed::Fits {}

mod sealed {
    pub trait Fits: bytemuck::Pod {
        const IS_NUM: bool;
    }

    impl Fits for f64 {
        const IS_NUM: bool = true;
    }

    impl Fits for i64 {
        const IS_NUM: bool = false;
    }
}

impl Number for f64 {}
impl Number for i64 {}

impl<'a> Call<'a> {
    /// Calls the routine. If it fails or panics, gives what a fault says of that.
    pub(crate) fn run(&mut self) -> Result<(), String> {
        let routine = self.routine;
        // All that a routine can leave half-written is its outputs, which are then dropped.
        match catch_unwind(AssertUnwindSafe(|| (routine.work)(self))) {
            Ok(outcome) => outcome.map_err(|error| format!("`{}`: {error}", routine.header)),
            Err(panic) => {
                let said = panic
                    .downcast_ref::<String>()
                    .map(String::as_str)
                    .or(panic.downcast_ref::<&str>().copied());
                Err(format!(
                    "`{}` panicked{}",
                    routine.header,
                    said.map_or(String::new(), |said| format!(": {said}"))
                ))
            }
        }
    }

    /// How many rows the batch has. It is at least one.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// Whether this is a preview, whose changes are rolled back. A routine may then be called once for each arm that
    /// dice could choose, and with stand-ins for what they would roll.
    pub fn is_preview(&self) -> bool {
        self.view.context.is_preview
    }

    fn place(&self, name: &str, among: std::ops::Range<usize>, verb: &str) -> Result<usize, Error> {
        among.into_iter().find(|&place| self.routine.names[place] == name).ok_or_else(|| {
            let header = &self.routine.header;
            Error::new(ErrorKind::Undeclared, format!("`{header}` has not declared that it {verb} `{name}`"))
        })
    }

    fn wrong_type(&self, place: usize, wanted: &str) -> Error {
        let (name, ty) = (&self.routine.names[place], self.view.store.schema().type_name(self.types[place]));
        Error::wrong_type(format!("`{name}` is of type `{ty}`, which is not handed over as {wanted}"))
    }

    fn check<T: Number>(&self, place: usize) -> Result<(), Error> {
        match self.types[place] {
            ValueType::Num if T::IS_NUM => Ok(()),
            ValueType::Int | ValueType::Flag | ValueType::Enum(_) if !T::IS_NUM => Ok(()),
            _ => Err(self.wrong_type(place, std::any::type_name::<T>())),
        }
    }

    fn input(&self, name: &str) -> Result<(usize, &'a [Word]), Error> {
        let place = self.place(name, self.routine.outputs..self.routine.names.len(), "reads")?;
        Ok((place, &self.inputs[(place - self.routine.outputs) * self.rows..][..self.rows]))
    }

    /// A parameter, or one of [`Uses::reads`](crate::Uses::reads).
    ///
    /// # Errors
    ///
    /// It was not declared, or is not of this type.
    pub fn read<T: Number>(&self, name: &str) -> Result<&'a [T], Error> {
        let (place, words) = self.input(name)?;
        self.check::<T>(place).map(|()| bytemuck::cast_slice(words))
    }

    /// The same for a `text`.
    ///
    /// # Errors
    ///
    /// As for [`Call::read`].
    pub fn texts(&self, name: &str) -> Result<Vec<&'a str>, Error> {
        match self.input(name)? {
            (place, _) if self.types[place] != ValueType::Text => Err(self.wrong_type(place, "texts")),
            (_, words) => Ok(words.iter().map(|&word| self.texts.get(self.view.store, word)).collect()),
        }
    }

    /// The same for an entity, such as `"self"`.
    ///
    /// # Errors
    ///
    /// As for [`Call::read`].
    pub fn entities(&self, name: &str) -> Result<Vec<Option<Entity>>, Error> {
        let (place, words) = self.input(name)?;
        let ValueType::Entity(table) = self.types[place] else {
            return Err(self.wrong_type(place, "entities"));
        };
        Ok(words.iter().map(|&word| self.view.handle(table, fief_store::Entity(word))).collect())
    }

    /// One of [`Uses::writes`](crate::Uses::writes) or [`Uses::adds_to`](crate::Uses::adds_to).
    ///
    /// # Errors
    ///
    /// It was not declared, is not of this type, or has been taken before in this call.
    pub fn write<T: Number>(&mut self, name: &str) -> Result<&'a mut [T], Error> {
        let place = self.place(name, 0..self.routine.outputs, "writes")?;
        self.check::<T>(place)?;
        let words =
            self.outputs[place].take().ok_or_else(|| Error::refused(format!("`{name}` is taken twice")))?;
        Ok(bytemuck::cast_slice_mut(words))
    }

    /// A function's result, which starts as zeros.
    ///
    /// # Errors
    ///
    /// As for [`Call::write`].
    pub fn result<T: Number>(&mut self) -> Result<&'a mut [T], Error> {
        self.write(RESULT)
    }
}
