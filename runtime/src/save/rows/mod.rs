//! Finds each of the packs' starting rows in a save: by key, by position, or by pack and content.

mod keyless;
mod pairs;
mod unrecorded;

use std::collections::{HashMap, HashSet};

use fief_store::{Entity, Records, Seat, Store, TableId, ValueType};

use super::counted;
use super::matching::Matching;
use super::writes::Writes;
use crate::content::Loaded;
use crate::content::data::TableData;
use crate::exec::printed;

/// How many of one table's dropped keys are listed.
const MOST_LISTED: usize = 20;

/// What the save knows of one of the packs' starting rows.
#[derive(Clone, Copy, PartialEq)]
pub enum Found {
    New,
    Known {
        /// It may have been removed in play. `None` if the save cannot name it.
        entity: Option<Entity>,
        /// Its number among the starting rows that the save records.
        earlier: Option<u32>,
    },
}

#[derive(Default)]
pub struct TableRows {
    /// By starting row of the packs.
    pub found: Vec<Found>,
    /// By seat in the save, the starting row that its first occupant is. Empty for a relation.
    row_of_seat: Vec<Option<u32>>,
    /// The rows of the save that the packs no longer have.
    pub lost: Vec<Entity>,
    /// Those that have been listed as lost, with a reason of their own.
    listed: HashSet<Entity>,
}

/// A save and the packs that it is to be fitted to.
pub struct Comparison<'a> {
    pub content: &'a Loaded,
    pub store: &'a Store,
    pub saved: Option<&'a Records>,
    pub present: &'a Records,
    pub matching: &'a Matching<'a>,
    /// For each pack of the save, its position among the loaded ones.
    pub successors: &'a [Option<usize>],
    pub writes: &'a Writes,
}

/// The search in one table.
struct Search<'a> {
    of: &'a Comparison<'a>,
    old: TableId,
    new: TableId,
    data: &'a TableData,
    /// By seat in the save. It may stop short.
    keys: Vec<&'a str>,
    /// By new table, those that have been searched.
    done: &'a [Option<TableRows>],
    rows: TableRows,
    unknown: &'a mut Vec<String>,
}

impl Comparison<'_> {
    /// By new table. `unknown` gains the rows that are lost.
    pub fn find_rows(&self, unknown: &mut Vec<String>) -> Vec<TableRows> {
        let schema = self.matching.new;
        let mut done: Vec<Option<TableRows>> = schema.table_ids().map(|_| None).collect();
        for new in self.order_of_search() {
            let data = &self.content.data.tables[new.index()];
            let mut rows = TableRows { found: vec![Found::New; data.rows as usize], ..TableRows::default() };
            if let Some(old) = self.matching.tables[new.index()].filter(|_| !schema[new].is_archive()) {
                let keys = self.store.keys_by_seat(old).collect();
                rows = Search { of: self, old, new, data, keys, done: &done, rows, unknown }.run();
            }
            done[new.index()] = Some(rows);
        }
        done.into_iter().flatten().collect()
    }

    /// A link is compared by the row that it leads to, so a table comes after those that its data links to,
    /// but for a circle of links.
    fn order_of_search(&self) -> Vec<TableId> {
        let (schema, data) = (self.matching.new, &self.content.data.tables);
        let is_all_keyed = |table: &TableId| {
            let data = &data[table.index()];
            data.keys.iter().filter(|key| !key.is_empty()).count() == data.given_by.len()
        };
        let (relations, plain): (Vec<_>, Vec<_>) =
            schema.table_ids().partition(|&table| schema[table].relation().is_some());
        let (mut order, mut left): (Vec<_>, Vec<_>) = plain.into_iter().partition(is_all_keyed);
        while !left.is_empty() {
            let is_ready = |&table: &TableId| {
                let mut targets =
                    data[table.index()].columns.iter().filter_map(|data| schema[data.column].target());
                targets.all(|target| target == table || !left.contains(&target))
            };
            order.push(left.remove(left.iter().position(is_ready).unwrap_or(0)));
        }
        [order, relations].concat()
    }
}

impl TableRows {
    /// The starting row that an entity of the save is.
    fn row_of(&self, entity: Entity) -> Option<u32> {
        self.row_of_seat.get(entity.seat().index()).copied().flatten().filter(|_| entity.generation() == 0)
    }
}

impl Search<'_> {
    fn run(mut self) -> TableRows {
        let schema = self.of.matching;
        if let Some((then, now)) = schema.old[self.old].relation().zip(schema.new[self.new].relation()) {
            self.find_pairs(then, now);
        } else {
            self.find_plain_table();
        }
        self.list_lost();
        self.rows
    }

    fn find_plain_table(&mut self) {
        let seats = self.of.store.seats(self.old).seat_count();
        self.rows.row_of_seat = vec![None; seats as usize];
        let mut earlier = vec![None; self.keys.len()];
        if let Some(saved) = self.of.saved {
            for row in 0..saved.baseline.tables[self.old.index()].rows() {
                let seat =
                    saved.entity_of(self.old, row).and_then(|entity| earlier.get_mut(entity.seat().index()));
                seat.into_iter().for_each(|seat| *seat = Some(row));
            }
        }
        self.find_keys(&earlier);
        match self.of.saved {
            Some(saved) => self.find_keyless(saved),
            None => self.find_unrecorded(),
        }
    }

    /// Of several former keys in one save, none is taken for the row.
    fn find_keys(&mut self, earlier: &[Option<u32>]) {
        let (store, data) = (self.of.store, self.data);
        let mut renamed: HashMap<&str, Option<Entity>> = HashMap::new();
        for (former, key) in &data.renamed {
            if let Some(entity) = store.first_keyed(self.old, former) {
                renamed.entry(key).and_modify(|only| *only = None).or_insert(Some(entity));
            }
        }
        for (row, key) in (0..).zip(&data.keys).filter(|(_, key)| !key.is_empty()) {
            if let Some(entity) = store.first_keyed(self.old, key).or_else(|| *renamed.get(key.as_str())?) {
                self.bind(row, Some(entity), earlier[entity.seat().index()]);
            }
        }
    }

    fn bind(&mut self, row: u32, entity: Option<Entity>, earlier: Option<u32>) {
        self.rows.found[row as usize] = Found::Known { entity, earlier };
        if let Some(seat) = entity.and_then(|entity| self.rows.row_of_seat.get_mut(entity.seat().index())) {
            *seat = Some(row);
        }
    }

    fn is_new(&self, row: u32) -> bool {
        self.rows.found[row as usize] == Found::New
    }

    fn has_key(&self, row: u32) -> bool {
        self.data.keys.get(row as usize).is_some_and(|key| !key.is_empty())
    }

    fn had_key(&self, seat: Seat) -> bool {
        self.keys.get(seat.index()).is_some_and(|key| !key.is_empty())
    }

    fn is_live(&self, entity: Entity) -> bool {
        self.of.store.seats(self.old).row_of(entity).is_some()
    }

    /// A fixed table loses every row that the packs lack. A dynamic one loses those with keys: the rest are the game's.
    fn list_lost(&mut self) {
        let (store, table) = (self.of.store, self.old);
        let (seats, is_dynamic) = (store.seats(table), self.of.matching.new[self.new].dynamic);
        let mut is_settled = vec![false; seats.seat_count() as usize];
        let bound = self.rows.found.iter().filter_map(|found| match found {
            Found::Known { entity, .. } => *entity,
            Found::New => None,
        });
        // A row that was brought back is the game's, like any that was spawned.
        let bound = bound.map(|first| if is_dynamic { store.last_holder(table, first) } else { first });
        for entity in bound.chain(self.rows.lost.iter().copied()).filter(|&entity| self.is_live(entity)) {
            is_settled[entity.seat().index()] = true;
        }
        let others = (0..seats.seat_count()).map(Seat).filter(|seat| !is_settled[seat.index()]);
        let others = others.map(|seat| seats.occupant(seat)).filter(|entity| !entity.is_empty());
        self.rows.lost.extend(others.filter(|&entity| !is_dynamic || store.key(table, entity) != 0));

        let unlisted = self.rows.lost.iter().filter(|entity| !self.rows.listed.contains(entity));
        let (keyed, keyless): (Vec<Entity>, Vec<Entity>) =
            unlisted.partition(|&&entity| store.key(table, entity) != 0);
        let name = &store.schema()[table].name;
        for key in keyed.iter().take(MOST_LISTED) {
            self.unknown.push(format!("the key `{}`", printed(store, key.0, ValueType::Entity(table))));
        }
        if keyed.len() > MOST_LISTED {
            self.unknown.push(format!("{} of `{name}`", counted(keyed.len() - MOST_LISTED, "more row")));
        }
        if !keyless.is_empty() {
            self.unknown.push(self.described(&keyless));
        }
    }

    /// "2 rows of `Kind` (`Kind[0]` "pike" and 1 more)".
    fn described(&self, rows: &[Entity]) -> String {
        let (store, table) = (self.of.store, &self.of.matching.old[self.old]);
        let cell = |column| printed(store, store.get(column, rows[0]), store.schema()[column].ty);
        let (noun, first) = match table.relation() {
            Some(ends) => ("pair", format!("`{}({}, {})`", table.name, cell(ends.from), cell(ends.to))),
            None => {
                let text = table.columns.iter().find(|&&column| store.schema()[column].ty == ValueType::Text);
                let text = text.map(|&column| cell(column)).filter(|text| !text.is_empty());
                let text = text.map_or(String::new(), |text| {
                    format!(" {:?}", text.chars().take(40).collect::<String>())
                });
                ("row", format!("`{}`{text}", printed(store, rows[0].0, ValueType::Entity(self.old))))
            }
        };
        let others = if rows.len() > 1 { format!(" and {} more", rows.len() - 1) } else { String::new() };
        format!("{} of `{}` ({first}{others})", counted(rows.len(), noun), table.name)
    }

    /// Gives up rows of the save that may or may not be among some unmatched ones of the packs.
    fn list_ambiguous(
        &mut self,
        rows: impl Iterator<Item = Entity>,
        count: usize,
        others: &str,
        cause_and_mend: &str,
    ) {
        let live: Vec<Entity> = rows.filter(|&entity| self.is_live(entity)).collect();
        let rows = match live.is_empty() {
            true => format!(
                "the removal of {} of `{}`",
                counted(count, "row"),
                self.of.matching.old[self.old].name
            ),
            false => self.described(&live),
        };
        self.unknown.push(format!("{rows}, which cannot be told apart from {others}.\n    {cause_and_mend}"));
        self.rows.lost.extend(&live);
        self.rows.listed.extend(live);
    }
}
