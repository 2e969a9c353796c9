//! What runs out on each day.

use crate::arena::Arena;
use crate::ordered::Ordered;
use crate::pool::Piece;

/// Days since 0001-01-01. No calendar needs more bits.
pub(crate) type Day = i32;

/// A timer that is changed or ended keeps its entry, so whoever takes one checks that it still holds.
#[derive(Clone, Default)]
pub(crate) struct Timers<T> {
    days: Ordered<Day, Piece>,
    /// Each day's lie together in the order set, which is mostly that of their seats.
    entries: Arena<T>,
    len: usize,
    /// How many of them still hold.
    pub running: usize,
}

impl<T: Copy + Default> Timers<T> {
    /// Whether it would pay to list those that hold anew, which means a visit to each of so many variables.
    #[inline]
    pub fn is_mostly_stale(&self, variables: usize) -> bool {
        self.len > 2 * self.running + variables + 1024
    }

    #[inline]
    pub fn add(&mut self, date: Day, place: T) {
        self.len += 1;
        let mut append = |Piece { start, len }| Piece {
            start: self.entries.insert(start, len as usize, len as usize, place),
            len: len + 1,
        };
        match self.days.get_mut(date) {
            Some(day) => *day = append(*day),
            None => _ = self.days.insert(date, append(Piece::default())),
        }
    }

    /// Takes the entries of every day up to this one. `run_out` says whether one still held.
    pub fn take_due(&mut self, today: Day, mut run_out: impl FnMut(Day, T) -> bool) {
        while let Some((date, Piece { start, len })) = self.days.pop_in(Day::MIN..today.saturating_add(1)) {
            for &place in &self.entries.items()[start as usize..][..len as usize] {
                self.running -= usize::from(run_out(date, place));
            }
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
