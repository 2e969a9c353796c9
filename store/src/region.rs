//! The one allocation that holds every column, and the blocks of it that threads borrow.
//!
//! Every column and shadow has room up to a multiple of four rows, so that vector code can take four at a time.
//!
//! # Why it is sound
//!
//! Every slice is cut by `Region::address`, and a single cell is indexed, so each lies inside the allocation. That is
//! zeroed from the start and made of `UnsafeCell`s, so what is left to show is that no `&mut` overlaps
//! another borrow.
//!
//! 1. Strips never overlap, since `place` only moves forward, and no slice is longer than its strip.
//! 2. Through `&mut Region` nothing else is borrowed: every slice and [`Block`] borrows the region.
//! 3. Through `&Region`, a strip that is not lent is only read. A lent one is reached only by a `Block`.
//! 4. Blocks cover disjoint rows. Each is given out once for a loan, by an atomic swap, and its own
//!    `&self` and `&mut self` keep its slices apart.
//! 5. Loans start and end through `&mut Region`, so none changes under a borrow.

use std::cell::UnsafeCell;
use std::ops::Range;
use std::slice;
use std::sync::atomic::{AtomicBool, Ordering};

use bytemuck::allocation::try_zeroed_slice_box;
use bytemuck::{cast_slice, cast_slice_mut};

use crate::cells::Width;
use crate::{Cells, CellsMut, Claim, ColumnId, Row};

const CACHE_LINE: usize = 64;
const PAGE: usize = 4096;
/// Coprime with the lines in a page, so that 64 long columns start in 64 different cache sets.
const STAGGER: usize = 9 * CACHE_LINE;

/// One column's place in the region.
#[derive(Clone, Copy)]
struct Strip {
    width: Width,
    offset: usize,
    rows: u32,
    capacity: u32,
    loan: Loan,
}

#[derive(Clone, Copy, PartialEq)]
enum Loan {
    None,
    Hidden,
    /// Readers see this buffer of `Region::shadows`.
    Shadowed(u32),
}

pub(crate) struct Region {
    /// Aligned by hand: the allocator leaves zeroed pages untouched only at its own alignment.
    memory: Box<[UnsafeCell<u64>]>,
    /// The bytes before the first cache line, where offsets count from.
    padding: usize,
    /// The offset past the last strip.
    used: usize,
    strips: Vec<Strip>,
    lent: Vec<ColumnId>,
    shadows: Vec<Vec<u64>>,
    block_rows: u32,
    blocks_taken: Vec<AtomicBool>,
}

// SAFETY: points 3 and 4 above. Threads that share a region never write where another can look.
unsafe impl Sync for Region {}

/// The sole right to some rows of the lent columns.
pub(crate) struct Block<'a> {
    region: &'a Region,
    first: usize,
}

impl Region {
    /// Empty columns of these widths and capacities, or `None` if memory does not hold them.
    pub fn new(columns: impl Iterator<Item = (Width, u32)>) -> Option<Region> {
        let mut used = 0;
        let mut strips = Vec::new();
        for (width, capacity) in columns {
            let offset = place(&mut used, strips.len(), width, capacity)?;
            strips.push(Strip { width, offset, rows: 0, capacity, loan: Loan::None });
        }
        // As much again is left for tables to double into. It is not resident until they do.
        let words = used / 8 + CACHE_LINE / 8;
        let memory: Box<[UnsafeCell<u64>]> =
            try_zeroed_slice_box(2 * words).or_else(|()| try_zeroed_slice_box(words)).ok()?;
        let padding = memory.as_ptr().addr().wrapping_neg() % CACHE_LINE;
        let (lent, shadows, blocks_taken) = Default::default();
        Some(Region { memory, padding, used, strips, lent, shadows, block_rows: 0, blocks_taken })
    }

    /// Raises the columns' capacity, or gives `None` and leaves their cells as they are.
    pub fn grow(&mut self, columns: &[ColumnId], capacity: u32) -> Option<()> {
        for &column in columns {
            let old = self.strips[column.index()];
            let capacity = capacity.max(old.capacity);
            let mut used = self.used;
            let offset = place(&mut used, column.index(), old.width, capacity)?;
            if used > size_of_val(&*self.memory) - self.padding {
                *self = self.copy(columns, capacity)?;
                break;
            }
            let (all, length) = (self.address(0..used), old.rows as usize * old.width.bytes());
            // SAFETY: point 2.
            let all = unsafe { slice::from_raw_parts_mut(all, used) };
            all.copy_within(old.offset..old.offset + length, offset);
            self.strips[column.index()] = Strip { offset, capacity, ..old };
            self.used = used;
        }
        Some(())
    }

    /// A new region with what readers see of this one, in which `grown` have at least `capacity`.
    fn copy(&self, grown: &[ColumnId], capacity: u32) -> Option<Region> {
        let ids = (0..self.strips.len()).map(ColumnId::new);
        let mut copy = Region::new(ids.clone().zip(&self.strips).map(|(column, strip)| {
            (strip.width, strip.capacity.max(if grown.contains(&column) { capacity } else { 0 }))
        }))?;
        for (column, strip) in ids.zip(&self.strips) {
            let bytes = self.bytes(column);
            copy.set_rows(column, strip.rows);
            copy.bytes_mut(column)[..bytes.len()].copy_from_slice(bytes);
        }
        Some(copy)
    }

    #[inline]
    pub fn set_rows(&mut self, column: ColumnId, rows: u32) {
        let strip = &mut self.strips[column.index()];
        assert!(rows <= strip.capacity, "a column grows before it gains rows");
        strip.rows = rows;
    }

    /// From a region whose column has the same width and rows.
    pub fn copy_rows(&mut self, source: &Region, column: ColumnId, rows: Range<u32>) {
        let width = self.width(column).bytes();
        let span = rows.start as usize * width..rows.end as usize * width;
        self.bytes_mut(column)[span.clone()].copy_from_slice(&source.bytes(column)[span]);
    }

    pub fn width(&self, column: ColumnId) -> Width {
        self.strips[column.index()].width
    }

    #[inline]
    pub fn cells(&self, column: ColumnId) -> Cells<'_> {
        self.strips[column.index()].width.cells(self.bytes(column))
    }

    /// None unless its cells take eight bytes.
    #[inline]
    pub fn words(&self, column: ColumnId) -> &[u64] {
        if self.strips[column.index()].width == Width::Word { cast_slice(self.bytes(column)) } else { &[] }
    }

    /// One cell, or 0 past the end.
    #[inline(always)]
    pub fn get(&self, column: ColumnId, row: Row) -> u64 {
        let strip = &self.strips[column.index()];
        if strip.loan != Loan::None || row.0 >= strip.rows {
            return self.get_from_slice(column, row);
        }
        let (word, shift) = self.locate(strip, row);
        // SAFETY: point 3. A strip takes up whole words.
        let word = unsafe { *self.memory[word].get() };
        if strip.width == Width::Word { word } else { strip.width.extend(word >> shift) }
    }

    #[inline(never)]
    fn get_from_slice(&self, column: ColumnId, row: Row) -> u64 {
        self.cells(column).get(row)
    }

    /// Keeps the bits that fit. Does nothing past the end.
    #[inline(always)]
    pub fn set(&mut self, column: ColumnId, row: Row, value: u64) {
        let strip = &self.strips[column.index()];
        if row.0 < strip.rows {
            let ((word, shift), bits) = (self.locate(strip, row), u64::MAX >> (64 - 8 * strip.width.bytes()));
            let word = self.memory[word].get_mut();
            *word = if strip.width == Width::Word {
                value
            } else {
                *word & !(bits << shift) | (value & bits) << shift
            };
        }
    }

    /// The word of memory that a cell lies in, and the bit at which it starts.
    #[inline(always)]
    fn locate(&self, strip: &Strip, row: Row) -> (usize, usize) {
        const { assert!(cfg!(target_endian = "little"), "a word's first cell is its lowest") };
        let start = self.padding + strip.offset;
        if strip.width == Width::Word {
            return (start / 8 + row.index(), 0);
        }
        let byte = start + row.index() * strip.width.bytes();
        (byte / 8, 8 * (byte % 8))
    }

    #[inline]
    pub fn cells_mut(&mut self, column: ColumnId) -> CellsMut<'_> {
        self.strips[column.index()].width.cells_mut(self.bytes_mut(column))
    }

    #[inline(always)]
    fn bytes(&self, column: ColumnId) -> &[u8] {
        let strip = &self.strips[column.index()];
        let span = strip.span(0, usize::MAX);
        match strip.loan {
            // SAFETY: point 3.
            Loan::None => unsafe { slice::from_raw_parts(self.address(span.clone()), span.len()) },
            Loan::Hidden => panic!("column {} is read while it is lent out without a shadow", column.0),
            Loan::Shadowed(shadow) => &cast_slice(&self.shadows[shadow as usize])[..span.len()],
        }
    }

    #[inline]
    fn bytes_mut(&mut self, column: ColumnId) -> &mut [u8] {
        let span = self.strips[column.index()].span(0, usize::MAX);
        // SAFETY: point 2.
        unsafe { slice::from_raw_parts_mut(self.address(span.clone()), span.len()) }
    }

    #[inline]
    fn address(&self, span: Range<usize>) -> *mut u8 {
        assert!(span.end <= size_of_val(&*self.memory) - self.padding);
        UnsafeCell::raw_get(self.memory.as_ptr()).cast::<u8>().wrapping_add(self.padding + span.start)
    }

    /// Sets the claimed columns aside for `blocks` blocks, until [`Region::end_loan`].
    pub fn lend(&mut self, claims: &[Claim], block_rows: u32, blocks: usize) {
        self.end_loan();
        let mut shadows = std::mem::take(&mut self.shadows);
        let mut shadow_count = 0;
        // Shadows come first, so that a column claimed both ways has one.
        for claim in claims.iter().filter(|claim| claim.shadow).chain(claims) {
            if self.strips[claim.column.index()].loan != Loan::None {
                continue;
            }
            let mut loan = Loan::Hidden;
            if claim.shadow {
                shadows.resize_with(shadows.len().max(shadow_count + 1), Vec::new);
                let (shadow, bytes) = (&mut shadows[shadow_count], self.bytes(claim.column));
                shadow.resize(shadow.len().max(4 * bytes.len().div_ceil(32)), 0);
                cast_slice_mut(shadow)[..bytes.len()].copy_from_slice(bytes);
                loan = Loan::Shadowed(shadow_count as u32);
                shadow_count += 1;
            }
            self.strips[claim.column.index()].loan = loan;
            self.lent.push(claim.column);
        }
        self.shadows = shadows;
        self.block_rows = block_rows;
        self.blocks_taken.resize_with(blocks, AtomicBool::default);
    }

    pub fn end_loan(&mut self) {
        for column in self.lent.drain(..) {
            self.strips[column.index()].loan = Loan::None;
        }
        self.blocks_taken.clear();
    }

    /// `None` for a block that is past the end or was taken before.
    #[inline]
    pub fn take_block(&self, block: usize) -> Option<Block<'_>> {
        let first = block.checked_mul(self.block_rows as usize)?;
        let taken = self.blocks_taken.get(block)?.swap(true, Ordering::Relaxed);
        (!taken).then_some(Block { region: self, first })
    }
}

impl Clone for Region {
    fn clone(&self) -> Region {
        self.copy(&[], 0).expect("memory for a copy of the world")
    }
}

impl Strip {
    /// The offsets of `count` rows from `first`, as far as there are any.
    #[inline]
    fn span(&self, first: usize, count: usize) -> Range<usize> {
        let offset_of = |row: usize| self.offset + row.min(self.rows as usize) * self.width.bytes();
        offset_of(first)..offset_of(first.saturating_add(count))
    }
}

impl Block<'_> {
    #[inline]
    pub fn cells(&self, column: ColumnId) -> Option<Cells<'_>> {
        let (width, start, length) = self.part(column)?;
        // SAFETY: point 4.
        Some(width.cells(unsafe { slice::from_raw_parts(start, length) }))
    }

    #[inline]
    pub fn cells_mut(&mut self, column: ColumnId) -> Option<CellsMut<'_>> {
        let (width, start, length) = self.part(column)?;
        // SAFETY: point 4.
        Some(width.cells_mut(unsafe { slice::from_raw_parts_mut(start, length) }))
    }

    #[inline]
    fn part(&self, column: ColumnId) -> Option<(Width, *mut u8, usize)> {
        let strip = self.region.strips.get(column.index()).filter(|strip| strip.loan != Loan::None)?;
        let span = strip.span(self.first, self.region.block_rows as usize);
        Some((strip.width, self.region.address(span.clone()), span.len()))
    }
}

/// The offset for a new strip at or after `used`, which moves past it.
fn place(used: &mut usize, column: usize, width: Width, capacity: u32) -> Option<usize> {
    let bytes = width.bytes().checked_mul(capacity as usize)?.checked_next_multiple_of(CACHE_LINE)?;
    let gap = if bytes < PAGE { 0 } else { (column * STAGGER).wrapping_sub(*used) % PAGE };
    let offset = used.checked_add(gap)?;
    *used = offset.checked_add(bytes)?;
    Some(offset)
}
