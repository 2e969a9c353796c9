//! Works out the value of a constant.

use std::cell::RefCell;
use std::collections::HashMap;

use fief_stdlib::calendar::Date;
use fief_stdlib::compare::Comparison;
use fief_stdlib::print::Style;
use fief_stdlib::{FaultKind, MOST_OPERANDS};
use fief_store::{Schema, ValueType, Word};

use super::term::{Term, node};
use super::with_stack;
use crate::program::{
    Aggregate, Expr, ExprKind, Form, Formula, LocalId, Order, Printed, Relation, Selection, Source,
    SourceKind, TextPart,
};
use crate::qualified::bare;
use crate::source::Span;

/// In bytes. It stops constants that each hold the one before twice.
const LONGEST_TEXT: usize = 1 << 16;

pub enum Stop {
    /// It takes more than operations on values, such as a selection or a call.
    NeedsPlay,
    Fault(FaultKind, Span),
}

pub struct Folder<'a> {
    schema: &'a Schema,
    /// The values that a long sum has named so far.
    named: RefCell<HashMap<LocalId, ExprKind>>,
}

impl Formula {
    /// Its value if that is known before the game starts: a word, a text, a key or a constant seat.
    pub fn constant(&self, schema: &Schema) -> Option<ExprKind> {
        let value = if let ExprKind::Require(row) = &self.value.kind { row } else { &self.value };
        Folder::new(schema).value(value).ok().map(|value| value.kind)
    }
}

impl<'a> Folder<'a> {
    pub fn new(schema: &'a Schema) -> Self {
        Folder { schema, named: RefCell::default() }
    }

    pub fn term(&self, term: &Term) -> Result<Term, Stop> {
        Ok(match term {
            Term::Value(value) => Term::Value(self.value(value)?),
            Term::Duration(count, unit) => Term::Duration(self.value(count)?, *unit),
            Term::Source(source) => {
                let kind = match &source.kind {
                    SourceKind::Range(low, high) => SourceKind::Range(self.value(low)?, self.value(high)?),
                    SourceKind::Items(items) => SourceKind::Items(
                        items.iter().map(|item| self.value(item)).collect::<Result<_, _>>()?,
                    ),
                    SourceKind::Enum(id) => SourceKind::Enum(*id),
                    _ => return Err(Stop::NeedsPlay),
                };
                Term::Source(Source { kind, ..*source })
            }
            Term::Nobody(_) | Term::NoItems(_) => term.clone(),
        })
    }

    /// Gives a word, a text, a key or a constant seat.
    fn value(&self, value: &Expr) -> Result<Expr, Stop> {
        let flag = |holds: bool| ExprKind::Constant(Word::from(holds));
        let kind = with_stack(|| {
            Ok(match &value.kind {
                ExprKind::Constant(_) | ExprKind::Text(_) | ExprKind::Key(..) => value.kind.clone(),
                ExprKind::AtSeat(table, seat) => ExprKind::AtSeat(*table, Box::new(self.value(seat)?)),
                ExprKind::Format(parts) => ExprKind::Text(self.text(parts, value.span)?.into()),
                ExprKind::Apply(op, args) => {
                    let mut operands = [0; MOST_OPERANDS];
                    for (operand, arg) in operands.iter_mut().zip(args) {
                        *operand = self.word(arg)?;
                    }
                    match op.apply(operands) {
                        (word, None) => ExprKind::Constant(word),
                        (_, Some(fault)) => return Err(Stop::Fault(fault, value.span)),
                    }
                }
                ExprKind::Compare(relation, sides) => flag(self.compare(*relation, &sides[0], &sides[1])?),
                ExprKind::Not(test) => flag(!self.holds(test)?),
                ExprKind::And(sides) => flag(self.holds(&sides[0])? && self.holds(&sides[1])?),
                ExprKind::Or(sides) => flag(self.holds(&sides[0])? || self.holds(&sides[1])?),
                ExprKind::If(parts) => self.value(&parts[if self.holds(&parts[0])? { 1 } else { 2 }])?.kind,
                ExprKind::Let(named, last) => {
                    for (local, value) in named {
                        let value = self.value(value)?.kind;
                        self.named.borrow_mut().insert(*local, value);
                    }
                    self.value(last)?.kind
                }
                ExprKind::Local(local) => self.named.borrow().get(local).ok_or(Stop::NeedsPlay)?.clone(),
                ExprKind::Aggregate(aggregate) => ExprKind::Constant(self.count(aggregate)? as Word),
                _ => return Err(Stop::NeedsPlay),
            })
        })?;
        Ok(node(kind, value.ty, value.span))
    }

    pub fn word(&self, value: &Expr) -> Result<Word, Stop> {
        match self.value(value)?.kind {
            ExprKind::Constant(word) if value.ty.table().is_none() => Ok(word),
            _ => Err(Stop::NeedsPlay),
        }
    }

    fn holds(&self, test: &Expr) -> Result<bool, Stop> {
        Ok(self.word(test)? != 0)
    }

    /// `count` of an enum, or of a written list of plain values.
    fn count(&self, aggregate: &Aggregate) -> Result<usize, Stop> {
        let Aggregate {
            form: Form::Count,
            selection: Selection { source, filter: None, order: Order::Natural, limit: None, .. },
        } = aggregate
        else {
            return Err(Stop::NeedsPlay);
        };
        match (&source.kind, source.member) {
            (_, ValueType::Entity(_)) => Err(Stop::NeedsPlay),
            (SourceKind::Enum(id), _) => Ok(self.schema[*id].members.len()),
            (SourceKind::Items(items), _) => {
                items.iter().try_fold(0, |count, item| self.value(item).map(|_| count + 1))
            }
            _ => Err(Stop::NeedsPlay),
        }
    }

    fn compare(&self, relation: Relation, left: &Expr, right: &Expr) -> Result<bool, Stop> {
        let (a, b) = match (self.value(left)?.kind, self.value(right)?.kind) {
            (ExprKind::Text(a), ExprKind::Text(b)) => (Word::from(a > b), Word::from(b > a)),
            (ExprKind::Constant(a), ExprKind::Constant(b)) if left.ty.table().is_none() => (a, b),
            _ => return Err(Stop::NeedsPlay),
        };
        let [equal, less, at_most] = match left.ty.value {
            ValueType::Num => [Comparison::EqualNum, Comparison::LessNum, Comparison::AtMostNum],
            _ => [Comparison::Equal, Comparison::Less, Comparison::AtMost],
        };
        Ok(match relation {
            Relation::Equal => equal.holds(a, b),
            Relation::NotEqual => !equal.holds(a, b),
            Relation::Less => less.holds(a, b),
            Relation::AtMost => at_most.holds(a, b),
            Relation::Greater => less.holds(b, a),
            Relation::AtLeast => at_most.holds(b, a),
            Relation::Near => Comparison::Near.holds(a, b),
        })
    }

    fn text(&self, parts: &[TextPart], span: Span) -> Result<String, Stop> {
        let mut text = String::new();
        for part in parts {
            match part {
                TextPart::Plain(plain) => text += plain,
                TextPart::Value { value: Printed::Value(value), style } => {
                    self.print(&mut text, value, *style)?
                }
                TextPart::Value { .. } => return Err(Stop::NeedsPlay),
            }
            if text.len() > LONGEST_TEXT {
                return Err(Stop::Fault(FaultKind::TextTooLong, span));
            }
        }
        Ok(text)
    }

    fn print(&self, text: &mut String, value: &Expr, style: Style) -> Result<(), Stop> {
        match (self.value(value)?.kind, value.ty.value) {
            (ExprKind::Text(plain), _) => *text += &plain,
            (ExprKind::Constant(word), ValueType::Num) => style.num(text, f64::from_bits(word)),
            (ExprKind::Constant(word), ValueType::Int) => style.int(text, word.cast_signed()),
            (ExprKind::Constant(word), ValueType::Flag) => *text += &(word != 0).to_string(),
            (ExprKind::Constant(word), ValueType::Date) => {
                *text += &Date::from_word(word).printed(self.schema.calendar).to_string()
            }
            (ExprKind::Constant(word), ValueType::Enum(id)) => {
                *text += bare(&self.schema[id].members[word as usize])
            }
            _ => return Err(Stop::NeedsPlay),
        }
        Ok(())
    }
}
