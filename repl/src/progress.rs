//! The progress bar, which only a terminal sees.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// A shorter wait needs no bar.
const PATIENCE: Duration = Duration::from_millis(300);

/// It leaves the screen when it is dropped.
pub struct Progress {
    bar: ProgressBar,
    start: Instant,
    done: AtomicU64,
}

impl Progress {
    pub fn of_days(days: u64) -> Progress {
        let style = ProgressStyle::with_template("{wide_bar} {human_pos}/{human_len} days, {eta} left");
        let bar = ProgressBar::new(days).with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
        Progress { bar: bar.with_finish(ProgressFinish::AndClear), start: Instant::now(), done: 0.into() }
    }

    pub fn add_day(&self) {
        if self.bar.is_hidden() {
            return;
        }
        let done = self.done.fetch_add(1, Ordering::Relaxed) + 1;
        if self.start.elapsed() > PATIENCE {
            self.bar.set_position(done);
        }
    }

    /// Takes the bar off the screen while something is printed.
    pub fn aside(&self, print: impl FnOnce()) {
        if self.bar.position() == 0 { print() } else { self.bar.suspend(print) }
    }
}
