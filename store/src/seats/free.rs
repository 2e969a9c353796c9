//! The seats that a spawn may take.

use crate::Seat;
use crate::bits::{Bits, ones};

#[derive(Clone, Debug, Default)]
pub struct FreeSeats {
    seats: Bits,
    /// A bit for each word of those that is not 0, so that the next one is soon found however far it is.
    words: Bits,
    lowest: Option<Seat>,
}

impl FreeSeats {
    #[inline]
    pub fn lowest(&self) -> Option<Seat> {
        self.lowest
    }

    #[inline]
    pub fn insert(&mut self, seat: Seat) {
        self.seats.insert(seat.0);
        self.words.insert(seat.0 / 64);
        self.lowest = Some(self.lowest.map_or(seat, |lowest| lowest.min(seat)));
    }

    #[inline]
    pub fn take_lowest(&mut self) -> Option<Seat> {
        let seat = self.lowest?;
        self.seats.remove(seat.0);
        let mut word = Some(seat.0 / 64);
        if self.seats.words()[seat.index() / 64] == 0 {
            self.words.remove(seat.0 / 64);
            let first = seat.0 / 64 / 64;
            word = ones(self.words.words()[first as usize..].iter().copied())
                .next()
                .map(|word| 64 * first + word);
        }
        self.lowest = word.map(|word| Seat(64 * word + self.seats.words()[word as usize].trailing_zeros()));
        Some(seat)
    }

    pub fn iter(&self) -> impl Iterator<Item = Seat> {
        ones(self.seats.words().iter().copied()).map(Seat)
    }

    pub fn heap_bytes(&self) -> usize {
        self.seats.heap_bytes() + self.words.heap_bytes()
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn it_agrees_with_a_plain_set() {
        let (mut free, mut plain, mut noise) = (FreeSeats::default(), BTreeSet::new(), 1_u64);
        for step in 0..20_000 {
            noise = noise.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            let seat = Seat((noise >> 33) as u32 % [70, 5000, 300_000][step % 3]);
            if (noise >> 20 & 3 == 0) == (step / 500 % 2 == 0) {
                assert_eq!(free.take_lowest(), plain.pop_first());
            } else {
                free.insert(seat);
                plain.insert(seat);
            }
            assert!(step % 500 != 0 || free.iter().eq(plain.iter().copied()));
        }
    }
}
