//! Arithmetic, comparisons, ranges and durations.

use fief_stdlib::registry::{self, Builtin};
use fief_stdlib::{Kind, Op};
use fief_store::{TableKind, ValueType, Word};

use super::body::Body;
use super::codes;
use super::condition::negated;
use super::term::{Term, apply, common, constant, node, or_nobody, type_of, widen};
use crate::diagnostic::Diagnostic;
use crate::program::{Expr, ExprKind, Property, Relation, Source, SourceKind, Type};
use crate::source::Span;
use crate::syntax::{self, BinaryOp};

/// The parameters that a script fills, which leaves out a roll of the dice and the calendar.
pub fn written_params(op: Op) -> &'static [Kind] {
    let params = op.params().strip_prefix(&[Kind::Bits]).unwrap_or(op.params());
    params.strip_suffix(&[Kind::Calendar]).unwrap_or(params)
}

/// The first overload that takes these types, with `int` widened to `num`.
pub fn overload(builtin: &Builtin, types: &[Option<ValueType>]) -> Option<Op> {
    let fits = |(&kind, ty): (&Kind, &Option<ValueType>)| {
        let wanted = type_of(kind).value;
        ty.and_then(|ty| common(ty, wanted)) == Some(wanted)
    };
    let takes = |params: &[Kind]| params.len() == types.len() && params.iter().zip(types).all(fits);
    builtin.overloads.iter().copied().find(|op| takes(written_params(*op)))
}

pub fn operator(symbol: &str, types: &[Option<ValueType>]) -> Option<Op> {
    overload(registry::find(registry::OPERATORS, symbol)?, types)
}

/// Makes terms that [`overload`] has accepted into the operation's arguments.
pub fn fitted(op: Op, terms: Vec<Term>) -> Vec<Expr> {
    let fit = |(term, &kind): (Term, &Kind)| match term {
        Term::Value(value) => Some(widen(value, type_of(kind).value)),
        _ => None,
    };
    terms.into_iter().zip(written_params(op)).filter_map(fit).collect()
}

impl Body<'_> {
    pub fn negate(&mut self, operand: &syntax::Expr, span: Span) -> Option<Term> {
        let (term, unit) = match self.term(operand)? {
            Term::Duration(count, unit) => (Term::Value(count), Some(unit)),
            other => (other, None),
        };
        let Some(op) = operator("-", &[term.value_type()]) else {
            return self.fail(self.mismatch(&term, "`-`", "a number"));
        };
        let value = apply(op, fitted(op, vec![term]), span);
        Some(match unit {
            Some(unit) => Term::Duration(value, unit),
            None => Term::Value(value),
        })
    }

    pub fn binary(
        &mut self,
        op: BinaryOp,
        op_span: Span,
        left: &syntax::Expr,
        right: &syntax::Expr,
        span: Span,
    ) -> Option<Term> {
        let (left, right) = (self.term(left), self.term(right));
        let (left, right) = (left?, right?);
        let relation = match op {
            BinaryOp::Range => return self.range(left, right, span),
            BinaryOp::In => return self.membership(left, right, span).map(Term::Value),
            BinaryOp::Equal => Relation::Equal,
            BinaryOp::NotEqual => Relation::NotEqual,
            BinaryOp::Less => Relation::Less,
            BinaryOp::LessOrEqual => Relation::AtMost,
            BinaryOp::Greater => Relation::Greater,
            BinaryOp::GreaterOrEqual => Relation::AtLeast,
            BinaryOp::Near => Relation::Near,
            _ => return self.arithmetic(op, op_span, left, right, span).map(Term::Value),
        };
        match self.comparison(relation, left, right, span) {
            Ok(test) => {
                self.warn_of_exact_comparison(&test);
                Some(Term::Value(test))
            }
            Err(sides) => self.fail(self.bad_operands(op.symbol(), op_span, &sides[0], &sides[1])),
        }
    }

    pub fn arithmetic(
        &mut self,
        op: BinaryOp,
        op_span: Span,
        left: Term,
        right: Term,
        span: Span,
    ) -> Option<Expr> {
        match (op, left, right) {
            (BinaryOp::Add | BinaryOp::Subtract, Term::Value(date), duration)
            | (BinaryOp::Add, duration, Term::Value(date))
                if date.ty == Type::DATE && duration.is_duration() =>
            {
                let (shift, by) = self.shift(duration, op == BinaryOp::Add)?;
                Some(apply(shift, vec![date, by], span))
            }
            (_, left, right) => match operator(op.symbol(), &[left.value_type(), right.value_type()]) {
                Some(operation) => Some(apply(operation, fitted(operation, vec![left, right]), span)),
                None => self.fail(self.bad_operands(op.symbol(), op_span, &left, &right)),
            },
        }
    }

    pub fn bad_operands(&self, symbol: &str, span: Span, left: &Term, right: &Term) -> Diagnostic {
        let (a, b) = (self.describe(left), self.describe(right));
        let error =
            Diagnostic::error(codes::BAD_OPERANDS, format!("`{symbol}` does not work on {a} and {b}"))
                .label(span, "these do not go together")
                .label(left.span(), format!("this is {a}"))
                .label(right.span(), format!("this is {b}"));
        let is_comparison = symbol.starts_with(['=', '!', '<', '>', '~']);
        match (left.value_type(), right.value_type()) {
            (Some(ValueType::Date), Some(count @ (ValueType::Int | ValueType::Num))) if symbol.starts_with(['+', '-']) => {
                let count = match count {
                    ValueType::Int => self.operand(right.span()),
                    _ => format!("round({})", self.quote(right.span())),
                };
                error.help(format!("give the number a unit, as in `{count} days`"))
            }
            (Some(ValueType::Text), _) if symbol == "+=" => {
                error.help(format!("join texts with braces: `{0} = \"{{{0}}}…\"`", self.quote(left.span())))
            }
            (Some(ValueType::Text), _) | (_, Some(ValueType::Text)) if symbol == "+" => {
                error.help("join texts with braces: `\"{a}{b}\"`")
            }
            (Some(ValueType::Enum(id)), Some(ValueType::Text | ValueType::Int)) if is_comparison => {
                error.help(self.way_to_name_member(id, right))
            }
            (Some(ValueType::Text | ValueType::Int), Some(ValueType::Enum(id))) if is_comparison => {
                error.help(self.way_to_name_member(id, left))
            }
            _ if !left.is_duration() && !right.is_duration() => error,
            _ if is_comparison => error.help("compare two dates, as in `today > born + 3 years`"),
            _ => error.help("a duration is only added to a date or taken from one; work out its count first: `(n * 2) days`"),
        }
    }

    /// Whether one is an archive's copy of the other's table.
    fn is_copy_of(&self, copy: ValueType, original: ValueType) -> bool {
        matches!((copy, original), (ValueType::Entity(copy), ValueType::Entity(of))
            if self.schema[copy].kind == TableKind::Archive { of })
    }

    /// Gives the sides back if they cannot be compared.
    fn comparison(
        &self,
        relation: Relation,
        left: Term,
        right: Term,
        span: Span,
    ) -> Result<Expr, Box<[Term; 2]>> {
        let is_equality = matches!(relation, Relation::Equal | Relation::NotEqual);
        let shared = left.value_type().zip(right.value_type()).and_then(|(a, b)| match common(a, b) {
            Some(ValueType::Int | ValueType::Num) if relation == Relation::Near => Some(ValueType::Num),
            _ if relation == Relation::Near => None,
            Some(ValueType::Duration) => None,
            Some(ValueType::Flag | ValueType::Entity(_)) if !is_equality => None,
            None if is_equality && (self.is_copy_of(a, b) || self.is_copy_of(b, a)) => Some(a),
            shared => shared,
        });
        match (left, right, shared) {
            (Term::Value(left), Term::Value(right), Some(ty)) => {
                let sides = Box::new([widen(left, ty), widen(right, ty)]);
                Ok(node(ExprKind::Compare(relation, sides), Type::FLAG, span))
            }
            (Term::Value(value), Term::Nobody(_), _) | (Term::Nobody(_), Term::Value(value), _)
                if is_equality && value.ty.table().is_some() =>
            {
                let exists = node(ExprKind::Property(Property::Exists, Box::new(value)), Type::FLAG, span);
                Ok(if relation == Relation::Equal { negated(exists) } else { exists })
            }
            (Term::Nobody(_), Term::Nobody(_), _) if is_equality => {
                Ok(constant(Word::from(relation == Relation::Equal), Type::FLAG, span))
            }
            (left, right, _) => Err(Box::new([left, right])),
        }
    }

    fn range(&mut self, low: Term, high: Term, span: Span) -> Option<Term> {
        let (ends, ty) = self.unify(vec![low, high], "a range")?;
        let [low, high] = ends.try_into().ok()?;
        if ![Type::INT, Type::NUM, Type::DATE].contains(&ty) {
            return self.fail(self.mismatch(&Term::Value(low), "a range", "a number or a date"));
        }
        Some(Term::Source(Source { kind: SourceKind::Range(low, high), member: ty.value, span }))
    }

    fn membership(&mut self, member: Term, source: Term, span: Span) -> Option<Expr> {
        let mut source = match source {
            Term::Source(source) => source,
            Term::NoItems(_) => return Some(constant(0, Type::FLAG, span)),
            other => self.members(other)?,
        };
        if (member.value_type(), source.member) == (Some(ValueType::Num), ValueType::Int) {
            let as_num = |value| widen(value, ValueType::Num);
            (source.kind, source.member) = match source.kind {
                SourceKind::Range(low, high) => {
                    (SourceKind::Range(as_num(low), as_num(high)), ValueType::Num)
                }
                SourceKind::Items(items) => {
                    (SourceKind::Items(items.into_iter().map(as_num).collect()), ValueType::Num)
                }
                other => (other, ValueType::Int),
            };
        }
        let member = match member {
            Term::Value(original) if self.is_copy_of(source.member, original.ty.value) => node(
                ExprKind::Property(Property::Archived, Box::new(original)),
                or_nobody(source.member),
                span,
            ),
            other => {
                self.coerce(other, or_nobody(source.member), &format!("`in {}`", self.quote(source.span)))?
            }
        };
        Some(node(ExprKind::In(Box::new(member), Box::new(source)), Type::FLAG, span))
    }
}
