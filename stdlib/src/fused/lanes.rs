//! The loops that take one step over the lanes of one turn, a hand of four vectors at a time.

use std::cell::Cell;

use fearless_simd::prelude::*;
use fearless_simd::{f64x8, i64x8, mask64x8, u64x8};
use fief_store::Word;

use super::place::Stride;
use super::{MOST_PLACES, Place, STRIDE, Step};
use crate::prefetch::Stream;
use crate::tile::choose;

/// A bit for each lane of a turn.
pub type Bits = u128;

/// Works out `$body` for each hand of a turn, or each vector of a hand. It is written out, so that vectors
/// stay in registers and offsets are constants.
macro_rules! four {
    (|$n:ident| $body:expr) => {
        four!(|$n| $body; 0 1 2 3)
    };
    (|$n:ident| $body:expr; $($each:literal)*) => {
        [$({
            let $n: usize = $each;
            $body
        }),*]
    };
}

/// Makes `$body` a function of its own. Inlined among all other steps, it would be short of registers.
macro_rules! apart {
    ($turn:ident, |$a:pat_param, $b:pat_param, $to:pat_param| $body:expr) => {
        outlined(
            $turn.simd,
            #[inline(always)]
            move || {
                let [$a, $b, $to] = $turn.strides();
                $body
            },
        )
    };
}

#[inline(never)]
fn outlined<S: Simd, R>(simd: S, work: impl FnOnce() -> R) -> R {
    simd.vectorize(work)
}

/// Eight ints or nums.
pub trait Eight<S: Simd>: Bytes<Bytes = <u64x8<S> as Bytes>::Bytes> + Copy {}

impl<S: Simd, V: Bytes<Bytes = <u64x8<S> as Bytes>::Bytes> + Copy> Eight<S> for V {}

#[derive(Clone, Copy)]
pub struct Turn<'a, 'b, S> {
    pub simd: S,
    pub step: &'a Step,
    pub places: &'a [Place<'b>; MOST_PLACES],
    pub first: usize,
    /// The column whose later cells it asks for.
    pub ahead: Stream,
}

impl<'b, S: Simd> Turn<'_, 'b, S> {
    #[inline(always)]
    pub fn strides(self) -> [Stride<'b>; 3] {
        let stride = |place: u32| self.places[place as usize % MOST_PLACES].stride(self.first);
        [stride(self.step.from[0]), stride(self.step.from[1]), stride(self.step.to)]
    }

    #[inline(always)]
    fn load<V: Eight<S>>(self, stride: Stride, hand: usize) -> [V; 4] {
        four!(|n| self.vector(stride, 4 * hand + n).bitcast())
    }

    #[inline(always)]
    fn vector(self, stride: Stride, position: usize) -> u64x8<S> {
        u64x8::load_array(self.simd, stride.get(position))
    }

    #[inline(always)]
    fn apply<V: Eight<S>, R>(self, [a, b]: [Stride; 2], hand: usize, body: &impl Fn(V, V) -> R) -> [R; 4] {
        self.ask(hand);
        let (a, b): ([V; 4], [V; 4]) = (self.load(a, hand), self.load(b, hand));
        four!(|n| body(a[n], b[n]))
    }

    #[inline(always)]
    fn ask(self, hand: usize) {
        four!(|n| self.ahead.reach(self.first + 32 * hand + 8 * n));
    }

    #[inline(always)]
    pub fn work<V: Eight<S>, R: Eight<S>>(self, body: impl Fn(V, V) -> R) {
        apart!(self, |a, b, to| _ =
            four!(|hand| save::<S, R>(to.cells(), hand, self.apply([a, b], hand, &body))))
    }

    /// Says whether all the second results are below `limit`, a power of two.
    #[inline(always)]
    pub fn work_within(self, limit: Word, body: impl Fn(u64x8<S>, u64x8<S>) -> (u64x8<S>, u64x8<S>)) -> bool {
        apart!(self, |a, b, to| {
            let (mut is_within, to) = (true, to.cells());
            four!(|hand| {
                let mut gathered = u64x8::splat(self.simd, 0);
                self.ask(hand);
                four!(|n| {
                    let (value, bits) = body(self.vector(a, 4 * hand + n), self.vector(b, 4 * hand + n));
                    gathered |= bits;
                    to[4 * hand + n].set(value.to_array())
                });
                // With one test at the end, the compiler would keep every vector until then.
                let (low, high) = gathered.split();
                if !((low | high) & limit.wrapping_neg()).simd_eq(0).all_true() {
                    is_within = std::hint::black_box(false);
                }
            });
            is_within
        })
    }

    #[inline(always)]
    pub fn work_and_test<V: Eight<S>, R: Eight<S>>(self, body: impl Fn(V, V) -> (R, mask64x8<S>)) -> Bits {
        apart!(self, |a, b, to| join(four!(|hand| {
            let both = self.apply([a, b], hand, &body);
            save::<S, R>(to.cells(), hand, four!(|n| both[n].0));
            pack(self.simd, four!(|n| both[n].1))
        })))
    }

    #[inline(always)]
    pub fn compare<V: Eight<S>>(self, body: impl Fn(V, V) -> mask64x8<S>) -> Bits {
        apart!(self, |a, b, _| join(four!(|hand| pack(self.simd, self.apply([a, b], hand, &body)))))
    }

    #[inline(always)]
    pub fn choose(self, kept: Bits) {
        apart!(self, |a, b, to| _ = four!(|hand| {
            self.ask(hand);
            let (a, b): ([u64x8<S>; 4], [u64x8<S>; 4]) = (self.load(a, hand), self.load(b, hand));
            save::<S, _>(to.cells(), hand, four!(|n| choose(self.simd, (of_hand(kept, hand), n), a[n], b[n])))
        }))
    }

    #[inline(always)]
    pub fn save_nums<V: Eight<S>>(self, body: impl Fn(V, V) -> f64x8<S>) {
        apart!(self, |a, b, to| _ = four!(|hand| {
            save::<S, _>(to.cells(), hand, self.clamp(self.apply([a, b], hand, &body), self.step.clamp))
        }))
    }

    #[inline(always)]
    pub fn store_ints(self, live: Bits) {
        apart!(self, |a, _, to| {
            let to = self.column(to);
            four!(|hand| {
                self.ask(hand);
                let mut ints: [i64x8<S>; 4] = self.load(a, hand);
                if let Some([low, high]) = self.step.bounds {
                    ints = four!(|n| ints[n].max(low as i64).min(high as i64));
                }
                self.store(to, (hand, of_hand(live, hand)), ints)
            });
        })
    }

    /// Gives the live lanes whose num is not finite, which are left as they were.
    #[inline(always)]
    pub fn store_nums<V: Eight<S>>(self, live: Bits, body: impl Fn(V, V) -> f64x8<S>) -> Bits {
        apart!(self, |a, b, to| {
            let (to, mut refused) = (self.column(to), 0);
            four!(|hand| {
                let nums = self.clamp(self.apply([a, b], hand, &body), self.step.clamp);
                let mut live = of_hand(live, hand);
                // Any such num makes the sum one too, so a single test nearly always settles it.
                let (low, high) = ((nums[0] + nums[1]) + (nums[2] + nums[3])).split();
                if !(low + high).is_finite().all_true() {
                    std::hint::cold_path();
                    let finite = pack(self.simd, four!(|n| nums[n].is_finite()));
                    refused |= Bits::from(live & !finite) << (32 * hand);
                    live &= finite;
                }
                self.store(to, (hand, live), self.clamp(nums, self.step.bounds))
            });
            refused
        })
    }

    /// A column to write, and to read the old values from. If the compiler saw that those are the same, it
    /// would use masked stores, which are very slow on AMD's AVX2.
    #[inline(always)]
    fn column(self, to: Stride<'b>) -> [&'b Cells; 2] {
        [to.cells(), if S::u64s::LEN == 4 { std::hint::black_box(to.cells()) } else { to.cells() }]
    }

    #[inline(always)]
    fn store<V: Eight<S>>(self, [to, old]: [&Cells; 2], (hand, live): (usize, u32), new: [V; 4]) {
        if live == u32::MAX {
            return save::<S, V>(to, hand, new);
        }
        four!(|n| {
            let old = u64x8::load_array(self.simd, old[4 * hand + n].get());
            to[4 * hand + n].set(choose(self.simd, (live, n), new[n].bitcast(), old).to_array())
        });
    }

    #[inline(always)]
    fn clamp(self, nums: [f64x8<S>; 4], range: Option<[Word; 2]>) -> [f64x8<S>; 4] {
        let Some([low, high]) = range else { return nums };
        let (low, high) =
            (f64x8::splat(self.simd, f64::from_bits(low)), f64x8::splat(self.simd, f64::from_bits(high)));
        four!(|n| lesser_nums(greater_nums(nums[n], low), high))
    }
}

type Cells = [Cell<[Word; 8]>; STRIDE / 8];

#[inline(always)]
fn save<S: Simd, V: Eight<S>>(to: &Cells, hand: usize, values: [V; 4]) {
    four!(|n| to[4 * hand + n].set(values[n].bitcast::<u64x8<S>>().to_array()));
}

/// As [`crate::maths::lesser`], which is what x86's own instruction does.
#[inline(always)]
pub fn lesser_nums<S: Simd>(a: f64x8<S>, b: f64x8<S>) -> f64x8<S> {
    if cfg!(target_arch = "x86_64") { b.min(a) } else { b.simd_lt(a).select(b, a) }
}

#[inline(always)]
pub fn greater_nums<S: Simd>(a: f64x8<S>, b: f64x8<S>) -> f64x8<S> {
    if cfg!(target_arch = "x86_64") { b.max(a) } else { b.simd_gt(a).select(b, a) }
}

#[inline(always)]
fn all_bits<S: Simd>(words: u64x8<S>) -> Word {
    let (low, high) = words.split();
    let (low, high) = (low | high).split();
    (low | high)[0] | (low | high)[1]
}

#[inline(always)]
fn pack<S: Simd>(simd: S, masks: [mask64x8<S>; 4]) -> u32 {
    if S::u64s::LEN == 8 {
        let [a, b, c, d] = four!(|n| masks[n].to_bitmask() << (8 * n));
        return (a | b | c | d) as u32;
    }
    let (lane_bits, none) = (u64x8::load_array(simd, [1, 2, 4, 8, 16, 32, 64, 128]), u64x8::splat(simd, 0));
    let [a, b, c, d] = four!(|n| masks[n].select(lane_bits << (8 * n as u32), none));
    all_bits(a | b | c | d) as u32
}

#[inline(always)]
fn of_hand(bits: Bits, hand: usize) -> u32 {
    (bits >> (32 * hand)) as u32
}

#[inline(always)]
fn join(hands: [u32; 4]) -> Bits {
    let [a, b, c, d] = four!(|hand| Bits::from(hands[hand]) << (32 * hand));
    a | b | c | d
}
