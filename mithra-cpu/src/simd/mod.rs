//! SIMD levels, and the primitives of the maths functions on each.

mod level;
mod quad;
mod shortcuts;

pub use level::SimdLevel;
pub(crate) use quad::{Doubles, Longs, Quad, Singles};
pub(crate) use shortcuts::Level;
