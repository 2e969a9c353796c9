//! Takes fused steps round a tile, turn by turn.

use fearless_simd::prelude::*;
use fearless_simd::{dispatch, f64x8, i64x8, u64x8};

use super::division::{LARGE, by_inverse, cannot_divide, divide, is_large_num, to_int};
use super::lanes::{Bits, Turn, greater_nums, lesser_nums};
use super::{Code, MOST_PLACES, Meet, STRIDE, Shape, Step, Tile};
use crate::arithmetic::{ADD_INT, CEIL, DIV_INT, FLOOR, MOD_INT, MUL_INT, QUOTIENT, ROUND, SUB_INT};
use crate::maths::SQRT;
use crate::prefetch::Stream;
use crate::tile::{Mask, TILE};
use crate::{FaultKind, Op, Vectors};

/// Runs the steps over the tile. Gives the lanes that were live at a store.
pub fn run(vectors: Vectors, steps: &[Step], tile: Tile, meet: Meet) -> Mask {
    dispatch!(vectors.0, simd => run_with(simd, steps, tile, meet))
}

#[inline(always)]
fn run_with<S: Simd>(simd: S, steps: &[Step], tile: Tile, meet: Meet) -> Mask {
    let (Tile { len, places, flags }, mut stored) = (tile, Mask::NONE);
    let mut streams = [Stream::of(steps); MOST_PLACES];
    let columns = streams
        .iter_mut()
        .zip(places.iter().filter_map(|place| place.stream()))
        .map(|(to, from)| *to = from)
        .count();
    for number in 0..len.div_ceil(STRIDE).min(TILE / STRIDE) {
        let (first, mut steps, mut unasked) = (number * STRIDE, steps.iter(), streams[..columns].iter());
        let mut ahead = streams[0];
        while let Some(step) = steps.next() {
            // Each step with a loop asks for the later cells of one column, so that memory is seldom idle.
            macro_rules! turn {
                () => {{
                    ahead = unasked.next().copied().unwrap_or(ahead);
                    Turn { simd, step, places, first, ahead }
                }};
            }
            macro_rules! flag {
                ($position:literal) => {
                    get_bits(&flags[step.reads[$position] as usize], number)
                };
            }
            macro_rules! set_flag {
                ($bits:expr) => {{
                    let bits = $bits;
                    set_bits(&mut flags[step.sets as usize], number, bits);
                }};
            }
            macro_rules! inlined {
                (|$($side:ident: $ty:ident),*| $body:expr) => {
                    #[inline(always)]
                    move |$($side: $ty<S>),*| $body
                };
            }
            macro_rules! work {
                ($ty:ident, |$a:ident, $b:ident| $body:expr) => {
                    turn!().work(inlined!(|$a: $ty, $b: $ty| $body))
                };
            }
            macro_rules! compare {
                ($ty:ident, |$a:ident, $b:ident| $body:expr) => {
                    set_flag!(turn!().compare(inlined!(|$a: $ty, $b: $ty| $body)))
                };
            }
            // `$body` is right for ints within `$reach` of 0, and next to all are.
            macro_rules! if_small {
                ($op:ident, $reach:expr, $($side:ident)*, |$a:ident, $b:ident| $body:expr) => {{
                    if !turn!().work_within(2 * $reach, inlined!(|$a: u64x8, $b: u64x8| ($body, $(($side + $reach))|*))) {
                        exactly(&$op, Turn { simd, step, places, first, ahead }, flag!(0), meet);
                    }
                }};
            }
            // `$body` is right wherever `$doubt` does not hold. That often holds in lanes that are not live.
            macro_rules! checked {
                ($op:ident, $ty:ident, |$a:ident, $b:ident| $body:expr, $doubt:expr) => {{
                    let doubtful = turn!().work_and_test(inlined!(|$a: $ty, $b: $ty| ($body, $doubt)));
                    let doubtful = doubtful & flag!(0);
                    if doubtful != 0 {
                        exactly(&$op, Turn { simd, step, places, first, ahead }, doubtful, meet);
                    }
                }};
            }
            macro_rules! note_stored {
                () => {{
                    let (live, before) = (flag!(0), get_bits(&stored, number));
                    set_bits(&mut stored, number, before | live);
                    live
                }};
            }
            let terms = move || (f64::from_bits(step.terms[0]), f64::from_bits(step.terms[1]));
            macro_rules! shaped {
                ($shape:expr, $method:ident($($arg:expr)?)) => {{
                    let (j, k) = terms();
                    match $shape {
                        Shape::Line => turn!().$method($($arg,)? inlined!(|a: f64x8, _b: f64x8| a * j + k)),
                        Shape::Sum => turn!().$method($($arg,)? inlined!(|a: f64x8, b: f64x8| a * j + b * k)),
                        Shape::Product => turn!().$method($($arg,)? inlined!(|a: f64x8, b: f64x8| a * b * k)),
                        Shape::WidenedProduct => turn!().$method(
                            $($arg,)?
                            inlined!(|a: i64x8, b: i64x8| a.to_float::<f64x8<S>>() * b.bitcast::<f64x8<S>>() * k),
                        ),
                        Shape::Widened => {
                            turn!().$method($($arg,)? inlined!(|a: i64x8, _b: i64x8| a.to_float::<f64x8<S>>() * k))
                        }
                    }
                }};
            }

            match step.code {
                Code::Copy => work!(u64x8, |a, _b| a),
                Code::Choose => turn!().choose(flag!(0)),
                Code::StoreInt => turn!().store_ints(note_stored!()),
                Code::Num(shape) => shaped!(shape, save_nums()),
                Code::StoreNum(shape) => {
                    let live = note_stored!();
                    let refused = shaped!(shape, store_nums(live));
                    if refused != 0 {
                        refuse(step, (refused, first), meet);
                    }
                }
                Code::Logic(table) => {
                    let (a, b) = (flag!(0), flag!(1));
                    let row = |row: u8| Bits::from(table >> row & 1).wrapping_neg();
                    set_flag!(match table {
                        0b1000 => a & b,
                        0b0100 => a & !b,
                        _ => !a & (!b & row(0) | b & row(1)) | a & (!b & row(2) | b & row(3)),
                    });
                }
                Code::Skip(count) => {
                    if flag!(0) == 0 {
                        steps = steps.as_slice()[count.into()..].iter();
                    }
                }

                Code::AbsNum => work!(f64x8, |a, _b| a.abs()),
                Code::Sqrt => checked!(SQRT, f64x8, |a, _b| a.sqrt(), !a.simd_ge(0.0)),
                Code::Quotient => checked!(QUOTIENT, f64x8, |a, b| a / b, b.simd_eq(0.0)),
                Code::MinNum => work!(f64x8, |a, b| lesser_nums(a, b)),
                Code::MaxNum => work!(f64x8, |a, b| greater_nums(a, b)),
                Code::AddInt => if_small!(ADD_INT, 1_u64 << 62, a b, |a, b| a + b),
                Code::SubInt => if_small!(SUB_INT, 1_u64 << 62, a b, |a, b| a - b),
                Code::MulInt => if_small!(MUL_INT, 1_u64 << 31, a b, |a, b| a * b),
                Code::MinInt => work!(i64x8, |a, b| a.min(b)),
                Code::MaxInt => work!(i64x8, |a, b| a.max(b)),
                Code::DivInt => checked!(DIV_INT, u64x8, |a, b| divide(a, b).0, cannot_divide(a, b)),
                Code::ModInt => checked!(MOD_INT, u64x8, |a, b| divide(a, b).1, cannot_divide(a, b)),
                Code::DivByConstant => {
                    let (j, k) = terms();
                    if_small!(DIV_INT, LARGE, a, |a, _b| by_inverse(a, j, k).0)
                }
                Code::ModByConstant => {
                    let (j, k) = terms();
                    if_small!(MOD_INT, LARGE, a, |a, _b| by_inverse(a, j, k).1)
                }
                Code::Round => checked!(ROUND, f64x8, |a, _b| to_int(a.round()), is_large_num(a)),
                Code::Floor => checked!(FLOOR, f64x8, |a, _b| to_int(a.floor()), is_large_num(a)),
                Code::Ceil => checked!(CEIL, f64x8, |a, _b| to_int(a.ceil()), is_large_num(a)),

                Code::Equal => compare!(i64x8, |a, b| a.simd_eq(b)),
                Code::Less => compare!(i64x8, |a, b| a.simd_lt(b)),
                Code::AtMost => compare!(i64x8, |a, b| a.simd_le(b)),
                Code::EqualNum => compare!(f64x8, |a, b| a.simd_eq(b)),
                Code::LessNum => compare!(f64x8, |a, b| a.simd_lt(b)),
                Code::AtMostNum => compare!(f64x8, |a, b| a.simd_le(b)),
            }
        }
        unasked.for_each(|stream| (0..STRIDE / 8).for_each(|line| stream.reach(first + 8 * line)));
    }
    stored
}

#[inline(always)]
fn get_bits(mask: &Mask, turn: usize) -> Bits {
    let [low, high] = mask.0.as_chunks().0[turn];
    Bits::from(low) | Bits::from(high) << 64
}

#[inline(always)]
fn set_bits(mask: &mut Mask, turn: usize, bits: Bits) {
    mask.0.as_chunks_mut().0[turn] = [bits as u64, (bits >> 64) as u64];
}

fn lanes_of(bits: Bits) -> impl Iterator<Item = usize> {
    (0..STRIDE).filter(move |lane| bits >> lane & 1 != 0)
}

#[cold]
#[inline(never)]
fn refuse(step: &Step, (lanes, first): (Bits, usize), meet: Meet) {
    lanes_of(lanes).for_each(|lane| meet(step.site, first + lane, FaultKind::StoredNotFinite));
}

/// Works out some lanes of a turn again, by the operation's definition.
#[cold]
#[inline(never)]
fn exactly<S: Simd>(op: Op, turn: Turn<S>, lanes: Bits, meet: Meet) {
    let [a, b, to] = turn.strides();
    for lane in lanes_of(lanes) {
        let (word, fault) = op.apply([a.get(lane / 8)[lane % 8], b.get(lane / 8)[lane % 8], 0, 0]);
        to.cells()[lane / 8].as_array_of_cells()[lane % 8].set(word);
        fault.into_iter().for_each(|kind| meet(turn.step.site, turn.first + lane, kind));
    }
}
