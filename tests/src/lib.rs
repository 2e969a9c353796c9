//! What the tests and the benchmark share.

pub mod agreement;
pub mod forgery;
pub mod fuzzing;
pub mod generator;
pub mod oracle;
pub mod tiers;
pub mod workloads;

/// Has the page's example compiled.
#[cfg(doctest)]
#[doc = include_str!("../../docs/embedding.md")]
struct Embedding;
