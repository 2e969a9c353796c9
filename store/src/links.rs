//! Finding the rows that link to an entity, and keeping the indexes that do so current.

use std::ops::Range;
use std::sync::Arc;

use crate::index::{ALL_BUCKETS, Index, Member, NOBODY, bucket_of};
use crate::{ColumnId, Entity, OnRemoval, Row, Schema, Seats, SpansBySeat, Store, TableId};

/// The rows of a source, in row order.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Members {
    /// It may hold holes and leaving rows, which [`Seats::present`] masks.
    Run(Range<u32>),
    /// The present rows are appended to the buffer given.
    Listed,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Leaving {
    Included,
    LeftOut,
}

impl Store {
    /// One run, unless a grouped table's spawns or moves are waiting for [`Store::tidy`].
    #[inline]
    pub fn table_rows(&self, table: TableId, out: &mut Vec<Row>) -> Members {
        let seats = self.seats(table);
        match self.grouping(table) {
            Some((_, groups)) if groups.arrived(ALL_BUCKETS, seats).next().is_some() => {
                self.list(table, groups, ALL_BUCKETS, Leaving::LeftOut, usize::MAX, out);
                Members::Listed
            }
            _ => Members::Run(0..seats.rows()),
        }
    }

    /// The rows that link to `target`: a run for an undisturbed group, and a scan for a link with no index.
    #[inline]
    pub fn linked(&self, column: ColumnId, target: Entity, out: &mut Vec<Row>) -> Members {
        self.first_linked(column, target, usize::MAX, out)
    }

    /// The same, but a list stops after `most` rows.
    #[inline]
    pub fn first_linked(&self, column: ColumnId, target: Entity, most: usize, out: &mut Vec<Row>) -> Members {
        let (table, bucket) = (self.schema[column].table, self.bucket(column, target));
        let buckets = bucket..bucket + 1;
        match self.index(column) {
            _ if bucket == NOBODY => return Members::Run(0..0),
            Some(index) if index.is_grouping() && self.is_undisturbed(table, index, bucket) => {
                return Members::Run(index.span(buckets));
            }
            Some(index) if index.present_count(bucket) == 0 => {}
            Some(index) if let Some(packed) = index.as_packed(bucket, self.seats(table)) => {
                let (seats, packed) = (self.seats(table), &packed[..packed.len().min(most)]);
                match seats.rows_are_seats() {
                    true => out.extend(packed.iter().map(|seat| Row(seat.0))),
                    false => out.extend(packed.iter().map(|&seat| seats.row_at(seat))),
                }
            }
            Some(index) => self.list(table, index, buckets, Leaving::LeftOut, most, out),
            None => {
                let start = out.len();
                out.extend(self.scan(column, target));
                if self.grouping(table).is_some_and(|(_, groups)| groups.overlay_size() > 0) {
                    out[start..].sort_unstable_by_key(|&row| self.rank(table, row));
                }
                out.truncate(start.saturating_add(most));
            }
        }
        Members::Listed
    }

    /// Gives each target's run of rows, if the link is what an undisturbed table is grouped by.
    #[inline]
    pub fn groups(&self, column: ColumnId) -> Option<SpansBySeat<'_>> {
        let index = self.index(column).filter(|index| index.is_grouping() && index.overlay_size() == 0)?;
        // The first group is nobody's.
        Some(SpansBySeat { starts: index.starts().get(1..)?, owners: self.targets(column)? })
    }

    /// How many present rows link to `target`.
    #[inline]
    pub fn linked_count(&self, column: ColumnId, target: Entity) -> u32 {
        match (self.bucket(column, target), self.index(column)) {
            (NOBODY, _) => 0,
            (bucket, Some(index)) => index.present_count(bucket),
            (_, None) => self.scan(column, target).count() as u32,
        }
    }

    /// Rebuilds a link's index, or regroups its table, after raw writes. As with [`Store::set`], a removed
    /// entity that was written to a `clear` link empties it.
    pub fn relink(&mut self, column: ColumnId) {
        let Some(place) = self.unlinked.iter().position(|&unlinked| unlinked == column) else { return };
        self.unlinked.remove(place);
        self.admit_raw_links(column);
        let table = self.schema[column].table;
        if self.schema[table].grouped_by == Some(column) {
            self.rebuild_table(table);
        } else {
            self.rebuild_index(column);
            if self.is_relation_end(column) {
                self.rebuild_pairs(table);
            }
        }
    }

    pub(crate) fn note_raw_writes(&mut self, column: ColumnId) {
        if let Some(index) = &mut self.columns[column.index()].index {
            index.verified.lower();
            if !self.unlinked.contains(&column) {
                self.unlinked.push(column);
            }
        }
    }

    /// An index can only be patched while it agrees with its column.
    #[inline]
    pub(crate) fn relink_all(&mut self) {
        while let Some(&column) = self.unlinked.last() {
            self.relink(column);
        }
    }

    pub(crate) fn build_indexes(&mut self) {
        let schema = Arc::clone(&self.schema);
        for column in (0..schema.columns.len()).map(ColumnId::new) {
            let table = schema[column].table;
            let Some(target) = schema[column].target() else { continue };
            if self.index(column).is_none() && needs_index(&schema, column) {
                let grouping = schema[table].grouped_by == Some(column);
                self.columns[column.index()].index = Some(Box::new(Index::new(grouping)));
                self.tables[table.index()].outgoing.push(column);
                self.tables[target.index()].incoming.push(column);
                self.admit_raw_links(column);
            }
        }
        schema.table_ids().for_each(|table| self.rebuild_table(table));
    }

    pub(crate) fn set_indexed(&mut self, column: ColumnId, entity: Entity, target: Entity) {
        self.relink_all();
        let table = self.schema[column].table;
        let Some(row) = self.seats(table).row_of(entity) else { return };
        if !self.is_relation_end(column) {
            if self.journal.is_open() {
                self.save_link(column, row, target);
            }
            let old_bucket = self.bucket_at(column, row);
            self.write(column, row, target.0);
            self.refile(column, row, old_bucket);
            self.repack_crowded(table);
        }
    }

    /// Moves a row from the bucket that it is filed in to the one that its link now gives.
    pub(crate) fn refile(&mut self, column: ColumnId, row: Row, old_bucket: u32) {
        let (table, bucket) = (self.schema[column].table, self.bucket_at(column, row));
        if bucket == old_bucket {
            return;
        }
        let regrouped = self.schema[table].grouped_by == Some(column);
        self.for_each_index(table, row, |link, index, bucket, member| {
            // A row that changes group changes its place in every bucket's order.
            if link == column || regrouped {
                index.unfile(if link == column { old_bucket } else { bucket }, member);
                index.file(bucket, member);
            }
        });
    }

    /// Visits the index of each of the table's links, with the bucket that the row's link gives.
    pub(crate) fn for_each_index(
        &mut self,
        table: TableId,
        row: Row,
        mut visit: impl FnMut(ColumnId, &mut Index, u32, Member),
    ) {
        let member = Member::at(self.seats(table), row);
        for &link in &self.tables[table.index()].outgoing {
            let bucket = self.bucket_at(link, row);
            if let Some(index) = &mut self.columns[link.index()].index {
                visit(link, index, bucket, member);
            }
        }
    }

    /// Rebuilds the table's indexes whose overlays have grown large. Groups wait for [`Store::tidy`], and all for
    /// the end of a savepoint.
    pub(crate) fn repack_crowded(&mut self, table: TableId) {
        if self.journal.is_open() {
            return;
        }
        let rows = self.seats(table).rows();
        self.rebuild_indexes(table, |index| index.is_crowded(rows));
    }

    /// Appends at most so many of the rows in these buckets, in row order.
    pub(crate) fn list(
        &self,
        table: TableId,
        index: &Index,
        buckets: Range<u32>,
        leaving: Leaving,
        most: usize,
        out: &mut Vec<Row>,
    ) {
        let seats = self.seats(table);
        let wanted = |&row: &Row| leaving == Leaving::Included || seats.row_is_present(row);
        let stayed = index.stayed(buckets.clone(), seats).filter(wanted).take(most);
        // The arrivals wait at the front of the buffer while they are merged in behind.
        let start = out.len();
        out.extend(index.arrived(buckets, seats).filter(wanted));
        let end = out.len();
        if start == end {
            return out.extend(stayed);
        }
        out[start..].sort_unstable_by_key(|&row| self.rank(table, row));
        let mut next = start;
        for row in stayed {
            while next < end && self.rank(table, out[next]) < self.rank(table, row) {
                out.push(out[next]);
                next += 1;
            }
            out.push(row);
        }
        out.extend_from_within(next..end);
        out.drain(start..end);
        out.truncate(start.saturating_add(most));
    }

    /// What row order sorts by, whether or not the rows have been put in it yet.
    #[inline]
    pub(crate) fn rank(&self, table: TableId, row: Row) -> (u32, u32) {
        match self.schema[table].grouped_by {
            Some(link) => (self.bucket_at(link, row), self.seats(table).seat_at(row).0),
            None => (NOBODY, row.0),
        }
    }

    #[inline]
    pub(crate) fn index(&self, column: ColumnId) -> Option<&Index> {
        self.columns[column.index()].index.as_deref()
    }

    #[inline]
    pub(crate) fn targets(&self, column: ColumnId) -> Option<&Seats> {
        self.schema[column].target().map(|target| self.seats(target))
    }

    #[inline]
    pub(crate) fn bucket_at(&self, column: ColumnId, row: Row) -> u32 {
        self.bucket(column, Entity(self.cells(column).get(row)))
    }

    #[inline]
    fn bucket(&self, column: ColumnId, target: Entity) -> u32 {
        self.targets(column).map_or(NOBODY, |targets| bucket_of(targets, target))
    }

    #[inline]
    fn is_undisturbed(&self, table: TableId, groups: &Index, group: u32) -> bool {
        groups.overlay_size() == 0
            || groups.present_count(group) as usize == groups.span(group..group + 1).len()
                && groups.arrived(group..group + 1, self.seats(table)).next().is_none()
    }

    fn scan(&self, column: ColumnId, target: Entity) -> impl Iterator<Item = Row> {
        let (cells, seats) = (self.cells(column), self.seats(self.schema[column].table));
        (0..seats.rows()).map(Row).filter(move |&row| cells.get(row) == target.0 && seats.row_is_present(row))
    }

    fn admit_raw_links(&mut self, column: ColumnId) {
        if self.targets(column).is_some_and(Seats::is_plain) {
            return;
        }
        for row in (0..self.cells(column).len() as u32).map(Row) {
            let link = self.cells(column).get(row);
            if self.admit(column, link) != link {
                self.write(column, row, 0);
            }
        }
    }

    fn rebuild_table(&mut self, table: TableId) {
        self.sort_groups(table);
        self.rebuild_indexes(table, |_| true);
        self.rebuild_pairs(table);
    }

    fn rebuild_indexes(&mut self, table: TableId, wanted: impl Fn(&Index) -> bool) {
        for place in 0..self.tables[table.index()].outgoing.len() {
            let link = self.tables[table.index()].outgoing[place];
            if self.index(link).is_some_and(|index| !index.is_grouping() && wanted(index)) {
                self.rebuild_index(link);
            }
        }
    }

    fn rebuild_index(&mut self, column: ColumnId) {
        let table = self.schema[column].table;
        let mut listed = std::mem::take(&mut self.scratch.rows);
        listed.clear();
        let run = match self.grouping(table) {
            Some((_, groups)) if groups.overlay_size() > 0 => {
                self.list(table, groups, ALL_BUCKETS, Leaving::Included, usize::MAX, &mut listed);
                0..0
            }
            _ => 0..self.seats(table).rows(),
        };
        self.build_index(column, |_| run.map(Row).chain(listed.iter().copied()));
        self.scratch.rows = listed;
    }

    /// Files the live ones among the rows that `rows` gives for the link's table, in that order.
    pub(crate) fn build_index<'a, Rows: Iterator<Item = Row> + Clone>(
        &'a mut self,
        column: ColumnId,
        rows: impl FnOnce(&'a Seats) -> Rows,
    ) {
        let link = &self.schema[column];
        let (Some(index), Some(target)) = (&mut self.columns[column.index()].index, link.target()) else {
            return;
        };
        let (seats, targets) = (&self.tables[link.table.index()].seats, &self.tables[target.index()].seats);
        let cells = self.region.cells(column);
        let members = rows(seats)
            .filter(|&row| seats.is_live(row))
            .map(|row| (bucket_of(targets, Entity(cells.get(row))), Member::at(seats, row)));
        index.build(members, targets.seat_count() + 1, &mut self.scratch.shuffle);
    }
}

fn needs_index(schema: &Schema, id: ColumnId) -> bool {
    let (column, table) = (&schema[id], &schema[schema[id].table]);
    let is_archive = |table: TableId| schema[table].is_archive();
    let wanted = column.link.as_ref().is_some_and(|link| link.indexed)
        || matches!(column.on_removal(), Some(OnRemoval::Cascade | OnRemoval::Clear))
        || table.grouped_by == Some(id)
        || table.relation().is_some_and(|relation| id == relation.from || id == relation.to);
    wanted && !is_archive(column.table) && !column.target().is_some_and(is_archive)
}
