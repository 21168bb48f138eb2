//! The CPU backend of mithra: rayon's threads, and kernels run over SIMD tiles.
//!
//! Depend on the `mithra` crate, which re-exports it.

#![cfg_attr(
    not(target_arch = "x86_64"),
    allow(dead_code, reason = "only the compiler reads some of a tile's code")
)]

/// Marks each function `#[inline(always)]`, as code that takes its caller's SIMD level must be.
macro_rules! inlined {
    ($($function:item)*) => {$(#[inline(always)] $function)*};
}

mod backend;
#[cfg(target_arch = "x86_64")]
mod jit;
mod offer;
mod policy;
mod simd;
mod threads;
mod tile;

pub use backend::Cpu;
pub use policy::Jit;
pub use simd::SimdLevel;
