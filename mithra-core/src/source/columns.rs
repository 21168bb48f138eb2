//! Stored columns of numbers, which kernels can read.

use std::ops::Range;

use super::Source;
use crate::error::{Error, Result};
use crate::fingerprint::Digest;
use crate::kernel::launch::Feed;

/// One column of [`Columns`].
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Column<'a> {
    /// Doubles.
    F64(&'a [f64]),
    /// Singles.
    F32(&'a [f32]),
}

impl Column<'_> {
    fn len(&self) -> usize {
        match self {
            Self::F64(values) => values.len(),
            Self::F32(values) => values.len(),
        }
    }

    /// The entry in `row`.
    ///
    /// # Panics
    ///
    /// If there is no such row.
    #[inline]
    pub fn get(&self, row: usize) -> f64 {
        match self {
            Self::F64(values) => values[row],
            Self::F32(values) => values[row].into(),
        }
    }
}

macro_rules! columns_from {
    ($($variant:ident $float:ty),*) => {$(
        impl<'a> From<&'a [$float]> for Column<'a> {
            fn from(values: &'a [$float]) -> Self {
                Self::$variant(values)
            }
        }

        impl<'a> From<&'a Vec<$float>> for Column<'a> {
            fn from(values: &'a Vec<$float>) -> Self {
                Self::$variant(values)
            }
        }
    )*};
}
columns_from!(F64 f64, F32 f32);

/// Columns of equal length. A kernel reads them with [`Tracer::column`](crate::Tracer::column),
/// and a plain Rust Φ gets a [`Row`].
///
/// ```
/// use mithra::prelude::*;
///
/// let (prices, amounts) = (vec![2.0, 3.0], vec![10.0, 100.0]);
/// let value = Kernel::trace(|k| k.column(0) * k.column(1))?;
/// let trades = Columns::new([&prices, &amounts])?;
/// assert_eq!(Job::over(&trades).apply(&value).aggregate(Sum).run(&mithra::auto())?, 320.0);
/// # Ok::<(), mithra::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Columns<'a> {
    columns: Vec<Column<'a>>,
}

impl<'a> Columns<'a> {
    /// Borrows the columns.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] if their lengths differ.
    pub fn new(columns: impl IntoIterator<Item: Into<Column<'a>>>) -> Result<Self> {
        let columns: Vec<Column<'a>> = columns.into_iter().map(Into::into).collect();
        match columns.iter().position(|column| column.len() != columns[0].len()) {
            Some(i) => Err(Error::invalid(
                format!("the length of column {i}"),
                columns[i].len(),
                format!("it must be {}, that of column 0", columns[0].len()),
            )),
            None => Ok(Self { columns }),
        }
    }

    /// A row, if there is one at `index`.
    pub fn row(&self, index: usize) -> Option<Row<'_>> {
        ((index as u64) < self.extent()).then_some(Row { columns: &self.columns, index })
    }
}

impl<'a> Source for &'a Columns<'_> {
    type Item = Row<'a>;
    const DENSE: bool = true;

    fn extent(&self) -> u64 {
        self.columns.first().map_or(0, Column::len) as u64
    }

    #[inline]
    fn read(&self, positions: Range<u64>) -> impl Iterator<Item = (u64, Result<Row<'a>>)> {
        let columns = &self.columns[..];
        positions.map(move |position| (position, Ok(Row { columns, index: position as usize })))
    }

    fn describe(&self, position: u64) -> String {
        format!("row {position}")
    }

    fn feed(&self) -> Option<Feed<'_>> {
        Some(Feed { first_path: 0, columns: &self.columns })
    }

    fn identify(&self, digest: &mut Digest) -> Result<()> {
        for column in &self.columns {
            digest.bytes("column").floats((0..column.len()).map(|row| column.get(row)));
        }
        Ok(())
    }
}

/// One row of [`Columns`].
#[derive(Clone, Copy, Debug)]
pub struct Row<'a> {
    columns: &'a [Column<'a>],
    index: usize,
}

impl<'a> Row<'a> {
    /// The row's number, from 0. It is also its path in the random stream.
    #[inline]
    pub fn index(self) -> usize {
        self.index
    }

    /// The entry in `column`, if there is such a column.
    #[inline]
    pub fn get(self, column: usize) -> Option<f64> {
        self.columns.get(column).map(|column| column.get(self.index))
    }

    pub(crate) fn feed(self) -> Feed<'a> {
        Feed { first_path: 0, columns: self.columns }
    }
}
