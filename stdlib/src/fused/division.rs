//! Divides and rounds vectors of ints by way of doubles, which hold them exactly while they are not large,
//! or of a constant's inverse.

use fearless_simd::prelude::*;
use fearless_simd::{f64x8, mask64x8, u64x8};
use fief_store::Word;

use crate::arithmetic::SHIFTER;

const LARGE: u64 = 1 << 49;

#[inline(always)]
fn is_large<S: Simd>(ints: u64x8<S>) -> mask64x8<S> {
    !((ints + LARGE) & !(2 * LARGE - 1)).simd_eq(0)
}

/// What is not a number is large too.
#[inline(always)]
pub fn is_large_num<S: Simd>(nums: f64x8<S>) -> mask64x8<S> {
    !nums.abs().simd_lt(LARGE as f64)
}

#[inline(always)]
pub fn cannot_divide<S: Simd>(ints: u64x8<S>, divisors: u64x8<S>) -> mask64x8<S> {
    is_large(ints) | is_large(divisors) | divisors.simd_eq(0)
}

#[inline(always)]
fn to_num<S: Simd>(ints: u64x8<S>) -> f64x8<S> {
    (ints + SHIFTER.to_bits()).bitcast::<f64x8<S>>() - SHIFTER
}

/// From 0 to below this, [`count_to_num`] is right.
pub const COUNTS: Word = 1 << 52;

#[inline(always)]
pub fn count_to_num<S: Simd>(ints: u64x8<S>) -> f64x8<S> {
    (ints | (COUNTS as f64).to_bits()).bitcast::<f64x8<S>>() - COUNTS as f64
}

#[inline(always)]
pub fn to_int<S: Simd>(whole: f64x8<S>) -> u64x8<S> {
    (whole + SHIFTER).bitcast::<u64x8<S>>() - SHIFTER.to_bits()
}

/// Quotients and remainders.
#[inline(always)]
pub fn divide<S: Simd>(ints: u64x8<S>, divisors: u64x8<S>) -> (u64x8<S>, u64x8<S>) {
    let (x, y) = (to_num(ints), to_num(divisors));
    let quotient = (x / y).floor();
    (to_int(quotient), to_int(x - quotient * y))
}

/// A constant that divides by a multiplication and a shift.
#[derive(Clone, Copy)]
pub struct Divisor {
    divisor: u32,
    inverse: u32,
    /// This many divisors are added first, which makes the dividend positive.
    bias: u32,
}

impl Divisor {
    /// It divides an int rightly if [`Divisor::biased`] is below this.
    pub const LIMIT: Word = 1 << 31;

    pub fn terms(divisor: Word) -> Option<[Word; 2]> {
        (1..=Divisor::LIMIT / 4).contains(&divisor).then(|| {
            let inverse = (1_u64 << Divisor::shift(divisor as u32)).div_ceil(divisor);
            [(Divisor::LIMIT / 2 / divisor) << 32 | inverse, divisor]
        })
    }

    #[inline(always)]
    pub fn from_terms([j, k]: [Word; 2]) -> Divisor {
        Divisor { divisor: k as u32, inverse: j as u32, bias: (j >> 32) as u32 }
    }

    #[inline(always)]
    fn shift(divisor: u32) -> u32 {
        63 - divisor.wrapping_sub(1).leading_zeros()
    }

    #[inline(always)]
    pub fn biased<S: Simd>(self, ints: u64x8<S>) -> u64x8<S> {
        ints + Word::from(self.bias) * Word::from(self.divisor)
    }

    /// Quotients and remainders.
    #[inline(always)]
    pub fn divide<S: Simd>(self, ints: u64x8<S>) -> (u64x8<S>, u64x8<S>) {
        let (biased, shift) =
            (self.biased(ints), u64x8::splat(ints.simd, Divisor::shift(self.divisor).into()));
        let quotient = low_halves_times(biased, self.inverse) >> shift;
        (quotient - Word::from(self.bias), biased - low_halves_times(quotient, self.divisor))
    }
}

/// One instruction for a vector, where a full product takes six.
#[inline(always)]
fn low_halves_times<S: Simd>(words: u64x8<S>, factor: u32) -> u64x8<S> {
    (words & Word::from(u32::MAX)) * Word::from(factor)
}
