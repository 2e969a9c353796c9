//! The variables that run out on each day.

use crate::Word;
use crate::ordered::Ordered;
use crate::side::Slot;

const NONE: u32 = u32::MAX;

#[derive(Clone, Copy)]
struct Entry {
    slot: Slot,
    /// In its day's list, or in the list of free entries.
    next: u32,
}

/// A timer that is changed or ended keeps its entry, so whoever takes one checks that it still holds.
#[derive(Clone)]
pub(crate) struct Timers {
    /// The first entry of each day.
    days: Ordered<Word, u32>,
    entries: Vec<Entry>,
    free: u32,
    len: usize,
}

impl Default for Timers {
    fn default() -> Self {
        Timers { days: Ordered::default(), entries: vec![], free: NONE, len: 0 }
    }
}

impl Timers {
    pub fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub fn add(&mut self, date: Word, slot: Slot) {
        if self.free == NONE {
            self.free = self.entries.len() as u32;
            self.entries.push(Entry { slot, next: NONE });
        }
        let (taken, next) = (self.free, self.days.insert(date, self.free).unwrap_or(NONE));
        self.free = std::mem::replace(&mut self.entries[taken as usize], Entry { slot, next }).next;
        self.len += 1;
    }

    /// Takes the entries of every day up to this one.
    pub fn take_due(&mut self, today: Word, mut visit: impl FnMut(Word, Slot)) {
        while let Some((date, mut next)) = self.days.pop_in(0..today.saturating_add(1)) {
            while let Some(entry) = self.entries.get_mut(next as usize) {
                visit(date, entry.slot);
                (self.free, next) = (next, std::mem::replace(&mut entry.next, self.free));
                self.len -= 1;
            }
        }
    }

    pub fn clear(&mut self) {
        self.days.clear();
        self.entries.clear();
        (self.free, self.len) = (NONE, 0);
    }

    pub fn heap_bytes(&self) -> usize {
        self.days.heap_bytes() + size_of::<Entry>() * self.entries.capacity()
    }
}
