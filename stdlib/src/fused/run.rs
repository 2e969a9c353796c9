//! Takes fused steps round a tile, turn by turn.

use std::array::from_fn;

use fearless_simd::prelude::*;
use fearless_simd::{dispatch, f64x8, i64x8, u64x8};

use super::division::{Divisor, cannot_divide, divide, is_large_num, to_int};
use super::doubts::settle;
use super::lanes::{BOTH, ONLY_A, ONLY_B, Turn, ask};
use super::nums::{greater_nums, lesser_nums};
use super::place::Stride;
use super::{Bits, Check, Code, HAND, HANDS, MOST_PLACES, Meet, STRIDE, Shape, Step, Tile};
use crate::Vectors;
use crate::prefetch::Stream;
use crate::tile::{Chooser, Mask, TILE};

const TURNS: usize = TILE / STRIDE;

/// Runs the steps over the tile. Gives the lanes that were live at a store.
pub fn run(vectors: Vectors, steps: &[Step], tile: Tile, meet: Meet) -> Mask {
    dispatch!(vectors.0, simd => run_with(simd, steps, tile, meet))
}

#[inline(always)]
fn run_with<S: Simd>(simd: S, steps: &[Step], Tile { len, places, flags }: Tile, meet: Meet) -> Mask {
    let (flags, mut stored) = (bytemuck::cast_slice_mut::<_, [Bits; TURNS]>(flags), [[0; HANDS]; TURNS]);
    let Some(step) = steps.first() else { return Mask::NONE };
    let ([live, chosen, holds, doubts], strides) = ([[0; HANDS]; 4], [Stride::UNUSED; _]);
    let (chooser, ahead) = (Chooser::new(simd), Stream::of(steps));
    let mut turn =
        Turn { simd, chooser, step, strides, number: 0, hands: 0, ahead, live, chosen, holds, doubts };
    for number in 0..len.div_ceil(STRIDE).min(TURNS) {
        (turn.number, turn.hands) = (number, (len - number * STRIDE).div_ceil(HAND).min(HANDS));
        // A bit for each half of a column's turn. Each loop asks for one, so that memory is seldom idle.
        let mut unasked = 0_u64;
        for (position, (stride, place)) in turn.strides.iter_mut().zip(places).enumerate() {
            *stride = place.stride(number);
            unasked |= (u64::from(place.is_column) * 0b11) << (2 * position);
        }
        let mut steps = steps.iter();
        while let Some(step) = steps.next() {
            let flag = |position: usize| flags[step.reads[position] as usize][number];
            match step.code {
                Code::Logic(table) => flags[step.sets as usize][number] = logic(table, flag(0), flag(1)),
                Code::Skip(count) if flag(0) == [0; HANDS] => steps = steps.as_slice()[count.into()..].iter(),
                Code::Skip(_) => {}
                _ => {
                    turn.step = step;
                    if unasked != 0 {
                        turn.ahead = next_half(&turn.strides, &mut unasked);
                    }
                    if take_step(&mut turn, flags, &mut stored[number]) {
                        settle(&mut turn, meet);
                    }
                }
            }
        }
        while unasked != 0 {
            let ahead = next_half(&turn.strides, &mut unasked);
            (0..HANDS).for_each(|hand| ask(ahead, hand));
        }
    }
    bytemuck::cast(stored)
}

#[inline(always)]
fn next_half(strides: &[Stride; MOST_PLACES], unasked: &mut u64) -> Stream {
    let half = unasked.trailing_zeros() as usize;
    *unasked &= *unasked - 1;
    // Asked for two turns ahead, cells would be pushed out of the nearest cache before their own.
    strides[half / 2 % MOST_PLACES].stream().from((half % 2 * STRIDE / 2) as isize - STRIDE as isize)
}

#[inline(always)]
fn logic(table: u8, a: Bits, b: Bits) -> Bits {
    let row = |row: u8| u32::from(table >> row & 1).wrapping_neg();
    match table {
        0b1000 => from_fn(|n| a[n] & b[n]),
        0b0100 => from_fn(|n| a[n] & !b[n]),
        _ => from_fn(|n| !a[n] & (!b[n] & row(0) | b[n] & row(1)) | a[n] & (!b[n] & row(2) | b[n] & row(3))),
    }
}

/// Says whether it has left lanes in doubt.
#[inline(always)]
fn take_step<S: Simd>(turn: &mut Turn<S>, flags: &mut [[Bits; TURNS]], stored: &mut Bits) -> bool {
    let step = turn.step;
    macro_rules! mind_live {
        () => {
            turn.live = flags[step.reads[0] as usize][turn.number]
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
    // `$body` is right wherever `$doubt` does not hold. That often holds in lanes that are not live.
    macro_rules! tested {
        ($places:tt, $ty:ident, |$a:ident, $b:ident| $body:expr, $doubt:expr) => {{
            mind_live!();
            lanes!(work_and_test::<$places, _, _>(; $ty, |$a, $b| ($body, $doubt)))
        }};
    }
    // `$body` is right where `$bits` is below `$limit`, as it is in next to all lanes.
    macro_rules! if_small {
        (save, $places:tt, $limit:expr, |$a:ident, $b:ident| $body:expr, $bits:expr) => {
            !lanes!(work_within::<$places>($limit,; u64x8, |$a, $b| ($body, $bits))) && {
                mind_live!();
                turn.doubts = turn.live;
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
                (Check::None, Step::NONE) => if_small!($how, ONLY_A, 1, |a, b| a $sign b, u64x8::splat(a.simd, 0)),
                (Check::None, _) => if_small!($how, BOTH, 1, |a, b| a $sign b, u64x8::splat(a.simd, 0)),
                (Check::Result, Step::NONE) => if_small!($how, ONLY_A, 2 * REACH, |a, b| a $sign b, (a $sign b) + REACH),
                (Check::Result, _) => if_small!($how, BOTH, 2 * REACH, |a, b| a $sign b, (a $sign b) + REACH),
                (Check::Full, Step::NONE) => if_small!($how, ONLY_A, 2 * REACH, |a, b| a $sign b, (a + REACH) | (b + REACH)),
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
                [_, Step::NONE] => lanes!(compare::<ONLY_A, _>(; $($body)*)),
                [Step::NONE, _] => lanes!(compare::<ONLY_B, _>(; $($body)*)),
                _ => lanes!(compare::<BOTH, _>(; $($body)*)),
            }
            flags[step.sets as usize][turn.number] = turn.holds.map(|bits| bits ^ $flip);
            false
        }};
    }
    macro_rules! shaped {
        ($shape:expr, $method:ident) => {{
            let [j, k] = step.terms.map(f64::from_bits);
            let is_one = |term: usize| step.terms[term] == 1.0_f64.to_bits();
            if step.arm.is_some() {
                turn.chosen = flags[step.reads[1] as usize][turn.number];
                return match $shape {
                    Shape::Line if is_one(0) => lanes!($method::<ONLY_A, true, _>(; f64x8, |a, _b| a + k)),
                    Shape::Line => lanes!($method::<ONLY_A, true, _>(; f64x8, |a, _b| a * j + k)),
                    _ => lanes!($method::<BOTH, true, _>(; f64x8, |a, b| a + b * k)),
                };
            }
            match $shape {
                Shape::Line if is_one(0) => lanes!($method::<ONLY_A, false, _>(; f64x8, |a, _b| a + k)),
                Shape::Line => lanes!($method::<ONLY_A, false, _>(; f64x8, |a, _b| a * j + k)),
                Shape::Sum if is_one(0) => lanes!($method::<BOTH, false, _>(; f64x8, |a, b| a + b * k)),
                Shape::Sum => lanes!($method::<BOTH, false, _>(; f64x8, |a, b| a * j + b * k)),
                Shape::Product if is_one(1) => lanes!($method::<BOTH, false, _>(; f64x8, |a, b| a * b)),
                Shape::Product => lanes!($method::<BOTH, false, _>(; f64x8, |a, b| a * b * k)),
                Shape::Widened => lanes!($method::<ONLY_A, false, _>(; i64x8, |a, _b| a.to_float::<f64x8<S>>() * k)),
                Shape::WidenedProduct => {
                    lanes!($method::<BOTH, false, _>(; i64x8, |a, b| a.to_float::<f64x8<S>>() * b.bitcast::<f64x8<S>>() * k))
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
