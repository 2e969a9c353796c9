//! A routine's reduction over many rows, which threads share.

use fief_lang::bytecode::{Fold, Operand, Register};
use fief_stdlib::tile::Mask;

use super::{Found, Job, Tally};
use crate::exec::blocks::{lock, reduction_block_rows};
use crate::exec::budget::{Account, Allowance, Allowances, Resource};
use crate::exec::machine::{Access, FaultRecord, Frame, Machine, Texts};
use crate::exec::pool::Batch;

impl<'a> Machine<'a> {
    /// Shares a routine's reduction over many rows out among the threads, in fixed blocks that are joined in
    /// order. Says whether it did.
    #[inline]
    pub(super) fn fold_in_blocks(&mut self, job: &mut Job<'a>, found: &Found) -> bool {
        let (Found::Run(table, run), Some(executor)) = (found, &mut self.executor) else {
            return false;
        };
        let fold = &job.reduction.fold;
        let block_rows = reduction_block_rows(job.reduction);

        if run.len() <= block_rows
            || self.scratch.frame.len > 1
            || matches!(fold, Fold::First | Fold::Collect(..))
        {
            return false;
        }
        let (kernel, outer, first_hoisted) = (self.kernel, &*self.scratch.frame, self.first_hoisted);
        let may_be_built = |&input: &Register| {
            matches!(input, Register::Word(_))
                && outer.single(Operand::Register(input)).is_some_and(Texts::is_built)
        };
        let texts = job.reduction.inputs.iter().any(may_be_built).then_some(&self.scratch.texts);
        let (store, context, pool) = (self.access.store, self.access.context, &mut executor.pool);
        let blocks = run.len().div_ceil(block_rows);
        let origin = outer.origin(0);
        let limit = self
            .scratch
            .allowed
            .turns
            .left()
            .min(context.limits.turns_for_entity - self.scratch.turns[origin]);
        let (reduction, instruction, start) = (job.reduction, job.instruction, job.start);
        let parts = &mut executor.block_tallies;
        parts.resize_with(parts.len().max(blocks), Default::default);
        let batch = Batch {
            blocks,
            is_worth_threads: true,
            may_pass_share: reduction.nested,
            ledger: &context.ledger,
        };
        pool.share(batch, |scratch, block| {
            let account = Account { kernel: 0, block };
            let mut machine = Machine::new(Access::read_only(store, context), scratch, kernel);
            machine.first_hoisted = first_hoisted;
            machine.adopt(
                outer,
                &reduction.inputs,
                Allowance::share(Resource::Turns, account, limit, blocks),
            );
            texts.into_iter().for_each(|texts| machine.scratch.texts.copy_from(texts));
            let first = run.start + (block * block_rows) as u32;
            let mut job = machine.start_job(reduction, instruction, start);
            machine.take_members(
                &mut job,
                0,
                &Found::Run(*table, first..run.end.min(first + block_rows as u32)),
            );
            machine.flush(&mut job);
            machine.scratch.allowed.report(account, &context.ledger);
            let part = &mut *lock(&parts[block]);
            (part.tally, part.turns) = (job.work.tallies[0], machine.scratch.turns[0]);
            part.days_turns = machine.scratch.allowed.turns.used();
            part.faults.clone_from(&machine.scratch.frame.faults);
            machine.end_job(job);
        });
        for part in parts[..blocks].iter().map(lock) {
            job.work.tallies[0].join(fold, part.tally);
            let used = &mut self.scratch.turns[origin];
            *used = context.limits.turns_for_entity.min(used.saturating_add(part.turns));
            self.scratch.allowed.turns.spend(part.days_turns);
            part.faults.iter().for_each(|&fault| self.scratch.frame.raise(fault));
        }
        true
    }

    /// Makes the frame a copy of another machine's one lane.
    fn adopt(&mut self, outer: &Frame, registers: &[Register], turns: Allowance) {
        let scratch = &mut *self.scratch;
        scratch.frame.start(1, Mask::first(1));
        scratch.texts.clear();
        scratch.turns.clear();
        scratch.turns.push(0);
        scratch.allowed = Allowances { turns, ..Allowances::default() };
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
    /// As the entity's limit counts them, and as the day's does.
    turns: u64,
    days_turns: u64,
    faults: Vec<FaultRecord>,
}
