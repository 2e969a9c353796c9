//! Keyed rows that are brought back as new entities.
//!
//! Two maps of the world's say who has held which key. So they are saved, hashed and rolled back like all else.

use smol_str::format_smolstr;

use crate::side::Slot;
use crate::{Bounds, Entity, Schema, Seat, Shape, Store, TableId, Timer, ValueType, Variable, VariableId};

/// The first word of each map's name. A key is named by the entity that first had it, as an int.
const MAPS: [&str; 2] = ["keys", "holders"];

#[derive(Clone, Copy)]
pub(crate) struct Returns {
    /// The key of each entity that was brought back, even if it has been removed again.
    keys: VariableId,
    /// The last of them for each key.
    holders: VariableId,
}

fn shapes(table: TableId) -> [Shape; 2] {
    let entity = ValueType::Entity(table);
    [Shape::Map { key: entity, value: ValueType::Int }, Shape::Map { key: ValueType::Int, value: entity }]
}

impl Schema {
    /// Lets a table's keyed rows be brought back.
    pub fn declare_returns(&mut self, table: TableId) {
        for (word, shape) in MAPS.into_iter().zip(shapes(table)) {
            let name = format_smolstr!("{word} of {}", self[table].name);
            self.variables.push(Variable { name, owner: None, shape, bounds: Bounds::None, was: None });
        }
    }

    /// The maps that [`Schema::declare_returns`] has added.
    pub fn returns(&self, table: TableId) -> Option<[VariableId; 2]> {
        let [keys, holders] = shapes(table).map(|shape| {
            self.variables
                .iter()
                .position(|map| map.shape == shape && map.owner.is_none() && map.name.contains(' '))
        });
        Some([keys?, holders?].map(VariableId::new))
    }
}

impl Returns {
    pub fn of(schema: &Schema, table: TableId) -> Option<Returns> {
        let [keys, holders] = schema[table].keyed.then(|| schema.returns(table))??;
        Some(Returns { keys, holders })
    }
}

impl Store {
    /// Hands the key that `first` had on to a new row.
    pub fn hand_on_key(&mut self, table: TableId, first: Entity, new: Entity) {
        if let Some(Returns { keys, holders }) = self.keys(table).returns {
            self.set_entry(keys, Entity::WORLD, new.0, first.0, Timer::End);
            self.set_entry(holders, Entity::WORLD, first.0, new.0, Timer::End);
        }
    }

    /// Undoes that, for a spawn that is cancelled. `former` had the key before.
    pub fn take_back_key(&mut self, table: TableId, first: Entity, cancelled: Entity, former: Entity) {
        if let Some(Returns { keys, holders }) = self.keys(table).returns {
            self.delete(keys, Entity::WORLD, cancelled.0);
            self.set_entry(
                holders,
                Entity::WORLD,
                first.0,
                if former == first { 0 } else { former.0 },
                Timer::End,
            );
        }
    }

    /// Who last had the key that was first this entity's.
    #[inline]
    pub fn last_holder(&self, table: TableId, first: Entity) -> Entity {
        let later = |returns: Returns| self.side.entry(Slot { variable: returns.holders, seat: 0 }, first.0);
        self.keys(table).returns.and_then(later).map_or(first, Entity)
    }

    /// The seat of the first holder of a key, given one that was brought back under it.
    #[inline]
    pub(crate) fn first_seat(&self, table: TableId, later: Entity) -> Option<Seat> {
        let keys = Slot { variable: self.keys(table).returns?.keys, seat: 0 };
        self.side.entry(keys, later.0).map(|first| Entity(first).seat())
    }
}
