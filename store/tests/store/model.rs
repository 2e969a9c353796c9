//! A plain model of the store: a list of records for each table, searched afresh for every answer.

use std::collections::BTreeMap;

use fief_store::*;

use crate::sketch::{first, gather};

#[derive(Clone, Default)]
pub struct Record {
    pub entity: Entity,
    pub leaving: bool,
    pub changed: bool,
    pub cells: BTreeMap<ColumnId, Word>,
}

/// A single value is an entry under the key 0, and a list's member one with the value 0.
#[derive(Clone, Default)]
struct Holding {
    entries: Vec<(Word, Word)>,
    timer: Option<Word>,
}

#[derive(Clone)]
pub struct Model {
    pub schema: Schema,
    /// By table and seat. An archive's are in order of removal.
    records: Vec<Vec<Record>>,
    /// By table: every entity that there has been.
    pub known: Vec<Vec<Entity>>,
    holdings: BTreeMap<(VariableId, Word), Holding>,
}

impl Model {
    pub fn new(schema: &Schema, seating: &[Seating]) -> Model {
        let known: Vec<Vec<Entity>> =
            seating.iter().map(|table| (0..table.rows).map(first).collect()).collect();
        let record = |&entity: &Entity| Record { entity, ..Record::default() };
        let records = known.iter().map(|table| table.iter().map(record).collect()).collect();
        Model { schema: schema.clone(), records, known, holdings: BTreeMap::new() }
    }

    fn record(&self, table: TableId, entity: Entity) -> Option<&Record> {
        self.records[table.index()].iter().find(|record| record.entity == entity)
    }

    fn record_mut(&mut self, table: TableId, entity: Entity) -> Option<&mut Record> {
        self.records[table.index()].iter_mut().find(|record| record.entity == entity)
    }

    pub fn exists(&self, table: TableId, entity: Entity) -> bool {
        self.record(table, entity).is_some()
    }

    fn is_present(&self, table: TableId, entity: Entity) -> bool {
        self.record(table, entity).is_some_and(|record| !record.leaving)
    }

    fn get(&self, column: ColumnId, entity: Entity) -> Word {
        let record = self.record(self.schema[column].table, entity);
        record.and_then(|record| record.cells.get(&column).copied()).unwrap_or(0)
    }

    pub fn set(&mut self, id: ColumnId, entity: Entity, value: Word) {
        let column = &self.schema[id];
        let emptied = column.target().is_some_and(|target| {
            !self.known[target.index()].contains(&Entity(value))
                || column.on_removal() == Some(OnRemoval::Clear) && !self.exists(target, Entity(value))
        });
        let value = if emptied { 0 } else { column.bounds.clamp(value) };
        if let Some(record) = self.record_mut(column.table, entity) {
            record.cells.insert(id, value);
            record.changed = true;
        }
    }

    pub fn forget_changes(&mut self) {
        self.records.iter_mut().flatten().for_each(|record| record.changed = false);
    }

    pub fn next_spawn(&self, table: TableId) -> Entity {
        let is_free =
            |&seat: &Seat| self.records[table.index()].iter().all(|record| record.entity.seat() != seat);
        let seat = (0..u32::MAX).map(Seat).find(is_free).unwrap();
        Entity::new(
            seat,
            self.known[table.index()].iter().filter(|entity| entity.seat() == seat).count() as u32,
        )
    }

    pub fn spawn(&mut self, table: TableId, cells: &[(ColumnId, Word)]) -> Entity {
        let entity = self.next_spawn(table);
        self.known[table.index()].push(entity);
        self.records[table.index()].insert(entity.seat().index(), Record { entity, ..Record::default() });
        let zeros: Vec<_> = self.schema[table].columns.iter().map(|&column| (column, 0)).collect();
        zeros.iter().chain(cells).for_each(|&(column, value)| self.set(column, entity, value));
        entity
    }

    pub fn start_leaving(&mut self, table: TableId, entity: Entity) -> bool {
        self.record_mut(table, entity).is_some_and(|record| !std::mem::replace(&mut record.leaving, true))
    }

    pub fn cascading(&self, table: TableId, entity: Entity) -> Vec<(TableId, Entity)> {
        let links = self.links_to(table, OnRemoval::Cascade).into_iter();
        let rows =
            |link| self.linked(link, entity).into_iter().map(move |row| (self.schema[link].table, row));
        links.flat_map(rows).collect()
    }

    pub fn remove(&mut self, leaving: &[(TableId, Entity)], today: Word) {
        for &(table, entity) in leaving {
            if let Some(archive) = self.schema[table].archive {
                let values = self.schema[table].columns.iter().map(|&column| self.get(column, entity));
                let cells = self.schema[archive].columns.iter().copied().zip(values.chain([today])).collect();
                self.records[archive.index()].push(Record { entity, cells, changed: true, leaving: false });
                self.known[archive.index()].push(entity);
            }
        }
        for &(table, entity) in leaving {
            self.records[table.index()].retain(|record| record.entity != entity);
            self.holdings.retain(|&(variable, owner), _| {
                self.schema[variable].owner != Some(table) || owner != entity.0
            });
            for link in self.links_to(table, OnRemoval::Clear) {
                for record in &mut self.records[self.schema[link].table.index()] {
                    if record.cells.get(&link) == Some(&entity.0) {
                        record.cells.insert(link, 0);
                        record.changed = true;
                    }
                }
            }
        }
    }

    fn links_to(&self, table: TableId, on_removal: OnRemoval) -> Vec<ColumnId> {
        let columns = (0..self.schema.columns.len()).map(ColumnId::new);
        columns
            .filter(|&id| {
                self.schema[id].target() == Some(table) && self.schema[id].on_removal() == Some(on_removal)
            })
            .collect()
    }

    /// The link's seat plus one, or 0 if it does not resolve.
    pub fn group(&self, table: TableId, entity: Entity) -> u32 {
        let Some(link) = self.schema[table].grouped_by else { return 0 };
        let target = Entity(self.get(link, entity));
        if self.exists(self.schema[link].target().unwrap(), target) { target.seat().0 + 1 } else { 0 }
    }

    /// The records that pass, in row order.
    pub fn rows(&self, table: TableId, wanted: impl Fn(&Record) -> bool) -> Vec<Entity> {
        let records = self.records[table.index()].iter().filter(|record| wanted(record));
        let mut rows: Vec<Entity> = records.map(|record| record.entity).collect();
        rows.sort_by_cached_key(|&entity| self.group(table, entity));
        rows
    }

    fn linked(&self, link: ColumnId, target: Entity) -> Vec<Entity> {
        let resolves = self.exists(self.schema[link].target().unwrap(), target);
        self.rows(self.schema[link].table, |record| {
            resolves && !record.leaving && record.cells.get(&link) == Some(&target.0)
        })
    }

    /// Each pair's row and its ends, both ways round if the relation is symmetric.
    fn pairs(&self, table: TableId) -> Vec<(Entity, [Entity; 2])> {
        let relation = self.schema[table].relation().unwrap();
        let mut pairs = Vec::new();
        for row in self.rows(table, |record| !record.leaving) {
            let [from, to] = [relation.from, relation.to].map(|end| Entity(self.get(end, row)));
            pairs.push((row, [from, to]));
            pairs.extend((relation.symmetric && from != to).then_some((row, [to, from])));
        }
        pairs
    }

    pub fn pair(&self, table: TableId, ends: [Entity; 2]) -> Entity {
        self.pairs(table).into_iter().find(|pair| pair.1 == ends).map_or(Entity::EMPTY, |pair| pair.0)
    }

    /// Writes an entry, or drops it for `None`.
    pub fn hold(
        &mut self,
        variable: VariableId,
        owner: Entity,
        key: Word,
        value: Option<Word>,
        timer: Timer,
    ) {
        if !self.exists(self.schema[variable].owner.unwrap(), owner) {
            return;
        }
        let mut holding = self.holdings.remove(&(variable, owner.0)).unwrap_or_default();
        match (holding.entries.iter().position(|entry| entry.0 == key), value) {
            _ if self.is_nobody(variable, key) => {
                holding.entries.retain(|entry| value.is_some() || !self.is_nobody(variable, entry.0));
            }
            (Some(place), Some(value)) => holding.entries[place].1 = value,
            (None, Some(value)) => holding.entries.push((key, value)),
            (_, None) => holding.entries.retain(|entry| entry.0 != key),
        }
        holding.timer = match timer {
            Timer::Keep => holding.timer,
            Timer::End => None,
            Timer::Until(date) => Some(date),
        };
        if !holding.entries.is_empty() {
            self.holdings.insert((variable, owner.0), holding);
        }
    }

    pub fn clear(&mut self, variable: VariableId, owner: Entity) {
        self.holdings.remove(&(variable, owner.0));
    }

    pub fn expire(&mut self, today: Word) {
        self.holdings.retain(|_, holding| holding.timer.is_none_or(|date| date > today));
    }

    pub fn is_nobody(&self, variable: VariableId, key: Word) -> bool {
        match self.schema[variable].shape {
            Shape::List(table) | Shape::Map { key: ValueType::Entity(table), .. } => {
                !self.exists(table, Entity(key))
            }
            _ => false,
        }
    }

    pub fn assert_matches(&self, store: &Store) {
        assert_eq!(store.verify(), Ok(()));
        for table in self.schema.table_ids() {
            self.assert_rows(store, table);
            self.schema[table].columns.iter().for_each(|&column| self.assert_column(store, column));
            if let Some(relation) = self.schema[table].relation() {
                self.assert_relation(store, table, relation);
            }
        }
        (0..self.schema.variables.len())
            .for_each(|index| self.assert_variable(store, VariableId::new(index)));
    }

    /// Every handle there has been, and some that never were.
    fn handles(&self, table: TableId) -> impl Iterator<Item = Entity> {
        let garbage = [0, u64::MAX, 1 << 32, 999 << 32 | 1, u32::MAX.into(), 100_000].map(Entity);
        self.known[table.index()].iter().copied().chain(garbage)
    }

    fn assert_rows(&self, store: &Store, table: TableId) {
        let (seats, present) = (store.seats(table), self.rows(table, |record| !record.leaving));
        assert_eq!(gather(store, table, |out| store.table_rows(table, out)), present);
        assert_eq!(seats.count() as usize, present.len());
        let (changed, mut marked) =
            (self.rows(table, |record| record.changed), Vec::from_iter(store.changed_rows(table)));
        marked.sort_by_key(|entity| changed.iter().position(|other| other == entity));
        assert_eq!(marked, changed);
        for entity in self.handles(table) {
            let record = self.record(table, entity);
            assert_eq!(
                seats.row_of(entity).map(|row| seats.entity_at(row)),
                record.map(|record| record.entity)
            );
            assert_eq!(seats.is_leaving(entity), record.is_some_and(|record| record.leaving));
            assert_eq!(seats.is_present(entity), self.is_present(table, entity));
        }
    }

    fn assert_column(&self, store: &Store, column: ColumnId) {
        let table = self.schema[column].table;
        assert_eq!(store.cells(column).len(), store.seats(table).rows() as usize);
        for entity in self.handles(table) {
            assert_eq!(store.get(column, entity), self.get(column, entity), "{column:?} of {entity:?}");
        }
        for target in self.schema[column].target().into_iter().flat_map(|target| self.handles(target)) {
            let expected = self.linked(column, target);
            assert_eq!(gather(store, table, |out| store.linked(column, target, out)), expected, "{column:?}");
            assert_eq!(store.linked_count(column, target) as usize, expected.len());
        }
    }

    fn assert_relation(&self, store: &Store, table: TableId, relation: Relation) {
        let tables = [relation.from, relation.to].map(|end| self.schema[end].target().unwrap());
        let pairs = self.pairs(table);
        for &(row, [from, to]) in &pairs {
            assert_eq!(store.pair(table, from, to), row);
        }
        for (end, near, far) in [(End::From, 0, 1), (End::To, 1, 0)] {
            for entity in self.handles(tables[near]) {
                let others = pairs.iter().filter(|pair| pair.1[near] == entity).map(|pair| pair.1[far]);
                let mut expected: Vec<Entity> =
                    others.filter(|&other| self.is_present(tables[far], other)).collect();
                expected.sort_by_key(|other| other.seat());
                let mut found = Vec::new();
                store.related(table, end, entity, &mut found);
                assert_eq!(Vec::from_iter(found.into_iter().map(Entity)), expected);
            }
        }
    }

    fn assert_variable(&self, store: &Store, variable: VariableId) {
        let (shape, nothing) = (self.schema[variable].shape, Holding::default());
        let mut holders = Vec::new();
        for owner in self.handles(self.schema[variable].owner.unwrap()) {
            let holding = self.holdings.get(&(variable, owner.0)).unwrap_or(&nothing);
            let mut entries = holding.entries.clone();
            holders.extend(entries.first().map(|entry| (owner.seat(), entry.1)));
            assert_eq!(store.timer(variable, owner), holding.timer);
            match shape {
                Shape::Single(_) => {
                    assert_eq!(store.variable(variable, owner), entries.pop().map_or(0, |entry| entry.1))
                }
                Shape::List(_) => {}
                Shape::Map { .. } => entries.sort_by_key(|entry| (Entity(entry.0).seat(), entry.0)),
            }
            let mut members = Vec::new();
            store.members(variable, owner, &mut members);
            assert_eq!(members, Vec::from_iter(entries.iter().map(|entry| entry.0)));
            for (key, value) in entries {
                let resolves = !self.is_nobody(variable, key);
                assert_eq!(store.contains(variable, owner, key), resolves);
                assert_eq!(store.entry(variable, owner, key), if resolves { value } else { 0 });
            }
        }
        assert_eq!(store.holder_count(variable), holders.len());
        if let Shape::Single(_) = shape {
            holders.sort();
            assert_eq!(Vec::from_iter(store.holders(variable, 0..u32::MAX)), holders);
        }
    }
}
