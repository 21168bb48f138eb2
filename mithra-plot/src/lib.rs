//! Pictures of results for mithra, as SVG that any browser shows.
//!
//! Depend on the `mithra` crate with its feature `plot`, and find these in `mithra::plot`.

mod curves;
mod page;
mod scatter;

pub use curves::Curves;
pub use scatter::Scatter;
