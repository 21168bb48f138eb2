//! Reads the lines that start in a range of one file, wherever they end.

use std::ops::Range;

use super::file::TextFile;
use super::line::{Line, Place};
use crate::error::Result;

const BOM: &[u8] = "\u{FEFF}".as_bytes();
const LARGEST_READ: u64 = 1 << 18;
/// Read past the range's end, which usually saves a second read for its last line.
const OVERRUN: u64 = 512;

pub(super) struct Reader<'a> {
    file: &'a TextFile,
    max_line_bytes: u64,
    /// The offsets still to be searched for a line's start.
    offsets: Range<u64>,
    /// Whether a line is known to start at the first of them.
    aligned: bool,
    bytes: Vec<u8>,
    /// The offset of `bytes[0]`.
    held_from: u64,
}

impl<'a> Reader<'a> {
    pub(super) fn new(file: &'a TextFile, offsets: Range<u64>, max_line_bytes: u64) -> Self {
        let (aligned, held_from) = (offsets.start == 0, offsets.start.saturating_sub(1));
        Self { file, max_line_bytes, offsets, aligned, bytes: Vec::new(), held_from }
    }

    fn held_to(&self) -> u64 {
        self.held_from + self.bytes.len() as u64
    }

    fn held(&self, offsets: Range<u64>) -> &[u8] {
        &self.bytes
            [(offsets.start - self.held_from) as usize..(offsets.end - self.held_from) as usize]
    }

    /// Reads on, keeping the bytes from `keep`.
    fn read_more(&mut self, keep: u64) -> Result<()> {
        let from = self.held_to();
        self.bytes.drain(..(keep - self.held_from) as usize);
        self.held_from = keep;
        let wanted = self.offsets.end.saturating_sub(from).min(LARGEST_READ) + OVERRUN;
        let to = (from + wanted.max(self.bytes.len() as u64)).min(self.file.len);
        self.file.append(from..to, &mut self.bytes)
    }

    /// The first line ending from `start` on, which is empty at the end of the file. There is none
    /// if it would begin after `limit`.
    #[inline]
    fn line_ending(&mut self, start: u64, limit: u64, keep: bool) -> Result<Option<Range<u64>>> {
        let mut searched = start;
        loop {
            let held_to = self.held_to();
            let found = memchr::memchr2(b'\n', b'\r', self.held(searched..held_to));
            searched = found.map_or(held_to, |i| searched + i as u64);
            if searched > limit {
                return Ok(None);
            }
            // The byte after a CR must be at hand, to tell CR from CRLF.
            if searched + 1 < held_to || held_to == self.file.len {
                let rest = self.held(searched..held_to);
                let len = if rest.starts_with(b"\r\n") { 2 } else { rest.len().min(1) };
                return Ok(Some(searched..searched + len as u64));
            }
            self.read_more(if keep { start } else { searched })?;
        }
    }

    #[inline]
    fn next_line(&mut self) -> Result<Option<Line>> {
        if !self.aligned && !self.offsets.is_empty() {
            // The line that holds the byte before the range is another reader's.
            let ending = self.line_ending(self.offsets.start - 1, self.offsets.end, false)?;
            self.offsets.start = ending.map_or(self.offsets.end, |ending| ending.end);
            self.aligned = true;
        }
        if self.offsets.is_empty() {
            return Ok(None);
        }
        let offset = self.offsets.start;
        let mut start = offset;
        if offset == 0 {
            self.read_more(0)?;
            start = if self.bytes.starts_with(BOM) { BOM.len() as u64 } else { 0 };
            if start == self.file.len {
                return Ok(None);
            }
        }
        let Some(ending) =
            self.line_ending(start, start.saturating_add(self.max_line_bytes), true)?
        else {
            let problem =
                format!("the line is longer than the limit of {} bytes", self.max_line_bytes);
            return Err(self.file.malformed(offset, problem));
        };
        let bytes = self.held(start..ending.start);
        let text = std::str::from_utf8(bytes).map_err(|error| {
            let byte = bytes[error.valid_up_to()];
            let problem = format!("0x{byte:02X} is not valid UTF-8 here; save the file as UTF-8");
            self.file.malformed(start + error.valid_up_to() as u64, problem)
        })?;
        let line = Line { text: text.into(), place: Place { file: self.file.number, offset } };
        self.offsets.start = ending.end;
        Ok(Some(line))
    }
}

impl Iterator for Reader<'_> {
    type Item = (u64, Result<Line>);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        match self.next_line() {
            Ok(line) => line.map(|line| (self.file.start + line.place.offset, Ok(line))),
            Err(error) => {
                let offset = std::mem::replace(&mut self.offsets.start, self.offsets.end);
                Some((self.file.start + offset, Err(error)))
            }
        }
    }
}
