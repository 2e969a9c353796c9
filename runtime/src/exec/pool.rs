//! Shares blocks of work among threads. Their results are kept apart and joined in order,
//! so nothing depends on which thread takes which.

use std::cell::Cell;
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;

use super::blocks::lock;
use super::budget::Ledger;
use super::{Buffers, Scratch};

#[derive(Default)]
pub struct WorkerPool {
    /// By thread: buffers for each kernel of a shared scan.
    workers: Vec<Mutex<Vec<Scratch>>>,
    /// By thread: the blocks of its share that nobody has taken.
    shares: Vec<Share>,
}

/// A range of blocks, alone in its cache line.
#[derive(Default)]
#[repr(align(128))]
struct Share(Mutex<Range<usize>>);

/// Blocks to be run.
#[derive(Clone, Copy)]
pub struct Batch<'a> {
    pub blocks: usize,
    pub is_worth_threads: bool,
    /// Set if a block may need more than its share of a limit. It then waits for those before it, so they are
    /// started in order.
    pub may_pass_share: bool,
    pub ledger: &'a Ledger,
}

thread_local! {
    /// Whether this thread is taking blocks, of any world.
    static IS_WORKING: Cell<bool> = const { Cell::new(false) };
}

/// Runs even if a panic unwinds past it.
struct OnDrop<F: FnMut()>(F);

impl<F: FnMut()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        self.0();
    }
}

impl WorkerPool {
    pub fn share(&mut self, batch: Batch, work: impl Fn(&mut Scratch, usize) + Sync) {
        self.share_among(1, batch, |scratches, block| work(&mut scratches[0], block));
    }

    pub fn share_among(&mut self, kernels: usize, batch: Batch, work: impl Fn(&mut [Scratch], usize) + Sync) {
        let Batch { blocks, ledger, .. } = batch;
        let threads = if batch.is_worth_threads && blocks > 1 { rayon::current_num_threads() } else { 1 };
        self.workers.resize_with(self.workers.len().max(threads), Mutex::default);
        self.shares.resize_with(self.shares.len().max(threads), Share::default);
        let (workers, shares) =
            (&self.workers, &self.shares[..if batch.may_pass_share { 1 } else { threads }]);
        for (place, share) in shares.iter().enumerate() {
            *lock(&share.0) = blocks * place / shares.len()..blocks * (place + 1) / shares.len();
        }
        ledger.start_pass(blocks);
        // A thread starts on the same rows in every pass, which may still be in its cache. Then it helps
        // the others, from the far end of their shares.
        let take_blocks = |thread: usize| {
            let was_working = IS_WORKING.replace(true);
            let _done = OnDrop(|| IS_WORKING.set(was_working));
            let (scratches, own) = (&mut *lock(&workers[thread]), thread % shares.len());
            scratches.resize_with(scratches.len().max(kernels), Scratch::default);
            for other in (own..shares.len()).chain(0..own) {
                let take =
                    |left: &mut Range<usize>| if other == own { left.next() } else { left.next_back() };
                while let Some(block) = { take(&mut lock(&shares[other].0)) } {
                    let _ended = OnDrop(|| ledger.end_block(block));
                    work(&mut scratches[..kernels], block);
                }
            }
        };
        if threads == 1 {
            return take_blocks(0);
        }
        // While a host's routine waits for rayon, its thread is handed other jobs. If it took blocks there, it
        // could wait for its own lock, or for the block that it has left half-run.
        let helpers = (0..threads.min(blocks)).into_par_iter().with_max_len(1);
        helpers.for_each(|helper| {
            if !IS_WORKING.get() {
                take_blocks(rayon::current_thread_index().unwrap_or(helper) % threads);
            }
        });
        if shares.iter().any(|share| !lock(&share.0).is_empty()) {
            take_blocks(0);
        }
        self.level_buffers(threads);
    }

    /// Gives each worker all the room that any has needed, so that none allocates when it first meets a block.
    fn level_buffers(&mut self, threads: usize) {
        fn buffers(worker: &mut Mutex<Vec<Scratch>>) -> &mut Vec<Scratch> {
            worker.get_mut().unwrap_or_else(PoisonError::into_inner)
        }
        let Some((first, others)) = self.workers[..threads].split_first_mut() else { return };
        others.iter_mut().for_each(|other| buffers(first).grow_like(buffers(other)));
        others.iter_mut().for_each(|other| buffers(other).grow_like(buffers(first)));
    }
}
