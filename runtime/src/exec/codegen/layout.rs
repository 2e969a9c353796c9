//! What generated code sees of a world: one row of words, called slots.
//!
//! The first have fixed meanings. After them come the bindings that the code asks for, which hold the addresses and
//! lengths of all the memory that it may touch.

use fief_lang::bytecode::{Address, HoistedId, ListId, Query, SentId, Uniform};
use fief_lang::program::EventId;
use fief_store::{ColumnId, End, KeyOrder, TableId, VariableId, Width};
use indexmap::IndexMap;

use super::uniforms::Uniforms;

pub const MOST_ARGS: usize = 48;
/// No buffer has fewer words.
pub const LEAST_BUFFER: usize = 64;

pub mod slot {
    /// What helpers work on, and the function that serves them.
    pub const ENVIRONMENT: usize = 0;
    pub const HELPER: usize = 1;
    /// A helper sets it to end the code at once.
    pub const STOP: usize = 2;
    /// The turns that the code may still take, and how many of those taken were for slow loops.
    pub const TURNS: usize = 3;
    pub const SLOW_TURNS: usize = 4;
    /// The messages that it may still send.
    pub const MESSAGES: usize = 5;
    /// How many deferred faults wait.
    pub const DEFERRED: usize = 6;
    /// A routine's inputs and outputs.
    pub const VALUES: usize = 7;
    /// The lanes to run, as `u16`s.
    pub const LANES: usize = 8;
    pub const LANE_COUNT: usize = 9;
    /// By lane: a `u32` that gives its row when the first row is added, or else its member's word.
    pub const SUBJECTS: usize = 10;
    pub const FIRST_ROW: usize = 11;
    /// A byte for each lane, set where it has stored or passes a head.
    pub const MARKS: usize = 12;
    /// How many words of letters it has written.
    pub const LETTERS: usize = 13;
    /// For vector code: how many runs there are, and the address of a bit for each lane that counts, or 0 if all do.
    pub const RUN_COUNT: usize = 14;
    pub const ENTRY: usize = 15;
    /// The entity whose event has begun, until Rust has been told. That can wait for the next helper or the end.
    pub const BEGUN: usize = 16;
    /// An event's routine has its owners in place of lanes. This is the position of the one at hand.
    pub const OWNER: usize = 17;
    /// `TURNS` and `SLOW_TURNS` together, as they were when that one's began to count.
    pub const OWNERS_TURNS: usize = 18;
    /// For a helper: the lane, its results and its arguments.
    pub const LANE: usize = 19;
    pub const RESULTS: usize = 20;
    pub const ARGS: usize = RESULTS + 4;
    pub const BINDINGS: usize = ARGS + super::MOST_ARGS;
}

/// Each takes as many slots as the module of its name lists, or else one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binding {
    /// A column as others read it.
    Cells(ColumnId, Width),
    /// With the writes of this pass, and only for the rows of its block.
    OwnCells(ColumnId, Width),
    Marks(ColumnId),
    /// With the number of rows that the code takes for granted, if the table is fixed.
    Table(TableId, Option<u32>),
    Keys(TableId),
    /// A variable's values, or its entries by key.
    Variable(VariableId),
    /// A list's members in order.
    Members(VariableId),
    Index(ColumnId),
    Ends(TableId, End),
    Hoisted(HoistedId),
    Uniform(Uniform),
    /// One of the plan's uniforms.
    Computed(usize),
    Buffer(Buffer),
    Amounts(SentId),
    LoopAmounts(SentId),
}

/// Words that generated code fills. A helper makes it longer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Buffer {
    List(ListId),
    /// A reduction's listed members, or the records that it is to sort.
    Members(Address),
    Records(Address),
    /// By lane, the word that a tile yields at this position.
    Yielded(usize),
    Touched(SentId),
    /// Each is a word with its `SentId` above its lane, and then its arguments.
    Letters,
}

/// The position of a buffer's binding in its plan.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BufferId(pub usize);

macro_rules! fields {
    ($($(#[$doc:meta])* $module:ident: $($field:ident)*;)*) => {$(
        $(#[$doc])*
        pub mod $module {
            fields!(@ 0; $($field)*);
        }
    )*};
    (@ $at:expr; $field:ident $($rest:ident)*) => {
        pub const $field: usize = $at;
        fields!(@ $at + 1; $($rest)*);
    };
    (@ $at:expr;) => {
        pub const SLOTS: usize = $at;
    };
}

fields! {
    /// For `Keys`, `Hoisted` and `Buffer`.
    slice: START LEN;
    marks: ROWS CHUNKS;
    /// `PRESENT` is 0 if all rows are, and the two maps are 0 while each row is its seat.
    table: ROWS SEATS COUNT GENERATIONS LIVE PRESENT ROWS_BY_SEAT SEATS_BY_ROW;
    /// For `Variable` and `Members`.
    variable: PAGES PAGE_COUNT LEAVES VALUES HAS_OUTLIERS ITEMS HAS_TIMERS;
    /// For `Index` and `Ends`. Its heads are pieces, or starts with one more for the end. Groups that wait for a
    /// tidy have no heads and are not `IS_WHOLE`. Only a fixed relation has `PAIRS`.
    lists: HEADS HEAD_COUNT ITEMS PAIRS IS_WHOLE PRESENT_COUNTS PRESENT_COUNT_LEN;
    amounts: AMOUNTS OWNERS;
    loop_amounts: SUMS SUM_COUNT TOUCHED_LEN;
}

impl Binding {
    pub fn slots(self) -> usize {
        match self {
            Binding::Cells(..) | Binding::OwnCells(..) | Binding::Uniform(_) | Binding::Computed(_) => 1,
            Binding::Keys(_) | Binding::Hoisted(_) | Binding::Buffer(_) => slice::SLOTS,
            Binding::Marks(_) => marks::SLOTS,
            Binding::Table(..) => table::SLOTS,
            Binding::Variable(_) | Binding::Members(_) => variable::SLOTS,
            Binding::Index(_) | Binding::Ends(..) => lists::SLOTS,
            Binding::Amounts(_) => amounts::SLOTS,
            Binding::LoopAmounts(_) => loop_amounts::SLOTS,
        }
    }
}

/// How a source's members lie in memory. A helper that lists them uses the same form.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// Consecutive rows, or `u32` rows if there is an address.
    RunOrRows,
    Rows,
    /// Words whose low halves are seats.
    Ranks,
    /// Consecutive ints.
    Counted,
    Words,
    /// `u32`s that are entities.
    Entities,
    /// Pairs of `u32`s, whose first is a fixed table's seat.
    Seats,
    /// Pairs of words.
    Values,
    Keys(KeyOrder),
}

/// Where a fault goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sink {
    Frame,
    /// It waits for the `Deferred` that matches the `Defer` at this address, or for the end of a routine's
    /// reduction that starts there.
    Deferred(Address),
    /// A `Defer` that nothing ends.
    Nowhere,
}

/// What generated code asks Rust to do. Unless it says otherwise, its arguments are its instruction's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Helper {
    /// Works out an `Apply`, a `Query` or a `Format`, or raises what a `Fault`, a `Raise` or a `Store` does.
    Lane(Address, Sink),
    /// `[row]`: gives its entity, or what a query says of that.
    OfRow(TableId, Option<Query>),
    /// `[first argument, most]`: lists a reduction's members. Gives their count, address or 0, first row, and turns.
    Members(Address, Form, BufferId),
    /// `[words]`: makes a buffer at least so long.
    Grow(BufferId),
    /// `[count, limit]`: sorts a reduction's records into its list. Gives its length.
    Sort { reduce: Address, records: BufferId, list: BufferId },
    /// Gives the id of the faults that wait for this `Defer`.
    Deferred(Address),
    /// A routine's reduction has ended, so its faults go on.
    Reduced(Address, Sink),
    /// A routine's `Do`.
    Effect(Address),
    /// Runs a routine's instruction in the interpreter. A reduction's inputs follow its arguments. Gives its result,
    /// and whether it found a member.
    Interpret(Address, Sink),
}

/// All that a function needs beside its code.
#[derive(Default)]
pub struct Plan {
    /// Each with its first slot.
    pub bindings: IndexMap<Binding, usize, foldhash::fast::FixedState>,
    pub slot_count: usize,
    pub helpers: Vec<Helper>,
    pub uniforms: Uniforms,
    /// How many of a routine's values it uses.
    pub values: usize,
    /// The own columns that a tile stores to.
    pub stored: Vec<ColumnId>,
    /// The variables whose values a routine changes where they lie.
    pub updated: Vec<VariableId>,
    /// Whether a tile may leave its work to the interpreter half-way.
    pub may_give_up: bool,
    /// Whether a routine changes the world.
    pub has_effects: bool,
    /// The event that [`slot::BEGUN`] is about.
    pub event: Option<EventId>,
    /// The most words that it collects for one member.
    pub widest_record: usize,
}

impl Plan {
    pub fn new(uniforms: Uniforms) -> Plan {
        let mut plan = Plan { slot_count: slot::BINDINGS, ..Plan::default() };
        (0..uniforms.0.len()).for_each(|position| _ = plan.bind(Binding::Computed(position)));
        Plan { uniforms, ..plan }
    }

    /// Sets aside so many slots, from a multiple of four. Gives the first.
    pub fn room(&mut self, count: usize) -> usize {
        let first = self.slot_count.next_multiple_of(4);
        // Long ones must not all start in the same cache set.
        self.slot_count = first + count + if count > 64 { 24 } else { 0 };
        first
    }

    pub fn buffer(&mut self, buffer: Buffer) -> BufferId {
        self.bind(Binding::Buffer(buffer));
        BufferId(self.bindings.get_index_of(&Binding::Buffer(buffer)).expect("it has just been bound"))
    }

    pub fn bind(&mut self, binding: Binding) -> usize {
        *self.bindings.entry(binding).or_insert_with(|| {
            self.slot_count += binding.slots();
            self.slot_count - binding.slots()
        })
    }
}
