//! Rows of cells, each with its line.

use csv::{ByteRecord, StringRecord};
use csv_core::{ReadFieldResult, Reader, ReaderBuilder, Terminator};

use super::{Blocks, trim};
use crate::{Error, Result};

/// A quote that is still open after this much is taken for a stray one.
const MOST_QUOTED_BYTES: usize = 1 << 20;

/// A row, with its line from 1.
pub type Numbered = (u64, StringRecord);

/// The delimiter that the first line states, as Excel's `sep=;` does, or else the usual ones.
pub fn delimiters(text: &str) -> Vec<u8> {
    match text.lines().next().unwrap_or_default().trim_matches(['"', ' ']).to_lowercase().as_bytes()
    {
        [b's', b'e', b'p', b'=', delimiter @ ..=127, ..] => vec![*delimiter],
        _ => b",;\t|".to_vec(),
    }
}

/// Yields the rows that are neither empty nor comments. An error is the last item.
pub struct Records {
    block: String,
    /// How much of it has been read.
    at: usize,
    later: Option<Blocks>,
    line: u64,
    /// The cells of the last row.
    width: usize,
    delimiter: u8,
    parser: Reader,
    cell: Vec<u8>,
    /// Whether `""` alone is a row. That is how a file of one column has an empty cell.
    pub has_one_column: bool,
}

impl Records {
    /// Reads a first block, and then any `later` ones.
    pub fn new(block: &str, later: Option<Blocks>, delimiter: u8) -> Self {
        let parser =
            ReaderBuilder::new().delimiter(delimiter).terminator(Terminator::Any(b'\n')).build();
        let cell = vec![0; block.len()];
        let (block, has_one_column) = (block.into(), false);
        Self { block, at: 0, later, line: 1, width: 0, delimiter, parser, cell, has_one_column }
    }

    /// Whether there is more, in this block or the next.
    fn has_more(&mut self) -> Result<bool> {
        if self.at == self.block.len()
            && let Some(block) = self.later.as_mut().and_then(Blocks::next)
        {
            (self.block, self.at) = (block?, 0);
            self.cell.resize(MOST_QUOTED_BYTES + self.block.len(), 0);
        }
        Ok(self.at < self.block.len())
    }

    /// Adds a cell to the row, and says whether it is the last.
    fn read_cell(&mut self, row: &mut ByteRecord) -> Result<bool> {
        let ends = [char::from(self.delimiter), '\n'];
        // The parser takes a quote for text if padding comes before it.
        let bare = self.block[self.at..]
            .trim_start_matches(|c: char| c.is_whitespace() && !ends.contains(&c));
        let quoted = bare.starts_with('"');
        if quoted {
            self.at = self.block.len() - bare.len();
        }
        let (line, mut len, mut quotes) = (self.line, 0, 0);
        let stray = || {
            let cure = "close it, or delete it";
            Error::of_line(line, format_args!(" opens a quote that is not closed; {cure}"))
        };
        loop {
            let input = &self.block[self.at..];
            let (found, read, written) =
                self.parser.read_field(input.as_bytes(), &mut self.cell[len..]);
            (self.at, len) = (self.at + read, len + written);
            quotes += if quoted { input[..read].matches('"').count() } else { 0 };
            if let ReadFieldResult::Field { record_end } = found {
                let (cell, raw) = (&self.cell[..len], &input[..read - 1]);
                let count = |wanted| cell.iter().filter(|&&byte| byte == wanted).count();
                // The parser lets a quote in mid-cell close it, and so might swallow whole rows.
                let is_sound =
                    !quoted || raw.trim_end().ends_with('"') && quotes == 2 + 2 * count(b'"');
                let breaks = if quoted { count(b'\n') } else { 0 };
                if breaks > 0 && !is_sound {
                    return Err(stray());
                }
                self.line += breaks as u64;
                row.push_field(if is_sound { cell } else { raw.as_bytes() });
                return Ok(record_end);
            } else if len > MOST_QUOTED_BYTES || !self.has_more()? {
                return Err(stray());
            }
        }
    }

    fn read_row(&mut self) -> Result<Option<Numbered>> {
        while self.has_more()? {
            let (line, rest) = (self.line, &self.block[self.at..]);
            let text = rest.split_once('\n').map_or(rest, |(text, _)| text);
            let mut row = ByteRecord::with_capacity(text.len(), self.width);
            let is_empty_cell = self.has_one_column && text == "\"\"";
            if text.contains('"') {
                while !self.read_cell(&mut row)? {}
            } else {
                // This is what the parser would give, only sooner.
                row.extend(text.as_bytes().split(|&byte| byte == self.delimiter));
                self.at += text.len() + 1;
            }
            let row = StringRecord::from_byte_record_lossy(row);
            (self.line, self.width) = (self.line + 1, row.len());
            let filled = row.iter().filter(|cell| !trim(cell).is_empty()).take(2).count();
            if filled == 2 || filled == 1 && !row[0].starts_with("# ") || is_empty_cell {
                return Ok(Some((line, row)));
            }
        }
        Ok(None)
    }
}

impl Iterator for Records {
    type Item = Result<Numbered>;

    fn next(&mut self) -> Option<Self::Item> {
        self.read_row()
            .inspect_err(|_| (self.at, self.later) = (self.block.len(), None))
            .transpose()
    }
}
