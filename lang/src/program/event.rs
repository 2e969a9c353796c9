//! Checked events.

use fief_store::TableId;
use smol_str::SmolStr;

use super::{Block, Cadence, EventId, Expr, Local, LocalId, Origin};
use crate::source::Span;

/// The clauses share one list of locals and, but for the options, one count of rolls in the order written.
#[derive(Clone, Debug)]
pub struct Event {
    pub name: SmolStr,
    pub span: Span,
    pub origin: Origin,
    pub table: Option<TableId>,
    pub timing: Timing,
    pub disabled: bool,
    /// The parameters are the first locals. Here an entity has the type declared, though `otherwise` takes
    /// it as optional.
    pub params: usize,
    pub locals: Vec<Local>,
    /// The parameters and `let`s that are known after `do` to be a `T` of a dynamic table, by type or by guard.
    /// A waiting choice is dropped if one of them is leaving or removed.
    pub required: Vec<LocalId>,
    pub head: Vec<HeadClause>,
    /// The chance for each check, as a `num`; from `mean_time` too.
    pub chance: Option<Expr>,
    /// A listener's weight, as a `num`.
    pub weight: Option<Expr>,
    pub once: bool,
    /// The date from which it may run again: `today` plus the cooldown.
    pub cooldown: Option<Expr>,
    /// `do`. The `let`s at its top level, with the parameters and the head's, are seen by later clauses.
    pub effects: Block,
    pub title: Option<Expr>,
    /// Each text, with the condition under which it shows.
    pub text: Vec<(Expr, Option<Expr>)>,
    /// It may be optional.
    pub asks: Option<Expr>,
    /// The date on which a waiting choice times out. Present wherever there are options.
    pub timeout: Option<Expr>,
    /// With those that mods add.
    pub options: Vec<EventOption>,
    pub otherwise: Option<Block>,
}

impl Event {
    /// The `let`s of the head, in order.
    pub fn head_lets(&self) -> impl Iterator<Item = (LocalId, &Local)> {
        self.head.iter().filter_map(|clause| match clause {
            HeadClause::Let(local, _) => Some((*local, &self.locals[local.index()])),
            HeadClause::When(_) => None,
        })
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Timing {
    /// It runs only when fired.
    Fired,
    /// Polled, or `on start`. It has no parameters, like all but fired events and listeners.
    Every(Cadence),
    OnSpawn,
    OnRemove,
    OnDemand,
    /// For each of the listener's parameters, the position of that parameter in the event listened to.
    /// A listener without `for` may listen to an entity's event.
    Listener {
        to: EventId,
        params: Vec<usize>,
    },
}

#[derive(Clone, Debug)]
pub enum HeadClause {
    When(Condition),
    Let(LocalId, Expr),
}

#[derive(Clone, Debug)]
pub struct Condition {
    pub test: Expr,
    /// The text after `else`.
    pub reason: Option<Expr>,
}

/// Its rolls are counted from 0, and placed by its name.
#[derive(Clone, Debug)]
pub struct EventOption {
    pub name: SmolStr,
    pub span: Span,
    pub origin: Origin,
    pub label: Expr,
    pub conditions: Vec<Condition>,
    /// A `num`.
    pub weight: Option<Expr>,
    pub body: Block,
}
