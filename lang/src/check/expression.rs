//! Expressions, by their kind.

use fief_store::{ValueType, Word};

use super::body::Body;
use super::call::Standing;
use super::term::{Term, constant, node};
use super::{codes, with_stack};
use crate::diagnostic::Diagnostic;
use crate::program::{Expr, ExprKind, Printed, Source, SourceKind, TextPart, Type};
use crate::source::Span;
use crate::syntax::{self, BinaryOp, ExprKind as Syntax, UnaryOp};

/// How much deeper a checked expression may be than its syntax. Each further arm of an `if … then`, and
/// each further argument of `min` or `max`, nests in the one before.
const LONGEST_CHAIN: usize = 500;

/// A hint for a wrong name goes through all names, so checking ends here.
pub const MOST_ERRORS: usize = 1000;

impl Body<'_> {
    /// Checks an expression whose value is used.
    pub fn term(&mut self, expr: &syntax::Expr) -> Option<Term> {
        let mut term = self.resolve(expr)?;
        self.observe_named(expr, &mut term);
        Some(term)
    }

    /// Checks an expression without reading it, so that it can also be a place to write to.
    pub fn resolve(&mut self, expr: &syntax::Expr) -> Option<Term> {
        let passes_cover_on = matches!(
            expr.kind,
            Syntax::Member { .. }
                | Syntax::Index { .. }
                | Syntax::Call { .. }
                | Syntax::Select { .. }
                | Syntax::Binary { op: BinaryOp::Fallback, .. }
        );
        if self.checker.errors.get() >= MOST_ERRORS {
            self.failures += 1;
            return None;
        }
        self.size += 1;
        let term = self.covering(self.covered && passes_cover_on, |body| with_stack(|| body.by_kind(expr)));
        self.failures += usize::from(term.is_none());
        term
    }

    pub fn covering<T>(&mut self, covered: bool, check: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.covered, covered);
        let checked = check(self);
        self.covered = outer;
        checked
    }

    fn by_kind(&mut self, expr: &syntax::Expr) -> Option<Term> {
        let span = expr.span;
        let value = match &expr.kind {
            Syntax::Int(int) => constant(int.cast_unsigned(), Type::INT, span),
            Syntax::Num(num) => constant(num.to_bits(), Type::NUM, span),
            Syntax::Flag(flag) => constant(Word::from(*flag), Type::FLAG, span),
            Syntax::Date(date) => self.date(*date, span)?,
            Syntax::Text(text) => node(ExprKind::Text(text.clone()), Type::TEXT, span),
            Syntax::Format(parts) => {
                node(ExprKind::Format(self.each(parts, Self::text_part)?), Type::TEXT, span)
            }
            Syntax::Nobody => return Some(Term::Nobody(span)),
            Syntax::This => self.this(span)?,
            Syntax::Name(name) => return self.bare_name(name, Standing::Inside),
            Syntax::List(items) => return self.list(items, span),
            Syntax::Member { base, name } => return self.member(base, name, span, Standing::Inside),
            Syntax::Index { base, index } => self.index(base, index, span)?,
            Syntax::Call { receiver, name, args } => {
                return self.call(receiver.as_deref(), name, args, span, Standing::Inside);
            }
            Syntax::Select { form, selection, value } => {
                self.aggregate(form, selection, value.as_deref(), span)?
            }
            Syntax::Duration { count, unit } => {
                let count = self.measure(count, false, "the count of a duration")?;
                return Some(Term::Duration(count, *unit).at(span));
            }
            Syntax::Unary { op: UnaryOp::Not, .. } => self.condition(expr).test?,
            Syntax::Chain { first, links } => match links[0].op {
                BinaryOp::And | BinaryOp::Or => self.condition(expr).test?,
                _ => self.arithmetic_chain(first, links, span)?,
            },
            Syntax::Unary { op: UnaryOp::Negate, operand } => return self.negate(operand, span),
            Syntax::Binary { op: BinaryOp::Fallback, left, right, .. } => self.fallback(left, right, span)?,
            Syntax::Binary { op, op_span, left, right } => {
                return self.binary(*op, *op_span, left, right, span);
            }
            Syntax::If { arms, otherwise } => {
                return self
                    .chained(arms.len().saturating_sub(1), span, |body| body.choice(arms, otherwise, span));
            }
            Syntax::Spawn(spawn) => {
                self.spawn(spawn, span)?;
                return self.fail(self.misplaced_spawn(span, Standing::Inside));
            }
            Syntax::Can(call) => node(ExprKind::Can(Box::new(self.occasion(call)?)), Type::FLAG, span),
            Syntax::Fired(call) => self.fired(call, span)?,
            Syntax::Error => return None,
        };
        Some(Term::Value(value))
    }

    /// Checks the parts of an expression that nests `links` deeper than it is written.
    pub fn chained<T>(
        &mut self,
        links: usize,
        span: Span,
        check: impl FnOnce(&mut Self) -> Option<T>,
    ) -> Option<T> {
        if self.links + links > LONGEST_CHAIN {
            let message = format!("an expression can chain at most {LONGEST_CHAIN} arms or arguments");
            return self.fail(
                Diagnostic::error(codes::TOO_LARGE, message)
                    .label(span, "too many here")
                    .help("put the values in a table or a map"),
            );
        }
        self.links += links;
        let checked = check(self);
        self.links -= links;
        checked
    }

    fn text_part(&mut self, part: &syntax::TextPart) -> Option<TextPart> {
        Some(match part {
            syntax::TextPart::Literal(text) => TextPart::Plain(text.clone()),
            &syntax::TextPart::Hole { ref value, style } => {
                let value = match style.decimals {
                    Some(_) => Printed::Value(self.measure(value, false, "a count of decimals")?),
                    None if style.has_sign || style.is_percentage => {
                        Printed::Value(self.measure(value, false, "`+` or `%`")?)
                    }
                    None => self.printed(value)?,
                };
                TextPart::Value { value, style }
            }
        })
    }

    pub fn printed(&mut self, expr: &syntax::Expr) -> Option<Printed> {
        let term = self.term(expr)?;
        self.printable(term)
    }

    pub fn printable(&mut self, term: Term) -> Option<Printed> {
        let word = |word: &str, span| Printed::Value(node(ExprKind::Text(word.into()), Type::TEXT, span));
        Some(match term {
            Term::Nobody(span) => word("nobody", span),
            Term::NoItems(span) => word("[]", span),
            Term::Source(_) => Printed::Members(self.members(term)?),
            _ => Printed::Value(self.single(term, "printing")?),
        })
    }

    fn list(&mut self, items: &[syntax::Expr], span: Span) -> Option<Term> {
        if items.is_empty() {
            return Some(Term::NoItems(span));
        }
        let items = self.each(items, Self::term)?;
        let (items, ty) = self.unify(items, "a list")?;
        Some(Term::Source(Source { kind: SourceKind::Items(items), member: ty.value, span }))
    }

    fn fallback(&mut self, left: &syntax::Expr, right: &syntax::Expr, span: Span) -> Option<Expr> {
        let (left, right) = (self.covering(true, |body| body.term(left)), self.term(right));
        let (sides, ty) = self.unify(vec![left?, right?], "`??`")?;
        let optional = sides[1].ty.optional;
        Some(node(ExprKind::Fallback(sides.try_into().ok()?), Type { optional, ..ty }, span))
    }

    fn choice(
        &mut self,
        arms: &[(syntax::Expr, syntax::Expr)],
        otherwise: &syntax::Expr,
        span: Span,
    ) -> Option<Term> {
        let (mut tests, mut sides) = (vec![], vec![]);
        self.assuming(&[], |body| {
            for (condition, side) in arms {
                let condition = body.condition(condition);
                sides.push(body.assuming(&condition.if_true, |body| body.term(side)));
                body.flow.assume(&condition.if_false);
                tests.push(condition.test);
            }
            sides.push(body.term(otherwise));
        });
        let mut sides: Vec<Term> = sides.into_iter().collect::<Option<_>>()?;
        let unit = shared_unit(&mut sides);
        let (mut sides, ty) = self.unify(sides, "`if`")?;
        let mut value = sides.pop()?;
        for (test, side) in tests.into_iter().zip(sides).rev() {
            value = node(ExprKind::If(Box::new([test?, side, value])), ty, span);
        }
        Some(match unit {
            Some(unit) => Term::Duration(value, unit),
            None => Term::Value(value),
        })
    }

    /// Takes a term as something to go through member by member.
    pub fn members(&mut self, term: Term) -> Option<Source> {
        let error = |message| Diagnostic::error(codes::NOT_A_SOURCE, message);
        let (found, span) = (self.describe(&term), term.span());
        match term {
            Term::Source(Source { kind: SourceKind::Range(..), member, .. }) if member != ValueType::Int => {
                self.fail(
                    error(format!(
                        "only a range of ints has members, but this one's end is {}",
                        self.a(member)
                    ))
                    .label(span, "this can only be tested with `in`")
                    .help("count with ints, and work the value out from the count"),
                )
            }
            Term::Source(source) => Some(source),
            Term::NoItems(_) => self.fail(
                Diagnostic::error(codes::TYPE_UNCLEAR, "an empty list has no members to go through")
                    .label(span, "a list of what?"),
            ),
            _ => self.fail(
                error(format!("`{}` is {found}, which has no members", self.quote(span)))
                    .label(span, "a source is needed here")
                    .help(
                        "name a table, a collection, a list, a map or an enum, or write `1..n` or `[a, b]`",
                    ),
            ),
        }
    }
}

/// If all sides are durations in one unit, turns them into their counts and gives the unit.
fn shared_unit(sides: &mut [Term]) -> Option<syntax::Unit> {
    let Term::Duration(_, unit) = *sides.first()? else { return None };
    let count = |side: &Term| match side {
        Term::Duration(count, own) if *own == unit => Some(Term::Value(count.clone())),
        _ => None,
    };
    let counts: Vec<_> = sides.iter().map(count).collect::<Option<_>>()?;
    sides.clone_from_slice(&counts);
    Some(unit)
}
