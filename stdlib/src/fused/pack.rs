//! Turns the masks of a hand's comparisons into a bit for each lane.

use fearless_simd::prelude::*;
use fearless_simd::{mask64x8, u64x8};

#[inline(always)]
pub fn pack<S: Simd>(simd: S, [a, b, c, d]: [mask64x8<S>; 4]) -> u32 {
    if S::u64s::LEN == 8 {
        return (a.to_bitmask() | b.to_bitmask() << 8 | c.to_bitmask() << 16 | d.to_bitmask() << 24) as u32;
    }
    #[cfg(target_arch = "x86_64")]
    if let Some(avx2) = simd.level().as_avx2() {
        return narrow(avx2, [words(simd, a), words(simd, b), words(simd, c), words(simd, d)]);
    }
    let bits = u64x8::load_array(simd, [1, 2, 4, 8, 16, 32, 64, 128]);
    let (first, second) = (
        words(simd, a) & bits | words(simd, b) & bits << 8,
        words(simd, c) & bits << 16 | words(simd, d) & bits << 24,
    );
    (first | second).to_array().into_iter().fold(0, |all, bits| all | bits) as u32
}

#[inline(always)]
fn words<S: Simd>(simd: S, mask: mask64x8<S>) -> u64x8<S> {
    u64x8::load_array(simd, bytemuck::cast(<[i64; 8]>::from(mask)))
}

/// Narrows the masks to a byte each, which takes half the instructions of any other way.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn narrow<S: Simd>(avx2: fearless_simd::Avx2, [a, b, c, d]: [u64x8<S>; 4]) -> u32 {
    use std::arch::x86_64::*;
    fearless_simd::kernel!(
        #[inline(always)]
        fn signs(avx2: Avx2, masks: [__m256i; 8]) -> u32 {
            let [a, b, c, d, e, f, g, h] = masks;
            let low = _mm256_packs_epi32(_mm256_packs_epi32(a, b), _mm256_packs_epi32(c, d));
            let high = _mm256_packs_epi32(_mm256_packs_epi32(e, f), _mm256_packs_epi32(g, h));
            // Each half of a vector was packed by itself, so the two are dealt back together in pairs of lanes.
            let bytes = _mm256_permute4x64_epi64::<0b11_01_10_00>(_mm256_packs_epi16(low, high));
            let order = _mm_setr_epi8(0, 1, 8, 9, 2, 3, 10, 11, 4, 5, 12, 13, 6, 7, 14, 15);
            _mm256_movemask_epi8(_mm256_shuffle_epi8(bytes, _mm256_broadcastsi128_si256(order))) as u32
        }
    );
    signs(avx2, bytemuck::cast([a.to_array(), b.to_array(), c.to_array(), d.to_array()]))
}
