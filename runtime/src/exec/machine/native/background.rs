//! Compiles a long kernel on a thread of its own, while the days go on. No result depends on when that ends.

use std::thread::{self, JoinHandle};

use fief_lang::bytecode::Kernel;
use fief_store::Store;

use super::cache::{Scalar, ScalarCell};
use super::compile::Batch;

/// It is waited for when it is dropped, so that no thread outlives its world.
#[derive(Default)]
pub struct Background(Option<JoinHandle<()>>);

impl Background {
    pub fn is_busy(&self) -> bool {
        self.0.as_ref().is_some_and(|thread| !thread.is_finished())
    }

    /// Sets the cell in the end, unless the system allows no thread.
    pub fn start(
        kernel: &Kernel,
        store: &Store,
        in_vectors: &[usize],
        cell: ScalarCell,
    ) -> Option<Background> {
        let mut batch = Batch::new()?;
        let plan = batch.build_scalar(kernel, store, in_vectors)?;
        let finish = move || {
            let id = batch.define_built()?;
            Some(Box::new(Scalar { function: batch.finish()?(id, &plan), plan }))
        };
        let thread =
            thread::Builder::new().name("fief compiler".into()).spawn(move || _ = cell.set(finish()));
        Some(Background(Some(thread.ok()?)))
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        self.0.take().map(JoinHandle::join);
    }
}
