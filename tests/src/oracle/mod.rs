//! A slow, plain evaluator of checked programs, to hold the machine against.
//!
//! It walks the tree for one entity at a time, over a world of its own. With the machine it shares only the
//! checker, the starting rows and `stdlib`. It has no limits.

mod choice;
mod day;
mod decision;
mod effect;
mod event;
mod expression;
mod selection;
mod spawn;
mod statement;
mod world;

use std::collections::{BTreeMap, HashMap, VecDeque};

use fief_lang::program::{EventId, LocalId, Program};
use fief_lang::source::Span;
use fief_stdlib::calendar::Date;
use fief_stdlib::{FaultKind, Op, dice};
use fief_store::{ColumnId, Seat, Store, TableId, Word};
use indexmap::IndexSet;

pub use world::{Held, World};

pub struct Oracle<'a> {
    program: &'a Program,
    seed: u64,
    start: Date,
    today: Date,
    pub world: World<'a>,
    /// As it was before anything ran.
    starting: World<'a>,
    /// Whether a data file gives this cell of a starting row.
    is_given: &'a dyn Fn(ColumnId, Seat) -> bool,
    /// While a stage runs: the world as the stage found it.
    snapshot: Option<World<'a>>,
    /// A text's word is its place here.
    pub texts: IndexSet<String>,
    sent: Vec<effect::Sent>,
    requests: Vec<effect::Sent>,
    queue: VecDeque<event::Attempt>,
    /// In the order scheduled, each with its date.
    scheduled: Vec<(Word, event::Attempt)>,
    /// Oldest first.
    waiting: Vec<choice::Choice>,
    /// The entities that players control.
    pub controlled: Vec<(TableId, Word)>,
    tries_today: HashMap<(EventId, Word), u64>,
    /// The date until which `once` or a cooldown bars an event.
    barred: HashMap<(EventId, Word), Word>,
    leaving: Vec<(TableId, Word)>,
    pub log: Vec<String>,
    pub faults: BTreeMap<(Span, FaultKind), u64>,
    /// By `EventId`.
    pub runs: Vec<u64>,
}

/// Why a body stops short.
enum Exit {
    Break,
    Continue,
    Return(Word),
    Missing,
}

type Outcome<T = Word> = Result<T, Exit>;

/// One run of a rule, event, function or default.
#[derive(Clone, Default)]
struct Scope {
    /// Each with whether it stands for the rule's own row.
    locals: HashMap<LocalId, (Word, bool)>,
    this: (Word, bool),
    /// In a rule without a table.
    owns_world: bool,
    is_default: bool,
    has_fallback: bool,
    what_rolls: u64,
    first_roll: u32,
    roller: u64,
}

impl<'a> Oracle<'a> {
    /// Takes the starting rows from a store in which nothing has run, and runs all that comes `on start`.
    pub fn new(
        program: &'a Program,
        store: &Store,
        is_given: &'a dyn Fn(ColumnId, Seat) -> bool,
        start: Date,
        seed: u64,
    ) -> Oracle<'a> {
        let mut texts = IndexSet::from([String::new()]);
        let world = World::of(program.schema(), store, &mut texts);
        let mut oracle = Oracle {
            program,
            seed,
            start,
            today: start,
            starting: world.clone(),
            world,
            is_given,
            snapshot: None,
            texts,
            sent: vec![],
            requests: vec![],
            queue: VecDeque::new(),
            scheduled: vec![],
            waiting: vec![],
            controlled: vec![],
            tries_today: HashMap::new(),
            barred: HashMap::new(),
            leaving: vec![],
            log: vec![],
            faults: BTreeMap::new(),
            runs: vec![0; program.events.len()],
        };
        oracle.play_start();
        oracle
    }

    /// What a script sees of all but its own row.
    fn seen(&self) -> &World<'a> {
        self.snapshot.as_ref().unwrap_or(&self.world)
    }

    fn has_come(&self, date: Word) -> bool {
        Date::from_word(date) <= self.today
    }

    fn intern(&mut self, text: &str) -> Word {
        self.texts.insert_full(text.into()).0 as Word
    }

    fn text(&self, word: Word) -> &str {
        &self.texts[word as usize]
    }

    fn fault(&mut self, span: Span, kind: FaultKind) {
        *self.faults.entry((span, kind)).or_default() += 1;
    }

    fn apply(&mut self, op: Op, args: &[Word], span: Span) -> Word {
        let (word, fault) = op.apply(std::array::from_fn(|n| args.get(n).copied().unwrap_or(0)));
        fault.into_iter().for_each(|kind| self.fault(span, kind));
        word
    }

    /// A scope for an entity, in which the dice roll for `names` and this try.
    fn scope(&self, names: &[&str], attempt: u64, table: Option<TableId>, this: Word) -> Scope {
        let roller = dice::fold(0, attempt);
        let roller = table.map_or(roller, |table| dice::fold(roller, self.seen().identity(table, this)));
        let names: Vec<&str> = names.iter().map(|name| fief_lang::qualified::bare(name)).collect();
        Scope { this: (this, false), what_rolls: dice::of_body(&names), roller, ..Scope::default() }
    }

    fn table_name(&self, table: Option<TableId>) -> &'a str {
        table.map_or("", |table| &self.program.schema()[table].name)
    }

    fn roll(&self, scope: &Scope, place: u64) -> u64 {
        let key = dice::fold(dice::of_day(self.seed, self.today.word()), dice::fold(scope.what_rolls, place));
        dice::roll(key, scope.roller)
    }
}
