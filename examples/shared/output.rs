//! Files of results, which the first rank writes.

use std::io::{self, Write};
use std::path::Path;

use mithra::BoxError;
use mithra::cluster::{Part, Ranks};

use super::target::Target;

/// The cells that the ranks send to the first at a time.
const BATCH_CELLS: usize = 1 << 18;

/// A [`Target`], which only the first rank has.
pub struct Destination(Option<Target>);

impl Destination {
    pub fn open(
        path: Option<&Path>,
        taken: &[&Path],
        ranks: &Ranks,
    ) -> Result<Option<Self>, BoxError> {
        let open = |path| ranks.is_first().then(|| Target::check(path, taken)).transpose();
        path.map(|path| open(path).map(Self)).transpose()
    }

    /// Replaces what it holds with what `make` gives.
    pub fn write(self, make: impl FnOnce() -> Result<String, BoxError>) -> Result<(), BoxError> {
        let Some(target) = self.0 else { return Ok(()) };
        make().and_then(|text| target.write(|out| out.write_all(text.as_bytes())))
    }

    /// Writes a header, and the cells that `row` gives for each of this rank's rows, numbered from 0.
    /// It is collective, and the ranks are still in step if the file fails.
    pub fn write_csv(
        self,
        part: &Part,
        header: Vec<String>,
        row: impl Fn(usize) -> Vec<String>,
    ) -> Result<(), BoxError> {
        let (own, batch) = (part.range(), (BATCH_CELLS / header.len()).max(1));
        let mut batches = (0..part.total()).step_by(batch).map(|first| {
            let rows = first.max(own.start)..own.end.min(first + batch as u64);
            let bytes = csv(rows.map(|number| row((number - own.start) as usize)))?;
            Ok(part.ranks().gather(bytes).map_err(io::Error::other)?.concat())
        });
        let fill = |out: &mut dyn Write| {
            out.write_all(&csv([header])?)?;
            batches.try_for_each(|bytes: io::Result<Vec<u8>>| out.write_all(&bytes?))
        };
        let written = self.0.map_or(Ok(()), |target| target.write(fill));
        if part.ranks().size() > 1 {
            batches.try_for_each(|bytes| bytes.map(drop))?;
        }
        written
    }
}

fn csv(rows: impl IntoIterator<Item = Vec<String>>) -> io::Result<Vec<u8>> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    rows.into_iter().try_for_each(|row| writer.write_record(row))?;
    writer.into_inner().map_err(|error| error.into_error())
}

/// A number that reads back as the same bits.
pub fn number_cell(number: &f64) -> String {
    format!("{number:?}")
}
