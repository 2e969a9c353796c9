//! Warnings for what compiles, but is seldom meant. Tests and the REPL draw none.

use fief_stdlib::Op;
use std::collections::{HashMap, HashSet};

use fief_store::{TableId, ValueType, VariableId};
use indexmap::IndexMap;

use super::body::{Body, Setting};
use super::{Checker, codes};
use crate::diagnostic::Diagnostic;
use crate::program::{
    Aggregate, EventId, Expr, ExprKind, Form, Program, Relation, Selection, Source, SourceKind, Timing,
};
use crate::source::Span;

/// A scan for each row draws a warning from this many turns, if the table scanned is no small one.
const SLOW_TURNS: f64 = 20_000_000.0;
const SMALL_TABLE: u64 = 100;

/// Which part of a polled event is being checked, if it may run for every row.
#[derive(Clone, Copy, PartialEq)]
pub enum Polled {
    No,
    Head,
    /// What comes after the head, with the share of the rows that the event's chance lets through.
    Effects(f64),
}

/// What bodies have been seen to do, anywhere in the packs.
#[derive(Default)]
pub struct Sightings {
    pub fired: HashSet<EventId>,
    pub set: HashSet<VariableId>,
    pub read: IndexMap<VariableId, Span>,
    pub timed: HashMap<VariableId, Span>,
    /// Each with whether it is spelt out with `=`.
    pub updated: Vec<(VariableId, Span, bool)>,
}

/// Whether rounding may have had a hand in it.
fn is_computed(value: &Expr) -> bool {
    value.ty.value == ValueType::Num
        && match &value.kind {
            ExprKind::Apply(op, args) => {
                *op != Op::Widen
                    && args.len() > 1
                    && !["min", "max", "clamp"].iter().any(|exact| op.name().starts_with(exact))
            }
            ExprKind::Aggregate(aggregate) => matches!(aggregate.form, Form::Sum(_) | Form::Avg(_)),
            ExprKind::Let(_, last) => is_computed(last),
            ExprKind::Fallback(sides) => is_computed(&sides[0]),
            _ => false,
        }
}

impl Body<'_> {
    pub fn warn_of_exact_comparison(&mut self, test: &Expr) {
        if let ExprKind::Compare(relation @ (Relation::Equal | Relation::NotEqual), sides) = &test.kind
            && sides.iter().any(is_computed)
            && !self.is_trial()
        {
            self.report(
                Diagnostic::warning(codes::EXACT_COMPARISON, "computed nums are seldom exactly equal")
                    .label(test.span, "rounding can decide this: 0.1 + 0.2 is not 0.3")
                    .help(match relation {
                        Relation::Equal => "write `~=` for nearly equal, or compare with `<` or `>`",
                        _ => "write `not a ~= b` for clearly different, or compare with `<` or `>`",
                    }),
            );
        }
    }

    /// For a write to a single value or an entry. `set_to` is the right side of an `=`.
    pub fn note_timer(&mut self, variable: VariableId, is_timed: bool, set_to: Option<&Expr>, span: Span) {
        let is_old_value = |part: &Expr| matches!(part.kind, ExprKind::Variable(read, _) | ExprKind::Entry { map: read, .. } if read == variable);
        let is_number =
            matches!(self.schema[variable].shape.value(), ValueType::Int | ValueType::Num | ValueType::Date);
        let mut seen = self.checker.sightings.borrow_mut();
        match set_to {
            _ if self.is_trial() => {}
            _ if is_timed => _ = seen.timed.entry(variable).or_insert(span),
            Some(value) if !(is_number && value.any(is_old_value)) => {}
            _ => seen.updated.push((variable, span, set_to.is_some())),
        }
    }

    /// Where the keys are numbers, `T[7]` looks like the row with that key.
    pub fn warn_of_seat_for_key(&mut self, table: TableId, seat: &Expr) {
        let (ExprKind::Constant(number), Some(rows)) = (&seat.kind, self.checker.rows) else { return };
        let Some(column) = self.checker.declared.outline.tables[table.index()].keyed_by else { return };
        if !self.is_trial()
            && rows.get(table.index()).is_some_and(|it| it.keys.contains_key(&*number.to_string()))
        {
            let (name, column) = (&self.schema[table].name, &self.schema[column].name);
            let message = format!("`{name}[{number}]` is the row in seat {number}, whatever its `{column}`");
            self.report(
                Diagnostic::warning(codes::SEAT_FOR_KEY, message)
                    .label(seat.span, "a number here is a seat")
                    .help(format!("for the row whose `{column}` is {number}, write `{name}[\"{number}\"]`")),
            );
        }
    }

    /// `differs_by_row` if the selection rolls dice or uses a name from outside, so that rows cannot share it.
    pub fn warn_of_scan(&mut self, source: &Source, differs_by_row: bool) {
        if let (SourceKind::Table(scanned), true) = (&source.kind, differs_by_row)
            && (self.setting == Setting::Rule || self.polled == Polled::Head)
        {
            self.scan_for_each_row(*scanned, source.span);
        }
    }

    /// `pick` and `best` visit every member, and an event's runs share no work.
    pub fn warn_of_choice(&mut self, aggregate: &Aggregate) {
        let Aggregate { selection: Selection { source, .. }, form } = aggregate;
        let (SourceKind::Table(scanned), Form::Pick(..) | Form::Best(_)) = (&source.kind, form) else {
            return;
        };
        self.choose_from(*scanned, matches!(form, Form::Pick(..)), source.span);
    }

    /// Also for a call of a function that does so. Each row rolls for itself, so rows never share a `pick`.
    pub fn choose_from(&mut self, scanned: TableId, rolls: bool, span: Span) {
        self.summary.choices.insert((scanned, rolls));
        if matches!(self.polled, Polled::Effects(_))
            || rolls && (self.setting == Setting::Rule || self.polled == Polled::Head)
        {
            self.scan_for_each_row(scanned, span);
        }
    }

    fn scan_for_each_row(&mut self, scanned: TableId, span: Span) {
        let (Some(own), Some(rows)) = (self.this, self.checker.rows) else { return };
        let rows = |table: TableId| rows.get(table.index()).map_or(0, |rows| u64::from(rows.count));
        let share = if let Polled::Effects(share) = self.polled { share.min(1.0) } else { 1.0 };
        if rows(scanned) > SMALL_TABLE && (rows(own) * rows(scanned)) as f64 * share >= SLOW_TURNS {
            let (own_name, name) = (&self.schema[own].name, &self.schema[scanned].name);
            let message = format!(
                "each of the {} rows of `{own_name}` goes through all {} of `{name}`",
                rows(own),
                rows(scanned)
            );
            self.report(
                Diagnostic::warning(codes::SCAN_FOR_EACH_ROW, message)
                    .label(span, "no index serves this")
                    .help("give the link a collection with `as NAME`, and go through that; or work the result out once, and keep it in a column or a variable"),
            );
        }
    }
}

impl Checker<'_> {
    /// Once every body is checked. A mistake may have hidden what would clear a suspect.
    pub(super) fn warn_of_traps(&self, program: &Program) {
        if self.diagnostics.borrow().iter().any(Diagnostic::is_error) || !self.names.skipped.is_empty() {
            return;
        }
        let seen = self.sightings.take();
        for (position, event) in program.events.iter().enumerate() {
            if matches!(event.timing, Timing::Fired)
                && !event.disabled
                && !seen.fired.contains(&EventId::new(position))
            {
                self.report(
                    Diagnostic::warning(codes::NEVER_FIRED, format!("nothing fires `{}`, so it never runs", event.name))
                        .label(event.span, "it has no timing of its own")
                        .help("`fire` it, or give it a timing such as `every month`; if the game fires it, fire it in a test"),
                );
            }
        }
        let has_start = |variable| program.starting_values.iter().any(|(started, _)| *started == variable);
        for (&variable, &span) in
            seen.read.iter().filter(|&(&variable, _)| !seen.set.contains(&variable) && !has_start(variable))
        {
            let name = self.schema.variable_path(variable);
            self.report(
                Diagnostic::warning(codes::NEVER_SET, format!("`{name}` is read, but nothing ever sets it"))
                    .label(span, "this is always its zero value")
                    .help("set it somewhere, or take it out; if the game sets it, set it in a test"),
            );
        }
        for (variable, span, is_set) in seen.updated {
            if let Some(&timer) = seen.timed.get(&variable) {
                let name = self.schema.variable_path(variable);
                let (danger, label) = match is_set {
                    true => ("may keep for good what was to run out", "this ends any timer that is running"),
                    false => ("may run out with it", "this keeps any timer that is running"),
                };
                self.report(
                    Diagnostic::warning(codes::UPDATE_OF_TIMED, format!("`{name}` is timed elsewhere, so this change {danger}"))
                        .label(span, label)
                        .label(timer, "and here one is set")
                        .help("to renew the timer, write `x = x + 1 for …`; for bonuses that stack, give each an entry of a map, or a row, with a timer of its own"),
                );
            }
        }
    }
}
