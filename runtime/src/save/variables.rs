//! Carries variables over to packs that have changed.

use fief_store::{Entity, Holding, Records, Shape, Store, ValueType, VariableId, Word};

use super::cells::{exception, seated};
use super::migration::{Migration, Outcome};
use super::ranges::Misfits;

impl Migration<'_> {
    /// The store has the packs' starting values. A variable that the save has keeps its own instead, even if
    /// that is unset, unless it follows the packs.
    pub fn carry_variables(&self, store: &mut Store, records: &mut Records, outcome: &mut Outcome) {
        let matching = self.of.matching;
        for (new, old) in (0..).map(VariableId).zip(&matching.variables) {
            let is_starting_value = old.map_or(Some(true), |old| self.held_starting_value(old));
            if let Some(old) = *old {
                match self.patch(old, new, records).filter(|_| is_starting_value == Some(true)) {
                    Some(has_changed) => outcome.followed_cells += usize::from(has_changed),
                    None => self.carry_variable([old, new], store, outcome),
                }
            }
            if let (None, Some(is_starting_value)) = (matching.new[new].owner, is_starting_value)
                && !matching.new[new].name.contains(' ')
                && let Shape::Single(ty) = matching.new[new].shape
            {
                let start =
                    records.baseline.variables[new.index()].and_then(|start| seated(records, ty, start));
                let value = store.comparable(ty, store.variable(new, Entity::WORLD));
                if start.is_some() || !self.of.writes.variables.contains(&new) {
                    records
                        .exceptions
                        .variables
                        .extend(exception(value, is_starting_value, start).map(|start| (new, start)));
                }
            }
        }
    }

    /// `None` if the save has no records.
    fn held_starting_value(&self, old: VariableId) -> Option<bool> {
        let (store, records, ty) = (self.of.store, self.of.saved?, self.of.matching.old[old].shape.value());
        let start = records.exceptions.variables.get(&old).copied();
        let start = start.unwrap_or_else(|| seated(records, ty, records.baseline.variables[old.index()]?));
        let value = store.comparable(ty, store.variable(old, Entity::WORLD));
        Some(start == Some(value) && store.timer(old, Entity::WORLD).is_none())
    }

    /// If the packs give a constant starting value that play cannot change: whether it differs from the saved one.
    fn patch(&self, old: VariableId, new: VariableId, records: &Records) -> Option<bool> {
        let (of, ty) = (self.of, self.of.matching.new[new].shape.value());
        let start =
            records.baseline.variables[new.index()].filter(|_| !of.writes.variables.contains(&new))?;
        of.content.program().starting_values.iter().find(|(variable, _)| *variable == new)?;
        let start: Word = match ty {
            ValueType::Entity(table) if start != 0 => {
                self.seatings[table.index()].starting((start - 1) as u32)?.0
            }
            _ => start,
        };
        let saved =
            self.convert(of.store.variable(old, Entity::WORLD), of.matching.old[old].shape.value(), ty);
        Some(saved.map(|value| of.store.comparable(ty, value)) != Some(start))
    }

    fn carry_variable(&self, [old, new]: [VariableId; 2], store: &mut Store, outcome: &mut Outcome) {
        let (from, to) = (&self.of.matching.old[old], &self.of.matching.new[new]);
        if to.owner.is_none() {
            store.clear(new, Entity::WORLD);
        }
        let mut misfits = Misfits::new(to.shape.value(), to.bounds);
        for held in self.of.store.holdings(old) {
            let key = self.convert(held.key, from.shape.key(), to.shape.key());
            let value = self.convert(held.value, from.shape.value(), to.shape.value());
            if let (Some(owner), Some(key), Some(value)) =
                (self.owner(held.owner, from.owner, to.owner), key, value)
            {
                let value = misfits.clamp(value, || from.owner.map(|table| self.printed(table, held.owner)));
                let (key, value) = (
                    self.interned(store, to.shape.key(), key),
                    self.interned(store, to.shape.value(), value),
                );
                store.hold(new, Holding { owner, key, value, ..held });
            }
        }
        outcome.unknown.extend(misfits.listed(self.of.store, &self.of.matching.new.variable_path(new)));
    }
}
