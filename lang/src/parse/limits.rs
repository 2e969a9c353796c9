//! The bounds on nesting that make it safe to recurse over a script.

use crate::diagnostic::Diagnostic;
use crate::lex::{Kind, Token};
use crate::source::Span;
use crate::syntax::{Expr, ExprKind, MAX_DEPTH, Order, TextPart, codes};

/// Each is cut to its default, beyond which a tree could overflow the stack.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// Brackets, braces and holes that are open at once.
    pub nesting: usize,
    /// Expressions on a way down a tree, with the blocks around them.
    pub depth: usize,
    /// Conditions in one chain of `else if`.
    pub arms: usize,
}

impl Limits {
    pub const DEFAULT: Limits = Limits { nesting: 128, depth: MAX_DEPTH, arms: 1000 };

    pub(super) fn cut_to_safe(self) -> Limits {
        let Limits { nesting, depth, arms } = Limits::DEFAULT;
        Limits { nesting: self.nesting.min(nesting), depth: self.depth.min(depth), arms: self.arms.min(arms) }
    }
}

/// The most operators that may make the parser recurse in one expression. It is far more than fit in a
/// tree, and only spares the parser the descent.
const MAX_PENDING: usize = 2 * Limits::DEFAULT.arms;

/// The most operands in one chain, such as `a or b or c`.
pub const MOST_TERMS: usize = 10_000;

/// The operators whose operands are still being read, by how far each reaches.
#[derive(Clone, Copy, Default)]
struct Pending {
    /// To the end of the expression.
    ifs: usize,
    /// To the next `and` or `or`.
    nots: usize,
    /// `??` and a negation, which reach to the next operator of any other kind.
    tight: usize,
    /// All those outside the innermost bracket.
    outside: usize,
}

impl Pending {
    fn total(self) -> usize {
        self.ifs + self.nots + self.tight + self.outside
    }
}

/// Gives each token its depth, and finds the first that is nested too deeply.
pub fn check_nesting(tokens: &mut [Token], Limits { nesting, depth, .. }: Limits) -> Option<Diagnostic> {
    let mut pending_outside = vec![];
    let (mut pending, mut braces, mut last) = (Pending::default(), 0u8, Kind::LineBreak);
    for token in tokens {
        token.depth = braces;
        match token.kind {
            Kind::Not => pending.nots += 1,
            Kind::Fallback => pending.tight += 1,
            Kind::If if last != Kind::Else => pending.ifs += 1,
            Kind::Minus if last == Kind::Minus => pending.tight += 1,
            Kind::Minus if last == Kind::Fallback => {}
            Kind::And | Kind::Or => (pending.nots, pending.tight) = (0, 0),
            kind if kind.is_binary_operator() => pending.tight = 0,
            Kind::OpenBrace => braces = braces.saturating_add(1),
            Kind::CloseBrace => braces = braces.saturating_sub(1),
            Kind::LineBreak | Kind::Semicolon | Kind::Comma => {
                pending = Pending { outside: pending.outside, ..Pending::default() };
            }
            _ => {}
        }
        if token.kind.opens() {
            pending_outside.push(pending);
            pending = Pending { outside: pending.total(), ..Pending::default() };
        } else if token.kind.closes() {
            pending = pending_outside.pop().unwrap_or_default();
        }
        if pending_outside.len().max(braces.into()) > nesting {
            let message = format!("brackets and blocks are nested more than {nesting} deep");
            let error = Diagnostic::error(codes::TOO_DEEP, message).label(token.span, "one too many");
            return Some(error.help("Move the inner part into a `let` or a function."));
        }
        if pending.total() > MAX_PENDING {
            return Some(too_tall(token.span, depth));
        }
        last = token.kind;
    }
    None
}

pub fn too_tall(place: Span, depth: usize) -> Diagnostic {
    Diagnostic::error(codes::TOO_DEEP, "this expression is too deeply nested")
        .label(place, format!("here it is over {depth} steps deep, with the blocks around it"))
        .help("Work it out in parts, each in a `let` of its own.")
}

pub fn too_many_terms(place: Span) -> Diagnostic {
    Diagnostic::error(codes::TOO_DEEP, format!("this expression has more than {MOST_TERMS} terms in a row"))
        .label(place, "one too many")
        .help("Work it out in parts, each in a `let` of its own, or put the cases in a table.")
}

pub fn too_many_arms(place: Span, arms: usize) -> Diagnostic {
    Diagnostic::error(codes::TOO_DEEP, format!("this chain of `else if` has more than {arms} conditions"))
        .label(place, "one too many")
        .help("Put the cases in a table, and look them up.")
}

/// The number of expressions on the longest way down from this one. It does not recurse, since it runs
/// at the bottom of the parser's own recursion.
pub fn height(expr: &Expr) -> usize {
    let (mut level, mut below, mut height) = (vec![expr], vec![], 0);
    while !level.is_empty() {
        level.drain(..).for_each(|expr| add_operands(expr, &mut below));
        std::mem::swap(&mut level, &mut below);
        height += 1;
    }
    height
}

fn add_operands<'a>(expr: &'a Expr, out: &mut Vec<&'a Expr>) {
    match &expr.kind {
        ExprKind::Int(_)
        | ExprKind::Num(_)
        | ExprKind::Flag(_)
        | ExprKind::Date(_)
        | ExprKind::Text(_)
        | ExprKind::Nobody
        | ExprKind::This
        | ExprKind::Name(_)
        | ExprKind::Error => {}
        ExprKind::Format(parts) => out.extend(parts.iter().filter_map(|part| match part {
            TextPart::Hole { value, .. } => Some(value),
            TextPart::Literal(_) => None,
        })),
        ExprKind::List(members) => out.extend(members),
        ExprKind::Member { base: only, .. }
        | ExprKind::Duration { count: only, .. }
        | ExprKind::Unary { operand: only, .. } => out.push(only),
        ExprKind::Index { base: left, index: right } | ExprKind::Binary { left, right, .. } => {
            out.extend([&**left, &**right]);
        }
        ExprKind::Chain { first, links } => {
            out.extend(links.iter().map(|link| &link.operand).chain([&**first]))
        }
        ExprKind::Call { receiver, args, .. } => out.extend(args.iter().chain(receiver.as_deref())),
        ExprKind::Select { selection, value, .. } => {
            out.push(&selection.source);
            out.extend(selection.filter.iter().chain(&selection.limit).chain(value.as_deref()));
            match &selection.order {
                Some(Order::By(keys)) => out.extend(keys.iter().map(|key| &key.value)),
                Some(Order::Randomly { weight, .. }) => out.extend(weight),
                None => {}
            }
        }
        ExprKind::If { arms, otherwise } => {
            out.extend(arms.iter().flat_map(|(condition, value)| [condition, value]));
            out.push(otherwise);
        }
        ExprKind::Spawn(spawn) => {
            out.extend(spawn.fields.iter().map(|field| &field.value).chain(&spawn.duration))
        }
        ExprKind::Can(call) | ExprKind::Fired(call) => {
            out.extend(call.args.iter().map(|field| &field.value).chain(&call.target));
        }
    }
}
