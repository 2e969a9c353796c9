//! Finds the rows that have no key, from what the save records of its data files.

use std::collections::BTreeMap;

use fief_store::{ColumnId, Entity, Records, ValueType, Word};

use super::Search;
use crate::save::alignment::{Compared, Pairs, Value, Versions};
use crate::save::counted;
use crate::save::packs::name_of;

/// The starting rows of one pack that are still to be paired: those that the save records, and the packs'.
#[derive(Default)]
struct Unpaired {
    old: Vec<u32>,
    new: Vec<u32>,
}

impl Search<'_> {
    pub(super) fn find_keyless(&mut self, saved: &Records) {
        let then = &saved.baseline.tables[self.old.index()];
        let now = &self.of.present.baseline.tables[self.new.index()];
        // As many rows can move between `rows N` and a data file.
        let has_moved = then.rows() == now.rows() && then.given_by.is_empty() != now.given_by.is_empty();
        let has_no_keys = self.keys.is_empty() && self.data.keys.is_empty();
        let plain_rows = if has_moved && has_no_keys && then.plain_rows.min(now.plain_rows) == 0 {
            now.rows()
        } else {
            then.plain_rows.min(now.plain_rows)
        };
        (0..plain_rows).for_each(|row| self.bind(row, saved.entity_of(self.old, row), Some(row)));

        let (mut packs, mut of_gone_packs) = (BTreeMap::<usize, Unpaired>::new(), vec![]);
        for row in then.plain_rows.max(plain_rows)..then.rows() {
            let entity = saved.entity_of(self.old, row);
            if entity.is_none_or(|entity| self.rows.row_of(entity).is_none()) {
                match then.pack_of(row).and_then(|pack| self.of.successors[pack]) {
                    Some(pack) => packs.entry(pack).or_default().old.push(row),
                    None => of_gone_packs.extend(entity.filter(|&entity| self.is_live(entity))),
                }
            }
        }
        self.rows.lost.extend(of_gone_packs);
        for row in (now.plain_rows..now.rows()).filter(|&row| self.is_new(row)) {
            now.pack_of(row).into_iter().for_each(|pack| packs.entry(pack).or_default().new.push(row));
        }

        for rows in packs.values_mut() {
            self.pair(saved, rows, [false, false], Versions::pair_with_edits);
            // A table that gains or loses its keys is seated in another order, so neighbours tell nothing.
            self.pair(saved, rows, [false, true], Versions::pair_equal);
            self.pair(saved, rows, [true, false], Versions::pair_equal);
        }
        // A row that has moved from one pack's file to another's.
        let mut all = Unpaired::default();
        for rows in packs.values() {
            all.old.extend(&rows.old);
            all.new.extend(&rows.new);
        }
        self.pair(saved, &mut all, [false, false], Versions::pair_equal);
        all.old.sort_unstable();
        for (pack, mut rows) in packs {
            rows.old.retain(|&row| all.old.binary_search(&row).is_ok() && !self.was_keyed(saved, row));
            rows.new.retain(|&row| self.is_new(row) && (!self.has_key(row) || self.keys.is_empty()));
            if !rows.old.is_empty() && !rows.new.is_empty() {
                self.refuse(saved, pack, &rows);
            }
        }
    }

    fn was_keyed(&self, saved: &Records, row: u32) -> bool {
        saved.entity_of(self.old, row).is_some_and(|entity| self.had_key(entity.seat()))
    }

    /// Binds some of the old and new rows that have keys, or have none, as `keyed` says of each side.
    fn pair(&mut self, saved: &Records, rows: &mut Unpaired, keyed: [bool; 2], how: fn(&Versions) -> Pairs) {
        let old: Vec<u32> =
            rows.old.iter().copied().filter(|&row| self.was_keyed(saved, row) == keyed[0]).collect();
        let new: Vec<u32> = rows.new.iter().copied().filter(|&row| self.has_key(row) == keyed[1]).collect();
        if old.is_empty() || new.is_empty() {
            return;
        }
        let columns =
            self.data.columns.iter().filter_map(|data| self.recorded(saved, data.column, &old, &new));
        let versions = Versions { old_rows: old.len(), new_rows: new.len(), columns: columns.collect() };
        let mut bound = vec![];
        for (&row, position) in new.iter().zip(how(&versions)) {
            if let Some(earlier) = position.map(|position| old[position]) {
                self.bind(row, saved.entity_of(self.old, earlier), Some(earlier));
                bound.push(earlier);
            }
        }
        bound.sort_unstable();
        rows.old.retain(|row| bound.binary_search(row).is_err());
        rows.new.retain(|&row| self.is_new(row));
    }

    /// `None` unless both versions of the file fill the column.
    fn recorded(&self, saved: &Records, column: ColumnId, old: &[u32], new: &[u32]) -> Option<Compared> {
        let earlier = self.of.matching.columns[column.index()]?;
        let (cells, target) =
            (&saved.baseline.columns[earlier.index()], self.of.matching.old[earlier].target());
        let in_save = |value: Word| match target {
            Some(target) if value != 0 => saved.entity_of(target, (value - 1) as u32).map(|entity| entity.0),
            _ => Some(value),
        };
        old.iter().find(|&&row| cells.get(row).is_some())?;
        let old = old.iter().map(|&row| match cells.get(row) {
            Some(value) => in_save(value).map_or(Value::Unknown, Value::Given),
            None => Value::Default,
        });
        self.compared(column, old, cells.default.and_then(in_save), new)
    }

    /// Sets cells as the save would hold them beside those of some starting rows. `None` if those give no cell
    /// for the column, or it links to a table whose rows are yet to be found.
    pub(super) fn compared(
        &self,
        column: ColumnId,
        old: impl Iterator<Item = Value>,
        old_default: Option<Word>,
        new: &[u32],
    ) -> Option<Compared> {
        let (matching, cells) = (self.of.matching, &self.of.present.baseline.columns[column.index()]);
        let (from, to) = (&matching.old[matching.columns[column.index()]?], &matching.new[column]);
        new.iter().find(|&&row| cells.get(row).is_some())?;
        let targets = match to.target() {
            Some(target) => Some(self.done[target.index()].as_ref()?),
            None => None,
        };
        let converted = |value: Word| match targets {
            Some(targets) if value != 0 => targets.row_of(Entity(value)).map(|row| Word::from(row) + 1),
            _ => matching.convert(value, from.ty, to.ty).map(|value| to.bounds.clamp(value)),
        };
        // Writing a default out, or leaving it away, is no edit, as long as that default has not changed.
        let default =
            cells.default.filter(|&now| old_default.is_none_or(|then| converted(then) == Some(now)));
        let plain = |value: Word| if default == Some(value) { Value::Default } else { Value::Given(value) };
        let old = old.map(|value| match value {
            Value::Given(value) => converted(value).map_or(Value::Unknown, plain),
            other => other,
        });
        Some(Compared {
            is_text: to.ty == ValueType::Text,
            old: old.collect(),
            new: new.iter().map(|&row| cells.get(row).map_or(Value::Default, plain)).collect(),
        })
    }

    fn refuse(&mut self, saved: &Records, pack: usize, rows: &Unpaired) {
        let (table, others) = (self.old, counted(rows.new.len(), "new or edited row"));
        let others = format!("{others} in the data of the pack `{}`", name_of(&self.of.present.packs[pack]));
        self.list_ambiguous(
            rows.old.iter().filter_map(|&row| saved.entity_of(table, row)),
            rows.old.len(),
            &others,
            "These rows have no keys, so they are found by their cells and neighbours, and both have changed.\n    \
             To keep them, go back to the old file. Then edit rows in one step, load and save, and add, move or \
             remove rows in a second",
        );
    }
}
