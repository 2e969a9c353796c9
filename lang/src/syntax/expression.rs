//! Expressions and selections.

use super::{Field, Name};
use crate::source::Span;
pub use fief_stdlib::calendar::Unit;
pub use fief_stdlib::print::Style;
use smol_str::SmolStr;

/// The functions whose argument may be a [`Selection`].
pub const SELECTION_FORMS: [&str; 10] =
    ["count", "any", "all", "sum", "min", "max", "avg", "first", "best", "pick"];

/// Parentheses leave no node; they only widen the span of what they hold.
#[derive(Clone, Debug, PartialEq)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ExprKind {
    /// Never negative: `-1` is a [`UnaryOp::Negate`].
    Int(i64),
    /// Always finite. `2.5%` is 0.025 here.
    Num(f64),
    Flag(bool),
    Date(Date),
    /// A text without holes, its escapes resolved.
    Text(SmolStr),
    /// A text with at least one `{…}`.
    Format(Vec<TextPart>),
    Nobody,
    /// `self`
    This,
    Name(Name),
    /// `[a, b]`
    List(Vec<Expr>),
    /// `base.name`
    Member {
        base: Box<Expr>,
        name: Name,
    },
    /// `base[index]`
    Index {
        base: Box<Expr>,
        index: Box<Expr>,
    },
    /// `name(args)` or `receiver.name(args)`. A bare source, as in `count(pops)`, is a plain argument.
    Call {
        receiver: Option<Box<Expr>>,
        name: Name,
        args: Vec<Expr>,
    },
    /// `form(x in source …)` or `form(x in source …: value)`, for one of [`SELECTION_FORMS`].
    Select {
        form: Name,
        selection: Box<Selection>,
        value: Option<Box<Expr>>,
    },
    /// `3 days`
    Duration {
        count: Box<Expr>,
        unit: Unit,
    },
    Unary {
        op: UnaryOp,
        operand: Box<Expr>,
    },
    /// `a + b - c`: two or more operands, joined by operators of one precedence that group to the left.
    /// It is flat, since a condition may list thousands.
    Chain {
        first: Box<Expr>,
        links: Vec<Link>,
    },
    /// `??`, `..` or a comparison.
    Binary {
        op: BinaryOp,
        op_span: Span,
        left: Box<Expr>,
        right: Box<Expr>,
    },
    /// `if a then b else if c then d else e`, with an arm for each condition.
    If {
        arms: Vec<(Expr, Expr)>,
        otherwise: Box<Expr>,
    },
    /// The grammar takes it wherever a value may stand; the checker says where it may not.
    Spawn(Box<Spawn>),
    /// `can(EVENT(args) on x)`. Read only in tests and the REPL; elsewhere `can` is a plain name.
    Can(Box<EventCall>),
    /// `fired(EVENT on x)`. Read only in tests and the REPL, likewise.
    Fired(Box<EventCall>),
    Error,
}

/// An operator of a chain, with the operand after it.
#[derive(Clone, Debug, PartialEq)]
pub struct Link {
    pub op: BinaryOp,
    pub op_span: Span,
    pub operand: Expr,
}

/// As it is written. The calendar may have no such day.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Date {
    pub year: u16,
    pub month: u8,
    pub day: u8,
}

#[derive(Clone, Debug, PartialEq)]
pub enum TextPart {
    /// Never empty.
    Literal(SmolStr),
    /// `{value}`, or with a style, as in `{value:2}`.
    Hole { value: Expr, style: Style },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum UnaryOp {
    Negate,
    Not,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BinaryOp {
    /// `??`, which groups to the right. All others group to the left or do not chain.
    Fallback,
    Multiply,
    /// `/`
    Divide,
    /// `div`
    Div,
    Mod,
    Add,
    Subtract,
    /// `..`
    Range,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    /// `~=`
    Near,
    In,
    And,
    Or,
}

impl BinaryOp {
    /// The operator as a script writes it.
    pub fn symbol(self) -> &'static str {
        match self {
            Self::Fallback => "??",
            Self::Multiply => "*",
            Self::Divide => "/",
            Self::Div => "div",
            Self::Mod => "mod",
            Self::Add => "+",
            Self::Subtract => "-",
            Self::Range => "..",
            Self::Equal => "==",
            Self::NotEqual => "!=",
            Self::Less => "<",
            Self::LessOrEqual => "<=",
            Self::Greater => ">",
            Self::GreaterOrEqual => ">=",
            Self::Near => "~=",
            Self::In => "in",
            Self::And => "and",
            Self::Or => "or",
        }
    }
}

/// `name in source [where filter] [order …] [limit n]`
#[derive(Clone, Debug, PartialEq)]
pub struct Selection {
    pub name: Name,
    pub source: Expr,
    pub filter: Option<Expr>,
    pub order: Option<Order>,
    pub limit: Option<Expr>,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Order {
    /// `order by a desc, b`
    By(Vec<OrderKey>),
    /// `order randomly [by weight]`; the span is that of the first two words.
    Randomly { weight: Option<Expr>, span: Span },
}

#[derive(Clone, Debug, PartialEq)]
pub struct OrderKey {
    pub value: Expr,
    pub descending: bool,
}

/// `spawn NAME[.key] { column: value } [for duration]`, where the name is a table's or a template's.
#[derive(Clone, Debug, PartialEq)]
pub struct Spawn {
    pub name: Name,
    pub key: Option<Name>,
    pub fields: Vec<Field>,
    pub duration: Option<Expr>,
}

/// `EVENT(arg: value) on target`
#[derive(Clone, Debug, PartialEq)]
pub struct EventCall {
    pub event: Name,
    pub args: Vec<Field>,
    pub target: Option<Expr>,
    pub span: Span,
}
