//! Reads and writes for many entities at once, which settle what kind of place it is only once.

use crate::{
    CHUNK_ROWS, CellsMut, ColumnId, Entity, KeyOrder, Piece, Row, Store, ValueType, VariableId, Word,
};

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

    /// Changes entries of a map of ints or nums in place, each given as its owner, its key and an operand for `change`.
    /// It stops before one that is not there, that would be dropped, or that `change` refuses. Gives how many it did.
    #[inline]
    pub fn update_entries(
        &mut self,
        map: VariableId,
        entries: impl Iterator<Item = [Word; 3]>,
        change: impl Fn(Word, Word) -> Option<Word>,
    ) -> usize {
        let (declared, order) = (&self.schema[map], KeyOrder::of(self.schema[map].shape));
        let Some(maps) = self.side.maps_mut(map).filter(|_| !self.journal.is_open()) else { return 0 };
        let keys = if let ValueType::Entity(table) = declared.shape.key() { Some(table) } else { None };
        let [owners, keys] = [declared.owner, keys].map(|table| Some(&self.tables[table?.index()].seats));
        // Both of a num's zeros drop an entry.
        let value_bits = if declared.shape.value() == ValueType::Num { Word::MAX >> 1 } else { Word::MAX };
        let (mut last, mut expected) = ((Entity::EMPTY, Piece::default()), 0);
        let update = |[owner, key, operand]: [Word; 3]| {
            let owner = Entity(owner);
            if owner != last.0 {
                owners.map_or(owner == Entity::WORLD, |seats| seats.row_of(owner).is_some()).then_some(())?;
                (last, expected) = ((owner, maps.of(owner.seat().0)), 0);
            }
            keys.is_none_or(|seats| seats.row_of(Entity(key)).is_some()).then_some(())?;
            let value = maps.value_mut(last.1, order.flip(key), &mut expected)?;
            *value =
                Some(declared.bounds.clamp(change(*value, operand)?)).filter(|new| new & value_bits != 0)?;
            Some(())
        };
        entries.map_while(update).count()
    }
}
