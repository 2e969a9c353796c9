//! Who sits where in a table: generations, holes, leaving rows, and the map between seats and rows.

mod free;
mod occupancy;

use bytemuck::allocation::try_zeroed_vec;
use indexmap::IndexSet;

pub use occupancy::Occupancy;

use crate::bits::{Bits, ones};
use crate::shuffle::Shuffle;
use crate::{Entity, Row, Seat, Table};
use free::FreeSeats;

/// The most rows, and the most seats, that a table can have.
pub const MAX_ROWS: u32 = 1 << 30;

const NO_ROW: u32 = u32::MAX;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Tenure {
    #[default]
    Fixed,
    Dynamic,
    Archive,
}

/// A fixed table in seat order holds nothing here but its size.
#[derive(Clone, Debug, Default)]
pub struct Seats {
    tenure: Tenure,
    rows: u32,
    seat_count: u32,
    present_count: u32,
    leaving_count: u32,
    departures: u64,
    /// By seat: that of its occupant, or of its last one.
    generations: Vec<u32>,
    /// By row: not a hole.
    live: Bits,
    /// By row: live and not leaving.
    present: Bits,
    free: FreeSeats,
    /// Whether the two maps are in use. Until then a row is its seat.
    mapped: bool,
    row_by_seat: Vec<u32>,
    /// A hole keeps the seat that it had, so that each group stays sorted.
    seat_by_row: Vec<u32>,
    /// An archive's rows.
    originals: IndexSet<Entity>,
}

impl Seats {
    pub(crate) fn new(table: &Table, rows: u32) -> Option<Seats> {
        let mut seats = Seats { rows, seat_count: rows, present_count: rows, ..Seats::default() };
        if table.is_archive() {
            seats.tenure = Tenure::Archive;
        } else if table.dynamic {
            seats.tenure = Tenure::Dynamic;
            seats.generations = try_zeroed_vec(rows as usize).ok()?;
            seats.live.reset(rows);
            seats.present.reset(rows);
        }
        Some(seats)
    }

    /// The rows in the columns, holes included.
    #[inline]
    pub fn rows(&self) -> u32 {
        self.rows
    }

    /// One past the highest seat ever used. An archive has no seats of its own.
    #[inline]
    pub fn seat_count(&self) -> u32 {
        self.seat_count
    }

    /// The rows that are live and not leaving.
    #[inline]
    pub fn count(&self) -> u32 {
        self.present_count
    }

    #[inline]
    pub fn has_leaving_rows(&self) -> bool {
        self.leaving_count > 0
    }

    /// It changes whenever a row starts or stops leaving, or is removed.
    #[inline]
    pub fn departures(&self) -> u64 {
        self.departures
    }

    /// By seat: its row, or one that is not live. It is empty while each row is its seat.
    pub fn rows_by_seat(&self) -> &[u32] {
        &self.row_by_seat
    }

    /// The reverse of that.
    pub fn seats_by_row(&self) -> &[u32] {
        &self.seat_by_row
    }

    /// In a dynamic table, a bit for each row that is no hole, and one for each that is also not leaving.
    pub fn live_and_present(&self) -> [&[u64]; 2] {
        [self.live.words(), self.present.words()]
    }

    /// A bit for each row that is live and not leaving, or `None` when all are.
    #[inline]
    pub fn present(&self) -> Option<&[u64]> {
        (self.present_count != self.rows).then(|| &self.present.words()[..self.rows.div_ceil(64) as usize])
    }

    /// Leaving rows resolve. An archive's row is named by the entity that it was.
    #[inline(always)]
    pub fn row_of(&self, entity: Entity) -> Option<Row> {
        let seat = entity.seat();
        match self.tenure {
            Tenure::Fixed => (entity.0.wrapping_sub(1) < self.rows.into()).then(|| self.row_at(seat)),
            Tenure::Dynamic => {
                let current = *self.generations.get(seat.index())? == entity.generation();
                Some(self.row_at(seat)).filter(|row| current && self.live.contains(row.0))
            }
            Tenure::Archive => self.originals.get_index_of(&entity).map(|row| Row(row as u32)),
        }
    }

    /// Empty for a hole or past the end.
    #[inline]
    pub fn entity_at(&self, row: Row) -> Entity {
        match self.tenure {
            _ if !self.is_live(row) => Entity::EMPTY,
            Tenure::Archive => self.originals[row.index()],
            _ => self.last_occupant(self.seat_at(row)),
        }
    }

    /// Empty for a free seat. A leaving row is still given.
    #[inline]
    pub fn occupant(&self, seat: Seat) -> Entity {
        let taken = seat.0 < self.seat_count && self.is_live(self.row_at(seat));
        if taken { self.last_occupant(seat) } else { Entity::EMPTY }
    }

    #[inline]
    pub fn is_leaving(&self, entity: Entity) -> bool {
        self.row_of(entity).is_some_and(|row| !self.row_is_present(row))
    }

    #[inline(always)]
    pub fn is_present(&self, entity: Entity) -> bool {
        self.row_of(entity).is_some_and(|row| self.row_is_present(row))
    }

    #[inline]
    pub fn rows_are_seats(&self) -> bool {
        !self.mapped && self.tenure != Tenure::Archive
    }

    /// Whether an entity's row is its word less one, with no check but the table's size.
    #[inline]
    pub fn is_plain(&self) -> bool {
        !self.mapped && self.tenure == Tenure::Fixed
    }

    #[inline]
    pub(crate) fn is_live(&self, row: Row) -> bool {
        if self.tenure == Tenure::Dynamic { self.live.contains(row.0) } else { row.0 < self.rows }
    }

    /// By seat: that of its occupant, or of its last one. A fixed table has none.
    #[inline]
    pub fn generations(&self) -> &[u32] {
        &self.generations
    }

    /// For a row before the end.
    #[inline]
    pub(crate) fn row_is_present(&self, row: Row) -> bool {
        self.present_count == self.rows || self.present.contains(row.0)
    }

    pub(crate) fn live_rows(&self) -> impl Iterator<Item = Row> + Clone {
        (0..self.rows).map(Row).filter(|&row| self.is_live(row))
    }

    /// For a seat below [`Seats::seat_count`]. A free one gives a row that is not live.
    #[inline]
    pub(crate) fn row_at(&self, seat: Seat) -> Row {
        Row(if self.mapped { self.row_by_seat[seat.index()] } else { seat.0 })
    }

    /// For a row before the end.
    #[inline]
    pub(crate) fn seat_at(&self, row: Row) -> Seat {
        Seat(if self.mapped { self.seat_by_row[row.index()] } else { row.0 })
    }

    #[inline]
    fn last_occupant(&self, seat: Seat) -> Entity {
        Entity::new(seat, self.generations.get(seat.index()).copied().unwrap_or(0))
    }

    /// Whether the entity is or once was a row. Any other word could come to name a later one.
    #[inline]
    pub fn has_held(&self, entity: Entity) -> bool {
        match self.tenure {
            Tenure::Dynamic => {
                self.generations.get(entity.seat().index()).is_some_and(|&last| entity.generation() <= last)
            }
            _ => self.row_of(entity).is_some(),
        }
    }

    /// The seat and the row that the next spawn takes. A grouped table's new rows wait at its end.
    pub(crate) fn next_place(&self, grouped: bool) -> (Seat, Row) {
        let seat = self.free.lowest().unwrap_or(Seat(self.seat_count));
        (seat, Row(if grouped { self.rows } else { seat.0 }))
    }

    /// Takes the place that [`Seats::next_place`] gave.
    pub(crate) fn take(&mut self, seat: Seat, row: Row) -> Entity {
        if seat.0 != row.0 {
            self.start_mapping();
        }
        if self.free.take_lowest().is_some() {
            self.generations[seat.index()] += 1;
        } else {
            self.generations.push(0);
            self.seat_count += 1;
        }
        if self.mapped {
            self.row_by_seat.resize(self.seat_count as usize, NO_ROW);
            self.row_by_seat[seat.index()] = row.0;
            self.seat_by_row.push(seat.0);
        }
        self.rows = self.rows.max(row.0 + 1);
        self.live.insert(row.0);
        self.present.insert(row.0);
        self.present_count += 1;
        self.last_occupant(seat)
    }

    pub(crate) fn start_leaving(&mut self, row: Row) {
        self.present.remove(row.0);
        self.present_count -= 1;
        self.leaving_count += 1;
        self.departures += 1;
    }

    pub(crate) fn stop_leaving(&mut self, row: Row) {
        self.departures += 1;
        self.leaving_count -= 1;
        self.present.insert(row.0);
        self.present_count += 1;
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        let lists = self.generations.len() + self.row_by_seat.len() + self.seat_by_row.len();
        let originals = 3 * size_of::<Entity>() * self.originals.len();
        lists * size_of::<u32>()
            + self.live.heap_bytes()
            + self.present.heap_bytes()
            + self.free.heap_bytes()
            + originals
    }

    /// Makes a hole of a leaving row.
    pub(crate) fn vacate(&mut self, seat: Seat, row: Row) {
        self.live.remove(row.0);
        self.leaving_count -= 1;
        self.departures += 1;
        if self.mapped {
            self.row_by_seat[seat.index()] = NO_ROW;
        }
    }

    /// Offers a vacated seat again, unless its generation would wrap.
    pub(crate) fn release(&mut self, seat: Seat) {
        if self.generations[seat.index()] < u32::MAX {
            self.free.insert(seat);
        }
    }

    /// Puts the seat that was taken last, and is vacated, back as it was before.
    pub(crate) fn give_back(&mut self, seat: Seat) {
        if let Some(earlier) = self.generations[seat.index()].checked_sub(1) {
            self.generations[seat.index()] = earlier;
            self.release(seat);
        } else {
            self.generations.pop();
            self.seat_count -= 1;
        }
    }

    /// Drops the last row, which is a hole.
    pub(crate) fn drop_last_row(&mut self) {
        self.rows -= 1;
        self.seat_by_row.truncate(self.rows as usize);
        self.stop_mapping_if_in_order();
    }

    /// Adds a row to an archive, unless it has this one.
    pub(crate) fn archive(&mut self, original: Entity) -> Option<Row> {
        let (row, is_new) = self.originals.insert_full(original);
        self.rows = self.originals.len() as u32;
        self.present_count = self.rows;
        is_new.then_some(Row(row as u32))
    }

    /// Follows a shuffle that leaves `rows` rows and no holes.
    pub(crate) fn shuffle(&mut self, shuffle: &mut Shuffle, rows: u32, leaving: &mut Vec<Seat>) {
        let absent =
            self.live.words().iter().zip(self.present.words()).map(|(live, present)| live & !present);
        leaving.clear();
        leaving.extend(ones(absent).map(|row| self.seat_at(Row(row))));
        let mut in_order = true;
        if !shuffle.is_empty() {
            self.start_mapping();
            shuffle.apply(&mut self.seat_by_row);
            for row in shuffle.destinations().flatten() {
                let seat = self.seat_by_row[row as usize];
                self.row_by_seat[seat as usize] = row;
                in_order &= seat == row;
            }
        }
        self.rows = rows;
        self.seat_by_row.truncate(rows as usize);
        if self.tenure == Tenure::Dynamic {
            self.live.reset(rows);
            self.present.reset(rows);
            for &seat in leaving.iter() {
                self.present.remove(self.row_at(seat).0);
            }
        }
        if in_order {
            self.stop_mapping_if_in_order();
        }
    }

    fn start_mapping(&mut self) {
        if !self.mapped {
            let mut row_by_seat = std::mem::take(&mut self.row_by_seat);
            row_by_seat
                .extend((0..self.seat_count).map(|seat| if self.is_live(Row(seat)) { seat } else { NO_ROW }));
            self.row_by_seat = row_by_seat;
            self.seat_by_row.extend(0..self.rows);
            self.mapped = true;
        }
    }

    fn stop_mapping_if_in_order(&mut self) {
        if self.seat_by_row.iter().zip(0..).all(|(&seat, row)| seat == row) {
            self.row_by_seat.clear();
            self.seat_by_row.clear();
            self.mapped = false;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spawn(seats: &mut Seats) -> Entity {
        let (seat, row) = seats.next_place(false);
        seats.take(seat, row)
    }

    fn remove(seats: &mut Seats, entity: Entity) {
        let row = seats.row_of(entity).unwrap();
        seats.start_leaving(row);
        seats.vacate(entity.seat(), row);
        seats.release(entity.seat());
    }

    #[test]
    fn a_seat_whose_generation_would_wrap_is_retired() {
        let mut seats = Seats { tenure: Tenure::Dynamic, ..Seats::default() };
        let first = spawn(&mut seats);
        remove(&mut seats, first);
        seats.generations[0] = u32::MAX - 1;

        let last = spawn(&mut seats);
        assert_eq!(last, Entity::new(Seat(0), u32::MAX));
        remove(&mut seats, last);

        assert_eq!(spawn(&mut seats), Entity::new(Seat(1), 0));
        assert_eq!([seats.row_of(first), seats.row_of(last)], [None, None]);
        assert_eq!(seats.present(), Some(&[0b10][..]));
    }
}
