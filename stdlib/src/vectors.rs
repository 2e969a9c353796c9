//! Picks vector code at run time.

use fearless_simd::Level;

/// The instructions that kernels may use. Every choice gives the same bits, since Rust neither fuses nor
/// reorders floating-point operations, and every sum here spells out its order.
#[derive(Clone, Copy, Debug)]
pub struct Vectors(pub(crate) Level);

impl Vectors {
    /// What every processor of this architecture has. On 64-bit Arm that includes NEON.
    pub const PLAIN: Vectors = Vectors(Level::baseline());

    /// AVX-512 or AVX2, where the processor has one.
    pub fn widest() -> Vectors {
        Vectors(Level::new())
    }

    /// Each width that this processor has, so that tests can hold them against each other.
    pub fn all() -> Vec<Vectors> {
        #[cfg_attr(not(target_arch = "x86_64"), expect(unused_mut))]
        let mut all = vec![Vectors::PLAIN];
        #[cfg(target_arch = "x86_64")]
        {
            all.extend(Level::new().as_avx2().map(|avx2| Vectors(Level::Avx2(avx2))));
            all.extend(Level::new().as_avx512().map(|_| Vectors::widest()));
        }
        all
    }

    /// Runs a loop compiled for these instructions. Mark it, and all that it calls, `#[inline(always)]`.
    #[inline(always)]
    pub fn run<R>(self, work: impl FnOnce() -> R) -> R {
        #[cfg(target_arch = "x86_64")]
        if let Some(avx512) = self.0.as_avx512() {
            return fearless_simd::Simd::vectorize(avx512, work);
        } else if let Some(avx2) = self.0.as_avx2() {
            return fearless_simd::Simd::vectorize(avx2, work);
        }
        work()
    }
}

/// Works out `$work` with `$simd` as these instructions. On x86 it leaves out SSE 4.2, which few processors stop at,
/// and whose loops would add 300 kB to every program.
#[cfg(target_arch = "x86_64")]
macro_rules! dispatch {
    ($vectors:expr, $simd:ident => $work:expr) => {
        if let Some($simd) = $vectors.0.as_avx512() {
            fearless_simd::Simd::vectorize(
                $simd,
                #[inline(always)]
                || $work,
            )
        } else if let Some($simd) = $vectors.0.as_avx2() {
            fearless_simd::Simd::vectorize(
                $simd,
                #[inline(always)]
                || $work,
            )
        } else {
            let $simd = $vectors.0.as_sse2().expect("every x86-64 processor has SSE2");
            $work
        }
    };
}

#[cfg(not(target_arch = "x86_64"))]
macro_rules! dispatch {
    ($vectors:expr, $simd:ident => $work:expr) => {
        fearless_simd::dispatch!($vectors.0, $simd => $work)
    };
}

pub(crate) use dispatch;
