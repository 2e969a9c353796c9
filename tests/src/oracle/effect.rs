//! Changes to the world: at once, or as the messages and requests of a rule.

use fief_lang::program::{TemplateId, Timing};
use fief_lang::source::Span;
use fief_stdlib::arithmetic::fit;
use fief_stdlib::{FaultKind, Op};
use fief_store::{ColumnId, Entity, Shape, TableId, ValueType, VariableId, Word};
use indexmap::IndexMap;

use super::event::{Attempt, Cause};
use super::{Oracle, Scope};

/// A place for one value, with its owner and its key.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Single {
    Cell(ColumnId, Word),
    Variable(VariableId, Word),
    Entry(VariableId, Word, Word),
}

#[derive(Clone, Copy)]
pub struct Change {
    pub combine: Option<Op>,
    pub value: Word,
    pub until: Option<Word>,
}

pub enum Effect {
    Write(Single, Change),
    Insert(VariableId, Word, Word),
    Delete(VariableId, Word, Word),
    Clear(VariableId, Word),
    Spawn(TableId, Option<TemplateId>, Vec<(ColumnId, Word)>),
    Remove(TableId, Word),
    Unpair(TableId, [Word; 2]),
    /// With the date on which it is due.
    Fire(Word, Attempt),
    Log(Word),
}

pub type Sent = (Effect, Span);

/// A place's value while its messages arrive. An int's is exact.
struct Pending {
    value: i128,
    until: Option<Word>,
    last: Span,
}

impl Oracle<'_> {
    pub(super) fn is_grouping(&self, column: ColumnId) -> bool {
        self.program.schema()[self.program.schema()[column].table].grouped_by == Some(column)
    }

    /// Gives a spawn's entity, if it is made at once.
    pub(super) fn cause(&mut self, effect: Effect, is_own: bool, span: Span) -> Word {
        match effect {
            _ if is_own || self.snapshot.is_none() => return self.carry_out(effect, span),
            Effect::Write(Single::Cell(column, _), _) if self.is_grouping(column) => {
                self.requests.push((effect, span))
            }
            Effect::Write(..) | Effect::Insert(..) | Effect::Delete(..) | Effect::Clear(..) => {
                self.sent.push((effect, span))
            }
            _ => self.requests.push((effect, span)),
        }
        0
    }

    /// A place's type, value and timer.
    fn read(&self, place: Single) -> (ValueType, Word, Option<Word>) {
        let (schema, world) = (self.program.schema(), &self.world);
        let ty_of = |variable: VariableId| match schema[variable].shape {
            Shape::Single(value) | Shape::Map { value, .. } => value,
            Shape::List(table) => ValueType::Entity(table),
        };
        match place {
            Single::Cell(column, owner) => (schema[column].ty, world.get(column, owner), None),
            Single::Variable(id, owner) => {
                (ty_of(id), world.held(id, owner).value, world.held(id, owner).until)
            }
            Single::Entry(map, owner, key) => (ty_of(map), world.entry(map, owner, key), None),
        }
    }

    fn write(&mut self, place: Single, value: Word, until: Option<Word>) {
        match place {
            Single::Cell(column, owner) => self.world.set(column, owner, value),
            Single::Variable(variable, owner) => self.world.set_variable(variable, owner, value, until),
            Single::Entry(map, _, key) if self.world.is_nobody(map, key) => {}
            Single::Entry(map, owner, key) => {
                let value = self.world.admitted(map, self.read(place).0, value);
                self.world.change(map, owner, |held| {
                    held.entries.retain(|entry| entry.0 != key);
                    held.entries.extend((value != 0).then_some((key, value)));
                });
            }
        }
    }

    /// `None` if the place must keep its value.
    fn changed(&mut self, ty: ValueType, old: Word, change: Change, span: Span) -> Option<Word> {
        let new = change.combine.map_or(change.value, |op| self.apply(op, &[old, change.value], span));
        if ty == ValueType::Num && !f64::from_bits(new).is_finite() {
            self.fault(span, FaultKind::StoredNotFinite);
            return None;
        }
        Some(new)
    }

    pub(super) fn carry_out(&mut self, effect: Effect, span: Span) -> Word {
        match effect {
            Effect::Write(place, change) => {
                let (ty, old, until) = self.read(place);
                if let Some(new) = self.changed(ty, old, change, span) {
                    self.write(place, new, change.combine.map_or(change.until, |_| until));
                }
            }
            Effect::Insert(list, _, member) if self.world.is_nobody(list, member) => {}
            Effect::Insert(list, owner, member) => self.world.change(list, owner, |held| {
                held.entries.extend((!held.entries.contains(&(member, 0))).then_some((member, 0)));
            }),
            Effect::Delete(variable, owner, member) => {
                let mut entries = self.world.held(variable, owner).entries;
                let is_nobody = |member| self.world.is_nobody(variable, member);
                entries.retain(|entry| entry.0 != member && !(is_nobody(member) && is_nobody(entry.0)));
                self.world.change(variable, owner, |held| held.entries = entries);
            }
            Effect::Clear(variable, owner) => self.world.change(variable, owner, |held| held.entries.clear()),
            Effect::Spawn(table, template, fields) => return self.make_row(table, template, fields, span),
            Effect::Remove(table, entity) => self.start_leaving(table, entity),
            Effect::Unpair(table, ends) => self.start_leaving(table, self.world.pair(table, ends)),
            Effect::Fire(due, attempt) => self.fire(due, attempt),
            Effect::Log(text) => self.log.push(format!("{} {}", self.today, self.text(text))),
        }
        0
    }

    pub(super) fn start_leaving(&mut self, table: TableId, entity: Word) {
        if let Some(row) = self.world.row_mut(table, entity).filter(|row| !row.is_leaving) {
            row.is_leaving = true;
            self.leaving.push((table, entity));
        }
    }

    /// The end of a stage. A place's range is applied once, after its last message.
    pub(super) fn deliver(&mut self) {
        let mut places: IndexMap<Single, Pending> = IndexMap::new();
        for (effect, span) in std::mem::take(&mut self.sent) {
            if let Effect::Write(place, Change { value, .. }) = effect
                && self.read(place).0 == ValueType::Num
                && !f64::from_bits(value).is_finite()
            {
                self.fault(span, FaultKind::StoredNotFinite);
                continue;
            }
            let Effect::Write(place @ (Single::Cell(..) | Single::Variable(..)), change) = effect else {
                self.carry_out(effect, span);
                continue;
            };
            let (ty, stored, until) = self.read(place);
            let pending =
                places.entry(place).or_insert(Pending { value: (stored as i64).into(), until, last: span });
            let amount = i128::from(change.value as i64);
            match change.combine {
                Some(Op::AddInt) => pending.value += amount,
                Some(Op::SubInt) => pending.value -= amount,
                _ => {
                    let old = if change.combine.is_some() { self.fitted(pending) } else { 0 };
                    let Some(new) = self.changed(ty, old, change, span) else { continue };
                    pending.value = (new as i64).into();
                    if change.combine.is_none_or(|op| new == 0 && op != Op::AddNum && op != Op::SubNum) {
                        pending.until = change.until;
                    }
                }
            }
            pending.last = span;
        }
        for (place, pending) in places {
            let value = self.fitted(&pending);
            self.write(place, value, pending.until);
        }
    }

    fn fitted(&mut self, pending: &Pending) -> Word {
        let (value, fault) = fit(pending.value);
        fault.into_iter().for_each(|kind| self.fault(pending.last, kind));
        value as Word
    }

    fn make_row(
        &mut self,
        table: TableId,
        template: Option<TemplateId>,
        mut fields: Vec<(ColumnId, Word)>,
        span: Span,
    ) -> Word {
        let (program, schema) = (self.program, self.program.schema());
        fields.retain(|&(column, value)| {
            self.changed(schema[column].ty, 0, Change { combine: None, value, until: None }, span).is_some()
        });
        if let Some(relation) = schema[table].relation() {
            let links = [relation.from, relation.to];
            let mut ends = links.map(|link| fields.iter().find(|field| field.0 == link).unwrap().1);
            fields.retain(|field| !links.contains(&field.0));
            if links
                .iter()
                .zip(ends)
                .any(|(&link, end)| !self.world.exists(schema[link].target().unwrap(), end))
            {
                return 0;
            }
            if let pair @ 1.. = self.world.pair(table, ends) {
                fields.into_iter().for_each(|(column, value)| self.world.set(column, pair, value));
                return pair;
            }
            if relation.symmetric {
                ends.sort_by_key(|&end| Entity(end).seat());
            }
            fields.extend(links.into_iter().zip(ends));
        }
        let before = self.world.tables[table.index()].clone();
        let entity = self.world.seat(table);
        fields.iter().for_each(|&(column, value)| self.world.set(column, entity, value));
        for &column in
            schema[table].columns.iter().filter(|&&column| fields.iter().all(|field| field.0 != column))
        {
            let (table_name, name) = (&*schema[table].name, &*schema[column].name);
            let of_template = template.and_then(|id| {
                Some((&program[id], program[id].fields.iter().find(|field| field.0 == column)?))
            });
            let (names, formula) = match (of_template, &program.defaults[column.index()]) {
                (Some((template, (_, formula))), _) => {
                    (vec!["template", table_name, &template.name, name], formula)
                }
                (None, Some(formula)) => (vec!["column", table_name, name], formula),
                (None, None) => continue,
            };
            let mut scope = Scope { is_default: true, ..self.scope(&names, 0, Some(table), entity) };
            let Ok(value) = self.value(&formula.value, &mut scope) else {
                self.world.tables[table.index()] = before;
                return 0;
            };
            let change = Change { combine: None, value, until: None };
            self.carry_out(Effect::Write(Single::Cell(column, entity), change), formula.value.span);
        }
        for event in self.events_with(&Timing::OnSpawn, table) {
            self.queue.push_back(Attempt { event, owner: entity, args: vec![], cause: Cause::Hook });
        }
        entity
    }
}
