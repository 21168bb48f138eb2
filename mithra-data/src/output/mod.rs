//! Files of results.

mod cell;
mod target;

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use mithra_cluster::{Part, Ranks};

use crate::{Error, ErrorKind, Result};
pub use cell::{Cell, unmarked};
use target::Target;

/// The cells that the ranks send to the first at a time.
const BATCH_CELLS: usize = 1 << 18;

/// Where a result will go. Open it before the work, so that a bad path costs none.
///
/// Nothing there changes until it is written. A file is then replaced whole, or stays as it was. It
/// keeps its permissions, and a symbolic link is followed. A pipe or a device is written as it is.
///
/// ```
/// use mithra::data::{Cell, Output};
/// # let path = std::env::temp_dir().join(format!("mithra-output-{}.csv", std::process::id()));
///
/// let output = Output::open(&path, &[])?;
/// let prices = [("call, 1y", 10.45), ("=put", 5.57)];
/// output.write_csv(&["trade", "price"], prices.map(|(name, price)| [Cell::from(name), price.into()]))?;
///
/// assert_eq!(std::fs::read_to_string(&path)?, "trade,price\n\"call, 1y\",10.45\n'=put,5.57\n");
/// # std::fs::remove_file(path)?;
/// # Ok::<(), mithra::BoxError>(())
/// ```
#[derive(Debug)]
pub struct Output {
    path: PathBuf,
    /// Only the first rank has one.
    target: Option<Target>,
}

impl Output {
    /// Checks a path. `taken` are the inputs and the other outputs.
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
        let target = ranks.is_first().then(|| Target::check(path, taken)).transpose();
        Ok(Self { path: path.into(), target: target.map_err(|cause| failed(path, cause))? })
    }

    /// Writes these bytes, such as a plot.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Write`], as for every method that writes.
    pub fn write(self, bytes: impl AsRef<[u8]>) -> Result<()> {
        self.fill(|out| out.write_all(bytes.as_ref()))
    }

    /// Writes a header and rows as CSV, in bounded memory.
    ///
    /// # Errors
    ///
    /// As for [`write`](Self::write), and if a row is not as long as the header.
    pub fn write_csv(
        self,
        header: &[impl AsRef<str>],
        rows: impl IntoIterator<Item: IntoIterator<Item: Into<Cell>>>,
    ) -> Result<()> {
        self.fill(|out| {
            write_header(out, header).and_then(|()| write_rows(out, header.len(), rows))
        })
    }

    /// Writes a header, and every rank's rows in order. `row` gives this rank's, numbered from 0. It
    /// is collective, and the ranks are still in step if the file fails.
    ///
    /// # Errors
    ///
    /// As for [`write_csv`](Self::write_csv), and if another rank has failed.
    pub fn write_csv_in_parts<R: IntoIterator<Item: Into<Cell>>>(
        self,
        part: &Part,
        header: &[impl AsRef<str>],
        row: impl Fn(usize) -> R,
    ) -> Result<()> {
        let (own, batch) = (part.range(), (BATCH_CELLS / header.len().max(1)).max(1));
        let mut batches = (0..part.total()).step_by(batch).map(|first| {
            let (rows, mut bytes) =
                (first.max(own.start)..own.end.min(first + batch as u64), vec![]);
            write_rows(&mut bytes, header.len(), rows.map(|at| row((at - own.start) as usize)))?;
            Ok(part.ranks().gather(bytes).map_err(io::Error::other)?.concat())
        });
        let path = self.path.clone();
        let written = self.fill(|out| {
            write_header(out, header)?;
            batches.try_for_each(|bytes: io::Result<Vec<u8>>| out.write_all(&bytes?))
        });
        if part.ranks().size() > 1 {
            batches.try_for_each(|bytes| bytes.map(drop)).map_err(|cause| failed(&path, cause))?;
        }
        written
    }

    fn fill(self, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        let written = self.target.map_or(Ok(()), |target| target.write(fill));
        written.map_err(|cause| failed(&self.path, cause))
    }
}

fn write_header(out: &mut dyn Write, header: &[impl AsRef<str>]) -> io::Result<()> {
    write_rows(out, header.len(), [header.iter().map(AsRef::as_ref)])
}

fn write_rows(
    out: impl Write,
    width: usize,
    rows: impl IntoIterator<Item: IntoIterator<Item: Into<Cell>>>,
) -> io::Result<()> {
    let mut writer = csv::Writer::from_writer(out);
    for row in rows {
        let cells = Vec::from_iter(row.into_iter().map(|cell| cell.into().to_string()));
        if cells.len() != width {
            let rule = format!("it must be {width}, as in the header");
            return Err(io::Error::other(Error::invalid("a row's length", cells.len(), rule)));
        }
        // The kind of error tells a reader that has gone from a disk that is full.
        writer.write_record(cells).map_err(|error| match error.into_kind() {
            csv::ErrorKind::Io(cause) => cause,
            other => io::Error::other(format!("{other:?}")),
        })?;
    }
    writer.flush()
}

fn failed(path: &Path, cause: io::Error) -> Error {
    Error::from(ErrorKind::Write(cause)).in_file(path)
}
