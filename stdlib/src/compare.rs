//! Comparisons, which give a mask. The others are these with the sides swapped, or negated.

use fief_store::Word;

use crate::Vectors;
use crate::maths::greater;
use crate::tile::{Lanes, Mask, pack};

macro_rules! comparisons {
    ($($(#[$doc:meta])* $id:ident $name:literal $from:path, |$a:ident, $b:ident| $body:expr;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Comparison {
            $($(#[$doc])* $id,)*
        }

        impl Comparison {
            pub const ALL: &[Comparison] = &[$(Self::$id),*];

            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$id => $name,)*
                }
            }

            #[inline(always)]
            pub fn holds(self, left: Word, right: Word) -> bool {
                match self {
                    $(Self::$id => {
                        let ($a, $b) = ($from(left), $from(right));
                        $body
                    })*
                }
            }

            pub fn apply_to_tile(self, vectors: Vectors, len: usize, left: Lanes, right: Lanes) -> Mask {
                match self {
                    $(Self::$id => sweep(vectors, len, left, right, #[inline(always)] |a, b| Self::$id.holds(a, b)),)*
                }
            }
        }
    };
}

comparisons! {
    /// Ints, dates, enums, and anything else whose equal values have equal bits.
    Equal "eq" u64::cast_signed, |a, b| a == b;
    Less "lt.int" u64::cast_signed, |a, b| a < b;
    AtMost "le.int" u64::cast_signed, |a, b| a <= b;
    EqualNum "eq.num" f64::from_bits, |a, b| a == b;
    LessNum "lt.num" f64::from_bits, |a, b| a < b;
    AtMostNum "le.num" f64::from_bits, |a, b| a <= b;
    /// `~=`.
    Near "near" f64::from_bits, |a, b| (a - b).abs() <= 1e-9 * greater(1.0, greater(a.abs(), b.abs()));
    /// Two empty links are not the same entity.
    SameEntity "same" u64::cast_signed, |a, b| (a == b) & (a != 0);
}

impl Comparison {
    pub fn takes_nums(self) -> bool {
        matches!(self, Self::EqualNum | Self::LessNum | Self::AtMostNum | Self::Near)
    }
}

#[inline(always)]
fn sweep(vectors: Vectors, len: usize, left: Lanes, right: Lanes, test: impl Fn(Word, Word) -> bool) -> Mask {
    vectors.run(
        #[inline(always)]
        || match (left, right) {
            (Lanes::Many(a), Lanes::Many(b)) => pack(&a[..len], &b[..len], test),
            (Lanes::Many(a), Lanes::One(b)) => pack(&a[..len], &a[..len], |a, _| test(a, b)),
            (Lanes::One(a), Lanes::Many(b)) => pack(&b[..len], &b[..len], |b, _| test(a, b)),
            (Lanes::One(a), Lanes::One(b)) => Mask::splat(test(a, b)),
        },
    )
}
