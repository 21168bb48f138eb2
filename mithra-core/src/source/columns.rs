//! Stored columns of numbers, which kernels can read.

use std::ops::Range;
use std::sync::Arc;

use super::{KernelInput, Source, summed};
use crate::error::{Error, Result};
use crate::fingerprint::Digest;
use crate::fingerprint::value::digest_at;
use crate::program::Column;
use crate::program::launch::{Copies, Feed};

/// Columns of equal length. A kernel reads them with [`Tracer::column`](crate::Tracer::column),
/// and a plain Rust map gets a [`Row`].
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
    /// The rows that are here, and the number in the whole table.
    rows: Range<u64>,
    total: u64,
    copies: Option<Arc<Copies>>,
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
            None => {
                let total = columns.first().map_or(0, Column::len) as u64;
                Ok(Self { columns, rows: 0..total, total, copies: None })
            }
        }
    }

    /// Keeps the columns on each GPU from the first job that reads them until this value is
    /// dropped, so that later jobs copy only their parameters. Columns that do not fit are streamed.
    #[must_use]
    pub fn cached(self) -> Self {
        Self { copies: Some(Arc::default()), ..self }
    }

    /// Takes the columns for some rows of a table of `total`, the rest of which is on other machines.
    /// A job can then run those rows alone, and they keep their places in the tree.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] unless `rows` lies within `0..total`, and is as long as the columns.
    pub fn part(self, rows: Range<u64>, total: u64) -> Result<Self> {
        let len = self.rows.end - self.rows.start;
        if rows.end.checked_sub(rows.start) == Some(len) && rows.end <= total {
            return Ok(Self { rows, total, ..self });
        }
        let rule = format!("it must lie within 0..{total}, and have the columns' {len} rows");
        Err(Error::invalid("rows", format_args!("{rows:?}"), rule))
    }

    /// A row, if there is one at `index`.
    pub fn row(&self, index: usize) -> Option<Row<'_>> {
        self.rows.contains(&(index as u64)).then_some(Row { table: self, index })
    }
}

impl<'a> Source for &'a Columns<'_> {
    type Item = Row<'a>;
    const DENSE: bool = true;

    fn extent(&self) -> u64 {
        self.total
    }

    fn held(&self) -> Range<u64> {
        self.rows.clone()
    }

    #[inline]
    fn read(&self, positions: Range<u64>) -> impl Iterator<Item = (u64, Result<Row<'a>>)> {
        let table = *self;
        positions.map(move |position| (position, Ok(Row { table, index: position as usize })))
    }

    fn describe(&self, position: u64) -> String {
        format!("row {position}")
    }

    fn kernel_input(&self) -> Option<KernelInput<'_>> {
        let (first_row, copies) = (self.rows.start, self.copies.as_deref());
        let feed = Feed { first_path: 0, columns: &self.columns, first_row, copies };
        Some(KernelInput { feed, held: self.held() })
    }

    fn identify(&self, digest: &mut Digest) -> Result<()> {
        for column in &self.columns {
            digest
                .bytes(if column.has_integers() { "integers" } else { "column" })
                .word(column.len() as u64);
            (0..column.len()).for_each(|row| _ = digest.word(column.identity(row)));
        }
        Ok(())
    }

    fn digest(&self, positions: Range<u64>) -> Result<Option<u64>> {
        let row = |position: u64| {
            let row = (position - self.rows.start) as usize;
            self.columns.iter().fold(position, |digest, column| match column.get_int(row) {
                Some(integer) => digest_at(digest, &integer),
                None => digest_at(digest, &column.get(row)),
            })
        };
        summed(positions, &|rows| Ok(rows.map(row).fold(0, u64::wrapping_add)))
    }
}

/// One row of [`Columns`].
#[derive(Clone, Copy, Debug)]
pub struct Row<'a> {
    table: &'a Columns<'a>,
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
        let place = self.index - self.table.rows.start as usize;
        self.table.columns.get(column).map(|column| column.get(place))
    }

    /// The entry in `column`, if that is a column of integers.
    #[inline]
    pub fn get_int(self, column: usize) -> Option<i64> {
        self.table.columns.get(column)?.get_int(self.index - self.table.rows.start as usize)
    }

    pub(crate) fn feed(self) -> Feed<'a> {
        Feed { columns: &self.table.columns, first_row: self.table.rows.start, ..Feed::default() }
    }
}
