//! Sums a place run by run, after each turn of a pipeline. Each sum has the bits that [`crate::runs::Runs`] gives.

use fearless_simd::prelude::*;
use fearless_simd::{f64x8, u64x4, u64x8};
use fief_store::Word;

use super::lanes::{InnerLoop, apart, ask, first_lanes, four};
use super::place::Stride;
use super::{HAND, HANDS, STRIDE};
use crate::runs::{FEWEST_IN_VECTORS, SMALL_INT, add_across};

/// What is summed: the live lanes themselves, or a place.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Summand {
    Lanes,
    Ints(u32),
    Nums(u32),
}

pub struct Sink<'a> {
    pub(super) summand: Summand,
    /// The flag of its live lanes.
    pub(super) flag: u32,
    /// Where each run ends. No run is longer than a tile.
    ends: &'a [u32],
    sums: &'a mut [Word],
    /// The live lanes of each turn whose sums may not fit, with their values. They are in no sum.
    strays: &'a mut Vec<(u32, Word)>,
    open: Open,
}

/// The run that has not ended yet.
#[derive(Clone, Copy)]
struct Open {
    run: usize,
    start: usize,
    /// Its nums so far, each added to the eighth that its lane falls in. Ints and counts take the first.
    partial: [Word; 8],
}

impl<'a> Sink<'a> {
    /// The first run starts at lane `start`.
    pub fn new(
        (summand, flag): (Summand, u32),
        (start, ends): (usize, &'a [u32]),
        (sums, strays): (&'a mut [Word], &'a mut Vec<(u32, Word)>),
    ) -> Sink<'a> {
        Sink { summand, flag, ends, sums, strays, open: Open { run: 0, start, partial: [0; 8] } }
    }

    /// The turn's `live` are this sink's.
    #[inline(always)]
    pub(super) fn take<S: Simd>(&mut self, turn: &mut InnerLoop<S>) {
        let (Summand::Ints(place) | Summand::Nums(place)) = self.summand else { return self.count(turn) };
        let values = turn.stride(place);
        while !self.sum(turn, values) {
            std::hint::cold_path();
            let live = std::mem::take(&mut turn.live);
            let lanes = (0..STRIDE).filter(|lane| live[lane / HAND] >> (lane % HAND) & 1 != 0);
            let first = turn.number * STRIDE;
            self.strays.extend(lanes.map(|lane| ((first + lane) as u32, values.get(lane / 8)[lane % 8])));
        }
    }

    /// `false`, and the runs stay where they were, if a sum may not fit.
    #[inline(always)]
    fn sum<S: Simd>(&mut self, turn: &InnerLoop<S>, values: Stride) -> bool {
        match (self.summand, turn.live == [!0; HANDS]) {
            (Summand::Ints(_), true) => self.sum_ints::<S, false>(turn, values),
            (Summand::Ints(_), false) => self.sum_ints::<S, true>(turn, values),
            (_, true) => self.sum_nums(turn, values),
            (_, false) => self.sum_live_nums(turn, values),
        }
    }

    /// Closes each run that ends in this turn, given the total of the turn's lanes before each lane.
    #[inline(always)]
    fn close_runs(&mut self, first: usize, total_before: impl Fn(usize) -> Word) {
        let (mut run, mut closed) = (self.open.run, self.open.partial[0].wrapping_neg());
        for (&end, sum) in self.ends[run..].iter().zip(&mut self.sums[run..]) {
            let end @ ..=STRIDE = end as usize - first else { break };
            let total = total_before(end);
            (*sum, closed, run) = (total.wrapping_sub(closed), total, run + 1);
        }
        (self.open.run, self.open.partial[0]) = (run, total_before(STRIDE).wrapping_sub(closed));
    }

    #[inline(always)]
    fn count<S: Simd>(&mut self, turn: &InnerLoop<S>) {
        let (mut totals, words) = ([0; STRIDE / 64 + 1], bytemuck::cast::<_, [u64; STRIDE / 64]>(turn.live));
        (0..words.len()).for_each(|word| totals[word + 1] = totals[word] + words[word].count_ones());
        self.close_runs(
            turn.number * STRIDE,
            #[inline(always)]
            |lane| {
                (totals[lane / 64] + (words[lane / 64 % words.len()] & !(!0 << (lane % 64))).count_ones())
                    .into()
            },
        );
    }

    /// Ints add in any order, so no loop here depends on a run's length.
    #[inline(always)]
    fn sum_ints<S: Simd, const MASKS: bool>(&mut self, turn: &InnerLoop<S>, values: Stride) -> bool {
        apart!(turn, {
            let InnerLoop { simd, chooser, ahead, subtotals, ref live, .. } = *turn;
            // If the compiler saw that it is 0, it would take two instructions for a blend.
            let zero = u64x8::splat(simd, if MASKS { std::hint::black_box(0) } else { 0 });
            let (mut total, mut bits) = (u64x4::splat(simd, 0), u64x4::splat(simd, 0));
            for (hand, (subtotals, &live)) in subtotals.0[1..].as_chunks::<4>().0.iter().zip(live).enumerate()
            {
                ask(ahead, hand);
                four!(|n| {
                    let ints = u64x8::load_array(simd, values.get(4 * hand + n));
                    let (low, high) =
                        if MASKS { chooser.choose((live, n), ints, zero) } else { ints }.split();
                    (total, bits) = (total + (low + high), bits | low | high);
                    subtotals[n].set(total.to_array())
                });
            }
            // Most sums are of counts, so only a turn with a negative int is looked at again.
            if (bits & SMALL_INT.wrapping_neg()).simd_eq(0).any_false() {
                let mut bits = zero;
                for (hand, &live) in live.iter().enumerate() {
                    four!(|n| {
                        let ints = u64x8::load_array(simd, values.get(4 * hand + n)) + SMALL_INT;
                        bits |= chooser.choose((live, n), ints, zero)
                    });
                }
                if (bits & (2 * SMALL_INT).wrapping_neg()).simd_eq(0).any_false() {
                    return false;
                }
            }
            let bytes: &[u8; STRIDE / 8] = bytemuck::cast_ref(live);
            self.close_runs(
                turn.number * STRIDE,
                #[inline(always)]
                |lane| {
                    let (eight, mut lanes) = (lane / 8 % bytes.len(), lane % 8);
                    let ints = u64x8::load_array(simd, values.get(eight));
                    let (low, high) = if MASKS {
                        lanes = usize::from(bytes[eight]) & !(!0 << lanes);
                        chooser.choose((lanes as u32, 0), ints, zero)
                    } else {
                        ints & first_lanes(simd, lanes)
                    }
                    .split();
                    (u64x4::load_array(simd, subtotals.0[lane / 8].get()) + low + high).reduce_sum()
                },
            );
            true
        })
    }

    #[inline(always)]
    fn sum_live_nums<S: Simd>(&mut self, turn: &InnerLoop<S>, values: Stride) -> bool {
        apart!(turn, {
            let (mut kept, zero) = ([[0; 8]; STRIDE / 8], u64x8::splat(turn.simd, 0));
            for hand in 0..HANDS {
                four!(|n| {
                    let nums = u64x8::load_array(turn.simd, values.get(4 * hand + n));
                    kept[4 * hand + n] = turn.chooser.choose((turn.live[hand], n), nums, zero).to_array()
                });
            }
            self.sum_nums(turn, Stride::Read(&kept))
        })
    }

    /// Turning the eight partial sums round changes no bit of their total, so a run need not start an eight.
    #[inline(always)]
    fn sum_nums<S: Simd>(&mut self, turn: &InnerLoop<S>, values: Stride) -> bool {
        apart!(turn, {
            let (simd, first, Open { mut run, mut start, partial }) =
                (turn.simd, turn.number * STRIDE, self.open);
            let mut partial: f64x8<S> = u64x8::load_array(simd, partial).bitcast();
            // `rest` is what no run has taken of the eight lanes at `at`.
            let (mut at, mut rest, mut all) = (0, u64x8::load_array(simd, values.get(0)), 0.0);
            macro_rules! go_to {
                ($eight:expr) => {
                    if at < $eight {
                        partial += rest.bitcast::<f64x8<S>>();
                        for eight in at + 1..$eight {
                            partial += u64x8::load_array(simd, values.get(eight)).bitcast::<f64x8<S>>();
                        }
                        rest = u64x8::load_array(simd, values.get($eight));
                    }
                };
            }
            for (&end, sum) in self.ends[run..].iter().zip(&mut self.sums[run..]) {
                let lanes @ ..=STRIDE = end as usize - first else { break };
                let eight = (lanes / 8).min(STRIDE / 8 - 1);
                go_to!(eight);
                let taken = first_lanes(simd, lanes - 8 * eight);
                partial += (rest & taken).bitcast::<f64x8<S>>();
                let total = match end as usize - start {
                    FEWEST_IN_VECTORS.. => add_across(partial),
                    _ => add_in_order(partial.to_array(), start),
                };
                (*sum, all, run, start) = (total.to_bits(), all + total, run + 1, end as usize);
                (partial, rest, at) = (f64x8::splat(simd, 0.0), rest & !taken, eight);
            }
            go_to!(STRIDE / 8 - 1);
            partial += rest.bitcast::<f64x8<S>>();
            // With no live lane, there is nothing to leave out.
            let fits = (all + add_across(partial)).is_finite() || turn.live == [0; HANDS];
            if fits {
                self.open = Open { run, start, partial: partial.bitcast::<u64x8<S>>().to_array() };
            }
            fits
        })
    }
}

/// For a run so short that each of its nums has a partial sum to itself.
#[inline(always)]
fn add_in_order(partial: [f64; 8], start: usize) -> f64 {
    let mut sum = 0.0;
    for offset in 0..FEWEST_IN_VECTORS - 1 {
        sum += partial[(start + offset) % 8];
    }
    sum
}
