//! The faults that a world has met.

use std::fmt;

use fief_lang::source::{FileId, Span};
use fief_stdlib::FaultKind;
use fief_store::{Entity, TableId, ValueType, Word};
use indexmap::IndexMap;

use crate::game::{Game, Mail};
use crate::machine::{Frame, printed};
use crate::records::Date;

/// The entity that meets a fault, unless the world itself does.
pub type Culprit = Option<(TableId, Entity)>;

/// In the order first met.
pub type Faults = IndexMap<(Span, FaultKind), Fault>;

/// Something that went wrong at one place in a running script. The game went on.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Fault {
    /// As `file:line`.
    pub place: String,
    /// What happened, and what was done about it.
    pub message: String,
    /// The first entity that met it, as a script would name it.
    pub entity: Option<String>,
    /// The day on which it was first met.
    pub date: Date,
    /// How often it was met.
    pub count: u64,
}

impl Fault {
    pub(crate) fn circumstances(&self) -> String {
        let times = if self.count == 1 { "once,".into() } else { format!("{} times, first", self.count) };
        let by = self.entity.as_ref().map_or(String::new(), |entity| format!(" by {entity}"));
        format!("met {times}{by} on {}", self.date)
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}: fault: {} ({})", self.place, self.message, self.circumstances())
    }
}

/// A panic has ended a call in the middle, so the world is in no state that its scripts could have reached.
#[derive(Clone, Copy, Debug)]
pub struct HalfPlayed;

impl fmt::Display for HalfPlayed {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a panic has left the world half-played; load a save, or go on with an earlier clone")
    }
}

impl std::error::Error for HalfPlayed {}

impl Game {
    /// Evaluated code is not kept, so the faults in it are counted by line, as their places tell them apart.
    pub fn forget_evaluated_places(&mut self) {
        const FORGOTTEN: FileId = FileId(u32::MAX);
        let is_evaluated = |span: Span| span.file > self.host_span.file && span.file != FORGOTTEN;
        if !self.faults.keys().any(|&(span, _)| is_evaluated(span)) {
            return;
        }
        for ((mut span, kind), fault) in std::mem::take(&mut self.faults) {
            if is_evaluated(span) {
                span = Span { file: FORGOTTEN, start: self.sources.position(span).line, end: 0 };
            }
            let count = fault.count;
            self.faults.entry((span, kind)).and_modify(|known| known.count += count).or_insert(fault);
        }
    }

    #[cold]
    pub fn fault(&mut self, span: Span, kind: FaultKind, culprit: Culprit, count: u64) -> &mut Fault {
        let said = (kind == FaultKind::HostFailed)
            .then(|| crate::blocks::lock(&self.facts.host_errors).remove(&span));
        if !self.faults.contains_key(&(span, kind)) {
            let entity = culprit.map(|(table, entity)| self.print(entity.0, ValueType::Entity(table)));
            let (place, date) = (self.sources.place(span), Date(self.facts.today));
            let message = said.flatten().map_or(kind.to_string(), |said| format!("{kind}: {said}"));
            self.faults.insert((span, kind), Fault { place, message, entity, date, count: 0 });
        }
        if matches!(kind, FaultKind::MissingRow | FaultKind::MissingValue | FaultKind::NotCounted) {
            self.last_missing = Some(span);
        }
        let fault = &mut self.faults[&(span, kind)];
        fault.count = fault.count.saturating_add(count);
        fault
    }

    /// Takes the faults of a routine's one lane.
    #[inline]
    pub fn file_faults(&mut self, frame: &mut Frame, culprit: Culprit) {
        frame.faults.iter().for_each(|met| _ = self.fault(met.span, met.kind, culprit, met.count));
        frame.faults.clear();
    }

    pub fn file_mailed_faults(&mut self, mail: &Mail, table: Option<TableId>) {
        for outbox in mail.iter() {
            for &(span, kind, entity, count) in &outbox.faults {
                self.fault(span, kind, table.map(|table| (table, entity)), count);
            }
        }
    }

    pub fn print(&self, value: Word, ty: ValueType) -> String {
        printed(&self.store, value, ty)
    }
}
