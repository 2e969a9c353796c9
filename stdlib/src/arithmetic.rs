//! The operators on numbers, and the ways between `int` and `num`.

use crate::{FaultKind, Outcome};

/// Added to a small whole number, this leaves the number in the low bits of the sum. AVX2 has no
/// instruction that converts between 64-bit ints and doubles.
pub const SHIFTER: f64 = (3_u64 << 51) as f64;

/// Not 0 unless the int lies in -2^51..2^51, where [`small_to_num`] is right.
#[inline(always)]
pub(crate) fn beyond_small(x: i64) -> u64 {
    (x as u64).wrapping_add(1 << 51) >> 52
}

#[inline(always)]
pub(crate) fn small_to_num(x: i64) -> f64 {
    f64::from_bits(SHIFTER.to_bits().wrapping_add(x as u64)) - SHIFTER
}

#[inline(always)]
fn small_to_int(whole: f64) -> i64 {
    (whole + SHIFTER).to_bits().wrapping_sub(SHIFTER.to_bits()) as i64
}

#[inline(always)]
pub(crate) fn quick_to_int(whole: f64) -> (i64, u64) {
    let is_small = whole.abs() < (1_u64 << 51) as f64;
    (small_to_int(whole), u64::from(!is_small))
}

pub(crate) fn to_int(whole: f64) -> Outcome<i64> {
    if whole.is_finite() { fit(whole as i128) } else { (0, Some(FaultKind::UsedNotFinite)) }
}

/// The nearest int.
#[inline]
pub fn fit(exact: i128) -> Outcome<i64> {
    match i64::try_from(exact) {
        Ok(value) => (value, None),
        Err(_) => (if exact < 0 { i64::MIN } else { i64::MAX }, Some(FaultKind::IntOverflow)),
    }
}

/// The remainder that has the divisor's sign.
pub(crate) fn int_mod(a: i64, b: i64) -> i64 {
    let rest = a.wrapping_rem(b);
    if rest != 0 && (rest < 0) != (b < 0) { rest + b } else { rest }
}

pub(crate) fn int_div(a: i64, b: i64) -> Outcome<i64> {
    let rounded_up = a.wrapping_rem(b) != 0 && (a < 0) != (b < 0);
    a.checked_div(b).map_or_else(|| fit(-i128::from(a)), |quotient| (quotient - i64::from(rounded_up), None))
}

/// Quotient, remainder and slow-path flag. Below 2^51 a double's quotient never rounds up to a whole number.
#[inline(always)]
pub(crate) fn quick_division(a: i64, b: i64) -> (i64, i64, u64) {
    let (x, y) = (small_to_num(a), small_to_num(b));
    let quotient = (x / y).floor();
    let is_slow = beyond_small(a) | beyond_small(b) | beyond_small(a.wrapping_neg()) | u64::from(b == 0);
    (small_to_int(quotient), small_to_int(x - quotient * y), is_slow)
}

pub(crate) fn num_mod(a: f64, b: f64) -> f64 {
    let rest = libm::fmod(a, b);
    if rest != 0.0 && (rest < 0.0) != (b < 0.0) { rest + b } else { rest }
}

pub(crate) fn by_zero<T: Default>() -> Outcome<T> {
    (T::default(), Some(FaultKind::DivisionByZero))
}

/// Not 0 for a num that is infinite or not a number.
#[inline(always)]
pub fn not_finite(bits: u64) -> u64 {
    ((bits & 0x7ff << 52) + (1 << 52)) >> 63
}

/// An int that sorts as the num does. Both zeros get the same one.
#[inline(always)]
pub fn rank(x: f64) -> i64 {
    let bits = (x + 0.0).to_bits() as i64;
    bits ^ ((bits >> 63) as u64 >> 1) as i64
}
