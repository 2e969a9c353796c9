//! Chains of operators, such as `a or b or c` and `a + b - c`.
//!
//! Later passes recurse, so a long chain becomes a shallow tree that works the same operands out in the same order.

use super::body::Body;
use super::condition::Outcomes;
use super::term::{Term, node};
use super::with_stack;
use crate::program::{Expr, ExprKind, Type};
use crate::source::Span;
use crate::syntax::{self, BinaryOp, Link};

/// The most operators of one chain that nest in one another, as they would if each had its parentheses.
const MOST_NESTED: usize = 32;

/// The same, for all the chains around an operand.
const MOST_NESTED_IN_ALL: usize = 200;

/// `and` and `or` give the same however they are grouped, and skip the same operands.
fn joined(op: BinaryOp, mut tests: Vec<Expr>, is_balanced: bool) -> Option<Expr> {
    let join = |left: Expr, right: Expr| {
        let (span, sides) = (left.span.to(right.span), Box::new([left, right]));
        node(if op == BinaryOp::And { ExprKind::And(sides) } else { ExprKind::Or(sides) }, Type::FLAG, span)
    };
    if !is_balanced || tests.len() < 2 {
        return tests.into_iter().reduce(join);
    }
    let right = tests.split_off(tests.len() / 2);
    Some(join(joined(op, tests, true)?, joined(op, right, true)?))
}

impl Body<'_> {
    /// Checks a chain, and tells `check` how many of its links may nest.
    fn nesting<T>(&mut self, links: &[Link], check: impl FnOnce(&mut Self, usize) -> T) -> T {
        let most = links.len().min(MOST_NESTED).min(MOST_NESTED_IN_ALL.saturating_sub(self.nested)).max(1);
        self.nested += most;
        self.size += links.len() - 1;
        let checked = with_stack(|| check(self, most));
        self.nested -= most;
        checked
    }

    /// A chain of `and`, or of `or`. Each operand is guarded by what those before it prove.
    pub fn logical_chain(&mut self, first: &syntax::Expr, links: &[Link], span: Span) -> Outcomes {
        let (op, mut proved) = (links[0].op, vec![]);
        let operands = [first].into_iter().chain(links.iter().map(|link| &link.operand));
        let test = self.nesting(links, |body, most_nested| {
            let tests = body.assuming(&[], |body| {
                body.each(operands, |body, operand| {
                    let Outcomes { test, if_true, if_false } = body.condition(operand);
                    let guards = if op == BinaryOp::And { if_true } else { if_false };
                    body.flow.assume(&guards);
                    proved.extend(guards);
                    test
                })
            });
            Some(Expr { span, ..joined(op, tests?, links.len() > most_nested)? })
        });
        match op {
            BinaryOp::And => Outcomes { test, if_true: proved, if_false: vec![] },
            _ => Outcomes { test, if_true: vec![], if_false: proved },
        }
    }

    /// Rounding and overflow depend on the grouping, so it stays to the left, and the result so far is named
    /// every so many links.
    pub fn arithmetic_chain(&mut self, first: &syntax::Expr, links: &[Link], span: Span) -> Option<Expr> {
        self.nesting(links, |body, most_nested| {
            let (mut so_far, mut named) = (body.term(first), vec![]);
            for (position, Link { op, op_span, operand }) in (1..).zip(links) {
                let is_last = position == links.len();
                let span = if is_last { span } else { first.span.to(operand.span) };
                let sides = so_far.zip(body.term(operand));
                let value = sides.and_then(|(left, right)| body.arithmetic(*op, *op_span, left, right, span));
                so_far = value.map(|value| {
                    if is_last || position % most_nested > 0 {
                        return Term::Value(value);
                    }
                    let (local, ty) = (body.new_local("_".into(), value.ty), value.ty);
                    named.push((local, value));
                    Term::Value(node(ExprKind::Local(local), ty, span))
                });
            }
            let Term::Value(last) = so_far? else { return None };
            let ty = last.ty;
            Some(if named.is_empty() { last } else { node(ExprKind::Let(named, Box::new(last)), ty, span) })
        })
    }
}
