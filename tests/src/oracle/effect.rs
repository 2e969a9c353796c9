//! Changes to the world: at once, or as the messages and requests of a rule.

use fief_lang::source::Span;
use fief_stdlib::arithmetic::fit;
use fief_stdlib::{FaultKind, Op};
use fief_store::{ColumnId, Shape, TableId, ValueType, VariableId, Word};
use indexmap::IndexMap;

use super::Oracle;
use super::event::Attempt;
use super::spawn::NewRow;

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
    Insert(VariableId, Word, Word, Option<Word>),
    Delete(VariableId, Word, Word),
    Clear(VariableId, Word),
    Spawn(NewRow),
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
            Single::Entry(map, owner, key) => {
                (ty_of(map), world.entry(map, owner, key), world.entry_timer(map, owner, key))
            }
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
                    held.set_timer(key, until);
                });
            }
        }
    }

    /// `None` if the place must keep its value.
    pub(super) fn changed(&mut self, ty: ValueType, old: Word, change: Change, span: Span) -> Option<Word> {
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
            Effect::Insert(list, _, member, _) if self.world.is_nobody(list, member) => {}
            Effect::Insert(list, owner, member, until) => self.world.change(list, owner, |held| {
                held.entries.extend((!held.entries.contains(&(member, 0))).then_some((member, 0)));
                held.set_timer(member, until);
            }),
            Effect::Delete(variable, owner, member) => {
                let mut entries = self.world.held(variable, owner).entries;
                let is_nobody = |member| self.world.is_nobody(variable, member);
                entries.retain(|entry| entry.0 != member && !(is_nobody(member) && is_nobody(entry.0)));
                self.world.change(variable, owner, |held| held.entries = entries);
            }
            Effect::Clear(variable, owner) => self.world.change(variable, owner, |held| held.entries.clear()),
            Effect::Spawn(row) => return self.make_row(row, span),
            Effect::Remove(table, entity) => self.start_leaving(table, entity),
            Effect::Unpair(table, ends) => self.start_leaving(table, self.world.pair(table, ends)),
            Effect::Fire(due, attempt) => self.fire(due, attempt),
            Effect::Log(text) => self.log.push(format!(
                "{} {}",
                self.today.printed(self.program.schema().calendar),
                self.text(text)
            )),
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
}
