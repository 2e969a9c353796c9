//! Work on a tile that is cut into runs of lanes, such as the groups of a table.
//!
//! A tile's runs are given by where each ends. The first starts at lane 0.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{dispatch, f64x8, u64x8};
use fief_store::Word;

use crate::Vectors;
use crate::prefetch::Stream;
use crate::tile::{Mask, TILE, choose};

/// [`spread`] may write this many lanes past the last run.
pub const OVERSHOOT: usize = 8;

/// A shorter run is summed from 0, one lane after another.
const FEWEST_IN_VECTORS: usize = 8;

/// Fills each run with its value.
pub fn spread(vectors: Vectors, out: &mut [Word], ends: &[u16], values: &[Word]) {
    dispatch!(vectors.0, simd => {
        let mut start = 0;
        for (&end, &value) in ends.iter().zip(values) {
            let (end, value) = (usize::from(end), u64x8::splat(simd, value));
            for eight in out[start..end + OVERSHOOT - 1].as_chunks_mut().0 {
                value.store_array(eight);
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

/// Works out `$body` with each run's lanes, in a copy of the loop for each kind of tile.
macro_rules! each_run {
    ($runs:expr, $sums:expr, $simd:ident, |$run:ident, $sum:ident| $body:expr) => {{
        let mut bytes = [0; TILE / 8 + 8];
        if let Some(taken) = $runs.taken {
            bytes[..TILE / 8].copy_from_slice(taken.0.map(u64::to_le_bytes).as_flattened());
        }
        match ($runs.taken.is_some(), $runs.is_column) {
            (true, _) => each_run!(@loop $runs, $sums, $simd, Some(&bytes), $runs.is_column, |$run, $sum| $body),
            (false, true) => each_run!(@loop $runs, $sums, $simd, None, true, |$run, $sum| $body),
            (false, false) => each_run!(@loop $runs, $sums, $simd, None, false, |$run, $sum| $body),
        }
    }};
    (@loop $runs:expr, $sums:expr, $simd:ident, $taken:expr, $is_column:expr, |$run:ident, $sum:ident| $body:expr) => {{
        let mut first = 0;
        for (&end, $sum) in $runs.ends.iter().zip($sums.iter_mut()) {
            let words = &$runs.words[first..end.into()];
            let $run = Run { simd: $simd, words, first, taken: $taken, is_column: $is_column };
            first = end.into();
            $body
        }
    }};
}

impl Runs<'_> {
    /// `false` if one of the ints is so large that a sum may have wrapped round.
    pub fn sum_ints(self, vectors: Vectors, sums: &mut [Word]) -> bool {
        /// A tile of ints this near 0 cannot overflow.
        const SMALL: Word = 1 << 52;
        dispatch!(vectors.0, simd => {
            let (mut bits, mut bits_in_eights) = (0, u64x8::splat(simd, 0));
            each_run!(self, sums, simd, |run, sum| if run.words.len() < FEWEST_IN_VECTORS {
                *sum = 0;
                for word in run.one_by_one() {
                    *sum = sum.wrapping_add(word);
                    bits |= word;
                }
            } else {
                let mut eight_sums = u64x8::splat(simd, 0);
                run.each_eight(#[inline(always)] |eight| {
                    eight_sums += eight;
                    bits_in_eights |= eight;
                });
                *sum = eight_sums.reduce_sum();
            });
            // Most sums are of counts, so only a tile with a negative int is looked at again.
            bits_in_eights.to_array().iter().fold(bits, |all, bits| all | bits) < SMALL
                || self.words.iter().fold(0, |all, word| all | word.wrapping_add(SMALL)) < 2 * SMALL
        })
    }

    /// The exact sum of some lanes, however large the ints.
    pub fn sum_large_ints(self, lanes: Range<usize>) -> i128 {
        let taken = self.taken.unwrap_or(&Mask::ALL).lanes_in(lanes);
        taken.map(|lane| i128::from(self.words[lane] as i64)).sum()
    }

    /// The order of a run's additions depends on its length alone.
    pub fn sum_nums(self, vectors: Vectors, sums: &mut [Word]) {
        dispatch!(vectors.0, simd => each_run!(self, sums, simd, |run, sum| if run.words.len() < FEWEST_IN_VECTORS {
            *sum = run.one_by_one().fold(0.0, |sum, word| sum + f64::from_bits(word)).to_bits();
        } else {
            let mut eight_sums = f64x8::splat(simd, 0.0);
            run.each_eight(#[inline(always)] |eight| eight_sums += eight.bitcast::<f64x8<_>>());
            let (low, high) = eight_sums.split();
            let (low, high) = (low + high).split();
            let two_sums = low + high;
            *sum = (two_sums[0] + two_sums[1]).to_bits();
        }));
    }
}

/// One run. A lane that is not taken reads as 0.
struct Run<'a, S> {
    simd: S,
    words: &'a [Word],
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
    fn one_by_one(&self) -> impl Iterator<Item = Word> {
        let taken = self.taken_from(0);
        self.words
            .iter()
            .enumerate()
            .map(move |(lane, word)| word & Word::from(taken >> lane & 1).wrapping_neg())
    }

    /// For a run of at least eight lanes. The last vector has zeros where it overlaps the one before.
    #[inline(always)]
    fn each_eight(&self, mut visit: impl FnMut(u64x8<S>)) {
        let (simd, (eights, rest), stream) = (self.simd, self.words.as_chunks(), Stream::of(self.words));
        let (zero, last) = (u64x8::splat(simd, 0), self.words.len() - 8);
        macro_rules! take {
            ($eight:expr, $lane:expr, $bits:expr, $n:expr) => {{
                if self.is_column {
                    stream.reach($lane + 8 * $n);
                }
                let eight = u64x8::load_array_ref(simd, $eight);
                visit(if self.taken.is_some() { choose(simd, ($bits, $n), eight, zero) } else { eight });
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
        let kept = self.taken_from(last) & 0xff00 >> rest.len();
        visit(choose(simd, (kept, 0), u64x8::from_slice(simd, &self.words[last..]), zero));
    }
}
