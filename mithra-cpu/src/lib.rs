//! The CPU backend of mithra: rayon's threads, and kernels interpreted over SIMD tiles.
//!
//! Depend on the `mithra` crate, which re-exports it.

/// Marks each function `#[inline(always)]`, as code that takes its caller's SIMD level must be.
macro_rules! inlined {
    ($($function:item)*) => {$(#[inline(always)] $function)*};
}

mod backend;
mod offer;
mod simd;
mod threads;
mod tile;

pub use backend::Cpu;
pub use simd::SimdLevel;
