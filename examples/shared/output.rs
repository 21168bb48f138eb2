//! Files of results, which the first rank writes.

use std::fs::{File, OpenOptions};
use std::io::Write;
use std::path::{Path, PathBuf};

use mithra::BoxError;
use mithra::cluster::{Part, Ranks};

/// The cells that the ranks send to the first at a time.
const BATCH_CELLS: usize = 1 << 18;

/// A file that is opened early, so that a bad path costs no work, and emptied only when there is
/// something to put in it.
pub struct Destination {
    path: PathBuf,
    /// Only the first rank has it.
    file: Option<File>,
    /// Whether this run made it, and has not yet written to it.
    unused: bool,
}

impl Destination {
    pub fn open(
        path: Option<&Path>,
        inputs: &[&Path],
        ranks: &Ranks,
    ) -> Result<Option<Self>, BoxError> {
        let Some(path) = path else { return Ok(None) };
        let real = path.canonicalize().ok().filter(|real| real.is_file());
        if real.is_some() && inputs.iter().any(|input| input.canonicalize().ok() == real) {
            return Err(format!(
                "{} is an input or another output, so it cannot also be written",
                path.display()
            )
            .into());
        }
        let mut destination =
            Self { path: path.into(), file: None, unused: ranks.is_first() && !path.exists() };
        let file =
            ranks.is_first().then(|| OpenOptions::new().append(true).create(true).open(path));
        destination.file = file.transpose().map_err(|cause| destination.failed(cause))?;
        Ok(Some(destination))
    }

    /// Replaces what the file holds.
    pub fn write(&mut self, bytes: &[u8]) -> Result<(), BoxError> {
        self.unused = false;
        // A pipe or a terminal has no length.
        _ = self.file.as_ref().map(|file| file.set_len(0));
        self.append(bytes)
    }

    /// Writes a header, and the cells that `row` gives for each of this rank's rows, numbered from 0.
    /// It is collective.
    pub fn write_csv(
        &mut self,
        part: &Part,
        header: Vec<String>,
        row: impl Fn(usize) -> Vec<String>,
    ) -> Result<(), BoxError> {
        let (own, batch) = (part.range(), (BATCH_CELLS / header.len()).max(1));
        self.write(&csv([header])?)?;
        for first in (0..part.total()).step_by(batch) {
            let rows = first.max(own.start)..own.end.min(first + batch as u64);
            let bytes = csv(rows.map(|number| row((number - own.start) as usize)))?;
            self.append(&part.ranks().gather(bytes)?.concat())?;
        }
        Ok(())
    }

    fn append(&mut self, bytes: &[u8]) -> Result<(), BoxError> {
        self.file
            .as_ref()
            .map_or(Ok(()), |mut file| file.write_all(bytes))
            .map_err(|cause| self.failed(cause))
    }

    fn failed(&self, cause: std::io::Error) -> BoxError {
        format!("{} cannot be written: {cause}", self.path.display()).into()
    }
}

impl Drop for Destination {
    fn drop(&mut self) {
        if self.unused && self.file.take().is_some() {
            _ = std::fs::remove_file(&self.path);
        }
    }
}

fn csv(rows: impl IntoIterator<Item = Vec<String>>) -> Result<Vec<u8>, BoxError> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    rows.into_iter().try_for_each(|row| writer.write_record(row))?;
    Ok(writer.into_inner()?)
}

/// A user's text as a cell that no spreadsheet will run as a formula, nor a reader skip as a comment.
pub fn text_cell(text: &str) -> String {
    let active =
        text.starts_with(['=', '+', '-', '@', '#', '\t', '\r']) && text.parse::<f64>().is_err();
    if active { format!("'{text}") } else { text.into() }
}

/// A number that reads back as the same bits.
pub fn number_cell(number: &f64) -> String {
    format!("{number:?}")
}
