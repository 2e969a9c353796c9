//! A routine's reduction over many rows, which threads share.

use fief_lang::bytecode::{Fold, Register};
use fief_stdlib::tile::{Mask, TILE};

use super::{Found, Job, Tally};
use crate::blocks::{BLOCK_ROWS, lock};
use crate::machine::{Access, Frame, Machine, Met};

impl<'a> Machine<'a> {
    /// Shares a routine's reduction over many rows out among the threads, in fixed blocks that are joined in
    /// order. Says whether it did.
    #[inline]
    pub(super) fn fold_in_blocks(&mut self, job: &mut Job<'a>, found: &Found) -> bool {
        let (Found::Run(table, run), Access::Exclusive(game)) = (found, &mut self.access) else {
            return false;
        };
        let fold = &job.reduction.fold;
        let block_rows = if job.reduction.nested { TILE / 2 } else { BLOCK_ROWS };
        // Other threads cannot read this one's built texts.
        let can_share = self.scratch.frame.len == 1 && self.scratch.outbox.texts.is_empty();
        if run.len() <= block_rows || !can_share || matches!(fold, Fold::First | Fold::Collect(..)) {
            return false;
        }
        let (kernel, outer, first_hoisted) = (self.kernel, &*self.scratch.frame, self.first_hoisted);
        let (store, facts, crew) = (&game.store, &game.facts, &mut game.crew);
        let blocks = run.len().div_ceil(block_rows);
        let used = &mut self.scratch.turns[outer.origin(0)];
        let share = self.scratch.turns_left.min(facts.limits.turns_for_entity - *used) / blocks as u64;
        let (reduction, instruction, start) = (job.reduction, job.instruction, job.start);
        let parts = &mut game.block_tallies;
        parts.resize_with(parts.len().max(blocks), Default::default);
        crew.share(blocks, true, |scratch, block| {
            let mut machine = Machine::new(Access::Shared { store, facts, lease: None }, scratch, kernel);
            machine.first_hoisted = first_hoisted;
            machine.adopt(outer, &reduction.inputs, share);
            let first = run.start + (block * block_rows) as u32;
            let mut job = machine.start_job(reduction, instruction, start);
            machine.feed(&mut job, 0, &Found::Run(*table, first..run.end.min(first + block_rows as u32)));
            machine.flush(&mut job);
            let part = &mut *lock(&parts[block]);
            (part.tally, part.turns) = (job.work.tallies[0], share - machine.scratch.turns_left);
            part.faults.clone_from(&machine.scratch.frame.faults);
            machine.end_job(job);
        });
        for part in parts[..blocks].iter().map(lock) {
            job.work.tallies[0].join(fold, part.tally);
            *used += part.turns;
            self.scratch.turns_left -= part.turns;
            part.faults.iter().for_each(|&met| self.scratch.frame.meet(met));
        }
        true
    }

    /// Makes the frame a copy of another machine's one lane.
    fn adopt(&mut self, outer: &Frame, registers: &[Register], turns: u64) {
        let scratch = &mut *self.scratch;
        scratch.frame.start(1, Mask::first(1));
        scratch.outbox.texts.truncate(0);
        scratch.turns.clear();
        scratch.turns.push(0);
        scratch.turns_left = turns;
        for &register in registers {
            match register {
                Register::Word(_) => scratch.frame.slots[register.index()] = outer.slots[register.index()],
                Register::Flag(_) => scratch.frame.flags[register.index()] = outer.flags[register.index()],
            }
        }
    }
}

/// One block's part of a reduction that is shared out.
#[derive(Default)]
pub struct BlockTally {
    tally: Tally,
    turns: u64,
    faults: Vec<Met>,
}
