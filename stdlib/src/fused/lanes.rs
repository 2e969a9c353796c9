//! The loops that take one step over the lanes of one turn, a hand of four vectors at a time.
//!
//! A loop that gives a `bool` says whether it has left lanes in slow-path flag.

use std::cell::Cell;

use fearless_simd::prelude::*;
use fearless_simd::{i64x8, mask64x8, u64x8};
use fief_store::Word;

use super::pack::pack;
use super::place::{Cells, Stride};
use super::{Bits, FusedStep, HAND, HANDS, MOST_PLACES, STRIDE};
use crate::prefetch::Stream;
use crate::tile::Chooser;

/// Works out `$body` for each vector of a hand. It is written out, so that vectors stay in registers.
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
    ($turn:ident, $body:expr) => {
        $crate::fused::lanes::outlined(
            $turn.simd,
            #[inline(always)]
            move || $body,
        )
    };
}

pub(super) use {apart, four};

#[inline(never)]
pub fn outlined<S: Simd, R>(simd: S, work: impl FnOnce() -> R) -> R {
    simd.vectorize(work)
}

/// Eight ints or nums.
pub trait Eight<S: Simd>: Bytes<Bytes = <u64x8<S> as Bytes>::Bytes> + Copy {}

impl<S: Simd, V: Bytes<Bytes = <u64x8<S> as Bytes>::Bytes> + Copy> Eight<S> for V {}

pub struct InnerLoop<'a, 'b, S: Simd> {
    pub simd: S,
    pub chooser: Chooser<S>,
    pub step: &'a FusedStep,
    /// By place.
    pub strides: [Stride<'b>; MOST_PLACES],
    pub number: usize,
    pub hands: usize,
    /// Half a turn of a column, whose later cells the next loop asks for.
    pub ahead: Stream,
    /// The step's first flag, if it minds that.
    pub live: Bits,
    /// The lanes of its arm.
    pub chosen: Bits,
    /// What a comparison gives.
    pub holds: Bits,
    pub slow: Bits,
    /// Whether it has had to widen an int that is negative or very large.
    pub has_large_ints: bool,
    pub subtotals: &'a Subtotals,
}

/// Room for the sums of ints up to each eighth lane. The first is never written, and stays 0.
#[repr(align(32))]
pub struct Subtotals(pub [Cell<[Word; 4]>; STRIDE / 8 + 1]);

/// A step's operands. Bit 0 of `PLACES` says that `a` is a place, and bit 1 that `b` is. Any other is `k`.
#[derive(Clone, Copy)]
pub struct Operands<'b, S: Simd, const PLACES: u8> {
    strides: [Option<Stride<'b>>; 2],
    k: u64x8<S>,
}

pub const ONLY_A: u8 = 0b01;
pub const ONLY_B: u8 = 0b10;
pub const BOTH: u8 = 0b11;

impl<S: Simd, const PLACES: u8> Operands<'_, S, PLACES> {
    #[inline(always)]
    fn get<V: Eight<S>>(self, side: usize, position: usize) -> V {
        let Some(stride) = self.strides[side] else { return self.k.bitcast() };
        u64x8::load_array(self.k.simd, stride.get(position)).bitcast()
    }

    #[inline(always)]
    pub fn apply<V: Eight<S>, R>(self, hand: usize, body: &impl Fn(V, V) -> R) -> [R; 4] {
        four!(|n| body(self.get(0, 4 * hand + n), self.get(1, 4 * hand + n)))
    }
}

impl<'b, S: Simd> InnerLoop<'_, 'b, S> {
    #[inline(always)]
    pub fn stride(&self, place: u32) -> Stride<'b> {
        self.strides[place as usize % MOST_PLACES]
    }

    #[inline(always)]
    pub fn operands<const PLACES: u8>(&self) -> Operands<'b, S, PLACES> {
        let stride = |side: usize| (PLACES >> side & 1 != 0).then(|| self.stride(self.step.from[side]));
        Operands { strides: [stride(0), stride(1)], k: u64x8::splat(self.simd, self.step.terms[1]) }
    }

    #[inline(always)]
    pub fn to(&self) -> &'b Cells {
        self.stride(self.step.to).cells()
    }

    #[inline(always)]
    pub fn hands(&self) -> Hands {
        Hands { next: 0, end: (self.hands - 1) % HANDS + 1, ahead: self.ahead }
    }

    #[inline(always)]
    pub fn work<const PLACES: u8, V: Eight<S>, R: Eight<S>>(&mut self, body: impl Fn(V, V) -> R) {
        apart!(self, {
            let (from, to) = (self.operands::<PLACES>(), self.to());
            for hand in self.hands() {
                save::<S, R>(to, hand, from.apply(hand, &body));
            }
        })
    }

    /// Says whether all the second results are below `limit`, a power of two.
    #[inline(always)]
    pub fn work_within<const PLACES: u8>(
        &mut self,
        limit: Word,
        body: impl Fn(u64x8<S>, u64x8<S>) -> (u64x8<S>, u64x8<S>),
    ) -> bool {
        apart!(self, {
            let (from, to, mut gathered) = (self.operands::<PLACES>(), self.to(), u64x8::splat(self.simd, 0));
            for hand in self.hands() {
                four!(|n| {
                    let (value, bits) = body(from.get(0, 4 * hand + n), from.get(1, 4 * hand + n));
                    gathered |= bits;
                    to[4 * hand + n].set(value.to_array())
                });
            }
            are_below(gathered, limit)
        })
    }

    /// The live lanes in which the mask is set are in slow-path flag.
    #[inline(always)]
    pub fn work_and_test<const PLACES: u8, V: Eight<S>, R: Eight<S>>(
        &mut self,
        body: impl Fn(V, V) -> (R, mask64x8<S>),
    ) -> bool {
        apart!(self, {
            let (from, to, mut any) = (self.operands::<PLACES>(), self.to(), 0);
            for hand in self.hands() {
                let masks = four!(|n| {
                    let (value, mask) = body(from.get(0, 4 * hand + n), from.get(1, 4 * hand + n));
                    to[4 * hand + n].set(value.bitcast::<u64x8<S>>().to_array());
                    mask
                });
                self.slow[hand] = pack(self.simd, masks) & self.live[hand];
                any |= self.slow[hand];
            }
            any != 0
        })
    }

    #[inline(always)]
    pub fn compare<const PLACES: u8, V: Eight<S>>(&mut self, body: impl Fn(V, V) -> mask64x8<S>) {
        apart!(self, {
            let from = self.operands::<PLACES>();
            for hand in self.hands() {
                self.holds[hand] = pack(self.simd, from.apply(hand, &body));
            }
        })
    }

    #[inline(always)]
    pub fn choose(&mut self) {
        apart!(self, {
            let (from, to) = (self.operands::<BOTH>(), self.to());
            for hand in self.hands() {
                let (bits, first) = (self.live[hand], 4 * hand);
                let chosen =
                    four!(|n| self.chooser.choose((bits, n), from.get(0, first + n), from.get(1, first + n)));
                save::<S, _>(to, hand, chosen);
            }
        })
    }

    /// A hand whose second results are not all below `limit` is left as it was, and in slow-path flag.
    #[inline(always)]
    pub fn store_ints<const PLACES: u8>(
        &mut self,
        limit: Word,
        body: impl Fn(u64x8<S>, u64x8<S>) -> (u64x8<S>, u64x8<S>),
    ) -> bool {
        apart!(self, {
            let (from, to, bounds, mut slow) =
                (self.operands::<PLACES>(), self.column(), self.step.bounds, false);
            for hand in self.hands() {
                let both = from.apply(hand, &body);
                if !are_below(both[0].1 | both[1].1 | both[2].1 | both[3].1, limit) {
                    std::hint::cold_path();
                    (self.slow[hand], slow) = (self.live[hand], true);
                    continue;
                }
                let mut ints: [i64x8<S>; 4] = four!(|n| both[n].0.bitcast());
                if let Some([low, high]) = bounds {
                    ints = four!(|n| ints[n].max(low as i64).min(high as i64));
                }
                to.store(self.simd, (hand, self.live[hand]), ints);
            }
            slow
        })
    }

    #[inline(always)]
    pub fn column(&self) -> Column<'b, S> {
        let to = self.to();
        let old = if S::u64s::LEN == 4 { std::hint::black_box(to) } else { to };
        Column { chooser: self.chooser, to, old, is_whole: self.live == [!0; HANDS] }
    }
}

/// Counts a turn's hands, and asks for each one's share of later cells. The library's adaptors are inlined too
/// late for the compiler to see the loop's bounds.
pub struct Hands {
    next: usize,
    end: usize,
    ahead: Stream,
}

impl Iterator for Hands {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        let hand = self.next;
        if hand >= self.end {
            return None;
        }
        self.next += 1;
        ask(self.ahead, hand);
        Some(hand)
    }
}

/// All ones in the first `count` of eight lanes.
#[inline(always)]
pub fn first_lanes<S: Simd>(simd: S, count: usize) -> u64x8<S> {
    #[repr(align(64))]
    struct Prefixes([[Word; 8]; 9]);
    static PREFIXES: Prefixes = {
        let (mut prefixes, mut lane) = ([[0; 8]; 9], 0);
        while lane < 8 {
            prefixes[lane + 1] = prefixes[lane];
            prefixes[lane + 1][lane] = !0;
            lane += 1;
        }
        Prefixes(prefixes)
    };
    u64x8::load_array_ref(simd, &PREFIXES.0[count.min(8)])
}

/// A hand's share of half a turn.
#[inline(always)]
pub fn ask(ahead: Stream, hand: usize) {
    ahead.reach(hand * HAND / 2);
    ahead.reach(hand * HAND / 2 + 8);
}

/// A turn's cells of a column that is stored to.
pub struct Column<'b, S: Simd> {
    chooser: Chooser<S>,
    to: &'b Cells,
    /// The same. If the compiler saw that, it would use masked stores, which are very slow on AMD's AVX2.
    old: &'b Cells,
    /// Whether every lane is live.
    pub is_whole: bool,
}

impl<S: Simd> Column<'_, S> {
    #[inline(always)]
    pub fn store<V: Eight<S>>(&self, simd: S, (hand, live): (usize, u32), new: [V; 4]) {
        if self.is_whole {
            return save::<S, V>(self.to, hand, new);
        }
        four!(|n| {
            let old = u64x8::load_array(simd, self.old[4 * hand + n].get());
            self.to[4 * hand + n].set(self.chooser.choose((live, n), new[n].bitcast(), old).to_array())
        });
    }
}

#[inline(always)]
pub fn save<S: Simd, V: Eight<S>>(to: &Cells, hand: usize, values: [V; 4]) {
    four!(|n| to[4 * hand + n].set(values[n].bitcast::<u64x8<S>>().to_array()));
}

#[inline(always)]
fn are_below<S: Simd>(words: u64x8<S>, limit: Word) -> bool {
    let (low, high) = words.split();
    ((low | high) & limit.wrapping_neg()).simd_eq(0).all_true()
}
