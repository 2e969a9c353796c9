//! The machine's loop for a tile of one lane, which is how effects run. Every register then holds a single
//! value, so the commonest instructions need none of their work on tiles.

use fief_lang::bytecode::{Action, Effect, Given, Instruction, Operand, Query, Register, Target};
use fief_stdlib::arithmetic::not_finite;
use fief_stdlib::tile::Mask;
use fief_store::{ColumnId, Entity, ValueType, Word};

use super::{Access, Frame, Machine};

impl Frame {
    #[inline(always)]
    fn word(&self, operand: Operand) -> Word {
        self.single(operand).unwrap_or(0)
    }

    #[inline(always)]
    fn bit(&self, operand: Operand) -> bool {
        match operand {
            Operand::Register(register) => self.flags[register.index()].get(0),
            Operand::Constant(word) => word != 0,
        }
    }

    #[inline(always)]
    fn set_bit(&mut self, instruction: &Instruction, bit: bool) {
        let mut mask = Mask::NONE;
        mask.0[0] = bit.into();
        self.set_flag(instruction, mask);
    }
}

impl Machine<'_> {
    pub(super) fn run_one_lane(&mut self, mut address: usize, end: usize) {
        let code = &self.kernel.code[..end];
        while let Some(instruction) = code.get(address) {
            address += 1;
            let frame = &mut *self.scratch.frame;
            let is_live = frame.live(instruction).get(0);
            match (&instruction.action, &*instruction.args) {
                (Action::Yield | Action::Fuse(_), _) => {}
                (Action::Guard(_), _) if is_live => {}
                (Action::Guard(guard), _) => address = guard.end as usize,
                (Action::Do(_) | Action::Output(..), _) if !is_live && instruction.result.is_none() => {}
                (Action::And, &[a, b]) => frame.set_bit(instruction, frame.bit(a) & frame.bit(b)),
                (Action::Or, &[a, b]) => frame.set_bit(instruction, frame.bit(a) | frame.bit(b)),
                (Action::Without, &[a, b]) => frame.set_bit(instruction, frame.bit(a) & !frame.bit(b)),
                (Action::Compare(comparison), &[a, b]) => {
                    frame.set_bit(instruction, comparison.holds(frame.word(a), frame.word(b)))
                }
                (Action::Copy, &[from]) => match instruction.result {
                    Some(Register::Flag(_)) => frame.set_bit(instruction, frame.bit(from)),
                    _ => frame.set_single(instruction, frame.word(from)),
                },
                (&Action::Given(Given::Input(slot)), _) => {
                    frame.set_single(instruction, self.values[slot as usize])
                }
                (&Action::Output(slot, ty), &[value]) if ty != ValueType::Text => {
                    self.values[slot as usize] = frame.word(value)
                }
                (&Action::Query(Query::Column(column)), &[entity]) => frame.set_single(
                    instruction,
                    self.access.view().store.get(column, Entity(frame.word(entity))),
                ),
                (Action::Apply(op), &[a, b]) if !op.can_fault => {
                    frame.set_single(instruction, op.apply([frame.word(a), frame.word(b), 0, 0]).0)
                }
                (
                    &Action::Do(Effect::Write { target: Target::Column(column), combine: Some(op) }),
                    &[owner, value],
                ) if self.update_number(column, op, [owner, value]) => {}
                _ => {
                    address = self.step(instruction, address);
                    if self.halted {
                        return;
                    }
                }
            }
        }
    }

    /// `+=` and its like on a column. It does nothing, and says so, where there is a fault to meet or a watch.
    #[inline]
    fn update_number(&mut self, column: ColumnId, op: fief_stdlib::Op, operands: [Operand; 2]) -> bool {
        let Access::Exclusive(game) = &mut self.access else { return false };
        if !game.watches.is_empty() {
            return false;
        }
        let [owner, value] = operands.map(|operand| self.scratch.frame.word(operand));
        game.store.update_number(column, Entity(owner), |old| {
            let (new, fault) = op.apply([old, value, 0, 0]);
            let is_lost = op.result == fief_stdlib::Kind::Num && not_finite(new) | not_finite(value) != 0;
            (fault.is_none() && !is_lost).then_some(new)
        })
    }
}
