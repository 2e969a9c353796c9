//! Times one kernel's part of a pass that it shares with others, on all threads.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

/// The default one is off.
#[derive(Default)]
pub struct Stopwatch(Option<AtomicU64>);

impl Stopwatch {
    pub fn new(is_on: bool) -> Stopwatch {
        Stopwatch(is_on.then(AtomicU64::default))
    }

    #[inline(always)]
    pub fn time<R>(&self, work: impl FnOnce() -> R) -> R {
        let start = self.0.as_ref().map(|_| Instant::now());
        let result = work();
        start.into_iter().for_each(|start| self.add(start.elapsed().as_nanos() as u64));
        result
    }

    pub fn add(&self, nanoseconds: u64) {
        self.0.iter().for_each(|sum| _ = sum.fetch_add(nanoseconds, Ordering::Relaxed));
    }

    /// Never 0, so that it can be a weight.
    pub fn nanoseconds(&self) -> u64 {
        1 + self.0.as_ref().map_or(0, |sum| sum.load(Ordering::Relaxed))
    }
}
