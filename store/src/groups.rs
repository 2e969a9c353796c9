//! Putting a grouped table's rows in order.

use crate::grouping::Groups;
use crate::index::{ALL_BUCKETS, Index};
use crate::with_slice;
use crate::{Cell, Cells, CellsMut, ColumnId, Seat, Store, TableId};

impl Store {
    /// Of a tidy grouped table: group `g` is the rows `starts[g]..starts[g + 1]`, where 0 is nobody's and
    /// any other is its link's seat plus one. It may stop short of the target's last seats.
    #[inline]
    pub fn group_starts(&self, table: TableId) -> &[u32] {
        self.grouping(table).map_or(&[], |(_, groups)| groups.starts())
    }

    /// Folds the spawns, moves and holes of every grouped table into its rows.
    pub fn tidy(&mut self) {
        self.relink_all();
        for table in self.schema.table_ids() {
            let Some((link, groups)) = self.grouping(table) else { continue };
            let rows = self.seats(table).rows();
            if groups.is_crowded(rows) {
                self.sort_groups(table);
            } else if !groups.is_tidy() || groups.span(ALL_BUCKETS).end != rows {
                self.patch_groups(table, link);
            }
        }
    }

    /// Whether [`Store::tidy`] has nothing to do.
    pub fn is_tidy(&self) -> bool {
        self.schema.table_ids().filter_map(|table| self.grouping(table)).all(|(_, groups)| groups.is_tidy())
    }

    #[inline]
    pub(crate) fn grouping(&self, table: TableId) -> Option<(ColumnId, &Groups)> {
        let link = self.schema[table].grouped_by?;
        Some((link, self.index(link)?.groups()?))
    }

    pub(crate) fn sort_groups(&mut self, table: TableId) {
        let Some((link, _)) = self.grouping(table) else { return };
        if self.group_in_place(table, link) {
            return;
        }
        self.scratch.shuffle.clear();
        self.build_index(link, |seats| (0..seats.seat_count()).map(|seat| seats.row_at(Seat(seat))));
        self.shuffle_rows(table);
    }

    /// Finds the groups of rows that are in order already, as they mostly are at load. Says whether they were.
    fn group_in_place(&mut self, table: TableId, link: ColumnId) -> bool {
        let (seats, group_count) =
            (self.seats(table), self.targets(link).map_or(0, |targets| targets.seat_count()) + 1);
        let is_whole = seats.rows_are_seats() && seats.present().is_none();
        let (links, index) = (self.region.cells(link), &mut self.columns[link.index()].index);
        // A link with a generation is not its group's number.
        let Some(groups) = index.as_mut().filter(|_| is_whole && !matches!(links, Cells::Word(_))) else {
            return false;
        };
        with_slice!(Cells, links, links => {
            let are_in_order = links.is_sorted() && links.last().is_none_or(|last| last.word() < group_count.into());
            if are_in_order {
                groups.build_sorted(links, group_count);
            }
            are_in_order
        })
    }

    fn patch_groups(&mut self, table: TableId, link: ColumnId) {
        let group_count = self.targets(link).map_or(0, |targets| targets.seat_count()) + 1;
        self.scratch.shuffle.clear();
        if let Some(groups) = self.columns[link.index()].index.as_deref_mut().and_then(Index::groups_mut) {
            groups.patch(&self.tables[table.index()].seats, group_count, &mut self.scratch.shuffle);
        }
        self.shuffle_rows(table);
    }

    /// Moves the rows to where their groups now say that they are.
    fn shuffle_rows(&mut self, table: TableId) {
        let rows = self.group_starts(table).last().copied().unwrap_or(0);
        let (state, shuffle) = (&mut self.tables[table.index()], &mut self.scratch.shuffle);
        let dropped = rows..state.seats.rows();
        for &column in &self.schema[table].columns {
            with_slice!(CellsMut, self.region.cells_mut(column), cells => shuffle.apply(cells));
            let changed = &mut self.columns[column.index()].changed;
            shuffle.destinations().chain([dropped.clone()]).for_each(|rows| changed.set_chunks(rows));
        }
        shuffle.apply_to_marks(&mut state.changed);
        state.changed.write(dropped, |_| 0);
        state.seats.shuffle(shuffle, rows, &mut self.scratch.seats);
        self.fit_columns(table);
    }
}
