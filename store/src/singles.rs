//! The values of a single-valued variable, by their owners' seats.

use crate::Word;
use crate::bits::Bits;
use crate::ordered::Ordered;

#[derive(Clone, Default)]
pub(crate) struct Singles {
    values: Ordered<u32, Word>,
    /// A bit for each of the first seats, set if it holds a value. Most do not, and are told so without a search.
    /// It grows only while it takes fewer bytes than the values.
    holders: Bits,
}

impl Singles {
    #[inline]
    pub fn all(&self) -> &Ordered<u32, Word> {
        &self.values
    }

    #[inline]
    pub fn get(&self, seat: u32) -> Option<Word> {
        let may_hold = seat as usize / 64 >= self.holders.words().len() || self.holders.contains(seat);
        if may_hold { self.values.get(seat).copied() } else { None }
    }

    /// Gives the value that the seat had.
    pub fn insert(&mut self, seat: u32, value: Word) -> Option<Word> {
        let (old, word, kept) =
            (self.values.insert(seat, value), seat as usize / 64, self.holders.words().len());
        if word < kept {
            self.holders.insert(seat);
        } else if word < self.values.len() {
            let uncovered = 64 * kept as u32..(seat | 63).saturating_add(1);
            self.values.range(uncovered).for_each(|&(seat, _)| self.holders.insert(seat));
        }
        old
    }

    pub fn remove(&mut self, seat: u32) -> Option<Word> {
        self.holders.remove(seat);
        self.values.remove(seat)
    }

    pub fn heap_bytes(&self) -> usize {
        self.values.heap_bytes() + self.holders.heap_bytes()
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
        assert_eq!(singles.holders.words().len(), 5);
        for seat in (0..400).chain([100_000]) {
            assert_eq!(
                singles.get(seat),
                (seat != 64 && seats.contains(&seat)).then_some(Word::from(seat) + 1)
            );
        }
    }
}
