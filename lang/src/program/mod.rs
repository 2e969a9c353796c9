//! The checked program: every name resolved, every type known, every widening spelt out.
//!
//! Overrides are applied, constants are replaced by their values, and what is disabled is marked.

mod body;
mod event;
mod outline;
pub mod phrases;
mod test;
mod walk;

use std::collections::BTreeSet;

use fief_stdlib::calendar::{Calendar, Date, months_in_year};
use fief_store::{ColumnId, Schema, TableId, VariableId, id};
use smol_str::SmolStr;

pub use body::*;
pub use event::*;
pub use outline::*;
pub use test::*;

use crate::source::Span;

id!(
    /// A pack's place in the order of loading.
    #[derive(Default)]
    PackId
);

impl PackId {
    /// Stands for the REPL and the host, which see the names of every pack.
    pub const ALL: PackId = PackId(u32::MAX);
}

id!(FunctionId, Program.functions: Function);
id!(RuleId, Program.rules: Rule);
id!(EventId, Program.events: Event);
id!(ClauseId, Program.clauses: SmolStr);
id!(TemplateId, Program.templates: Template);

/// What the checker must know of a table's starting rows.
#[derive(Clone, Debug, Default)]
pub struct StartingRows {
    /// Those of `rows N` and those from data.
    pub count: u32,
    /// Each key, with the pack that first gave it.
    pub keys: indexmap::IndexMap<SmolStr, PackId>,
    /// Keys that no row has any more, and none may have again.
    pub retired: indexmap::IndexSet<SmolStr>,
}

#[derive(Clone, Debug, Default)]
pub struct Program {
    pub outline: Outline,
    /// By `ColumnId`. `self` is the row that is being made.
    pub defaults: Vec<Option<Formula>>,
    /// The starting values of the world's variables, in the order declared.
    pub starting_values: Vec<(VariableId, Formula)>,
    pub templates: Vec<Template>,
    pub functions: Vec<Function>,
    pub rules: Vec<Rule>,
    /// In the order in which they run. A rule outside a `stage` has one of its own.
    pub stages: Vec<Stage>,
    pub events: Vec<Event>,
    /// Every event, by priority, pack, file path and line.
    pub event_order: Vec<EventId>,
    /// The names of the declared clauses.
    pub clauses: Vec<SmolStr>,
    pub tests: Vec<Test>,
    pub phrases: phrases::Phrases,
}

impl Program {
    pub fn schema(&self) -> &Schema {
        &self.outline.schema
    }
}

/// An expression that stands alone, with the names that its selections bind.
#[derive(Clone, Debug)]
pub struct Formula {
    pub locals: Vec<Local>,
    pub value: Expr,
}

#[derive(Clone, Debug)]
pub struct Template {
    pub name: SmolStr,
    pub table: TableId,
    /// Each may use what a default may.
    pub fields: Vec<(ColumnId, Formula)>,
}

#[derive(Clone, Debug)]
pub struct Function {
    pub name: SmolStr,
    pub span: Span,
    /// The table of `self`, in an entity's function.
    pub receiver: Option<TableId>,
    /// The parameters are the first locals.
    pub params: usize,
    pub locals: Vec<Local>,
    /// With a result, every way through the body ends in a `Return` of it.
    pub result: Option<Type>,
    pub body: Block,
    /// Whether it changes the world.
    pub is_effect: bool,
    /// How many places its rolls take, those of the functions it calls included.
    pub rolls: u32,
}

#[derive(Clone, Debug)]
pub struct Rule {
    pub name: SmolStr,
    pub span: Span,
    pub origin: Origin,
    /// `None` for a rule that runs once, and owns the world's variables.
    pub table: Option<TableId>,
    pub cadence: Cadence,
    pub disabled: bool,
    pub locals: Vec<Local>,
    /// A `when` is an `If` that returns.
    pub body: Block,
    pub access: Access,
}

#[derive(Clone, Debug)]
pub struct Stage {
    /// `None` for a lone rule's.
    pub name: Option<SmolStr>,
    pub priority: i64,
    pub rules: Vec<RuleId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cadence {
    OnStart,
    /// At least 1, counted from the start date.
    Days(u32),
    /// On the 1st, counted from January of the start's year. So are years.
    Months(u32),
    Years(u32),
}

impl Cadence {
    /// Whether it comes round on a day that is played.
    pub fn is_due(self, today: Date, start: Date, calendar: Calendar) -> bool {
        let months = match self {
            Cadence::OnStart => return false,
            Cadence::Days(days) => return today.days_since(start) % i64::from(days) == 0,
            Cadence::Months(months) => i64::from(months),
            Cadence::Years(years) => i64::from(years) * months_in_year(calendar),
        };
        let (year, month, day) = today.parts(calendar);
        day == 1 && ((year - start.parts(calendar).0) * months_in_year(calendar) + month - 1) % months == 0
    }
}

/// A part of the world that a body can touch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum State {
    Column(ColumnId),
    Variable(VariableId),
    /// Which rows a table has.
    Rows(TableId),
}

/// What a rule touches, through the functions that it calls too.
#[derive(Clone, Debug, Default)]
pub struct Access {
    pub reads: BTreeSet<State>,
    /// Own columns, which change at once.
    pub changes: BTreeSet<State>,
    /// Messages and requests.
    pub sends: BTreeSet<State>,
}
