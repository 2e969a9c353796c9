//! Runs a [`Pipeline`] over many tiles' rows in one go.

mod supply;
mod sweep;

use std::ops::Range;

use arrayvec::ArrayVec;
use fief_lang::bytecode::{DeferredId, Opcode, Operand, Pipeline, Register, Supply};
use fief_stdlib::fused::{self, MOST_PLACES, Raise, STRIDE, Sink, Tile};
use fief_stdlib::tile::Mask;
use fief_store::{Entity, Lease, TableId, Word};

use super::buffers::buffers;
use super::{Access, Frame, Machine, Scratch, View};
use supply::{Supplied, Supplier};

/// The buffers of a running pipeline.
#[derive(Default)]
pub struct PipelineBuffers {
    /// Where each run of lanes ends: a group, or an owner's members, or as much of one as lies in a tile.
    pub ends: Vec<u32>,
    /// Each run's group, as an entity without a generation.
    groups: Vec<Entity>,
    /// The runs of a message that has one owner.
    tile_ends: Vec<u32>,
    /// By place, a value for each run.
    values: [Vec<Word>; MOST_PLACES],
    /// As the pipeline lists them.
    pub sums: [Sums; Pipeline::MOST_SUMS],
    /// Whether those are the last reduction's, and so its followers' too.
    pub has_followers: bool,
    stored: Vec<u64>,
}

#[derive(Default)]
pub struct Sums {
    pub by_run: Vec<Word>,
    /// The lanes that are left out of those, with their values.
    pub strays: Vec<(u32, Word)>,
}

buffers!(PipelineBuffers: ends, groups, tile_ends, values, sums, stored; has_followers);
buffers!(Sums: by_run, strays);

/// The rows of one pipeline.
pub struct PipelineRows<'a> {
    pub table: TableId,
    pub rows: Range<u32>,
    /// A bit for each of the table's rows, unless all count.
    pub present: Option<&'a [u64]>,
    /// In a reduction, the lanes whose members the runs are. If it is one, it has them all.
    pub owners: Range<usize>,
}

impl PipelineRows<'_> {
    /// The row of lane 0, which starts a word of `present`.
    pub fn first(&self) -> u32 {
        self.rows.start / 64 * 64
    }

    fn lanes(&self) -> Range<usize> {
        (self.rows.start - self.first()) as usize..(self.rows.end - self.first()) as usize
    }
}

impl Machine<'_> {
    /// The pipeline_buffers has its runs, and takes its sums. `frame` takes its uniform values. `false`, and nothing has
    /// changed, if the rows do not suit it.
    pub(super) fn run_pipeline(
        &mut self,
        pipeline: &Pipeline,
        course: &PipelineRows,
        frame: &mut Box<Frame>,
        raise: Raise,
    ) -> bool {
        if !pipeline.deferred.iter().all(|&fault_id| self.is_zero(fault_id)) {
            return false;
        }
        let given = self.run_uniform(pipeline, frame);
        let Access { store, context, lease } = &mut self.access;
        let is_leased = |column| lease.as_ref().is_some_and(|lease| lease.cells(column).is_some());
        if context.traps_any(&pipeline.stores)
            || pipeline
                .supplies
                .iter()
                .any(|supply| matches!(*supply, Supply::Own(column) if is_leased(column)))
        {
            return false;
        }
        // A reduction's outer lanes may lie in the lease, but it binds no column of its own.
        let is_binding = matches!(pipeline.supplies.first(), Some(Supply::Bound(_)));
        let (lease, shared) = if is_binding { (lease.as_mut(), None) } else { (None, lease.as_ref()) };
        let Scratch { frame: outer, pipeline_buffers, workbench, .. } = &mut *self.scratch;
        let PipelineBuffers { ends, groups, tile_ends, values, sums, stored, .. } = &mut **pipeline_buffers;
        let (view, first_hoisted, lanes) =
            (View { store, context, lease: shared }, self.first_hoisted, course.lanes());
        let leased = lease.map(|lease| (lease.rows().start, Lease::columns(lease)));
        let mut supplier =
            Supplier { course, view, leased, first_hoisted, ends, groups, outer, uniform: frame };
        let mut supplied = Supplied::default();
        for ((&supply, buffer), values) in pipeline.supplies.iter().zip(&mut workbench.buffers).zip(values) {
            if supplier
                .supply(supply, (&mut buffer.get_or_insert_default().0, values), &mut supplied)
                .is_none()
            {
                return false;
            }
        }

        let mut sinks = ArrayVec::<_, { Pipeline::MOST_SUMS }>::new();
        for (sum, Sums { by_run, strays }) in pipeline.sums.iter().zip(sums) {
            let ends = match &self.kernel.code[sum.address.index()].opcode {
                Opcode::Add(addition) if addition.by_group.is_none() => &*tile_ends,
                _ => &*ends,
            };
            grow(by_run, ends.len());
            strays.clear();
            sinks.push(Sink::new((sum.summand, sum.flag), (lanes.start, ends), (by_run, strays)));
        }
        grow(stored, lanes.end.next_multiple_of(STRIDE) / 64);
        frame.flags.resize(frame.flags.len().max(pipeline.flags), Mask::NONE);
        let (len, present) = (lanes.end, course.present.map(|bits| &bits[course.first() as usize / 64..]));
        let (Supplied { places, feeds }, entries) = (&mut supplied, &pipeline.entries);
        let around = fused::Pipeline { lanes, present, entries, given: &given, feeds, sinks: &mut sinks };
        let tile = Tile { len, places, flags: &mut frame.flags, stored, pipeline: Some(around) };
        fused::run(context.vectors, &pipeline.steps, tile, raise);
        true
    }

    fn is_zero(&self, fault_id: DeferredId) -> bool {
        match fault_id {
            DeferredId::Hoisted(id) => {
                self.access.view().context.hoisted[self.first_hoisted + id.index()].is_all_zero()
            }
            DeferredId::Outer(register) => self.scratch.frame.single(Operand::Register(register)) == Some(0),
        }
    }

    /// Gives the flags among their results.
    fn run_uniform(
        &mut self,
        pipeline: &Pipeline,
        frame: &mut Box<Frame>,
    ) -> ArrayVec<(u32, bool), MOST_PLACES> {
        frame.start(1, Mask::first(1));
        pipeline.uniform.iter().for_each(|address| self.run_in(frame, address.index(), address.index() + 1));
        let flags =
            pipeline.uniform.iter().filter_map(|address| match self.kernel.code[address.index()].result {
                Some(Register::Flag(flag)) => Some((flag, frame.flags[flag as usize].get(0))),
                _ => None,
            });
        flags.collect()
    }
}

/// By steps so large that it soon stops allocating.
fn grow(words: &mut Vec<Word>, len: usize) {
    words.resize(words.len().max(len.next_power_of_two()), 0);
}
