//! One batch of rows in the hands of a host's routine.

use std::panic::{AssertUnwindSafe, catch_unwind};

use fief_lang::program::Type;
use fief_lang::qualified::bare;
use fief_store::{TableId, ValueType, Word};

use super::{Source, Texts, View};
use crate::types::{Entity, Error, ErrorKind};

/// The name of a function's output.
pub const RESULT: &str = "the result";

/// What a routine is made to read so that it is known to depend on a collection, or on a column of its members.
pub fn members_read(collection: &str, column: Option<&str>) -> String {
    match column {
        Some(column) => format!("count(host_member in {collection} where host_member.{column} > 0)"),
        None => format!("count({collection})"),
    }
}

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
    pub(crate) types: &'a [Type],
    pub(crate) rows: usize,
    /// Each is lent once.
    pub(crate) outputs: Vec<Option<&'a mut [Word]>>,
    pub(crate) inputs: &'a [Word],
    pub(crate) texts: &'a Texts,
    pub(crate) view: View<'a>,
    pub(crate) result_texts: Vec<String>,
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

fn fits<T: Number>(ty: ValueType) -> bool {
    if T::IS_NUM {
        ty == ValueType::Num
    } else {
        matches!(ty, ValueType::Int | ValueType::Flag | ValueType::Enum(_))
    }
}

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

    /// Whether this is a preview, whose changes are rolled back, or a world that is marked as one. A routine may then be called once for each arm that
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
        let (name, ty) =
            (&self.routine.names[place], self.view.store.schema().type_name(self.types[place].value));
        Error::wrong_type(format!("`{name}` is of type `{ty}`, which is not handed over as {wanted}"))
    }

    fn check<T: Number>(&self, place: usize) -> Result<(), Error> {
        if fits::<T>(self.types[place].value) {
            Ok(())
        } else {
            Err(self.wrong_type(place, std::any::type_name::<T>()))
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
            (place, _) if self.types[place].value != ValueType::Text => Err(self.wrong_type(place, "texts")),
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
        let ValueType::Entity(table) = self.types[place].value else {
            return Err(self.wrong_type(place, "entities"));
        };
        Ok(words.iter().map(|&word| self.view.handle(table, fief_store::Entity(word))).collect())
    }

    fn each_member<T>(
        &self,
        collection: &str,
        read: impl Fn(TableId, Word) -> T,
    ) -> Result<Vec<Vec<T>>, Error> {
        let (store, declared) = (self.view.store, self.input(&members_read(collection, None)));
        let undeclared =
            |_| Error::new(ErrorKind::Undeclared, format!("`{collection}` is not among its collections"));
        let (place, owners) = declared.and_then(|_| self.input("self")).map_err(undeclared)?;
        let sources = Source::all(store.schema(), self.types[place].table());
        let found = sources.iter().find(|(_, name)| *name == collection || bare(name) == collection);
        let Some((source, ValueType::Entity(table))) =
            found.map(|&(it, _)| (it, it.member_type(store.schema())))
        else {
            return Err(Error::wrong_type(format!(
                "`{collection}` is no collection or list of its entity's"
            )));
        };
        let members = owners.iter().map(|&owner| source.members(store, fief_store::Entity(owner)));
        Ok(members.map(|members| members.into_iter().map(|member| read(table, member)).collect()).collect())
    }

    /// For each row, the members of one of [`Uses::collection`](crate::Uses::collection).
    ///
    /// # Errors
    ///
    /// It was not declared, or its members are no entities.
    pub fn members(&self, collection: &str) -> Result<Vec<Vec<Entity>>, Error> {
        let all =
            self.each_member(collection, |table, it| self.view.handle(table, fief_store::Entity(it)))?;
        Ok(all.into_iter().map(|members| members.into_iter().flatten().collect()).collect())
    }

    /// The same, but each member's cell of a column. A system sees them as they were before it ran.
    ///
    /// # Errors
    ///
    /// As for [`Call::members`], or the column was not declared with it or is not of this type.
    pub fn read_members<T: Number>(&self, collection: &str, column: &str) -> Result<Vec<Vec<T>>, Error> {
        let (store, schema) = (self.view.store, self.view.store.schema());
        self.input(&members_read(collection, Some(column))).map_err(|_| {
            Error::new(
                ErrorKind::Undeclared,
                format!("`{column}` is not declared with the collection `{collection}`"),
            )
        })?;
        let found = std::cell::OnceCell::new();
        let all = self.each_member(collection, |table, member| {
            let mut columns = schema[table].columns.iter().copied();
            let id = found
                .get_or_init(|| columns.find(|&id| schema[id].name == column && fits::<T>(schema[id].ty)));
            bytemuck::cast(id.map_or(0, |id| store.get(id, fief_store::Entity(member))))
        })?;
        if found.get() == Some(&None) {
            return Err(Error::wrong_type(format!(
                "`{column}` is no column of {}",
                std::any::type_name::<T>()
            )));
        }
        Ok(all)
    }

    /// One of [`Uses::writes`](crate::Uses::writes) or [`Uses::adds_to`](crate::Uses::adds_to).
    ///
    /// # Errors
    ///
    /// It was not declared, is not of this type, or has been taken before in this call.
    pub fn write<T: Number>(&mut self, name: &str) -> Result<&'a mut [T], Error> {
        let place = self.place(name, 0..self.routine.outputs, "writes")?;
        self.check::<T>(place)?;
        self.take(place, self.rows).map(bytemuck::cast_slice_mut)
    }

    fn take(&mut self, place: usize, given: usize) -> Result<&'a mut [Word], Error> {
        let name = &self.routine.names[place];
        if given != self.rows {
            return Err(Error::wrong_type(format!(
                "`{name}` is given {given} values for {} rows",
                self.rows
            )));
        }
        self.outputs[place].take().ok_or_else(|| Error::refused(format!("`{name}` is taken twice")))
    }

    /// Gives each row's link, for one of [`Uses::writes`](crate::Uses::writes).
    ///
    /// # Errors
    ///
    /// As for [`Call::write`]; or there is not one for each row, or one is stale, is of another table, or is `None` for
    /// a link that is required.
    pub fn write_entities(&mut self, name: &str, links: &[Option<Entity>]) -> Result<(), Error> {
        let place = self.place(name, 0..self.routine.outputs, "writes")?;
        let (ty, view) = (self.types[place], self.view);
        let table = ty.table().ok_or_else(|| self.wrong_type(place, "entities"))?;
        let fits =
            |link: &Option<Entity>| link.map_or(ty.optional, |it| view.handle(table, it.bits) == Some(it));
        if let Some(link) = links.iter().find(|link| !fits(link)) {
            let given = link.map_or("nobody", |_| "an entity that is stale or of another table");
            return Err(Error::wrong_type(format!("`{name}` cannot hold {given}")));
        }
        let words = self.take(place, links.len())?;
        words.iter_mut().zip(links).for_each(|(word, link)| *word = link.map_or(0, Entity::id));
        Ok(())
    }

    /// Gives each row's result, for a function that gives a `text`. A rule cannot store it, as it cannot a built text.
    ///
    /// # Errors
    ///
    /// It gives no text, there is not one for each row, or they have been given before in this call.
    pub fn result_texts(&mut self, texts: Vec<String>) -> Result<(), Error> {
        let place = self.place(RESULT, 0..self.routine.outputs, "writes")?;
        if self.types[place].value != ValueType::Text {
            return Err(self.wrong_type(place, "texts"));
        }
        self.take(place, texts.len()).map(|_| self.result_texts = texts)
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
