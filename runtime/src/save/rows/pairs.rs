//! Finds a relation's starting pairs by their ends.

use std::collections::HashMap;

use fief_store::{ColumnId, Entity, Records, Relation, Seat};

use super::{Found, Search, TableRows};

impl Search<'_> {
    pub(super) fn find_pairs(&mut self, then: Relation, now: Relation) {
        let (store, ends) = (self.of.store, [now.from, now.to]);
        let tables = ends.map(|end| self.done[self.of.matching.new[end].target()?.index()].as_ref());
        let [Some(from), Some(to)] = tables else { return };
        let mut recorded = self.of.saved.map(|saved| self.recorded_pairs(saved, then)).unwrap_or_default();
        let seats = store.seats(self.old);
        let has_lost_none =
            (0..seats.seat_count()).map(Seat).all(|seat| seats.occupant(seat) == Entity::new(seat, 0));
        // Without records, a pair that is not there may be one that play has removed.
        let is_new_if_unknown = self.of.saved.is_some() || has_lost_none;

        for row in 0..self.data.rows {
            let found = |side: usize, rows: &TableRows| {
                let link = self.of.present.baseline.columns[ends[side].index()].get(row)?;
                rows.found.get(Entity(link).seat().index()).copied()
            };
            let found = [found(0, from), found(1, to)];
            let is_gone =
                |(found, end): (&Option<Found>, ColumnId)| match (found, store.schema()[end].target()) {
                    (Some(Found::Known { entity, .. }), Some(table)) => {
                        entity.is_none_or(|entity| store.seats(table).row_of(entity).is_none())
                    }
                    _ => false,
                };
            let has_lost_an_end = found.iter().zip([then.from, then.to]).any(is_gone);
            match found {
                [
                    Some(Found::Known { entity: Some(from), .. }),
                    Some(Found::Known { entity: Some(to), .. }),
                ] => {
                    let earlier = recorded.remove(&oriented(then, [from, to]));
                    let entity = Some(store.pair(self.old, from, to)).filter(|pair| !pair.is_empty());
                    if earlier.is_some() || entity.is_some() || has_lost_an_end || !is_new_if_unknown {
                        self.bind(row, entity, earlier);
                    }
                }
                _ if has_lost_an_end => self.bind(row, None, None),
                _ => {}
            }
        }

        // A pair that its pack no longer gives is the game's, but one that came with a pack goes with it.
        if let Some(starting) = self.of.saved.map(|saved| &saved.baseline.tables[self.old.index()]) {
            let is_orphan =
                |row| starting.pack_of(row).is_some_and(|pack| self.of.successors[pack].is_none());
            let orphans = recorded.into_iter().filter(|&(_, row)| is_orphan(row));
            let orphans = orphans.map(|([from, to], _)| store.pair(self.old, from, to));
            self.rows.lost = orphans.filter(|pair| !pair.is_empty()).collect();
            self.rows.lost.sort_unstable_by_key(|pair| pair.seat());
        }
    }

    /// The number of each starting pair that the save records, by its ends in the save.
    fn recorded_pairs(&self, saved: &Records, then: Relation) -> HashMap<[Entity; 2], u32> {
        let pair = |row: u32| {
            let [from, to] = [then.from, then.to].map(|end| {
                let link = Entity(saved.baseline.columns[end.index()].get(row)?);
                saved.entity_of(self.of.matching.old[end].target()?, link.seat().0)
            });
            Some((oriented(then, [from?, to?]), row))
        };
        (0..saved.baseline.tables[self.old.index()].rows()).filter_map(pair).collect()
    }
}

fn oriented(relation: Relation, [from, to]: [Entity; 2]) -> [Entity; 2] {
    if relation.symmetric && from.seat() > to.seat() { [to, from] } else { [from, to] }
}
