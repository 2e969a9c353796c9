//! How rows come and go: spawning, leaving, cascading, archiving and removal.

use crate::index::ALL_BUCKETS;
use crate::journal::Undo;
use crate::store::too_large;
use crate::{
    CHUNK_ROWS, Column, ColumnId, Entity, MAX_ROWS, OnRemoval, Row, Store, StoreError, TableId, Word,
};

impl Store {
    /// Seats a new row on the lowest free seat. Cells that are not given hold their zero value, clamped.
    /// A relation's ends are given, and its pair is absent or leaving.
    pub fn spawn(&mut self, table: TableId, cells: &[(ColumnId, Word)]) -> Result<Entity, StoreError> {
        if !self.schema[table].dynamic {
            return Err(StoreError::NotDynamic { table: self.schema[table].name.clone() });
        }
        self.relink_all();
        let (seat, row) = self.seats(table).next_place(self.schema[table].grouped_by.is_some());
        if seat.0 >= MAX_ROWS {
            return Err(too_large(&self.schema, table, u64::from(seat.0) + 1));
        }
        self.reserve(table, row.0 + 1)?;
        if let Some(archive) = self.schema[table].archive {
            // Room for every live row's copy is made now, so that a removal cannot fail.
            self.reserve(archive, self.seats(archive).rows() + self.seats(table).rows() + 1)?;
        }

        let state = &mut self.tables[table.index()];
        let is_appended = row.0 >= state.seats.rows();
        let entity = state.seats.take(seat, row);
        state.last_spawn = entity;
        self.journal.push(Undo::Spawn { table, entity, was_changed: state.changed.contains(row.0) });
        if is_appended {
            self.fit_columns(table);
        }
        self.fill_row(table, row, |column| column.bounds.clamp(0));
        for &(column, value) in cells {
            if self.schema[column].table == table {
                self.region.set(column, row, self.admit(column, value));
            }
        }
        self.orient(table, row);
        self.for_each_index(table, row, |_, index, bucket, member| index.file(bucket, member));
        self.add_pair(table, row);
        Ok(entity)
    }

    /// Undoes the table's last spawn, so that the next one gives the same entity. The caller must not have
    /// stored it outside its own row.
    pub fn cancel_spawn(&mut self, table: TableId, entity: Entity) {
        if std::mem::take(&mut self.tables[table.index()].last_spawn) != entity {
            return;
        }
        if self.journal.is_open() {
            self.roll_back_spawn();
        } else {
            self.unspawn(table, entity);
        }
    }

    /// Gives the row that it had.
    pub(crate) fn unspawn(&mut self, table: TableId, entity: Entity) -> Option<Row> {
        self.relink_all();
        let row = self.unseat(table, entity)?;
        let was_appended = match self.grouping(table) {
            Some((_, groups)) => row.0 >= groups.span(ALL_BUCKETS).end,
            None => entity.generation() == 0,
        };
        let seats = &mut self.tables[table.index()].seats;
        seats.give_back(entity.seat());
        if was_appended {
            seats.drop_last_row();
            self.fit_columns(table);
        }
        Some(row)
    }

    /// False for nobody, for a row that is leaving already, and for one that cannot be removed.
    pub fn start_leaving(&mut self, table: TableId, entity: Entity) -> bool {
        self.relink_all();
        let seats = self.seats(table);
        let row = seats.row_of(entity).filter(|&row| self.schema[table].dynamic && seats.row_is_present(row));
        let Some(row) = row else { return false };
        self.journal.push(Undo::Leaving { table, row });
        self.for_each_index(table, row, |_, index, bucket, _| index.count_out(bucket));
        self.drop_pair(table, row);
        self.tables[table.index()].seats.start_leaving(row);
        true
    }

    /// Appends the rows that cascade from this one and are not yet leaving: by link, then in row order.
    /// A row with two such links to it comes once for each.
    pub fn cascading(&self, table: TableId, entity: Entity, out: &mut Vec<(TableId, Entity)>) {
        for &link in &self.tables[table.index()].incoming {
            let cascades = self.schema[link].on_removal() == Some(OnRemoval::Cascade);
            let Some(index) = self.index(link).filter(|_| cascades && self.linked_count(link, entity) > 0)
            else {
                continue;
            };
            let (source, bucket) = (self.schema[link].table, entity.seat().0 + 1);
            let seats = self.seats(source);
            index.visit(bucket, seats, |row| {
                out.extend(seats.row_is_present(row).then(|| (source, seats.entity_at(row))));
                true
            });
        }
    }

    /// Archives these rows in this order, then clears the links to them, drops their variables and frees
    /// their seats. Rows that cascade from them are the caller's to list.
    pub fn remove(&mut self, leaving: &[(TableId, Entity)], today: Word) {
        if leaving.is_empty() {
            return;
        }
        self.relink_all();
        for &(table, entity) in leaving {
            self.archive(table, entity, today);
        }
        for &(table, entity) in leaving {
            if self.unseat(table, entity).is_some() {
                self.tables[table.index()].seats.release(entity.seat());
            }
        }
    }

    /// Writes and marks all its cells.
    #[inline]
    fn fill_row(&mut self, table: TableId, row: Row, value: impl Fn(&Column) -> Word) {
        let (schema, region, columns) = (&*self.schema, &mut self.region, &mut self.columns[..]);
        for &column in &schema[table].columns {
            region.set(column, row, value(&schema[column]));
            columns[column.index()].changed.set(row.0 / CHUNK_ROWS);
        }
        self.tables[table.index()].changed.set(row.0);
    }

    /// Puts the lower seat first in each pair of a symmetric relation that is being loaded.
    pub fn orient_pairs(&mut self, table: TableId) {
        if self.schema[table].relation().is_some() {
            (0..self.seats(table).rows()).for_each(|row| self.orient(table, Row(row)));
        }
    }

    #[inline]
    fn orient(&mut self, table: TableId, row: Row) {
        let Some(relation) = self.schema[table].relation().filter(|relation| relation.symmetric) else {
            return;
        };
        let [from, to] = [relation.from, relation.to].map(|end| Entity(self.region.get(end, row)));
        if from.seat() > to.seat() {
            self.write(relation.from, row, to.0);
            self.write(relation.to, row, from.0);
        }
    }

    fn archive(&mut self, table: TableId, entity: Entity, today: Word) {
        let (Some(archive), Some(row)) = (self.schema[table].archive, self.seats(table).row_of(entity))
        else {
            return;
        };
        let Some(copy) = self.tables[archive.index()].seats.archive(entity) else { return };
        self.fit_columns(archive);
        for place in 0..self.schema[archive].columns.len() {
            let value =
                self.schema[table].columns.get(place).map_or(today, |&column| self.cells(column).get(row));
            self.write(self.schema[archive].columns[place], copy, value);
        }
    }

    /// Turns the entity's row into a hole, which it gives, and drops all that depends on it.
    fn unseat(&mut self, table: TableId, entity: Entity) -> Option<Row> {
        let row = self.seats(table).row_of(entity).filter(|_| self.schema[table].dynamic)?;
        if self.seats(table).row_is_present(row) {
            self.start_leaving(table, entity);
        }
        self.for_each_index(table, row, |_, index, bucket, member| index.unfile(bucket, member));
        // A hole holds zeros, so that a column's bytes do not depend on who was there.
        self.fill_row(table, row, |_| 0);
        self.tables[table.index()].seats.vacate(entity.seat(), row);
        if self.side.drop_owner(table, entity.seat()) {
            // The seat's next occupant must not find what was known of its lists.
            self.absentees.forget_all();
        }
        // Groups come last, since a row that changes group is looked for in its other buckets.
        for groups in [false, true] {
            for position in 0..self.tables[table.index()].incoming.len() {
                let link = self.tables[table.index()].incoming[position];
                if self.index(link).is_some_and(|index| index.groups().is_some() == groups) {
                    self.orphan(link, entity.seat().0 + 1);
                }
            }
        }
        Some(row)
    }

    /// Hands the rows in a removed entity's bucket to nobody, before another takes its seat.
    fn orphan(&mut self, link: ColumnId, bucket: u32) {
        let table = self.schema[link].table;
        let mut rows = std::mem::take(&mut self.scratch.rows);
        rows.clear();
        if let Some(index) = self.index(link) {
            index.visit(bucket, self.seats(table), |row| {
                rows.push(row);
                true
            });
        }
        let is_grouping = self.schema[table].grouped_by == Some(link);
        self.index_mut(link).into_iter().for_each(|index| index.empty(bucket));
        for &row in &rows {
            if self.is_relation_end(link) {
                self.drop_pair(table, row);
            }
            if self.schema[link].on_removal() == Some(OnRemoval::Clear) {
                self.write(link, row, 0);
            }
            if is_grouping {
                self.refile(link, row, bucket);
            }
        }
        self.scratch.rows = rows;
    }
}
