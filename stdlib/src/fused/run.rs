//! Runs fused steps.

use fearless_simd::dispatch;
use fearless_simd::prelude::*;
use fief_store::Word;

use super::division::{by_inverse, cannot_divide, divide, is_large, is_large_num, to_int};
use super::{Code, MOST_PLACES, Meet, Place, STRIDE, Source, Step, Tile, Words};
use crate::arithmetic::{ADD_INT, CEIL, DIV_INT, FLOOR, MOD_INT, MUL_INT, QUOTIENT, ROUND, SUB_INT};
use crate::maths::SQRT;
use crate::prefetch::Stream;
use crate::tile::{LANE_BITS, Lanes, Mask, TILE};
use crate::{FaultKind, Op, Vectors};

/// A bit for each lane in hand.
type Bits = u128;

/// Runs the steps over the tile. Gives the lanes that were live at a store.
pub fn run(vectors: Vectors, steps: &[Step], tile: Tile, meet: Meet) -> Mask {
    dispatch!(vectors.0, simd => run_in_half_the_registers(simd, steps, tile, meet))
}

#[inline(always)]
fn run_in_half_the_registers<S: Simd>(simd: S, steps: &[Step], tile: Tile, meet: Meet) -> Mask {
    if const { S::u64s::LEN == 8 || cfg!(target_arch = "aarch64") } {
        run_with::<S, 16>(simd, steps, tile, meet)
    } else {
        run_with::<S, 8>(simd, steps, tile, meet)
    }
}

#[inline(always)]
fn run_with<S: Simd, const VECTORS: usize>(simd: S, steps: &[Step], tile: Tile, meet: Meet) -> Mask {
    let Tile { len, places, flags } = tile;
    let width = S::u64s::LEN;
    let lanes = VECTORS * width;
    let (mut value, mut stored) = ([S::u64s::splat(simd, 0); VECTORS], Mask::NONE);

    let mut spilled = [0; STRIDE];

    for turn in 0..len.div_ceil(lanes) {
        // The remainder changes nothing, but shows the compiler that no index is out of bounds.
        let first = turn % (TILE / lanes) * lanes;
        let mut position = 0;
        while let Some(step) = steps.get(position) {
            macro_rules! flag {
                ($position:literal) => {
                    get_bits(&flags[step.reads[$position] as usize], first, lanes)
                };
            }
            macro_rules! set_flag {
                ($bits:expr) => {{
                    let bits = $bits;
                    set_bits(&mut flags[step.sets as usize], first, lanes, bits);
                }};
            }
            macro_rules! operand {
                () => {
                    match step.operand {
                        Source::Constant(word) => Lanes::One(word),
                        Source::Place(place) => {
                            let place = &places[place as usize % MOST_PLACES];
                            Lanes::Many(&place.words()[first & place.reach..][..lanes])
                        }
                    }
                };
            }
            macro_rules! destination {
                () => {{
                    let Source::Place(place) = step.operand else {
                        unreachable!("a constant is not written")
                    };
                    let Place { words: Words::Write(words), reach, .. } =
                        &mut places[place as usize % MOST_PLACES]
                    else {
                        unreachable!("a step writes only what was lent to it")
                    };
                    &mut words[first & *reach..][..lanes]
                }};
            }
            macro_rules! note_stored {
                () => {{
                    let (live, before) = (flag!(0), get_bits(&stored, first, lanes));
                    set_bits(&mut stored, first, lanes, before | live);
                    live
                }};
            }
            // Works out `$body` for each vector of the value and of the operand.
            macro_rules! each {
                ($ty:ident, |$n:ident, $a:ident, $b:ident| $body:expr) => {
                    match operand!() {
                        Lanes::One(word) => {
                            let $b: S::$ty = S::u64s::splat(simd, word).bitcast();
                            for $n in 0..VECTORS {
                                let $a: S::$ty = value[$n].bitcast();
                                $body;
                            }
                        }
                        Lanes::Many(words) => {
                            for $n in 0..VECTORS {
                                let $a: S::$ty = value[$n].bitcast();
                                let $b: S::$ty = load(simd, words, $n).bitcast();
                                $body;
                            }
                        }
                    }
                };
            }
            macro_rules! unary {
                ($ty:ident, |$a:ident| $body:expr) => {
                    for vector in &mut value {
                        let $a: S::$ty = vector.bitcast();
                        *vector = $body.bitcast();
                    }
                };
            }
            macro_rules! binary {
                ($ty:ident, |$a:ident, $b:ident| $body:expr) => {
                    each!($ty, |n, $a, $b| value[n] = $body.bitcast())
                };
            }
            macro_rules! compare {
                ($ty:ident, |$a:ident, $b:ident| $body:expr) => {{
                    let mut bits: Bits = 0;
                    each!($ty, |n, $a, $b| bits |= Bits::from($body.to_bitmask()) << (n * width));
                    set_flag!(bits);
                }};
            }
            // A call would take the registers, so the value waits in memory.
            macro_rules! aside {
                ($call:expr) => {{
                    save::<S, VECTORS>(&value, &mut spilled[..lanes]);
                    $call;
                    for (n, vector) in value.iter_mut().enumerate() {
                        *vector = load(simd, std::hint::black_box(&spilled), n);
                    }
                }};
            }
            // `$body` is right wherever `$doubt` does not hold. Live lanes in doubt go by the definition.
            macro_rules! checked {
                ($op:ident, $swapped:literal, $ty:ident, |$a:ident, $b:ident| $body:expr, $doubt:expr) => {{
                    let mut any_doubt = S::mask64s::splat(simd, false);
                    each!($ty, |n, $a, $b| any_doubt |= $doubt);
                    let mut doubtful: Bits = 0;
                    if any_doubt.any_true() {
                        each!($ty, |n, $a, $b| doubtful |= Bits::from($doubt.to_bitmask()) << (n * width));
                        doubtful &= flag!(0);
                    }
                    if doubtful == 0 {
                        binary!($ty, |$a, $b| $body);
                    } else {
                        let mut meet = |lane, kind| meet(step.site, first + lane, kind);
                        aside!(exactly((&$op, $swapped), &mut spilled, operand!(), flag!(0), &mut meet));
                    }
                }};
            }

            if let (true, Source::Place(place)) = (step.is_first_use, step.operand)
                && places[place as usize % MOST_PLACES].is_column
            {
                let stream = Stream::of(places[place as usize % MOST_PLACES].words());
                (0..lanes).step_by(8).for_each(|cell| stream.reach(first + cell));
            }
            match step.code {
                Code::Load => binary!(u64s, |_a, b| b),
                Code::Save => save::<S, VECTORS>(&value, destination!()),
                Code::Store => {
                    let live = note_stored!();
                    store(simd, &value, destination!(), live);
                }
                // In arms of their own, the compiler would lift the test out of both, and run it for every step.
                Code::StoreNum | Code::Storable => {
                    let live = note_stored!();
                    let refused = not_finite::<S, VECTORS>(&value) & live;
                    if refused != 0 {
                        aside!(refuse(step.site, first, refused, meet));
                    }
                    match step.code {
                        Code::Storable => set_flag!(live & !refused),
                        _ => store(simd, &value, destination!(), live & !refused),
                    }
                }
                Code::Choose | Code::ChooseSwapped => {
                    let kept = if step.code == Code::Choose { flag!(0) } else { !flag!(0) };
                    each!(u64s, |n, a, b| value[n] = is_clear(simd, kept, n).select(b, a));
                }
                Code::Logic(table) => {
                    let (a, b) = (flag!(0), flag!(1));
                    let row = |row: u8| Bits::from(table >> row & 1).wrapping_neg();
                    set_flag!(!a & (!b & row(0) | b & row(1)) | a & (!b & row(2) | b & row(3)));
                }
                Code::And => set_flag!(flag!(0) & flag!(1)),
                Code::Without => set_flag!(flag!(0) & !flag!(1)),
                Code::Skip(count) => {
                    if flag!(0) == 0 {
                        position += usize::from(count);
                    }
                }

                Code::Widen => unary!(i64s, |a| a.to_float::<S::f64s>()),
                Code::NegNum => unary!(f64s, |a| (-a)),
                Code::AbsNum => unary!(f64s, |a| a.abs()),
                Code::Sqrt => checked!(SQRT, false, f64s, |a, _b| a.sqrt(), !a.simd_ge(0.0)),
                Code::AddNum => binary!(f64s, |a, b| (a + b)),
                Code::SubNum => binary!(f64s, |a, b| (a - b)),
                Code::SubNumSwapped => binary!(f64s, |b, a| (a - b)),
                Code::MulNum => binary!(f64s, |a, b| (a * b)),
                Code::Quotient => checked!(QUOTIENT, false, f64s, |_a, b| (_a / b), b.simd_eq(0.0)),
                Code::QuotientSwapped => checked!(QUOTIENT, true, f64s, |b, _a| (_a / b), b.simd_eq(0.0)),
                Code::MinNum => binary!(f64s, |a, b| b.simd_lt(a).select(b, a)),
                Code::MinNumSwapped => binary!(f64s, |b, a| b.simd_lt(a).select(b, a)),
                Code::MaxNum => binary!(f64s, |a, b| b.simd_gt(a).select(b, a)),
                Code::MaxNumSwapped => binary!(f64s, |b, a| b.simd_gt(a).select(b, a)),
                Code::AddInt => {
                    checked!(ADD_INT, false, i64s, |a, b| (a + b), ((a ^ (a + b)) & (b ^ (a + b))).simd_lt(0))
                }
                Code::SubInt => {
                    checked!(SUB_INT, false, i64s, |a, b| (a - b), ((a ^ b) & (a ^ (a - b))).simd_lt(0))
                }
                Code::SubIntSwapped => {
                    checked!(SUB_INT, true, i64s, |b, a| (a - b), ((a ^ b) & (a ^ (a - b))).simd_lt(0))
                }
                Code::MulInt => {
                    const HALF: u64 = 1 << 31;
                    checked!(
                        MUL_INT,
                        false,
                        u64s,
                        |a, b| (a * b),
                        !(((a + HALF) | (b + HALF)) >> 32).simd_eq(0)
                    )
                }
                Code::DivInt | Code::ModInt
                    if let Source::Constant(divisor @ 1..0x1_0000_0000) = step.operand =>
                {
                    let (divisor, inverse) = (divisor as f64, 1.0 / divisor as f64);
                    match step.code {
                        Code::DivInt => checked!(
                            DIV_INT,
                            false,
                            u64s,
                            |a, _b| by_inverse::<S>(a, divisor, inverse).0,
                            is_large::<S>(a)
                        ),
                        _ => checked!(
                            MOD_INT,
                            false,
                            u64s,
                            |a, _b| by_inverse::<S>(a, divisor, inverse).1,
                            is_large::<S>(a)
                        ),
                    }
                }
                Code::DivInt => {
                    checked!(DIV_INT, false, u64s, |a, b| divide::<S>(a, b).0, cannot_divide::<S>(a, b))
                }
                Code::DivIntSwapped => {
                    checked!(DIV_INT, true, u64s, |b, a| divide::<S>(a, b).0, cannot_divide::<S>(a, b))
                }
                Code::ModInt => {
                    checked!(MOD_INT, false, u64s, |a, b| divide::<S>(a, b).1, cannot_divide::<S>(a, b))
                }
                Code::ModIntSwapped => {
                    checked!(MOD_INT, true, u64s, |b, a| divide::<S>(a, b).1, cannot_divide::<S>(a, b))
                }
                Code::Round => {
                    checked!(ROUND, false, f64s, |a, _b| to_int::<S>(a.round()), is_large_num::<S>(a))
                }
                Code::Floor => {
                    checked!(FLOOR, false, f64s, |a, _b| to_int::<S>(a.floor()), is_large_num::<S>(a))
                }
                Code::Ceil => {
                    checked!(CEIL, false, f64s, |a, _b| to_int::<S>(a.ceil()), is_large_num::<S>(a))
                }
                Code::MinInt => binary!(i64s, |a, b| a.min(b)),
                Code::MaxInt => binary!(i64s, |a, b| a.max(b)),

                Code::Equal => compare!(i64s, |a, b| a.simd_eq(b)),
                Code::Less => compare!(i64s, |a, b| a.simd_lt(b)),
                Code::LessSwapped => compare!(i64s, |b, a| a.simd_lt(b)),
                Code::AtMost => compare!(i64s, |a, b| a.simd_le(b)),
                Code::AtMostSwapped => compare!(i64s, |b, a| a.simd_le(b)),
                Code::EqualNum => compare!(f64s, |a, b| a.simd_eq(b)),
                Code::LessNum => compare!(f64s, |a, b| a.simd_lt(b)),
                Code::LessNumSwapped => compare!(f64s, |b, a| a.simd_lt(b)),
                Code::AtMostNum => compare!(f64s, |a, b| a.simd_le(b)),
                Code::AtMostNumSwapped => compare!(f64s, |b, a| a.simd_le(b)),
            }
            // With one way back to the top, no step's work looks constant enough to be done ahead for all.
            position += 1;
        }
    }
    stored
}

#[inline(always)]
fn load<S: Simd>(simd: S, words: &[Word], vector: usize) -> S::u64s {
    S::u64s::from_slice(simd, &words[vector * S::u64s::LEN..][..S::u64s::LEN])
}

#[inline(always)]
fn save<S: Simd, const VECTORS: usize>(value: &[S::u64s; VECTORS], out: &mut [Word]) {
    for (n, vector) in value.iter().enumerate() {
        vector.store_slice(&mut out[n * S::u64s::LEN..][..S::u64s::LEN]);
    }
}

#[inline(always)]
fn all_of(lanes: usize) -> Bits {
    Bits::MAX >> (STRIDE - lanes)
}

#[inline(always)]
fn get_bits(mask: &Mask, first: usize, lanes: usize) -> Bits {
    if lanes == STRIDE {
        return Bits::from(mask.0[first / 64]) | Bits::from(mask.0[first / 64 + 1]) << 64;
    }
    Bits::from(mask.0[first / 64] >> (first % 64)) & all_of(lanes)
}

#[inline(always)]
fn set_bits(mask: &mut Mask, first: usize, lanes: usize, bits: Bits) {
    let (word, ours) = (&mut mask.0[first / 64], (all_of(lanes) as u64) << (first % 64));
    *word = *word & !ours | (bits as u64) << (first % 64) & ours;
    if lanes == STRIDE {
        mask.0[first / 64 + 1] = (bits >> 64) as u64;
    }
}

/// The lanes of one vector whose bit is 0.
#[inline(always)]
fn is_clear<S: Simd>(simd: S, bits: Bits, vector: usize) -> S::mask64s {
    let first = vector * S::u64s::LEN;
    if S::u64s::LEN == 8 {
        return S::mask64s::from_bitmask(simd, (!bits >> first) as u64);
    }
    (S::u64s::splat(simd, bits as u64) & load(simd, &LANE_BITS, vector)).simd_eq(0)
}

#[inline(always)]
fn store<S: Simd, const VECTORS: usize>(simd: S, value: &[S::u64s; VECTORS], out: &mut [Word], live: Bits) {
    if live == all_of(VECTORS * S::u64s::LEN) {
        return save::<S, VECTORS>(value, out);
    }
    for (n, &vector) in value.iter().enumerate() {
        let merged = is_clear(simd, live, n).select(load(simd, out, n), vector);
        merged.store_slice(&mut out[n * S::u64s::LEN..][..S::u64s::LEN]);
    }
}

/// A bit for each num that is not finite.
#[inline(always)]
fn not_finite<S: Simd, const VECTORS: usize>(value: &[S::u64s; VECTORS]) -> Bits {
    // Any such num makes the sum one too, so a single test nearly always settles it.
    let mut sums: [S::f64s; 4] =
        [value[0].bitcast(), value[1].bitcast(), value[2].bitcast(), value[3].bitcast()];
    for n in 4..VECTORS {
        sums[n % 4] += value[n].bitcast::<S::f64s>();
    }
    if ((sums[0] + sums[1]) + (sums[2] + sums[3])).is_finite().all_true() {
        return 0;
    }
    let mut bits = 0;
    for (n, vector) in value.iter().enumerate() {
        bits |= Bits::from((!vector.bitcast::<S::f64s>().is_finite()).to_bitmask()) << (n * S::u64s::LEN);
    }
    bits
}

fn lanes_of(bits: Bits) -> impl Iterator<Item = usize> {
    (0..STRIDE).filter(move |lane| bits >> lane & 1 != 0)
}

#[cold]
#[inline(never)]
fn refuse(site: u32, first: usize, lanes: Bits, meet: Meet) {
    lanes_of(lanes).for_each(|lane| meet(site, first + lane, FaultKind::StoredNotFinite));
}

#[cold]
#[inline(never)]
fn exactly(
    (op, swapped): (Op, bool),
    words: &mut [Word],
    operand: Lanes,
    live: Bits,
    meet: &mut dyn FnMut(usize, FaultKind),
) {
    for lane in lanes_of(live) {
        let (a, b) = (words[lane], operand.get(lane));
        let (word, fault) = op.apply(if swapped { [b, a, 0, 0] } else { [a, b, 0, 0] });
        words[lane] = word;
        fault.into_iter().for_each(|kind| meet(lane, kind));
    }
}
