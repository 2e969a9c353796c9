//! Shares blocks of work among threads. Their results are kept apart and joined in order,
//! so nothing depends on which thread takes which.

use std::ops::Range;
use std::sync::Mutex;

use rayon::prelude::*;

use crate::blocks::lock;
use crate::machine::Scratch;

#[derive(Default)]
pub struct Crew {
    /// By thread: buffers for as many kernels as take turns at a block.
    workers: Vec<Mutex<Vec<Scratch>>>,
    /// By thread: the blocks of its share that nobody has taken.
    shares: Vec<Share>,
}

/// A range of blocks, alone in its cache line.
#[derive(Default)]
#[repr(align(128))]
struct Share(Mutex<Range<usize>>);

impl Crew {
    pub fn share(
        &mut self,
        blocks: usize,
        is_worth_threads: bool,
        work: impl Fn(&mut Scratch, usize) + Sync,
    ) {
        self.share_among(1, blocks, is_worth_threads, |scratches, block| work(&mut scratches[0], block));
    }

    pub fn share_among(
        &mut self,
        kernels: usize,
        blocks: usize,
        is_worth_threads: bool,
        work: impl Fn(&mut [Scratch], usize) + Sync,
    ) {
        let threads = if is_worth_threads && blocks > 1 { rayon::current_num_threads() } else { 1 };
        self.workers.resize_with(self.workers.len().max(threads), Mutex::default);
        self.shares.resize_with(self.shares.len().max(threads), Share::default);
        let (workers, shares) = (&self.workers, &self.shares[..threads]);
        for (thread, share) in shares.iter().enumerate() {
            *lock(&share.0) = blocks * thread / threads..blocks * (thread + 1) / threads;
        }
        // A thread starts on the same rows in every pass, which may still be in its cache. Then it helps
        // the others, from the far end of their shares.
        let take_blocks = |thread: usize| {
            let scratches = &mut *lock(&workers[thread]);
            scratches.resize_with(scratches.len().max(kernels), Scratch::default);
            for other in (thread..threads).chain(0..thread) {
                let take =
                    |left: &mut Range<usize>| if other == thread { left.next() } else { left.next_back() };
                while let Some(block) = { take(&mut lock(&shares[other].0)) } {
                    work(&mut scratches[..kernels], block);
                }
            }
        };
        if threads == 1 {
            return take_blocks(0);
        }
        let helpers = (0..threads.min(blocks)).into_par_iter().with_max_len(1);
        helpers.for_each(|helper| take_blocks(rayon::current_thread_index().unwrap_or(helper) % threads));
    }
}
