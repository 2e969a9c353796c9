//! A stretch of arithmetic, comparisons and stores, run as one pass over a tile.
//!
//! The steps go round once for each stride of lanes, so what they hand each other stays in the nearest cache,
//! and the columns stream in while the work is done. A step on nums may stand for several operations. Each
//! gives the bits that those would.

mod division;
mod lanes;
mod place;
mod run;

use fief_store::Word;

pub use place::Place;
pub use run::run;

use crate::arithmetic::*;
use crate::compare::Comparison;
use crate::maths::*;
use crate::tile::Mask;
use crate::{FaultKind, Op};

/// The lanes of one turn. Steps may work on this many past a tile's last lane.
pub const STRIDE: usize = 128;
pub const MOST_PLACES: usize = 32;

/// All that steps work on.
pub struct Tile<'a, 'b> {
    pub len: usize,
    pub places: &'a [Place<'b>; MOST_PLACES],
    pub flags: &'a mut [Mask],
}

/// Works out a value from the places `a` and `b`, and puts it in a third. A step that can fault in its
/// arithmetic reads them again, so its third place is neither.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Step {
    pub code: Code,
    /// `a` and `b`.
    pub from: [u32; 2],
    pub to: u32,
    /// The flags that it reads. The first is its live lanes, unless its code says otherwise.
    pub reads: [u32; 2],
    /// The flag that it sets.
    pub sets: u32,
    /// The constants `j` and `k`.
    pub terms: [Word; 2],
    /// What a [`Shape`]'s num is raised to, and then lowered to.
    pub clamp: Option<[Word; 2]>,
    /// The range of the column that it stores to.
    pub bounds: Option<[Word; 2]>,
    /// What its faults are reported with.
    pub site: u32,
}

impl Step {
    /// In place of a flag or a place that the step does not use.
    pub const NONE: u32 = u32::MAX;

    pub fn new(code: Code, from: [u32; 2]) -> Step {
        Step {
            code,
            from,
            to: Step::NONE,
            reads: [Step::NONE; 2],
            sets: Step::NONE,
            terms: [0; 2],
            clamp: None,
            bounds: None,
            site: 0,
        }
    }
}

/// Is told of a fault: the step's site, the lane and the kind.
pub type Meet<'a> = &'a mut dyn FnMut(u32, usize, FaultKind);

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
    AddInt,
    SubInt,
    MulInt,
    MinInt,
    MaxInt,
    DivInt,
    ModInt,
    /// `b` is a constant, which as a num is `j`, and whose inverse is `k`.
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
        let known: [(Op, Code); 22] = [
            (&WIDEN, Num(Shape::Widened)),
            (&NEG_NUM, Num(Shape::Line)),
            (&ADD_NUM, Num(Shape::Sum)),
            (&SUB_NUM, Num(Shape::Sum)),
            (&MUL_NUM, Num(Shape::Product)),
            (&ABS_NUM, AbsNum),
            (&SQRT, Sqrt),
            (&QUOTIENT, Quotient),
            (&MIN_NUM, MinNum),
            (&MAX_NUM, MaxNum),
            (&ADD_INT, AddInt),
            (&SUB_INT, SubInt),
            (&MUL_INT, MulInt),
            (&MIN_INT, MinInt),
            (&MAX_INT, MaxInt),
            (&DIV_INT, DivInt),
            (&MOD_INT, ModInt),
            (&ROUND, Round),
            (&FLOOR, Floor),
            (&CEIL, Ceil),
            (&MIN_DATE, MinInt),
            (&MAX_DATE, MaxInt),
        ];
        known.into_iter().find(|(known, _)| *known == op).map(|(_, code)| code)
    }

    /// The steps that raise a value to its second operand, and then lower it to its third.
    pub fn of_clamp(op: Op) -> Option<[Code; 2]> {
        let is_whole = op == &CLAMP_INT || op == &CLAMP_DATE;
        (op == &CLAMP_NUM)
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

    /// A quicker step and its terms, if there is one for this constant as `b`.
    pub fn by_constant(self, divisor: Word) -> Option<(Code, [Word; 2])> {
        let code = match (self, divisor) {
            (Code::DivInt, 1..0x1_0000_0000) => Code::DivByConstant,
            (Code::ModInt, 1..0x1_0000_0000) => Code::ModByConstant,
            _ => return None,
        };
        Some((code, [divisor as f64, 1.0 / divisor as f64].map(f64::to_bits)))
    }
}
