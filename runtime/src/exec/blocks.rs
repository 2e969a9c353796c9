//! How a table is cut into blocks. Their borders depend on the rows alone.

use std::sync::{Mutex, MutexGuard, PoisonError};

use fief_lang::bytecode::Reduction;
use fief_stdlib::tile::TILE;

/// The longest block.
pub const BLOCK_ROWS: usize = 32 * TILE;
/// Less work than this is done before another thread would wake.
pub const WORTH_THREADS: usize = 8 * TILE;

/// A kernel with loops may do much for each row, so its blocks are shorter.
pub fn block_rows(rows: usize, loops: bool) -> usize {
    let rows =
        if loops { (rows / 64).next_multiple_of(64).max(64) } else { (rows / 16).max(WORTH_THREADS / 2) };
    if rows > TILE { rows.next_multiple_of(TILE).min(BLOCK_ROWS) } else { rows }
}

/// A routine's reduction over more rows than this is shared out in blocks of so many.
pub fn reduction_block_rows(reduction: &Reduction) -> usize {
    if reduction.nested { TILE / 2 } else { BLOCK_ROWS }
}

/// Each block has its own lock, which only tells the compiler so.
pub fn lock<T>(cell: &Mutex<T>) -> MutexGuard<'_, T> {
    cell.lock().unwrap_or_else(PoisonError::into_inner)
}
