//! Cuts whole rows of CSV into cells.

use super::header::Header;
use super::scan::{line_ends, separators};
use super::unclosed;
use crate::Error;
use crate::text::trim;

#[derive(Clone, Copy)]
pub struct Row {
    pub start: u32,
    end: u32,
    /// The place of its first delimiter among all.
    first: u32,
}

/// Its lists are kept from one batch to the next.
#[derive(Default)]
pub struct Split {
    delimiters: Vec<u32>,
    breaks: Vec<u32>,
    pub rows: Vec<Row>,
    /// The first row that is wrong, and why.
    pub fault: Option<(usize, Error)>,
}

impl Split {
    /// Finds the rows of `text`, which follows so many lines. A comment, a line of spaces or a repeat
    /// of the header is none.
    pub fn find(&mut self, header: &Header, (text, lines): (&str, u64), has_long_cell: bool) {
        let Self { delimiters, breaks, rows, fault } = self;
        separators(text.as_bytes(), header.delimiter, [delimiters, breaks]);
        let (own, needed) = (&header.repeats[1], header.width - 1);
        let is_plain = !has_long_cell && (needed == 0 || own.find(text.as_bytes()).is_none());
        delimiters.extend(std::iter::repeat_n(u32::MAX, needed + 1));
        rows.clear();
        *fault = None;
        let (mut start, mut first) = (0, 0);
        for &end in &*breaks {
            let row =
                Row { start: std::mem::replace(&mut start, end + 1), end, first: first as u32 };
            if row.start == end {
                continue;
            }
            let ahead = &delimiters[first..];
            if is_plain && ahead[needed] > end && (needed == 0 || ahead[needed - 1] < end) {
                first += needed;
                rows.push(row);
                continue;
            }
            let within = &ahead[..ahead.iter().take_while(|&&at| at < end).count()];
            first += within.len();
            let line = trim(&text[row.start as usize..end as usize]);
            // A row may start with an order's number or a colour, as `#1001`.
            let is_marked = line.starts_with('#')
                && (within.is_empty() || line.trim_start_matches('#').starts_with(' '));
            let is_comment = within.len() != needed && (line.is_empty() || is_marked);
            if is_comment || needed > 0 && line.as_bytes() == own.needle() {
                continue;
            }
            if fault.is_none() {
                *fault =
                    row.fault((text, lines), within, header.width).map(|error| (rows.len(), error));
            }
            rows.push(row);
        }
    }

    /// Where the cells of one column are in the first `len` rows, with any quotes and padding.
    pub fn spans(&self, place: usize, len: usize) -> Vec<[u32; 2]> {
        let span = |row: &Row| {
            // A row that is too short has ended the batch, and one that is too long has empty cells.
            let after = row.first as usize + place;
            let start = if place == 0 { row.start } else { self.delimiters[after - 1] + 1 };
            [start, self.delimiters[after].min(row.end)]
        };
        self.rows[..len].iter().map(span).collect()
    }
}

impl Row {
    /// What is wrong with it, if anything, given its `delimiters`.
    fn fault(self, (text, lines): (&str, u64), delimiters: &[u32], width: usize) -> Option<Error> {
        let line = |offset: u32| lines + line_ends(&text.as_bytes()[..offset as usize]) + 1;
        let (mut start, mut filled) = (self.start, 0);
        for (number, &end) in (1..).zip(delimiters.iter().chain([&self.end])) {
            let cell = trim(&text[start as usize..end as usize]);
            // The quote that closes it may be another row's.
            if unquoted(cell).is_none() && memchr::memchr2(b'\n', b'\r', cell.as_bytes()).is_some()
            {
                return Some(unclosed(line(start)));
            }
            (start, filled) = (end + 1, if cell.is_empty() { filled } else { number });
        }
        let cells = filled.max(width).min(delimiters.len() + 1);
        let rule = || format!("it must be {width}, as in the header");
        (cells != width)
            .then(|| Error::invalid("the number of cells", cells, rule()).at_line(line(self.start)))
    }
}

/// What lies between a cell's quotes, if it has them and all within are doubled.
#[inline]
fn unquoted(cell: &str) -> Option<&str> {
    let inner = cell.strip_prefix('"')?.strip_suffix('"')?;
    let mut between = inner.as_bytes().split(|&byte| byte == b'"');
    between.next();
    while let Some(pair) = between.next() {
        between.next().filter(|_| pair.is_empty())?;
    }
    Some(inner)
}

/// Takes the quotes and any padding off each cell. One that has doubled quotes is written anew, in
/// what will follow the text.
pub fn unquote(spans: &mut [[u32; 2]], (text, more): (&str, &mut String), is_padded: bool) {
    let span_of = |part: &str| {
        let start = (part.as_ptr().addr() - text.as_ptr().addr()) as u32;
        [start, start + part.len() as u32]
    };
    for span in spans {
        let written = &text[span[0] as usize..span[1] as usize];
        let cell = trim(written);
        *span = match cell.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
            Some(inner) if !inner.as_bytes().contains(&b'"') => span_of(inner),
            Some(inner) if unquoted(cell).is_some() => {
                let start = (text.len() + more.len()) as u32;
                *more += &inner.replace("\"\"", "\"");
                [start, (text.len() + more.len()) as u32]
            }
            _ if is_padded => span_of(cell),
            _ => *span,
        };
    }
}
