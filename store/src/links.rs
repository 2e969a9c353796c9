//! Finding the rows that link to an entity, and keeping the indexes that do so current.

use std::ops::Range;
use std::sync::Arc;

use crate::grouping::Groups;
use crate::index::{ALL_BUCKETS, Filed, Index, Member, NOBODY, bucket_of};
use crate::{ColumnId, Entity, OnRemoval, Row, Schema, Seats, SpansBySeat, Store, TableId};

/// The rows of a source, in row order.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Members {
    /// It may hold holes and leaving rows, which [`Seats::present`] masks.
    Run(Range<u32>),
    /// The present rows are appended to the buffer given.
    Listed,
}

impl Store {
    /// One run, unless a grouped table's spawns or moves are waiting for [`Store::tidy`].
    #[inline]
    pub fn table_rows(&self, table: TableId, out: &mut Vec<Row>) -> Members {
        self.first_rows(table, usize::MAX, out)
    }

    /// The same, but a list stops after `most` rows.
    #[inline]
    pub fn first_rows(&self, table: TableId, most: usize, out: &mut Vec<Row>) -> Members {
        let seats = self.seats(table);
        match self.grouping(table) {
            Some((_, groups)) if groups.has_arrivals(ALL_BUCKETS) => {
                let rows = groups.buckets().flat_map(|bucket| groups.rows(bucket, seats));
                out.extend(rows.filter(|&row| seats.row_is_present(row)).take(most));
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
        match self.index(column) {
            _ if bucket == NOBODY => return Members::Run(0..0),
            Some(index)
                if let Some(groups) = index.groups()
                    && is_undisturbed(index, groups, bucket) =>
            {
                return Members::Run(groups.span(bucket..bucket + 1));
            }
            Some(index) => {
                let (seats, end) =
                    (self.seats(table), out.len() + most.min(index.present_count(bucket) as usize));
                if out.len() < end {
                    index.visit(bucket, seats, |row| {
                        out.extend(Some(row).filter(|&row| seats.row_is_present(row)));
                        out.len() < end
                    });
                }
            }
            None => {
                let start = out.len();
                out.extend(self.scan(column, target));
                if self.grouping(table).is_some_and(|(_, groups)| !groups.is_tidy()) {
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
        let index = self.index(column)?.groups().filter(|groups| groups.is_tidy())?;
        // The first group is nobody's.
        Some(SpansBySeat { starts: index.starts().get(1..)?, owners: self.targets(column)? })
    }

    /// A link's index as it lies in memory, if it has one.
    pub fn filed(&self, column: ColumnId) -> Option<Filed<'_>> {
        self.index(column).map(Index::filed)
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
        if let Some(index) = &mut *self.columns[column.index()].index {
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
                *self.columns[column.index()].index =
                    Some(Box::new(Index::new(grouping, schema[table].grouped_by.is_some())));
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
                let old = if regrouped { Member { group: old_bucket, ..member } } else { member };
                index.unfile(if link == column { old_bucket } else { bucket }, old);
                index.file(bucket, member);
            }
        });
    }

    /// Visits the index of each of the table's links, with the bucket that the row's link gives.
    #[inline]
    pub(crate) fn for_each_index(
        &mut self,
        table: TableId,
        row: Row,
        mut visit: impl FnMut(ColumnId, &mut Index, u32, Member),
    ) {
        if self.tables[table.index()].outgoing.is_empty() {
            return;
        }
        let member = self.member_at(table, row);
        for &link in &self.tables[table.index()].outgoing {
            let bucket = self.bucket_at(link, row);
            if let Some(index) = &mut *self.columns[link.index()].index {
                visit(link, index, bucket, member);
            }
        }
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

    pub(crate) fn index_mut(&mut self, column: ColumnId) -> Option<&mut Index> {
        self.columns[column.index()].index.as_deref_mut()
    }

    #[inline]
    pub(crate) fn member_at(&self, table: TableId, row: Row) -> Member {
        let seats = self.seats(table);
        let group = self.schema[table].grouped_by.map_or(NOBODY, |link| self.bucket_at(link, row));
        Member { seat: seats.seat_at(row), row, group, present: seats.row_is_present(row) }
    }

    #[inline]
    pub(crate) fn targets(&self, column: ColumnId) -> Option<&Seats> {
        self.schema[column].target().map(|target| self.seats(target))
    }

    #[inline]
    pub(crate) fn bucket_at(&self, column: ColumnId, row: Row) -> u32 {
        self.bucket(column, Entity(self.region.get(column, row)))
    }

    #[inline]
    fn bucket(&self, column: ColumnId, target: Entity) -> u32 {
        self.targets(column).map_or(NOBODY, |targets| bucket_of(targets, target))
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
        for position in 0..self.tables[table.index()].outgoing.len() {
            let link = self.tables[table.index()].outgoing[position];
            if self.schema[table].grouped_by != Some(link) {
                self.rebuild_index(link);
            }
        }
        self.rebuild_pairs(table);
    }

    fn rebuild_index(&mut self, column: ColumnId) {
        let table = self.schema[column].table;
        let mut listed = std::mem::take(&mut self.scratch.rows);
        listed.clear();
        let run = match self.grouping(table) {
            Some((_, groups)) if !groups.is_tidy() => {
                listed.extend(groups.buckets().flat_map(|bucket| groups.rows(bucket, self.seats(table))));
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
        let (Some(index), Some(target)) = (&mut *self.columns[column.index()].index, link.target()) else {
            return;
        };
        let (seats, targets) = (&self.tables[link.table.index()].seats, &self.tables[target.index()].seats);
        let cells = self.region.cells(column);
        let grouping = self.schema[link.table].grouped_by.filter(|&grouping| grouping != column);
        let groups = grouping.and_then(|link| {
            Some((&self.tables[self.schema[link].target()?.index()].seats, self.region.cells(link)))
        });
        let members = rows(seats).filter(|&row| seats.is_live(row)).map(|row| {
            let group = groups.map_or(NOBODY, |(targets, links)| bucket_of(targets, Entity(links.get(row))));
            let member = Member { seat: seats.seat_at(row), row, group, present: seats.row_is_present(row) };
            (bucket_of(targets, Entity(cells.get(row))), member)
        });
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

/// Whether a group's rows are just those that lie in it.
#[inline]
fn is_undisturbed(index: &Index, groups: &Groups, group: u32) -> bool {
    groups.is_tidy()
        || index.present_count(group) as usize == groups.span(group..group + 1).len()
            && !groups.has_arrivals(group..group + 1)
}
