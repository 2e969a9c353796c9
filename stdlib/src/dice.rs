//! The dice. Saves and goldens depend on every bit of this file's results, so they never change.
//!
//! A roll is a hash of two words. The *key* is the same for a whole column: the seed, the date and the place
//! in the script. The *roller* is the same for a whole day: the try, the entity and the members of the
//! enclosing loops. Both are well mixed beforehand, so joining them takes only two 32-bit multiplications,
//! many lanes at a time, which is what a day of many rare events spends its time on.

use fearless_simd::prelude::*;
use fearless_simd::u32x16;

use crate::Vectors;
use crate::arithmetic::rank;
use crate::vectors::dispatch;

// Generated code spells out the same hash with these.
pub const MIXERS: [u64; 2] = [0xbf58_476d_1ce4_e5b9, 0x94d0_49bb_1331_11eb];
pub const INCREMENT: u64 = 0x9e37_79b9_7f4a_7c15;
pub const HIGH_MULTIPLIERS: [u32; 2] = [0x21f0_aaad, 0x735a_2d97];
pub const LOW_MULTIPLIERS: [u32; 2] = [0x7feb_352d, 0x846c_a68b];

/// The finaliser of SplitMix64.
#[inline(always)]
fn mix(x: u64) -> u64 {
    let x = (x ^ x >> 30).wrapping_mul(MIXERS[0]);
    let x = (x ^ x >> 27).wrapping_mul(MIXERS[1]);
    x ^ x >> 31
}

/// Adds one more part to a hash. A chain of parts starts from 0.
#[inline(always)]
pub fn fold(hash: u64, part: u64) -> u64 {
    mix((hash.rotate_left(32) ^ part).wrapping_add(INCREMENT))
}

/// What a key, an enum member or a text counts as.
pub fn of_name(name: &str) -> u64 {
    twox_hash::XxHash3_64::oneshot(name.as_bytes())
}

/// What a relation's row counts as, given what its ends do.
pub fn of_pair(from: u64, to: u64, symmetric: bool) -> u64 {
    if symmetric && to < from { fold(fold(0, to), from) } else { fold(fold(0, from), to) }
}

/// Names what rolls, as in `["rule", "Pop", "growth"]`. Fold in the roll's place to get its site.
pub fn of_body(names: &[&str]) -> u64 {
    names.iter().fold(0, |hash, name| fold(hash, of_name(name)))
}

/// Fold in a site to get a key.
pub fn of_day(seed: u64, date: u64) -> u64 {
    fold(fold(0, seed), date)
}

#[inline(always)]
fn join(first: u32, second: u32, multipliers: [u32; 2]) -> u32 {
    let x = (first ^ first >> 16).wrapping_mul(multipliers[0]) ^ second;
    (x ^ x >> 15).wrapping_mul(multipliers[1])
}

#[inline(always)]
pub(crate) fn halves(word: u64) -> [u32; 2] {
    [word as u32, (word >> 32) as u32]
}

/// The high half of a roll. [`Rollers::prefilter`] works out the same for many at once.
#[inline(always)]
fn high_roll(key: [u32; 2], roller: [u32; 2]) -> u32 {
    join(roller[0].wrapping_add(key[0]), roller[1] ^ key[1], HIGH_MULTIPLIERS)
}

#[inline(always)]
pub fn roll(key: u64, roller: u64) -> u64 {
    let (key, roller) = (halves(key), halves(roller));
    let low = join(roller[1].wrapping_add(key[1]), roller[0] ^ key[0], LOW_MULTIPLIERS);
    u64::from(high_roll(key, roller)) << 32 | u64::from(low)
}

/// A roll as a number with 0 <= r < 1.
#[inline(always)]
pub fn unit(roll: u64) -> f64 {
    f64::from_bits(1.0_f64.to_bits() | roll >> 12) - 1.0
}

/// A roll as a number with 0 < r < 1.
fn open_unit(roll: u64) -> f64 {
    unit(roll) + f64::EPSILON / 2.0
}

/// A candidate's score in a weighted draw, where the highest wins. The weight is above 0.
pub fn score(roll: u64, weight: f64) -> i64 {
    rank(libm::log(open_unit(roll)) / weight)
}

/// The rollers of a run of entities, laid out for rolling many chances.
#[repr(C, align(64))]
pub struct Rollers {
    low: [u32; Rollers::MOST],
    high: [u32; Rollers::MOST],
    /// The high halves of the last rolls.
    rolls: [[u32; 64]; Rollers::MOST / 64],
    len: usize,
}

impl Rollers {
    pub const MOST: usize = 2048;

    /// Folds each of the first `len` identities into a hash.
    pub fn new(vectors: Vectors, hash: u64, identities: &[u64; Rollers::MOST], len: usize) -> Rollers {
        let mut rollers = Rollers { low: [0; _], high: [0; _], rolls: [[0; _]; _], len };
        vectors.run(
            #[inline(always)]
            || {
                for ((low, high), &identity) in
                    rollers.low.iter_mut().zip(&mut rollers.high).zip(&identities[..len])
                {
                    [*low, *high] = halves(fold(hash, identity));
                }
            },
        );
        rollers
    }

    /// Gives `found` the position of each roller for which `chance` may come up, and of next to no others.
    pub fn prefilter(&mut self, vectors: Vectors, key: u64, chance: f64, found: &mut dyn FnMut(usize)) {
        let (key, bound, runs) = (halves(key), (chance * 4_294_967_296.0) as u32, self.len.div_ceil(64));
        // Hits are looked at afterwards, so that the rolling has no branch to mispredict.
        dispatch!(vectors, simd => {
            let (mut runs_hit, bound) = (0_u32, u32x16::splat(simd, bound));
            let ([to_add, to_flip], Rollers { low, high, rolls, len }) = (key.map(|half| u32x16::splat(simd, half)), self);
            for run in 0..runs.min(rolls.len()) {
                let (rolls, low, high) = (&mut rolls[run], &low.as_chunks::<64>().0[run], &high.as_chunks::<64>().0[run]);
                let mut least = u32x16::splat(simd, u32::MAX);
                for first in [0, 16, 32, 48] {
                    let x = u32x16::from_slice(simd, &low[first..first + 16]) + to_add;
                    let second = u32x16::from_slice(simd, &high[first..first + 16]) ^ to_flip;
                    let x = ((x ^ (x >> 16)) * HIGH_MULTIPLIERS[0]) ^ second;
                    let x = (x ^ (x >> 15)) * HIGH_MULTIPLIERS[1];
                    x.store_slice(&mut rolls[first..first + 16]);
                    least = least.min(x);
                }
                let (low, high) = least.split();
                runs_hit |= u32::from(low.min(high).simd_le(bound.split().0).any_true()) << run;
            }
            while runs_hit != 0 {
                let (run, mut hits) = (runs_hit.trailing_zeros() as usize, 0);
                runs_hit &= runs_hit - 1;
                for first in [0, 16, 32, 48] {
                    let rolls = u32x16::from_slice(simd, &rolls[run][first..first + 16]);
                    hits |= rolls.simd_le(bound).to_bitmask() << first;
                }
                while hits != 0 {
                    let position = 64 * run + hits.trailing_zeros() as usize;
                    hits &= hits - 1;
                    if position < *len {
                        found(position);
                    }
                }
            }
        });
    }
}

pub(crate) fn between(roll: u64, low: i64, high: i64) -> i64 {
    let faces = u128::from(high.max(low).abs_diff(low)) + 1;
    low.wrapping_add(((u128::from(roll) * faces) >> 64) as i64)
}

/// The Box-Muller transform.
pub(crate) fn standard_normal(roll: u64) -> f64 {
    (-2.0 * libm::log(open_unit(roll))).sqrt() * libm::cos(std::f64::consts::TAU * unit(mix(roll)))
}
