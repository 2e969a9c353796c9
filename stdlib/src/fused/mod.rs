//! A stretch of arithmetic, comparisons and stores, run as one pass over a tile.
//!
//! The steps go round once for each stride of lanes, so what they hand each other stays in the nearest cache,
//! and the columns stream in while the work is done. A step on nums may stand for several operations. Each
//! gives the bits that those would.

mod codes;
mod division;
mod feed;
mod lanes;
mod nums;
mod pack;
mod pipeline;
mod place;
mod run;
mod sink;
mod slow_path;

use fief_store::Word;

pub use feed::Feed;
pub use pipeline::Pipeline;
pub use place::LaneBuffer;
pub use run::run;
pub use sink::{Sink, Summand};

use crate::compare::Comparison;
use crate::tile::{Mask, TILE};
use crate::{FaultKind, Op};

/// The lanes of one turn. A place has room for whole turns.
pub const STRIDE: usize = 256;
/// The lanes that a step's loop takes at once. It may work on this many past a tile's last lane.
const HAND: usize = 32;
const HANDS: usize = STRIDE / HAND;
const TURNS: usize = TILE / STRIDE;

/// A bit for each lane of a turn.
type Bits = [u32; HANDS];

pub const MOST_PLACES: usize = 32;

/// All that steps work on.
pub struct Tile<'a, 'b> {
    /// Only a pipeline has more lanes than a tile.
    pub len: usize,
    pub places: &'a [LaneBuffer<'b>],
    pub flags: &'a mut [Mask],
    /// Takes a bit for each lane that is live at a store. It has room for whole turns.
    pub stored: &'a mut [u64],
    pub pipeline: Option<Pipeline<'a, 'b>>,
}

/// Works out a value from the places `a` and `b`, and puts it in a third. A step that can fault reads them
/// again, so unless it is a store its third place is neither.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FusedStep {
    pub code: Code,
    /// `a` and `b`. A comparison or a sum of ints may have the constant `k` for one, which is then `NONE`.
    pub from: [u32; 2],
    pub to: u32,
    /// The flags that it reads. The first is its live lanes, unless its code says otherwise.
    pub reads: [u32; 2],
    /// The flag that it sets.
    pub sets: u32,
    /// The constants `j` and `k`.
    pub terms: [Word; 2],
    /// A place that a [`Shape`]'s num is added to. A line has none.
    pub base: Option<u32>,
    /// What that num is raised to, and then lowered to.
    pub clamp: [Option<Word>; 2],
    /// What takes that num's place in the lanes of the second flag.
    pub arm: Option<Arm>,
    /// The range of the column that it stores to.
    pub bounds: Option<[Word; 2]>,
    pub check: Check,
    /// What its faults are reported with.
    pub site: u32,
}

impl FusedStep {
    /// In place of a flag or a place that the step does not use.
    pub const NONE: u32 = u32::MAX;

    pub const fn new(code: Code, from: [u32; 2]) -> FusedStep {
        FusedStep {
            code,
            from,
            to: FusedStep::NONE,
            reads: [FusedStep::NONE; 2],
            sets: FusedStep::NONE,
            terms: [0; 2],
            base: None,
            clamp: [None; 2],
            arm: None,
            bounds: None,
            check: Check::Full,
            site: 0,
        }
    }

    /// Each place that it names, or `NONE`.
    pub fn places(&mut self) -> impl Iterator<Item = &mut u32> {
        self.from
            .iter_mut()
            .chain(&mut self.base)
            .chain(self.arm.iter_mut().flat_map(|arm| &mut arm.from))
            .chain([&mut self.to])
    }

    pub fn flags(&mut self) -> impl Iterator<Item = &mut u32> {
        self.reads.iter_mut().chain([&mut self.sets]).filter(|flag| **flag != FusedStep::NONE)
    }
}

/// One side of a choice between nums: `a + b * k`, or `a * j + k` where `b` is `NONE`. The step's own shape
/// is one of those too.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Arm {
    pub from: [u32; 2],
    pub terms: [Word; 2],
    pub clamp: Option<[Word; 2]>,
    /// Where it is stored, if not at the step's own site.
    pub site: Option<u32>,
}

/// What it takes to find the faults of a sum of ints, or of a store of nums.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Check {
    /// The operands are too small for any.
    None,
    /// One of the ints is small, so a sum that has wrapped round is large.
    Result,
    Full,
}

impl Check {
    /// For ints that are no further from 0 than these.
    pub fn of_sum([a, b]: [f64; 2]) -> Check {
        const SMALL: f64 = (5_u64 << 60) as f64;
        if a + b <= SMALL {
            Check::None
        } else if a.min(b) <= SMALL {
            Check::Result
        } else {
            Check::Full
        }
    }
}

/// Is told of a fault: the step's site, the lane and the kind.
pub type Raise<'a> = &'a mut dyn FnMut(u32, usize, FaultKind);

/// Multiplying by 1 and adding -0 change no num, so these few cover most arithmetic.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Shape {
    /// `a * j + k`.
    Line,
    /// `a * j + b * k`.
    Sum,
    /// `a * b * k`.
    Product,
    /// `a * k`, where `a` is an int.
    Widened,
    /// `a * b * k`, where `a` is an int.
    WidenedProduct,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Code {
    Copy,
    /// `a` where the flag is set, and `b` elsewhere.
    Choose,
    /// Writes the live lanes.
    StoreInt,
    /// Writes the live lanes of `a + b`.
    StoreAddInt,
    StoreSubInt,
    Num(Shape),
    /// Writes the live lanes, with a fault where the num is not finite.
    StoreNum(Shape),
    /// Bit `2 * first + second` of this table is the result for two flags.
    Logic(u8),
    /// Passes over this many steps if no lane is live.
    Skip(u16),

    AbsNum,
    Sqrt,
    Quotient,
    MinNum,
    MaxNum,
    AbsInt,
    AddInt,
    SubInt,
    MulInt,
    MinInt,
    MaxInt,
    DivInt,
    ModInt,
    /// By `k`, with the help of `j`.
    DivByConstant,
    ModByConstant,
    Round,
    Floor,
    Ceil,

    Equal,
    Less,
    AtMost,
    EqualNum,
    LessNum,
    AtMostNum,
}

impl Code {
    /// The step for an operation on one or two values. A [`Shape`] still needs its terms.
    pub fn of_operation(op: Op) -> Option<Code> {
        use Code::*;
        let known: [(Op, Code); 23] = [
            (Op::Widen, Num(Shape::Widened)),
            (Op::NegNum, Num(Shape::Line)),
            (Op::AddNum, Num(Shape::Sum)),
            (Op::SubNum, Num(Shape::Sum)),
            (Op::MulNum, Num(Shape::Product)),
            (Op::AbsNum, AbsNum),
            (Op::Sqrt, Sqrt),
            (Op::Quotient, Quotient),
            (Op::MinNum, MinNum),
            (Op::MaxNum, MaxNum),
            (Op::AbsInt, AbsInt),
            (Op::AddInt, AddInt),
            (Op::SubInt, SubInt),
            (Op::MulInt, MulInt),
            (Op::MinInt, MinInt),
            (Op::MaxInt, MaxInt),
            (Op::DivInt, DivInt),
            (Op::ModInt, ModInt),
            (Op::Round, Round),
            (Op::Floor, Floor),
            (Op::Ceil, Ceil),
            (Op::MinDate, MinInt),
            (Op::MaxDate, MaxInt),
        ];
        known.into_iter().find(|(known, _)| *known == op).map(|(_, code)| code)
    }

    /// The steps that raise a value to its second operand, and then lower it to its third.
    pub fn of_clamp(op: Op) -> Option<[Code; 2]> {
        let is_whole = op == Op::ClampInt || op == Op::ClampDate;
        (op == Op::ClampNum)
            .then_some([Code::MaxNum, Code::MinNum])
            .or(is_whole.then_some([Code::MaxInt, Code::MinInt]))
    }

    pub fn of_comparison(comparison: Comparison) -> Option<Code> {
        Some(match comparison {
            Comparison::Equal => Code::Equal,
            Comparison::Less => Code::Less,
            Comparison::AtMost => Code::AtMost,
            Comparison::EqualNum => Code::EqualNum,
            Comparison::LessNum => Code::LessNum,
            Comparison::AtMostNum => Code::AtMostNum,
            Comparison::Near | Comparison::SameEntity => return None,
        })
    }

    /// The step that also stores this one's value.
    pub fn storing(self) -> Option<Code> {
        match self {
            Code::AddInt => Some(Code::StoreAddInt),
            Code::SubInt => Some(Code::StoreSubInt),
            _ => None,
        }
    }

    /// A step and its terms that need no place for this constant, as `a` (side 0) or as `b`.
    pub fn with_constant(self, side: usize, k: Word) -> Option<(Code, [Word; 2])> {
        use Code::*;
        match (self, side) {
            (DivInt, 1) => Some((DivByConstant, division::Divisor::terms(k)?)),
            (ModInt, 1) => Some((ModByConstant, division::Divisor::terms(k)?)),
            (AddInt | SubInt, 1) | (Equal | Less | AtMost | EqualNum | LessNum | AtMostNum, _) => {
                Some((self, [0, k]))
            }
            _ => None,
        }
    }
}
