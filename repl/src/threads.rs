//! The threads that a command works on.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, PoisonError};

use crate::failure::{Failure, Outcome};

/// Twice a main thread's. Only what is touched takes memory.
const STACK_BYTES: usize = 16 << 20;

#[derive(clap::Args)]
pub struct Threads {
    /// How many threads to use; no result depends on it [default: one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
}

impl Threads {
    /// Does all the work inside one pool, so that no day has to wake it from outside.
    pub fn install(&self, work: impl FnOnce() -> Outcome + Send) -> Outcome {
        let builder = rayon::ThreadPoolBuilder::new().stack_size(STACK_BYTES);
        let pool = builder.num_threads(self.threads.unwrap_or(0).into()).build();
        pool.map_err(|error| Failure::Call(format!("cannot start the threads: {error}; try `--threads 1`")))?
            .install(work)
    }
}

/// Does numbered jobs in parallel, and hands over each result as soon as all before it have been.
///
/// A thread has one job at a time. With `par_iter`, one that waits inside a world would start another, and
/// there would be no bound on the worlds in memory.
pub fn in_order<T: Send>(jobs: u64, work: impl Fn(u64) -> T + Sync, take: impl FnMut(T) + Send) {
    let (started, finished) = (AtomicU64::new(0), Mutex::new((0, BTreeMap::new(), take)));
    rayon::broadcast(|_| {
        let numbers = std::iter::repeat_with(|| started.fetch_add(1, Ordering::Relaxed));
        for job in numbers.take_while(|&job| job < jobs) {
            let result = work(job);
            let (next, waiting, take) = &mut *finished.lock().unwrap_or_else(PoisonError::into_inner);
            waiting.insert(job, result);
            while let Some(result) = waiting.remove(next) {
                take(result);
                *next += 1;
            }
        }
    });
}
