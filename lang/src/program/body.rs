//! Checked expressions and statements.

use fief_stdlib::Op;
use fief_stdlib::print::Style;
use fief_store::{ColumnId, End, EnumId, TableId, ValueType, VariableId, Word, id};
use smol_str::SmolStr;

use super::{EventId, FunctionId, TemplateId, TestAction};
use crate::source::Span;

/// A value's type, and whether it may be nobody.
///
/// An archive's copy is an entity of the archive table, and has the bits of the entity that it was.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Type {
    pub value: ValueType,
    /// Only for entities. A guarded path is not optional.
    pub optional: bool,
}

impl Type {
    pub const INT: Type = Type::of(ValueType::Int);
    pub const NUM: Type = Type::of(ValueType::Num);
    pub const FLAG: Type = Type::of(ValueType::Flag);
    pub const DATE: Type = Type::of(ValueType::Date);
    pub const DURATION: Type = Type::of(ValueType::Duration);
    pub const TEXT: Type = Type::of(ValueType::Text);

    pub const fn of(value: ValueType) -> Type {
        Type { value, optional: false }
    }

    pub fn table(self) -> Option<TableId> {
        match self.value {
            ValueType::Entity(table) => Some(table),
            _ => None,
        }
    }
}

id!(
    /// A parameter, `let` or selection's name, within one function, rule, event, test or formula.
    LocalId
);

#[derive(Clone, Debug)]
pub struct Local {
    pub name: SmolStr,
    pub ty: Type,
    /// Whether anything assigns to it. Only a `let` can be assigned to.
    pub assigned: bool,
}

/// A roll's number within its body, from 0. A call takes as many as its function has rolls, so that the
/// count goes through calls and never by line.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RollPlace(pub u32);

#[derive(Clone, Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub ty: Type,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum ExprKind {
    /// Any value but a text; `nobody` is 0.
    Constant(Word),
    Text(SmolStr),
    /// A text with `{…}`.
    Format(Vec<TextPart>),
    Local(LocalId),
    /// `self`, also as the owner of a bare name. As a receiver or argument it makes the parameter own.
    This,
    Today,
    StartDate,
    /// `T.key`: the entity that last had it, which may since have been removed.
    Key(TableId, SmolStr),
    /// `T[n]`.
    AtSeat(TableId, Box<Expr>),
    /// From nobody, a column gives its zero value.
    Column(ColumnId, Box<Expr>),
    /// A single-valued variable. The world's have no owner.
    Variable(VariableId, Option<Box<Expr>>),
    /// `m[k]`.
    Entry {
        map: VariableId,
        owner: Option<Box<Expr>>,
        key: Box<Expr>,
    },
    /// `days_left` of a single value, or with a key of a member or an entry.
    DaysLeft {
        variable: VariableId,
        owner: Option<Box<Expr>>,
        key: Option<Box<Expr>>,
    },
    /// `Relation(a, b)`.
    Pair(TableId, Box<[Expr; 2]>),
    /// Something that an entity is asked.
    Property(Property, Box<Expr>),
    /// An operator, a built-in or a widening. The arguments have exactly its parameters' types.
    Apply(Op, Vec<Expr>),
    /// The bits of one roll, as the first argument of a built-in that rolls. Its type is `int`.
    Roll(RollPlace),
    /// Both sides have one type, but that an archive's copy may meet its original. Comparing with the
    /// word `nobody` is `Exists` instead.
    Compare(Relation, Box<[Expr; 2]>),
    /// `x in S`, where `x` has the type of the members. A range's ends may here be nums or dates.
    In(Box<Expr>, Box<Source>),
    Not(Box<Expr>),
    And(Box<[Expr; 2]>),
    Or(Box<[Expr; 2]>),
    /// Names each value in turn, and then gives the last expression. It keeps a long sum shallow.
    Let(Vec<(LocalId, Expr)>, Box<Expr>),
    /// The condition and both sides.
    If(Box<[Expr; 3]>),
    /// `a ?? b`: `b` where a value is missing in `a`, or `a` is nobody.
    Fallback(Box<[Expr; 2]>),
    /// Takes a `T?` as a `T`; for nobody the value is *missing*.
    ///
    /// A missing value ends the left side of the nearest `Fallback` around it, within one selection and one
    /// function. Where there is none it is a fault: in a default (`T.key`, `T[n]`), a test or the REPL.
    Require(Box<Expr>),
    Call(Call),
    /// Of an empty selection, `first`, `best` and `pick` of entities give nobody. Those of plain values, and
    /// `min`, `max` and `avg`, are missing.
    Aggregate(Box<Aggregate>),
    /// Only as a statement, or the whole right side of a `let`.
    Spawn(Spawn),
    /// `can(EVENT(args) on x)`.
    Can(Box<Occasion>),
    /// `fired(EVENT)` or `fired(EVENT on x)`.
    Fired(EventId, Option<Box<Expr>>),
    /// Calls Rust, with the starting value of each output and then the inputs. A function gives its one output,
    /// and the others a ticket for their first.
    Host(std::sync::Arc<HostCall>, Vec<Expr>),
    /// The output that a ticket, plus that output's position, stands for.
    HostOutput(Box<Expr>),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct HostCall {
    pub routine: Routine,
    pub kind: HostKind,
    /// Of the arguments.
    pub types: Vec<Type>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Routine {
    /// By its place among all that the host has registered.
    Registered(usize),
    /// An `extern` of this name, with neither a routine nor a stand-in. The arguments are a function's zero, or the
    /// entity that an effect is for, if any, and then its own.
    Absent(SmolStr),
    /// The `extern` of this name and place, which is in a WebAssembly module. The arguments are its zero and its own.
    Formula(SmolStr, Span),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum HostKind {
    Function,
    System,
    Effect,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Property {
    Seat,
    Key,
    Exists,
    Leaving,
    Controlled,
    /// `archived(x)`.
    Archived,
    DaysLeft,
    /// The dice's hash of its key. For a row without one, it is that of no key.
    KeyHash,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    Equal,
    NotEqual,
    Less,
    AtMost,
    Greater,
    AtLeast,
    /// `~=`, on nums.
    Near,
}

#[derive(Clone, Debug)]
pub enum TextPart {
    Plain(SmolStr),
    /// With a style the value is an `int` or a `num`.
    Value {
        value: Printed,
        style: Style,
    },
}

/// What can be printed: a value, or the members of a list, map or other source.
#[derive(Clone, Debug)]
pub enum Printed {
    Value(Expr),
    Members(Source),
}

#[derive(Clone, Debug)]
pub struct Call {
    pub function: FunctionId,
    pub receiver: Option<Box<Expr>>,
    pub args: Vec<Expr>,
    /// Added to the place of each roll in the function.
    pub first_roll: RollPlace,
}

#[derive(Clone, Debug)]
pub struct Spawn {
    pub table: TableId,
    pub template: Option<TemplateId>,
    /// In the order written. A relation's ends may be optional, and nothing is spawned for nobody.
    pub fields: Vec<(ColumnId, Expr)>,
    /// That of the starting row which it brings back.
    pub key: Option<SmolStr>,
    /// The date on which the row runs out.
    pub until: Option<Box<Expr>>,
}

/// An event, with what it takes to run.
#[derive(Clone, Debug)]
pub struct Occasion {
    pub event: EventId,
    /// In the order of the event's parameters.
    pub args: Vec<Expr>,
    /// It may be optional.
    pub target: Option<Expr>,
}

#[derive(Clone, Debug)]
pub struct Source {
    pub kind: SourceKind,
    /// The type of its members, which is never optional.
    pub member: ValueType,
    pub span: Span,
}

/// An owner may be optional: nobody's collections are empty.
#[derive(Clone, Debug)]
pub enum SourceKind {
    /// A table, or for `archived(T)` its archive.
    Table(TableId),
    /// The rows whose link is the owner.
    Linked(ColumnId, Expr),
    /// The entities at the other end of the pairs that have the owner at this end.
    Related(TableId, End, Expr),
    /// A list's members, or a map's keys.
    Variable(VariableId, Option<Expr>),
    /// `archived(list)`.
    ArchivedMembers(VariableId, Option<Expr>),
    Enum(EnumId),
    Range(Expr, Expr),
    /// `[a, b, c]`. Entities may be optional.
    Items(Vec<Expr>),
    /// `chain(x.link)`, with `x` and the link.
    Chain(Expr, ChainLink),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ChainLink {
    Column(ColumnId),
    Variable(VariableId),
}

#[derive(Clone, Debug)]
pub struct Selection {
    /// A bare source has an unused one.
    pub member: LocalId,
    pub source: Source,
    pub filter: Option<Expr>,
    pub order: Order,
    /// It cannot use the member.
    pub limit: Option<Expr>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum Order {
    /// As the source gives them.
    Natural,
    By(Vec<SortKey>),
    /// The weight is a `num`.
    Randomly(RollPlace, Option<Expr>),
}

#[derive(Clone, Debug)]
pub struct SortKey {
    pub value: Expr,
    pub descending: bool,
}

#[derive(Clone, Debug)]
pub struct Aggregate {
    pub selection: Selection,
    pub form: Form,
}

#[derive(Clone, Debug)]
pub enum Form {
    Count,
    Any(Option<Expr>),
    All(Expr),
    /// Of ints or of nums, like `Avg`.
    Sum(Expr),
    Avg(Expr),
    /// Of ints, nums or dates, like `Max` and `Best`.
    Min(Expr),
    Max(Expr),
    First,
    Best(Expr),
    /// The weight is a `num`.
    Pick(RollPlace, Option<Expr>),
}

pub type Block = Vec<Stmt>;

#[derive(Clone, Debug)]
pub struct Stmt {
    pub kind: StmtKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum StmtKind {
    Let(LocalId, Expr),
    /// `combine` makes the new value of the old one and `value`, as for `+=`; without it, this is `=`.
    /// `until` is the date on which a timed variable or entry runs out: `today` plus the duration.
    Assign {
        place: Place,
        combine: Option<Op>,
        value: Expr,
        until: Option<Expr>,
    },
    /// `list += x`. The member may be optional.
    Insert {
        list: VariableId,
        owner: Option<Expr>,
        member: Expr,
        until: Option<Expr>,
    },
    /// `list -= x` or `map -= k`. The member may be optional.
    Delete {
        variable: VariableId,
        owner: Option<Expr>,
        member: Expr,
    },
    /// `= []`.
    Clear {
        variable: VariableId,
        owner: Option<Expr>,
    },
    /// `-=` on a relation's collection, with `from` and `to`. Its `+=` is a `Spawn`.
    Unpair(TableId, Box<[Expr; 2]>),
    /// Each condition with its block, and then the block after `else`.
    If(Vec<(Expr, Block)>, Block),
    For(Box<Selection>, Block),
    Break,
    Continue,
    Return(Option<Expr>),
    /// Its result, if it has one, is dropped.
    Call(Call),
    Spawn(Spawn),
    /// The entity may be optional.
    Remove(Expr),
    /// `due` is `today` plus the duration after `after`.
    Fire {
        occasion: Occasion,
        due: Option<Expr>,
    },
    /// Each arm has a place of its own, and a `num` for its weight.
    OneOf(Vec<(RollPlace, Expr, Block)>),
    /// A text.
    Log(Expr),
    /// A preview shows the text, if there is one, in place of what the block changes.
    Tell(Option<Expr>, Block),
    /// Only in a test or at the REPL.
    Test(Box<TestAction>),
}

/// What can be assigned to. An owner is never optional.
#[derive(Clone, Debug)]
pub enum Place {
    Local(LocalId),
    Column(ColumnId, Expr),
    Variable(VariableId, Option<Expr>),
    /// The key may be optional.
    Entry {
        map: VariableId,
        owner: Option<Expr>,
        key: Expr,
    },
}
