//! Faults of code that runs before any row is known to need its result. They count only once one does.

use std::sync::{Mutex, PoisonError};

use fief_lang::source::Span;
use fief_stdlib::FaultKind;
use fief_store::Word;
use indexmap::IndexSet;

use super::blocks::lock;

/// The faults of one lane, each with its count.
type Faults = Vec<(Span, FaultKind, u64)>;

/// Gives each list of faults an id, which a register can hold; 0 stands for none. The ids depend on the threads,
/// but what they stand for does not.
#[derive(Default)]
pub struct DeferredFaults(Mutex<IndexSet<Faults>>);

impl DeferredFaults {
    pub fn id(&self, faults: Faults) -> Word {
        lock(&self.0).insert_full(faults).0 as Word + 1
    }

    pub fn get(&self, id: Word) -> Faults {
        lock(&self.0).get_index(id as usize - 1).cloned().unwrap_or_default()
    }

    pub fn clear(&mut self) {
        self.0.get_mut().unwrap_or_else(PoisonError::into_inner).clear();
    }
}
