//! `why`: works out each clause of an event's head, and keeps the parts of each.

mod notes;

use std::sync::Arc;

use fief_lang::bytecode::{Effect, Kernel, Note};
use fief_lang::plan;
use fief_lang::program::{ConditionKind, Event, EventId, HeadClause};
use fief_lang::source::Span;
use fief_stdlib::FaultKind;
use fief_store::{Entity, Word};

use crate::content::Loaded;
use crate::exec::{Effects, Engine, Origin, Subject};
use crate::sim::events::{
    Cause, Events, Occasion, Refusal, admit, check_finite, condition_text, players_reason,
};
use crate::sim::{Play, State};
use crate::types::{Explanation, ExplanationKind, Value};
pub use notes::Notes;

/// A clause of the head, or after those the chance, as far as it has been worked out.
struct Clause {
    position: usize,
    /// The positions of the `let`s that it uses.
    lets: Arc<[usize]>,
    notes: Notes,
    reason: Option<String>,
    has_fault: bool,
}

/// A world that takes notes.
struct Noting<'a, 'b> {
    play: &'a mut Play<'b>,
    clauses: &'a mut Vec<Clause>,
}

impl Effects for Noting<'_, '_> {
    fn engine(&mut self) -> Engine<'_> {
        self.play.engine()
    }

    fn sees_every_write(&self) -> bool {
        true
    }

    fn apply(&mut self, effect: &Effect, args: &[Word], origin: Origin) -> Word {
        match (effect, self.clauses.last_mut()) {
            (&Effect::Note(Note::Start(position, ref lets)), _) => {
                let (lets, notes) = (lets.clone(), Notes::default());
                self.clauses.push(Clause { position, lets, notes, reason: None, has_fault: false });
            }
            (Effect::Note(Note::Reason), Some(clause)) => {
                clause.reason = Some(self.play.state.read(args[0], origin));
            }
            (Effect::Note(note), Some(clause)) => clause.notes.add(note, args, origin, self.play.state),
            _ => return self.play.apply(effect, args, origin),
        }
        0
    }

    fn begin(&mut self, _: EventId, _: &[Entity]) {
        unreachable!("a head starts no event")
    }

    fn raise(&mut self, _: Span, _: FaultKind, _: Subject, _: u64) {
        self.clauses.last_mut().into_iter().for_each(|clause| clause.has_fault = true);
    }
}

fn code_of(content: &Loaded, event: EventId) -> Option<&Kernel> {
    let compile = || plan::compile_why(content.program(), &content.compiled, event, content.optimisations);
    content.compiled[event].why.get_or_init(|| compile().map(Box::new)).as_deref()
}

/// Each clause of the head, and whether anything else stops the event.
pub fn of_head(
    events: &mut Events,
    play: &mut Play,
    occasion: &mut Occasion,
) -> (Vec<Explanation>, Result<bool, Refusal>) {
    let (content, id, mut clauses) = (play.content, occasion.event, vec![]);
    let outcome = events.looking(play, |events, play| {
        check_finite(content, id, occasion.kept())?;
        admit(play, occasion, Cause::Fired)?;
        let kernel = code_of(content, id).ok_or(Refusal::NoAnswer)?;
        events.call_routine_by(play, kernel, occasion, None, |play, invocation| {
            invocation.run(&mut Noting { play, clauses: &mut clauses })
        })
    });
    (explain_clauses(&content.program()[id], None, clauses, play.state), outcome)
}

pub fn of_event(events: &mut Events, play: &mut Play, mut occasion: Occasion) -> Explanation {
    let (content, id, (mut parts, outcome)) =
        (play.content, occasion.event, of_head(events, play, &mut occasion));
    if matches!(outcome, Err(Refusal::RanOnce | Refusal::CoolingDown | Refusal::Waiting)) {
        parts.clear();
    }
    let stopped = parts.iter().find(|part| part.kind == ExplanationKind::Condition && !part.holds());
    let reason = match &outcome {
        Err(Refusal::NoAnswer) if code_of(content, id).is_none() => {
            Some("it is nested too deep to explain".into())
        }
        Err(Refusal::OwnerGone | Refusal::KeptGone(_)) => {
            Some("it names nobody, or an entity that is leaving".into())
        }
        Err(refusal) => Some(players_reason(content, play.state, id, refusal)),
        Ok(_) => stopped.and_then(|part| part.reason.clone()),
    };
    let can_run = outcome.is_ok() && stopped.is_none();
    Explanation {
        kind: ExplanationKind::Event,
        label: play.name_event(id, occasion.owner()),
        value: Some(Value::Flag(can_run)),
        printed: can_run.to_string(),
        reason,
        parts,
    }
}

/// Each condition of one of a waiting choice's options.
pub fn of_option(
    events: &mut Events,
    play: &mut Play,
    occasion: &mut Occasion,
    option: usize,
) -> Vec<Explanation> {
    let (content, id, mut clauses) = (play.content, occasion.event, vec![]);
    let compile = || {
        plan::compile_option_why(content.program(), &content.compiled, (id, option), content.optimisations)
    };
    if let Some(kernel) = content.compiled[id].options[option].why.get_or_init(|| compile().map(Box::new)) {
        let _ = events.looking(play, |events, play| {
            events.call_routine_by(play, kernel, occasion, Some(option), |play, invocation| {
                invocation.run(&mut Noting { play, clauses: &mut clauses })
            })
        });
    }
    explain_clauses(&content.program()[id], Some(option), clauses, play.state)
}

/// A fault after a condition has failed means that the clause needed that as its guard.
fn explain_clauses(
    event: &Event,
    option: Option<usize>,
    clauses: Vec<Clause>,
    state: &State,
) -> Vec<Explanation> {
    let (mut parts, mut unreached, mut has_stopped) = (vec![], vec![], false);
    for Clause { position, lets, notes, reason, has_fault } in clauses {
        let is_reached = !(has_stopped && has_fault || lets.iter().any(|used| unreached.contains(used)));
        let found = notes.finish(state).filter(|_| is_reached);
        unreached.extend(found.is_none().then_some(position));
        let (kind, label) = match event.head.get(position) {
            _ if let Some(option) = option => {
                has_stopped |= !found.as_ref().is_some_and(Explanation::holds);
                (
                    ExplanationKind::Condition,
                    condition_text(state, event, &event.options[option].conditions[position]),
                )
            }
            Some(HeadClause::When(condition)) => {
                let holds = found.as_ref().is_some_and(Explanation::holds);
                has_stopped |= !holds;
                if holds && matches!(condition.kind, ConditionKind::Row | ConditionKind::Target) {
                    continue;
                }
                (ExplanationKind::Condition, condition_text(state, event, condition))
            }
            Some(HeadClause::Let(local, _)) => {
                (ExplanationKind::Value, format!("let {}", event.locals[local.index()].name))
            }
            None => (ExplanationKind::Value, "its chance at each check".into()),
        };
        parts.push(match found {
            Some(found) => Explanation { label, reason, ..found },
            None => {
                Explanation { kind, label, value: None, printed: String::new(), reason: None, parts: vec![] }
            }
        });
    }
    parts
}
