//! The texts of the scripts that a player may come to read, and so a translator must see.

use fief_stdlib::print::Style;
use fief_store::{TableId, ValueType};
use indexmap::IndexMap;
use smol_str::SmolStr;

use super::{ClauseId, EventId, FunctionId, LocalId, RuleId};
use crate::source::Span;

/// By the place of each.
pub type Phrases = IndexMap<Span, Phrase>;

/// A text in quotes that is shown, or may be passed to where it is.
#[derive(Clone, Debug)]
pub struct Phrase {
    pub owner: Owner,
    pub role: Role,
    pub parts: Vec<PhrasePart>,
    /// `None` for one without placeholders that is passed on. It may be stored too, so it stays a plain text.
    pub scope: Option<Scope>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Owner {
    Event(EventId),
    Rule(RuleId),
    Function(FunctionId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Title,
    Text,
    /// Of the option at this position.
    Label(usize),
    Clause(Option<usize>, ClauseId),
    Reason,
    Tell,
    Log,
    /// It reaches one of those through a `let`, a parameter or a result.
    Passed,
}

#[derive(Clone, Debug)]
pub enum PhrasePart {
    Plain(SmolStr),
    Placeholder { span: Span, ty: ValueType, style: Style },
}

/// What the script could read there.
#[derive(Clone, Debug)]
pub struct Scope {
    pub this: Option<TableId>,
    /// Innermost first.
    pub locals: Vec<(LocalId, SmolStr, ValueType)>,
}
