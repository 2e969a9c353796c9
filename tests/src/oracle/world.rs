//! The oracle's world: a vector of cells for each row, and a scan for every question.

use std::collections::BTreeMap;

use fief_stdlib::dice;
use fief_store::{
    ColumnId, End, Entity, OnRemoval, Schema, Seat, Shape, Store, TableId, ValueType, VariableId, Word,
};
use indexmap::IndexSet;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Row {
    pub entity: Word,
    pub key: String,
    /// In the order of the table's columns.
    pub cells: Vec<Word>,
    pub is_leaving: bool,
    pub is_removed: bool,
    /// Whether it was brought back under its key.
    pub has_returned: bool,
    pub until: Option<Word>,
}

/// A single value and its timer, a list's members, or a map's keys and values.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Held {
    pub value: Word,
    pub until: Option<Word>,
    pub entries: Vec<(Word, Word)>,
    /// By member or key.
    pub timers: BTreeMap<Word, Word>,
}

#[derive(Clone)]
pub struct World<'a> {
    pub schema: &'a Schema,
    /// By table and seat: the last row that sat there. An archive's are in order of removal.
    pub tables: Vec<Vec<Row>>,
    pub variables: BTreeMap<(VariableId, Word), Held>,
    pub keys: BTreeMap<(TableId, String), Word>,
}

impl Held {
    pub fn set_timer(&mut self, key: Word, until: Option<Word>) {
        self.timers.remove(&key);
        self.timers.extend(until.map(|until| (key, until)));
    }
}

impl<'a> World<'a> {
    pub fn of(schema: &'a Schema, store: &Store, texts: &mut IndexSet<String>) -> World<'a> {
        let mut own = |ty, word| match ty {
            ValueType::Text => texts.insert_full(store.text(word).into()).0 as Word,
            _ => word,
        };
        let mut world = World { schema, tables: vec![], variables: BTreeMap::new(), keys: BTreeMap::new() };
        for table in schema.table_ids() {
            let mut rows = vec![];
            for entity in (0..store.seats(table).seat_count()).map(|seat| Entity::new(Seat(seat), 0)) {
                let cells = schema[table]
                    .columns
                    .iter()
                    .map(|&column| own(schema[column].ty, store.get(column, entity)));
                let key = store.text(store.key(table, entity)).to_string();
                world.keys.insert((table, key.clone()), entity.0);
                rows.push(Row { entity: entity.0, key, cells: cells.collect(), ..Row::default() });
            }
            world.tables.push(rows);
        }
        for variable in (0..schema.variables.len()).map(VariableId::new) {
            if let (None, Shape::Single(ty)) = (schema[variable].owner, schema[variable].shape) {
                world.set_variable(
                    variable,
                    Entity::WORLD.0,
                    own(ty, store.variable(variable, Entity::WORLD)),
                    None,
                );
            }
        }
        world
    }

    fn is_archive(&self, table: TableId) -> bool {
        self.schema[table].is_archive()
    }

    pub fn row(&self, table: TableId, entity: Word) -> Option<&Row> {
        let rows = &self.tables[table.index()];
        let row = match self.is_archive(table) {
            true => rows.iter().find(|row| row.entity == entity),
            false => rows.get(Entity(entity).seat().index()),
        };
        row.filter(|row| row.entity == entity && !row.is_removed)
    }

    pub fn row_mut(&mut self, table: TableId, entity: Word) -> Option<&mut Row> {
        self.row(table, entity)?;
        self.tables[table.index()].get_mut(Entity(entity).seat().index())
    }

    pub fn exists(&self, table: TableId, entity: Word) -> bool {
        self.row(table, entity).is_some()
    }

    pub fn is_present(&self, table: TableId, entity: Word) -> bool {
        self.row(table, entity).is_some_and(|row| !row.is_leaving)
    }

    pub fn position(&self, column: ColumnId) -> usize {
        self.schema[self.schema[column].table].columns.iter().position(|&other| other == column).unwrap()
    }

    pub fn get(&self, column: ColumnId, entity: Word) -> Word {
        self.row(self.schema[column].table, entity).map_or(0, |row| row.cells[self.position(column)])
    }

    pub fn set(&mut self, column: ColumnId, entity: Word, value: Word) {
        let (declared, position) = (&self.schema[column], self.position(column));
        let clears = declared.on_removal() == Some(OnRemoval::Clear)
            && declared.target().is_some_and(|target| !self.exists(target, value));
        if let Some(row) = self.row_mut(declared.table, entity) {
            row.cells[position] = if clears { 0 } else { declared.bounds.clamp(value) };
        }
    }

    /// The rows that are not leaving, in row order.
    pub fn rows(&self, table: TableId) -> Vec<Word> {
        let present = self.tables[table.index()].iter().filter(|row| !row.is_removed && !row.is_leaving);
        let mut rows: Vec<Word> = present.map(|row| row.entity).collect();
        if let Some(link) = self.schema[table].grouped_by {
            rows.sort_by_cached_key(|&row| {
                self.seat_or_first(self.schema[link].target().unwrap(), self.get(link, row))
            });
        }
        rows
    }

    /// What entities sort by.
    pub fn seat_or_first(&self, table: TableId, entity: Word) -> i64 {
        if self.exists(table, entity) { Entity(entity).seat().0.into() } else { -1 }
    }

    pub fn linked(&self, link: ColumnId, target: Word) -> Vec<Word> {
        let mut rows = self.rows(self.schema[link].table);
        rows.retain(|&row| {
            self.get(link, row) == target && self.exists(self.schema[link].target().unwrap(), target)
        });
        rows
    }

    /// Each pair that is not leaving, with its near and far end.
    fn pairs(&self, table: TableId, near: End) -> impl Iterator<Item = [Word; 3]> {
        let relation = self.schema[table].relation().unwrap();
        self.rows(table).into_iter().flat_map(move |pair| {
            let (from, to) = (self.get(relation.from, pair), self.get(relation.to, pair));
            let forth = (near == End::From || relation.symmetric).then_some([pair, from, to]);
            let back = if relation.symmetric { from != to } else { near == End::To };
            forth.into_iter().chain(back.then_some([pair, to, from]))
        })
    }

    pub fn related(&self, table: TableId, near: End, entity: Word, far_table: TableId) -> Vec<Word> {
        let others = self.pairs(table, near).filter(|pair| pair[1] == entity).map(|pair| pair[2]);
        let mut others: Vec<Word> = others.filter(|&other| self.is_present(far_table, other)).collect();
        others.sort_by_key(|&other| Entity(other).seat());
        others
    }

    pub fn pair(&self, table: TableId, ends: [Word; 2]) -> Word {
        self.pairs(table, End::From).find(|pair| pair[1..] == ends).map_or(0, |pair| pair[0])
    }

    pub fn identity(&self, table: TableId, entity: Word) -> u64 {
        let end = |link: ColumnId| self.identity(self.schema[link].target().unwrap(), self.get(link, entity));
        match (self.schema[table].relation(), self.row(table, entity)) {
            (Some(relation), _) => dice::of_pair(end(relation.from), end(relation.to), relation.symmetric),
            (None, Some(row)) if !row.key.is_empty() && !row.has_returned => dice::of_name(&row.key),
            _ => entity,
        }
    }

    pub fn held(&self, variable: VariableId, owner: Word) -> Held {
        self.variables.get(&(variable, owner)).cloned().unwrap_or_default()
    }

    /// Nobody holds nothing, and nothing is held for a zero.
    pub fn change(&mut self, variable: VariableId, owner: Word, change: impl FnOnce(&mut Held)) {
        let mut held = self.held(variable, owner);
        change(&mut held);
        held.timers.retain(|key, _| held.entries.iter().any(|entry| entry.0 == *key));
        self.variables.remove(&(variable, owner));
        if (held.value != 0 || !held.entries.is_empty())
            && self.schema[variable].owner.is_none_or(|table| self.exists(table, owner))
        {
            self.variables.insert((variable, owner), held);
        }
    }

    /// What a variable holds once this is written to it.
    pub fn admitted(&self, variable: VariableId, ty: ValueType, value: Word) -> Word {
        let value = self.schema[variable].bounds.clamp(value);
        if ty == ValueType::Num && f64::from_bits(value) == 0.0 { 0 } else { value }
    }

    pub fn set_variable(&mut self, variable: VariableId, owner: Word, value: Word, until: Option<Word>) {
        let Shape::Single(ty) = self.schema[variable].shape else { unreachable!() };
        let value = self.admitted(variable, ty, value);
        self.change(variable, owner, |held| (held.value, held.until) = (value, until));
    }

    /// Whether a member of this list, or a key of this map, is nobody.
    pub fn is_nobody(&self, variable: VariableId, member: Word) -> bool {
        match self.schema[variable].shape {
            Shape::List(table) | Shape::Map { key: ValueType::Entity(table), .. } => {
                !self.exists(table, member)
            }
            _ => false,
        }
    }

    pub fn entry(&self, map: VariableId, owner: Word, key: Word) -> Word {
        let entries = self.held(map, owner).entries;
        entries.iter().find(|entry| entry.0 == key && !self.is_nobody(map, key)).map_or(0, |entry| entry.1)
    }

    pub fn entry_timer(&self, variable: VariableId, owner: Word, key: Word) -> Option<Word> {
        self.held(variable, owner).timers.get(&key).copied().filter(|_| !self.is_nobody(variable, key))
    }

    /// Drops the values, members and entries whose day has come.
    pub fn expire(&mut self, has_come: impl Fn(Word) -> bool) {
        self.variables.retain(|_, held| !held.until.is_some_and(&has_come));
        for (variable, owner) in Vec::from_iter(self.variables.keys().copied()) {
            self.change(variable, owner, |Held { entries, timers, .. }| {
                entries.retain(|entry| !timers.get(&entry.0).is_some_and(|&until| has_come(until)))
            });
        }
    }

    /// Seats a row of zero values.
    pub fn seat(&mut self, table: TableId) -> Word {
        let cells =
            self.schema[table].columns.iter().map(|&column| self.schema[column].bounds.clamp(0)).collect();
        let rows = &mut self.tables[table.index()];
        let seat = rows.iter().position(|row| row.is_removed).unwrap_or(rows.len());
        let generation = rows.get(seat).map_or(0, |last| Entity(last.entity).generation() + 1);
        let entity = Entity::new(Seat(seat as u32), generation).0;
        let row = Row { entity, cells, ..Row::default() };
        rows.splice(seat..rows.len().min(seat + 1), [row]);
        entity
    }

    pub fn remove(&mut self, leaving: &[(TableId, Word)], today: Word) {
        for &(table, entity) in leaving {
            let mut copy = self.row(table, entity).unwrap().clone();
            copy.cells.push(today);
            (copy.is_leaving, copy.until) = (false, None);
            self.schema[table]
                .archive
                .into_iter()
                .for_each(|archive| self.tables[archive.index()].push(copy.clone()));
            self.row_mut(table, entity).unwrap().is_removed = true;
            self.variables.retain(|&(variable, owner), _| {
                (self.schema[variable].owner, owner) != (Some(table), entity)
            });
        }
        for link in (0..self.schema.columns.len()).map(ColumnId::new) {
            if self.schema[link].on_removal() == Some(OnRemoval::Clear) {
                self.rows(self.schema[link].table)
                    .into_iter()
                    .for_each(|row| self.set(link, row, self.get(link, row)));
            }
        }
    }
}
