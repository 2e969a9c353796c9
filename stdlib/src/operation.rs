//! The shape of an operation, and the macro that makes its scalar and vector forms from one definition.

use std::fmt;

use fief_store::Word;

use crate::calendar::Date;
use crate::tile::{Lanes, Mask, Runs};
use crate::{FaultKind, Vectors};

pub const MOST_OPERANDS: usize = 4;

/// The types that operations take and give.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Int,
    Num,
    /// 0 or 1.
    Flag,
    Date,
    /// 64 bits that no script sees, such as a roll of the dice.
    Bits,
}

/// A result, and the fault that was met on the way to it.
pub type Outcome<T = Word> = (T, Option<FaultKind>);

/// Fills every lane, and gives those whose value must be worked out again exactly.
type QuickForm = fn(Vectors, &mut [Word], &[Lanes]) -> Option<Mask>;

pub struct Operation {
    /// Its name in the text of bytecode, which no other operation has.
    pub name: &'static str,
    pub params: &'static [Kind],
    pub result: Kind,
    pub can_fault: bool,
    /// Its operands come apart, so that they travel in registers.
    pub(crate) exact: fn(Word, Word, Word, Word) -> Outcome,
    pub(crate) quick: Option<QuickForm>,
}

pub type Op = &'static Operation;

impl Operation {
    /// The result for one lane. Operands past its own are ignored.
    #[inline]
    pub fn apply(&self, operands: [Word; MOST_OPERANDS]) -> Outcome {
        let [a, b, c, d] = operands;
        (self.exact)(a, b, c, d)
    }

    /// The result for each live lane of a tile. Other lanes get some harmless value, and cannot fault.
    #[inline]
    pub fn apply_to_tile(
        &self,
        vectors: Vectors,
        out: &mut [Word],
        operands: &[Lanes],
        live: &Mask,
        mut fault: impl FnMut(usize, FaultKind),
    ) {
        let left_to_do = match self.quick {
            Some(quick) => match quick(vectors, out, operands) {
                Some(doubtful) => doubtful & *live,
                None => return,
            },
            None => {
                out.fill(0);
                *live
            }
        };
        for lane in left_to_do.lanes() {
            let (value, met) =
                self.apply(std::array::from_fn(|n| operands.get(n).map_or(0, |x| x.get(lane))));
            out[lane] = value;
            if let Some(kind) = met {
                fault(lane, kind);
            }
        }
    }

    /// Whether it works lane by lane, and so costs many times a vector operation.
    pub fn is_slow(&self) -> bool {
        self.quick.is_none()
    }
}

impl PartialEq for Operation {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Eq for Operation {}

impl std::hash::Hash for Operation {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}

impl fmt::Debug for Operation {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name)
    }
}

/// A Rust type that stands for a [`Kind`].
pub(crate) trait Value: Copy {
    const KIND: Kind;
    fn from_word(word: Word) -> Self;
    fn to_word(self) -> Word;
}

macro_rules! value {
    ($ty:ty, $kind:ident, $from:expr, $to:expr) => {
        impl Value for $ty {
            const KIND: Kind = Kind::$kind;
            #[inline(always)]
            fn from_word(word: Word) -> Self {
                $from(word)
            }
            #[inline(always)]
            fn to_word(self) -> Word {
                $to(self)
            }
        }
    };
}

value!(i64, Int, u64::cast_signed, i64::cast_unsigned);
value!(f64, Num, f64::from_bits, f64::to_bits);
value!(bool, Flag, |word| word != 0, Word::from);
value!(Date, Date, Date::from_word, Date::word);
value!(u64, Bits, std::convert::identity, std::convert::identity);

/// Runs `lane` over a tile. It gives a value and a doubt, which is 0 where the value is right.
#[inline(always)]
pub(crate) fn sweep<const N: usize>(
    vectors: Vectors,
    out: &mut [Word],
    operands: &[Lanes],
    lane: impl Fn([Word; N]) -> (Word, Word) + Copy,
) -> Option<Mask> {
    #[inline(always)]
    fn fill<const N: usize>(
        out: &mut [Word],
        operands: impl Fn(usize) -> [Word; N],
        lane: impl Fn([Word; N]) -> (Word, Word),
    ) -> Word {
        let mut doubts = 0;
        // An index that is bounded by the same length as the operands' lets the bounds checks go.
        #[expect(clippy::needless_range_loop)]
        for index in 0..out.len() {
            let (value, doubt) = lane(operands(index));
            out[index] = value;
            doubts |= doubt;
        }
        doubts
    }
    #[inline(always)]
    fn pair<const N: usize>(a: Word, b: Word) -> [Word; N] {
        std::array::from_fn(|n| if n == 0 { a } else { b })
    }

    let len = out.len();
    let doubts = vectors.run(
        #[inline(always)]
        || match *operands {
            [Lanes::Many(a)] if N == 1 => {
                let a = &a[..out.len()];
                fill(out, |i| [a[i]; N], lane)
            }
            [Lanes::Many(a), Lanes::Many(b)] if N == 2 => {
                let (a, b) = (&a[..out.len()], &b[..out.len()]);
                fill(out, |i| pair(a[i], b[i]), lane)
            }
            [Lanes::Many(a), Lanes::One(b)] if N == 2 => {
                let a = &a[..out.len()];
                fill(out, |i| pair(a[i], b), lane)
            }
            [Lanes::One(a), Lanes::Many(b)] if N == 2 => {
                let b = &b[..out.len()];
                fill(out, |i| pair(a, b[i]), lane)
            }
            _ if N <= 2 => {
                let (value, doubt) = lane(std::array::from_fn(|n| operands[n].get(0)));
                out.fill(value);
                doubt
            }
            _ => {
                let (runs, mut doubts): ([Runs; N], _) = (std::array::from_fn(|n| Runs::new(operands[n])), 0);
                for (run, out) in out.chunks_mut(64).enumerate() {
                    let slices: [&[Word]; N] = std::array::from_fn(|n| &runs[n].get(run)[..out.len()]);
                    doubts |= fill(out, |i| std::array::from_fn(|n| slices[n][i]), lane);
                }
                doubts
            }
        },
    );
    (doubts != 0).then(|| Mask::from_fn(len, |i| lane(std::array::from_fn(|n| operands[n].get(i))).1 != 0))
}

/// Defines operations. After the signature comes one of:
///
/// - `vector BODY`: it cannot fault, and its body vectorises.
/// - `scalar BODY`: it cannot fault, and runs lane by lane.
/// - `checked BODY`: its body gives an [`Outcome`].
///
/// The last two may be followed by `, quick BODY`, which vectorises and gives a value and a doubt.
/// Lanes whose doubt is not 0 are worked out again by the first body.
macro_rules! operations {
    ($($(#[$doc:meta])* $id:ident $name:literal $params:tt -> $result:ty
        = $form:ident $body:expr $(, quick $quick:expr)?;)*) => {
        $(
            $(#[$doc])*
            pub static $id: $crate::Operation = operations!(@$form $name $params $result, $body $(, $quick)?);
        )*

        /// Every operation of this module.
        pub static ALL: &[$crate::Op] = &[$(&$id),*];
    };
    (@vector $name:literal $params:tt $result:ty, $body:expr) => {
        operations!(@make $name $params $result, false, ($body, None), ($body, 0))
    };
    (@scalar $name:literal $params:tt $result:ty, $body:expr $(, $quick:expr)?) => {
        operations!(@make $name $params $result, false, ($body, None) $(, $quick)?)
    };
    (@checked $name:literal $params:tt $result:ty, $body:expr $(, $quick:expr)?) => {
        operations!(@make $name $params $result, true, $body $(, $quick)?)
    };
    (@make $name:literal ($($param:ident: $ty:ty),*) $result:ty, $can_fault:literal, $body:expr $(, $quick:expr)?) => {{
        use $crate::operation::Value;
        $crate::Operation {
            name: $name,
            params: &[$(<$ty>::KIND),*],
            result: <$result>::KIND,
            can_fault: $can_fault,
            exact: |a, b, c, d| {
                let [$($param,)* ..] = [a, b, c, d];
                $(let $param = <$ty>::from_word($param);)*
                let (value, fault): $crate::Outcome<$result> = $body;
                (value.to_word(), fault)
            },
            quick: operations!(@quick ($($param: $ty),*) $result $(, $quick)?),
        }
    }};
    (@quick $params:tt $result:ty) => { None };
    (@quick ($($param:ident: $ty:ty),*) $result:ty, $quick:expr) => {
        Some(|vectors, out, operands| {
            $crate::operation::sweep(vectors, out, operands, #[inline(always)] |[$($param),*]| {
                $(let $param = <$ty>::from_word($param);)*
                let (value, doubt): ($result, u64) = $quick;
                (value.to_word(), doubt)
            })
        })
    };
}
