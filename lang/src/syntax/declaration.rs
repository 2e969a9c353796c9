//! What stands at the top level of a file.

use super::{Block, Expr, Field, Let, Name, Spanned, Type, Unit, When};
use crate::source::Span;

#[derive(Clone, Debug, PartialEq)]
pub struct Decl {
    /// The `##` lines above it, without their marks, joined by line breaks.
    pub doc: Option<String>,
    /// The word `override`, which only a rule, event, function, constant or template may have.
    pub overrides: Option<Span>,
    pub kind: DeclKind,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum DeclKind {
    Table(Table),
    Relation(Relation),
    Enum(Enum),
    Const(Const),
    Template(Template),
    Var(Var),
    Fn(Function),
    Rule(Rule),
    Stage(Stage),
    Event(Event),
    /// `clause name: type`
    Clause(Param),
    ExtendTable {
        name: Name,
        columns: Vec<Column>,
        broken: Broken,
    },
    ExtendEnum(Enum),
    /// The grammar takes any clause here, though only some can be added.
    ExtendEvent {
        name: Name,
        clauses: Vec<Clause>,
    },
    DisableRule(Name),
    DisableEvent(Name),
    Test(Test),
    /// A declaration that could not be read, with what it was to declare if that much was.
    Error(Option<Unfinished>),
}

/// The start of a declaration that could not be read to its end.
#[derive(Clone, Debug, PartialEq)]
pub struct Unfinished {
    pub kind: NameKind,
    /// The `T` of `var T.name` or `fn T.name`.
    pub owner: Option<Name>,
    pub name: Name,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum NameKind {
    Table,
    Relation,
    Enum,
    Const,
    Template,
    Var,
    Fn,
    Rule,
    Stage,
    Event,
    Clause,
}

/// The names of columns, members or fields that could not be read. Their uses need no second error.
pub type Broken = Vec<Name>;

#[derive(Clone, Debug, PartialEq)]
pub struct Table {
    pub name: Name,
    pub was: Option<Name>,
    pub keyed: Option<Span>,
    /// `keyed by column`
    pub keyed_by: Option<Name>,
    pub dynamic: Option<Span>,
    pub archived: Option<Span>,
    pub grouped_by: Option<Name>,
    /// `rows N`: a number or a constant's name.
    pub rows: Option<Expr>,
    pub columns: Vec<Column>,
    pub broken: Broken,
}

/// `name: type [in a..b] [cascade | clear | keep] [as collection] [was old_name] [= default]`
#[derive(Clone, Debug, PartialEq)]
pub struct Column {
    pub doc: Option<String>,
    pub name: Name,
    pub ty: Type,
    pub bounds: Option<Bounds>,
    pub policy: Option<Spanned<Policy>>,
    pub collection: Option<Name>,
    pub was: Option<Name>,
    pub default: Option<Expr>,
    pub span: Span,
}

/// `in low..high`, where either end may be open.
#[derive(Clone, Debug, PartialEq)]
pub struct Bounds {
    pub low: Option<Expr>,
    pub high: Option<Expr>,
    pub span: Span,
}

/// What a link does when its target is removed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Policy {
    Cascade,
    Clear,
    Keep,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Relation {
    pub name: Name,
    pub was: Option<Name>,
    pub fixed: Option<Span>,
    pub ends: Ends,
    pub columns: Vec<Column>,
    pub broken: Broken,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Ends {
    Directed { from: End, to: End },
    Between(End),
}

/// `Table [as collection]`
#[derive(Clone, Debug, PartialEq)]
pub struct End {
    pub table: Name,
    pub collection: Option<Name>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Enum {
    pub name: Name,
    pub was: Option<Name>,
    pub members: Vec<Name>,
    /// The `was` of each member.
    pub former_names: Vec<Option<Name>>,
    pub broken: Broken,
}

/// If the value could not be read, it is an error node.
#[derive(Clone, Debug, PartialEq)]
pub struct Const {
    pub name: Name,
    pub value: Expr,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Template {
    pub name: Name,
    pub table: Name,
    pub fields: Vec<Field>,
}

/// `var [Owner.]name: type …`. All after the owner is written as a column is; its doc is the declaration's.
#[derive(Clone, Debug, PartialEq)]
pub struct Var {
    pub owner: Option<Name>,
    pub column: Column,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Function {
    pub owner: Option<Name>,
    /// The key of `fn Table.key.name`.
    pub row: Option<Name>,
    pub name: Name,
    /// Whether its body has the word `previous`, other than as a name of its own.
    pub says_previous: bool,
    pub params: Vec<Param>,
    pub returns: Option<Type>,
    /// Whether it names a routine of the host's. Its body is then the stand-in.
    pub is_extern: bool,
    pub body: Body,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Body {
    /// `= value`
    Value(Expr),
    Block(Block),
    /// That of an `extern` without a stand-in.
    Absent,
    /// `from "FILE"`: the function of this name in a WebAssembly module.
    Module(Name),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Param {
    pub name: Name,
    pub ty: Type,
    /// `in source`, which makes it the target of a decision.
    pub source: Option<Expr>,
}

/// Its `when`s are statements of the body.
#[derive(Clone, Debug, PartialEq)]
pub struct Rule {
    pub name: Name,
    pub table: Option<Name>,
    /// The grammar takes any timing, though a rule may have only `every …` or `on start`.
    pub timing: Option<Spanned<Timing>>,
    pub priority: Option<Spanned<i64>>,
    pub reads: Option<Vec<Name>>,
    pub writes: Option<Vec<Name>>,
    pub body: Block,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Timing {
    EveryDay,
    EveryMonth,
    EveryYear,
    /// `every N days`: a number, a constant's name, or an expression in parentheses.
    Every(Expr, Unit),
    OnStart,
    OnSpawn,
    OnRemove,
    OnDemand,
    /// A listener, perhaps to one option.
    OnEvent(Name, Option<Name>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Stage {
    pub name: Name,
    pub priority: Option<Spanned<i64>>,
    /// Each is a [`DeclKind::Rule`] or a [`DeclKind::Error`].
    pub rules: Vec<Decl>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    pub name: Name,
    pub was: Option<Name>,
    pub params: Vec<Param>,
    pub table: Option<Name>,
    /// The key of `for Table.key`.
    pub row: Option<Name>,
    pub timing: Option<Spanned<Timing>>,
    /// Whether it is `on demand`, with or without `every …`.
    pub is_decision: bool,
    pub priority: Option<Spanned<i64>>,
    /// As written: the grammar minds neither their order nor repeats.
    pub clauses: Vec<Clause>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Clause {
    pub kind: ClauseKind,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ClauseKind {
    When(When),
    Let(Let),
    Chance(Expr),
    MeanTime(Expr),
    Once,
    Cooldown(Expr),
    Weight(Expr),
    Factor(Conditional),
    Do(Block),
    Title(Conditional),
    /// The first, and those after `else`.
    Text(Conditional, Vec<Conditional>),
    Declared(Field),
    Option(EventOption),
    OverrideOption(EventOption),
    DisableOption(Name),
    After(Block),
    Asks(Expr),
    Timeout(Expr),
    Otherwise(Block),
    Error,
}

/// `value [when condition]`
#[derive(Clone, Debug, PartialEq)]
pub struct Conditional {
    pub value: Expr,
    pub condition: Option<Expr>,
}

/// `option name [was old_name] "label" { when … weight … statements }`
#[derive(Clone, Debug, PartialEq)]
pub struct EventOption {
    pub name: Name,
    pub was: Option<Name>,
    /// A text, with or without holes.
    pub label: Expr,
    pub whens: Vec<When>,
    pub weight: Option<Expr>,
    pub factors: Vec<Conditional>,
    pub declared: Vec<Field>,
    pub body: Block,
}

/// A `test` or `golden` block.
#[derive(Clone, Debug, PartialEq)]
pub struct Test {
    pub golden: bool,
    /// What stands between the quotes.
    pub name: Name,
    pub seed: Option<Spanned<u64>>,
    pub only: Option<Vec<Name>>,
    pub body: Block,
}
