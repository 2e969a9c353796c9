//! The groups that a tile of a grouped table's rows falls into.

use fief_lang::bytecode::ByGroup;
use fief_stdlib::prefetch;
use fief_store::{Cell, Cells, Entity, Row, Seats, TableId, Word, with_slice};

use super::buffers::buffers;
use super::{HoistedColumn, View};

/// Worked out once for a tile, when first asked for.
#[derive(Default)]
pub struct Groups {
    /// The first group, which is its link as an entity without a generation. The others follow, empty or not.
    first: usize,
    /// Instead, where many may be empty, those that have rows.
    listed: Vec<Entity>,
    /// The lane at which each ends.
    pub ends: Vec<u16>,
    /// Room for a value for each.
    pub values: Vec<Word>,
    /// The last group found. The next tile mostly starts in it, which spares a search.
    last: usize,
}

buffers!(Groups: listed, ends, values; first, last);

impl Groups {
    pub fn forget(&mut self) {
        self.ends.clear();
    }

    #[inline]
    pub fn find(&mut self, view: View, table: TableId, first: u32, len: usize) {
        if !self.ends.is_empty() {
            return;
        }
        let starts = view.store.group_starts(table);
        let holds_first = |&group: &usize| {
            starts
                .get(group..)
                .and_then(<[u32]>::first_chunk)
                .is_some_and(|&[start, end]| (start..end).contains(&first))
        };
        self.first = [self.last, self.last + 1]
            .into_iter()
            .find(holds_first)
            .unwrap_or_else(|| starts.partition_point(|&start| start <= first).saturating_sub(1));
        prefetch::expect(starts, self.first + 48);
        let later = starts.get(self.first + 1..).unwrap_or(&[]);
        let within = later.iter().take_while(|&&start| start < first + len as u32).count();
        let ends = later[..within].iter().map(|&start| (start - first) as u16).chain([len as u16]);
        self.last = self.first + within;
        self.listed.clear();
        if within <= len / 8 {
            return self.ends.extend(ends);
        }
        for (group, end) in (self.first as Word..).zip(ends) {
            if self.ends.last() != Some(&end) {
                self.listed.push(Entity(group));
                self.ends.push(end);
            }
        }
    }

    /// Sets `values` to each group's.
    #[inline]
    pub fn look_up(&mut self, source: GroupValues) {
        let groups = self.first..self.first + self.ends.len();
        self.values.clear();
        match source {
            _ if !self.listed.is_empty() => {
                self.values.extend(self.listed.iter().map(|&link| source.get(link)))
            }
            GroupValues::Hoisted(column) => column.append(groups.clone(), &mut self.values),
            GroupValues::Column(cells, seats) if seats.is_plain() && self.first > 0 => {
                with_slice!(Cells, cells, cells => {
                    prefetch::expect(cells, groups.end + 32);
                    self.values.extend(cells[groups.start - 1..groups.end - 1].iter().map(|cell| cell.word()))
                })
            }
            _ => self.values.extend(groups.clone().map(|group| source.get(Entity(group as Word)))),
        }
        self.values.resize(groups.len(), 0);
    }
}

/// The group of a row, as an entity without a generation.
pub fn group_of(view: View, table: TableId, row: Row) -> Entity {
    let link = view.store.schema()[table].grouped_by;
    Entity(link.map_or(0, |link| view.store.cells(link).get(row) as u32).into())
}

/// Where a value for each group is found.
#[derive(Clone, Copy)]
pub enum GroupValues<'a> {
    Hoisted(&'a HoistedColumn),
    Links(Option<&'a Seats>),
    /// A column of the table that is linked to.
    Column(Cells<'a>, &'a Seats),
}

impl<'a> GroupValues<'a> {
    #[inline]
    pub fn new(group: ByGroup, table: TableId, first_hoisted: usize, view: View<'a>) -> Self {
        let schema = view.store.schema();
        match group {
            ByGroup::Hoisted(id) => Self::Hoisted(&view.context.hoisted[first_hoisted + id.index()]),
            ByGroup::Column(column) => {
                Self::Column(view.store.cells(column), view.store.seats(schema[column].table))
            }
            ByGroup::Link => Self::Links(
                schema[table]
                    .grouped_by
                    .and_then(|link| schema[link].target())
                    .map(|target| view.store.seats(target)),
            ),
        }
    }

    #[inline]
    pub fn get(self, link: Entity) -> Word {
        match self {
            Self::Hoisted(column) => column.get(link),
            Self::Links(targets) => targets.map_or(0, |targets| targets.occupant(link.seat()).0),
            Self::Column(cells, seats) => {
                seats.row_of(seats.occupant(link.seat())).map_or(0, |row| cells.get(row))
            }
        }
    }
}
