//! A routine's instructions, made compact for one lane: operands are looked up without a test, and jumps know
//! where they land.

use fief_stdlib::Op;
use fief_stdlib::compare::Comparison;
use fief_store::{ColumnId, ValueType, Word};

use super::{Effect, Instruction, Kernel, Opcode, Operand, Query, Register, Target, Uniform};
use crate::program::EventId;

/// Works on a row of cells: one that is always 0, and then the kernel's words and flags.
#[derive(Clone, Copy, Debug)]
pub struct Single {
    pub work: Work,
    /// An operand is its cell plus its constant. One of the two is always 0.
    pub cells: [u32; 2],
    pub constants: [Word; 2],
    /// The cell that it sets, or the position that it jumps to.
    pub to: u32,
    /// That of the instruction that it stands for.
    pub address: u32,
}

#[derive(Clone, Copy, Debug)]
pub enum Work {
    Copy,
    Input(u32),
    Output(u32),
    Uniform(Uniform),
    Column(ColumnId),
    Query(Query),
    Apply(Op),
    Compare(Comparison),
    AndNot,
    Jump,
    /// If the comparison gives this.
    JumpIf(Comparison, bool),
    /// `+=` and its like.
    Update(ColumnId, Op),
    Begin(EventId),
    /// The instruction itself is run, as for a tile.
    Other,
}

impl Kernel {
    pub fn cell_count(&self) -> usize {
        1 + self.words.len() + self.flags
    }

    #[inline]
    pub fn cell(&self, register: Register) -> usize {
        1 + register.index() + if matches!(register, Register::Flag(_)) { self.words.len() } else { 0 }
    }

    /// Gives a routine its `singles`.
    pub(crate) fn compact(&mut self) {
        let (mut singles, mut positions) = (vec![], Vec::with_capacity(self.code.len()));
        let (mut scope_ends, mut reduction_end) = (Vec::<u32>::new(), 0);
        for (address, instruction) in (0..).zip(&self.code) {
            positions.push(singles.len() as u32);
            while scope_ends.pop_if(|end| *end <= address).is_some() {}
            let to = match instruction.opcode {
                _ if address < reduction_end => continue,
                Opcode::Lanes => continue,
                Opcode::Yield if instruction.args.is_empty() => continue,
                Opcode::Scope(end) => {
                    scope_ends.push(end);
                    continue;
                }
                Opcode::Leave(leave) => scope_ends[scope_ends.len() - 1 - leave.inner_scopes as usize],
                Opcode::Jump(top) => top.0,
                _ => instruction.result.map_or(0, |result| self.cell(result) as u32),
            };
            reduction_end = instruction.opcode.end().unwrap_or(0);
            let [a, b] = [0, 1].map(|position| match instruction.args.get(position) {
                Some(&Operand::Register(register)) => (self.cell(register) as u32, 0),
                Some(&Operand::Constant(word)) => (0, word),
                None => (0, 0),
            });
            singles.push(Single {
                work: work(instruction),
                cells: [a.0, b.0],
                constants: [a.1, b.1],
                to,
                address,
            });
        }
        for single in singles.iter_mut().filter(|single| matches!(single.work, Work::Jump | Work::JumpIf(..)))
        {
            single.to = positions[single.to as usize];
        }
        singles.shrink_to_fit();
        self.singles = singles;
    }
}

fn work(instruction: &Instruction) -> Work {
    match instruction.opcode {
        _ if instruction.args.len() > 2 => Work::Other,
        Opcode::Copy | Opcode::Move => Work::Copy,
        Opcode::Uniform(Uniform::Input(slot)) => Work::Input(slot),
        Opcode::Uniform(uniform) => Work::Uniform(uniform),
        Opcode::Output(slot, ty) if ty != ValueType::Text => Work::Output(slot),
        Opcode::Query(Query::Column(column)) => Work::Column(column),
        Opcode::Query(query) => Work::Query(query),
        Opcode::Apply(op) => Work::Apply(op),
        Opcode::Compare(comparison) => Work::Compare(comparison),
        Opcode::AndNot => Work::AndNot,
        Opcode::Jump(_) => Work::Jump,
        Opcode::Leave(leave) => {
            leave.when.map_or(Work::Jump, |(comparison, gives)| Work::JumpIf(comparison, gives))
        }
        Opcode::Do(Effect::Write { target: Target::Column(column), combine: Some(op) }) => {
            Work::Update(column, op)
        }
        Opcode::Do(Effect::Begin(event)) => Work::Begin(event),
        _ => Work::Other,
    }
}
