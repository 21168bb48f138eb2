//! CSV, read from any row. One pass counts the rows, and marks where some of them start.

mod count;
mod header;
mod reader;
mod scan;
mod split;
mod totals;

use std::ops::Range;
use std::sync::Arc;

use mithra_core::plumbing::{Blob, Foreign};

use super::form::{Count, Form, Reader};
use crate::store::{self, Sequential};
use crate::text::from_utf16;
use crate::{Decimal, Error, Result};
use header::Header;
use reader::CsvReader;
use scan::{Census, census};

const MOST_ROW_BYTES: usize = 1 << 24;
/// The marks that a plan line has for each file.
const PLANNED_MARKS: usize = 32;

/// Where a row starts.
#[derive(Clone, Copy, Debug, Default)]
pub struct Mark {
    pub row: u64,
    pub byte: u64,
    /// The lines before it.
    pub line: u64,
}

pub struct Csv {
    text: Arc<dyn Blob>,
    header: Header,
    /// The first is that of row 0.
    marks: Vec<Mark>,
    rows: u64,
}

impl Csv {
    pub fn open(
        stored: Arc<dyn Blob>,
        wanted: &[String],
        decimal: Option<Decimal>,
        count: Count,
    ) -> Result<Self> {
        let text = store::unpacked(stored, false).map_err(Error::unreadable)?;
        let text = match store::kind_of(&*text).map_err(Error::unreadable)? {
            Some(Foreign::Utf16 { big_endian }) => {
                Arc::new(Sequential::decoding(text, from_utf16(big_endian)))
            }
            Some(other) => return Err(Error::form(format!("it is {other}"))),
            None => text,
        };
        let (header, first) = Header::find(&*text, wanted, decimal)?;
        let mut csv = Self { text, header, marks: vec![first], rows: 0 };
        match count {
            Count::On(threads) => {
                (csv.marks, csv.rows) = csv.count(first, threads)?;
                csv.check_last_row()?;
            }
            Count::Planned(rows, marks) => {
                (csv.marks, csv.rows) = ([vec![first], marks].concat(), rows)
            }
        }
        Ok(csv)
    }

    fn mark_before(&self, row: u64) -> usize {
        self.marks.partition_point(|mark| mark.row <= row).saturating_sub(1)
    }
}

/// Puts into `bytes` the rows from a mark to the first that ends `least` bytes on or later, or to the
/// end of the text. The last has a line ending.
fn whole_rows(
    (text, delimiter): (&dyn Blob, Option<u8>),
    from: Mark,
    least: usize,
    bytes: &mut Vec<u8>,
) -> Result<Census> {
    let mut wanted = least + (1 << 10);
    bytes.clear();
    loop {
        let offsets = from.byte + bytes.len() as u64..from.byte + wanted as u64;
        text.append(offsets, bytes).map_err(Error::unreadable)?;
        let (len, is_last) = (bytes.len(), bytes.len() < wanted);
        bytes.extend((is_last && !matches!(bytes.last(), Some(b'\r' | b'\n'))).then_some(b'\n'));
        let line = match census(bytes, delimiter, least.min(bytes.len()).saturating_sub(1)) {
            // A last CR may be half of a CRLF.
            Ok(found) if is_last || found.bytes < len => {
                bytes.truncate(found.bytes);
                return Ok(Census { bytes: found.bytes.min(len), ..found });
            }
            found => from.line + found.map_or_else(|lines| lines, |found| found.lines - 1) + 1,
        };
        if is_last {
            return Err(unclosed(line));
        } else if len > least + MOST_ROW_BYTES {
            return Err(Error::of_line(
                line,
                " opens a quote that is not closed, or starts a row of over 16 MB",
            ));
        }
        wanted = least + 4 * (wanted - least);
    }
}

fn unclosed(line: u64) -> Error {
    Error::of_line(line, " opens a quote that is not closed; close it, or delete it")
}

impl Form for Csv {
    fn rows(&self) -> u64 {
        self.rows
    }

    fn entry(&self, row: u64) -> u64 {
        self.marks[self.mark_before(row)].row
    }

    fn reader(self: Arc<Self>, row: u64) -> Result<Box<dyn Reader>> {
        let from = self.marks[self.mark_before(row)];
        Ok(Box::new(CsvReader::new(self, from)))
    }

    fn stretch(&self) -> u64 {
        // The first gap and the last are unlike the others.
        let (rows, bytes) = match &self.marks[self.marks.len() / 2..] {
            [one, next, _, ..] => (next.row - one.row, next.byte - one.byte),
            _ => (self.rows, 1),
        };
        (self.text.stretch() / bytes.max(1)).max(4).saturating_mul(rows)
    }

    fn marks(&self, rows: Range<u64>) -> Vec<Mark> {
        let marks =
            &self.marks[self.mark_before(rows.start)..=self.mark_before(rows.end.max(rows.start))];
        let spaced = marks.iter().step_by(marks.len().div_ceil(PLANNED_MARKS));
        // The position of the last, which is at the file's end, would be the next file's.
        spaced
            .filter(|mark| (1..self.rows).contains(&mark.row) && !rows.is_empty())
            .copied()
            .collect()
    }
}
