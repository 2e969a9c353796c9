//! Dates and durations, which depend on the calendar, and what is left of a timer.

use fief_stdlib::Op;
use fief_stdlib::calendar::{Calendar, Date, Duration, days_in_month, months_in_year};
use fief_store::{End, ValueType};

use super::body::Body;
use super::codes;
use super::term::{Term, apply, constant, entity, node, widen};
use crate::diagnostic::Diagnostic;
use crate::program::{Expr, ExprKind, Property, SourceKind, Type};
use crate::source::Span;
use crate::syntax::{self, Unit};

impl Term {
    pub fn is_duration(&self) -> bool {
        matches!(self, Term::Duration(..) | Term::Value(Expr { ty: Type::DURATION, .. }))
    }
}

impl Body<'_> {
    pub fn date(&mut self, written: syntax::Date, span: Span) -> Option<Expr> {
        let (calendar, [year, month, day]) =
            (self.schema.calendar, [written.year, written.month.into(), written.day.into()].map(i64::from));
        if let Some(date) = Date::new(year, month, day, calendar) {
            return Some(constant(date.word(), Type::DATE, span));
        }
        let reason = match months_in_year(calendar) {
            months if !(1..=months).contains(&month) => format!("months run from 01 to {months:02}"),
            _ => format!("the days of that month run from 01 to {:02}", days_in_month(year, month, calendar)),
        };
        self.fail(
            Diagnostic::error(
                syntax::codes::IMPOSSIBLE_DATE,
                format!("there is no such date as {}", self.quote(span)),
            )
            .label(span, reason)
            .help("A date is year-month-day, as in `1444-11-30`. To subtract, put spaces around each `-`."),
        )
    }

    /// Adds the calendar to the arguments of an operation that takes it.
    pub fn on_calendar(&self, op: Op, mut args: Vec<Expr>, span: Span) -> Expr {
        let takes_it = op.params().last() == Some(&fief_stdlib::Kind::Calendar);
        args.extend(takes_it.then(|| constant(self.schema.calendar.word(), Type::INT, span)));
        apply(op, args, span)
    }

    pub fn duration(&mut self, expr: &syntax::Expr, what: &str) -> Option<Term> {
        match self.term(expr)? {
            duration if duration.is_duration() => Some(duration),
            other => self.fail(
                self.mismatch(&other, what, "a duration").help("write a count and a unit, as in `30 days`"),
            ),
        }
    }

    fn whole_count(&mut self, count: Expr) -> Option<Expr> {
        if count.ty == Type::INT {
            return Some(count);
        }
        self.fail(
            Diagnostic::error(codes::WRONG_TYPE, "the count of a duration needs an int, but this is a num")
                .label(count.span, "the calendar has only whole days, months and years")
                .help("use `round`, `floor` or `ceil` on the count, or a smaller unit"),
        )
    }

    /// A count and its unit as one value. All else is left as it is.
    pub fn packed(&mut self, term: Term) -> Option<Term> {
        let Term::Duration(count, unit) = term else { return Some(term) };
        let span = count.span;
        let args = vec![self.whole_count(count)?, constant(unit as u64, Type::INT, span)];
        Some(Term::Value(apply(Op::Duration, args, span)))
    }

    /// A duration as an operand, which names its calendar.
    fn tagged(&mut self, duration: Term) -> Option<Expr> {
        let Term::Value(value) = self.packed(duration)? else { return None };
        let (span, tag) = (value.span, Duration::tag(self.schema.calendar));
        Some(if tag == 0 {
            value
        } else {
            apply(Op::Step, vec![value, constant(tag, Type::INT, span)], span)
        })
    }

    /// The operation that moves a date by a duration, and its right side.
    pub fn shift(&mut self, duration: Term, forward: bool) -> Option<(Op, Expr)> {
        let ([add, subtract], by) = match duration {
            Term::Duration(count, unit) if self.schema.calendar == Calendar::GREGORIAN => {
                let ops = match unit {
                    Unit::Days => [Op::AddDays, Op::SubDays],
                    Unit::Months => [Op::AddMonths, Op::SubMonths],
                    Unit::Years => [Op::AddYears, Op::SubYears],
                };
                (ops, self.whole_count(count)?)
            }
            other => ([Op::AddDuration, Op::SubDuration], self.tagged(other)?),
        };
        Some((if forward { add } else { subtract }, by))
    }

    pub fn after_today(&mut self, duration: Term) -> Option<Expr> {
        let (span, (op, by)) = (duration.span(), self.shift(duration, true)?);
        Some(apply(op, vec![node(ExprKind::Today, Type::DATE, span), by], span))
    }

    /// Checks a duration, and gives the date that lies so far from today.
    pub fn due_date(&mut self, expr: &syntax::Expr, what: &str) -> Option<Expr> {
        let duration = self.duration(expr, what)?;
        self.after_today(duration)
    }

    /// What a duration counts for in a mean time, as a `num`.
    pub fn mean_days(&mut self, duration: Term, span: Span) -> Option<Expr> {
        let Term::Duration(count, unit) = duration else {
            return Some(apply(Op::MeanDays, vec![self.tagged(duration)?], span));
        };
        let in_unit = constant(unit.mean_days(self.schema.calendar).to_bits(), Type::NUM, span);
        Some(apply(Op::MulNum, vec![widen(count, ValueType::Num), in_unit], span))
    }

    pub fn days_left(&mut self, timed: &syntax::Expr, span: Span) -> Option<Expr> {
        let term = self.term(timed)?;
        self.summary.needs_world.get_or_insert(span);
        let of_row = |row| Some(ExprKind::Property(Property::DaysLeft, Box::new(row)));
        let kind = match term.clone() {
            Term::Value(value) => match value.kind {
                ExprKind::Variable(variable, owner) => {
                    Some(ExprKind::DaysLeft { variable, owner, key: None })
                }
                ExprKind::Entry { map, owner, key } => {
                    Some(ExprKind::DaysLeft { variable: map, owner, key: Some(key) })
                }
                ExprKind::In(member, source) => match source.kind {
                    SourceKind::Variable(variable, owner) => {
                        Some(ExprKind::DaysLeft { variable, owner: owner.map(Box::new), key: Some(member) })
                    }
                    SourceKind::Related(relation, end, owner) if self.schema[relation].dynamic => {
                        let ends = if end == End::From { [owner, *member] } else { [*member, owner] };
                        of_row(node(ExprKind::Pair(relation, Box::new(ends)), entity(relation, true), span))
                    }
                    _ => None,
                },
                _ if value.ty.table().is_some_and(|table| self.schema[table].dynamic) => of_row(value),
                _ => None,
            },
            _ => None,
        };
        kind.map(|kind| node(kind, Type::INT, span)).or_else(|| {
            self.fail(
                Diagnostic::error(codes::BAD_TIMER, format!("`{}` never runs out", self.quote(timed.span)))
                    .label(timed.span, "this has no timer")
                    .help("`days_left` takes a variable, `map[key]`, `member in list`, or a row of a dynamic table"),
            )
        })
    }
}
