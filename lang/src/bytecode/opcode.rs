//! What an instruction does. Its arguments are listed in square brackets.

use std::sync::Arc;

use fief_stdlib::compare::Comparison;
use fief_stdlib::print::Style;
use fief_stdlib::{FaultKind, Kind, Op};
use fief_store::{ColumnId, End, EnumId, TableId, TopicId, ValueType, VariableId, id};
use smol_str::SmolStr;

use super::{Address, Effect, Operand, Register, RegisterType, SymbolId, Target};
use crate::program::{ChainLink, EventId, HostCall, HostKind};

/// The limit of a selection that has none.
pub const NO_LIMIT: u64 = i64::MAX as u64;

id!(
    /// A column of values worked out before a sweep, with an entry for nobody and then one for each seat.
    HoistedId
);
id!(
    /// A buffer for the members that one [`Fold::Collect`] gathers.
    ListId
);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Opcode {
    /// The lanes that the tile starts with.
    Lanes,
    /// Hands its arguments, and its live lanes, to what runs this code.
    Yield,
    Uniform(Uniform),
    /// Reads from the rows that the lanes stand for.
    Row(RowRead),
    Query(Query),
    Apply(Op),
    Compare(Comparison),
    And,
    Or,
    /// `[a, b]`: `a and not b`.
    AndNot,
    /// `[flag, yes, no]`.
    Select,
    /// `[position, items…]`.
    Nth,
    /// Sets every lane.
    Copy,
    /// Sets the live lanes.
    Move,
    /// Builds a text, with an argument for each piece that is a value.
    Format(Arc<[Piece]>),
    /// Calls one of the host's routines for the live lanes. An effect or a system gives the position of
    /// the lane's outputs, which hold until the next call.
    Host(Arc<HostCall>),
    /// `[position]`.
    HostOutput,

    /// Jumps to `end` if no lane is live. If few are, it may run its range on those alone.
    Guard(Box<Guard>),
    /// In a routine, a range that can be left early. It ends at this address.
    Scope(u32),
    Leave(Leave),
    /// Goes back to the start of the range that it ends.
    Jump(Address),

    /// Runs its range over the members of each lane's source, and folds what it yields.
    Reduce(Box<Reduction>),
    /// The lanes for which the last reduction had a member.
    Found,
    /// `[low, high]`: how many turns a loop over this range may run.
    Turns,
    /// `[list]`.
    Length,
    /// `[list, position]`.
    Item(ListId),

    Fault(FaultKind),
    /// Faults from here on are deferred, since the code runs before a lane is known to need it.
    Defer,
    /// Ends that, and gives each lane the id of its faults, or 0.
    Deferred,
    /// `[id]`: the deferred faults count now. It says whether one may be that of a selection without an answer, which
    /// ends the lane.
    Raise {
        may_end: bool,
    },

    /// `[value]`: writes an own column.
    Store(ColumnId),
    /// `[owner, amount]`: a message that can be summed with its like. By group it has no owner argument.
    Add(Addition),
    /// A message or a request.
    Send(Effect),
    /// Takes effect at once. Only in a kernel of one lane.
    Do(Effect),
    /// `[value]`: sets one of a routine's values. A text is interned first.
    Output(u32, ValueType),
}

/// A value that is the same in every lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Uniform {
    Symbol(SymbolId),
    Today,
    StartDate,
    /// The hash of the seed and the date.
    DiceOfDay,
    /// How many statements of this test or REPL have run.
    Statements,
    /// One of a routine's values.
    Input(u32),
    Hoisted(HoistedId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum RowRead {
    /// The row's entity, or the member of a source that is not rows.
    Subject,
    /// In a sweep's own rows, with the writes so far.
    Own(ColumnId),
    Column(ColumnId),
    Variable(VariableId),
    Group(ByGroup),
}

/// A value that all rows of a group share.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ByGroup {
    Link,
    /// Of the entity that it links to.
    Column(ColumnId),
    Hoisted(HoistedId),
}

/// A look-up for each lane. Unless it says otherwise, its argument is `[entity]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Query {
    Column(ColumnId),
    Hoisted(HoistedId),
    Variable(VariableId),
    /// `[owner, key]`.
    Entry(VariableId),
    /// `[owner, member]`.
    Contains(VariableId),
    /// `[owner]`, and then the key of a member or an entry.
    DaysLeft(VariableId),
    /// Who last had the key that was first this entity's.
    LastHolder(TableId),
    Exists(TableId),
    /// It exists and is not leaving.
    Present(TableId),
    Leaving(TableId),
    Key(TableId),
    /// `[seat]`: who sits there, or nobody.
    Occupant(TableId),
    /// `[seat]`: in a fixed table, where a seat outside it is a fault.
    NearestOccupant(TableId),
    /// `[from, to]`.
    Pair(TableId),
    /// `[]`.
    Count(TableId),
    LinkedCount(ColumnId),
    /// `[owner]`: without those that are leaving or removed.
    MemberCount(VariableId),
    /// What the dice count an entity as.
    Identity(TableId),
    /// `[member]`.
    MemberIdentity(EnumId),
    /// `[text]`.
    TextIdentity,
    /// `[text, text]`.
    SameText,
    /// `[text, text]`.
    TextBefore,
    /// How often an event has run for the entity, or for anyone.
    Fired(EventId, bool),
    /// The number that an event's next try for the entity will have.
    NextTry(EventId),
    /// Whether a choice of this topic waits for the entity.
    Waiting(TopicId),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Piece {
    Plain(SmolStr),
    /// An entity prints as a script would name it.
    Value {
        ty: ValueType,
        style: Style,
    },
    /// It comes last in a text that can be translated, and prints nothing. It takes `self`, the locals of that
    /// phrase's scope, and last a bit for each value so far that a preview must not show.
    Phrase {
        span: crate::source::Span,
        locals: u8,
        /// Whether the whole text is the first value, which then need not be built.
        is_literal: bool,
    },
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Guard {
    pub end: u32,
    /// With fewer live lanes than this many in 256, packing them together is worth it.
    pub narrow_below: u32,
    /// The registers from before that its range uses.
    pub inputs: Vec<Register>,
    /// Those of them that it changes, and that are read afterwards.
    pub outputs: Vec<Register>,
}

/// Goes on after a scope that it stands in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Leave {
    /// How many scopes lie between.
    pub inner_scopes: u32,
    /// `[a, b]`: only if their comparison gives this. A flag counts as 0 or 1.
    pub when: Option<(Comparison, bool)>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Reduction {
    pub source: Source,
    pub fold: Fold,
    pub end: u32,
    /// The registers from before that its range uses.
    pub inputs: Vec<Register>,
    /// Whether its range has a loop or a reduction.
    pub nested: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Source {
    Table(TableId),
    /// `[target]`.
    Linked(ColumnId),
    /// `[entity]`.
    Related(TableId, End),
    /// `[owner]`: without those that are leaving or removed.
    Variable(VariableId),
    /// `[owner]`: with them, to be looked up in an archive.
    WholeVariable(VariableId),
    /// `[low, high]`.
    Range,
    /// `[start]`.
    Chain(ChainLink, TableId),
    /// `[list]`.
    List(ListId),
}

/// Unless it says otherwise, the body yields `[value]`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Fold {
    /// Yields nothing.
    Count,
    Sum(Number),
    Avg(Number),
    Min(Number),
    Max(Number),
    First,
    /// Yields `[value, score]`, and keeps the first value with the highest score, an int.
    Best,
    /// Yields `[value, keys…]`, and gives a list of the values in the order of their keys.
    /// The reduction's last argument is the limit.
    Collect(ListId, Arc<[KeyKind]>, Purpose),
}

/// What members are collected for, which decides what happens past the limit on turns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Purpose {
    /// It runs no turns.
    Loop,
    /// There is none, so the lane ends.
    Answer,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Number {
    Int,
    Num,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum KeyKind {
    /// Ascending. The planner turns any other key but a text into one.
    Int,
    Text {
        descending: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Addition {
    pub target: Target,
    pub number: Number,
    pub subtracts: bool,
    /// The owner, where a whole group has the same one.
    pub by_group: Option<ByGroup>,
}

impl Query {
    pub fn gives_flag(self) -> bool {
        use Query::*;
        matches!(self, Contains(_) | Exists(_) | Present(_) | Leaving(_) | SameText | TextBefore | Waiting(_))
    }
}

impl Fold {
    /// Whether a lane can be decided before its last member, so that later ones must not fault.
    pub fn stops_early(&self) -> bool {
        match self {
            Fold::First => true,
            Fold::Collect(_, keys, _) => keys.is_empty(),
            _ => false,
        }
    }
}

impl Opcode {
    /// The end of the range that it covers, if it covers one.
    pub fn end(&self) -> Option<u32> {
        match self {
            Opcode::Guard(guard) => Some(guard.end),
            Opcode::Scope(end) => Some(*end),
            Opcode::Reduce(reduction) => Some(reduction.end),

            _ => None,
        }
    }

    pub fn cover_up_to(&mut self, end: u32) {
        match self {
            Opcode::Guard(guard) => guard.end = end,
            Opcode::Scope(old) => *old = end,
            Opcode::Reduce(reduction) => reduction.end = end,

            _ => {}
        }
    }

    /// The type that an argument must have, where the operation depends on that. `result` is the result's.
    pub fn param_type(&self, position: usize, result: Option<RegisterType>) -> Option<RegisterType> {
        let word = |is_num: bool| if is_num { RegisterType::Num } else { RegisterType::Int };
        match *self {
            Opcode::Apply(op) => Some(word(op.params().get(position) == Some(&Kind::Num))),
            Opcode::Compare(comparison) => Some(word(comparison.takes_nums())),
            Opcode::Leave(Leave { when: Some((comparison, _)), .. }) if comparison.takes_nums() => {
                Some(word(true))
            }
            Opcode::And | Opcode::Or | Opcode::AndNot => Some(RegisterType::Flag),
            Opcode::Select if position == 0 => Some(RegisterType::Flag),
            Opcode::Select | Opcode::Move => result,
            _ => None,
        }
    }

    /// Whether its result is the same in every lane if its arguments are.
    pub fn keeps_uniform(&self) -> bool {
        matches!(self, Opcode::Uniform(_) | Opcode::Apply(_) | Opcode::Compare(_) | Opcode::Query(_))
    }

    /// Whether it looks at which lanes are live.
    pub fn minds_live(&self) -> bool {
        use Opcode::*;
        match self {
            Row(read) => matches!(read, RowRead::Variable(_)),
            Lanes | Uniform(_) | Compare(_) | And | Or | AndNot | Copy | Jump(_) | Found => false,
            Scope(_) | Leave(_) => false,
            _ => true,
        }
    }

    pub fn can_fault(&self) -> bool {
        match self {
            Opcode::Apply(op) => op.can_fault(),
            Opcode::Query(query) => matches!(query, Query::NearestOccupant(_) | Query::Fired(_, true)),
            Opcode::Format(_) | Opcode::Reduce(_) | Opcode::Turns | Opcode::Fault(_) => true,
            Opcode::Raise { .. } | Opcode::Host(_) => true,
            other => other.changes_world(),
        }
    }

    pub fn changes_world(&self) -> bool {
        matches!(
            self,
            Opcode::Store(_) | Opcode::Add(_) | Opcode::Send(_) | Opcode::Do(_) | Opcode::Output(..)
        ) || matches!(self, Opcode::Host(call) if call.kind != HostKind::Function)
    }

    /// Roughly its time for a full tile, in passes of one vector operation.
    pub fn cost(&self) -> u32 {
        match self {
            Opcode::Lanes | Opcode::Yield | Opcode::Uniform(_) | Opcode::Guard(_) | Opcode::Jump(_) => 0,
            Opcode::And | Opcode::Or | Opcode::AndNot | Opcode::Found => 0,
            Opcode::Apply(op) if op.is_slow() => 4,
            Opcode::Host(_) => 8,
            Opcode::Query(_) | Opcode::Add(_) | Opcode::Nth | Opcode::Item(_) => 4,
            Opcode::Reduce(_) | Opcode::Format(_) | Opcode::Send(_) | Opcode::Do(_) | Opcode::Turns => 8,
            _ => 1,
        }
    }
}

impl Reduction {
    /// Whether it may stop early, and so is charged only for the members that it visits. `args` are its instruction's.
    pub fn is_search(&self, args: &[Operand]) -> bool {
        self.fold == Fold::First
            || self.fold.stops_early() && args.last() != Some(&Operand::Constant(NO_LIMIT))
    }
}

impl Source {
    /// Whether its members are rows of a table, whose columns can be read in place.
    pub fn is_rows(self) -> bool {
        matches!(self, Source::Table(_) | Source::Linked(_))
    }
}
