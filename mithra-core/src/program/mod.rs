//! A traced kernel as the backends see it: its instructions, its inputs and its reductions.

mod column;
pub(crate) mod evaluate;
pub(crate) mod flow;
pub(crate) mod formula;
pub(crate) mod guard;
pub(crate) mod ir;
pub(crate) mod launch;
mod precision;
pub(crate) mod reducer;
mod spans;

pub use column::Column;
pub use precision::Precision;
