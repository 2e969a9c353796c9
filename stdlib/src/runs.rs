//! Work on a tile that is cut into runs of lanes, such as the groups of a table.
//!
//! A tile's runs are given by where each ends. The first starts at lane 0.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{f64x8, u64x4, u64x8};
use fief_store::Word;

use crate::Vectors;
use crate::prefetch::Stream;
use crate::tile::{Chooser, Mask, TILE};
use crate::vectors::dispatch;

/// [`spread`] may write this many lanes past the last run.
pub const OVERSHOOT: usize = 24;

/// A shorter run is summed from 0, one lane after another.
pub const FEWEST_IN_VECTORS: usize = 8;

/// A tile of ints this near 0 cannot overflow.
pub(crate) const SMALL_INT: Word = 1 << 52;

/// Fills each run with its value.
pub fn spread(vectors: Vectors, out: &mut [Word; TILE + OVERSHOOT], ends: &[u16], values: &[Word]) {
    dispatch!(vectors, simd => {
        let mut start = 0;
        for (&end, &value) in ends.iter().zip(values) {
            let (end, value) = (usize::from(end).min(TILE), u64x8::splat(simd, value));
            while start < end {
                let lanes: &mut [Word; OVERSHOOT] = out[start..].first_chunk_mut().expect("there is room");
                lanes.as_chunks_mut().0.iter_mut().for_each(|eight| value.store_array(eight));
                start += OVERSHOOT;
            }
            start = end;
        }
    });
}

/// Numbers to be summed run by run.
#[derive(Clone, Copy)]
pub struct Runs<'a> {
    pub words: &'a [Word],
    pub ends: &'a [u16],
    /// The lanes that count, unless all do.
    pub taken: Option<&'a Mask>,
    /// Whether the words are read in place, so that those after them are worth asking for.
    pub is_column: bool,
}

/// Room for the sums of ints up to each eighth lane. The first is never written, and stays 0.
#[repr(align(32))]
pub struct Subtotals([[Word; 4]; TILE / 8 + 8]);

impl Default for Subtotals {
    fn default() -> Self {
        Subtotals([[0; _]; _])
    }
}

impl Runs<'_> {
    /// `false` if one of the ints is so large that a sum may have wrapped round.
    pub fn sum_ints(self, vectors: Vectors, subtotals: &mut Subtotals, sums: &mut [Word]) -> bool {
        dispatch!(vectors, simd => {
            let bits = match self.taken {
                Some(taken) => self.sum_by_subtotals(simd, Some(taken), subtotals, sums),
                None if let [end] = *self.ends => sum_all(simd, &self.words[..end.into()], &mut sums[0]),
                None => self.sum_by_subtotals(simd, None, subtotals, sums),
            };
            // Most sums are of counts, so only a tile with a negative int is looked at again.
            bits < SMALL_INT
                || self.words.iter().fold(0, |all, word| all | word.wrapping_add(SMALL_INT)) < 2 * SMALL_INT
        })
    }

    /// Ints add in any order, so a run's sum is the difference of two running totals, and no loop depends on
    /// its length. Gives all the ints' bits together.
    #[inline(always)]
    fn sum_by_subtotals<S: Simd>(
        self,
        simd: S,
        taken: Option<&Mask>,
        Subtotals(subtotals): &mut Subtotals,
        sums: &mut [Word],
    ) -> Word {
        let (hands, rest) = self.words[..self.words.len().min(TILE)].as_chunks::<32>();
        let mut last = [0; 32];
        last[..rest.len()].copy_from_slice(rest);
        let (chooser, zero, stream) = (Chooser::new(simd), u64x8::splat(simd, 0), Stream::of(self.words));
        let taken = taken.map(bytemuck::cast_ref::<_, [u32; TILE / 32]>);
        let (mut total, mut all_bits) = (u64x4::splat(simd, 0), u64x4::splat(simd, 0));
        macro_rules! add_hand {
            ($hand:expr, $words:expr, $($n:literal)*) => {
                let bits = taken.map(|taken| taken[$hand % (TILE / 32)]);
                $(
                    stream.reach(32 * $hand + 8 * $n);
                    let mut eight = u64x8::load_array_ref(simd, &$words.as_chunks().0[$n]);
                    if let Some(bits) = bits {
                        eight = chooser.choose((bits, $n), eight, zero);
                    }
                    let (low, high) = eight.split();
                    (total, all_bits) = (total + (low + high), all_bits | low | high);
                    total.store_array(&mut subtotals[4 * $hand.min(TILE / 32) + $n + 1]);
                )*
            };
        }
        for (hand, words) in hands.iter().enumerate() {
            add_hand!(hand, words, 0 1 2 3);
        }
        add_hand!(hands.len(), last, 0 1 2 3);

        let (eights, mut before) = (hands.as_flattened().as_chunks::<8>().0, 0);
        let taken = taken.map(bytemuck::cast_ref::<_, [u8; TILE / 8]>);
        for (&end, sum) in self.ends.iter().zip(sums) {
            let (eighth, lanes) = (usize::from(end / 8), end % 8);
            let eight = eights.get(eighth).unwrap_or(&last.as_chunks().0[eighth % 4]);
            let kept = taken.map_or(!0, |taken| taken[eighth % (TILE / 8)].into()) & !(!0 << lanes);
            let (low, high) = chooser.choose((kept, 0), u64x8::load_array_ref(simd, eight), zero).split();
            let so_far = (u64x4::load_array_ref(simd, &subtotals[eighth]) + low + high).reduce_sum();
            *sum = so_far.wrapping_sub(std::mem::replace(&mut before, so_far));
        }
        all_bits.to_array().into_iter().fold(0, |all, bits| all | bits)
    }

    /// The exact sum of some lanes, however large the ints.
    pub fn sum_large_ints(self, lanes: Range<usize>) -> i128 {
        let taken = self.taken.unwrap_or(&Mask::ALL).lanes_in(lanes);
        taken.map(|lane| i128::from(self.words[lane] as i64)).sum()
    }

    /// The order of a run's additions depends on its length alone.
    pub fn sum_nums(self, vectors: Vectors, sums: &mut [Word]) {
        dispatch!(vectors, simd => match (self.taken, self.is_column) {
            (Some(taken), _) => {
                let mut bytes = [0; TILE / 8 + 8];
                bytes[..TILE / 8].copy_from_slice(bytemuck::bytes_of(taken));
                self.sum_each_run(simd, Some(&bytes), self.is_column, sums)
            }
            (None, true) => self.sum_each_run(simd, None, true, sums),
            (None, false) => self.sum_each_run(simd, None, false, sums),
        });
    }

    #[inline(always)]
    fn sum_each_run<S: Simd>(
        self,
        simd: S,
        taken: Option<&[u8; TILE / 8 + 8]>,
        is_column: bool,
        sums: &mut [Word],
    ) {
        let (mut first, chooser) = (0, Chooser::new(simd));
        for (&end, sum) in self.ends.iter().zip(sums) {
            let (words, later) = (&self.words[first..end.into()], &self.words[first..]);
            let run = Run { simd, chooser, words, later, first, taken, is_column };
            *sum = if run.words.len() < FEWEST_IN_VECTORS { run.one_by_one() } else { run.in_eights() }
                .to_bits();
            first = end.into();
        }
    }
}

/// Gives all the ints' bits together.
#[inline(always)]
fn sum_all<S: Simd>(simd: S, ints: &[Word], sum: &mut Word) -> Word {
    let ((hands, rest), stream) = (ints.as_chunks::<32>(), Stream::of(ints));
    let (mut sums, mut bits) = (u64x8::splat(simd, 0), u64x8::splat(simd, 0));
    for (hand, ints) in hands.iter().enumerate() {
        for (n, eight) in ints.as_chunks().0.iter().enumerate() {
            stream.reach(32 * hand + 8 * n);
            let eight = u64x8::load_array_ref(simd, eight);
            (sums, bits) = (sums + eight, bits | eight);
        }
    }
    *sum = rest.iter().fold(sums.reduce_sum(), |sum, &int| sum.wrapping_add(int));
    bits.to_array().iter().chain(rest).fold(0, |all, bits| all | bits)
}

/// One run of nums. A lane that is not taken reads as 0.
struct Run<'a, S: Simd> {
    simd: S,
    chooser: Chooser<S>,
    words: &'a [Word],
    /// The same, and those of the runs after it.
    later: &'a [Word],
    first: usize,
    taken: Option<&'a [u8; TILE / 8 + 8]>,
    is_column: bool,
}

impl<S: Simd> Run<'_, S> {
    /// A bit for each of the 32 lanes from this one of the run's.
    #[inline(always)]
    fn taken_from(&self, offset: usize) -> u32 {
        let lane = (self.first + offset) % TILE;
        let bytes = self.taken.and_then(|bytes| bytes[lane / 8..].first_chunk());
        bytes.map_or(!0, |&bytes| (u64::from_le_bytes(bytes) >> (lane % 8)) as u32)
    }

    #[inline(always)]
    fn one_by_one(&self) -> f64 {
        let taken = self.taken_from(0);
        let kept = |(lane, word): (usize, &Word)| word & Word::from(taken >> lane & 1).wrapping_neg();
        self.words.iter().enumerate().map(kept).fold(0.0, |sum, word| sum + f64::from_bits(word))
    }

    /// Every eighth num goes to one partial sum.
    #[inline(always)]
    fn in_eights(&self) -> f64 {
        let (simd, (eights, rest), stream) = (self.simd, self.words.as_chunks(), Stream::of(self.words));
        let (zero, last, mut sums) = (u64x8::splat(simd, 0), 8 * eights.len(), f64x8::splat(simd, 0.0));
        macro_rules! take {
            ($eight:expr, $lane:expr, $bits:expr, $n:expr) => {{
                if self.is_column {
                    stream.reach($lane + 8 * $n);
                }
                let eight = u64x8::load_array_ref(simd, $eight);
                let eight =
                    if self.taken.is_some() { self.chooser.choose(($bits, $n), eight, zero) } else { eight };
                sums += eight.bitcast::<f64x8<S>>();
            }};
        }
        let (hands, eights) = eights.as_chunks::<4>();
        for (hand, [a, b, c, d]) in hands.iter().enumerate() {
            let (lane, bits) = (32 * hand, self.taken_from(32 * hand));
            take!(a, lane, bits, 0);
            take!(b, lane, bits, 1);
            take!(c, lane, bits, 2);
            take!(d, lane, bits, 3);
        }
        for (n, eight) in eights.iter().enumerate() {
            let lane = 32 * hands.len() + 8 * n;
            take!(eight, lane, self.taken_from(lane), 0);
        }
        if self.is_column {
            stream.reach(self.words.len());
        }
        let eight = self.later[last..].first_chunk().copied();
        let eight = eight.unwrap_or_else(|| std::array::from_fn(|lane| rest.get(lane).copied().unwrap_or(0)));
        let kept = self.taken_from(last) & !(!0 << rest.len());
        add_across(
            sums + self.chooser.choose((kept, 0), u64x8::load_array(simd, eight), zero).bitcast::<f64x8<S>>(),
        )
    }
}

/// Adds opposite lanes first, so the total is the same however they are turned round.
#[inline(always)]
pub(crate) fn add_across<S: Simd>(sums: f64x8<S>) -> f64 {
    let (low, high) = sums.split();
    let (low, high) = (low + high).split();
    (low + high)[0] + (low + high)[1]
}
