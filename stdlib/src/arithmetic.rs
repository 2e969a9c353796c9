//! The operators on numbers, and the ways between `int` and `num`.

use crate::{FaultKind, Outcome};

/// Added to a small whole number, this leaves the number in the low bits of the sum. AVX2 has no
/// instruction that converts between 64-bit ints and doubles.
pub(crate) const SHIFTER: f64 = (3_u64 << 51) as f64;

/// Not 0 unless the int lies in -2^51..2^51, where [`small_to_num`] is right.
#[inline(always)]
fn beyond_small(x: i64) -> u64 {
    (x as u64).wrapping_add(1 << 51) >> 52
}

#[inline(always)]
fn small_to_num(x: i64) -> f64 {
    f64::from_bits(SHIFTER.to_bits().wrapping_add(x as u64)) - SHIFTER
}

#[inline(always)]
fn small_to_int(whole: f64) -> i64 {
    (whole + SHIFTER).to_bits().wrapping_sub(SHIFTER.to_bits()) as i64
}

#[inline(always)]
fn quick_to_int(whole: f64) -> (i64, u64) {
    let is_small = whole.abs() < (1_u64 << 51) as f64;
    (small_to_int(whole), u64::from(!is_small))
}

fn to_int(whole: f64) -> Outcome<i64> {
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
fn int_mod(a: i64, b: i64) -> i64 {
    let rest = a.wrapping_rem(b);
    if rest != 0 && (rest < 0) != (b < 0) { rest + b } else { rest }
}

fn int_div(a: i64, b: i64) -> Outcome<i64> {
    let rounded_up = a.wrapping_rem(b) != 0 && (a < 0) != (b < 0);
    a.checked_div(b).map_or_else(|| fit(-i128::from(a)), |quotient| (quotient - i64::from(rounded_up), None))
}

/// Quotient, remainder and doubt. Below 2^51 a double's quotient never rounds up to a whole number.
#[inline(always)]
fn quick_division(a: i64, b: i64) -> (i64, i64, u64) {
    let (x, y) = (small_to_num(a), small_to_num(b));
    let quotient = (x / y).floor();
    let doubt = beyond_small(a) | beyond_small(b) | beyond_small(a.wrapping_neg()) | u64::from(b == 0);
    (small_to_int(quotient), small_to_int(x - quotient * y), doubt)
}

fn num_mod(a: f64, b: f64) -> f64 {
    let rest = libm::fmod(a, b);
    if rest != 0.0 && (rest < 0.0) != (b < 0.0) { rest + b } else { rest }
}

fn by_zero<T: Default>() -> Outcome<T> {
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

operations! {
    ADD_INT "add.int" (a: i64, b: i64) -> i64 = checked fit(i128::from(a) + i128::from(b)), quick {
        let sum = a.wrapping_add(b);
        (sum, ((a ^ sum) & (b ^ sum)) as u64 >> 63)
    };
    SUB_INT "sub.int" (a: i64, b: i64) -> i64 = checked fit(i128::from(a) - i128::from(b)), quick {
        let rest = a.wrapping_sub(b);
        (rest, ((a ^ b) & (a ^ rest)) as u64 >> 63)
    };
    MUL_INT "mul.int" (a: i64, b: i64) -> i64 = checked fit(i128::from(a) * i128::from(b)), quick {
        let beyond_half = |x: i64| (x as u64).wrapping_add(1 << 31) >> 32;
        (i64::from(a as i32) * i64::from(b as i32), beyond_half(a) | beyond_half(b))
    };
    DIV_INT "div.int" (a: i64, b: i64) -> i64 = checked if b == 0 { by_zero() } else { int_div(a, b) }, quick {
        let (quotient, _, doubt) = quick_division(a, b);
        (quotient, doubt)
    };
    MOD_INT "mod.int" (a: i64, b: i64) -> i64 = checked if b == 0 { by_zero() } else { (int_mod(a, b), None) },
    quick {
        let (_, rest, doubt) = quick_division(a, b);
        (rest, doubt)
    };
    NEG_INT "neg.int" (a: i64) -> i64 = checked fit(-i128::from(a)),
        quick (a.wrapping_neg(), u64::from(a == i64::MIN));
    /// For the planner's own counters, which cannot overflow.
    STEP "step" (a: i64, b: i64) -> i64 = vector a.wrapping_add(b);
    /// Turns an ascending sort key into a descending one.
    REVERSE "reverse" (a: i64) -> i64 = vector !a;
    /// The seat of an entity.
    SEAT "seat" (entity: u64) -> i64 = vector i64::from(entity as u32) - 1;

    ADD_NUM "add.num" (a: f64, b: f64) -> f64 = vector a + b;
    SUB_NUM "sub.num" (a: f64, b: f64) -> f64 = vector a - b;
    MUL_NUM "mul.num" (a: f64, b: f64) -> f64 = vector a * b;
    /// `/`.
    QUOTIENT "quotient" (a: f64, b: f64) -> f64 = checked if b == 0.0 { by_zero() } else { (a / b, None) },
        quick (a / b, u64::from(b == 0.0));
    DIV_NUM "div.num" (a: f64, b: f64) -> f64 =
        checked if b == 0.0 { by_zero() } else { (((a - num_mod(a, b)) / b).round(), None) };
    MOD_NUM "mod.num" (a: f64, b: f64) -> f64 = checked if b == 0.0 { by_zero() } else { (num_mod(a, b), None) };
    NEG_NUM "neg.num" (a: f64) -> f64 = vector -a;

    /// An `int` as a `num`.
    WIDEN "widen" (a: i64) -> f64 = scalar a as f64, quick (small_to_num(a), beyond_small(a));
    ROUND "round" (a: f64) -> i64 = checked to_int(a.round()), quick quick_to_int(a.round());
    FLOOR "floor" (a: f64) -> i64 = checked to_int(a.floor()), quick quick_to_int(a.floor());
    CEIL "ceil" (a: f64) -> i64 = checked to_int(a.ceil()), quick quick_to_int(a.ceil());
    /// Rounding an `int`, which must not go through a `num` and lose its low bits.
    WHOLE "whole" (a: i64) -> i64 = vector a;
    /// A weight or sort key, for which what is not finite counts as 0.
    FINITE "finite" (a: f64) -> f64 =
        checked if a.is_finite() { (a, None) } else { (0.0, Some(FaultKind::UsedNotFinite)) },
        quick (a, not_finite(a.to_bits()));
    RANK "rank" (a: f64) -> i64 = vector rank(a);
}
