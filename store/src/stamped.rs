//! Stamps, which tell a copy that a part is as it was, so that it need not be copied or compared again.

use std::ops::{Deref, DerefMut};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

const UNSTAMPED: u64 = 0;

/// One that nothing else in the process has had. No result depends on it.
pub(crate) fn fresh_stamp() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    NEXT.fetch_add(1, Relaxed)
}

/// A value that loses its stamp when it is borrowed for writing. Its `clone_from` skips one that is the same.
#[derive(Debug, Default)]
pub struct Stamped<T> {
    value: T,
    stamp: AtomicU64,
}

impl<T> Stamped<T> {
    fn stamp(&self) -> u64 {
        if self.stamp.load(Relaxed) == UNSTAMPED {
            let _ = self.stamp.compare_exchange(UNSTAMPED, fresh_stamp(), Relaxed, Relaxed);
        }
        self.stamp.load(Relaxed)
    }

    /// Whether one is a copy of the other, and neither has been written since.
    pub fn is_same(&self, other: &Self) -> bool {
        self.stamp() == other.stamp.load(Relaxed)
    }
}

impl<T> From<T> for Stamped<T> {
    fn from(value: T) -> Self {
        Stamped { value, stamp: UNSTAMPED.into() }
    }
}

impl<T> Deref for Stamped<T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T> DerefMut for Stamped<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut T {
        *self.stamp.get_mut() = UNSTAMPED;
        &mut self.value
    }
}

impl<T: Clone> Clone for Stamped<T> {
    fn clone(&self) -> Self {
        Stamped { value: self.value.clone(), stamp: self.stamp().into() }
    }

    fn clone_from(&mut self, source: &Self) {
        if !source.is_same(self) {
            self.value.clone_from(&source.value);
            *self.stamp.get_mut() = source.stamp();
        }
    }
}
