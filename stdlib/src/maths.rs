//! The mathematical built-ins. They come from `libm`, since each platform's own differ in the last bit.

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

pub(crate) fn within(domain: bool, value: f64) -> Outcome<f64> {
    if domain { (value, None) } else { (0.0, Some(FaultKind::OutsideDomain)) }
}

pub(crate) fn pow(base: f64, exponent: f64) -> Outcome<f64> {
    let value = libm::pow(base, exponent);
    within(!(value.is_nan() || base == 0.0 && exponent < 0.0), value)
}
