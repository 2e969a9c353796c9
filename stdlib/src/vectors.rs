//! Picks vector code at run time.

use fearless_simd::Level;

/// The instructions that kernels may use. Every choice gives the same bits, since Rust neither fuses nor
/// reorders floating-point operations, and every sum here spells out its order.
#[derive(Clone, Copy, Debug)]
pub struct Vectors(#[cfg_attr(not(target_arch = "x86_64"), expect(dead_code))] Option<Level>);

impl Vectors {
    /// What every processor of this architecture has. On 64-bit Arm that includes NEON.
    pub const PLAIN: Vectors = Vectors(None);

    /// AVX2 where the processor has it.
    pub fn widest() -> Vectors {
        Vectors(Some(Level::new()))
    }

    /// Runs a loop compiled for these instructions. Mark it, and all that it calls, `#[inline(always)]`.
    #[inline(always)]
    pub fn run<R>(self, work: impl FnOnce() -> R) -> R {
        #[cfg(target_arch = "x86_64")]
        if let Some(avx2) = self.0.and_then(Level::as_avx2) {
            return fearless_simd::Simd::vectorize(avx2, work);
        }
        work()
    }
}
