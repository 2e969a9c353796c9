//! Counts the turns of loops against their limits.

use super::{Access, Machine, Scratch, View};
use fief_lang::bytecode::Instruction;
use fief_stdlib::FaultKind;
use fief_store::Word;

/// A loop or sort over more members than this takes slow turns.
pub const LONGEST_QUICK_LOOP: u64 = 512;

impl Scratch {
    /// A long loop or sort takes its members one at a time, so each costs the day as much as many of a sum's.
    pub(super) fn charge_slow_turns(&mut self, turns: u64) {
        const MORE: u64 = 63;
        self.turns_left = self.turns_left.saturating_sub(turns.saturating_mul(MORE));
    }
}

impl Machine<'_> {
    #[inline]
    pub(super) fn start_turns(&mut self, len: usize) {
        if self.kernel.loops {
            self.scratch.turns.clear();
            self.scratch.turns.resize(len, 0);
        }
    }

    pub(super) fn allow_turns(&mut self, instruction: &Instruction) {
        let view = self.access.view();
        let (Scratch { frame, turns, turns_left, .. }, mut taken) = (&mut *self.scratch, 0);
        frame.fill_live(instruction, |frame, lane| {
            let [low, high] = [0, 1].map(|arg| frame.lanes(instruction.args[arg], view).get(lane));
            let count = range_length(low, high);
            let allowed = charge(count, &mut turns[frame.origin(lane)], turns_left, view);
            taken = if allowed { count } else { 0 };
            if allowed { (count, None) } else { (0, Some(FaultKind::TooManyTurns)) }
        });
        if matches!(self.access, Access::Exclusive(_)) && taken > LONGEST_QUICK_LOOP {
            self.scratch.charge_slow_turns(taken);
        }
    }
}

pub fn range_length(low: Word, high: Word) -> u64 {
    if (high as i64) < low as i64 { 0 } else { high.wrapping_sub(low).saturating_add(1) }
}

/// Takes a loop's turns from what its entity and its block have left, if both have enough.
#[inline]
pub fn charge(count: u64, used: &mut u64, left: &mut u64, view: View) -> bool {
    let allowed = count <= *left && used.saturating_add(count) <= view.facts.limits.turns_for_entity;
    if allowed {
        *used += count;
        *left -= count;
    }
    allowed
}
