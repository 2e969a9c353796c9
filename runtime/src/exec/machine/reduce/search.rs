//! Reductions that may stop early: `any`, `all`, `first` and an unordered `limit`. They are charged for the
//! members that they visit, and take a long source in growing pieces, so that little more than that is worked on.

use fief_lang::bytecode::{Reduction, Source};
use fief_stdlib::tile::{Mask, TILE};

use super::{Found, Job};
use crate::exec::budget::LONGEST_QUICK_LOOP;
use crate::exec::machine::Machine;

/// Up to this many members share a tile with those of other lanes.
pub fn longest_packed(reduction: &Reduction) -> usize {
    if reduction.nested { 8 } else { TILE / 8 }
}

impl Job<'_> {
    /// The first of these members of each lane that needs more. A body with loops takes no others, since it would
    /// spend turns on members past the one that decides.
    pub(super) fn next_of_each(&self, members: &Mask) -> Mask {
        let mut next = Mask::NONE;
        for (_, lanes) in self.work.segments.iter().filter(|&(lane, _)| !self.is_over(lane)) {
            members.lanes_in(lanes).take(1).for_each(|member| next.set(member, true));
        }
        next
    }
}

impl<'a> Machine<'a> {
    pub(super) fn search(&mut self, job: &mut Job<'a>, lane: usize) {
        let packed = longest_packed(job.reduction);
        let (mut done, mut most) = (0, packed + 1);
        loop {
            let found = self.find_members(job, lane, most).0;
            let total = job.length(&found);
            let first_piece = if total <= packed || job.reduction.nested { packed } else { packed / 8 };
            let longest_piece = if job.reduction.nested { packed } else { TILE };
            while done < total {
                if done > 0 {
                    self.flush(job);
                }
                let piece = done..total.min(done + done.clamp(first_piece, longest_piece));
                done = piece.end;
                if !self.feed_piece(job, lane, &found, piece) {
                    return;
                }
            }
            // A list that is as long as was asked for may go on.
            if total != most || !matches!(found, Found::Rows(_) | Found::Values) {
                return;
            }
            most *= 8;
        }
    }

    /// Gives the tile's members up to the one that decides each lane, and charges for them. A lane that cannot
    /// pay gets none.
    pub(super) fn charge_visits(&mut self, job: &mut Job, mut members: Mask, taken: &Mask) -> Mask {
        let mut start = 0;
        for segment in 0..job.work.segments.ends.len() {
            let (lane, end): (usize, usize) =
                (job.work.segments.owners[segment].into(), job.work.segments.ends[segment].into());
            let found = job.work.tallies[lane].count;
            let missing = job.wanted(lane).unwrap_or(0).saturating_sub(found);
            let last = taken.lanes_in(start..end).nth(missing.saturating_sub(1) as usize);
            let mut stop = last.map_or(end, |last| last + 1);
            // A list's members were charged for when they were collected.
            let is_free = matches!(job.reduction.source, Source::List(_));
            if !is_free && !self.take_turns(job, lane, members.count_in(start..stop) as u64) {
                stop = start;
            } else {
                let all = found + taken.count_in(start..stop) as u64;
                self.scratch.charge_slow_turns(all.saturating_sub(found.max(LONGEST_QUICK_LOOP)));
            }
            if stop < end {
                members = members.without(Mask::first(end).without(Mask::first(stop)));
            }
            start = end;
        }
        members
    }
}
