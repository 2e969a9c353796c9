//! Runs a routine, such as an event's effects. With one lane, the commonest instructions need no frame.

use fief_lang::bytecode::{Action, Instruction, Operand, Register, Single, Work};
use fief_stdlib::arithmetic::not_finite;
use fief_stdlib::tile::Mask;
use fief_stdlib::{Kind, Op};
use fief_store::{ColumnId, Entity, Word};

use super::frame::Slot;
use super::query::answer;
use super::{Access, Machine, Met};

impl Machine<'_> {
    /// Its faults are left in the frame.
    pub fn run_routine(&mut self) {
        self.start_tile(1, Mask::first(1));
        let (singles, mut cells) = (&self.kernel.singles[..], std::mem::take(&mut self.scratch.cells));
        if cells.len() < self.kernel.cell_count() {
            cells.resize(self.kernel.cell_count(), 0);
        }
        let mut position = 0;
        while let Some(single) = singles.get(position) {
            position += 1;
            let a = cells[single.cells[0] as usize] | single.constants[0];
            let b = cells[single.cells[1] as usize] | single.constants[1];
            let to = single.to as usize;
            match single.work {
                Work::Copy => cells[to] = a,
                Work::Input(slot) => cells[to] = self.values[slot as usize],
                Work::Output(slot) => self.values[slot as usize] = a,
                Work::Given(given) => cells[to] = self.given(given),
                Work::Column(column) => cells[to] = self.access.view().store.get(column, Entity(a)),
                Work::Query(query) => {
                    let texts = &self.scratch.outbox.texts;
                    cells[to] = self
                        .settle(single, answer(query, (a, b), self.access.view(), texts, self.first_hoisted));
                }
                Work::Apply(op) => cells[to] = self.settle(single, op.apply([a, b, 0, 0])),
                Work::Compare(comparison) => cells[to] = comparison.holds(a, b).into(),
                Work::Without => cells[to] = a & !b,
                Work::Jump => position = to,
                Work::JumpIf(comparison, gives) => {
                    if comparison.holds(a, b) == gives {
                        position = to;
                    }
                }
                Work::Update(column, op) if self.update_number(column, op, Entity(a), b) => {}
                Work::Begin(event) if let Access::Exclusive(game) = &mut self.access => {
                    game.begin(event, Entity(a))
                }
                Work::Update(..) | Work::Begin(_) | Work::Other => {
                    self.run_in_frame(single.address as usize, &mut cells);
                    if self.halted {
                        break;
                    }
                }
            }
        }
        self.scratch.cells = cells;
    }

    /// Gives the value, and meets the fault.
    #[inline(always)]
    fn settle(&mut self, single: &Single, (word, fault): fief_stdlib::Outcome) -> Word {
        if let Some(kind) = fault {
            self.scratch.frame.meet(Met::once(0, self.kernel.code[single.address as usize].span, kind));
        }
        word
    }

    /// `+=` and its like on a column. It does nothing, and says so, where there is a fault to meet or a watch.
    #[inline]
    fn update_number(&mut self, column: ColumnId, op: Op, owner: Entity, value: Word) -> bool {
        let Access::Exclusive(game) = &mut self.access else { return false };
        game.watches.is_empty()
            && game.store.update_number(column, owner, |old| {
                let (new, fault) = op.apply([old, value, 0, 0]);
                let is_lost = op.result == Kind::Num && not_finite(new) | not_finite(value) != 0;
                (fault.is_none() && !is_lost).then_some(new)
            })
    }

    /// Runs an instruction as a tile of one lane, with what it reads moved to the frame and its result back.
    #[inline(never)]
    fn run_in_frame(&mut self, address: usize, cells: &mut [Word]) {
        let (kernel, frame) = (self.kernel, &mut *self.scratch.frame);
        let instruction @ Instruction { action, args, live, result, .. } = &kernel.code[address];
        let inputs = if let Action::Reduce(reduction) = action { &reduction.inputs[..] } else { &[] };
        for register in args.iter().filter_map(|arg| arg.register()).chain(inputs.iter().copied()) {
            let word = cells[kernel.cell(register)];
            match register {
                Register::Word(_) => frame.slots[register.index()] = Slot::Single(word),
                Register::Flag(_) => frame.flags[register.index()] = Mask::splat(word != 0),
            }
        }
        frame.flags[live.index()] = frame.entry;
        self.step(instruction, address + 1);
        if let &Some(result) = result {
            let (frame, operand) = (&self.scratch.frame, Operand::Register(result));
            cells[kernel.cell(result)] = match result {
                Register::Word(_) => frame.single(operand).unwrap_or(0),
                Register::Flag(_) => frame.flag(operand).get(0).into(),
            };
        }
    }
}
