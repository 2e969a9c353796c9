//! A rule's pipeline: its groups, its changed marks and its messages.

use fief_lang::bytecode::{Addition, Instruction, Number, Opcode, Pipeline, Supply};
use fief_stdlib::FaultKind;
use fief_stdlib::arithmetic::not_finite;
use fief_stdlib::tile::TILE;
use fief_store::{CHUNK_ROWS, Entity, Row};

use super::{PipelineRows, Sums};
use crate::exec::machine::groups::{GroupValues, cut_into_groups, group_of};
use crate::exec::machine::outbox::{dense_sums, post, post_all};
use crate::exec::machine::post::MOST_DENSE_FOR_RUNS;
use crate::exec::machine::{FaultRecord, Frame, Machine, Scratch, Subjects};

impl Machine<'_> {
    /// For whole tiles. Whether they suited it; if so, the frame has their faults, as if they were one tile.
    #[inline(never)]
    pub fn pipeline_rows(&mut self, pipeline: &Pipeline, course: &PipelineRows) -> bool {
        let (view, Scratch { pipeline_buffers, outbox, frame, allowed, .. }) =
            (self.access.view(), &mut *self.scratch);
        let mut additions = pipeline.sums.iter().map(|sum| addition(&self.kernel.code[sum.address.index()]));
        pipeline_buffers.ends.clear();
        pipeline_buffers.groups.clear();
        if pipeline.supplies.iter().any(|supply| matches!(supply, Supply::Group(_)))
            || additions.any(|addition| addition.by_group.is_some())
        {
            let starts = view.store.group_starts(course.table);
            cut_into_groups(
                starts,
                course.rows.clone(),
                &mut pipeline_buffers.ends,
                &mut pipeline_buffers.groups,
            );
        }
        pipeline_buffers.tile_ends.clear();
        pipeline_buffers.tile_ends.extend((1..=course.rows.len() / TILE).map(|tile| (tile * TILE) as u32));
        let sums = pipeline.sums.len() * pipeline_buffers.ends.len().max(pipeline_buffers.tile_ends.len());
        if outbox.count() + sums as u64 > allowed.messages.left() {
            return false;
        }
        frame.forget_faults();
        frame.subjects = Subjects::Run(course.table, course.first());
        let (mut faults, mut uniform) = (std::mem::take(&mut frame.faults), self.spare_frame());
        let mut raise =
            |site: u32, lane, kind| faults.push(FaultRecord::once(lane, pipeline.spans[site as usize], kind));
        let has_run = self.run_pipeline(pipeline, course, &mut uniform, &mut raise);
        self.scratch.frame.faults = faults;
        if has_run {
            self.mark_stored(pipeline, course);
            (0..pipeline.sums.len()).for_each(|sum| self.post_sum(pipeline, sum, course, &uniform));
        }
        self.scratch.spare_frames.push(uniform);
        has_run
    }

    fn mark_stored(&mut self, pipeline: &Pipeline, course: &PipelineRows) {
        let Some(lease) = &mut self.access.lease else { return };
        let chunks =
            self.scratch.pipeline_buffers.stored[..course.rows.len() / 64].chunks(CHUNK_ROWS as usize / 64);
        for (first, rows) in course.rows.clone().step_by(CHUNK_ROWS as usize).zip(chunks) {
            lease.mark(&pipeline.stores, Row(first), rows);
        }
    }

    fn post_sum(&mut self, pipeline: &Pipeline, sum: usize, course: &PipelineRows, uniform: &Frame) {
        let (view, Scratch { pipeline_buffers, outbox, frame, sums: dense, args: owners, .. }) =
            (self.access.view(), &mut *self.scratch);
        let (address, Sums { by_run, strays }) = (pipeline.sums[sum].address, &pipeline_buffers.sums[sum]);
        let instruction = &self.kernel.code[address.index()];
        let addition = addition(instruction);
        let by_group =
            addition.by_group.map(|group| GroupValues::new(group, course.table, self.first_hoisted, view));
        if let Some(source) = by_group {
            source.get_all(&pipeline_buffers.groups, owners);
        } else {
            owners.clear();
            owners.resize(pipeline_buffers.tile_ends.len(), uniform.single(instruction.args[0]).unwrap_or(0));
        }
        outbox.amounts.start_batch(instruction.sent);
        let dense =
            dense_sums(dense, addition, instruction.sent, by_group.map_or(0, |_| MOST_DENSE_FOR_RUNS), view);
        let amounts = owners.iter().copied().zip(by_run.iter().copied());
        post_all(outbox, dense, addition.number, amounts.filter(|&(_, sum)| sum != 0));
        for &(lane, amount) in strays {
            if addition.number == Number::Num && not_finite(amount) != 0 {
                frame.raise(FaultRecord::once(lane as usize, instruction.span, FaultKind::StoredNotFinite));
            } else {
                let group = || group_of(view, course.table, Row(course.first() + lane));
                let owner = by_group.map_or(owners[0], |source| source.get(group()));
                post(outbox, dense, addition.number, Entity(owner).seat(), amount);
            }
        }
    }
}

fn addition(instruction: &Instruction) -> &Addition {
    let Opcode::Add(addition) = &instruction.opcode else { unreachable!("a rule's sums are messages") };
    addition
}
