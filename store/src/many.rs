//! Reads and writes of many entities' cells at once, which settle what kind of table it is only once.

use crate::{CHUNK_ROWS, CellsMut, ColumnId, Entity, Row, Store, Word};

impl Store {
    /// [`Store::get`] for each entity.
    pub fn get_many(&self, column: ColumnId, entities: &[Word], out: &mut [Word]) {
        let (seats, cells) = (self.seats(self.schema[column].table), self.cells(column));
        if seats.is_plain() {
            cells.gather(entities, out, |entity| entity.wrapping_sub(1) as usize)
        } else if seats.rows_are_seats() {
            // A hole's cells are 0, so only a later occupant has to be told apart.
            let generations = seats.generations();
            cells.gather(entities, out, |entity| {
                let (seat, generation) = (Entity(entity).seat().index(), Entity(entity).generation());
                if generations.get(seat) == Some(&generation) { seat } else { usize::MAX }
            })
        } else {
            cells.gather(
                entities,
                out,
                #[inline(always)]
                |entity| seats.row_of(Entity(entity)).map_or(usize::MAX, Row::index),
            )
        }
    }

    /// [`Store::set`] for each entity and its value, in a column of ints or nums.
    pub fn set_numbers(&mut self, column: ColumnId, numbers: impl Iterator<Item = (Entity, Word)>) {
        let (bounds, table) =
            (self.schema[column].bounds, &mut self.tables[self.schema[column].table.index()]);
        let (mut cells, chunks): (CellsMut, _) =
            (self.region.cells_mut(column), &mut self.columns[column.index()].changed);
        for (entity, number) in numbers {
            let Some(row) = table.seats.row_of(entity) else { continue };
            cells.set(row.index(), bounds.clamp(number));
            chunks.set(row.0 / CHUNK_ROWS);
            table.changed.set(row.0);
        }
    }
}
