//! A stretch of arithmetic, comparisons and stores, run as one pass over a tile.
//!
//! The steps go round once for each few dozen lanes, whose running value stays in the processor's registers.
//! So a step stores nothing unless it must, and the columns stream in while the work is done.
//! Each step gives the bits of the operation that it stands for.

mod division;
mod run;

use fief_store::Word;

pub use run::run;

use crate::arithmetic::*;
use crate::compare::Comparison;
use crate::maths::*;
use crate::tile::{Mask, TILE};
use crate::{FaultKind, Op};

/// The most lanes in hand at once. Steps may work on this many past a tile's last lane.
pub const STRIDE: usize = 128;
pub const MOST_PLACES: usize = 16;

/// Lanes that steps read or write.
pub struct Place<'a> {
    words: Words<'a>,
    /// All ones if it has a word for each lane of the tile, and 0 if only for those in hand.
    reach: usize,
    /// Whether it is read in place, so that the cells after it are worth asking for.
    is_column: bool,
}

enum Words<'a> {
    Read(&'a [Word; TILE]),
    Write(&'a mut [Word; TILE]),
}

impl<'a> Place<'a> {
    pub const UNUSED: Place<'static> = Place { words: Words::Read(&[0; TILE]), reach: 0, is_column: false };

    /// `None` unless there is a whole tile of words.
    #[inline]
    pub fn read(words: &'a [Word]) -> Option<Place<'a>> {
        Some(Place { words: Words::Read(words.first_chunk()?), reach: !0, is_column: false })
    }

    #[inline]
    pub fn write(words: &'a mut [Word]) -> Option<Place<'a>> {
        Some(Place { words: Words::Write(words.first_chunk_mut()?), reach: !0, is_column: false })
    }

    /// Keeps a value for later steps, or holds one that is the same in every lane.
    #[inline]
    pub fn temporary(room: &'a mut [Word], value: Option<Word>) -> Option<Place<'a>> {
        value.into_iter().for_each(|value| room[..STRIDE].fill(value));
        Some(Place { reach: 0, ..Place::write(room)? })
    }

    #[inline]
    pub fn in_column(self) -> Place<'a> {
        Place { is_column: true, ..self }
    }

    #[inline(always)]
    fn words(&self) -> &[Word; TILE] {
        match &self.words {
            Words::Read(words) => words,
            Words::Write(words) => words,
        }
    }
}

/// All that steps work on.
pub struct Tile<'a, 'b> {
    pub len: usize,
    pub places: &'a mut [Place<'b>; MOST_PLACES],
    pub flags: &'a mut [Mask],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Source {
    Constant(Word),
    Place(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Step {
    pub code: Code,
    pub operand: Source,
    /// The flags that it reads. The first is its live lanes, unless its code says otherwise.
    pub reads: [u32; 2],
    /// The flag that it sets.
    pub sets: u32,
    /// Whether no earlier step has its operand.
    pub is_first_use: bool,
    /// What its faults are reported with.
    pub site: u32,
}

impl Step {
    /// In place of a flag that the step does not use.
    pub const NO_FLAG: u32 = u32::MAX;
    /// A flag that is no register's, until it is given a place after them.
    pub const SPARE_FLAG: u32 = u32::MAX - 1;
}

/// Is told of a fault: the step's site, the lane and the kind.
pub type Meet<'a> = &'a mut dyn FnMut(u32, usize, FaultKind);

/// The running value is the left side and the operand the right, or the other way round if `Swapped`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Code {
    Load,
    /// Writes every lane of the operand.
    Save,
    /// Writes the live lanes of the operand.
    Store,
    /// The same, with a fault where the num is not finite.
    StoreNum,
    /// Sets the live lanes whose num is finite. The others fault.
    Storable,
    /// Keeps the value where the flag is set, and takes the operand elsewhere.
    Choose,
    ChooseSwapped,
    /// Bit `2 * first + second` of this table is the result for two flags.
    Logic(u8),
    And,
    Without,
    /// Passes over this many steps if no lane is live.
    Skip(u16),

    Widen,
    NegNum,
    AbsNum,
    Sqrt,
    AddNum,
    SubNum,
    SubNumSwapped,
    MulNum,
    Quotient,
    QuotientSwapped,
    MinNum,
    MinNumSwapped,
    MaxNum,
    MaxNumSwapped,
    AddInt,
    SubInt,
    SubIntSwapped,
    MulInt,
    MinInt,
    MaxInt,
    DivInt,
    DivIntSwapped,
    ModInt,
    ModIntSwapped,
    Round,
    Floor,
    Ceil,

    Equal,
    Less,
    LessSwapped,
    AtMost,
    AtMostSwapped,
    EqualNum,
    LessNum,
    LessNumSwapped,
    AtMostNum,
    AtMostNumSwapped,
}

impl Code {
    /// The step for a truth table of two flags.
    pub fn logic(table: u8) -> Code {
        match table & 0b1111 {
            0b1000 => Code::And,
            0b0100 => Code::Without,
            table => Code::Logic(table),
        }
    }

    /// The steps for an operation on one or two values: as it stands, and with its sides swapped.
    pub fn of_operation(op: Op) -> Option<[Code; 2]> {
        use Code::*;
        let known: [(Op, [Code; 2]); 22] = [
            (&WIDEN, [Widen; 2]),
            (&NEG_NUM, [NegNum; 2]),
            (&ABS_NUM, [AbsNum; 2]),
            (&SQRT, [Sqrt; 2]),
            (&ADD_NUM, [AddNum; 2]),
            (&SUB_NUM, [SubNum, SubNumSwapped]),
            (&MUL_NUM, [MulNum; 2]),
            (&QUOTIENT, [Quotient, QuotientSwapped]),
            (&MIN_NUM, [MinNum, MinNumSwapped]),
            (&MAX_NUM, [MaxNum, MaxNumSwapped]),
            (&ADD_INT, [AddInt; 2]),
            (&SUB_INT, [SubInt, SubIntSwapped]),
            (&MUL_INT, [MulInt; 2]),
            (&MIN_INT, [MinInt; 2]),
            (&MAX_INT, [MaxInt; 2]),
            (&DIV_INT, [DivInt, DivIntSwapped]),
            (&MOD_INT, [ModInt, ModIntSwapped]),
            (&ROUND, [Round; 2]),
            (&FLOOR, [Floor; 2]),
            (&CEIL, [Ceil; 2]),
            (&MIN_DATE, [MinInt; 2]),
            (&MAX_DATE, [MaxInt; 2]),
        ];
        known.into_iter().find(|(known, _)| *known == op).map(|(_, codes)| codes)
    }

    /// The steps that raise a value to its second operand, and then lower it to its third.
    pub fn of_clamp(op: Op) -> Option<[Code; 2]> {
        let is_whole = op == &CLAMP_INT || op == &CLAMP_DATE;
        (op == &CLAMP_NUM)
            .then_some([Code::MaxNum, Code::MinNum])
            .or(is_whole.then_some([Code::MaxInt, Code::MinInt]))
    }

    pub fn of_comparison(comparison: Comparison) -> Option<[Code; 2]> {
        use Code::*;
        Some(match comparison {
            Comparison::Equal => [Equal; 2],
            Comparison::Less => [Less, LessSwapped],
            Comparison::AtMost => [AtMost, AtMostSwapped],
            Comparison::EqualNum => [EqualNum; 2],
            Comparison::LessNum => [LessNum, LessNumSwapped],
            Comparison::AtMostNum => [AtMostNum, AtMostNumSwapped],
            Comparison::Near | Comparison::SameEntity => return None,
        })
    }
}
