//! The part of a world that running scripts read and change.

use std::mem::take;
use std::sync::Arc;
use std::time::Instant;

use fief_lang::bytecode::{Symbol, Symbols};
use fief_lang::source::{Sources, Span};
use fief_store::{ColumnId, Entity, Exceptions, Seat, Store, TableId, ValueType, Word};

use super::faults::Faults;
use super::output::Output;
use super::queue::Queue;
use super::watch::{Watches, Writer};
use crate::content::{HOST, Loaded};
use crate::exec::{Context, Engine, Executor, Origin, View, name_column, printed};
use crate::types::{Date, Value};

pub struct State {
    pub store: Store,
    pub context: Context,
    /// The content's, the place of what the host does, and then the code that is being evaluated.
    pub sources: Sources,
    /// The place of what the host does itself.
    pub host_span: Span,
    pub faults: Faults,
    pub output: Output,
    pub watches: Watches,
    pub queue: Queue,
    /// In the order of the requests.
    pub leaving: Vec<(TableId, Entity)>,
    /// What routines have said since it was last taken.
    pub said: Vec<String>,
    /// Likewise, what they have handed over.
    pub handed: Vec<Handed>,
    /// How the world differs from the packs' starting rows, such as in their seats.
    pub exceptions: Arc<Exceptions>,
    /// Whether to print each event that runs or is dropped, as a golden does.
    pub narrates: bool,
    pub profiles: bool,
    pub(super) writer: Writer,
    pub(super) executor: Executor,
    pub(super) spare_cells: Vec<(ColumnId, Word)>,
    pub(super) spare_rows: Vec<(TableId, Seat)>,
}

/// A value that a routine gives its caller.
pub struct Handed {
    /// Which of the routine's it is.
    pub number: u32,
    pub ty: ValueType,
    pub word: Word,
    /// That of a text, whose word may not outlive the routine.
    pub text: String,
}

impl Handed {
    pub fn value(self, view: View) -> Value {
        if self.ty == ValueType::Text { Value::Text(self.text) } else { view.value(self.word, self.ty) }
    }
}

impl State {
    pub(super) fn new(content: &Loaded, store: Store, context: Context) -> State {
        let mut sources = content.sources.clone();
        State {
            store,
            context,
            host_span: Span { file: sources.add(HOST, ""), start: 0, end: 0 },
            sources,
            faults: Faults::default(),
            output: Output::default(),
            watches: Watches::default(),
            queue: Queue::default(),
            leaving: vec![],
            said: vec![],
            handed: vec![],
            exceptions: Arc::default(),
            narrates: false,
            profiles: false,
            writer: Writer::Outside,
            executor: Executor::default(),
            spare_cells: vec![],
            spare_rows: vec![],
        }
    }

    /// Of a world that has settled.
    pub(super) fn copy(&self, content: &Loaded) -> State {
        let context = Context::new(self.context.start, 0, 0);
        let mut copy = State::new(content, self.store.clone(), context);
        copy.take_on(self);
        copy
    }

    /// Makes an earlier copy equal to a world that has settled.
    pub(super) fn refresh_from(&mut self, source: &State) {
        self.store.refresh_from(&source.store);
        self.take_on(source);
    }

    /// Copies all but the store. It keeps its own buffers, and its own flag for a stop.
    fn take_on(&mut self, source: &State) {
        let (history, ledger) = (take(&mut self.context.history), take(&mut self.context.ledger));
        self.context =
            Context { traps: source.watches.traps(), ledger, ..source.context.copy(&source.store, history) };
        self.sources.clone_from(&source.sources);
        self.faults.clone_from(&source.faults);
        self.output.clone_from(&source.output);
        self.watches.clone_from(&source.watches);
        (self.queue, self.profiles, self.exceptions) =
            (source.queue.copy(), source.profiles, source.exceptions.clone());
    }

    #[inline(always)]
    pub fn view(&self) -> View<'_> {
        View { store: &self.store, context: &self.context, lease: None }
    }

    #[inline(always)]
    pub fn engine(&mut self) -> Engine<'_> {
        Engine { store: &mut self.store, context: &mut self.context, executor: &mut self.executor }
    }

    /// Gives symbols their bits, after those that have them.
    pub fn bind(&mut self, symbols: &Symbols) {
        for symbol in symbols {
            self.context.symbols.push(match symbol {
                Symbol::Text(text) => self.store.intern(text),
                Symbol::Key(table, key) => self.store.first_keyed(*table, key).unwrap_or_default().0,
            });
        }
    }

    /// Frees the texts that nothing holds, if there may be many. No routine may be running but for the caller's.
    pub fn free_unused_texts(&mut self, also_used: impl Iterator<Item = Word>) {
        if self.store.may_have_unused_texts() {
            let symbols = self.context.symbols.iter().copied();
            self.store.free_texts(also_used.chain(self.watches.keys()).chain(symbols));
        }
    }

    pub(super) fn start_leaving(&mut self, table: TableId, entity: Entity) {
        if self.store.start_leaving(table, entity) {
            self.leaving.push((table, entity));
        }
    }

    /// The time, if anything is being timed.
    pub(super) fn clock(&self) -> Option<Instant> {
        self.profiles.then(Instant::now)
    }

    pub fn today(&self) -> Date {
        self.view().date(self.context.today)
    }

    /// A text as a player reads it.
    pub fn read(&self, text: Word, origin: Origin) -> String {
        origin.texts.read(self.view(), text, 0).into_owned()
    }

    /// A text cell as a player reads it.
    pub fn read_cell(&self, column: ColumnId, entity: Entity) -> String {
        let translated = self.context.languages.own().and_then(|own| own.cell(self.view(), column, entity));
        translated.unwrap_or_else(|| self.store.text(self.store.get(column, entity)).into())
    }

    /// Any value as a player reads it, with an entity by its name.
    pub fn read_value(&self, word: Word, ty: ValueType) -> String {
        let (schema, own) = (self.store.schema(), self.context.languages.own());
        let translated = match ty {
            ValueType::Entity(table) => {
                name_column(schema, table).map(|column| self.read_cell(column, Entity(word)))
            }
            ValueType::Text => own.and_then(|own| own.text(self.view(), self.store.text(word))),
            _ => own.and_then(|own| own.member(self.view(), word, ty)),
        };
        translated.filter(|text| !text.is_empty()).unwrap_or_else(|| self.print(word, ty))
    }

    pub fn print(&self, value: Word, ty: ValueType) -> String {
        printed(&self.store, value, ty)
    }

    /// A piece of a script, on one line.
    pub fn quote(&self, span: Span) -> String {
        self.sources.text(span).lines().map(str::trim).collect::<Vec<_>>().join(" ")
    }
}
