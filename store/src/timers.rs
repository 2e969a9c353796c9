//! The variables that run out on each day.

use crate::Word;
use crate::arena::Arena;
use crate::ordered::Ordered;
use crate::pool::Piece;
use crate::side::Slot;

/// A timer that is changed or ended keeps its entry, so whoever takes one checks that it still holds.
#[derive(Clone, Default)]
pub(crate) struct Timers {
    days: Ordered<Word, Piece>,
    /// Each day's lie together in the order set, which is mostly that of their seats.
    entries: Arena<Slot>,
    len: usize,
}

impl Timers {
    pub fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub fn add(&mut self, date: Word, slot: Slot) {
        self.len += 1;
        let mut append = |Piece { start, len }| Piece {
            start: self.entries.insert(start, len as usize, len as usize, slot),
            len: len + 1,
        };
        match self.days.get_mut(date) {
            Some(day) => *day = append(*day),
            None => _ = self.days.insert(date, append(Piece::default())),
        }
    }

    /// Takes the entries of every day up to this one.
    pub fn take_due(&mut self, today: Word, mut visit: impl FnMut(Word, Slot)) {
        while let Some((date, Piece { start, len })) = self.days.pop_in(0..today.saturating_add(1)) {
            self.entries.items()[start as usize..][..len as usize].iter().for_each(|&slot| visit(date, slot));
            self.entries.release(start, len as usize);
            self.len -= len as usize;
        }
    }

    pub fn clear(&mut self) {
        self.days.clear();
        self.entries.clear();
        self.len = 0;
    }

    pub fn heap_bytes(&self) -> usize {
        self.days.heap_bytes() + self.entries.heap_bytes()
    }
}
