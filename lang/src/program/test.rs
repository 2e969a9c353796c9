//! Checked tests, and the statements that only they and the REPL have.

use smol_str::SmolStr;

use super::{Block, EventId, Expr, Local, Occasion, PackId, Printed, RuleId, Selection};
use crate::source::Span;

#[derive(Clone, Debug)]
pub struct Test {
    pub name: SmolStr,
    pub span: Span,
    pub pack: PackId,
    pub is_golden: bool,
    pub seed: Option<u64>,
    pub only: Option<Only>,
    pub script: Script,
}

/// What `only` names, with a stage as its rules.
#[derive(Clone, Debug, Default)]
pub struct Only {
    pub rules: Vec<RuleId>,
    pub events: Vec<EventId>,
}

/// The statements of a test, or of a line given to `--eval` or the REPL.
///
/// Each statement's rolls are counted from 0. Since the world settles between statements, a local that
/// holds an entity of a dynamic table is optional.
#[derive(Clone, Debug, Default)]
pub struct Script {
    pub locals: Vec<Local>,
    /// The first locals are this many `let`s of earlier lines.
    pub inherited: usize,
    pub body: Block,
}

#[derive(Clone, Debug)]
pub enum TestAction {
    /// `advance`, to a date: `today` plus the duration. `until` stops it earlier.
    Advance {
        to: Expr,
        until: Option<Expr>,
    },
    Expect {
        condition: Expr,
        message: Option<Expr>,
    },
    /// `show a, b`, or a bare expression at the REPL.
    Show(Vec<Printed>),
    /// `show SEL: e, …`, with each column's heading. Where none are written, these are all of the member's.
    /// Where the REPL has cut the selection short, the last part counts the whole of it.
    ShowTable(Box<Selection>, Vec<(SmolStr, Expr)>, Option<Expr>),
    /// A `fire` without `after`, written in the test itself, with the position of the option to choose.
    FireNow(Occasion, Option<usize>),
    /// The entity may be optional.
    Control(Expr),
    /// An event, and the position of one of its options.
    Choose(EventId, usize),
    Why(Occasion),
    WhyValue(Expr),
    Preview(Occasion),
}
