//! Which loop each code runs, and with what arithmetic.

use std::array::from_fn;

use fearless_simd::prelude::*;
use fearless_simd::{f64x8, i64x8, u64x8};

use super::division::{COUNTS, Divisor, cannot_divide, count_to_num, divide, is_large_num, to_int};
use super::lanes::{BOTH, Eight, InnerLoop, ONLY_A, ONLY_B};
use super::nums::{ARM, BASE, NOTHING, greater_nums, lesser_nums};
use super::{Bits, Check, Code, FusedStep, Shape, TURNS};

#[inline(always)]
fn widened<S: Simd>(ints: i64x8<S>) -> f64x8<S> {
    ints.to_float()
}

#[inline(always)]
fn nums<S: Simd>(words: impl Eight<S>) -> f64x8<S> {
    words.bitcast()
}

/// The least int is its own, and so still negative.
#[inline(always)]
fn magnitude<S: Simd>(ints: u64x8<S>) -> u64x8<S> {
    ints.bitcast::<i64x8<S>>().simd_lt(0).select(u64x8::splat(ints.simd, 0) - ints, ints)
}

/// Says whether it has left lanes in slow-path flag.
#[inline(always)]
pub fn take_step<S: Simd>(turn: &mut InnerLoop<S>, flags: &mut [[Bits; TURNS]], stored: &mut Bits) -> bool {
    let step = turn.step;
    macro_rules! mind_live {
        () => {
            turn.live = flags[step.reads[0] as usize][turn.number % TURNS]
        };
    }
    macro_rules! lanes {
        ($method:ident::<$places:tt $(, $other:tt)*>($($arg:expr,)* ; $ty:ident, |$a:ident, $b:ident| $body:expr)) => {
            turn.$method::<$places $(, $other)*>(
                $($arg,)*
                #[inline(always)]
                move |$a: $ty<S>, $b: $ty<S>| $body,
            )
        };
    }
    macro_rules! work {
        ($places:tt, $($body:tt)*) => {{
            lanes!(work::<$places, _, _>(; $($body)*));
            false
        }};
    }
    // `$body` is right wherever `$slow-path flag` does not hold. That often holds in lanes that are not live.
    macro_rules! tested {
        ($places:tt, $ty:ident, |$a:ident, $b:ident| $body:expr, $is_slow:expr) => {{
            mind_live!();
            lanes!(work_and_test::<$places, _, _>(; $ty, |$a, $b| ($body, $is_slow)))
        }};
    }
    // `$body` is right where `$bits` is below `$limit`, as it is in next to all lanes.
    macro_rules! if_small {
        (save, $places:tt, $limit:expr, |$a:ident, $b:ident| $body:expr, $bits:expr) => {
            !lanes!(work_within::<$places>($limit,; u64x8, |$a, $b| ($body, $bits))) && {
                mind_live!();
                turn.slow = turn.live;
                true
            }
        };
        (store, $places:tt, $limit:expr, |$a:ident, $b:ident| $body:expr, $bits:expr) => {{
            mind_live!();
            *stored = from_fn(|n| stored[n] | turn.live[n]);
            lanes!(store_ints::<$places>($limit,; u64x8, |$a, $b| ($body, $bits)))
        }};
    }
    macro_rules! sum {
        ($how:ident, $sign:tt) => {{
            const REACH: u64 = 1 << 61;
            match (step.check, step.from[1]) {
                (Check::None, FusedStep::NONE) => if_small!($how, ONLY_A, 1, |a, b| a $sign b, u64x8::splat(a.simd, 0)),
                (Check::None, _) => if_small!($how, BOTH, 1, |a, b| a $sign b, u64x8::splat(a.simd, 0)),
                (Check::Result, FusedStep::NONE) => if_small!($how, ONLY_A, 2 * REACH, |a, b| a $sign b, (a $sign b) + REACH),
                (Check::Result, _) => if_small!($how, BOTH, 2 * REACH, |a, b| a $sign b, (a $sign b) + REACH),
                (Check::Full, FusedStep::NONE) => if_small!($how, ONLY_A, 2 * REACH, |a, b| a $sign b, (a + REACH) | (b + REACH)),
                (Check::Full, _) => if_small!($how, BOTH, 2 * REACH, |a, b| a $sign b, (a + REACH) | (b + REACH)),
            }
        }};
    }
    macro_rules! by_constant {
        ($part:tt) => {{
            let by = Divisor::from_terms(step.terms);
            !lanes!(work_within::<ONLY_A>(Divisor::LIMIT,; u64x8, |a, _b| (by.divide(a).$part, by.biased(a))))
                && tested!(ONLY_A, u64x8, |a, b| divide(a, b).$part, cannot_divide(a, b))
        }};
    }
    macro_rules! compare {
        ($flip:expr, $($body:tt)*) => {{
            match step.from {
                [_, FusedStep::NONE] => lanes!(compare::<ONLY_A, _>(; $($body)*)),
                [FusedStep::NONE, _] => lanes!(compare::<ONLY_B, _>(; $($body)*)),
                _ => lanes!(compare::<BOTH, _>(; $($body)*)),
            }
            flags[step.sets as usize][turn.number % TURNS] = turn.holds.map(|bits| bits ^ $flip);
            false
        }};
    }
    macro_rules! shaped {
        ($shape:expr, $method:ident) => {{
            let [j, k] = step.terms.map(f64::from_bits);
            let is_one = |term: usize| step.terms[term] == 1.0_f64.to_bits();
            if step.arm.is_some() {
                turn.chosen = flags[step.reads[1] as usize][turn.number % TURNS];
                return match $shape {
                    Shape::Line if is_one(0) => lanes!($method::<ONLY_A, ARM, _>(; f64x8, |a, _b| a + k)),
                    Shape::Line => lanes!($method::<ONLY_A, ARM, _>(; f64x8, |a, _b| a * j + k)),
                    _ => lanes!($method::<BOTH, ARM, _>(; f64x8, |a, b| a + b * k)),
                };
            }
            if step.base.is_some() {
                return match $shape {
                    Shape::Sum if is_one(0) => lanes!($method::<BOTH, BASE, _>(; f64x8, |a, b| a + b * k)),
                    Shape::Line | Shape::Sum => lanes!($method::<BOTH, BASE, _>(; f64x8, |a, b| a * j + b * k)),
                    Shape::Product => lanes!($method::<BOTH, BASE, _>(; f64x8, |a, b| a * b * k)),
                    Shape::Widened => lanes!($method::<ONLY_A, BASE, _>(; i64x8, |a, _b| widened(a) * k)),
                    Shape::WidenedProduct => lanes!($method::<BOTH, BASE, _>(; i64x8, |a, b| widened(a) * nums(b) * k)),
                };
            }
            match $shape {
                Shape::Line if is_one(0) => lanes!($method::<ONLY_A, NOTHING, _>(; f64x8, |a, _b| a + k)),
                Shape::Line => lanes!($method::<ONLY_A, NOTHING, _>(; f64x8, |a, _b| a * j + k)),
                Shape::Sum if is_one(0) => lanes!($method::<BOTH, NOTHING, _>(; f64x8, |a, b| a + b * k)),
                Shape::Sum => lanes!($method::<BOTH, NOTHING, _>(; f64x8, |a, b| a * j + b * k)),
                Shape::Product if is_one(1) => lanes!($method::<BOTH, NOTHING, _>(; f64x8, |a, b| a * b)),
                Shape::Product => lanes!($method::<BOTH, NOTHING, _>(; f64x8, |a, b| a * b * k)),
                Shape::Widened => lanes!($method::<ONLY_A, NOTHING, _>(; i64x8, |a, _b| widened(a) * k)),
                Shape::WidenedProduct => {
                    lanes!($method::<BOTH, NOTHING, _>(; i64x8, |a, b| widened(a) * nums(b) * k))
                }
            }
        }};
    }

    match step.code {
        Code::Logic(_) | Code::Skip(_) => false,
        Code::Copy => work!(ONLY_A, u64x8, |a, _b| a),
        Code::Choose => {
            mind_live!();
            turn.choose();
            false
        }
        Code::StoreInt => if_small!(store, ONLY_A, 1, |a, _b| a, u64x8::splat(a.simd, 0)),
        Code::StoreAddInt => sum!(store, +),
        Code::StoreSubInt => sum!(store, -),
        // AVX2 cannot convert ints, but most are counts, which take few instructions.
        Code::Num(shape @ (Shape::Widened | Shape::WidenedProduct))
            if S::u64s::LEN == 4
                && !turn.has_large_ints
                && step.clamp == [None; 2]
                && step.base.is_none() =>
        {
            let k = f64::from_bits(step.terms[1]);
            turn.has_large_ints = !match shape {
                Shape::Widened if k == 1.0 => {
                    lanes!(work_within::<ONLY_A>(COUNTS,; u64x8, |a, _b| (count_to_num(a).bitcast(), a)))
                }
                Shape::Widened => {
                    lanes!(work_within::<ONLY_A>(COUNTS,; u64x8, |a, _b| ((count_to_num(a) * k).bitcast(), a)))
                }
                _ => {
                    lanes!(work_within::<BOTH>(COUNTS,; u64x8, |a, b| ((count_to_num(a) * nums(b) * k).bitcast(), a)))
                }
            };
            turn.has_large_ints && shaped!(shape, save_nums)
        }
        Code::Num(shape) => shaped!(shape, save_nums),
        Code::StoreNum(shape) => {
            mind_live!();
            *stored = from_fn(|n| stored[n] | turn.live[n]);
            shaped!(shape, store_nums)
        }

        Code::AbsNum => work!(ONLY_A, f64x8, |a, _b| a.abs()),
        Code::Sqrt => tested!(ONLY_A, f64x8, |a, _b| a.sqrt(), !a.simd_ge(0.0)),
        Code::Quotient => tested!(BOTH, f64x8, |a, b| a / b, b.simd_eq(0.0)),
        Code::MinNum => work!(BOTH, f64x8, |a, b| lesser_nums(a, b)),
        Code::MaxNum => work!(BOTH, f64x8, |a, b| greater_nums(a, b)),
        Code::AbsInt => if_small!(save, ONLY_A, 1 << 63, |a, _b| magnitude(a), magnitude(a)),
        Code::AddInt => sum!(save, +),
        Code::SubInt => sum!(save, -),
        Code::MulInt => if_small!(save, BOTH, 1 << 32, |a, b| a * b, (a + (1 << 31)) | (b + (1 << 31))),
        Code::MinInt => work!(BOTH, i64x8, |a, b| a.min(b)),
        Code::MaxInt => work!(BOTH, i64x8, |a, b| a.max(b)),
        Code::DivInt => tested!(BOTH, u64x8, |a, b| divide(a, b).0, cannot_divide(a, b)),
        Code::ModInt => tested!(BOTH, u64x8, |a, b| divide(a, b).1, cannot_divide(a, b)),
        Code::DivByConstant => by_constant!(0),
        Code::ModByConstant => by_constant!(1),
        Code::Round => tested!(ONLY_A, f64x8, |a, _b| to_int(a.round()), is_large_num(a)),
        Code::Floor => tested!(ONLY_A, f64x8, |a, _b| to_int(a.floor()), is_large_num(a)),
        Code::Ceil => tested!(ONLY_A, f64x8, |a, _b| to_int(a.ceil()), is_large_num(a)),

        Code::Equal => compare!(0, i64x8, |a, b| a.simd_eq(b)),
        Code::Less => compare!(0, i64x8, |a, b| a.simd_lt(b)),
        Code::AtMost => compare!(!0, i64x8, |a, b| b.simd_lt(a)),
        Code::EqualNum => compare!(0, f64x8, |a, b| a.simd_eq(b)),
        Code::LessNum => compare!(0, f64x8, |a, b| a.simd_lt(b)),
        Code::AtMostNum => compare!(0, f64x8, |a, b| a.simd_le(b)),
    }
}
