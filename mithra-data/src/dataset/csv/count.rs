//! Counts the rows of CSV on all cores, although a line's end may be within quotes.
//!
//! A *hop* goes from the start of a row to the first that starts in the next block. Each thread
//! guesses that its share begins outside quotes, and hops through it. Then one follows the true hops
//! from the header, and makes any that were not guessed. A wrong guess soon meets a true row, as a
//! quote that it takes for an opening one is mostly in mid-cell.

use std::collections::HashMap;

use mithra_core::plumbing::cut;

use super::scan::is_even;
use super::split::Split;
use super::{Csv, Mark, whole_rows};
use crate::Result;
use crate::store::in_parallel;
use crate::text::decoded;

/// A read that starts within one goes through the rows before it.
const BLOCK: u64 = 1 << 18;
const LEAST_SHARE: u64 = 16 * BLOCK;

impl Csv {
    /// The marks, from the `first` on, and the rows.
    pub(super) fn count(&self, first: Mark, threads: u64) -> Result<(Vec<Mark>, u64)> {
        let size = self.text.size().filter(|_| threads > 1).unwrap_or(0);
        let shares = cut(
            first.byte..size,
            self.text.stretch().clamp(LEAST_SHARE, 1 << 32).next_multiple_of(BLOCK),
        );
        let guessed = in_parallel(shares, threads, |share| self.guess(share.start, share.end));
        let guessed: HashMap<u64, Mark> = guessed.into_iter().flatten().collect();
        let (mut marks, mut at, mut bytes) = (Vec::new(), first, Vec::new());
        loop {
            marks.push(at);
            let hop =
                guessed.get(&at.byte).copied().map_or_else(|| self.hop(at, &mut bytes), Ok)?;
            if hop.byte == 0 {
                return Ok((marks, at.row));
            }
            at = Mark { row: at.row + hop.row, byte: at.byte + hop.byte, line: at.line + hop.line };
        }
    }

    /// The hops through a share, each with its start. They end at any error, which may be the guess's.
    fn guess(&self, start: u64, end: u64) -> Vec<(u64, Mark)> {
        let (mut hops, mut bytes) = (Vec::new(), Vec::new());
        let before = start.saturating_sub(1);
        _ = self.text.append(before..before + (1 << 14), &mut bytes);
        let Some(found) = memchr::memchr2(b'\n', b'\r', &bytes) else { return hops };
        let mut byte = start + found as u64 + u64::from(bytes[found..].starts_with(b"\r\n"));
        while byte < end
            && let Ok(hop @ Mark { byte: 1.., .. }) =
                self.hop(Mark { byte, ..Mark::default() }, &mut bytes)
        {
            hops.push((byte, hop));
            byte += hop.byte;
        }
        hops
    }

    /// The rows, the bytes and the lines of the hop `from` a mark.
    fn hop(&self, from: Mark, bytes: &mut Vec<u8>) -> Result<Mark> {
        let (header, least) = (&self.header, (BLOCK - from.byte % BLOCK) as usize);
        let mut found = whole_rows((&*self.text, header.delimiter), from, least, bytes)?;
        // Otherwise some line may be no row.
        let is_plain = is_even(bytes, header.delimiter, header.width - 1)
            && (header.width == 1 || header.repeats[0].find(bytes).is_none());
        if !is_plain {
            let mut split = Split::default();
            split.find(header, (&decoded(bytes), from.line), found.has_long_cell);
            found.rows = split.rows.len() as u64;
        }
        Ok(Mark { row: found.rows, byte: found.bytes as u64, line: found.lines })
    }
}
