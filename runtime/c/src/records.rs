//! What a world tells its host, laid out for C.

use std::ffi::c_char;

use fief::{
    Candidate, Change, Changes, Choice, ChoiceOption, Decision, Explanation, ExplanationKind, Fault, Line,
    Preview, PreviewKind,
};

use crate::owners::Arena;
use crate::values::{FiefDate, FiefEntity, FiefNamed, FiefValue};

#[repr(C)]
pub struct FiefLine {
    pub text: *const c_char,
    pub date: FiefDate,
}

#[repr(C)]
pub struct FiefFault {
    /// As `file:line`.
    pub place: *const c_char,
    pub message: *const c_char,
    pub count: u64,
    pub date: FiefDate,
}

#[repr(C)]
pub enum FiefExplanationKind {
    Event,
    Condition,
    Factor,
    Value,
    /// What one member adds to a sum.
    Member,
    OtherMembers,
}

/// A value or a condition, with all that it was worked out from.
#[repr(C)]
pub struct FiefExplanation {
    pub kind: FiefExplanationKind,
    /// A piece of the script, or a name.
    pub label: *const c_char,
    /// A flag for an event, a condition or a factor. None if it was not reached.
    pub value: FiefValue,
    /// Who a member is.
    pub member: FiefValue,
    /// Why it fails, or null.
    pub reason: *const c_char,
    pub parts: *const FiefExplanation,
    pub part_count: usize,
}

#[repr(C)]
pub struct FiefOption {
    /// For `fief_answer`.
    pub name: *const c_char,
    pub label: *const c_char,
    /// Why it cannot be taken, or null.
    pub closed: *const c_char,
    pub clauses: *const FiefNamed,
    pub clause_count: usize,
    pub conditions: *const FiefExplanation,
    pub condition_count: usize,
}

#[repr(C)]
pub struct FiefChoice {
    /// It survives a save and load.
    pub id: u64,
    pub event: *const c_char,
    pub title: *const c_char,
    pub text: *const c_char,
    pub subject: FiefEntity,
    pub asked: FiefEntity,
    pub timeout: FiefDate,
    pub clauses: *const FiefNamed,
    pub clause_count: usize,
    pub options: *const FiefOption,
    pub option_count: usize,
}

/// One with targets has its words and conditions only from `fief_decision`.
#[repr(C)]
pub struct FiefDecision {
    pub name: *const c_char,
    pub title: *const c_char,
    pub text: *const c_char,
    /// Why it cannot be taken, or null.
    pub closed: *const c_char,
    /// The day on which its cooldown ends.
    pub cooldown: FiefDate,
    pub target_count: usize,
    pub clauses: *const FiefNamed,
    pub clause_count: usize,
    pub conditions: *const FiefExplanation,
    pub condition_count: usize,
}

#[repr(C)]
pub struct FiefCandidate {
    /// The arguments of a `FiefFiring`.
    pub targets: *const FiefNamed,
    pub target_count: usize,
    /// Why it cannot be taken, or null.
    pub closed: *const c_char,
}

/// A list's member is a key, whose values are flags. A value that a preview must not show is none.
#[repr(C)]
pub struct FiefChange {
    pub entity: FiefEntity,
    pub field: *const c_char,
    pub key: FiefValue,
    pub before: FiefValue,
    pub after: FiefValue,
    /// What a number gains, or NaN.
    pub amount: f64,
    pub until: FiefDate,
}

#[repr(C)]
pub struct FiefChanges {
    pub spawned: *const FiefEntity,
    pub spawned_count: usize,
    pub removed: *const FiefEntity,
    pub removed_count: usize,
    pub written: *const FiefChange,
    pub written_count: usize,
}

/// Each says which fields of a `FiefPreview` it uses.
#[repr(C)]
pub enum FiefPreviewKind {
    Event,
    /// `words`: why it cannot run.
    Refused,
    /// `words`: a line of its title or text.
    Story,
    /// `name`, `words`, `odds` and `closed`.
    Option,
    /// `odds`.
    Outcome,
    /// `changes`.
    Changes,
    /// `name`: the table. `cells`, and `date` if it runs out.
    Spawn,
    /// `entity`.
    Removal,
    /// `name`: the event. `entity`, and `date` if it is for later.
    Fire,
    /// `words`.
    Told,
    /// `words`.
    Log,
    Other,
}

/// A line of what `preview` prints, with its meaning and the lines below it.
#[repr(C)]
pub struct FiefPreview {
    pub kind: FiefPreviewKind,
    pub date: FiefDate,
    /// The whole line.
    pub text: *const c_char,
    pub name: *const c_char,
    pub words: *const c_char,
    pub closed: *const c_char,
    /// From 0 to 1, or NaN.
    pub odds: f64,
    pub entity: FiefEntity,
    pub changes: *const FiefChange,
    pub change_count: usize,
    pub cells: *const FiefNamed,
    pub cell_count: usize,
    pub parts: *const FiefPreview,
    pub part_count: usize,
}

impl FiefLine {
    pub fn of(line: &Line, arena: &mut Arena) -> FiefLine {
        FiefLine { text: arena.text(&line.text), date: FiefDate::of(line.date) }
    }
}

impl FiefFault {
    pub fn of(fault: &Fault, arena: &mut Arena) -> FiefFault {
        let (place, message) = (arena.text(&fault.place), arena.text(&fault.message));
        FiefFault { place, message, count: fault.count, date: FiefDate::of(Some(fault.date)) }
    }
}

impl FiefExplanation {
    pub fn of(it: &Explanation, arena: &mut Arena) -> FiefExplanation {
        let (kind, member) = match &it.kind {
            ExplanationKind::Event => (FiefExplanationKind::Event, None),
            ExplanationKind::Condition => (FiefExplanationKind::Condition, None),
            ExplanationKind::Factor => (FiefExplanationKind::Factor, None),
            ExplanationKind::Member(member) => (FiefExplanationKind::Member, Some(member)),
            ExplanationKind::OtherMembers(_) => (FiefExplanationKind::OtherMembers, None),
            _ => (FiefExplanationKind::Value, None),
        };
        FiefExplanation {
            kind,
            label: arena.text(&it.label),
            value: FiefValue::within(it.value.as_ref(), arena),
            member: FiefValue::within(member, arena),
            reason: arena.optional_text(it.reason.as_deref()),
            parts: arena.each(&it.parts, FiefExplanation::of),
            part_count: it.parts.len(),
        }
    }
}

impl FiefOption {
    fn of(it: &ChoiceOption, arena: &mut Arena) -> FiefOption {
        FiefOption {
            name: arena.text(&it.name),
            label: arena.text(&it.label),
            closed: arena.optional_text(it.closed.as_deref()),
            clauses: arena.each(&it.clauses, FiefNamed::of),
            clause_count: it.clauses.len(),
            conditions: arena.each(&it.conditions, FiefExplanation::of),
            condition_count: it.conditions.len(),
        }
    }
}

impl FiefChoice {
    pub fn of(it: &Choice, arena: &mut Arena) -> FiefChoice {
        FiefChoice {
            id: it.id,
            event: arena.text(&it.event),
            title: arena.text(&it.title),
            text: arena.text(&it.text),
            subject: FiefEntity::of(it.subject),
            asked: FiefEntity::of(it.asked),
            timeout: FiefDate::of(Some(it.timeout)),
            clauses: arena.each(&it.clauses, FiefNamed::of),
            clause_count: it.clauses.len(),
            options: arena.each(&it.options, FiefOption::of),
            option_count: it.options.len(),
        }
    }
}

impl FiefDecision {
    pub fn of(it: &Decision, arena: &mut Arena) -> FiefDecision {
        FiefDecision {
            name: arena.text(&it.name),
            title: arena.text(&it.title),
            text: arena.text(&it.text),
            closed: arena.optional_text(it.closed.as_deref()),
            cooldown: FiefDate::of(it.cooldown),
            target_count: it.targets.len(),
            clauses: arena.each(&it.clauses, FiefNamed::of),
            clause_count: it.clauses.len(),
            conditions: arena.each(&it.conditions, FiefExplanation::of),
            condition_count: it.conditions.len(),
        }
    }
}

impl FiefCandidate {
    pub fn of(it: &Candidate, arena: &mut Arena) -> FiefCandidate {
        let (targets, closed) =
            (arena.each(&it.targets, FiefNamed::of), arena.optional_text(it.closed.as_deref()));
        FiefCandidate { targets, target_count: it.targets.len(), closed }
    }
}

impl FiefChange {
    fn of(it: &Change, arena: &mut Arena) -> FiefChange {
        let [key, before, after] =
            [&it.key, &it.before, &it.after].map(|value| FiefValue::within(value.as_ref(), arena));
        let (entity, field, until) =
            (FiefEntity::of(it.entity), arena.text(&it.field), FiefDate::of(it.until));
        FiefChange { entity, field, key, before, after, amount: it.amount.unwrap_or(f64::NAN), until }
    }
}

impl FiefChanges {
    pub fn of(it: &Changes, arena: &mut Arena) -> FiefChanges {
        let [spawned, removed] =
            [&it.spawned, &it.removed].map(|all| arena.each(all, |&it, _| FiefEntity::of(Some(it))));
        FiefChanges {
            spawned,
            spawned_count: it.spawned.len(),
            removed,
            removed_count: it.removed.len(),
            written: arena.each(&it.written, FiefChange::of),
            written_count: it.written.len(),
        }
    }
}

impl FiefPreview {
    pub fn of(it: &Preview, arena: &mut Arena) -> FiefPreview {
        use FiefPreviewKind as Kind;
        let null = std::ptr::null();
        let plain = FiefPreview {
            kind: Kind::Other,
            date: FiefDate::default(),
            text: arena.text(&it.text),
            name: null,
            words: null,
            closed: null,
            odds: f64::NAN,
            entity: FiefEntity::default(),
            changes: null.cast(),
            change_count: 0,
            cells: null.cast(),
            cell_count: 0,
            parts: arena.each(&it.parts, FiefPreview::of),
            part_count: it.parts.len(),
        };
        match &it.kind {
            PreviewKind::Event => FiefPreview { kind: Kind::Event, ..plain },
            PreviewKind::Refused(words) => {
                FiefPreview { kind: Kind::Refused, words: arena.text(words), ..plain }
            }
            PreviewKind::Story(words) => FiefPreview { kind: Kind::Story, words: arena.text(words), ..plain },
            PreviewKind::Told(words) => FiefPreview { kind: Kind::Told, words: arena.text(words), ..plain },
            PreviewKind::Log(words) => FiefPreview { kind: Kind::Log, words: arena.text(words), ..plain },
            PreviewKind::Option { name, label, odds, closed, .. } => {
                let (name, words, closed) =
                    (arena.text(name), arena.text(label), arena.optional_text(closed.as_deref()));
                FiefPreview {
                    kind: Kind::Option,
                    name,
                    words,
                    closed,
                    odds: odds.unwrap_or(f64::NAN),
                    ..plain
                }
            }
            PreviewKind::Outcome(odds) => {
                FiefPreview { kind: Kind::Outcome, odds: odds.unwrap_or(f64::NAN), ..plain }
            }
            PreviewKind::Changes(all) => FiefPreview {
                kind: Kind::Changes,
                changes: arena.each(all, FiefChange::of),
                change_count: all.len(),
                ..plain
            },
            PreviewKind::Spawn { table, cells: all, until, .. } => {
                let cells = arena.each(all, |(name, value), arena| FiefNamed {
                    name: arena.text(name),
                    value: FiefValue::within(value.as_ref(), arena),
                });
                FiefPreview {
                    kind: Kind::Spawn,
                    name: arena.text(table),
                    cells,
                    cell_count: all.len(),
                    date: FiefDate::of(*until),
                    ..plain
                }
            }
            PreviewKind::Removal(entity) => {
                FiefPreview { kind: Kind::Removal, entity: FiefEntity::of(*entity), ..plain }
            }
            PreviewKind::Fire { event, on, date, .. } => FiefPreview {
                kind: Kind::Fire,
                name: arena.text(event),
                entity: FiefEntity::of(*on),
                date: FiefDate::of(*date),
                ..plain
            },
            _ => plain,
        }
    }
}
