//! A table's seats as a save and a fingerprint see them.

use std::ops::Range;

use bytemuck::bytes_of;
use twox_hash::XxHash3_64;

use super::{MAX_ROWS, NO_ROW, Seats, Tenure};
use crate::bits::{Bits, ones};
use crate::{Entity, Row, Seat, Table, Word};

/// Who sits where in a table in which nobody is leaving.
#[derive(Clone, Debug, Default)]
pub struct Occupancy {
    pub rows: u32,
    pub seats: u32,
    /// A bit for each row that is not a hole.
    pub live: Vec<u64>,
    /// By seat, in a dynamic table.
    pub generations: Vec<u32>,
    /// Empty while each row is its seat.
    pub seat_by_row: Vec<u32>,
    /// By row, in an archive.
    pub originals: Vec<Word>,
}

impl Seats {
    pub fn occupancy(&self) -> Occupancy {
        let mut live = Bits::default();
        live.reset(self.rows);
        Occupancy {
            rows: self.rows,
            seats: self.seat_count,
            live: self.present().unwrap_or(live.words()).to_vec(),
            generations: self.generations.clone(),
            seat_by_row: self.seat_by_row.clone(),
            originals: self.originals.iter().map(|original| original.0).collect(),
        }
    }

    /// `None` if its parts do not fit each other, or the table.
    pub fn restore(table: &Table, occupancy: Occupancy) -> Option<Seats> {
        let Occupancy { rows, seats: seat_count, live, generations, seat_by_row, originals } = occupancy;
        let mut seats = Seats { rows, seat_count, generations, ..Seats::new(table, 0)? };
        seats.present_count = live.iter().map(|word| word.count_ones()).fold(0, u32::saturating_add);
        seats.originals = originals.iter().copied().map(Entity).collect();
        let lengths = [seat_count as usize, seats.generations.len(), originals.len(), seats.originals.len()];
        let has_sound_lengths = match seats.tenure {
            Tenure::Fixed => lengths == [rows as usize, 0, 0, 0],
            Tenure::Archive => lengths == [0, 0, rows as usize, rows as usize],
            Tenure::Dynamic if table.grouped_by.is_some() => {
                lengths[1..] == [seat_count as usize, 0, 0] && rows <= seat_count
            }
            Tenure::Dynamic => lengths == [rows as usize, rows as usize, 0, 0],
        };
        let is_sound = has_sound_lengths
            && rows.max(seat_count) <= MAX_ROWS
            && live.len() == rows.div_ceil(64) as usize
            && live.last().is_none_or(|last| rows % 64 == 0 || last >> (rows % 64) == 0)
            && (seats.tenure == Tenure::Dynamic || seats.present_count == rows)
            && (seat_by_row.is_empty() || table.grouped_by.is_some() && seat_by_row.len() == rows as usize);
        is_sound.then_some(())?;
        if !seat_by_row.is_empty() {
            seats.row_by_seat = vec![NO_ROW; seat_count as usize];
            for row in ones(live.iter().copied()) {
                *seats
                    .row_by_seat
                    .get_mut(seat_by_row[row as usize] as usize)
                    .filter(|taken| **taken == NO_ROW)? = row;
            }
            (seats.mapped, seats.seat_by_row) = (true, seat_by_row);
        }
        if seats.tenure == Tenure::Dynamic {
            (seats.live, seats.present) = (Bits::of(live.clone()), Bits::of(live));
            let free: Vec<Seat> =
                (0..seat_count).map(Seat).filter(|&seat| seats.occupant(seat).is_empty()).collect();
            free.into_iter().for_each(|seat| seats.release(seat));
        }
        Some(seats)
    }

    /// It is 0 where each row is its seat's first occupant, however that is kept.
    pub(crate) fn hash_of(&self, rows: Range<u32>) -> u64 {
        let unusual = rows.map(Row).filter_map(|row| {
            let entity = match self.tenure {
                Tenure::Archive => self.entity_at(row),
                _ => self.last_occupant(self.seat_at(row)),
            };
            let words = [row.0.into(), entity.0, self.is_live(row).into()];
            (entity != Entity::new(Seat(row.0), 0) || !self.is_live(row))
                .then(|| XxHash3_64::oneshot(bytes_of::<[Word; 3]>(&words)))
        });
        if self.is_plain() { 0 } else { unusual.fold(0, u64::wrapping_add) }
    }

    /// A grouped table's free seats have no row to be hashed with.
    pub(crate) fn hash_of_free(&self, is_grouped: bool) -> u64 {
        let free = self.free.iter().take_while(|_| is_grouped).map(|seat| self.last_occupant(seat));
        free.map(|entity| XxHash3_64::oneshot(bytes_of(&entity.0)))
            .fold(self.seat_count.into(), u64::wrapping_add)
    }
}
