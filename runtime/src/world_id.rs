//! Which world a handle is of.

use std::hash::{BuildHasher, RandomState};

/// Tells a world's handles from another's. No result depends on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct WorldId(u64);

impl WorldId {
    pub fn fresh() -> WorldId {
        WorldId(RandomState::new().hash_one(0))
    }
}
