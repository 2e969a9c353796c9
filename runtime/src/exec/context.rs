//! What a running kernel can see of the world.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use fief_lang::bytecode::Target;
use fief_lang::optimisations::Optimisations;
use fief_lang::source::Span;
use fief_stdlib::calendar::Date;
use fief_stdlib::{Vectors, dice};
use fief_store::{ColumnId, Entity, Lease, Shape, Store, TableId, ValueType, Word};

use super::budget::Ledger;
use super::deferred::DeferredFaults;
use super::history::History;
use super::makers::Makers;
use super::wasm::Formulas;
use super::{CodeCache, HoistedColumn, HostRoutine, printed};
use crate::types::{self, Limits, Value, WorldId};

/// A running kernel reads the whole world, and may write only the rows that it has leased.
pub struct Access<'a> {
    pub store: &'a Store,
    pub context: &'a Context,
    pub lease: Option<Lease<'a>>,
}

/// The same, only to read.
#[derive(Clone, Copy)]
pub struct View<'a> {
    pub store: &'a Store,
    pub context: &'a Context,
    pub lease: Option<&'a Lease<'a>>,
}

impl<'a> Access<'a> {
    #[inline(always)]
    pub fn read_only(store: &'a Store, context: &'a Context) -> Self {
        Access { store, context, lease: None }
    }

    #[inline(always)]
    pub fn view(&self) -> View<'_> {
        View { store: self.store, context: self.context, lease: self.lease.as_ref() }
    }
}

impl View<'_> {
    /// `None` for nobody.
    pub fn handle(self, table: TableId, bits: Entity) -> Option<types::Entity> {
        let maker = self.context.makers.of_entity(self.store, table, bits)?;
        Some(types::Entity { world: self.context.world, maker, table, bits })
    }

    pub fn date(self, day: Date) -> types::Date {
        types::Date::of(day, self.store.schema().calendar)
    }

    pub fn value(self, word: Word, ty: ValueType) -> Value {
        match ty {
            ValueType::Int => Value::Int(word as i64),
            ValueType::Num => Value::Num(f64::from_bits(word)),
            ValueType::Flag => Value::Flag(word != 0),
            ValueType::Date => Value::Date(self.date(Date::from_word(word))),
            ValueType::Text | ValueType::Duration => Value::Text(printed(self.store, word, ty)),
            // With its qualifier, so that it can be written back.
            ValueType::Enum(id) => {
                Value::Text(self.store.schema()[id].members.get(word as usize).map_or("", |name| name).into())
            }
            ValueType::Entity(table) => Value::Entity(self.handle(table, Entity(word))),
        }
    }

    /// A cell or a variable, or with a key an entry or whether a list has that member; and when that runs out.
    pub fn held(self, target: Target, owner: Entity, key: Option<Word>) -> (Value, Option<types::Date>) {
        let (store, ty) = (self.store, target.ty(self.store.schema()));
        let (value, until) = match (target, key) {
            (Target::Column(column), _) => (self.value(store.get(column, owner), ty), None),
            (Target::Variable(id), None) => {
                (self.value(store.variable(id, owner), ty), store.timer(id, owner))
            }
            (Target::Variable(id), Some(key)) => {
                let value = match store.schema()[id].shape {
                    Shape::List(_) => Value::Flag(store.contains(id, owner, key)),
                    _ => self.value(store.entry(id, owner, key), ty),
                };
                (value, store.entry_timer(id, owner, key))
            }
        };
        (value, until.map(|until| self.date(Date::from_word(until))))
    }

    /// A change to a place, of which nothing is known yet.
    pub fn change(self, target: Target, owner: Entity, key: Option<Value>) -> types::Change {
        let schema = self.store.schema();
        let entity = target.owner(schema).and_then(|table| self.handle(table, owner));
        types::Change::of(entity, target.path(schema), key)
    }
}

/// A watched cell, and what a rule's threads have stored in it.
pub struct Trap {
    pub column: ColumnId,
    pub owner: Entity,
    pub caught: Mutex<Vec<(Span, Word)>>,
}

/// All that kernels read besides the store.
pub struct Context {
    pub start: Date,
    pub today: Date,
    pub seed: u64,
    /// By `SymbolId`.
    pub symbols: Vec<Word>,
    /// How many statements have run in a test, or elsewhere have changed the world or rolled.
    pub statements: u64,
    pub history: History,
    pub limits: Limits,
    pub vectors: Vectors,
    pub optimisations: Optimisations,
    pub code: CodeCache,
    pub hoisted: Vec<HoistedColumn>,
    pub deferred: DeferredFaults,
    pub ledger: Ledger,
    pub world: WorldId,
    pub makers: Makers,
    pub is_preview: bool,
    pub languages: super::Languages,
    pub host_routines: Vec<Arc<HostRoutine>>,
    pub formulas: Arc<Formulas>,
    /// What the host's routines and the formulas have said when they failed, by their places.
    pub host_errors: Mutex<HashMap<Span, String>>,
    /// In a golden: the calls of effects that the host lacks, which have yet to be printed.
    pub absent_calls: Option<Mutex<Vec<(Date, String)>>>,
    pub traps: Vec<Trap>,
}

impl Context {
    /// That of a new world with so many events, on its start date.
    pub fn new(start: Date, seed: u64, events: usize) -> Context {
        let world = WorldId::fresh();
        Context {
            start,
            today: start,
            seed,
            symbols: vec![],
            statements: 0,
            history: History::new(events),
            limits: Limits::default(),
            vectors: Vectors::widest(),
            optimisations: Optimisations::ALL,
            code: CodeCache::default(),
            hoisted: vec![],
            deferred: DeferredFaults::default(),
            ledger: Ledger::default(),
            world,
            makers: Makers::new(world),
            is_preview: false,
            languages: Default::default(),
            host_routines: vec![],
            formulas: Arc::default(),
            host_errors: Mutex::default(),
            absent_calls: None,
            traps: vec![],
        }
    }

    /// Keeps the least of the messages, which is the same whichever thread comes first.
    pub fn note_host_error(&self, span: Span, message: String) {
        let mut errors = super::blocks::lock(&self.host_errors);
        let known = errors.entry(span).or_insert_with(|| message.clone());
        *known = message.min(std::mem::take(known));
    }

    pub fn dice_of_day(&self) -> u64 {
        dice::of_day(self.seed, self.today.word())
    }

    /// What generated code is granted, so that after a stop it leaves its loops to the interpreter.
    #[cfg(feature = "native")]
    #[inline]
    pub fn turns_for_entity(&self) -> u64 {
        if self.ledger.is_stopped() { 0 } else { self.limits.turns_for_entity }
    }

    /// That of a clone, without what only a running sweep needs. `history` is an earlier copy's, or else empty.
    pub fn copy(&self, store: &Store, mut history: History) -> Context {
        history.refresh_from(&self.history);
        Context {
            symbols: self.symbols.clone(),
            history,
            code: self.code.clone(),
            hoisted: vec![],
            deferred: DeferredFaults::default(),
            ledger: Ledger::default(),
            makers: self.makers.for_clone(store),
            host_routines: self.host_routines.clone(),
            formulas: self.formulas.clone(),
            languages: self.languages.clone(),
            host_errors: Mutex::default(),
            absent_calls: None,
            traps: vec![],
            ..*self
        }
    }
}
