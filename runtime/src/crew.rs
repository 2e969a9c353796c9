//! Shares blocks of work among threads. A block's borders depend on the rows alone, and its results are kept
//! apart and joined in order, so nothing depends on which thread takes which.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

use fief_stdlib::tile::TILE;
use rayon::prelude::*;

use crate::machine::Scratch;

/// The longest block.
pub const BLOCK_ROWS: usize = 32 * TILE;
/// Less work than this is done before another thread would wake.
pub const WORTH_THREADS: usize = 16 * TILE;

#[derive(Default)]
pub struct Crew {
    workers: Vec<Scratch>,
}

impl Crew {
    pub fn share(
        &mut self,
        blocks: usize,
        is_worth_threads: bool,
        work: impl Fn(&mut Scratch, usize) + Sync,
    ) {
        let threads =
            if is_worth_threads && blocks > 1 { rayon::current_num_threads().min(blocks) } else { 1 };
        self.workers.resize_with(self.workers.len().max(threads), Scratch::default);
        let next = AtomicUsize::new(0);
        let take_blocks = |scratch: &mut Scratch| {
            let taken = std::iter::repeat_with(|| next.fetch_add(1, Relaxed));
            taken.take_while(|&block| block < blocks).for_each(|block| work(scratch, block));
        };
        match &mut self.workers[..threads] {
            [only] => take_blocks(only),
            all => all.par_iter_mut().with_max_len(1).for_each(take_blocks),
        }
    }
}

/// A kernel with loops may do much for each row, so its blocks are shorter.
pub fn block_rows(rows: usize, loops: bool) -> usize {
    let rows =
        if loops { (rows / 64).next_multiple_of(64).max(64) } else { (rows / 16).max(WORTH_THREADS / 2) };
    if rows > TILE { rows.next_multiple_of(TILE).min(BLOCK_ROWS) } else { rows }
}

/// Each block has its own lock, which only tells the compiler so.
pub fn lock<T>(cell: &Mutex<T>) -> MutexGuard<'_, T> {
    cell.lock().unwrap_or_else(PoisonError::into_inner)
}
