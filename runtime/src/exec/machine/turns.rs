//! Counts the turns of loops against their limits.

use super::{Machine, Scratch, View};
use crate::exec::budget::{Allowance, LONGEST_QUICK_LOOP, SLOW_TURN};
use fief_lang::bytecode::{Instruction, Kernel};
use fief_stdlib::FaultKind;
use fief_store::Word;

impl Scratch {
    #[inline]
    pub(super) fn start_turns(&mut self, kernel: &Kernel, lanes: usize) {
        if kernel.loops {
            self.turns.clear();
            self.turns.resize(lanes, 0);
        }
    }

    pub(super) fn charge_slow_turns(&mut self, turns: u64) {
        self.allowed.turns.spend(turns.saturating_mul(SLOW_TURN));
    }
}

impl Machine<'_> {
    pub(super) fn allow_turns(&mut self, instruction: &Instruction) {
        let view = self.access.view();
        let (Scratch { frame, turns, allowed, .. }, mut taken) = (&mut *self.scratch, 0);
        frame.fill_live(instruction, |frame, lane| {
            let [low, high] = [0, 1].map(|arg| frame.lanes(instruction.args[arg], view).get(lane));
            let count = range_length(low, high);
            let is_allowed = charge(count, &mut turns[frame.origin(lane)], &mut allowed.turns, view);
            taken = if is_allowed { count } else { 0 };
            if is_allowed { (count, None) } else { (0, Some(FaultKind::TooManyTurns)) }
        });
        if self.is_in_routine() && taken > LONGEST_QUICK_LOOP {
            self.scratch.charge_slow_turns(taken);
        }
    }
}

pub fn range_length(low: Word, high: Word) -> u64 {
    if (high as i64) < low as i64 { 0 } else { high.wrapping_sub(low).saturating_add(1) }
}

/// Takes a loop's turns from what its entity and its rule or event have left, if both have enough.
#[inline]
pub fn charge(count: u64, used: &mut u64, allowance: &mut Allowance, view: View) -> bool {
    let is_allowed = used.saturating_add(count) <= view.context.limits.turns_for_entity
        && allowance.take(count, &view.context.ledger);
    if is_allowed {
        *used += count;
    }
    is_allowed
}
