//! The shape of an operation, and the macro that makes its scalar and vector forms from one definition.

use fief_store::Word;

use crate::calendar::{Calendar, Date, Duration};
use crate::tile::{Lanes, Mask, Runs};
use crate::{FaultKind, Op, Vectors};

pub const MOST_OPERANDS: usize = 4;

/// The types that operations take and give.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Int,
    Num,
    /// 0 or 1.
    Flag,
    Date,
    Duration,
    /// The world's, which no script writes.
    Calendar,
    /// 64 bits that no script sees, such as a roll of the dice.
    Bits,
}

/// A result, and the fault that was met on the way to it.
pub type Outcome<T = Word> = (T, Option<FaultKind>);

/// Fills every lane, and gives those whose value must be worked out again exactly.
type QuickForm = fn(Vectors, &mut [Word], &[Lanes]) -> Option<Mask>;

/// What is known of an operation, but for how one lane is worked out.
pub(crate) struct Definition {
    pub name: &'static str,
    pub params: &'static [Kind],
    pub result: Kind,
    pub can_fault: bool,
    pub quick: Option<QuickForm>,
}

impl Op {
    /// Its name in the text of bytecode.
    pub fn name(self) -> &'static str {
        self.definition().name
    }

    pub fn params(self) -> &'static [Kind] {
        self.definition().params
    }

    #[inline]
    pub fn result(self) -> Kind {
        self.definition().result
    }

    pub fn can_fault(self) -> bool {
        self.definition().can_fault
    }

    /// The result for each live lane of a tile. Other lanes get some harmless value, and cannot fault.
    #[inline]
    pub fn apply_to_tile(
        self,
        vectors: Vectors,
        out: &mut [Word],
        operands: &[Lanes],
        live: &Mask,
        mut fault: impl FnMut(usize, FaultKind),
    ) {
        let left_to_do = match self.definition().quick {
            Some(quick) => match quick(vectors, out, operands) {
                Some(slow_lanes) => slow_lanes & *live,
                None => return,
            },
            None => {
                out.fill(0);
                *live
            }
        };
        for lane in left_to_do.lanes() {
            let (value, raised) =
                self.apply(std::array::from_fn(|n| operands.get(n).map_or(0, |x| x.get(lane))));
            out[lane] = value;
            if let Some(kind) = raised {
                fault(lane, kind);
            }
        }
    }

    /// Whether it works lane by lane, and so costs many times a vector operation.
    pub fn is_slow(self) -> bool {
        self.definition().quick.is_none()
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
value!(Duration, Duration, Duration, |span: Duration| span.0);
value!(Calendar, Calendar, Calendar::from_word, Calendar::word);
value!(u64, Bits, std::convert::identity, std::convert::identity);

/// Runs `lane` over a tile. It gives a value, and a word that is not 0 where the slow path must work it out.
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
        let mut slow = 0;
        // An index that is bounded by the same length as the operands' lets the bounds checks go.
        #[expect(clippy::needless_range_loop)]
        for index in 0..out.len() {
            let (value, is_slow) = lane(operands(index));
            out[index] = value;
            slow |= is_slow;
        }
        slow
    }
    #[inline(always)]
    fn pair<const N: usize>(a: Word, b: Word) -> [Word; N] {
        std::array::from_fn(|n| if n == 0 { a } else { b })
    }

    let len = out.len();
    let slow = vectors.run(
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
                let (value, is_slow) = lane(std::array::from_fn(|n| operands[n].get(0)));
                out.fill(value);
                is_slow
            }
            _ => {
                let (runs, mut slow): ([Runs; N], _) = (std::array::from_fn(|n| Runs::new(operands[n])), 0);
                for (run, out) in out.chunks_mut(64).enumerate() {
                    let slices: [&[Word]; N] = std::array::from_fn(|n| &runs[n].get(run)[..out.len()]);
                    slow |= fill(out, |i| std::array::from_fn(|n| slices[n][i]), lane);
                }
                slow
            }
        },
    );
    (slow != 0).then(|| Mask::from_fn(len, |i| lane(std::array::from_fn(|n| operands[n].get(i))).1 != 0))
}

/// Defines operations. After the signature comes one of:
///
/// - `vector BODY`: it cannot fault, and its body vectorises.
/// - `scalar BODY`: it cannot fault, and runs lane by lane.
/// - `checked BODY`: its body gives an [`Outcome`].
///
/// The last two may be followed by `, quick BODY`, which vectorises and gives a value and a slow-path flag.
/// Lanes whose flag is not 0 are worked out again by the first body.
macro_rules! operations {
    ($($(#[$doc:meta])* $id:ident $name:literal $params:tt -> $result:ty
        = $form:ident $body:expr $(, quick $quick:expr)?;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Op {
            $($(#[$doc])* $id,)*
        }

        impl Op {
            pub const ALL: &[Op] = &[$(Op::$id),*];

            /// The result for one lane. Operands past its own are ignored.
            #[inline]
            pub fn apply(self, operands: [fief_store::Word; $crate::MOST_OPERANDS]) -> $crate::Outcome {
                match self {
                    $(Op::$id => operations!(@exact $form operands $params $result, $body),)*
                }
            }

            #[inline]
            pub(crate) fn definition(self) -> &'static $crate::operation::Definition {
                static ALL: &[$crate::operation::Definition] = &[$(operations!(@$form $name $params $result, $body $(, $quick)?)),*];
                &ALL[self as usize]
            }
        }
    };
    (@exact checked $operands:ident ($($param:ident: $ty:ty),*) $result:ty, $body:expr) => {{
        use $crate::operation::Value;
        let [$($param,)* ..] = $operands;
        $(let $param = <$ty>::from_word($param);)*
        let (value, fault): $crate::Outcome<$result> = $body;
        (value.to_word(), fault)
    }};
    (@exact $form:ident $operands:ident $params:tt $result:ty, $body:expr) => {
        operations!(@exact checked $operands $params $result, ($body, None))
    };
    (@vector $name:literal $params:tt $result:ty, $body:expr) => {
        operations!(@make $name $params $result, false, ($body, 0))
    };
    (@scalar $name:literal $params:tt $result:ty, $body:expr $(, $quick:expr)?) => {
        operations!(@make $name $params $result, false $(, $quick)?)
    };
    (@checked $name:literal $params:tt $result:ty, $body:expr $(, $quick:expr)?) => {
        operations!(@make $name $params $result, true $(, $quick)?)
    };
    (@make $name:literal ($($param:ident: $ty:ty),*) $result:ty, $can_fault:literal $(, $quick:expr)?) => {{
        use $crate::operation::Value;
        $crate::operation::Definition {
            name: $name,
            params: &[$(<$ty>::KIND),*],
            result: <$result>::KIND,
            can_fault: $can_fault,
            quick: operations!(@quick ($($param: $ty),*) $result $(, $quick)?),
        }
    }};
    (@quick $params:tt $result:ty) => { None };
    (@quick ($($param:ident: $ty:ty),*) $result:ty, $quick:expr) => {
        Some(|vectors, out, operands| {
            $crate::operation::sweep(vectors, out, operands, #[inline(always)] |[$($param),*]| {
                $(let $param = <$ty>::from_word($param);)*
                let (value, is_slow): ($result, u64) = $quick;
                (value.to_word(), is_slow)
            })
        })
    };
}
