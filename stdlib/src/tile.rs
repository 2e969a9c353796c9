//! A tile is the run of rows that one instruction works on. Each of its rows is a lane.

use std::ops::{BitAnd, BitOr, Range};

use bytemuck::{Pod, Zeroable};
use fearless_simd::prelude::*;
use fearless_simd::{f64x8, i64x8, mask64x8, u32x8, u64x4, u64x8};
use fief_store::Word;

use crate::Vectors;
use crate::maths::{greater, lesser};
use crate::vectors::dispatch;

/// Long enough that what each tile costs is small beside its lanes, and short enough for the nearer caches.
pub const TILE: usize = 1024;

const MASK_WORDS: usize = TILE / 64;

/// A value for each lane.
#[derive(Clone, Copy, Debug)]
pub enum Lanes<'a> {
    /// The same in every lane.
    One(Word),
    Many(&'a [Word]),
}

impl<'a> Lanes<'a> {
    #[inline(always)]
    pub fn get(self, lane: usize) -> Word {
        match self {
            Lanes::One(word) => word,
            Lanes::Many(words) => words[lane],
        }
    }

    /// The lanes as a slice, for which a single value is spread over `spare`.
    #[inline(always)]
    pub fn spread(self, spare: &'a mut [Word]) -> &'a [Word] {
        match self {
            Lanes::One(word) => {
                spare.fill(word);
                spare
            }
            Lanes::Many(words) => &words[..spare.len()],
        }
    }
}

/// A bit for each lane. Bits past the tile's last lane mean nothing, except in a mask of live lanes,
/// where they are 0.
#[derive(Clone, Copy, Debug, Default, Eq, Pod, Zeroable)]
#[repr(transparent)]
pub struct Mask(pub [u64; MASK_WORDS]);

impl Mask {
    pub const NONE: Mask = Mask([0; MASK_WORDS]);
    pub const ALL: Mask = Mask([!0; MASK_WORDS]);

    #[inline]
    pub fn splat(set: bool) -> Mask {
        Mask([u64::from(set).wrapping_neg(); MASK_WORDS])
    }

    /// The first `lanes` lanes.
    #[inline]
    pub fn first(lanes: usize) -> Mask {
        static PREFIXES: [Mask; TILE + 1] = {
            let mut masks = [Mask::NONE; TILE + 1];
            let mut lane = 0;
            while lane < TILE {
                masks[lane + 1] = masks[lane];
                masks[lane + 1].0[lane / 64] |= 1 << (lane % 64);
                lane += 1;
            }
            masks
        };
        PREFIXES[lanes.min(TILE)]
    }

    /// The bits of a longer set, from `start` on.
    #[inline(always)]
    pub fn window(bits: &[u64], start: usize) -> Mask {
        if let Some(words) = bits.get(start / 64..).and_then(<[u64]>::first_chunk)
            && start.is_multiple_of(64)
        {
            return Mask(*words);
        }
        let word = |index: usize| u128::from(bits.get(start / 64 + index).copied().unwrap_or(0));
        Mask(std::array::from_fn(|index| ((word(index + 1) << 64 | word(index)) >> (start % 64)) as u64))
    }

    #[inline]
    pub fn from_fn(lanes: usize, mut test: impl FnMut(usize) -> bool) -> Mask {
        let mut mask = Mask::NONE;
        for (word, first) in mask.0.iter_mut().zip((0..lanes).step_by(64)) {
            *word = (first..lanes.min(first + 64))
                .fold(0, |bits, lane| bits | u64::from(test(lane)) << (lane % 64));
        }
        mask
    }

    #[inline(always)]
    pub fn get(&self, lane: usize) -> bool {
        self.0[lane / 64] >> (lane % 64) & 1 != 0
    }

    #[inline(always)]
    pub fn set(&mut self, lane: usize, value: bool) {
        let word = &mut self.0[lane / 64];
        *word = *word & !(1 << (lane % 64)) | u64::from(value) << (lane % 64);
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.0.iter().fold(0, |any, word| any | word) == 0
    }

    #[inline(always)]
    pub fn count(&self) -> usize {
        self.0.iter().map(|word| word.count_ones() as usize).sum()
    }

    /// Counts no further than it must.
    #[inline]
    pub fn has_at_least(&self, lanes: usize) -> bool {
        let mut count = 0;
        self.0.iter().any(|word| {
            count += word.count_ones() as usize;
            count >= lanes
        })
    }

    #[inline(always)]
    pub fn without(self, other: Mask) -> Mask {
        Mask(std::array::from_fn(|word| self.0[word] & !other.0[word]))
    }

    /// The set lanes, in order.
    #[inline]
    pub fn lanes(&self) -> SetLanes<'_> {
        self.lanes_in(0..TILE)
    }

    #[inline]
    pub fn lanes_in(&self, range: Range<usize>) -> SetLanes<'_> {
        let word = range.start / 64;
        let bits = self.0.get(word).map_or(0, |bits| bits & !0 << (range.start % 64));
        SetLanes { mask: self, word, bits, end: range.end }
    }

    #[inline(always)]
    pub fn count_in(&self, range: Range<usize>) -> usize {
        let below =
            |lane: usize| self.0.get(lane / 64).map_or(0, |w| (w & !(!0 << (lane % 64))).count_ones());
        let whole: u32 = self.0[range.start / 64..range.end / 64].iter().map(|w| w.count_ones()).sum();
        (whole + below(range.end) - below(range.start)) as usize
    }
}

/// Spelt out, since the derived one calls `memcmp`.
impl PartialEq for Mask {
    #[inline(always)]
    fn eq(&self, other: &Mask) -> bool {
        self.0.iter().zip(&other.0).fold(0, |differences, (a, b)| differences | a ^ b) == 0
    }
}

impl BitAnd for Mask {
    type Output = Mask;
    #[inline(always)]
    fn bitand(self, other: Mask) -> Mask {
        Mask(std::array::from_fn(|word| self.0[word] & other.0[word]))
    }
}

impl BitOr for Mask {
    type Output = Mask;
    #[inline(always)]
    fn bitor(self, other: Mask) -> Mask {
        Mask(std::array::from_fn(|word| self.0[word] | other.0[word]))
    }
}

pub struct SetLanes<'a> {
    mask: &'a Mask,
    word: usize,
    bits: u64,
    end: usize,
}

impl Iterator for SetLanes<'_> {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        while self.bits == 0 {
            self.word += 1;
            if self.word * 64 >= self.end {
                return None;
            }
            self.bits = self.mask.0[self.word];
        }
        let lane = self.word * 64 + self.bits.trailing_zeros() as usize;
        self.bits &= self.bits - 1;
        (lane < self.end).then_some(lane)
    }
}

/// The lanes in which `test` holds of a pair of slices. Written so that it vectorises.
#[inline(always)]
pub fn pack<A: Copy, B: Copy>(left: &[A], right: &[B], test: impl Fn(A, B) -> bool) -> Mask {
    let mut mask = Mask::NONE;
    for ((bits, left), right) in mask.0.iter_mut().zip(left.chunks(64)).zip(right.chunks(64)) {
        // Gathered apart from the mask: a store on each lane would keep the loop from vectorising.
        *bits = (left.iter().zip(right).zip(&LANE_BITS))
            .fold(0, |bits, ((&a, &b), &bit)| bits | Word::from(test(a, b)).wrapping_neg() & bit);
    }
    mask
}

/// Lanes in runs of 64, one for each word of a mask, so that one loop serves a single value and a slice.
pub(crate) struct Runs<'a> {
    lanes: Lanes<'a>,
    repeated: [Word; 64],
}

impl<'a> Runs<'a> {
    #[inline(always)]
    pub fn new(lanes: Lanes<'a>) -> Self {
        Runs { lanes, repeated: [if let Lanes::One(word) = lanes { word } else { 0 }; 64] }
    }

    #[inline(always)]
    pub fn get(&self, run: usize) -> &[Word] {
        match self.lanes {
            Lanes::One(_) => &self.repeated,
            Lanes::Many(words) => &words[run * 64..],
        }
    }
}

/// Each lane's bit of a mask's word.
const LANE_BITS: [u64; 64] = {
    let mut bits = [0; 64];
    let mut lane = 0;
    while lane < 64 {
        bits[lane] = 1 << lane;
        lane += 1;
    }
    bits
};

#[inline(always)]
fn widen_bit(bits: u64, bit: u64) -> Word {
    Word::from(bits & bit != 0).wrapping_neg()
}

/// Sets each lane of `out` from what it holds, from `values`, and from its bit of the mask, given as
/// all ones or all zeros. Where the bit is 0, `pick` must give what the lane holds.
#[inline(always)]
pub fn merge<T: Copy>(out: &mut [T], values: Lanes, mask: &Mask, mut pick: impl FnMut(T, Word, Word) -> T) {
    let values = Runs::new(values);
    for (run, (out, bits)) in out.chunks_mut(64).zip(mask.0).enumerate() {
        if bits == !0 {
            for (out, &value) in out.iter_mut().zip(values.get(run)) {
                *out = pick(*out, value, !0);
            }
        } else if bits != 0 {
            for ((out, &value), &bit) in out.iter_mut().zip(values.get(run)).zip(&LANE_BITS) {
                *out = pick(*out, value, widen_bit(bits, bit));
            }
        }
    }
}

/// Sets the bytes of `out` whose bit of the mask is set, eight at a time.
#[inline(always)]
pub fn merge_bytes(out: &mut [u8], new: &[u8; TILE], mask: &Mask) {
    static WIDENED: [u64; 256] = {
        let (mut widened, mut bit) = ([0; 256], 0);
        while bit < 8 * 256 {
            widened[bit / 8] |= ((bit / 8) >> (bit % 8) & 1) as u64 * (0xff << (8 * (bit % 8)));
            bit += 1;
        }
        widened
    };
    let (eights, rest) = out.as_chunks_mut();
    for ((out, new), &bits) in eights.iter_mut().zip(new.as_chunks().0).zip(bytemuck::bytes_of(mask)) {
        *out = blend(Word::from_le_bytes(*out), Word::from_le_bytes(*new), WIDENED[usize::from(bits)])
            .to_le_bytes();
    }
    for (lane, out) in (8 * eights.len()..).zip(rest).filter(|&(lane, _)| mask.get(lane)) {
        *out = new[lane];
    }
}

/// Picks between two vectors by the bits of 32 lanes.
#[derive(Clone, Copy)]
pub(crate) struct Chooser<S: Simd> {
    /// AVX2's blend looks at the sign alone. These shifts move the bits of the last four lanes there.
    to_sign: u64x4<S>,
}

impl<S: Simd> Chooser<S> {
    #[inline(always)]
    pub fn new(simd: S) -> Self {
        // If the compiler saw them, it would load other shifts for each vector, and loads are scarce.
        let to_sign = if S::u64s::LEN == 4 { std::hint::black_box(&[35, 34, 33, 32]) } else { &[0; 4] };
        Chooser { to_sign: u64x4::load_array_ref(simd, to_sign) }
    }

    /// `yes` where the bit is set and `no` elsewhere, for one of the four eights of lanes that `bits` covers.
    #[inline(always)]
    pub fn choose(self, (bits, eight): (u32, usize), yes: u64x8<S>, no: u64x8<S>) -> u64x8<S> {
        let simd = self.to_sign.simd;
        if S::u64s::LEN != 4 {
            return mask64x8::from_bitmask(simd, u64::from(bits >> (8 * eight))).select(yes, no);
        }
        let (last, before) =
            (u32x8::splat(simd, bits).bitcast::<u64x4<S>>() << self.to_sign, 24 - 8 * eight as u32);
        let is_set = (last << (before + 4)).combine(last << before).bitcast::<i64x8<S>>().simd_lt(0);
        is_set.select(yes.bitcast::<f64x8<S>>(), no.bitcast()).bitcast()
    }
}

/// Works out `$body` with `$lanes` as an iterator over eights of lanes, once for a single value and once for a slice.
macro_rules! with_eights {
    ($lanes:ident, $body:expr) => {
        match $lanes {
            Lanes::One(word) => {
                let eight = [word; 8];
                let $lanes = std::iter::repeat(&eight);
                $body
            }
            Lanes::Many(words) => {
                let $lanes = words.as_chunks::<8>().0.iter();
                $body
            }
        }
    };
}

/// Fills `out` with `yes` where the mask is set, and `no` elsewhere.
pub fn select(vectors: Vectors, out: &mut [Word], mask: &Mask, yes: Lanes, no: Lanes) {
    let (eights, rest) = out.as_chunks_mut();
    let words = mask.0.map(u64::to_le_bytes);
    let bytes = words.as_flattened();
    dispatch!(vectors, simd => {
    with_eights!(yes, with_eights!(no, {
                for (((out, &bits), yes), no) in eights.iter_mut().zip(bytes).zip(yes).zip(no) {
                    let (yes, no) = (u64x8::load_array_ref(simd, yes), u64x8::load_array_ref(simd, no));
                    mask64x8::from_bitmask(simd, bits.into()).select(yes, no).store_array(out);
                }
            }))
        });
    for (lane, out) in (8 * eights.len()..).zip(rest) {
        *out = if mask.get(lane) { yes } else { no }.get(lane);
    }
}

/// Replaces the lanes of `out` whose bit of the mask is set.
pub fn overwrite(vectors: Vectors, out: &mut [Word], mask: &Mask, values: Lanes) {
    let (eights, rest) = out.as_chunks_mut();
    let words = mask.0.map(u64::to_le_bytes);
    dispatch!(vectors, simd => with_eights!(values, {
        for ((out, &bits), new) in eights.iter_mut().zip(words.as_flattened()).zip(values) {
            let (new, old) = (u64x8::load_array_ref(simd, new), u64x8::load_array_ref(simd, out));
            mask64x8::from_bitmask(simd, bits.into()).select(new, old).store_array(out);
        }
    }));
    for (lane, out) in (8 * eights.len()..).zip(rest).filter(|&(lane, _)| mask.get(lane)) {
        *out = values.get(lane);
    }
}

/// As [`overwrite`], with nums that are held to a range. Those that are not finite are left out, and it says
/// whether there was none.
pub fn overwrite_nums(
    vectors: Vectors,
    out: &mut [Word],
    mask: &Mask,
    values: Lanes,
    (low, high): (f64, f64),
) -> bool {
    let (eights, rest) = out.as_chunks_mut();
    let words = mask.0.map(u64::to_le_bytes);
    let mut is_whole = dispatch!(vectors, simd => with_eights!(values, {
        let (low, high) = (f64x8::splat(simd, low), f64x8::splat(simd, high));
        let mut refused = mask64x8::splat(simd, false);
        for ((out, &bits), new) in eights.iter_mut().zip(words.as_flattened()).zip(values) {
            let new = u64x8::load_array_ref(simd, new).bitcast::<f64x8<_>>();
            let (chosen, is_finite) = (mask64x8::from_bitmask(simd, bits.into()), new.abs().simd_lt(f64::INFINITY));
            refused |= chosen & !is_finite;
            let new = low.simd_gt(new).select(low, new);
            let new = high.simd_lt(new).select(high, new).bitcast();
            (chosen & is_finite).select(new, u64x8::load_array_ref(simd, out)).store_array(out);
        }
        !refused.any_true()
    }));
    for (lane, out) in (8 * eights.len()..).zip(rest).filter(|&(lane, _)| mask.get(lane)) {
        match f64::from_bits(values.get(lane)) {
            new if new.is_finite() => *out = lesser(greater(new, low), high).to_bits(),
            _ => is_whole = false,
        }
    }
    is_whole
}

/// `new` where `chosen` is all ones, and `old` where it is all zeros.
#[inline(always)]
pub fn blend(old: Word, new: Word, chosen: Word) -> Word {
    old & !chosen | new & chosen
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_of_a_mask_agree_with_its_single_bits() {
        let mask = Mask::from_fn(TILE, |lane| lane % 7 == 0 || (130..200).contains(&lane));
        for range in [0..0, 0..1, 5..64, 63..65, 64..128, 100..TILE, 511..TILE, TILE..TILE] {
            let expected: Vec<usize> = range.clone().filter(|&lane| mask.get(lane)).collect();
            assert_eq!(mask.lanes_in(range.clone()).collect::<Vec<_>>(), expected);
            assert_eq!(mask.count_in(range), expected.len());
        }
    }

    #[test]
    fn a_window_starts_at_any_bit_and_is_empty_past_the_end() {
        let window = Mask::window(&[1 << 63 | 1, 0b10], 63);
        assert_eq!(window.lanes().collect::<Vec<_>>(), [0, 2]);
        assert_eq!(Mask::first(65).count(), 65);
    }
}
