//! What the tests and the benchmark share.

pub mod agreement;
pub mod forgery;
pub mod generator;
pub mod oracle;
pub mod workloads;
