//! Sums, counts and averages whose members are one long range of rows, and whose body is a pipeline.
//!
//! A body changes nothing, so where it meets a fault or a sum may not fit, the long way starts afresh.

use std::ops::Range;

use fief_lang::bytecode::{Fold, Instruction, Number, Pipeline, Reduction};
use fief_stdlib::fused::STRIDE;
use fief_stdlib::tile::{Mask, TILE};
use fief_store::TableId;

use super::tally::Tally;
use super::{Job, Spans};
use crate::exec::blocks::BLOCK_ROWS;
use crate::exec::machine::Machine;
use crate::exec::machine::pipeline::{PipelineRows, Sums};

impl<'a> Machine<'a> {
    /// For a whole reduction whose lanes' spans follow one another. Says whether it did.
    pub(super) fn pipeline_over_spans(
        &mut self,
        (reduction, instruction): (&Reduction, &Instruction),
        table: TableId,
        spans: &Spans,
    ) -> bool {
        let (Some(pipeline), Some(rows)) =
            (reduction.with_followers.as_ref().or(reduction.pipeline.as_ref()), spans.whole.clone())
        else {
            return false;
        };
        if rows.len() < STRIDE || spans.longest as usize > TILE {
            return false;
        }
        let pipeline_buffers = &mut *self.scratch.pipeline_buffers;
        let fused = reduction.fused_at.filter(|_| pipeline_buffers.has_followers);
        if fused.is_none() {
            pipeline_buffers.ends.clear();
            pipeline_buffers.ends.reserve(TILE);
            pipeline_buffers
                .ends
                .extend(spans.starts[1..].iter().chain([&rows.end]).map(|end| end - rows.start / 64 * 64));
            if !self.pipeline_members(pipeline, (table, rows), 0..spans.starts.len()) {
                return false;
            }
            self.scratch.pipeline_buffers.has_followers = reduction.with_followers.is_some();
        }
        let (frame, fold) = (&mut *self.scratch.frame, &reduction.fold);
        let sums = &self.scratch.pipeline_buffers.sums[fused.unwrap_or(0)..];
        if !matches!(fold, Fold::Sum(_)) {
            frame.found = Mask::from_fn(frame.len, |lane| tally_of(fold, sums, lane).count > 0)
                & *frame.live(instruction);
        }
        frame.fill(instruction, |_, out, _| match fold {
            Fold::Avg(_) => out
                .iter_mut()
                .enumerate()
                .for_each(|(lane, out)| *out = tally_of(fold, sums, lane).result(fold).0),
            _ => out.copy_from_slice(&sums[0].by_run[..out.len()]),
        });
        true
    }

    /// Takes as many whole tiles of one lane's members as it can, from the first. Gives how many members that is.
    pub(super) fn pipeline_over_run(
        &mut self,
        job: &mut Job<'a>,
        lane: usize,
        (table, run): (TableId, Range<u32>),
    ) -> usize {
        let (Some(pipeline), fold) = (&job.reduction.pipeline, &job.reduction.fold) else { return 0 };
        // The last turn may reach past the last member, but not past the table.
        let (rows, lead) = (self.access.view().store.seats(table).rows(), run.start % 64);
        let end = run.end.min(rows.saturating_sub(if lead == 0 { 0 } else { STRIDE as u32 }));
        let mut first = run.start;
        while let tiles @ 1.. = (end.saturating_sub(first) as usize).min(BLOCK_ROWS) / TILE {
            let (ends, next) = (&mut self.scratch.pipeline_buffers.ends, first + (tiles * TILE) as u32);
            ends.clear();
            ends.extend((1..=tiles).map(|tile| lead + (tile * TILE) as u32));
            if !self.pipeline_members(pipeline, (table, first..next), lane..lane + 1) {
                break;
            }
            for tile in 0..tiles {
                job.work.tallies[lane].join(fold, tally_of(fold, &self.scratch.pipeline_buffers.sums, tile));
            }
            first = next;
        }
        (first - run.start) as usize
    }

    fn pipeline_members(
        &mut self,
        pipeline: &Pipeline,
        (table, rows): (TableId, Range<u32>),
        owners: Range<usize>,
    ) -> bool {
        if self.is_in_routine() {
            return false;
        }
        let store = self.access.store;
        let course = PipelineRows { table, rows, present: store.seats(table).present(), owners };
        let (mut uniform, mut has_faults) = (self.spare_frame(), false);
        self.scratch.pipeline_buffers.has_followers = false;
        let has_run = self.run_pipeline(pipeline, &course, &mut uniform, &mut |_, _, _| has_faults = true);
        self.scratch.spare_frames.push(uniform);
        has_run
            && !has_faults
            && self.scratch.pipeline_buffers.sums[..pipeline.sums.len()]
                .iter()
                .all(|sums| sums.strays.is_empty())
    }
}

/// `sums` start with the reduction's own.
#[inline]
fn tally_of(fold: &Fold, sums: &[Sums], run: usize) -> Tally {
    let (mut tally, word) = (Tally::default(), sums[0].by_run[run]);
    match fold {
        Fold::Sum(Number::Int) | Fold::Avg(Number::Int) => tally.add_int((word as i64).into()),
        Fold::Sum(Number::Num) | Fold::Avg(Number::Num) => tally.add_num(f64::from_bits(word)),
        _ => tally.count = word,
    }
    if let Fold::Avg(_) = fold {
        tally.count = sums[1].by_run[run];
    }
    tally
}
