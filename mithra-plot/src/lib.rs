//! Pictures of results for mithra: SVG, and a page of HTML that can follow a fit.
//!
//! Depend on the `mithra` crate with its feature `plot`, and find these in `mithra::plot`.

mod bars;
mod curves;
mod dots;
mod heat_map;
mod page;
mod scatter;
mod view;
mod watch;

pub use bars::Bars;
pub use curves::Curves;
pub use heat_map::HeatMap;
pub use scatter::Scatter;
pub use view::{Objective, View};
pub use watch::Watch;
