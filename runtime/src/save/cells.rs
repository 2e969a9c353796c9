//! What each cell of a migrated world starts as: what was saved, unless that was content which the packs have changed.

use fief_store::{
    Cells, Column, ColumnId, Entity, OnRemoval, Records, StartingColumn, Store, TableId, ValueType, Word,
};

use super::migration::Migration;
use super::seating::Placement;
use crate::content::data::ColumnData;

#[derive(Clone, Copy)]
pub enum Cell {
    /// A text is one of the save's. A number may lie outside the column's range.
    Saved(Word),
    /// A text is one of the data's.
    Starting(Word),
    /// A link to a row that is not there.
    Gone,
    Default,
}

/// Where the cells of one column come from.
pub struct Sources<'a> {
    migration: &'a Migration<'a>,
    column: ColumnId,
    declared: &'a Column,
    saved: Option<(ColumnId, Cells<'a>)>,
    data: Option<&'a ColumnData>,
    baseline: &'a StartingColumn,
    has_default: bool,
    is_required: bool,
    /// Whether its cells are keys, which the data file alone decides.
    holds_keys: bool,
    /// Whether it holds copies, or the ends of pairs, which have no starting values.
    is_structure: bool,
    is_written: bool,
    is_given_at_spawn: bool,
}

/// A value of a baseline as a world with these records holds it. `None` for a link to a row that has no seat.
pub fn seated(records: &Records, ty: ValueType, value: Word) -> Option<Word> {
    match ty {
        ValueType::Entity(table) if value != 0 => {
            records.entity_of(table, (value - 1) as u32).map(|entity| entity.0)
        }
        _ => Some(value),
    }
}

/// What must be recorded of a value, if the baseline would tell wrongly whether it is still the starting one.
pub fn exception(value: Word, is_starting_value: bool, implied: Option<Word>) -> Option<Option<Word>> {
    (is_starting_value != (implied == Some(value))).then(|| is_starting_value.then_some(value))
}

impl<'a> Sources<'a> {
    pub fn new(migration: &'a Migration<'a>, column: ColumnId) -> Sources<'a> {
        let of = migration.of;
        let declared = &of.matching.new[column];
        let table = &of.matching.new[declared.table];
        Sources {
            migration,
            column,
            declared,
            saved: of.matching.columns[column.index()].map(|old| (old, of.store.cells(old))),
            data: of.content.data.tables[declared.table.index()]
                .columns
                .iter()
                .find(|data| data.column == column),
            baseline: &of.present.baseline.columns[column.index()],
            has_default: of.content.program().defaults[column.index()].is_some(),
            is_required: migration.is_required(column),
            holds_keys: of.content.program().outline.tables[declared.table.index()].keyed_by == Some(column),
            is_structure: table.is_archive()
                || table.relation().is_some_and(|ends| [ends.from, ends.to].contains(&column)),
            is_written: of.writes.columns.contains(&column),
            is_given_at_spawn: of.writes.given_at_spawn.contains(&column),
        }
    }

    pub fn cell(&self, place: &Placement) -> Cell {
        self.patched(place).unwrap_or_else(|| self.unpatched(place))
    }

    /// The packs' new starting value, for a cell that play cannot write and that still held the old one.
    pub fn patched(&self, place: &Placement) -> Option<Cell> {
        if self.is_written || self.is_structure || self.held_starting_value(place) != Some(true) {
            return None;
        }
        // Where the packs state no value and never had a cell, nothing was patched: an enum's first member may differ.
        if !self.has_default && self.given(place).is_none() && !self.was_given(place) {
            return None;
        }
        let (start, saved) = (self.start(self.baseline, place.starting)?, self.saved_value(place)?);
        match self.declared.target() {
            Some(_) if start == 0 => (saved != Some(0) && !self.is_required).then_some(Cell::Starting(0)),
            Some(target) => {
                let now = self.migration.seatings[target.index()].starting((start - 1) as u32)?;
                (saved != Some(now.0)).then_some(Cell::Starting(now.0))
            }
            None => {
                let saved = saved.map(|value| self.migration.of.store.comparable(self.declared.ty, value));
                (saved != Some(start)).then(|| self.given(place).map_or(Cell::Default, Cell::Starting))
            }
        }
    }

    /// The save comes first, then the data, then the default.
    pub fn unpatched(&self, place: &Placement) -> Cell {
        // A `keyed by` column follows a renamed key, unless play has changed the cell.
        let follows_key =
            self.holds_keys && self.given(place).is_some() && self.held_starting_value(place) != Some(false);
        let saved = self.saved_value(place).filter(|_| !follows_key);
        match (saved, self.declared.target()) {
            (Some(Some(0)), Some(_)) if self.is_required => {}
            (Some(Some(link @ 1..)), Some(target)) if !self.is_there(target, link) => return Cell::Gone,
            (Some(Some(value)), _) => return Cell::Saved(value),
            (Some(None), Some(_)) => return Cell::Gone,
            _ => {}
        }
        match (self.given(place), self.declared.target()) {
            (Some(link @ 1..), Some(target)) => self.migration.seatings[target.index()]
                .starting(Entity(link).seat().0)
                .map_or(Cell::Gone, |entity| Cell::Starting(entity.0)),
            (value, _) => value.map_or(Cell::Default, Cell::Starting),
        }
    }

    /// What the new world's records must say of a cell, given their seats, so that the next patch is right too.
    ///
    /// Rows that no data file gives can be millions, so of those only cells that play has changed are recorded.
    pub fn exception(&self, place: &Placement, store: &Store, records: &Records) -> Option<Option<Word>> {
        let starting = &records.baseline.tables[self.declared.table.index()];
        let is_from_data =
            place.starting.is_some_and(|row| row >= starting.plain_rows || self.given(place).is_some());
        if self.is_structure || (self.is_written && !is_from_data) {
            return None;
        }
        let start = self.start(self.baseline, place.starting);
        let is_starting_value =
            self.saved_value(place).map_or(Some(true), |_| self.held_starting_value(place))?;
        if is_starting_value && (!is_from_data || (self.is_written && start.is_none())) {
            return None;
        }
        let value = store.comparable(self.declared.ty, store.get(self.column, place.entity));
        exception(value, is_starting_value, start.and_then(|start| seated(records, self.declared.ty, start)))
    }

    /// `None` if nothing was saved, and `Some(None)` for a member or a row that has been dropped.
    fn saved_value(&self, place: &Placement) -> Option<Option<Word>> {
        let ((old, cells), row) = self.saved.as_ref().zip(place.saved)?;
        Some(self.migration.convert(
            cells.get(row),
            self.migration.of.matching.old[*old].ty,
            self.declared.ty,
        ))
    }

    fn given(&self, place: &Placement) -> Option<Word> {
        self.data?.get(place.starting? as usize)
    }

    fn was_given(&self, place: &Placement) -> bool {
        let recorded = self.migration.of.saved.zip(self.saved.as_ref()).zip(place.earlier);
        recorded.is_some_and(|((records, (old, _)), row)| {
            records.baseline.columns[old.index()].get(row).is_some()
        })
    }

    /// A spawned row starts with the default, unless a `spawn` can give it something else.
    fn start(&self, baseline: &StartingColumn, row: Option<u32>) -> Option<Word> {
        match row {
            Some(row) => baseline.get(row).or(baseline.default),
            None => baseline.default.filter(|_| !self.is_given_at_spawn),
        }
    }

    /// `None` if the save does not have the cell, or has no records.
    fn held_starting_value(&self, place: &Placement) -> Option<bool> {
        let (of, ((old, cells), row)) = (self.migration.of, self.saved.as_ref().zip(place.saved)?);
        let (records, column) = (of.saved?, &of.matching.old[*old]);
        let entity = of.store.seats(column.table).entity_at(row);
        let start = records.exceptions.cells.get(&(*old, entity.0)).copied().unwrap_or_else(|| {
            seated(records, column.ty, self.start(&records.baseline.columns[old.index()], place.earlier)?)
        });
        Some(start == Some(of.store.comparable(column.ty, cells.get(row))))
    }

    fn is_there(&self, table: TableId, link: Word) -> bool {
        let place = self.migration.seatings[table.index()].places.get(Entity(link).seat().index());
        self.declared.on_removal() == Some(OnRemoval::Keep)
            || place.is_some_and(|place| place.is_live && place.entity.0 == link)
    }
}
