//! Judging a pack's tests, and the reports on them.

mod coverage;
pub mod golden;
pub mod junit;
mod verdict;

pub use coverage::Coverage;
pub use verdict::{Reason, Verdict};
