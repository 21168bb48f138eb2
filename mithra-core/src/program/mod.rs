//! A kernel's program, from the moment that it is built to the form that an engine runs.
//!
//! The [`Builder`](builder::Builder) makes the *traced* program, which is the kernel's meaning.
//! Text, storage, fingerprints and transforms use that. Engines get it [lowered](passes::lower) and
//! perhaps [guarded](guard) and [tabulated](tabulate), none of which changes a bit. All are an [`Ir`](ir::Ir), and
//! [`verify`] holds for each.

pub(crate) mod builder;
mod checks;
mod column;
mod declare;
pub(crate) mod evaluate;
pub(crate) mod flow;
pub(crate) mod formula;
pub(crate) mod guard;
mod ids;
pub(crate) mod ir;
pub(crate) mod launch;
mod listing;
pub(crate) mod parameters;
pub(crate) mod passes;
mod precision;
pub(crate) mod reducer;
mod source_line;
mod spans;
pub(crate) mod stored;
mod tabulate;
pub(crate) mod tally;
pub(crate) mod text;
mod verify;

pub use column::Column;
pub use precision::Precision;
pub use source_line::SourceLine;
