//! All the code of a program, as the runtime takes it. None of it depends on one world.

use std::sync::{Arc, OnceLock};

use fief_store::{Claim, ColumnId, Schema, TableId, TopicId, VariableId, Word, id};
use indexmap::IndexSet;
use smol_str::SmolStr;

use super::{Kernel, PreviewCode};
use crate::program::{EventId, LocalId, RuleId};

id!(SymbolId);

/// A value that each world has its own bits for.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Symbol {
    Text(SmolStr),
    Key(TableId, SmolStr),
}

/// In the order of their ids.
pub type Symbols = IndexSet<Symbol>;

#[derive(Clone, Debug)]
pub struct Compiled {
    /// The program's, with the engine's own variables, topics and indexes.
    pub schema: Arc<Schema>,
    pub symbols: Symbols,
    pub marks: Marks,
    /// Sweeps that give the starting rows their defaults, in the order in which they must run.
    pub loading: Vec<(ColumnId, Sweep)>,
    pub starting_values: Kernel,
    /// By `TableId`.
    pub makers: Vec<Maker>,
    /// By `TemplateId`.
    pub templates: Vec<Maker>,
    pub rules: Vec<RuleCode>,
    pub events: Vec<EventCode>,
    /// By position in the program's tests.
    pub tests: Vec<Kernel>,
    /// One past the highest `KernelId`.
    pub kernel_count: usize,
}

impl Compiled {
    /// The code that can run on any day.
    pub fn kernels(&self) -> impl Iterator<Item = &Kernel> {
        let fills = self.makers.iter().chain(&self.templates).flat_map(|maker| &maker.fills);
        let fills =
            fills.filter_map(|(_, fill)| if let Fill::Routine(kernel) = fill { Some(kernel) } else { None });
        self.rules
            .iter()
            .flat_map(RuleCode::kernels)
            .chain(self.events.iter().flat_map(EventCode::kernels))
            .chain(fills)
    }
}

/// The variables in which the engine keeps what it must remember of entities.
#[derive(Clone, Debug, Default)]
pub struct Marks {
    /// By `TableId`.
    pub controlled: Vec<VariableId>,
    /// By `TableId`, for a dynamic one: a flag whose timer is the row's own.
    pub timed: Vec<Option<VariableId>>,
    /// By `EventId`.
    pub once: Vec<Option<VariableId>>,
    /// By `EventId`.
    pub cooldown: Vec<Option<VariableId>>,
    /// By `EventId`.
    pub topics: Vec<Topics>,
}

/// Those of an event's entries in the agendas.
#[derive(Clone, Copy, Debug)]
pub struct Topics {
    pub scheduled: TopicId,
    pub waiting: Option<TopicId>,
}

/// How a spawn fills the columns that it is not given, in order. Those that start at 0 are left out.
#[derive(Clone, Debug, Default)]
pub struct Maker {
    pub fills: Vec<(ColumnId, Fill)>,
}

#[derive(Clone, Debug)]
pub enum Fill {
    Value(Word),
    Symbol(SymbolId),
    /// Takes the new entity as its first value, and writes the column.
    Routine(Kernel),
}

/// A kernel that runs over every row of a table.
#[derive(Clone, Debug)]
pub struct Sweep {
    pub table: TableId,
    /// Run first, in order. Each fills the next [`Hoisted::COLUMNS`] hoisted columns.
    pub hoisted: Vec<Hoisted>,
    pub kernel: Kernel,
    /// The own columns that it writes.
    pub claims: Vec<Claim>,
    /// The columns that it reads of rows other than its own.
    pub looks_at: Vec<ColumnId>,
}

#[derive(Clone, Debug)]
pub struct Hoisted {
    /// Its subjects are nobody and each seat's occupant. Without a table it runs once.
    pub over: Option<TableId>,
    pub kernel: Kernel,
}

impl Hoisted {
    /// It yields a value, the id of its faults, and whether a reduction found a member.
    pub const COLUMNS: usize = 3;
}

#[derive(Clone, Debug)]
pub enum RuleCode {
    Rows(Sweep),
    Once(Kernel),
}

/// An event's routines all work on one list of values: these slots, and then the locals that it keeps.
pub mod slot {
    pub const SUBJECT: u32 = 0;
    /// Which try this is today. A poll is try 0.
    pub const TRY: u32 = 1;
    /// Whether to roll the event's chance after its head.
    pub const ROLLS_CHANCE: u32 = 2;
    /// Whether to say why a condition fails.
    pub const EXPLAINS: u32 = 3;
    /// A [`Verdict`](super::Verdict).
    pub const VERDICT: u32 = 4;
    /// Where a head or an option was stopped: the position of the clause.
    pub const CLAUSE: u32 = 5;
    pub const WEIGHT: u32 = 6;
    /// Whether the one who is asked is under a player's control. From a decision's check, whether it is a player's.
    pub const WAITS: u32 = 7;
    pub const ASKED: u32 = 8;
    pub const TIMEOUT: u32 = 9;
    pub const KEPT: u32 = 10;
}

/// How far one of an event's routines got.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Finished,
    RanOnce,
    CoolingDown,
    Stopped,
    Unlucky,
    Returned,
    /// A decision's choice waits for the entity.
    Waiting,
}

impl Verdict {
    pub fn from_word(word: Word) -> Verdict {
        use Verdict::*;
        [Finished, RanOnce, CoolingDown, Stopped, Unlucky, Returned, Waiting][word as usize]
    }
}

#[derive(Clone, Debug)]
pub struct EventCode {
    /// The parameters, and the `let`s that clauses after `do` can see.
    pub kept: Vec<LocalId>,
    pub scheduled: TopicId,
    /// Its fields are the try, the one who is asked, the kept locals, and whether the listeners have run.
    pub waiting: Option<TopicId>,
    pub poll: Option<Poll>,
    /// The head, the chance and `do`.
    pub run: Kernel,
    /// The head, the chance and the weight alone, for a decision, a listener that is drawn, or a polled event of the
    /// world or of one row.
    pub check: Option<Kernel>,
    pub targets: Option<TargetCode>,
    /// Stops where a `shown when` hides it.
    pub shown: Option<Kernel>,
    /// The site of a listener's roll in the draw.
    pub draw_site: u64,
    /// Says the title, empty if there is none, and then each text. Hands over each declared clause.
    pub story: Kernel,
    pub options: Vec<OptionCode>,
    pub after: Vec<Kernel>,
    pub otherwise: Option<Kernel>,
    /// The head of a decision without `do`, as it is checked again when its choice is answered or times out.
    pub recheck: Option<Kernel>,
    /// Works out the `let`s of the head that a saved choice lacks. After the kept locals it takes a flag for each,
    /// which is set where it is missing.
    pub missing_lets: Option<Kernel>,
    /// Compiled when it is first asked for.
    pub preview: OnceLock<Option<Box<PreviewCode>>>,
    /// So is this.
    pub why: OnceLock<Option<Box<Kernel>>>,
    /// And the story of a decision that has not run.
    pub offer: OnceLock<Option<Box<Kernel>>>,
}

/// For a decision with targets.
#[derive(Clone, Debug)]
pub struct TargetCode {
    /// Hands over each candidate: its targets, and then its roll in the draw.
    pub candidates: Kernel,
    /// As the event's own, without the clauses that name a target.
    pub check: Kernel,
    pub shown: Option<Kernel>,
}

/// The head of an event with a table and a cadence.
#[derive(Clone, Debug)]
pub struct Poll {
    /// Yields a flag for the rows that pass.
    pub sweep: Sweep,
    /// The site of a roll, and a bound on its chance. It rules out most rows before the sweep looks at them.
    pub prefilter: Option<(u64, f64)>,
}

#[derive(Clone, Debug)]
pub struct OptionCode {
    /// Its conditions and its weight.
    pub gate: Kernel,
    pub draw_site: u64,
    /// Stops where a `shown when` hides it.
    pub shown: Option<Kernel>,
    /// Says its label, and hands over each declared clause.
    pub label: Kernel,
    pub body: Kernel,
    /// Compiled when it is first asked for.
    pub why: OnceLock<Option<Box<Kernel>>>,
}

impl std::ops::Index<RuleId> for Compiled {
    type Output = RuleCode;
    fn index(&self, id: RuleId) -> &RuleCode {
        &self.rules[id.index()]
    }
}

impl std::ops::Index<EventId> for Compiled {
    type Output = EventCode;
    fn index(&self, id: EventId) -> &EventCode {
        &self.events[id.index()]
    }
}

impl RuleCode {
    /// With those of its hoisted values.
    pub fn kernels(&self) -> impl Iterator<Item = &Kernel> {
        let hoisted = if let RuleCode::Rows(sweep) = self { &sweep.hoisted[..] } else { &[] };
        hoisted.iter().map(|hoisted| &hoisted.kernel).chain([self.kernel()])
    }

    pub fn kernel(&self) -> &Kernel {
        match self {
            RuleCode::Rows(sweep) => &sweep.kernel,
            RuleCode::Once(kernel) => kernel,
        }
    }
}

impl EventCode {
    fn kernels(&self) -> impl Iterator<Item = &Kernel> {
        let polls = self.poll.iter().flat_map(|Poll { sweep, .. }| {
            sweep.hoisted.iter().map(|hoisted| &hoisted.kernel).chain([&sweep.kernel])
        });
        let options = self.options.iter().flat_map(|option| [&option.gate, &option.body]);
        let targets = self.targets.iter().flat_map(|targets| [&targets.candidates, &targets.check]);
        let routines =
            [&self.run, &self.story].into_iter().chain(&self.check).chain(&self.after).chain(&self.otherwise);
        polls.chain(routines).chain(options).chain(targets)
    }
}
