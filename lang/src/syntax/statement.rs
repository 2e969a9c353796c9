//! Statements. The grammar takes each kind in any block; the checker says where one may not stand.

use super::{EventCall, Expr, Name, Selection, Type};
use crate::source::Span;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Block {
    pub stmts: Vec<Stmt>,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Stmt {
    pub kind: StmtKind,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum StmtKind {
    Let(Let),
    /// `place = value [for duration]`. The place may be any expression.
    Assign {
        place: Expr,
        op: AssignOp,
        value: Expr,
        duration: Option<Expr>,
    },
    /// `if a { } else if b { } else { }`, with an arm for each condition.
    If {
        arms: Vec<(Expr, Block)>,
        otherwise: Option<Block>,
    },
    For {
        selection: Box<Selection>,
        body: Block,
    },
    Break,
    Continue,
    Return(Option<Expr>),
    Remove(Expr),
    /// `fire EVENT(args) on x [after duration] [choose option]`
    Fire {
        call: Box<EventCall>,
        after: Option<Expr>,
        choose: Option<Name>,
    },
    /// `one_of { weight => { } … }`
    OneOf(Vec<(Expr, Block)>),
    Log(Expr),
    /// `tell text { }`, or without a text `hidden { }`.
    Tell(Option<Expr>, Block),
    /// A call, a spawn, or any other expression on its own.
    Expr(Expr),
    /// A rule's `when`, which may stand between its statements.
    When(When),
    /// A statement that belongs in a test or the REPL.
    Test(TestStmt),
    Error,
}

/// `let name[: type] = value`. If the rest could not be read, the name stays and the value is an error.
#[derive(Clone, Debug, PartialEq)]
pub struct Let {
    pub name: Name,
    pub ty: Option<Type>,
    pub value: Expr,
}

/// `[shown] when condition [else reason]`
#[derive(Clone, Debug, PartialEq)]
pub struct When {
    pub hides: bool,
    pub condition: Expr,
    pub reason: Option<Expr>,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AssignOp {
    Set,
    Add,
    Subtract,
    Multiply,
    Divide,
}

impl AssignOp {
    /// The operator as a script writes it.
    pub fn symbol(self) -> &'static str {
        match self {
            Self::Set => "=",
            Self::Add => "+=",
            Self::Subtract => "-=",
            Self::Multiply => "*=",
            Self::Divide => "/=",
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum TestStmt {
    Advance(Expr),
    AdvanceUntil {
        condition: Expr,
        within: Expr,
    },
    Expect {
        condition: Expr,
        message: Option<Expr>,
    },
    /// `show a, b`
    Show(Vec<Expr>),
    /// `show x in source[: a, b]`; without columns, all are shown.
    ShowRows {
        selection: Box<Selection>,
        columns: Vec<Expr>,
    },
    Control(Expr),
    /// `choose EVENT.OPTION`
    Choose {
        event: Name,
        option: Name,
    },
    /// A bare name may also be that of a value.
    Why(Box<EventCall>),
    WhyValue(Expr),
    Preview(Box<EventCall>),
}
