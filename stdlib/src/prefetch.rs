//! Asks for a column's cells before they are needed, so that memory is read while other work is done.

use fief_store::Word;

/// How many cells ahead. The processor's own prefetcher stops at each page, and this is one.
const AHEAD: usize = 512;

/// Cells that are being read in order. It is only an address, and borrows nothing.
#[derive(Clone, Copy)]
pub(crate) struct Stream(*const Word);

impl Stream {
    #[inline(always)]
    pub fn of<T>(cells: &[T]) -> Stream {
        Stream(cells.as_ptr().cast())
    }

    /// Says that the eight cells from this one are being read.
    #[inline(always)]
    pub fn reach(self, cell: usize) {
        prefetch(self.0.wrapping_add(cell + AHEAD));
    }
}

/// Asks for an item that will soon be needed. It may be past the end.
#[inline(always)]
pub fn expect<T>(items: &[T], index: usize) {
    prefetch(items.as_ptr().wrapping_add(index).cast());
}

#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn prefetch(address: *const Word) {
    use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
    fearless_simd::kernel!(
        #[inline(always)]
        fn hint(sse2: Sse2, address: *const Word) {
            _mm_prefetch::<_MM_HINT_T0>(address.cast());
        }
    );
    if let Some(sse2) = fearless_simd::Level::baseline().as_sse2() {
        hint(sse2, address);
    }
}

#[cfg(not(target_arch = "x86_64"))]
#[inline(always)]
fn prefetch(_: *const Word) {}
