//! What each format gives: the chosen columns of a file, a batch of rows at a time.

use std::ops::Range;
use std::sync::Arc;

use mithra_core::plumbing::{Foreign, Named};

use super::cells::Cells;
use super::csv::{Csv, Mark};
use crate::error::Spot;
use crate::{Decimal, Error, Result, store};

/// One file, with its columns chosen. Rows are counted from its first.
pub trait Form: Send + Sync {
    fn rows(&self) -> u64;

    /// A reader that has come as far as this is as near to `row` as a new one.
    fn entry(&self, row: u64) -> u64;

    /// A reader that starts at or before `row`.
    fn reader(self: Arc<Self>, row: u64) -> Result<Box<dyn Reader>>;

    /// How many rows one thread should read in order.
    fn stretch(&self) -> u64;

    /// That of its rows, given that of its bytes.
    fn version(&self, stored: u64) -> u64 {
        stored
    }

    /// What a mapper of some rows needs, so as not to count them again.
    fn marks(&self, rows: Range<u64>) -> Vec<Mark> {
        let _ = rows;
        Vec::new()
    }
}

pub trait Reader: Send {
    /// Those of its batch. At first there are none.
    fn rows(&self) -> Range<u64>;

    /// Takes the next batch, which has at least one row.
    fn advance(&mut self) -> Result<()>;

    /// Those of its batch, in the order in which they were chosen.
    fn columns(&self) -> &[Cells];

    /// Where a row of its batch is.
    fn spot(&self, index: usize) -> Spot {
        Spot::Row(self.rows().start + index as u64 + 1)
    }
}

/// How the rows of a CSV file are to be known.
pub enum Count {
    /// By reading it, on so many threads.
    On(u64),
    /// By what a plan says.
    Planned(u64, Vec<Mark>),
}

/// The `wanted` columns of a file in any format.
pub fn open(
    (path, stored): &Named,
    wanted: &[String],
    decimal: Option<Decimal>,
    count: Count,
) -> Result<Arc<dyn Form>> {
    let opened = || -> Result<Arc<dyn Form>> {
        match store::kind_of(&**stored).map_err(Error::unreadable)? {
            #[cfg(feature = "parquet")]
            Some(kind @ Foreign::Table("Parquet" | "Arrow")) => Ok(Arc::new(
                super::arrow::Columnar::open(stored.clone(), kind, Some((wanted, path)))?
                    .with_decimal(decimal),
            )),
            Some(kind @ Foreign::Table(_)) => Err(Error::form(format!("it is {kind}"))),
            _ => Ok(Arc::new(Csv::open(stored.clone(), wanted, decimal, count)?)),
        }
    };
    opened().map_err(|error| error.in_file(path))
}

/// Why a file has no row where one was counted.
pub fn ended_early() -> Error {
    Error::form("it has fewer rows than when they were counted")
}
