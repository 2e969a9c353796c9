//! The loops that work out a [`super::Shape`] of nums, and keep or store it.

use fearless_simd::prelude::*;
use fearless_simd::{f64x8, u64x8};
use fief_store::Word;

use super::lanes::{Eight, InnerLoop, Operands, apart, four, save};
use super::pack::pack;
use super::place::Stride;
use super::{Arm, Check, FusedStep, HANDS};

type Hand<S> = [f64x8<S>; 4];

/// What a step has besides its shape. Each gets loops of its own.
pub const NOTHING: u8 = 0;
pub const BASE: u8 = 1;
pub const ARM: u8 = 2;

/// What a step's nums come from, looked up before its loop.
struct Sources<'b, S: Simd, const PLACES: u8> {
    operands: Operands<'b, S, PLACES>,
    base: Option<Stride<'b>>,
    range: [Option<Word>; 2],
    arm: Option<(Arm, [Stride<'b>; 2])>,
}

impl<'b, S: Simd> InnerLoop<'_, 'b, S> {
    #[inline(always)]
    pub fn save_nums<const PLACES: u8, const WITH: u8, V: Eight<S>>(
        &mut self,
        body: impl Fn(V, V) -> f64x8<S>,
    ) -> bool {
        apart!(self, {
            let (sources, to) = (self.sources::<PLACES, WITH>(), self.to());
            for hand in self.hands() {
                save::<S, _>(to, hand, self.nums(&sources, hand, &body));
            }
        });
        false
    }

    /// The live lanes whose num is not finite are left as they were, and in slow-path flag.
    #[inline(always)]
    pub fn store_nums<const PLACES: u8, const WITH: u8, V: Eight<S>>(
        &mut self,
        body: impl Fn(V, V) -> f64x8<S> + Copy,
    ) -> bool {
        let is_plain = self.step.clamp == [None; 2] && self.step.bounds.is_none() && self.live == [!0; HANDS];
        if WITH != ARM && is_plain && self.store_plain_nums::<PLACES, WITH, V>(body) {
            return false;
        }
        apart!(self, {
            let (sources, mut to, mut refused) = (self.sources::<PLACES, WITH>(), self.column(), 0);
            let FusedStep { bounds, check, .. } = *self.step;
            for hand in self.hands() {
                let (mut nums, mut live) = (self.nums(&sources, hand, &body), self.live[hand]);
                if check != Check::None && !are_finite(nums) {
                    std::hint::cold_path();
                    self.slow[hand] = live & !pack(self.simd, four!(|n| nums[n].is_finite()));
                    (refused, live, to.is_whole) =
                        (refused | self.slow[hand], live & !self.slow[hand], false);
                }
                if let Some([low, high]) = bounds {
                    nums = four!(|n| within(nums[n], [low, high]));
                }
                to.store(self.simd, (hand, live), nums);
            }
            refused != 0
        })
    }

    /// The commonest store, to all lanes and with no range. If it stops at a slow-path flag, the lanes that it has
    /// stored are no longer live.
    #[inline(always)]
    fn store_plain_nums<const PLACES: u8, const WITH: u8, V: Eight<S>>(
        &mut self,
        body: impl Fn(V, V) -> f64x8<S>,
    ) -> bool {
        apart!(self, {
            let (sources, to) = (Sources { range: [None; 2], ..self.sources::<PLACES, WITH>() }, self.to());
            for hand in self.hands() {
                let nums = self.nums(&sources, hand, &body);
                if !are_finite(nums) {
                    std::hint::cold_path();
                    self.live[..hand].fill(0);
                    return false;
                }
                save::<S, _>(to, hand, nums);
            }
            true
        })
    }

    #[inline(always)]
    fn sources<const PLACES: u8, const WITH: u8>(&self) -> Sources<'b, S, PLACES> {
        let base = (WITH == BASE).then(|| self.step.base.expect("the step has a base"));
        let arm = (WITH == ARM).then(|| self.step.arm.expect("the step has an arm"));
        Sources {
            operands: self.operands(),
            base: base.map(|place| self.stride(place)),
            range: self.step.clamp,
            arm: arm.map(|arm| (arm, [self.stride(arm.from[0]), self.stride(arm.from[1])])),
        }
    }

    /// One hand of the step's nums.
    #[inline(always)]
    fn nums<const PLACES: u8, V: Eight<S>>(
        &self,
        sources: &Sources<S, PLACES>,
        hand: usize,
        body: &impl Fn(V, V) -> f64x8<S>,
    ) -> Hand<S> {
        let nums = sources.operands.apply(hand, body);
        let nums = match sources.base {
            None => nums,
            Some(base) => four!(|n| self.load(base, 4 * hand + n) + nums[n]),
        };
        self.overlay(sources.arm, hand, clamp(nums, sources.range))
    }

    #[inline(always)]
    fn load(&self, stride: Stride, position: usize) -> f64x8<S> {
        u64x8::load_array(self.simd, stride.get(position)).bitcast()
    }

    /// Puts the arm's nums in its lanes, a vector at a time, since the others fill half the registers.
    #[inline(always)]
    fn overlay(&self, arm: Option<(Arm, [Stride; 2])>, hand: usize, others: Hand<S>) -> Hand<S> {
        let Some((arm, strides)) = arm else { return others };
        let ([j, k], bits) = (arm.terms.map(f64::from_bits), self.chosen[hand]);
        macro_rules! each {
            (|$a:ident, $b:ident| $body:expr) => {
                match arm.clamp {
                    None => each!(@ |$a, $b| $body),
                    Some(range) => each!(@ |$a, $b| within($body, range)),
                }
            };
            (@ |$a:ident, $b:ident| $body:expr) => {
                four!(|n| {
                    let ($a, $b) = (self.load(strides[0], 4 * hand + n), self.load(strides[1], 4 * hand + n));
                    self.chooser.choose((bits, n), $body.bitcast(), others[n].bitcast()).bitcast()
                })
            };
        }
        if arm.from[1] != FusedStep::NONE {
            each!(|a, b| a + b * k)
        } else if arm.terms[0] == 1.0_f64.to_bits() {
            each!(|a, _b| a + k)
        } else {
            each!(|a, _b| a * j + k)
        }
    }
}

/// `false` if one is not, and seldom otherwise: any such num makes their sum one too.
#[inline(always)]
fn are_finite<S: Simd>(nums: Hand<S>) -> bool {
    let (low, high) = ((nums[0] + nums[1]) + (nums[2] + nums[3])).split();
    (low + high).is_finite().all_true()
}

#[inline(always)]
fn clamp<S: Simd>(mut nums: Hand<S>, [low, high]: [Option<Word>; 2]) -> Hand<S> {
    if let Some(low) = low {
        nums = four!(|n| greater_nums(nums[n], f64x8::splat(nums[n].simd, f64::from_bits(low))));
    }
    if let Some(high) = high {
        nums = four!(|n| lesser_nums(nums[n], f64x8::splat(nums[n].simd, f64::from_bits(high))));
    }
    nums
}

#[inline(always)]
fn within<S: Simd>(nums: f64x8<S>, [low, high]: [Word; 2]) -> f64x8<S> {
    let raised = greater_nums(nums, f64x8::splat(nums.simd, f64::from_bits(low)));
    lesser_nums(raised, f64x8::splat(nums.simd, f64::from_bits(high)))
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
