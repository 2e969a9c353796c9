//! Where a save's rows sit under packs that have changed, and which of the packs' rows join them.
//!
//! A fixed table is seated as in a new world. A dynamic one keeps its seats, so that every handle stays true,
//! and starting rows that the save never knew are seated after them.

use fief_store::{Entity, Occupancy, Row, Seat, Store, TableId, TableKind};
use smol_str::SmolStr;

use super::SaveError;
use super::rows::{Comparison, Found, TableRows};
use crate::content::data::TableData;

/// A seat of the new world, or a row of an archive.
#[derive(Clone, Copy)]
pub struct Placement {
    /// Who sits there, or last did.
    pub entity: Entity,
    pub is_live: bool,
    pub saved: Option<Row>,
    /// Its number among the packs' starting rows.
    pub starting: Option<u32>,
    /// Its number among the starting rows that the save records.
    pub earlier: Option<u32>,
}

#[derive(Default)]
pub struct Seating {
    pub places: Vec<Placement>,
    pub keys: Vec<SmolStr>,
    /// By seat in the save.
    of_saved: Vec<Option<Seat>>,
    /// By starting row of the packs. A later occupant may have taken the seat.
    pub of_starting: Vec<Option<Seat>>,
}

impl Placement {
    fn of(entity: Entity, saved: Option<Row>) -> Placement {
        Placement { entity, is_live: saved.is_some(), saved, starting: None, earlier: None }
    }
}

impl Seating {
    pub fn new(of: &Comparison, table: TableId, rows: &TableRows) -> Result<Seating, SaveError> {
        let (declared, data) = (&of.matching.new[table], &of.content.data.tables[table.index()]);
        let mut seating = Seating { of_starting: vec![None; data.rows as usize], ..Seating::default() };
        match of.matching.tables[table.index()] {
            Some(old) if declared.is_archive() => {
                let seats = of.store.seats(old);
                seating.places.extend(
                    (0..seats.rows()).map(Row).map(|row| Placement::of(seats.entity_at(row), Some(row))),
                );
            }
            Some(old) if declared.dynamic => seating.seat_as_saved(of.store, old, data, rows),
            old => {
                (0..data.rows).for_each(|row| seating.push_starting(row, data));
                if let Some(key) = old.and_then(|old| seating.place_saved(of.store, old, rows)) {
                    let name = &declared.name;
                    return Err(SaveError::unfit(format!(
                        "`{key}` was removed from `{name}` in play, and that table is no longer dynamic"
                    )));
                }
            }
        }
        Ok(seating)
    }

    fn push_starting(&mut self, row: u32, data: &TableData) {
        let seat = Seat(self.places.len() as u32);
        self.of_starting[row as usize] = Some(seat);
        if let Some(key) = data.keys.get(row as usize) {
            self.keys.resize(seat.index(), SmolStr::default());
            self.keys.push(key.clone());
        }
        self.places.push(Placement {
            is_live: true,
            starting: Some(row),
            ..Placement::of(Entity::new(seat, 0), None)
        });
    }

    fn seat_as_saved(&mut self, store: &Store, old: TableId, data: &TableData, rows: &TableRows) {
        let seats = store.seats(old);
        let generations = seats.occupancy().generations;
        self.keys.extend(store.keys_by_seat(old).map(SmolStr::new));
        for seat in (0..seats.seat_count()).map(Seat) {
            let entity = Entity::new(seat, generations.get(seat.index()).copied().unwrap_or(0));
            self.of_saved.push(Some(seat));
            self.places.push(Placement::of(entity, seats.row_of(entity)));
        }
        for entity in &rows.lost {
            self.drop_row(entity.seat());
            if entity.generation() == 0 {
                self.set_key(entity.seat(), "");
            }
        }
        for (row, found) in (0..).zip(&rows.found) {
            match *found {
                Found::New => self.push_starting(row, data),
                Found::Known { entity: Some(entity), earlier } => {
                    self.of_starting[row as usize] = Some(entity.seat());
                    self.set_key(entity.seat(), data.keys.get(row as usize).map_or("", SmolStr::as_str));
                    let place = &mut self.places[entity.seat().index()];
                    if place.entity == entity {
                        (place.starting, place.earlier) = (Some(row), earlier);
                    }
                }
                Found::Known { entity: None, .. } => {}
            }
        }
    }

    fn set_key(&mut self, seat: Seat, key: &str) {
        if !key.is_empty() && self.keys.len() <= seat.index() {
            self.keys.resize(seat.index() + 1, SmolStr::default());
        }
        if let Some(held) = self.keys.get_mut(seat.index()) {
            *held = key.into();
        }
    }

    /// Puts the save's rows among those of a fixed table. Gives the key of one that play has removed, if any.
    fn place_saved(&mut self, store: &Store, old: TableId, rows: &TableRows) -> Option<SmolStr> {
        let seats = store.seats(old);
        self.of_saved = vec![None; seats.seat_count() as usize];
        for (place, found) in self.places.iter_mut().zip(&rows.found) {
            let Found::Known { entity: Some(entity), earlier } = *found else { continue };
            (place.saved, place.earlier) = (seats.row_of(entity), earlier);
            if place.saved.is_some() {
                self.of_saved[entity.seat().index()] = Some(place.entity.seat());
            } else if let Some(key) = self.keys.get(place.entity.seat().index()).filter(|key| !key.is_empty())
            {
                return Some(key.clone());
            }
        }
        None
    }

    pub fn drop_row(&mut self, seat: Seat) {
        self.places[seat.index()].is_live = false;
    }

    /// What a saved row is now, unless it has been dropped.
    pub fn saved(&self, seat: Seat) -> Option<Entity> {
        self.live((*self.of_saved.get(seat.index())?)?).map(|place| place.entity)
    }

    /// What a starting row of the packs is in this world, unless it has gone.
    pub fn starting(&self, row: u32) -> Option<Entity> {
        let place = self.live((*self.of_starting.get(row as usize)?)?)?;
        (place.starting == Some(row)).then_some(place.entity)
    }

    fn live(&self, seat: Seat) -> Option<&Placement> {
        Some(&self.places[seat.index()]).filter(|place| place.is_live)
    }

    pub fn occupancy(&self, kind: TableKind, is_dynamic: bool) -> Occupancy {
        let (rows, entities) = (self.places.len() as u32, self.places.iter().map(|place| place.entity));
        let word = |places: &[Placement]| {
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
