//! Columns that are too long for memory, and are loaded for a kernel a window at a time.

use std::ops::Range;
use std::sync::Arc;

use crate::error::Error;
use crate::program::Column;

/// What a source that is not in memory gives a kernel.
pub trait Loader: Sync {
    /// The rows to load at a time: a power of two.
    fn window(&self) -> u64;
    /// These rows, as far as any that cannot be read, and why that cannot.
    fn load(&self, rows: Range<u64>) -> (Loaded, Option<Error>);
}

/// A column that has been loaded.
#[derive(Clone, Debug)]
pub enum Numbers {
    /// For `Tracer::column`.
    Floats(Vec<f64>),
    /// For `Tracer::int_column` too.
    Integers(Vec<i64>),
}

/// Consecutive rows of some columns.
#[derive(Debug)]
pub struct Loaded {
    /// Their positions.
    pub rows: Range<u64>,
    /// Each has at least those rows.
    pub columns: Vec<Numbers>,
}

impl Loaded {
    fn column(&self, column: usize) -> Option<Column<'_>> {
        let len = (self.rows.end - self.rows.start) as usize;
        Some(match self.columns.get(column)? {
            Numbers::Floats(values) => Column::F64(&values[..len]),
            Numbers::Integers(values) => Column::I64(&values[..len]),
        })
    }

    pub(crate) fn borrowed(&self) -> Vec<Column<'_>> {
        (0..).map_while(|column| self.column(column)).collect()
    }

    /// Each of its rows, with its position.
    pub fn into_rows(self) -> impl Iterator<Item = (u64, LoadedRow)> {
        let (rows, loaded) = (self.rows.clone(), Arc::new(self));
        rows.map(move |index| (index, LoadedRow { loaded: loaded.clone(), index }))
    }
}

/// One row of columns that are read from files: what [`Row`](super::Row) is to those in memory.
#[derive(Clone, Debug)]
pub struct LoadedRow {
    pub(crate) loaded: Arc<Loaded>,
    index: u64,
}

impl LoadedRow {
    /// The row's number, from 0. It is also its path in the random stream.
    #[inline]
    pub fn index(&self) -> u64 {
        self.index
    }

    /// The entry in `column`, if there is such a column.
    #[inline]
    pub fn get(&self, column: usize) -> Option<f64> {
        Some(self.loaded.column(column)?.get((self.index - self.loaded.rows.start) as usize))
    }

    /// The entry in `column`, if that is a column of integers.
    #[inline]
    pub fn get_int(&self, column: usize) -> Option<i64> {
        self.loaded.column(column)?.get_int((self.index - self.loaded.rows.start) as usize)
    }
}
