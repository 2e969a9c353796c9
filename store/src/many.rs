//! Reads and writes of many entities' cells at once, which settle what kind of table it is only once.

use crate::{CHUNK_ROWS, Cells, CellsMut, ColumnId, Entity, Row, Store, Word, with_slice};

impl Store {
    /// [`Store::get`] for each entity.
    pub fn get_many(&self, column: ColumnId, entities: &[Word], out: &mut [Word]) {
        #[inline(never)]
        fn each<T: Copy>(
            (entities, out): (&[Word], &mut [Word]),
            (cells, word): (&[T], impl Fn(T) -> Word),
            index_of: impl Fn(Entity) -> usize,
        ) {
            for (out, &entity) in out.iter_mut().zip(entities) {
                if let Some(&cell) = cells.get(index_of(Entity(entity))) {
                    *out = word(cell);
                } else {
                    std::hint::cold_path();
                    *out = 0;
                }
            }
        }
        let seats = self.seats(self.schema[column].table);
        with_slice!(Cells, self.cells(column), cells => {
            #[allow(clippy::unnecessary_cast, reason = "one of the widths is a word already")]
            let (lanes, cells) = ((entities, out), (cells, |cell| cell as Word));
            if seats.is_plain() {
                each(lanes, cells, |entity| entity.0.wrapping_sub(1) as usize)
            } else if seats.rows_are_seats() {
                // A hole's cells are 0, so only a later occupant has to be told apart.
                let generations = seats.generations();
                each(lanes, cells, |entity| match generations.get(entity.seat().index()) {
                    Some(&generation) if generation == entity.generation() => entity.seat().index(),
                    _ => usize::MAX,
                })
            } else {
                each(lanes, cells, #[inline(always)] |entity| seats.row_of(entity).map_or(usize::MAX, Row::index))
            }
        })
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
