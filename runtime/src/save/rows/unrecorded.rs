//! Finds the rows that have no key in a save without records, as of format 1.
//!
//! What the rows held when saved stands in for their data. Play may have changed that, so a row keeps its seat
//! unless there is proof that the file has changed: another count of rows, or texts that have moved.

use fief_store::{ColumnId, Entity, Seat};

use super::Search;
use crate::save::alignment::{Compared, Value, Versions};
use crate::save::counted;

impl Search<'_> {
    pub(super) fn find_unrecorded(&mut self) {
        let seats = self.of.store.seats(self.old).seat_count();
        let plain_rows = self.of.present.baseline.tables[self.new.index()].plain_rows;
        for row in 0..plain_rows.min(seats) {
            if !self.had_key(Seat(row)) && !self.has_key(row) {
                self.bind(row, Some(Entity::new(Seat(row), 0)), None);
            }
        }
        let old = (plain_rows..seats).map(Seat).filter(|&seat| !self.had_key(seat));
        let old: Vec<Entity> = old.map(|seat| Entity::new(seat, 0)).collect();
        let new: Vec<u32> = (plain_rows..self.data.rows).filter(|&row| !self.has_key(row)).collect();
        if old.is_empty() || new.is_empty() {
            return;
        }

        let versions = self.as_saved(&old, &new);
        let (is_dynamic, common) = (self.of.matching.old[self.old].dynamic, old.len().min(new.len()));
        let in_place = (0..common).filter(|&row| versions.is_equal(row, row)).count();
        let have_moved = versions.pair_equal().iter().flatten().count() > in_place;
        let has_other_count = new.len() > old.len() || (new.len() < old.len() && !is_dynamic);
        let keeps_seats = match is_dynamic {
            true => !(have_moved && (has_other_count || versions.has_text())),
            false => !(has_other_count || (have_moved && versions.has_text())),
        };
        let pairs = match keeps_seats {
            // In a dynamic table the seat of a row that the file has gained may be a spawned row's.
            true => (0..new.len())
                .map(|row| {
                    let is_other = || is_dynamic && versions.has_text() && !versions.shares_text(row, row);
                    Some(row).filter(|_| row < common && !(is_other() && self.is_live(old[row])))
                })
                .collect(),
            false => versions.pair_with_edits(),
        };

        // A row that is not found may be one that play has removed.
        let has_lost_any = old.iter().any(|&entity| !self.is_live(entity));
        let may_be_gone = |position: usize| if keeps_seats { position < common } else { has_lost_any };
        for (position, (&row, pair)) in new.iter().zip(&pairs).enumerate() {
            if pair.is_some() || may_be_gone(position) {
                self.bind(row, pair.map(|position| old[position]), None);
            }
        }
        let left: Vec<Entity> =
            old.into_iter().filter(|&entity| self.rows.row_of(entity).is_none()).collect();
        let others = new.iter().filter(|&&row| self.is_new(row)).count();
        if !is_dynamic && !left.is_empty() && others > 0 {
            self.list_ambiguous(
                left.iter().copied(),
                left.len(),
                &counted(others, "new or edited row"),
                "These rows have no keys, and this save has no record of its data files. To keep them, load and \
                 save it once under the packs that it was played with",
            );
        }
    }

    /// Compares the columns that play cannot write or, for want of those, all.
    fn as_saved(&self, old: &[Entity], new: &[u32]) -> Versions {
        let store = self.of.store;
        let compared = |column: ColumnId| {
            let earlier = self.of.matching.columns[column.index()]?;
            let cells = old.iter().map(|&entity| match self.is_live(entity) {
                true => {
                    Value::Given(store.comparable(store.schema()[earlier].ty, store.get(earlier, entity)))
                }
                false => Value::Unknown,
            });
            self.compared(column, cells, None, new)
        };
        let (written, others): (Vec<_>, Vec<_>) = self
            .data
            .columns
            .iter()
            .map(|data| data.column)
            .partition(|column| self.of.writes.columns.contains(column));
        let mut columns: Vec<Compared> = others.into_iter().filter_map(compared).collect();
        if columns.is_empty() {
            columns.extend(written.into_iter().filter_map(compared));
        }
        Versions { old_rows: old.len(), new_rows: new.len(), columns }
    }
}
