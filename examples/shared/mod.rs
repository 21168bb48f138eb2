//! What the examples share: reading people's files, and writing tables and plots.

#![allow(dead_code, reason = "each example uses a part")]

pub mod convergence_plot;
pub mod fitting;
pub mod interrupt;
pub mod output;
pub mod progress;
pub mod scatter;
pub mod sheet;
pub mod table;
pub mod target;
