//! Register bytecode. Each instruction works on every lane of a tile.
//!
//! Code is flat. A guard, a scope or a reduction covers the instructions after it up to its `end`,
//! and these ranges nest. A register that is first written inside the range of a guard or a reduction is never
//! read after it.

mod compiled;
mod effect;
mod note;
mod opcode;
mod probe;
mod single;
mod text;
mod validate;

use fief_store::{TableId, Word, id};

pub use compiled::*;
pub use effect::*;
pub use note::Note;
pub use opcode::*;
pub use probe::*;
pub use single::{Single, Work};
pub use text::Listing;

use crate::source::Span;

id!(
    /// A place in a kernel's code.
    Address
);

id!(
    /// A place in a kernel's table of what it sends.
    SentId
);

id!(
    /// Tells apart the kernels of one [`Compiled`].
    KernelId
);

/// What a register holds, for all of a kernel. Only [`Opcode::Copy`] takes a value from one type to another, and
/// keeps its bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RegisterType {
    /// An int, a date, a text, a member of an enum, an entity or a hash.
    Int,
    Num,
    Flag,
}

/// Words, which are ints and nums, are numbered apart from flags.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Register {
    Word(u32),
    Flag(u32),
}

impl Register {
    #[inline(always)]
    pub fn index(self) -> usize {
        let (Register::Word(index) | Register::Flag(index)) = self;
        index as usize
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operand {
    Register(Register),
    /// As a flag, 0 or 1.
    Constant(Word),
}

impl Operand {
    pub fn register(self) -> Option<Register> {
        match self {
            Operand::Register(register) => Some(register),
            Operand::Constant(_) => None,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Instruction {
    pub opcode: Opcode,
    /// A word register is never both this and an argument.
    pub result: Option<Register>,
    pub args: Box<[Operand]>,
    /// The lanes that count. Others may be worked on, but never fault or change the world.
    pub live: Register,
    pub span: Span,
    /// Whether its result is known to be the same in every lane.
    pub is_uniform: bool,
    /// For [`Opcode::Send`] and [`Opcode::Add`].
    pub sent: SentId,
}

/// What an instruction puts in an outbox.
#[derive(Clone, Debug)]
pub struct Sent {
    pub kind: SentKind,
    /// How many words each has.
    pub args: usize,
    pub is_in_loop: bool,
    /// Whether its first argument is the same in every lane.
    pub has_one_owner: bool,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum SentKind {
    /// A message that may be summed with its like.
    Amount(Addition),
    /// It is delivered when the stage ends.
    Message(Effect),
    /// It is carried out after the day's last rule.
    Request(Effect),
}

impl Instruction {
    /// The registers whose values it needs.
    pub fn reads(&self) -> impl Iterator<Item = Register> {
        let kept = self.result.filter(|_| self.opcode == Opcode::Move);
        self.args
            .iter()
            .filter_map(|arg| arg.register())
            .chain(self.opcode.minds_live().then_some(self.live))
            .chain(kept)
    }

    pub fn mentions(&self) -> impl Iterator<Item = Register> {
        self.reads().chain(self.result)
    }
}

/// It starts with [`Opcode::Lanes`] and ends with [`Opcode::Yield`], as the body of a reduction does.
#[derive(Clone, Debug, Default)]
pub struct Kernel {
    pub code: Vec<Instruction>,
    /// The type of each word register.
    pub words: Vec<RegisterType>,
    pub flags: usize,
    /// Whether it is for one lane, and so has jumps in place of masks.
    pub is_routine: bool,
    /// Whether it has a loop or a reduction.
    pub loops: bool,
    /// By `SentId`.
    pub sent: Vec<Sent>,
    /// The table whose rows its lanes are, if they are rows.
    pub table: Option<TableId>,
    /// Set for the code of rules and events, which may run often.
    pub id: Option<KernelId>,
    /// A routine's code again, in the form that the machine runs for its one lane. A sweep has none.
    pub singles: Vec<Single>,
}

impl Kernel {
    pub fn type_of(&self, register: Register) -> RegisterType {
        match register {
            Register::Word(index) => self.words[index as usize],
            Register::Flag(_) => RegisterType::Flag,
        }
    }
}

impl std::ops::Index<SentId> for Kernel {
    type Output = Sent;

    #[inline]
    fn index(&self, id: SentId) -> &Sent {
        &self.sent[id.index()]
    }
}
