//! Divides and rounds vectors of ints by way of doubles, which hold them exactly while they are not large.

use fearless_simd::prelude::*;

use crate::arithmetic::SHIFTER;

const LARGE: u64 = 1 << 49;

#[inline(always)]
pub fn is_large<S: Simd>(ints: S::u64s) -> S::mask64s {
    !((ints + LARGE) & !(2 * LARGE - 1)).simd_eq(0)
}

/// What is not a number is large too.
#[inline(always)]
pub fn is_large_num<S: Simd>(nums: S::f64s) -> S::mask64s {
    !nums.abs().simd_lt(LARGE as f64)
}

#[inline(always)]
pub fn cannot_divide<S: Simd>(ints: S::u64s, divisors: S::u64s) -> S::mask64s {
    is_large::<S>(ints) | is_large::<S>(divisors) | divisors.simd_eq(0)
}

#[inline(always)]
fn to_num<S: Simd>(ints: S::u64s) -> S::f64s {
    (ints + SHIFTER.to_bits()).bitcast::<S::f64s>() - SHIFTER
}

#[inline(always)]
pub fn to_int<S: Simd>(whole: S::f64s) -> S::u64s {
    (whole + SHIFTER).bitcast::<S::u64s>() - SHIFTER.to_bits()
}

/// Quotients and remainders.
#[inline(always)]
pub fn divide<S: Simd>(ints: S::u64s, divisors: S::u64s) -> (S::u64s, S::u64s) {
    let (x, y) = (to_num::<S>(ints), to_num::<S>(divisors));
    let quotient = (x / y).floor();
    (to_int::<S>(quotient), to_int::<S>(x - quotient * y))
}

/// The same for one divisor above 0. The half keeps the product further from a whole number than its error.
#[inline(always)]
pub fn by_inverse<S: Simd>(ints: S::u64s, divisor: f64, inverse: f64) -> (S::u64s, S::u64s) {
    let x = to_num::<S>(ints);
    let quotient = ((x + 0.5) * inverse).floor();
    (to_int::<S>(quotient), to_int::<S>(x - quotient * divisor))
}
