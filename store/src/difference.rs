//! What one world has that an earlier copy of it does not.

use crate::{ColumnId, Entity, Holding, Seat, Store, TableId, ValueType, VariableId, Word};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Difference {
    Spawned {
        table: TableId,
        entity: Entity,
    },
    Removed {
        table: TableId,
        entity: Entity,
    },
    /// A text's `before` is an id of the earlier store.
    Cell {
        column: ColumnId,
        entity: Entity,
        before: Word,
        after: Word,
    },
    /// Its value, timer, members or entries.
    Variable {
        variable: VariableId,
        owner: Entity,
    },
}

impl Store {
    /// At most `most` differences from an earlier clone: by table, seat and column, then by variable and
    /// owner. A spawn stands for its cells, and a removal for its variables and its archive's copy.
    pub fn differences(&self, before: &Store, most: usize) -> Vec<Difference> {
        let tables = self.schema.table_ids();
        let tables = tables.filter(|&table| !self.schema[table].is_archive());
        let variables = (0..self.schema.variables.len()).map(VariableId::new);
        let in_tables = tables.flat_map(|table| self.table_differences(before, table, most));
        in_tables
            .chain(variables.flat_map(|variable| self.variable_differences(before, variable)))
            .take(most)
            .collect()
    }

    fn table_differences(&self, before: &Store, table: TableId, most: usize) -> Vec<Difference> {
        let (seats, old_seats) = (self.seats(table), before.seats(table));
        let same_places = seats.rows_are_seats() && old_seats.rows_are_seats();
        let mut columns = self.schema[table].columns.clone();
        columns.retain(|&column| {
            !same_places
                || self.schema[column].ty == ValueType::Text
                || self.cells(column) != before.cells(column)
        });
        let mut found = Vec::new();
        for seat in (0..seats.seat_count().max(old_seats.seat_count())).map(Seat) {
            let (entity, old) = (seats.occupant(seat), old_seats.occupant(seat));
            if found.len() >= most {
                break;
            } else if entity != old {
                found.extend((!old.is_empty()).then_some(Difference::Removed { table, entity: old }));
                found.extend((!entity.is_empty()).then_some(Difference::Spawned { table, entity }));
                continue;
            }
            for &column in &columns {
                let (was, after) = (before.get(column, entity), self.get(column, entity));
                if !self.same_value(self.schema[column].ty, after, before, was) {
                    found.push(Difference::Cell { column, entity, before: was, after });
                }
            }
        }
        found
    }

    fn variable_differences(&self, before: &Store, variable: VariableId) -> impl Iterator<Item = Difference> {
        let mut seats: Vec<u32> = self.side.owners(variable).chain(before.side.owners(variable)).collect();
        seats.sort_unstable();
        seats.dedup();
        let table = self.schema[variable].owner;
        let owner_at =
            move |seat| table.map_or(Entity::WORLD, |table| self.seats(table).occupant(Seat(seat)));
        let owners = seats.into_iter().map(owner_at);
        owners
            .filter(move |&owner| !owner.is_empty() && !self.same_variable(before, variable, owner))
            .map(move |owner| Difference::Variable { variable, owner })
    }

    fn same_variable(&self, before: &Store, variable: VariableId, owner: Entity) -> bool {
        let (shape, mut then) = (self.schema[variable].shape, before.holdings_of(variable, owner));
        let is_kept = |now: Holding| {
            then.next().is_some_and(|then| {
                self.same_value(shape.key(), now.key, before, then.key)
                    && self.same_value(shape.value(), now.value, before, then.value)
                    && now.until == then.until
            })
        };
        self.holdings_of(variable, owner).all(is_kept) && then.next().is_none()
    }

    fn same_value(&self, ty: ValueType, value: Word, before: &Store, old: Word) -> bool {
        if ty == ValueType::Text { self.text(value) == before.text(old) } else { value == old }
    }
}
