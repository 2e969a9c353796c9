//! A value for some of a table's seats, found in constant time and at a cost in memory that follows their number.
//!
//! It is a trie of two levels. A page has a bit for each 64 of its seats, and a leaf a bit for each seat. Only the
//! leaves and values that are there are kept, in order, so each is found by counting the bits before its own.

use std::ops::Range;

use crate::arena::Arena;
use crate::bits::ones;
use crate::ordered::Ordered;

/// The seats of one page.
pub const PAGE_SEATS: u32 = 64 * 64;
/// A map may have this many pages more than it has values.
const SPARE_PAGES: usize = 16;

/// A page or a leaf.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Node {
    pub bits: u64,
    /// Where its leaves or values start.
    pub start: u32,
}

impl Node {
    #[inline(always)]
    fn has(self, bit: u32) -> bool {
        self.bits >> (bit % 64) & 1 != 0
    }

    #[inline(always)]
    fn rank(self, bit: u32) -> usize {
        // The x86 that every build must run on has no instruction that counts bits, and many nodes are full.
        let before =
            if self.bits == u64::MAX { bit % 64 } else { (self.bits & !(!0 << (bit % 64))).count_ones() };
        before as usize
    }

    #[inline(always)]
    fn child(self, bit: u32) -> Option<usize> {
        self.has(bit).then(|| self.start as usize + self.rank(bit))
    }

    #[inline]
    fn insert<T: Copy + Default>(&mut self, bit: u32, children: &mut Arena<T>, child: T) {
        self.start = children.insert(self.start, self.bits.count_ones() as usize, self.rank(bit), child);
        self.bits |= 1 << (bit % 64);
    }

    #[inline]
    fn remove<T: Copy + Default>(&mut self, bit: u32, children: &mut Arena<T>) {
        self.start = children.remove(self.start, self.bits.count_ones() as usize, self.rank(bit));
        self.bits &= !(1 << (bit % 64));
    }
}

#[derive(Clone, Debug, Default)]
pub struct SeatMap<T> {
    pages: Vec<Node>,
    leaves: Arena<Node>,
    values: Arena<T>,
    /// The seats past the last page. They are too few to pay for the pages up to them.
    outliers: Ordered<u32, T>,
    len: usize,
}

impl<T: Copy + Default> SeatMap<T> {
    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub fn pages(&self) -> &[Node] {
        &self.pages
    }

    pub fn leaves(&self) -> &[Node] {
        self.leaves.items()
    }

    pub fn values(&self) -> &[T] {
        self.values.items()
    }

    /// Whether any seat past the last page has a value.
    pub fn has_outliers(&self) -> bool {
        !self.outliers.is_empty()
    }

    #[inline]
    pub fn get(&self, seat: u32) -> Option<T> {
        let Some(page) = self.pages.get((seat / PAGE_SEATS) as usize) else {
            return self.outliers.get(seat).copied();
        };
        Some(self.values()[self.leaves()[page.child(seat / 64)?].child(seat)?])
    }

    #[inline]
    pub(crate) fn get_mut(&mut self, seat: u32) -> Option<&mut T> {
        let Some(page) = self.pages.get((seat / PAGE_SEATS) as usize) else {
            return self.outliers.get_mut(seat);
        };
        let position = self.leaves()[page.child(seat / 64)?].child(seat)?;
        Some(&mut self.values.items_mut()[position])
    }

    /// A bit for each of the 64 seats from a multiple of 64.
    #[inline]
    pub(crate) fn bits_from(&self, first: u32) -> u64 {
        match self.pages.get((first / PAGE_SEATS) as usize) {
            Some(page) => page.child(first / 64).map_or(0, |leaf| self.leaves()[leaf].bits),
            None => {
                self.outliers.range(first..first + 64).fold(0, |bits, &(seat, _)| bits | 1 << (seat % 64))
            }
        }
    }

    /// In seat order.
    pub(crate) fn range(&self, seats: Range<u32>) -> impl Iterator<Item = (u32, T)> {
        let pages = (seats.start / PAGE_SEATS..seats.end.div_ceil(PAGE_SEATS))
            .map_while(|page| Some((page, *self.pages.get(page as usize)?)));
        let leaves = pages.flat_map(|(number, page)| {
            ones([page.bits].into_iter())
                .map(move |leaf| number * PAGE_SEATS + 64 * leaf)
                .zip(&self.leaves()[page.start as usize..])
        });
        let Range { start, end } = seats;
        let held =
            leaves.filter(move |&(first, _)| first + 64 > start && first < end).flat_map(|(first, leaf)| {
                ones([leaf.bits].into_iter())
                    .map(move |seat| first + seat)
                    .zip(self.values()[leaf.start as usize..].iter().copied())
            });
        held.filter(move |(seat, _)| (start..end).contains(seat)).chain(self.outliers.range(seats).copied())
    }

    /// Gives the value that the seat had.
    #[inline]
    pub(crate) fn insert(&mut self, seat: u32, value: T) -> Option<T> {
        let number = (seat / PAGE_SEATS) as usize;
        if number >= self.pages.len() && !self.add_pages(number + 1) {
            let old = self.outliers.insert(seat, value);
            self.len += usize::from(old.is_none());
            return old;
        }
        let page = &mut self.pages[number];
        if !page.has(seat / 64) {
            page.insert(seat / 64, &mut self.leaves, Node::default());
        }
        let leaf = &mut self.leaves.items_mut()[page.start as usize + page.rank(seat / 64)];
        if let Some(held) = leaf.child(seat) {
            return Some(std::mem::replace(&mut self.values.items_mut()[held], value));
        }
        leaf.insert(seat, &mut self.values, value);
        self.len += 1;
        None
    }

    /// Says whether there are enough values to pay for so many.
    #[cold]
    fn add_pages(&mut self, count: usize) -> bool {
        if count > SPARE_PAGES + self.len {
            return false;
        }
        self.pages.resize(count, Node::default());
        while let Some((seat, value)) = self.outliers.pop_in(0..count as u32 * PAGE_SEATS) {
            self.len -= 1;
            self.insert(seat, value);
        }
        true
    }

    #[inline]
    pub(crate) fn remove(&mut self, seat: u32) -> Option<T> {
        let old = match self.pages.get_mut((seat / PAGE_SEATS) as usize) {
            None => self.outliers.remove(seat)?,
            Some(page) => {
                let leaf = &mut self.leaves.items_mut()[page.child(seat / 64)?];
                let old = self.values.items()[leaf.child(seat)?];
                leaf.remove(seat, &mut self.values);
                if leaf.bits == 0 {
                    page.remove(seat / 64, &mut self.leaves);
                }
                old
            }
        };
        self.len -= 1;
        Some(old)
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        size_of::<Node>() * self.pages.capacity()
            + self.leaves.heap_bytes()
            + self.values.heap_bytes()
            + self.outliers.heap_bytes()
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    #[test]
    fn it_agrees_with_a_plain_map_as_outliers_join_the_pages() {
        let (mut map, mut plain, mut noise) = (SeatMap::default(), BTreeMap::new(), 1_u64);
        for step in 0..20_000 {
            noise = noise.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            let seat = (noise >> 33) as u32 % [150, 9000, 2_000_000][step % 3];
            if noise >> 20 & 3 == 0 {
                assert_eq!(map.remove(seat), plain.remove(&seat));
            } else {
                assert_eq!(map.insert(seat, noise), plain.insert(seat, noise));
            }
            assert_eq!((map.get(seat ^ 1), map.len()), (plain.get(&(seat ^ 1)).copied(), plain.len()));
            assert_eq!(map.bits_from(seat / 64 * 64) >> (seat % 64) & 1 != 0, plain.contains_key(&seat));
            if step % 500 == 100 {
                assert!(step > 100 || map.has_outliers());
                assert!(map.range(70..u32::MAX).eq(plain.range(70..).map(|(&seat, &value)| (seat, value))));
            }
        }
        assert!(!map.has_outliers());
    }
}
