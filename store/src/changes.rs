//! Marks of what has been written: a bit for each row of a table, and for each chunk of a column.

use std::ops::Range;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};

use bytemuck::allocation::try_zeroed_vec;

use crate::bits::{low_bits, ones};
use crate::{ColumnId, Entity, Row, Store, TableId};

/// The rows that share one of a column's changed marks.
pub const CHUNK_ROWS: u32 = 4096;

/// A flag that can be raised through a shared borrow.
#[derive(Default)]
pub(crate) struct Flag(AtomicBool);

impl Flag {
    #[inline]
    pub fn is_raised(&self) -> bool {
        self.0.load(Relaxed)
    }

    /// Reads first, so that threads do not fight over the cache line.
    #[inline]
    pub fn raise(&self) {
        if !self.is_raised() {
            self.0.store(true, Relaxed);
        }
    }

    #[inline]
    pub fn lower(&mut self) {
        *self.0.get_mut() = false;
    }
}

impl Clone for Flag {
    fn clone(&self) -> Flag {
        Flag(self.is_raised().into())
    }
}

/// Bits that the threads of a pass can set.
#[derive(Default)]
pub(crate) struct Marks {
    words: Vec<AtomicU64>,
    any: Flag,
}

impl Marks {
    /// Makes room for this many marks, if memory allows.
    pub fn grow(&mut self, count: u32) -> Option<()> {
        let mut words: Vec<AtomicU64> =
            try_zeroed_vec(self.words.len().max(count.div_ceil(64) as usize)).ok()?;
        words[..self.words.len()].swap_with_slice(&mut self.words);
        self.words = words;
        Some(())
    }

    /// Sets bits of words that no other thread writes, which needs no locked instruction. Says whether there
    /// were any.
    #[inline]
    pub fn set_in_own_words(&self, first: u32, bits: &[u64]) -> bool {
        let words = self.words.get(first as usize..).unwrap_or(&[]).iter().zip(bits);
        match bits.iter().fold((0, !0), |(any, all), bits| (any | bits, all & bits)) {
            (0, _) => return false,
            // These are seldom in cache, and nothing waits for a store.
            (_, u64::MAX) => words.for_each(|(word, _)| word.store(!0, Relaxed)),
            _ => words.for_each(|(word, bits)| word.store(word.load(Relaxed) | bits, Relaxed)),
        }
        self.any.raise();
        true
    }

    #[inline]
    pub fn set_shared(&self, bit: u32) {
        let (word, mask) = (&self.words[bit as usize / 64], 1 << (bit % 64));
        if word.load(Relaxed) & mask == 0 {
            word.fetch_or(mask, Relaxed);
            self.any.raise();
        }
    }

    /// If a bit is set, calls `first` and then clears it. A thread that finds it clear sees what `first` has done.
    pub fn take_shared(&self, bit: u32, first: impl FnOnce()) {
        let (word, mask) = (&self.words[bit as usize / 64], 1 << (bit % 64));
        if word.load(Acquire) & mask != 0 {
            first();
            word.fetch_and(!mask, Release);
        }
    }

    pub fn contains(&self, bit: u32) -> bool {
        self.words[bit as usize / 64].load(Relaxed) >> (bit % 64) & 1 != 0
    }

    #[inline]
    pub fn set(&mut self, bit: u32) {
        *self.words[bit as usize / 64].get_mut() |= 1 << (bit % 64);
        self.any.raise();
    }

    /// Overwrites a range. `source` gives the 64 bits from each offset into the range that it is asked for.
    pub fn write(&mut self, bits: Range<u32>, source: impl Fn(u32) -> u64) {
        let mut bit = bits.start;
        while bit < bits.end {
            let count = (64 - bit % 64).min(bits.end - bit);
            let mask = low_bits(count) << (bit % 64);
            let word = self.words[bit as usize / 64].get_mut();
            *word = *word & !mask | source(bit - bits.start) << (bit % 64) & mask;
            bit += count;
        }
        self.any.raise();
    }

    /// Marks the chunks that these rows lie in.
    pub fn set_chunks(&mut self, rows: Range<u32>) {
        if !rows.is_empty() {
            self.write(rows.start / CHUNK_ROWS..rows.end.div_ceil(CHUNK_ROWS), |_| u64::MAX);
        }
    }

    /// No words at all while nothing is marked.
    pub fn words(&self) -> impl Iterator<Item = u64> {
        let length = if self.any.is_raised() { self.words.len() } else { 0 };
        self.words[..length].iter().map(|word| word.load(Relaxed))
    }

    fn clear(&mut self) {
        if self.any.is_raised() {
            // Only set words are written, so that the pages of unused capacity stay untouched.
            self.words
                .iter_mut()
                .map(AtomicU64::get_mut)
                .filter(|word| **word != 0)
                .for_each(|word| *word = 0);
            self.any.lower();
        }
    }
}

impl Clone for Marks {
    fn clone(&self) -> Marks {
        let words = self.words.iter().map(|word| word.load(Relaxed).into()).collect();
        Marks { words, any: self.any.clone() }
    }
}

impl Store {
    /// The live rows that were spawned or written since their marks were cleared, in the columns' order.
    pub fn changed_rows(&self, table: TableId) -> impl Iterator<Item = Entity> {
        let table = &self.tables[table.index()];
        ones(table.changed.words())
            .map(|row| table.seats.entity_at(Row(row)))
            .filter(|entity| !entity.is_empty())
    }

    /// The runs of [`CHUNK_ROWS`] rows whose bytes may have changed since their marks were cleared.
    pub fn changed_chunks(&self, column: ColumnId) -> impl Iterator<Item = usize> {
        let chunks = self.seats(self.schema[column].table).rows().div_ceil(CHUNK_ROWS);
        self.columns[column.index()].stamp_all();
        let marked = ones(self.columns[column.index()].unhashed.words());
        marked.take_while(move |&chunk| chunk < chunks).map(|chunk| chunk as usize)
    }

    /// The marks of a column's rows and of its chunks, for a writer that sets them itself.
    pub fn change_marks(&self, column: ColumnId) -> [&[AtomicU64]; 2] {
        [&self.tables[self.schema[column].table.index()].changed, &self.columns[column.index()].changed].map(
            |marks| {
                marks.any.raise();
                &marks.words[..]
            },
        )
    }

    pub fn clear_changed_rows(&mut self) {
        self.tables.iter_mut().for_each(|table| table.changed.clear());
    }

    pub fn clear_changed_chunks(&mut self) {
        for column in &mut self.columns {
            column.stamp_all();
            column.unhashed.clear();
        }
    }
}
