//! The mathematical built-ins. They come from `libm`, since each platform's own differ in the last bit.

use crate::arithmetic::fit;
use crate::calendar::Date;
use crate::{FaultKind, Outcome};

/// Spelt out, since `f64::min` treats zeros and NaN differently on different processors.
#[inline(always)]
pub fn lesser<T: PartialOrd>(a: T, b: T) -> T {
    if b < a { b } else { a }
}

#[inline(always)]
pub fn greater<T: PartialOrd>(a: T, b: T) -> T {
    if b > a { b } else { a }
}

fn within(domain: bool, value: f64) -> Outcome<f64> {
    if domain { (value, None) } else { (0.0, Some(FaultKind::OutsideDomain)) }
}

fn pow(base: f64, exponent: f64) -> Outcome<f64> {
    let value = libm::pow(base, exponent);
    within(!(value.is_nan() || base == 0.0 && exponent < 0.0), value)
}

operations! {
    MIN_INT "min.int" (a: i64, b: i64) -> i64 = vector lesser(a, b);
    MIN_NUM "min.num" (a: f64, b: f64) -> f64 = vector lesser(a, b);
    MIN_DATE "min.date" (a: Date, b: Date) -> Date = vector lesser(a, b);
    MAX_INT "max.int" (a: i64, b: i64) -> i64 = vector greater(a, b);
    MAX_NUM "max.num" (a: f64, b: f64) -> f64 = vector greater(a, b);
    MAX_DATE "max.date" (a: Date, b: Date) -> Date = vector greater(a, b);
    CLAMP_INT "clamp.int" (x: i64, low: i64, high: i64) -> i64 = vector lesser(greater(x, low), high);
    CLAMP_NUM "clamp.num" (x: f64, low: f64, high: f64) -> f64 = vector lesser(greater(x, low), high);
    CLAMP_DATE "clamp.date" (x: Date, low: Date, high: Date) -> Date = vector lesser(greater(x, low), high);
    ABS_INT "abs.int" (x: i64) -> i64 = checked fit(i128::from(x).abs()),
        quick (x.wrapping_abs(), u64::from(x == i64::MIN));
    ABS_NUM "abs.num" (x: f64) -> f64 = vector x.abs();
    SIGN_INT "sign.int" (x: i64) -> i64 = vector i64::from(x > 0) - i64::from(x < 0);
    SIGN_NUM "sign.num" (x: f64) -> i64 = vector i64::from(x > 0.0) - i64::from(x < 0.0);
    LERP "lerp" (a: f64, b: f64, t: f64) -> f64 = vector a + (b - a) * t;
    SQRT "sqrt" (x: f64) -> f64 = checked within(x >= 0.0, x.sqrt()), quick {
        let root = x.sqrt();
        (root, u64::from(root.is_nan()))
    };
    POW "pow" (base: f64, exponent: f64) -> f64 = checked pow(base, exponent);
    EXP "exp" (x: f64) -> f64 = scalar libm::exp(x);
    LN "ln" (x: f64) -> f64 = checked within(x > 0.0, libm::log(x));
    SIN "sin" (x: f64) -> f64 = scalar libm::sin(x);
    COS "cos" (x: f64) -> f64 = scalar libm::cos(x);
    ATAN2 "atan2" (y: f64, x: f64) -> f64 = scalar libm::atan2(y, x);
    DISTANCE "distance" (x1: f64, y1: f64, x2: f64, y2: f64) -> f64 =
        vector ((x2 - x1) * (x2 - x1) + (y2 - y1) * (y2 - y1)).sqrt();
}
