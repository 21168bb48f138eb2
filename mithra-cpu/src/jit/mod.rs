//! Compiles straight-line arithmetic on vectors into a loop of x86-64 code.
//!
//! [`lanes`] implements the primitives of the maths functions by recording them in a [`Graph`].
//! That is put in [order](schedule), given [registers](allocate), [encoded](x86), and run as a
//! [`Routine`]. Nothing here knows of kernels or tiles.

mod allocate;
mod graph;
mod lanes;
mod opcodes;
mod routine;
mod schedule;
mod simplify;
mod tuning;
mod x86;

pub(crate) use graph::{Address, Graph, Stream, Width, Word};
pub(crate) use lanes::{Floats, Integers, Rows};
pub(crate) use routine::{Routine, Streams};
pub(crate) use tuning::Tuning;
