//! Checked events.

use fief_store::TableId;
use smol_str::SmolStr;

use super::{Block, Cadence, ClauseId, EventId, Expr, Local, LocalId, Origin, Source};
use crate::source::Span;

/// The clauses share one list of locals and, but for the options, one count of rolls in the order written.
#[derive(Clone, Debug, Default)]
pub struct Event {
    pub name: SmolStr,
    pub span: Span,
    pub origin: Origin,
    pub table: Option<TableId>,
    /// The key of the one row that it is for. Its head starts with a test of that.
    pub row: Option<SmolStr>,
    pub timing: Timing,
    /// With a cadence, the computer takes it too.
    pub is_decision: bool,
    /// A source for each of a decision's parameters. Its head tests that each is a member.
    pub targets: Vec<Source>,
    /// Those parameters, and the `let`s of the head that are worked out from them.
    pub of_targets: Vec<LocalId>,
    pub disabled: bool,
    /// The parameters are the first locals. Here an entity has the type declared, though `otherwise` takes
    /// it as optional.
    pub params: usize,
    pub locals: Vec<Local>,
    /// The parameters and `let`s that are known after `do` to be a `T` of a dynamic table, by type or by guard.
    /// A waiting choice is dropped if one of them is leaving or removed.
    pub required: Vec<LocalId>,
    pub head: Vec<HeadClause>,
    /// The chance for each check, as a `num`; from `mean_time` too, and with its factors.
    pub chance: Option<Expr>,
    /// What that is made of.
    pub odds: Option<Odds>,
    /// Where a constant has constant factors: the most that they can come to.
    pub most_chance: Option<f64>,
    /// That of a listener, or of a decision's candidate, as a `num` and with its factors.
    pub weight: Option<Expr>,
    pub once: bool,
    /// The date from which it may run again: `today` plus the cooldown.
    pub cooldown: Option<Expr>,
    /// `do`. The `let`s at its top level, with the parameters and the head's, are seen by later clauses.
    pub effects: Block,
    /// The first that holds is used.
    pub titles: Vec<Conditional>,
    /// Of each chain, the first that holds is shown.
    pub texts: Vec<Vec<Conditional>>,
    pub clauses: Vec<(ClauseId, Expr)>,
    /// It may be optional.
    pub asks: Option<Expr>,
    /// The date on which a waiting choice times out. Present wherever there are options.
    pub timeout: Option<Expr>,
    /// With those that mods add.
    pub options: Vec<EventOption>,
    /// In the order of the packs. Each starts with the `let`s as `do` left them.
    pub after: Vec<Block>,
    pub otherwise: Option<Block>,
}

#[derive(Clone, Debug)]
pub struct Conditional {
    pub value: Expr,
    pub condition: Option<Expr>,
    pub span: Span,
}

/// A `chance` or `mean_time`, and its factors.
#[derive(Clone, Debug)]
pub struct Odds {
    /// A `num`: the chance, or the days.
    pub base: Expr,
    pub span: Span,
    /// For a `mean_time`.
    pub days_between_checks: Option<f64>,
    pub factors: Vec<Conditional>,
}

impl Event {
    /// Whether a player can read anything of it but its options.
    pub fn has_story(&self) -> bool {
        !(self.titles.is_empty() && self.texts.is_empty() && self.clauses.is_empty())
    }

    /// Whether any clause comes after `do`.
    pub fn goes_on(&self) -> bool {
        self.has_story() || !self.options.is_empty() || !self.after.is_empty()
    }

    pub fn names_target(&self, value: &Expr) -> bool {
        !self.of_targets.is_empty() && value.mentions(&self.of_targets)
    }

    /// Whether the computer takes it, for those that no player controls.
    pub fn is_polled_decision(&self) -> bool {
        self.is_decision && matches!(self.timing, Timing::Every(_))
    }

    /// The `let`s of the head, in order.
    pub fn head_lets(&self) -> impl Iterator<Item = (LocalId, &Local)> {
        self.head.iter().filter_map(|clause| match clause {
            HeadClause::Let(local, _) => Some((*local, &self.locals[local.index()])),
            HeadClause::When(_) => None,
        })
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Timing {
    /// It runs only when fired.
    #[default]
    Fired,
    /// Polled, or `on start`. It has no parameters but a decision's targets.
    Every(Cadence),
    OnSpawn,
    OnRemove,
    OnDemand,
    /// For each of the listener's parameters, the position of that parameter in the event listened to.
    /// A listener without `for` may listen to an entity's event.
    Listener {
        to: EventId,
        /// The position of the one option that it listens to.
        option: Option<usize>,
        params: Vec<usize>,
    },
}

#[derive(Clone, Debug)]
pub enum HeadClause {
    When(Condition),
    Let(LocalId, Expr),
}

impl HeadClause {
    pub fn value(&self) -> &Expr {
        match self {
            HeadClause::When(Condition { test: value, .. }) | HeadClause::Let(_, value) => value,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ConditionKind {
    When,
    /// `shown when`.
    Shown,
    /// That the entity is the one row that the event is for.
    Row,
    /// That a target is in its source.
    Target,
}

#[derive(Clone, Debug)]
pub struct Condition {
    pub kind: ConditionKind,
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
    pub disabled: bool,
    pub label: Expr,
    pub clauses: Vec<(ClauseId, Expr)>,
    pub conditions: Vec<Condition>,
    /// A `num`, with its factors.
    pub weight: Option<Expr>,
    pub body: Block,
}
