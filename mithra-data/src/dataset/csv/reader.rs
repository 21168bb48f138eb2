//! Reads CSV on from a mark, a batch of rows at a time.

use std::ops::Range;
use std::sync::Arc;

use super::scan::line_ends;
use super::split::{Split, unquote};
use super::{Csv, Mark, whole_rows};
use crate::Result;
use crate::dataset::cells::Cells;
use crate::dataset::form::{Reader, ended_early};
use crate::error::Spot;
use crate::text::decoded;

/// With its lists and its records, this stays in the level-2 cache.
const BATCH_BYTES: usize = 1 << 16;

pub struct CsvReader {
    file: Arc<Csv>,
    /// That of its batch, and of the next.
    from: Mark,
    next: Mark,
    bytes: Vec<u8>,
    text: Arc<String>,
    split: Split,
    columns: Vec<Cells>,
}

impl CsvReader {
    pub fn new(file: Arc<Csv>, from: Mark) -> Self {
        let (bytes, text, split, columns) = Default::default();
        Self { file, from, next: from, bytes, text, split, columns }
    }
}

impl Reader for CsvReader {
    fn rows(&self) -> Range<u64> {
        self.from.row..self.next.row
    }

    fn advance(&mut self) -> Result<()> {
        let Self { file, from, next, bytes, text, split, columns } = self;
        let header = &file.header;
        columns.clear();
        let own = Arc::make_mut(text);
        let len = loop {
            // The last batch ended just before it.
            if let Some((_, fault)) = split.fault.take() {
                return Err(fault);
            }
            *from = *next;
            let found = whole_rows((&*file.text, header.delimiter), *from, BATCH_BYTES, bytes)?;
            own.clear();
            own.push_str(&decoded(bytes));
            split.find(header, (own, from.line), found.has_long_cell);
            let len = split.fault.as_ref().map_or(split.rows.len(), |&(index, _)| index);
            *next = Mark {
                row: from.row + len as u64,
                byte: from.byte + found.bytes as u64,
                line: from.line + found.lines,
            };
            if len > 0 {
                break len;
            } else if found.bytes == 0 {
                return Err(ended_early());
            }
        };
        let mut spans =
            Vec::from_iter(header.columns.iter().map(|&(place, _)| split.spans(place, len)));
        if header.is_padded || memchr::memchr(b'"', own.as_bytes()).is_some() {
            let mut more = String::new();
            spans.iter_mut().for_each(|spans| unquote(spans, (own, &mut more), header.is_padded));
            *own += &more;
        }
        let cells = |(spans, &(_, decimals))| Cells::Text { text: text.clone(), spans, decimals };
        columns.extend(spans.into_iter().zip(&header.columns).map(cells));
        Ok(())
    }

    fn columns(&self) -> &[Cells] {
        &self.columns
    }

    fn spot(&self, index: usize) -> Spot {
        let before = &self.text.as_bytes()[..self.split.rows[index].start as usize];
        Spot::Line(self.from.line + line_ends(before) + 1)
    }
}
