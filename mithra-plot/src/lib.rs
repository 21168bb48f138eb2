//! Pictures of results for mithra, as SVG that any browser shows.
//!
//! Depend on the `mithra` crate with its feature `plot`, and find these in `mithra::plot`.

mod bars;
mod curves;
mod heat_map;
mod page;
mod scatter;

pub use bars::Bars;
pub use curves::Curves;
pub use heat_map::HeatMap;
pub use scatter::Scatter;
