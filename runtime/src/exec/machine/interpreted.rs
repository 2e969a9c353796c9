//! Stands in for `native` in a build without generated code. It declines everything.

use std::ops::Range;

use fief_lang::bytecode::Kernel;
use fief_stdlib::tile::Mask;
use fief_store::{Entity, Store, TableId};

use super::reduce::Tally;
use super::{Buffers, Ending, Machine, Routine};
use crate::exec::{Context, Effects, IS_EAGER};

#[derive(Default)]
pub struct Native;

impl Buffers for Native {
    fn grow_like(&mut self, _: &Native) {}
}

#[derive(Default)]
pub struct Bound;

#[derive(Clone, Default)]
pub struct CodeCache {
    #[cfg_attr(not(feature = "internals"), expect(dead_code))]
    pub is_eager: bool,
}

impl CodeCache {
    pub fn new(_: usize) -> CodeCache {
        CodeCache { is_eager: IS_EAGER.load(std::sync::atomic::Ordering::Relaxed) }
    }

    #[cfg(feature = "internals")]
    pub fn finish_compiling(&self) {}

    #[cfg(feature = "internals")]
    pub fn tiers(&self, _: &Kernel) -> crate::exec::Tiers {
        Default::default()
    }
}

impl Context {
    pub fn start_compiling_day<'a>(&mut self, _: &Store, _: impl Iterator<Item = &'a Kernel>) {}

    pub fn compile<'a>(&mut self, _: &Store, _: impl Iterator<Item = &'a Kernel>, _: u64) {}

    pub fn expect_runs(&mut self, _: &Store, _: &Kernel, _: usize) {}
}

impl Machine<'_> {
    pub(super) fn run_compiled(&mut self, _: usize, _: Mask) -> bool {
        false
    }

    pub(super) fn sum_in_vectors(
        &mut self,
        _: usize,
        _: TableId,
        _: impl Iterator<Item = (usize, Range<u32>)>,
        _: &mut [Tally],
    ) -> bool {
        false
    }

    pub(super) fn take_summed_ahead(&mut self, _: usize, _: &mut Vec<Tally>) -> bool {
        false
    }
}

impl<E: Effects> Routine<'_, E> {
    pub(super) fn run_compiled(&mut self, _: &mut &[Entity]) -> Option<Ending> {
        None
    }

    pub(super) fn note_work(&mut self, _: u64, _: u64) {}
}
