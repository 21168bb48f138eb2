//! The CUDA backend of mithra: kernels and aggregators as PTX, on every visible GPU.
//!
//! Depend on the `mithra` crate with its `cuda` feature, which re-exports it.

#[cfg(feature = "driver")]
mod backend;
#[cfg(feature = "driver")]
mod driver;
#[cfg_attr(not(feature = "driver"), allow(dead_code, reason = "the driver layer uses the rest"))]
mod ptx;

#[cfg(feature = "driver")]
pub use backend::Cuda;

/// What the `mithra` crate and its benchmarks use. It is not public API.
#[doc(hidden)]
pub mod plumbing {
    #[cfg(feature = "driver")]
    pub use crate::backend::{execute_with, gains_from_gpu};
    #[cfg(feature = "driver")]
    pub use crate::driver::{Call, Lane, gpus};
    pub use crate::ptx::Module;
}
