//! Runs a routine, such as an event's effects. With one lane, the commonest instructions need no frame.

use fief_lang::bytecode::{
    Command, Effect, Instruction, Kernel, Opcode, Operand, Register, Single, Verdict, Work, slot,
};
use fief_stdlib::arithmetic::not_finite;
use fief_stdlib::tile::Mask;
use fief_stdlib::{Kind, Op, Outcome};
use fief_store::{ColumnId, Entity, Word};

use super::frame::Slot;
use super::query::answer;
use super::{FaultRecord, Frame, Machine, Scratch, uniform_value};
use crate::exec::budget::Allowance;
use crate::exec::effects::with_scratch;
use crate::exec::{Access, Effects, Engine, Origin, Subject};

/// How a routine ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Finished,
    /// A test or a line has failed, or the host has stopped it.
    Halted,
    /// At a selection that is past a limit.
    NoAnswer,
}

/// One call of a routine.
pub struct Invocation<'a> {
    pub kernel: &'a Kernel,
    /// Its inputs and outputs.
    pub values: &'a mut [Word],
    /// Who meets its faults.
    pub subject: Subject,
    /// What it leaves of these is written back.
    pub turns_left: &'a mut u64,
}

impl Invocation<'_> {
    #[inline(always)]
    pub fn run(self, world: &mut impl Effects) -> Ending {
        self.run_each(world, &mut &[][..])
    }

    /// Runs an event's routine for the first of `owners`, which is its subject, and goes on to the next for as long as
    /// nothing has to happen in between. Afterwards they start with the last that it ran for.
    #[inline(always)]
    pub fn run_each(self, world: &mut impl Effects, owners: &mut &[Entity]) -> Ending {
        let Invocation { kernel, values, subject, turns_left } = self;
        with_scratch(world, |world, scratch| {
            scratch.allowed.turns = Allowance::whole(*turns_left);
            let mut routine = Routine { values, subject, ..Routine::new(world, scratch, kernel) };
            let (ending, subject) = (routine.run_each(owners), routine.subject);
            *turns_left = scratch.allowed.turns.left();
            scratch.frame.sort_faults();
            raise_faults(&mut scratch.frame, world, subject);
            ending
        })
    }
}

#[inline]
fn raise_faults(frame: &mut Frame, world: &mut impl Effects, subject: Subject) {
    frame.faults.iter().for_each(|fault| world.raise(fault.span, fault.kind, subject, fault.count));
    frame.faults.clear();
}

pub struct Routine<'a, E> {
    pub world: &'a mut E,
    pub scratch: &'a mut Scratch,
    pub kernel: &'a Kernel,
    pub values: &'a mut [Word],
    pub subject: Subject,
    /// Where its hoisted columns start among the world's.
    pub first_hoisted: usize,
}

impl<'a, E: Effects> Routine<'a, E> {
    #[inline]
    pub fn new(world: &'a mut E, scratch: &'a mut Scratch, kernel: &'a Kernel) -> Self {
        Routine { world, scratch, kernel, values: &mut [], subject: None, first_hoisted: 0 }
    }

    /// Its faults are left in the frame.
    pub fn run(mut self) -> Ending {
        self.run_each(&mut &[][..])
    }

    #[inline]
    fn run_each(&mut self, owners: &mut &[Entity]) -> Ending {
        if let Some(ending) = self.run_compiled(owners) {
            return ending;
        }
        let (mut cells, turns) = (std::mem::take(&mut self.scratch.cells), self.scratch.allowed.turns.used());
        if cells.len() < self.kernel.cell_count() {
            cells.resize(self.kernel.cell_count(), 0);
        }
        let mut runs = 0;
        let ending = loop {
            self.start_run();
            let ending = self.run_singles(&mut cells);
            runs += 1;
            if !self.goes_on(ending, owners) {
                break ending;
            }
        };
        self.scratch.cells = cells;
        self.note_work(runs, self.scratch.allowed.turns.used().saturating_sub(turns));
        ending
    }

    #[inline(always)]
    pub(super) fn start_run(&mut self) {
        self.scratch.frame.forget_faults();
        self.scratch.start_turns(self.kernel, 1);
    }

    /// Whether it is to run again, for the subject that it then has.
    #[inline(always)]
    pub(super) fn goes_on(&mut self, ending: Ending, owners: &mut &[Entity]) -> bool {
        let (&[_, next, ..], Some((table, _))) = (*owners, self.subject) else { return false };
        let is_quiet = ending == Ending::Finished
            && self.scratch.frame.faults.is_empty()
            && self.values[slot::VERDICT as usize] == Verdict::Finished as Word
            && !self.world.has_queued_events();
        if !is_quiet || !self.world.engine().store.seats(table).is_present(next) {
            return false;
        }
        (*owners, self.subject, self.values[slot::SUBJECT as usize]) =
            (&owners[1..], Some((table, next)), next.0);
        self.scratch.texts.clear();
        true
    }

    #[inline(always)]
    fn run_singles(&mut self, cells: &mut [Word]) -> Ending {
        let singles = &self.kernel.singles[..];
        let mut rest = singles.iter();
        while let Some(single) = rest.next() {
            let operand = |side: usize| cells[single.cells[side] as usize] | single.constants[side];
            let (a, b, to) = (|| operand(0), || operand(1), single.to as usize);
            match single.work {
                Work::Copy => cells[to] = a(),
                Work::Input(slot) => cells[to] = self.values[slot as usize],
                Work::Output(slot) => self.values[slot as usize] = a(),
                Work::Uniform(uniform) => {
                    cells[to] =
                        uniform_value(uniform, self.world.engine().context, self.values, self.first_hoisted)
                }
                Work::Column(column) => cells[to] = self.world.engine().store.get(column, Entity(a())),
                Work::Query(query) => {
                    let (engine, texts) = (self.world.engine(), &self.scratch.texts);
                    let outcome = answer(query, [a(), b()], engine.view(), texts, self.first_hoisted);
                    cells[to] = self.value_of(single, outcome);
                }
                Work::Apply(op) => cells[to] = self.value_of(single, op.apply([a(), b(), 0, 0])),
                Work::Compare(comparison) => cells[to] = comparison.holds(a(), b()).into(),
                Work::AndNot => cells[to] = a() & !b(),
                Work::Jump => rest = singles[to..].iter(),
                Work::JumpIf(comparison, gives) => {
                    if comparison.holds(a(), b()) == gives {
                        rest = singles[to..].iter();
                    }
                }
                Work::Update(column, op) if self.update_number(column, Entity(a()), op, b()) => {}
                Work::Begin(event) => self.world.begin(event, &[Entity(a())]),
                Work::Update(..) | Work::Other => {
                    match self.run_instruction(single.address as usize, cells) {
                        Ending::Finished => {}
                        ending => return ending,
                    }
                }
            }
        }
        Ending::Finished
    }

    /// Raises its fault, if it has one.
    #[inline(always)]
    fn value_of(&mut self, single: &Single, (word, fault): Outcome) -> Word {
        if let Some(kind) = fault {
            self.scratch.frame.raise(FaultRecord::once(
                0,
                self.kernel.code[single.address as usize].span,
                kind,
            ));
        }
        word
    }

    /// `+=` and its like on a column. It does nothing, and says so, where there is a fault to raise or the write
    /// must be seen.
    #[inline(always)]
    fn update_number(&mut self, column: ColumnId, owner: Entity, op: Op, value: Word) -> bool {
        !self.world.sees_every_write()
            && self.world.engine().store.update_number(column, owner, |old| {
                let (new, fault) = op.apply([old, value, 0, 0]);
                let is_lost = op.result() == Kind::Num && not_finite(new) != 0;
                (fault.is_none() && !is_lost).then_some(new)
            })
    }

    #[inline(never)]
    pub(super) fn run_instruction(&mut self, address: usize, cells: &mut [Word]) -> Ending {
        let (kernel, instruction) = (self.kernel, &self.kernel.code[address]);
        let args = &instruction.args;
        let word = |arg: &Operand| match *arg {
            Operand::Register(register) => cells[kernel.cell(register)],
            Operand::Constant(word) => word,
        };
        let result = match &instruction.opcode {
            // A list may have thousands of items, of which only one is read.
            Opcode::Nth => args[1..].get(word(&args[0]) as usize).map_or(0, word),
            &Opcode::Output(slot, ty) => {
                self.values[slot as usize] =
                    self.scratch.texts.keep(self.world.engine().store, word(&args[0]), ty);
                0
            }
            Opcode::Do(effect) => {
                self.scratch.args.clear();
                self.scratch.args.extend(args.iter().map(word));
                if let Effect::Command(command) = effect {
                    return self.command(command, instruction, cells);
                }
                // `why` must know which clause a fault belongs to.
                if let Effect::Note(_) = effect {
                    raise_faults(&mut self.scratch.frame, self.world, self.subject);
                }
                let origin =
                    Origin { span: instruction.span, subject: self.subject, texts: &self.scratch.texts };
                self.world.apply(effect, &self.scratch.args, origin)
            }
            _ => return self.run_as_tile(address, cells),
        };
        instruction.result.into_iter().for_each(|register| cells[kernel.cell(register)] = result);
        Ending::Finished
    }

    fn command(&mut self, command: &Command, instruction: &Instruction, cells: &[Word]) -> Ending {
        let Scratch { frame, texts, args, turns, allowed, lists, .. } = &mut *self.scratch;
        raise_faults(frame, self.world, self.subject);
        let origin = Origin { span: instruction.span, subject: self.subject, texts };
        let held = cells.iter().chain(&*self.values).chain(lists.iter().flatten()).copied();
        let goes_on = self.world.command(command, args, origin, held);
        // Each statement of a test starts afresh.
        if matches!(command, Command::Settle { .. } | Command::Day) {
            turns.fill(0);
            allowed.turns = Allowance::whole(self.world.engine().context.limits.turns_for_day);
        }
        if goes_on { Ending::Finished } else { Ending::Halted }
    }

    /// Runs an instruction as a tile of one lane, with what it reads moved to the frame and its result back.
    fn run_as_tile(&mut self, address: usize, cells: &mut [Word]) -> Ending {
        let (kernel, Engine { store, context, executor }) = (self.kernel, self.world.engine());
        let instruction @ Instruction { opcode, args, live, result, .. } = &kernel.code[address];
        let mut machine = Machine {
            values: self.values,
            first_hoisted: self.first_hoisted,
            executor: Some(executor),
            ..Machine::new(Access::read_only(store, context), self.scratch, kernel)
        };
        let frame = &mut *machine.scratch.frame;
        let inputs = if let Opcode::Reduce(reduction) = opcode { &reduction.inputs[..] } else { &[] };
        for register in args.iter().filter_map(|arg| arg.register()).chain(inputs.iter().copied()) {
            let word = cells[kernel.cell(register)];
            match register {
                Register::Word(_) => frame.slots[register.index()] = Slot::Single(word),
                Register::Flag(_) => frame.flags[register.index()] = Mask::splat(word != 0),
            }
        }
        (frame.len, frame.entry) = (1, Mask::first(1));
        frame.flags[live.index()] = frame.entry;
        machine.step(instruction, address + 1);
        let frame = &self.scratch.frame;
        if let &Some(result) = result {
            cells[kernel.cell(result)] = match result {
                Register::Word(_) => frame.single(Operand::Register(result)).unwrap_or(0),
                Register::Flag(_) => frame.flag(Operand::Register(result)).get(0).into(),
            };
        }
        if frame.entry.get(0) { Ending::Finished } else { Ending::NoAnswer }
    }
}
