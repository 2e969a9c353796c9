//! A new order for a table's rows, worked out once and applied to each column in place.

use std::ops::Range;

use bytemuck::{Pod, cast_slice_mut};

use crate::changes::Marks;

/// Rows that move together and keep their order.
#[derive(Clone, Copy)]
struct Shift {
    from: u32,
    to: u32,
    length: u32,
}

/// A row that changes its place among the others.
#[derive(Clone, Copy)]
struct Jump {
    from: u32,
    to: u32,
}

#[derive(Default)]
pub(crate) struct Shuffle {
    /// In row order, both before and after.
    shifts: Vec<Shift>,
    jumps: Vec<Jump>,
    /// What is read before anything is overwritten.
    held: Vec<u64>,
}

impl Shuffle {
    pub fn clear(&mut self) {
        self.shifts.clear();
        self.jumps.clear();
    }

    pub fn is_empty(&self) -> bool {
        self.shifts.is_empty() && self.jumps.is_empty()
    }

    pub fn shift(&mut self, rows: Range<u32>, to: u32) {
        if rows.start != to && !rows.is_empty() {
            self.shifts.push(Shift { from: rows.start, to, length: rows.end - rows.start });
        }
    }

    #[inline]
    pub fn jump(&mut self, from: u32, to: u32) {
        if from != to {
            self.jumps.push(Jump { from, to });
        }
    }

    /// The rows that are overwritten.
    pub fn destinations(&self) -> impl Iterator<Item = Range<u32>> {
        let shifted = self.shifts.iter().map(|shift| shift.to..shift.to + shift.length);
        shifted.chain(self.jumps.iter().map(|jump| jump.to..jump.to + 1))
    }

    pub fn apply<T: Pod>(&mut self, cells: &mut [T]) {
        self.held.resize(self.jumps.len(), 0);
        let held: &mut [T] = cast_slice_mut(&mut self.held);
        for (held, jump) in held.iter_mut().zip(&self.jumps) {
            *held = cells[jump.from as usize];
        }
        // Each run moves only after the one that it moves towards.
        let down = self.shifts.iter().filter(|shift| shift.to < shift.from);
        let up = self.shifts.iter().rev().filter(|shift| shift.to > shift.from);
        for &Shift { from, to, length } in down.chain(up) {
            cells.copy_within(from as usize..(from + length) as usize, to as usize);
        }
        for (held, jump) in held.iter().zip(&self.jumps) {
            cells[jump.to as usize] = *held;
        }
    }

    pub fn apply_to_marks(&mut self, marks: &mut Marks) {
        if self.is_empty() || marks.words().next().is_none() {
            return;
        }
        self.held.clear();
        self.held.extend(marks.words());
        let word = |index: u32| u128::from(self.held.get(index as usize).copied().unwrap_or(0));
        let bits_from = |bit: u32| ((word(bit / 64 + 1) << 64 | word(bit / 64)) >> (bit % 64)) as u64;
        let sources =
            self.shifts.iter().map(|shift| shift.from).chain(self.jumps.iter().map(|jump| jump.from));
        for (from, rows) in sources.zip(self.destinations()) {
            marks.write(rows, |offset| bits_from(from + offset));
        }
    }
}
