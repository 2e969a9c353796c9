//! The groups that a tile of a grouped table's rows falls into.

use fief_lang::bytecode::ByGroup;
use fief_stdlib::prefetch;
use fief_store::{Entity, Row, TableId, Word};

use super::View;

/// Worked out once for a tile, when first asked for.
#[derive(Default)]
pub struct Groups {
    /// Each group's link, as an entity without a generation.
    pub links: Vec<Entity>,
    /// The lane at which each ends.
    pub ends: Vec<u16>,
    /// Room for a value for each.
    pub values: Vec<Word>,
    /// The last group found. The next tile mostly starts in it, which spares a search.
    last: usize,
}

impl Groups {
    pub fn forget(&mut self) {
        self.ends.clear();
    }

    #[inline]
    pub fn find(&mut self, view: View, (table, first): (TableId, u32), len: usize) {
        if !self.ends.is_empty() {
            return;
        }
        let starts = view.store.group_starts(table);
        let follows_on = starts
            .get(self.last..)
            .and_then(<[u32]>::first_chunk)
            .is_some_and(|&[start, end]| (start..=end).contains(&first));
        let mut group = if follows_on {
            self.last
        } else {
            starts.partition_point(|&start| start <= first).saturating_sub(1)
        };
        prefetch::expect(starts, group + 48);
        self.links.clear();
        let mut lane = 0;
        while lane < len {
            let end = starts.get(group + 1).map_or(len, |&next| len.min((next - first) as usize));
            if end > lane {
                self.links.push(Entity(group as Word));
                self.ends.push(end as u16);
            }
            (self.last, group, lane) = (group, group + 1, end);
        }
    }
}

/// The group of a row, as an entity without a generation.
pub fn group_of(view: View, table: TableId, row: Row) -> Entity {
    let link = view.store.schema()[table].grouped_by;
    Entity(link.map_or(0, |link| view.store.cells(link).get(row) as u32).into())
}

/// Gives a group's value from its seat.
#[inline]
pub fn group_values(
    group: ByGroup,
    table: TableId,
    first_hoisted: usize,
    view: View,
) -> impl Fn(Entity) -> Word {
    let schema = view.store.schema();
    let source = match group {
        ByGroup::Hoisted(id) => Ok(&view.facts.hoisted[first_hoisted + id.index()]),
        ByGroup::Link => Err(schema[table]
            .grouped_by
            .and_then(|link| schema[link].target())
            .map(|target| view.store.seats(target))),
    };
    move |link| match source {
        Ok(hoisted) => hoisted.get_in_order(link),
        Err(targets) => targets.map_or(0, |targets| targets.occupant(link.seat()).0),
    }
}
