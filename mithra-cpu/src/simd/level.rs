//! Choosing the SIMD level at run time.

use std::cell::Cell;
use std::fmt;
use std::str::FromStr;
use std::sync::LazyLock;

use fearless_simd::{Fallback, Simd};
use mithra_core::{Error, Result};

const VARIABLE: &str = "MITHRA_SIMD";

thread_local! {
    /// The level of the backend that this thread is working for.
    static CURRENT: Cell<Option<SimdLevel>> = const { Cell::new(None) };
}

/// An instruction set that kernels run on, narrowest first. It never changes a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum SimdLevel {
    /// Portable code, with fused multiply-adds done in software.
    Scalar,
    /// 128 bits, on 64-bit Arm.
    Neon,
    /// 256 bits, on x86 with AVX2 and FMA.
    Avx2,
    /// 512 bits, on x86 from Ice Lake and Zen 4 on.
    Avx512,
}

impl SimdLevel {
    const NAMES: [(Self, &'static str); 4] = [
        (Self::Scalar, "scalar"),
        (Self::Neon, "neon"),
        (Self::Avx2, "avx2"),
        (Self::Avx512, "avx512"),
    ];

    /// The levels that this processor has, narrowest first.
    pub fn available() -> Vec<Self> {
        Self::NAMES
            .into_iter()
            .map(|(level, _)| level)
            .filter(|level| level.is_available())
            .collect()
    }

    /// Inside a map or aggregator, the level of the [`Cpu`](crate::Cpu) that is running it.
    /// Anywhere else, the one that `Cpu::new` would take.
    pub fn current() -> Self {
        static DEFAULT: LazyLock<SimdLevel> =
            LazyLock::new(|| SimdLevel::from_environment().unwrap_or(SimdLevel::Scalar));
        CURRENT.get().unwrap_or_else(|| *DEFAULT)
    }

    /// Runs plain Rust with this level's instructions, if the processor has them, so that the
    /// compiler can vectorise its loops with no `target-cpu` flag. That changes no bits.
    ///
    /// It reaches only code that is inlined: mark the closure, and what it calls, `#[inline(always)]`.
    ///
    /// ```
    /// let mut values = vec![9.0_f64; 1000];
    /// mithra::SimdLevel::current().vectorize(#[inline(always)] || {
    ///     for value in &mut values {
    ///         *value = value.sqrt();
    ///     }
    /// });
    /// assert_eq!(values[999], 3.0);
    /// ```
    #[inline(always)]
    pub fn vectorize<R>(self, work: impl FnOnce() -> R) -> R {
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        match (self, fearless_simd::Level::new().as_avx2(), fearless_simd::Level::new().as_avx512())
        {
            (Self::Avx2, Some(level), _) => return level.vectorize(work),
            (Self::Avx512, _, Some(level)) => return level.vectorize(work),
            _ => {}
        }
        Fallback::new().vectorize(work)
    }

    /// Makes this the [current](Self::current) level while `work` runs.
    pub(crate) fn enter<R>(self, work: impl FnOnce() -> R) -> R {
        struct Restore(Option<SimdLevel>);
        impl Drop for Restore {
            fn drop(&mut self) {
                CURRENT.set(self.0);
            }
        }
        let _restore = Restore(CURRENT.replace(Some(self)));
        work()
    }

    fn is_available(self) -> bool {
        match self {
            Self::Scalar => true,
            #[cfg(target_arch = "aarch64")]
            Self::Neon => fearless_simd::Level::new().as_neon().is_some(),
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            Self::Avx2 => fearless_simd::Level::new().as_avx2().is_some(),
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            Self::Avx512 => fearless_simd::Level::new().as_avx512().is_some(),
            _ => false,
        }
    }

    pub(crate) fn best_up_to(cap: Self) -> Self {
        Self::available().into_iter().rfind(|&level| level <= cap).unwrap_or(Self::Scalar)
    }

    pub(crate) fn from_environment() -> Result<Self> {
        let cap = match std::env::var_os(VARIABLE).filter(|text| !text.is_empty()) {
            Some(text) => Self::parse(VARIABLE, &text.to_string_lossy())?,
            None => Self::Avx512,
        };
        Ok(Self::best_up_to(cap))
    }

    fn parse(field: &str, text: &str) -> Result<Self> {
        let known =
            Self::NAMES.into_iter().find(|(_, name)| name.eq_ignore_ascii_case(text.trim()));
        let unknown = || {
            Error::invalid(
                field,
                format_args!("{text:?}"),
                "it must be scalar, neon, avx2 or avx512",
            )
        };
        known.map(|(level, _)| level).ok_or_else(unknown)
    }
}

impl FromStr for SimdLevel {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::parse("the SIMD level", text)
    }
}

impl fmt::Display for SimdLevel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(Self::NAMES[*self as usize].1)
    }
}
