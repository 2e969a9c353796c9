//! The values of a single-valued variable, by their owners' seats.

use crate::Word;
use crate::ordered::Ordered;

#[derive(Clone, Default)]
pub(crate) struct Singles {
    values: Ordered<u32, Word>,
    /// A bit for each of the first seats, set if it holds a value. Most do not, and are told so without a search.
    /// It grows only while it takes fewer bytes than the values.
    holders: Vec<u64>,
}

impl Singles {
    #[inline]
    pub fn all(&self) -> &Ordered<u32, Word> {
        &self.values
    }

    #[inline]
    pub fn get(&self, seat: u32) -> Option<Word> {
        let may_hold = self.holders.get(seat as usize / 64).is_none_or(|bits| bits >> (seat % 64) & 1 != 0);
        if may_hold { self.values.get(seat).copied() } else { None }
    }

    /// Gives the value that the seat had.
    pub fn insert(&mut self, seat: u32, value: Word) -> Option<Word> {
        let (old, word) = (self.values.insert(seat, value), seat as usize / 64);
        if let Some(bits) = self.holders.get_mut(word) {
            *bits |= 1 << (seat % 64);
        } else if word < self.values.len() {
            let uncovered = 64 * self.holders.len() as u32..(seat | 63).saturating_add(1);
            self.holders.resize(word + 1, 0);
            for &(seat, _) in self.values.range(uncovered) {
                self.holders[seat as usize / 64] |= 1 << (seat % 64);
            }
        }
        old
    }

    pub fn remove(&mut self, seat: u32) -> Option<Word> {
        if let Some(bits) = self.holders.get_mut(seat as usize / 64) {
            *bits &= !(1 << (seat % 64));
        }
        self.values.remove(seat)
    }

    pub fn heap_bytes(&self) -> usize {
        self.values.heap_bytes() + size_of::<u64>() * self.holders.capacity()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn seats_that_were_set_before_their_bits_were_kept_are_still_found() {
        let mut singles = Singles::default();
        let seats = [100_000, 319, 200, 64, 63, 300, 1];
        seats.into_iter().for_each(|seat| _ = singles.insert(seat, Word::from(seat) + 1));
        singles.remove(64);
        assert_eq!(singles.holders.len(), 5);
        for seat in (0..400).chain([100_000]) {
            assert_eq!(
                singles.get(seat),
                (seat != 64 && seats.contains(&seat)).then_some(Word::from(seat) + 1)
            );
        }
    }
}
