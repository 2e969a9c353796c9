//! Where a save's rows sit under packs that have changed, and which of the packs' rows join them.
//!
//! A fixed table is seated as in a new world. A dynamic one keeps its seats, so that every handle stays true,
//! and keys that the save never knew are seated after them.

use std::collections::HashMap;

use fief_store::{Entity, Occupancy, Relation, Row, Seat, Store, TableId, TableKind};
use smol_str::SmolStr;

use super::matching::Matching;
use super::{SaveError, counted};
use crate::content::Loaded;
use crate::data::TableData;
use crate::machine::printed;

/// How many of one table's dropped keys are listed.
const MOST_LISTED: usize = 20;

/// A seat of the new world, or a row of an archive.
#[derive(Clone, Copy)]
pub struct Place {
    /// Who sits there, or last did.
    pub entity: Entity,
    pub is_live: bool,
    /// It was there in the save, and has been dropped.
    pub is_dropped: bool,
    pub saved: Option<Row>,
    /// Its seat in the packs' data.
    pub starting: Option<u32>,
}

#[derive(Default)]
pub struct Seating {
    pub places: Vec<Place>,
    pub keys: Vec<SmolStr>,
    /// By seat in the save.
    of_saved: Vec<Option<u32>>,
    /// By seat in the packs' data.
    of_starting: Vec<Option<u32>>,
}

/// Whether a store that has the content's schema has its keys and fixed rows too.
pub fn is_unchanged(content: &Loaded, store: &Store) -> bool {
    let schema = store.schema();
    schema.table_ids().zip(&content.data.tables).all(|(table, data)| {
        let has_pairs = |relation: Relation| {
            let mut ends =
                data.columns.iter().filter(|data| [relation.from, relation.to].contains(&data.column));
            ends.all(|end| {
                (0..).zip(&end.cells).all(|(row, &link)| store.cells(end.column).get(Row(row)) == link)
            })
        };
        let has_rows = match schema[table].kind {
            TableKind::Archive { .. } => true,
            _ if schema[table].dynamic => true,
            _ => store.seats(table).rows() == data.rows && schema[table].relation().is_none_or(has_pairs),
        };
        has_rows && store.keys_by_seat(table).eq(data.keys.iter().map(SmolStr::as_str))
    })
}

impl Seating {
    fn push_starting(&mut self, seat: usize, data: &TableData) {
        let entity = Entity::new(Seat(self.places.len() as u32), 0);
        self.of_starting[seat] = Some(entity.seat().0);
        if let Some(key) = data.keys.get(seat) {
            self.keys.resize(self.places.len(), SmolStr::default());
            self.keys.push(key.clone());
        }
        self.places.push(Place {
            entity,
            is_live: true,
            is_dropped: false,
            saved: None,
            starting: Some(seat as u32),
        });
    }

    pub fn drop_row(&mut self, seat: Seat) {
        let place = &mut self.places[seat.index()];
        (place.is_live, place.is_dropped) = (false, true);
    }

    /// What a saved row is now, unless it has been dropped.
    pub fn saved(&self, seat: Seat) -> Option<Entity> {
        self.live((*self.of_saved.get(seat.index())?)?)
    }

    /// What a row of the packs' data is in this world, unless it has gone.
    pub fn starting(&self, seat: Seat) -> Option<Entity> {
        self.live((*self.of_starting.get(seat.index())?)?)
    }

    fn live(&self, seat: u32) -> Option<Entity> {
        Some(self.places[seat as usize]).filter(|place| place.is_live).map(|place| place.entity)
    }

    pub fn occupancy(&self, kind: TableKind, is_dynamic: bool) -> Occupancy {
        let (rows, entities) = (self.places.len() as u32, self.places.iter().map(|place| place.entity));
        let word = |places: &[Place]| {
            places.iter().rev().fold(0, |bits, place| bits << 1 | u64::from(place.is_live))
        };
        let live = self.places.chunks(64).map(word).collect();
        match kind {
            TableKind::Archive { .. } => Occupancy {
                rows,
                live,
                originals: entities.map(|entity| entity.0).collect(),
                ..Occupancy::default()
            },
            _ => {
                let generations = entities.filter(|_| is_dynamic).map(Entity::generation).collect();
                Occupancy { rows, seats: rows, live, generations, ..Occupancy::default() }
            }
        }
    }
}

pub struct Usher<'a> {
    pub content: &'a Loaded,
    pub store: &'a Store,
    pub matching: &'a Matching<'a>,
    /// Gains the rows that the packs no longer have.
    pub unknown: &'a mut Vec<String>,
}

impl Usher<'_> {
    /// By new table.
    pub fn seat_all(&mut self) -> Result<Vec<Seating>, SaveError> {
        let schema = self.matching.new;
        let mut seatings: Vec<Seating> = schema.table_ids().map(|_| Seating::default()).collect();
        let (relations, others): (Vec<_>, Vec<_>) =
            schema.table_ids().partition(|&table| schema[table].relation().is_some());
        for table in others.into_iter().chain(relations) {
            let data = &self.content.data.tables[table.index()];
            let mut seating = Seating { of_starting: vec![None; data.rows as usize], ..Seating::default() };
            match (self.matching.tables[table.index()], schema[table].kind) {
                (Some(old), TableKind::Archive { .. }) => self.seat_copies(&mut seating, old),
                (Some(old), _) if schema[table].dynamic => {
                    self.seat_as_saved(&mut seating, [old, table], &seatings)
                }
                (old, _) => {
                    (0..data.rows as usize).for_each(|seat| seating.push_starting(seat, data));
                    old.map_or(Ok(()), |old| self.find_saved(&mut seating, [old, table], &seatings))?;
                }
            }
            seatings[table.index()] = seating;
        }
        Ok(seatings)
    }

    fn seat_copies(&self, seating: &mut Seating, old: TableId) {
        let seats = self.store.seats(old);
        let copy = |row| Place {
            entity: seats.entity_at(row),
            is_live: true,
            is_dropped: false,
            saved: Some(row),
            starting: None,
        };
        seating.places.extend((0..seats.rows()).map(Row).map(copy));
    }

    /// The seats of the packs' keys.
    fn starting_keys(&self, table: TableId) -> HashMap<&str, u32> {
        let keys = self.content.data.tables[table.index()].keys.iter().map(SmolStr::as_str);
        keys.zip(0..).filter(|(key, _)| !key.is_empty()).collect()
    }

    /// The ends of each pair in the packs' data.
    fn starting_pairs(&self, table: TableId, relation: Relation) -> impl Iterator<Item = [Entity; 2]> {
        let data = &self.content.data.tables[table.index()];
        let ends =
            [relation.from, relation.to].map(|end| data.columns.iter().find(|data| data.column == end));
        (0..data.rows as usize)
            .map(move |seat| ends.map(|end| Entity(end.and_then(|end| end.get(seat)).unwrap_or(0))))
    }

    fn ends<'s>(&self, relation: Relation, seatings: &'s [Seating]) -> [&'s Seating; 2] {
        [relation.from, relation.to]
            .map(|end| &seatings[self.matching.new[end].target().map_or(0, TableId::index)])
    }

    fn seat_as_saved(&mut self, seating: &mut Seating, [old, table]: [TableId; 2], seatings: &[Seating]) {
        let (seats, data, starting_keys) =
            (self.store.seats(old), &self.content.data.tables[table.index()], self.starting_keys(table));
        let (generations, relation, mut gone) =
            (seats.occupancy().generations, self.matching.new[table].relation(), vec![]);
        seating.keys.extend(self.store.keys_by_seat(old).map(SmolStr::new));
        for seat in (0..seats.seat_count()).map(Seat) {
            let entity = Entity::new(seat, generations.get(seat.index()).copied().unwrap_or(0));
            let saved = seats.row_of(entity);
            let key = seating.keys.get(seat.index()).filter(|key| !key.is_empty());
            let is_plain_start = relation.is_none()
                && seat.0 < data.rows
                && data.keys.get(seat.index()).is_none_or(SmolStr::is_empty);
            let starting =
                key.map_or(is_plain_start.then_some(seat.0), |key| starting_keys.get(key.as_str()).copied());
            let is_first = entity.generation() == 0;
            let is_dropped = key.is_some() && starting.is_none() && is_first && saved.is_some();
            if is_dropped {
                gone.push(entity);
                seating.keys[seat.index()] = SmolStr::default();
            }
            let starting = starting.filter(|_| is_first);
            starting.into_iter().for_each(|starting| seating.of_starting[starting as usize] = Some(seat.0));
            seating.of_saved.push(Some(seat.0));
            seating.places.push(Place {
                entity,
                is_live: saved.is_some() && !is_dropped,
                is_dropped,
                saved,
                starting,
            });
        }
        self.list_rows(old, &gone);

        let is_new_key = |key: &SmolStr| !key.is_empty() && self.store.keyed(old, key).is_none();
        let mut joining: Vec<usize> =
            (0..data.keys.len()).filter(|&seat| is_new_key(&data.keys[seat])).collect();
        if let Some(relation) = relation {
            let ends = self.ends(relation, seatings);
            let is_new = |end: &Seating, link: Entity| {
                end.starting(link.seat()).is_some_and(|now| end.places[now.seat().index()].saved.is_none())
            };
            let pairs = self.starting_pairs(table, relation).enumerate();
            joining.extend(
                pairs
                    .filter(|&(_, [from, to])| is_new(ends[0], from) || is_new(ends[1], to))
                    .map(|(seat, _)| seat),
            );
        }
        joining.into_iter().for_each(|seat| seating.push_starting(seat, data));
    }

    /// Finds the save's rows among those of a fixed table.
    fn find_saved(
        &mut self,
        seating: &mut Seating,
        [old, table]: [TableId; 2],
        seatings: &[Seating],
    ) -> Result<(), SaveError> {
        let (store, seats, starting_keys) = (self.store, self.store.seats(old), self.starting_keys(table));
        if let Some(key) = starting_keys
            .keys()
            .filter(|key| store.keyed(old, key).is_some_and(|row| !seats.is_present(row)))
            .min()
        {
            let name = &self.matching.new[table].name;
            return Err(SaveError::unfit(format!(
                "`{key}` was removed from `{name}` in play, and that table is no longer dynamic"
            )));
        }
        let relations = self.matching.old[old].relation().zip(self.matching.new[table].relation());
        let pairs: HashMap<[Entity; 2], u32> =
            relations.iter().flat_map(|&(_, now)| self.starting_pairs(table, now).zip(0..)).collect();
        let seat_of = |entity: Entity| match (relations, store.text(store.key(old, entity))) {
            (Some((then, now)), _) => {
                let ends = self.ends(now, seatings);
                let end = |side: usize, link| ends[side].saved(Entity(store.get(link, entity)).seat());
                let (from, to) = (end(0, then.from)?, end(1, then.to)?);
                pairs.get(&if now.symmetric && from.0 > to.0 { [to, from] } else { [from, to] }).copied()
            }
            (None, "") => {
                let is_plain = seating.keys.get(entity.seat().index()).is_none_or(SmolStr::is_empty);
                Some(entity.seat().0).filter(|&seat| {
                    is_plain && (seat as usize) < seating.places.len() && entity.generation() == 0
                })
            }
            (None, key) => starting_keys.get(key).copied(),
        };
        let occupants = (0..seats.seat_count()).map(|seat| seats.occupant(Seat(seat)));
        let of_saved: Vec<Option<u32>> =
            occupants.clone().map(|entity| seats.row_of(entity).and_then(|_| seat_of(entity))).collect();
        let mut gone = vec![];
        for (entity, seat) in occupants.zip(&of_saved) {
            match seat {
                Some(seat) => seating.places[*seat as usize].saved = seats.row_of(entity),
                None => gone.extend(seats.row_of(entity).map(|_| entity)),
            }
        }
        seating.of_saved = of_saved;
        self.list_rows(old, &gone);
        Ok(())
    }

    fn list_rows(&mut self, table: TableId, rows: &[Entity]) {
        let keyed = rows.iter().filter(|&&row| self.store.key(table, row) != 0).take(MOST_LISTED);
        let listed: Vec<String> = keyed
            .map(|row| {
                format!("the key `{}`", printed(self.store, row.0, fief_store::ValueType::Entity(table)))
            })
            .collect();
        let (others, declared) = (rows.len() - listed.len(), &self.matching.old[table]);
        let noun = if declared.relation().is_some() {
            "pair"
        } else if listed.is_empty() {
            "row"
        } else {
            "more row"
        };
        self.unknown.extend(
            listed
                .into_iter()
                .chain((others > 0).then(|| format!("{} of `{}`", counted(others, noun), declared.name))),
        );
    }
}
