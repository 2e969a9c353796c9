//! A rule's flow: its groups, its changed marks and its messages.

use fief_lang::bytecode::{Action, Addition, Flow, Instruction, Number, Supply};
use fief_stdlib::FaultKind;
use fief_stdlib::arithmetic::not_finite;
use fief_stdlib::tile::TILE;
use fief_store::{CHUNK_ROWS, Entity, Row};

use super::{Course, Sums};
use crate::machine::groups::{GroupValues, cut_into_groups, group_of};
use crate::machine::outbox::{dense_sums, post, post_all};
use crate::machine::post::MOST_DENSE_FOR_RUNS;
use crate::machine::{Access, Frame, Machine, Met, Scratch, Subjects};

impl Machine<'_> {
    /// For whole tiles. Whether they suited it; if so, the frame has their faults, as if they were one tile.
    #[inline(never)]
    pub fn flow_rows(&mut self, flow: &Flow, course: &Course) -> bool {
        let (view, Scratch { channel, outbox, frame, allowed, .. }) =
            (self.access.view(), &mut *self.scratch);
        let mut additions = flow.sums.iter().map(|sum| addition(&self.kernel.code[sum.address.index()]));
        channel.ends.clear();
        channel.groups.clear();
        if flow.supplies.iter().any(|supply| matches!(supply, Supply::Group(_)))
            || additions.any(|addition| addition.by_group.is_some())
        {
            let starts = view.store.group_starts(course.table);
            cut_into_groups(starts, course.rows.clone(), (&mut channel.ends, &mut channel.groups));
        }
        channel.tile_ends.clear();
        channel.tile_ends.extend((1..=course.rows.len() / TILE).map(|tile| (tile * TILE) as u32));
        let sums = flow.sums.len() * channel.ends.len().max(channel.tile_ends.len());
        if outbox.count() + sums as u64 > allowed.messages.left() {
            return false;
        }
        frame.forget_faults();
        frame.subjects = Subjects::Run(course.table, course.first());
        let (mut faults, mut uniform) = (std::mem::take(&mut frame.faults), self.spare_frame());
        let mut meet = |site: u32, lane, kind| faults.push(Met::once(lane, flow.spans[site as usize], kind));
        let has_run = self.run_flow(flow, course, &mut uniform, &mut meet);
        self.scratch.frame.faults = faults;
        if has_run {
            self.mark_stored(flow, course);
            (0..flow.sums.len()).for_each(|sum| self.post_sum(flow, sum, course, &uniform));
        }
        self.scratch.spare_frames.push(uniform);
        has_run
    }

    fn mark_stored(&mut self, flow: &Flow, course: &Course) {
        let Access::Shared { lease: Some(lease), .. } = &mut self.access else { return };
        let chunks = self.scratch.channel.stored[..course.rows.len() / 64].chunks(CHUNK_ROWS as usize / 64);
        for (first, rows) in course.rows.clone().step_by(CHUNK_ROWS as usize).zip(chunks) {
            lease.mark(&flow.stores, Row(first), rows);
        }
    }

    fn post_sum(&mut self, flow: &Flow, sum: usize, course: &Course, uniform: &Frame) {
        let (view, Scratch { channel, outbox, frame, sums: dense, args: owners, .. }) =
            (self.access.view(), &mut *self.scratch);
        let (address, Sums { by_run, strays }) = (flow.sums[sum].address, &channel.sums[sum]);
        let instruction = &self.kernel.code[address.index()];
        let addition = addition(instruction);
        let by_group =
            addition.by_group.map(|group| GroupValues::new(group, course.table, self.first_hoisted, view));
        if let Some(source) = by_group {
            source.get_all(&channel.groups, owners);
        } else {
            owners.clear();
            owners.resize(channel.tile_ends.len(), uniform.single(instruction.args[0]).unwrap_or(0));
        }
        outbox.amounts.start_batch(instruction.sent);
        let dense = dense_sums(
            dense,
            (addition, instruction.sent),
            by_group.map_or(0, |_| MOST_DENSE_FOR_RUNS),
            view,
        );
        let amounts = owners.iter().copied().zip(by_run.iter().copied());
        post_all(outbox, dense, addition.number, amounts.filter(|&(_, sum)| sum != 0));
        for &(lane, amount) in strays {
            if addition.number == Number::Num && not_finite(amount) != 0 {
                frame.meet(Met::once(lane as usize, instruction.span, FaultKind::StoredNotFinite));
            } else {
                let group = || group_of(view, course.table, Row(course.first() + lane));
                let owner = by_group.map_or(owners[0], |source| source.get(group()));
                post(outbox, dense, addition.number, Entity(owner).seat(), amount);
            }
        }
    }
}

fn addition(instruction: &Instruction) -> &Addition {
    let Action::Add(addition) = &instruction.action else { unreachable!("a rule's sums are messages") };
    addition
}
