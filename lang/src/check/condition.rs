//! Conditions, and what each outcome proves.

use super::body::Body;
use super::guard::{Guard, proved_by};
use super::term::{Term, node};
use super::with_stack;
use crate::diagnostic::nearest;
use crate::program::{Condition, ConditionKind, Expr, ExprKind, Property, Type};
use crate::syntax::{self, BinaryOp, ExprKind as Syntax, UnaryOp};

/// The guards are there even where the test has a mistake.
pub struct Outcomes {
    pub test: Option<Expr>,
    pub if_true: Vec<Guard>,
    pub if_false: Vec<Guard>,
}

pub fn negated(test: Expr) -> Expr {
    let span = test.span;
    node(ExprKind::Not(Box::new(test)), Type::FLAG, span)
}

/// Whether a condition that could not be checked may have been meant as a guard.
fn looks_like_guard(expr: &syntax::Expr) -> bool {
    match &expr.kind {
        Syntax::Error => true,
        Syntax::Call { name, .. } => name.text == "exists" || nearest(&name.text, ["exists"]).is_some(),
        Syntax::Binary { op: BinaryOp::Equal | BinaryOp::NotEqual, left, right, .. } => {
            [left, right].iter().any(|side| match &side.kind {
                Syntax::Name(name) => {
                    ["null", "nil", "none"].contains(&&*name.text)
                        || nearest(&name.text, ["nobody"]).is_some()
                }
                other => matches!(other, Syntax::Nobody | Syntax::Error),
            })
        }
        _ => false,
    }
}

impl Body<'_> {
    pub fn condition(&mut self, expr: &syntax::Expr) -> Outcomes {
        let flag = |kind| node(kind, Type::FLAG, expr.span);
        match &expr.kind {
            Syntax::Unary { op: UnaryOp::Not, operand } => {
                let inner = with_stack(|| self.condition(operand));
                let test = inner.test.map(|test| flag(ExprKind::Not(Box::new(test))));
                Outcomes { test, if_true: inner.if_false, if_false: inner.if_true }
            }
            Syntax::Chain { first, links } if matches!(links[0].op, BinaryOp::And | BinaryOp::Or) => {
                self.logical_chain(first, links, expr.span)
            }
            _ => self.plain_condition(expr),
        }
    }

    fn plain_condition(&mut self, expr: &syntax::Expr) -> Outcomes {
        let term = self.term(expr);
        let is_entity = matches!(&term, Some(Term::Value(value)) if value.ty.table().is_some());
        let test = term.and_then(|term| self.coerce(term, Type::FLAG, "a condition"));
        let exists = |test: &Expr| match &test.kind {
            ExprKind::Property(Property::Exists, value) => proved_by(value),
            _ => vec![],
        };
        let (if_true, if_false) = match &test {
            Some(Expr { kind: ExprKind::Not(inner), .. }) => (vec![], exists(inner)),
            Some(test) => (exists(test), vec![]),
            None if is_entity || looks_like_guard(expr) => (vec![Guard::Unsure], vec![Guard::Unsure]),
            None => (vec![], vec![]),
        };
        Outcomes { test, if_true, if_false }
    }

    /// Checks a `when`, whose guards hold from here on.
    pub fn when(&mut self, when: &syntax::When) -> Option<Condition> {
        let outcomes = self.condition(&when.condition);
        let reason = self.assuming(&outcomes.if_false, |body| {
            body.maybe(when.reason.as_ref(), |body, reason| body.typed(reason, Type::TEXT, "the reason"))
        });
        self.flow.assume(&outcomes.if_true);
        let kind = if when.hides { ConditionKind::Shown } else { ConditionKind::When };
        Some(Condition { kind, test: outcomes.test?, reason: reason? })
    }
}
