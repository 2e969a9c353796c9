//! Divides and rounds vectors of ints by way of doubles, which hold them exactly while they are not large.

use fearless_simd::prelude::*;
use fearless_simd::{f64x8, mask64x8, u64x8};

use crate::arithmetic::SHIFTER;

pub const LARGE: u64 = 1 << 49;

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

/// The same for one divisor above 0. The half keeps the product further from a whole number than its error.
#[inline(always)]
pub fn by_inverse<S: Simd>(ints: u64x8<S>, divisor: f64, inverse: f64) -> (u64x8<S>, u64x8<S>) {
    let x = to_num(ints);
    let quotient = ((x + 0.5) * inverse).floor();
    (to_int(quotient), to_int(x - quotient * divisor))
}
