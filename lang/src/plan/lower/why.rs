//! `why`: works values out as play would, and notes those of their parts that are worth reading.

use fief_stdlib::Op;
use fief_store::ValueType;
use smol_str::{SmolStr, format_smolstr};

use super::event::verdict;
use super::{Lowering, Node};
use crate::bytecode::{Effect, Note};
use crate::program::{
    Aggregate, ConditionKind, Event, EventId, Expr, ExprKind, Form, HeadClause, LocalId, Odds, Property,
};
use crate::source::Span;

/// Where the next expression stands in an explanation.
#[derive(Clone, Copy)]
pub struct Level {
    depth: u32,
    within: Within,
}

/// An operator gets no line of its own where the line above shows it well enough.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Within {
    /// It is the whole of the line above.
    Itself,
    /// The line above is a call, and this is what the function gives.
    Function,
    Sum,
    Product,
    Other,
}

fn note(note: Note, args: Vec<Node>, span: Span) -> Node {
    Node::effect(Effect::Note(note), args.into_iter().map(Node::into_word).collect()).at(span)
}

impl<'a> Lowering<'_, 'a> {
    fn at_level<R>(&mut self, level: Option<Level>, lower: impl FnOnce(&mut Self) -> R) -> R {
        let outer = std::mem::replace(&mut self.explains, level);
        let lowered = lower(self);
        self.explains = outer;
        lowered
    }

    pub(super) fn unexplained<R>(&mut self, lower: impl FnOnce(&mut Self) -> R) -> R {
        self.at_level(None, lower)
    }

    /// The value, with its parts noted below a line at this depth, which is the caller's to note.
    fn opened(&mut self, value: &'a Expr, depth: u32, out: &mut Vec<Node>) -> Node {
        let value =
            self.at_level(Some(Level { depth: depth + 1, within: Within::Itself }), |it| it.value(value));
        self.bind(value, out)
    }

    fn noted(&mut self, value: &'a Expr, depth: u32, name: Option<SmolStr>) -> Node {
        let mut out = vec![];
        let node = self.opened(value, depth, &mut out);
        out.push(note(Note::Value { depth, ty: value.ty.value, name }, vec![node.clone()], value.span));
        node.after(out)
    }

    /// That of a `let`, which is noted under its name.
    pub(super) fn named_value(&mut self, local: LocalId, value: &'a Expr, statement: Span) -> Node {
        match self.explains.filter(|_| statement != Span::default()) {
            Some(level) => self.noted(
                value,
                level.depth,
                Some(format_smolstr!("let {}", self.body.locals[local.index()].name)),
            ),
            None => self.value(value),
        }
    }

    pub(super) fn explained(&mut self, expr: &'a Expr, Level { depth, within }: Level) -> Node {
        use ExprKind::*;
        let is_additive = |op| matches!(op, Op::AddInt | Op::AddNum | Op::SubInt | Op::SubNum);
        let is_written = expr.span != Span::default();
        // What its operands stand within, if they are noted at all, and whether it needs a line.
        let (inner, has_line) = match &expr.kind {
            Call(_) => (Some(Within::Function), is_written),
            _ if !is_written => (None, false),
            Constant(_) | Text(_) | Key(..) | This | Roll(_) => (None, false),
            // A conversion has its operand's place.
            Apply(_, args) if args.first().is_some_and(|first| first.span == expr.span) => {
                (Some(within), false)
            }
            Require(_) => (Some(within), false),
            Let(..) => (Some(Within::Sum), !matches!(within, Within::Function | Within::Sum)),
            // `not in` is one operator.
            Not(inner) if inner.span == expr.span => (Some(Within::Itself), true),
            Not(_) | And(_) | Or(_) | If(_) => (Some(Within::Other), false),
            Apply(op, _) if is_additive(*op) => {
                (Some(Within::Sum), !matches!(within, Within::Function | Within::Sum))
            }
            Apply(Op::MulInt | Op::MulNum | Op::Quotient, _) => {
                (Some(Within::Product), within != Within::Product)
            }
            Apply(..) | Compare(..) | In(..) | Property(self::Property::Exists, _) => {
                (Some(Within::Other), true)
            }
            Fallback(_) => (Some(Within::Itself), true),
            // A long sum names its part so far, whose terms have been noted.
            Local(local) if self.body.locals[local.index()].name == "_" => (None, false),
            _ => (None, true),
        };
        if has_line && within != Within::Itself {
            return self.noted(expr, depth, None);
        }
        let value = self.at_level(inner.map(|within| Level { depth, within }), |it| it.uncounted_value(expr));
        let Aggregate(aggregate) = &expr.kind else { return value };
        let mut out = vec![];
        let value = self.bind(value, &mut out);
        out.extend(self.summands(aggregate, depth, expr.span));
        value.after(out)
    }

    fn summands(
        &mut self,
        Aggregate { selection, form }: &'a Aggregate,
        depth: u32,
        span: Span,
    ) -> Vec<Node> {
        let Form::Sum(value) = form else { return vec![] };
        let each = self.unexplained(|lowering| {
            lowering.for_each(selection, |lowering| {
                let (mut out, member) = (vec![], lowering.body.bindings[&selection.member].clone());
                let adds = lowering.opened(value, depth, &mut out);
                out.push(note(
                    Note::Member { depth, member: selection.source.member, ty: value.ty.value },
                    vec![member, adds],
                    span,
                ));
                out
            })
        });
        vec![note(Note::Members, vec![], span), each, note(Note::EndMembers, vec![], span)]
    }

    /// One that is missing, as when it is read from nobody, is a fault as in any line.
    pub(super) fn why_value(&mut self, value: &'a Expr) -> Node {
        Node::block(vec![self.noted(value, 0, None)])
    }

    /// It goes on past a condition that fails. A clause that needed that as its guard then meets a fault.
    pub fn event_why(&mut self, id: EventId) -> Node {
        self.has_guards = false;
        self.event_routine(id, None, false, |lowering, event, end| {
            let mut out = vec![];
            for (position, clause) in event.head.iter().enumerate() {
                out.push(start(event, position, clause.value()));
                lowering.why_clause(clause, &mut out);
            }
            if let Some((odds, chance)) = event.odds.as_ref().zip(event.chance.as_ref()) {
                out.push(start(event, event.head.len(), chance));
                lowering.why_odds(odds, chance, &mut out);
            }
            // They come last, since a decision lists its conditions during its cooldown too.
            let bars = lowering.bars(id).into_iter();
            out.extend(bars.map(|(is_barred, why)| Node::when(is_barred, vec![verdict(why), end.exit()])));
            out
        })
    }

    fn why_clause(&mut self, clause: &'a HeadClause, out: &mut Vec<Node>) {
        match clause {
            HeadClause::Let(local, value) => {
                let level = Level { depth: 0, within: Within::Other };
                let node = self.at_level(Some(level), |it| it.named_value(*local, value, value.span));
                self.define(*local, node, out);
            }
            HeadClause::When(condition) => self.why_condition(condition, out),
        }
    }

    pub fn option_why(&mut self, id: EventId, option: &'a crate::program::EventOption) -> Node {
        self.has_guards = false;
        self.event_routine(id, Some(option), true, |lowering, _, _| {
            let mut out = vec![];
            for (position, condition) in option.conditions.iter().enumerate() {
                out.push(note(Note::Start(position, [].into()), vec![], condition.test.span));
                lowering.why_condition(condition, &mut out);
            }
            out
        })
    }

    fn why_condition(&mut self, condition: &'a crate::program::Condition, out: &mut Vec<Node>) {
        let holds = match condition.kind {
            ConditionKind::Row => self.value(&condition.test),
            _ => self.opened(&condition.test, 0, out),
        };
        let (holds, span) = (self.bind(holds, out), condition.test.span);
        out.push(note(Note::Condition, vec![holds.clone()], span));
        let reason =
            self.words(&condition.reason).into_iter().map(|reason| note(Note::Reason, vec![reason], span));
        out.push(Node::when(holds.not(), reason.collect()));
    }

    fn why_odds(&mut self, odds: &'a Odds, chance: &'a Expr, out: &mut Vec<Node>) {
        match odds.days_between_checks {
            Some(_) => {
                let days = self.value(&odds.base);
                out.push(note(
                    Note::Value { depth: 1, ty: ValueType::Num, name: Some("its mean time in days".into()) },
                    vec![days],
                    odds.span,
                ));
            }
            None if odds.factors.is_empty() => _ = self.opened(&odds.base, 0, out),
            None => out.push(Node::block(vec![self.noted(&odds.base, 1, Some("its own chance".into()))])),
        }
        for factor in &odds.factors {
            let holds = factor
                .condition
                .as_ref()
                .map_or(Node::flag(true), |condition| self.opened(condition, 1, out));
            let by =
                self.at_level(Some(Level { depth: 2, within: Within::Other }), |it| it.value(&factor.value));
            out.extend([Node::when(holds.clone(), vec![by]), note(Note::Factor, vec![holds], factor.span)]);
        }
        let whole =
            Note::Value { depth: 0, ty: ValueType::Num, name: Some("its chance at each check".into()) };
        out.push(note(whole, vec![self.value(chance)], odds.span));
    }
}

fn start(event: &Event, position: usize, value: &Expr) -> Node {
    let is_used = |(_, clause): &(usize, &HeadClause)| matches!(clause, HeadClause::Let(local, _) if value.mentions(&[*local]));
    let lets = event.head[..position].iter().enumerate().filter(is_used).map(|(position, _)| position);
    note(Note::Start(position, lets.collect()), vec![], value.span)
}
