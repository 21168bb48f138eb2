//! Files of results.

mod cell;
mod draft;
mod format;
#[cfg(feature = "parquet")]
mod parquet;
mod target;

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use mithra_cluster::{Part, Ranks};
use mithra_core::plumbing::without_secrets;

use crate::store::compression::Compression;
use crate::{Error, ErrorKind, Result};
pub use cell::{Cell, unmarked};
use format::Format;
use target::Target;

/// The cells that the ranks send to the first at a time.
const BATCH_CELLS: usize = 1 << 18;

/// Where a result will go. Open it before the work, so that a bad path costs none.
///
/// Nothing there changes until it is written. A file is then replaced whole, or stays as it was. It
/// keeps its permissions, and a symbolic link is followed. A pipe or a device is written as it is.
/// With the feature `cloud`, an object in a store is replaced whole too.
///
/// ```
/// use mithra::data::{Cell, Output};
/// # let path = std::env::temp_dir().join(format!("mithra-output-{}.csv", std::process::id()));
///
/// let output = Output::open(&path, &[])?;
/// let prices = [("call, 1y", 10.45), ("=put", 5.57)];
/// output.write_table(&["trade", "price"], prices.map(|(name, price)| [Cell::from(name), price.into()]))?;
///
/// assert_eq!(std::fs::read_to_string(&path)?, "trade,price\n\"call, 1y\",10.45\n'=put,5.57\n");
/// # std::fs::remove_file(path)?;
/// # Ok::<(), mithra::BoxError>(())
/// ```
#[derive(Debug)]
pub struct Output {
    path: PathBuf,
    format: Format,
    /// Only the first rank has one.
    target: Option<Target>,
}

impl Output {
    /// Checks a path. `taken` are the inputs, which may be folders or globs, and the other outputs.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Write`] if it cannot be written, or is one of the `taken` under any name.
    pub fn open(path: impl AsRef<Path>, taken: &[&Path]) -> Result<Self> {
        Self::open_among(path, taken, &Ranks::alone())
    }

    /// [`open`](Self::open) for a program on several ranks, of which only the first will write.
    ///
    /// # Errors
    ///
    /// As for `open`, on the first rank.
    pub fn open_among(path: impl AsRef<Path>, taken: &[&Path], ranks: &Ranks) -> Result<Self> {
        let path = path.as_ref();
        let format = Format::of(path).map_err(|cause| failed(path, cause))?;
        let target = ranks.is_first().then(|| Target::check(path, taken)).transpose();
        Ok(Self {
            path: without_secrets(path),
            format,
            target: target.map_err(|cause| failed(path, cause))?,
        })
    }

    /// Standard output, for a table that no flag has named a file for.
    pub fn standard() -> Self {
        let (format, target) =
            (Format::Csv(b',', Compression::Plain), Some(Target::StandardOutput));
        Self { path: "standard output".into(), format, target }
    }

    /// Writes these bytes, such as a plot.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Write`], as for every method that writes.
    pub fn write(self, bytes: impl AsRef<[u8]>) -> Result<()> {
        self.fill(|out| out.write_all(bytes.as_ref()))
    }

    /// Writes a header and rows, in bounded memory. It is Parquet if the path ends in `.parquet` or
    /// `.pq`, and otherwise CSV, with tabs for `.tsv`, which `.gz` or `.zst` compresses.
    ///
    #[cfg_attr(feature = "parquet", doc = "```")]
    #[cfg_attr(not(feature = "parquet"), doc = "```no_run")]
    /// use mithra::data::{Cell, Dataset, Date, DateTime, Output, Timestamp};
    /// use mithra::prelude::*;
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("days.parquet");
    ///
    /// let row: (Date, DateTime, Timestamp, bool) =
    ///     ("1969-12-30".parse()?, "2027-03-24T09:30".parse()?, "2027-03-24T09:30:00.000000001+01:00".parse()?, true);
    /// let (header, cells) = (["day", "opens", "last", "busy"], [Cell::from(row.0), row.1.into(), row.2.into(), row.3.into()]);
    /// Output::open(&path, &[])?.write_table(&header, [cells])?;
    ///
    /// let rows = Dataset::open([path])?.select::<(Date, DateTime, Timestamp, bool)>(header)?;
    /// assert_eq!(Job::over(rows).aggregate(Collect).run(&Serial)?, [row]);
    /// # Ok::<(), mithra::BoxError>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`write`](Self::write); if a row is not as long as the header; and in Parquet, if a
    /// cell does not suit the type that its column's first 65,536 have.
    pub fn write_table(
        self,
        header: &[impl AsRef<str>],
        rows: impl IntoIterator<Item: IntoIterator<Item: Into<Cell>>>,
    ) -> Result<()> {
        self.try_write_table(header, rows.into_iter().map(Ok::<_, Error>))
    }

    /// [`write_table`](Self::write_table), for rows that may fail. A file then stays as it was.
    ///
    /// # Errors
    ///
    /// As for `write_table`, and that of the first row that fails.
    pub fn try_write_table<R: IntoIterator<Item: Into<Cell>>, E: From<Error>>(
        self,
        header: &[impl AsRef<str>],
        rows: impl IntoIterator<Item = Result<R, E>>,
    ) -> Result<(), E> {
        let (header, format, mut failure) =
            (Vec::from_iter(header.iter().map(AsRef::as_ref)), self.format, None);
        let mut rows = rows.into_iter();
        let mut next = |cells: &mut Vec<Cell>| {
            let Some(row) = rows.next() else { return Ok(false) };
            let row = row
                .map_err(|error| failure = Some(error))
                .map_err(|()| io::Error::other("a row failed"))?;
            cells.clear();
            cells.extend(row.into_iter().map(Into::into));
            let rule = || format!("it must be {}, as in the header", header.len());
            match cells.len() == header.len() {
                true => Ok(true),
                false => {
                    Err(io::Error::other(Error::invalid("a row's length", cells.len(), rule())))
                }
            }
        };
        let written = self.fill(|out| format.write(out, &header, &mut next));
        failure.map_or(written.map_err(E::from), Err)
    }

    /// Writes a header, and every rank's rows in order. `row` gives this rank's, numbered from 0. It
    /// is collective, and the ranks are still in step if the file fails.
    ///
    /// # Errors
    ///
    /// As for [`write_table`](Self::write_table), and if another rank has failed.
    pub fn write_table_in_parts<R: IntoIterator<Item: Into<Cell>>>(
        self,
        part: &Part,
        header: &[impl AsRef<str>],
        row: impl Fn(usize) -> R,
    ) -> Result<()> {
        let (own, batch) = (part.range(), (BATCH_CELLS / header.len().max(1)).max(1));
        let cells = |at: u64| {
            Vec::<Cell>::from_iter(row((at - own.start) as usize).into_iter().map(Into::into))
        };
        let mut batches = (0..part.total()).step_by(batch).map(|first| {
            let rows = first.max(own.start)..own.end.min(first + batch as u64);
            part.ranks().gather(Vec::from_iter(rows.map(cells))).map_err(Error::from)
        });
        let rows = batches.by_ref().flat_map(|batch| {
            let (rows, failure) =
                batch.map_or_else(|error| (Vec::new(), Some(error)), |rows| (rows, None));
            rows.into_iter().flatten().map(Ok).chain(failure.map(Err))
        });
        let written = self.try_write_table(header, rows);
        if part.ranks().size() > 1 {
            batches.try_for_each(|batch| batch.map(drop))?;
        }
        written
    }

    fn fill(self, fill: impl FnOnce(&mut (dyn Write + Send)) -> io::Result<()>) -> Result<()> {
        let written = self.target.map_or(Ok(()), |target| target.write(fill));
        written.map_err(|cause| failed(&self.path, cause))
    }
}

fn failed(path: &Path, cause: io::Error) -> Error {
    Error::from(ErrorKind::Write(cause)).in_file(path)
}
