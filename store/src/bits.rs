//! Sets of rows or seats, a bit each.

use std::iter::successors;

/// Grows as bits are inserted. Every bit past the end reads as unset.
#[derive(Clone, Debug, Default)]
pub(crate) struct Bits {
    words: Vec<u64>,
}

impl Bits {
    pub fn of(words: Vec<u64>) -> Bits {
        Bits { words }
    }

    #[inline]
    pub fn contains(&self, bit: u32) -> bool {
        self.words.get(bit as usize / 64).is_some_and(|word| word >> (bit % 64) & 1 == 1)
    }

    #[inline]
    pub fn insert(&mut self, bit: u32) {
        let word = bit as usize / 64;
        if word >= self.words.len() {
            self.words.resize(word + 1, 0);
        }
        self.words[word] |= 1 << (bit % 64);
    }

    #[inline]
    pub fn remove(&mut self, bit: u32) {
        if let Some(word) = self.words.get_mut(bit as usize / 64) {
            *word &= !(1 << (bit % 64));
        }
    }

    /// Leaves exactly the first `count` bits set.
    pub fn reset(&mut self, count: u32) {
        self.words.clear();
        self.words.resize(count as usize / 64, u64::MAX);
        if !count.is_multiple_of(64) {
            self.words.push(low_bits(count % 64));
        }
    }

    #[inline]
    pub fn words(&self) -> &[u64] {
        &self.words
    }

    pub fn heap_bytes(&self) -> usize {
        size_of::<u64>() * self.words.capacity()
    }
}

/// A word whose lowest `count` bits are set, from 1 to 64 of them.
#[inline]
pub(crate) fn low_bits(count: u32) -> u64 {
    u64::MAX >> (64 - count)
}

/// The positions of the set bits, lowest first.
pub(crate) fn ones(words: impl Iterator<Item = u64>) -> impl Iterator<Item = u32> {
    words.enumerate().filter(|&(_, word)| word != 0).flat_map(|(index, word)| {
        successors(Some(word), |&rest| Some(rest & (rest - 1)).filter(|&rest| rest != 0))
            .map(move |rest| index as u32 * 64 + rest.trailing_zeros())
    })
}
