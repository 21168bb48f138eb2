//! Tables and files for mithra, read as people save them and written whole or not at all.
//!
//! Depend on the `mithra` crate with its feature `data`, and find these in `mithra::data`.

mod dataset;
mod error;
mod fasta;
mod grid;
mod input;
mod output;
mod record;
mod sheet;
mod spill;
mod store;
mod table;
mod text;

/// The version of `arrow` that [`Dataset::from_batches`] takes.
#[cfg(feature = "parquet")]
pub use arrow_array;
pub use dataset::{Dataset, NumberColumns, Records};
pub use error::{Cure, Error, ErrorKind, Result};
pub use fasta::{Sequence, read_sequences};
pub use grid::Grid;
pub use input::InputFile;
/// An instant, from the crate `jiff`.
pub use jiff::Timestamp;
/// A calendar date, from the crate `jiff`.
pub use jiff::civil::Date;
/// A date and a time of day in no zone, from the crate `jiff`.
pub use jiff::civil::DateTime;
pub use output::{Cell, Output};
pub use record::Record;
pub use sheet::Sheet;
pub use spill::{InKeyOrder, Spill, Spilling};
pub use table::{Decimal, Description, Row, Shape, Table, TableOptions};
pub use text::date::{DateOrder, read_date};
pub use text::tidy;
