//! Runs a routine, such as an event's effects. With one lane, the commonest instructions need no frame.

use fief_lang::bytecode::{Action, Command, Effect, Instruction, Operand, Register, Single, Work};
use fief_stdlib::arithmetic::not_finite;
use fief_stdlib::tile::Mask;
use fief_stdlib::{Kind, Op};
use fief_store::{ColumnId, Entity, Word};

use super::frame::Slot;
use super::query::answer;
use super::{Access, Ending, Machine, Met};
use crate::game::Game;

impl Machine<'_> {
    /// Its faults are left in the frame.
    pub fn run_routine(&mut self) {
        self.scratch.frame.forget_faults();
        self.start_turns(1);
        let (singles, mut cells) = (&self.kernel.singles[..], std::mem::take(&mut self.scratch.cells));
        if cells.len() < self.kernel.cell_count() {
            cells.resize(self.kernel.cell_count(), 0);
        }
        self.run_singles(singles, &mut cells);
        self.scratch.cells = cells;
    }

    #[inline(always)]
    fn run_singles(&mut self, singles: &[Single], cells: &mut [Word]) {
        let mut rest = singles.iter();
        while let Some(single) = rest.next() {
            let operand = |side: usize| cells[single.cells[side] as usize] | single.constants[side];
            let (a, b, to) = (|| operand(0), || operand(1), single.to as usize);
            let Access::Exclusive(game) = &mut self.access else {
                unreachable!("a routine has the world to itself")
            };
            match single.work {
                Work::Copy => cells[to] = a(),
                Work::Input(slot) => cells[to] = self.values[slot as usize],
                Work::Output(slot) => self.values[slot as usize] = a(),
                Work::Given(given) => cells[to] = self.given(given),
                Work::Column(column) => cells[to] = game.store.get(column, Entity(a())),
                Work::Query(query) => {
                    let outcome =
                        answer(query, (a(), b()), game.view(), &self.scratch.texts, self.first_hoisted);
                    cells[to] = self.settle(single, outcome);
                }
                Work::Apply(op) => cells[to] = self.settle(single, op.apply([a(), b(), 0, 0])),
                Work::Compare(comparison) => cells[to] = comparison.holds(a(), b()).into(),
                Work::Without => cells[to] = a() & !b(),
                Work::Jump => rest = singles[to..].iter(),
                Work::JumpIf(comparison, gives) => {
                    if comparison.holds(a(), b()) == gives {
                        rest = singles[to..].iter();
                    }
                }
                Work::Update(column, op) if update_number(game, (column, Entity(a())), op, b()) => {}
                Work::Begin(event) => game.begin(event, Entity(a())),
                Work::Update(..) | Work::Other => {
                    self.run_in_frame(single.address as usize, cells);
                    if self.ending != Ending::Finished {
                        return;
                    }
                }
            }
        }
    }

    /// Gives the value, and meets the fault.
    #[inline(always)]
    fn settle(&mut self, single: &Single, (word, fault): fief_stdlib::Outcome) -> Word {
        if let Some(kind) = fault {
            self.scratch.frame.meet(Met::once(0, self.kernel.code[single.address as usize].span, kind));
        }
        word
    }

    /// Runs an instruction as a tile of one lane, with what it reads moved to the frame and its result back.
    #[inline(never)]
    fn run_in_frame(&mut self, address: usize, cells: &mut [Word]) {
        let (kernel, frame) = (self.kernel, &mut *self.scratch.frame);
        let instruction @ Instruction { action, args, live, result, .. } = &kernel.code[address];
        // A list may have thousands of items, of which only one is read.
        if let (Action::Nth, &Some(result)) = (action, result) {
            let word = |arg: &Operand| match *arg {
                Operand::Register(register) => cells[kernel.cell(register)],
                Operand::Constant(word) => word,
            };
            cells[kernel.cell(result)] = args[1..].get(word(&args[0]) as usize).map_or(0, word);
            return;
        }
        let inputs = if let Action::Reduce(reduction) = action { &reduction.inputs[..] } else { &[] };
        for register in args.iter().filter_map(|arg| arg.register()).chain(inputs.iter().copied()) {
            let word = cells[kernel.cell(register)];
            match register {
                Register::Word(_) => frame.slots[register.index()] = Slot::Single(word),
                Register::Flag(_) => frame.flags[register.index()] = Mask::splat(word != 0),
            }
        }
        (frame.len, frame.entry) = (1, Mask::first(1));
        frame.flags[live.index()] = frame.entry;
        self.step(instruction, address + 1);
        if !self.scratch.frame.entry.get(0) {
            self.ending = Ending::NoAnswer;
        }
        // A line may play for years, and only here is it known what its own registers hold.
        if let (Action::Do(Effect::Command(Command::Day)), Access::Exclusive(game)) =
            (action, &mut self.access)
        {
            game.free_unused_texts(
                cells.iter().chain(&*self.values).chain(self.scratch.lists.iter().flatten()).copied(),
            );
        }
        if let &Some(result) = result {
            let (frame, operand) = (&self.scratch.frame, Operand::Register(result));
            cells[kernel.cell(result)] = match result {
                Register::Word(_) => frame.single(operand).unwrap_or(0),
                Register::Flag(_) => frame.flag(operand).get(0).into(),
            };
        }
    }
}

/// `+=` and its like on a column. It does nothing, and says so, where there is a fault to meet, a watch or a
/// preview.
#[inline(always)]
fn update_number(game: &mut Game, (column, owner): (ColumnId, Entity), op: Op, value: Word) -> bool {
    game.watches.is_empty()
        && game.previewer.is_none()
        && game.store.update_number(column, owner, |old| {
            let (new, fault) = op.apply([old, value, 0, 0]);
            let is_lost = op.result == Kind::Num && not_finite(new) != 0;
            (fault.is_none() && !is_lost).then_some(new)
        })
}
