//! Which routines an event has.

use std::sync::OnceLock;

use fief_store::TableId;

use super::lower::{self, Lowering, Mode, Part};
use super::passes::{Scan, Unit};
use super::{Planner, fold, ranges};
use crate::bytecode::*;
use crate::ir::{Kind, Node};
use crate::optimisations::{Optimisations, Pass};
use crate::program::{Cadence, Condition, ConditionKind, Event, EventId, HeadClause, Program, Timing};

/// More code for an event that is compiled already. It names no symbol that `compiled` lacks.
fn compile_later<R>(
    program: &Program,
    compiled: &Compiled,
    optimisations: Optimisations,
    compile: impl FnOnce(&mut Planner) -> R,
) -> Option<R> {
    let mut symbols = Symbols::new();
    // Its size was checked when the event was compiled.
    let mut planner = Planner::after(program, compiled, &mut symbols, optimisations, usize::MAX);
    let code = compile(&mut planner);
    planner.errors.is_empty().then_some(code)
}

pub fn compile_preview(
    program: &Program,
    compiled: &Compiled,
    event: EventId,
    optimisations: Optimisations,
) -> Option<PreviewCode> {
    compile_later(program, compiled, optimisations, |planner| planner.preview(event))
}

/// A routine that notes every clause of an event's head.
pub fn compile_why(
    program: &Program,
    compiled: &Compiled,
    event: EventId,
    optimisations: Optimisations,
) -> Option<Kernel> {
    compile_later(program, compiled, optimisations, |planner| {
        planner.routine(program[event].span, |lowering| lowering.event_why(event))
    })
}

/// The same for an option's conditions.
pub fn compile_option_why(
    program: &Program,
    compiled: &Compiled,
    (event, option): (EventId, usize),
    optimisations: Optimisations,
) -> Option<Kernel> {
    compile_later(program, compiled, optimisations, |planner| {
        let option = &planner.program[event].options[option];
        planner.routine(option.span, |lowering| lowering.option_why(event, option))
    })
}

/// A routine that tells a decision's story before it has run.
pub fn compile_offer(
    program: &Program,
    compiled: &Compiled,
    event: EventId,
    optimisations: Optimisations,
) -> Option<Kernel> {
    compile_later(program, compiled, optimisations, |planner| {
        planner.routine(program[event].span, |lowering| lowering.event_offer(event))
    })
}

/// A decision without `do` has paid nothing when its choice starts to wait, so its head must still hold at the answer.
fn is_rechecked(event: &Event) -> bool {
    event.is_decision && event.effects.is_empty()
}

fn hides(condition: &Condition) -> bool {
    matches!(condition.kind, ConditionKind::Shown | ConditionKind::Row)
}

impl<'a> Planner<'a> {
    pub(super) fn event(&mut self, id: EventId) -> EventCode {
        let event = &self.program[id];
        let (span, kept) = (event.span, lower::kept_locals(event));
        let Topics { scheduled, waiting } = self.marks.topics[id.index()];
        let chance = self.constant_chance(id);
        let is_polled = matches!(event.timing, Timing::Every(cadence) if cadence != Cadence::OnStart);
        let poll = event
            .table
            .filter(|_| is_polled && event.row.is_none())
            .map(|table| self.poll(id, table, chance));
        let is_checked = event.weight.is_some() || event.is_decision || is_polled && poll.is_none();
        let may_hide =
            event.is_decision && event.head.iter().any(|it| matches!(it, HeadClause::When(it) if hides(it)));
        let first_roll = chance.or(event.most_chance).filter(|_| is_polled);
        let options = event.options.iter().map(|option| OptionCode {
            gate: self.routine(option.span, |lowering| lowering.option_gate(id, option)),
            draw_site: lower::draw_site(self.program, event, Some(option)),
            shown: option
                .conditions
                .iter()
                .any(hides)
                .then(|| self.routine(option.span, |l| l.option_shown(id, option))),
            label: self.routine(option.span, |lowering| lowering.option_label(id, option)),
            body: self.routine(option.span, |lowering| lowering.option_body(id, option)),
            why: OnceLock::new(),
        });
        EventCode {
            options: options.collect(),
            run: self.routine(span, |lowering| lowering.event_run(id)),
            check: is_checked
                .then(|| self.routine(span, |lowering| lowering.event_check(id, first_roll, Part::Whole))),
            targets: (!event.targets.is_empty()).then(|| TargetCode {
                candidates: self.routine(span, |lowering| lowering.event_candidates(id)),
                check: self
                    .routine(span, |lowering| lowering.event_check(id, first_roll, Part::WithoutTargets)),
                shown: may_hide
                    .then(|| self.routine(span, |lowering| lowering.event_shown(id, Part::WithoutTargets))),
            }),
            shown: may_hide.then(|| self.routine(span, |lowering| lowering.event_shown(id, Part::Whole))),
            draw_site: lower::draw_site(self.program, event, None),
            story: self.routine(span, |lowering| lowering.event_story(id)),
            after: event.after.iter().map(|block| self.routine(span, |l| l.event_after(id, block))).collect(),
            otherwise: event
                .otherwise
                .as_ref()
                .map(|block| self.routine(span, |l| l.event_otherwise(id, block))),
            recheck: (waiting.is_some() && is_rechecked(event))
                .then(|| self.routine(span, |l| l.event_recheck(id))),
            missing_lets: (waiting.is_some() && kept.len() > event.params)
                .then(|| self.routine(span, |l| l.event_missing_lets(id))),
            preview: OnceLock::new(),
            why: OnceLock::new(),
            offer: OnceLock::new(),
            kept,
            scheduled,
            waiting,
            poll,
        }
    }

    fn preview(&mut self, id: EventId) -> PreviewCode {
        let event = &self.program[id];
        let slots = slot::KEPT + lower::kept_locals(event).len() as u32;
        let mut routine = |lower: &dyn Fn(&mut Lowering<'_, 'a>) -> Node| {
            self.routine(event.span, |lowering| lowering.for_preview(slots, lower))
        };
        let options = event.options.iter().map(|option| PreviewOption {
            gate: routine(&|lowering| lowering.option_gate(id, option)),
            label: routine(&|lowering| lowering.option_label(id, option)),
            body: routine(&|lowering| lowering.option_body(id, option)),
        });
        PreviewCode {
            options: options.collect(),
            run: routine(&|lowering| lowering.event_run(id)),
            story: routine(&|lowering| lowering.event_story(id)),
            after: event
                .after
                .iter()
                .map(|block| routine(&|lowering| lowering.event_after(id, block)))
                .collect(),
        }
    }

    /// Such a chance is rolled before a polled head, which so can fault only where it comes up. One with factors
    /// has its bound rolled first, even if their conditions fold.
    fn constant_chance(&mut self, id: EventId) -> Option<f64> {
        let event = &self.program[id];
        let is_plain = matches!(event.timing, Timing::Every(_)) && event.most_chance.is_none();
        let chance = event.chance.as_ref().filter(|_| is_plain)?;
        let mut value = Lowering::new(self, Mode::Rows).event_chance(id, chance);
        fold::fold(&mut value);
        // The head's other `let`s may still stand before it.
        value
            .args
            .last()
            .filter(|_| value.kind == Kind::Sequence)
            .unwrap_or(&value)
            .constant()
            .map(f64::from_bits)
    }

    fn poll(&mut self, id: EventId, table: TableId, chance: Option<f64>) -> Poll {
        /// Above this chance, picking rows out costs more than it saves.
        const MOST_PREFILTERED: f64 = 0.1;
        let (event, mut odds) = (&self.program[id], None);
        let unit = self.lower(Mode::Rows, event.span, |lowering| lowering.event_poll(id, chance, &mut odds));
        // A computed chance is rolled after the head, so rows may be left out only if that cannot fault.
        let bound = chance
            .or(event.most_chance)
            .or_else(|| ranges::upper_bound(&unit.tree.root, odds?, &self.schema));
        let prefilter =
            bound.filter(|&bound| self.optimisations.has(Pass::ChancePrefilter) && bound <= MOST_PREFILTERED);
        let scan = Some(Scan { table, most_rows_run: prefilter.is_none() });
        let sweep = self.sweep(table, &self.optimised(Unit { scan, ..unit }));
        Poll { sweep, prefilter: prefilter.map(|chance| (lower::chance_site(self.program, event), chance)) }
    }
}
