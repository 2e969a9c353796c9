//! Savepoints: what is written after one can be rolled back, at a cost that follows what was written.
//!
//! It covers what an event can do: cells, variables, spawns, leaving and the agendas. Passes over a table,
//! removal and tidying must wait until no savepoint is open.

use std::collections::HashSet;

use crate::index::Index;
use crate::side::Slot;
use crate::{ColumnId, Entity, Entry, Lane, Row, Store, TableId, Ticket, Word};

#[derive(Clone, Default)]
pub(crate) struct Journal {
    undos: Vec<Undo>,
    /// Innermost last.
    savepoints: Vec<Savepoint>,
}

#[derive(Clone)]
struct Savepoint {
    first_undo: usize,
    /// Only a place's first value is kept, so a loop that writes one place takes no more memory than one write.
    saved: HashSet<Written>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Written {
    Cell(ColumnId, Row),
    Single(Slot),
    Entry(Slot, Word),
}

/// How things were before one write.
#[derive(Clone)]
pub(crate) enum Undo {
    Cell {
        column: ColumnId,
        row: Row,
        value: Word,
        was_changed: bool,
    },
    /// A link with an index. `was_in_place` is for the link that its table is grouped by: the row lay in its group.
    Link {
        column: ColumnId,
        row: Row,
        value: Word,
        was_changed: bool,
        was_in_place: bool,
    },
    Single {
        slot: Slot,
        value: Option<Word>,
        timer: Option<Word>,
    },
    /// The value of a list's member is its place in the order.
    Entry {
        slot: Slot,
        key: Word,
        value: Option<Word>,
        timer: Option<Word>,
    },
    Spawn {
        table: TableId,
        entity: Entity,
        was_changed: bool,
    },
    Leaving {
        table: TableId,
        row: Row,
    },
    Added(Lane, Ticket),
    Taken(Lane, Ticket, Entry),
}

impl Journal {
    #[inline(always)]
    pub fn is_open(&self) -> bool {
        !self.savepoints.is_empty()
    }

    pub fn push(&mut self, undo: Undo) {
        if self.is_open() {
            self.undos.push(undo);
        }
    }

    fn push_first(&mut self, place: Written, undo: Undo) {
        if self.savepoints.last_mut().is_some_and(|savepoint| savepoint.saved.insert(place)) {
            self.undos.push(undo);
        }
    }
}

impl Store {
    /// Opens a savepoint. They nest.
    pub fn savepoint(&mut self) {
        self.relink_all();
        let first_undo = self.journal.undos.len();
        self.journal.savepoints.push(Savepoint { first_undo, saved: HashSet::new() });
    }

    #[inline]
    pub fn has_savepoint(&self) -> bool {
        self.journal.is_open()
    }

    /// Closes the innermost savepoint, and undoes what was written since, down to the marks of changed rows.
    pub fn roll_back(&mut self) {
        // Undoing uses the ordinary writes, which must not be recorded.
        let mut journal = std::mem::take(&mut self.journal);
        let first_undo = journal.savepoints.pop().map_or(0, |savepoint| savepoint.first_undo);
        journal.undos.drain(first_undo..).rev().for_each(|undo| self.undo(undo));
        if journal.is_open() {
            self.journal = journal;
        }
    }

    /// Closes all savepoints, and keeps what was written. Says whether that changed anything.
    pub fn commit(&mut self) -> bool {
        let undos = std::mem::take(&mut self.journal).undos;

        undos.iter().any(|undo| match *undo {
            Undo::Cell { column, row, value, .. } => self.region.get(column, row) != value,
            Undo::Single { slot, value, timer } => {
                (self.side.single(slot), self.side.timer(slot)) != (value, timer)
            }
            Undo::Entry { slot, key, value, timer } => {
                (self.side.entry(slot, key), self.side.entry_timer(slot, key)) != (value, timer)
            }
            _ => true,
        })
    }

    fn was_changed(&self, table: TableId, row: Row) -> bool {
        self.tables[table.index()].changed.contains(row.0)
    }

    #[cold]
    pub(crate) fn save_cell(&mut self, column: ColumnId, row: Row) {
        let (value, was_changed) =
            (self.region.get(column, row), self.was_changed(self.schema[column].table, row));
        self.journal.push_first(Written::Cell(column, row), Undo::Cell { column, row, value, was_changed });
    }

    #[cold]
    pub(crate) fn save_link(&mut self, column: ColumnId, row: Row, target: Entity) {
        let (table, value) = (self.schema[column].table, self.region.get(column, row));
        if value == target.0 {
            return self.save_cell(column, row);
        }
        let (bucket, member) = (self.bucket_at(column, row), self.member_at(table, row));
        let was_in_place = self
            .index(column)
            .and_then(Index::groups)
            .is_some_and(|groups| groups.is_in_place(bucket, member));
        self.journal.push(Undo::Link {
            column,
            row,
            value,
            was_changed: self.was_changed(table, row),
            was_in_place,
        });
    }

    /// Saves a single value with its timer, or all of a list or map.
    #[cold]
    pub(crate) fn save_variable(&mut self, slot: Slot) {
        if self.side.holdings(slot.variable).entries().is_none() {
            let (value, timer) = (self.side.single(slot), self.side.timer(slot));
            return self.journal.push_first(Written::Single(slot), Undo::Single { slot, value, timer });
        }
        let keys: Vec<Word> = self.side.members(slot).collect();
        keys.into_iter().for_each(|key| self.save_entry(slot, key));
    }

    #[cold]
    pub(crate) fn save_entry(&mut self, slot: Slot, key: Word) {
        let (value, timer) = (self.side.entry(slot, key), self.side.entry_timer(slot, key));
        self.journal.push_first(Written::Entry(slot, key), Undo::Entry { slot, key, value, timer });
    }

    /// Undoes a table's last spawn and all that followed it, which can only be writes to its row.
    pub(crate) fn roll_back_spawn(&mut self) {
        let mut journal = std::mem::take(&mut self.journal);
        while let Some(undo) = journal.undos.pop() {
            let is_spawn = matches!(undo, Undo::Spawn { .. });
            if let (Undo::Cell { column, row, .. }, Some(savepoint)) = (&undo, journal.savepoints.last_mut())
            {
                savepoint.saved.remove(&Written::Cell(*column, *row));
            }
            self.undo(undo);
            if is_spawn {
                break;
            }
        }
        self.journal = journal;
    }

    fn undo(&mut self, undo: Undo) {
        match undo {
            Undo::Cell { column, row, value, was_changed } => {
                self.write(column, row, value);
                self.restore_mark(self.schema[column].table, row, was_changed);
            }
            Undo::Link { column, row, value, was_changed, was_in_place } => {
                let (table, bucket) = (self.schema[column].table, self.bucket_at(column, row));
                self.write(column, row, value);
                self.refile(column, row, bucket);
                let (bucket, member) = (self.bucket_at(column, row), self.member_at(table, row));
                if was_in_place && let Some(groups) = self.index_mut(column).and_then(Index::groups_mut) {
                    groups.put_back(bucket, member);
                }
                self.restore_mark(table, row, was_changed);
            }
            Undo::Single { slot, value: Some(value), timer } => {
                self.side.set(slot, value);
                self.side.set_timer(slot, timer);
            }
            Undo::Single { slot, value: None, .. } => self.side.clear(slot),
            Undo::Entry { slot, key, value, timer } => {
                self.absentees.forget(slot);
                self.side.delete(slot, key);
                value.into_iter().for_each(|value| self.side.set_entry(slot, key, value));
                self.side.set_entry_timer(slot, key, timer);
            }
            Undo::Spawn { table, entity, was_changed } => {
                if let Some(row) = self.unspawn(table, entity) {
                    self.restore_mark(table, row, was_changed);
                }
            }
            Undo::Leaving { table, row } => {
                self.tables[table.index()].seats.stop_leaving(row);
                self.absentees.forget_all();
                self.for_each_index(table, row, |_, index, bucket, _| index.count_in(bucket));
                self.add_pair(table, row);
            }
            Undo::Added(lane, ticket) => self.agenda_mut(lane).take_back(ticket),
            Undo::Taken(lane, ticket, entry) => self.agenda_mut(lane).insert(ticket, entry),
        }
    }

    fn restore_mark(&mut self, table: TableId, row: Row, was_changed: bool) {
        self.tables[table.index()].changed.write(row.0..row.0 + 1, |_| was_changed.into());
    }
}
