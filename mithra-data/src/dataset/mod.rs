//! One table in any number of files, as a job's source. Its positions are its rows.

#[cfg(feature = "parquet")]
pub(crate) mod arrow;
mod cells;
mod csv;
mod form;
mod names;
mod numbers;
mod records;
mod row;
mod selection;

use std::fmt;
use std::path::{Path, PathBuf};

use mithra_core::plumbing::{Excerpt, Named, files_may_be_absent};
use serde::de::DeserializeOwned;

use crate::{Decimal, Error, InputFile, Result};
pub use numbers::NumberColumns;
pub use records::Records;
use selection::Selection;

/// A table of any size, in files of CSV, Parquet or Arrow, here or in an object store.
///
/// Choose its columns by name, as records for plain Rust or as numbers for a kernel. Those are
/// streamed on all threads, in bounded memory. A position is a row, so a job has the same bits
/// whatever the format, the compression, the row groups and the cuts between the files.
///
/// ```
/// use mithra::data::{Dataset, InputFile};
/// use mithra::prelude::*;
///
/// #[derive(serde::Deserialize)]
/// struct Sale {
///     shop: String,
///     price: Option<f64>,
/// }
///
/// // A path, a folder, a glob such as "sales/*.parquet" or an address will do in their place.
/// let monday = InputFile::memory("monday.csv", "shop,price,note\nOslo,2.5,\nRome,4,\"two\nlines\"");
/// let tuesday = InputFile::memory("tuesday.csv", "Price;Shop\n3,5;Oslo\n;Rome");
/// let sales = Dataset::open([monday, tuesday])?.records::<Sale>()?;
///
/// let job = Job::over(sales).map(|sale| (sale.shop, sale.price)).aggregate(ByKey(IfSome(Sum)));
/// assert_eq!(job.run(&mithra::auto())?, [("Oslo".into(), 6.0), ("Rome".into(), 4.0)]);
/// # Ok::<(), mithra::Error>(())
/// ```
#[derive(Clone)]
pub struct Dataset {
    origin: Origin,
    decimal: Option<Decimal>,
}

#[derive(Clone)]
enum Origin {
    Files(Vec<Named>),
    /// Those of one shard.
    Excerpt(Excerpt),
    /// What stands for files that a reducer does not read.
    Absent,
    #[cfg(feature = "parquet")]
    Batches(Vec<arrow_array::RecordBatch>),
}

impl Dataset {
    /// Finds the files, in the order given, with each folder or glob in sorted order. From here on, a
    /// file that changes is an error.
    ///
    /// # Errors
    ///
    /// If one is missing or cannot be read, or a folder or a glob has none.
    pub fn open(inputs: impl IntoIterator<Item: Into<InputFile>>) -> Result<Self> {
        match InputFile::stored(inputs.into_iter().map(Into::into)) {
            Ok(files) if files.is_empty() => {
                Err(Error::invalid("the number of files", 0, "it must be at least 1"))
            }
            Err(_) if files_may_be_absent() => Ok(Self::absent()),
            files => Ok(Self { origin: Origin::Files(files?), decimal: None }),
        }
    }

    /// Takes Arrow's batches from memory, with no copy. It needs the feature `parquet`.
    ///
    /// ```
    /// use mithra::data::Dataset;
    /// use mithra::data::arrow_array::{Float64Array, RecordBatch};
    /// use mithra::prelude::*;
    ///
    /// let prices = std::sync::Arc::new(Float64Array::from(vec![Some(1.5), None, Some(2.0)]));
    /// let batch = RecordBatch::try_from_iter([("price", prices as _)])?;
    /// let prices = Dataset::from_batches([batch]).select::<Option<f64>>(["price"])?;
    /// assert_eq!(Job::over(prices).aggregate(IfSome(Sum)).run(&Serial)?, 3.5);
    /// # Ok::<(), mithra::BoxError>(())
    /// ```
    #[cfg(feature = "parquet")]
    pub fn from_batches(batches: impl IntoIterator<Item = arrow_array::RecordBatch>) -> Self {
        Self { origin: Origin::Batches(batches.into_iter().collect()), decimal: None }
    }

    #[doc(hidden)]
    pub fn of_excerpt(excerpt: Excerpt) -> Self {
        Self { origin: Origin::Excerpt(excerpt), decimal: None }
    }

    #[doc(hidden)]
    pub fn absent() -> Self {
        Self { origin: Origin::Absent, decimal: None }
    }

    /// Sets the decimal mark of numbers such as `1.180`, for CSV whose first rows do not show it,
    /// and for columns of text in Parquet and Arrow.
    #[must_use]
    pub fn with_decimal(self, decimal: impl Into<Option<Decimal>>) -> Self {
        Self { decimal: decimal.into(), ..self }
    }

    /// The files that were found, in order.
    pub fn paths(&self) -> Vec<&Path> {
        match &self.origin {
            Origin::Files(files) => files.iter().map(|(path, _)| PathBuf::as_path(path)).collect(),
            _ => Vec::new(),
        }
    }

    /// Each row as a struct, whose fields name its columns. See [`Records`] for their types.
    ///
    /// # Errors
    ///
    /// As for [`select`](Self::select), and if `T` is not a plain struct.
    pub fn records<T: DeserializeOwned>(&self) -> Result<Records<T>> {
        self.select(row::fields::<T>()?.iter().copied())
    }

    /// Some columns of each row, as a tuple, a `Vec`, a struct's fields in order, or one value. Any
    /// CSV is read through once here, on all cores, to count its rows.
    ///
    /// Names are matched as they are, or else in their [`tidy`](crate::tidy) form. Each file may have
    /// them in any order.
    ///
    /// # Errors
    ///
    /// If a file lacks a column or has it twice, is truncated or corrupt, or is of another format.
    pub fn select<T: DeserializeOwned>(
        &self,
        columns: impl IntoIterator<Item: AsRef<str>>,
    ) -> Result<Records<T>> {
        Ok(Records::new(Selection::new(self, columns)?))
    }

    /// Some columns of numbers for a kernel, which reads the first as `k.column(0)`.
    ///
    /// ```
    /// use mithra::data::{Dataset, InputFile};
    /// use mithra::prelude::*;
    ///
    /// let fills = Dataset::open([InputFile::memory("fills.csv", "size,venue,price\n200,A,10.5\n100,B,11")])?;
    /// let value = Kernel::trace(|k| k.column(0) * k.column(1))?;
    /// let job = Job::over(fills.numbers(["price", "size"])?).apply(value).aggregate(Sum);
    /// assert_eq!(job.run(&mithra::auto())?, 3200.0);
    /// # Ok::<(), mithra::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`select`](Self::select).
    pub fn numbers(&self, columns: impl IntoIterator<Item: AsRef<str>>) -> Result<NumberColumns> {
        Ok(NumberColumns::new(Selection::new(self, columns)?))
    }
}

impl fmt::Debug for Dataset {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Dataset").field(&self.paths()).finish()
    }
}
