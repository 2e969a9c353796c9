//! The faults that a world has met.

use fief_lang::source::{FileId, Span};
use fief_stdlib::FaultKind;
use fief_store::{TableId, ValueType};
use indexmap::IndexMap;

use super::State;
use crate::exec::blocks::lock;
use crate::exec::{Mail, Subject};
use crate::types::Fault;

#[derive(Clone, Default)]
pub struct Faults {
    /// In the order first met.
    pub records: IndexMap<(Span, FaultKind), Fault>,
    /// The place of the last missing value or row.
    pub last_missing: Option<Span>,
}

impl State {
    #[cold]
    pub fn raise(&mut self, span: Span, kind: FaultKind, subject: Subject, count: u64) -> &mut Fault {
        let said = matches!(kind, FaultKind::HostFailed | FaultKind::FormulaFailed)
            .then(|| lock(&self.context.host_errors).remove(&span));
        if !self.faults.records.contains_key(&(span, kind)) {
            let entity = subject.map(|(table, entity)| self.print(entity.0, ValueType::Entity(table)));
            let (place, date) = (self.sources.place(span), self.today());
            let message = said.flatten().map_or(kind.to_string(), |said| format!("{kind}: {said}"));
            self.faults.records.insert((span, kind), Fault { place, message, entity, date, count: 0 });
        }
        if matches!(kind, FaultKind::MissingRow | FaultKind::MissingValue | FaultKind::NotCounted) {
            self.faults.last_missing = Some(span);
        }
        let fault = &mut self.faults.records[&(span, kind)];
        fault.count = fault.count.saturating_add(count);
        fault
    }

    pub(super) fn raise_mailed(&mut self, mail: &Mail, table: Option<TableId>) {
        for outbox in mail.iter() {
            for &(span, kind, entity, count) in &outbox.faults {
                self.raise(span, kind, table.map(|table| (table, entity)), count);
            }
        }
    }

    /// Evaluated code is not kept, so the faults in it are counted by line, as their places tell them apart.
    pub fn forget_evaluated_places(&mut self) {
        const FORGOTTEN: FileId = FileId(u32::MAX);
        let is_evaluated = |span: Span| span.file > self.host_span.file && span.file != FORGOTTEN;
        let records = &mut self.faults.records;
        if !records.keys().any(|&(span, _)| is_evaluated(span)) {
            return;
        }
        for ((mut span, kind), fault) in std::mem::take(records) {
            if is_evaluated(span) {
                span = Span { file: FORGOTTEN, start: self.sources.position(span).line, end: 0 };
            }
            let count = fault.count;
            records.entry((span, kind)).and_modify(|known| known.count += count).or_insert(fault);
        }
    }
}
