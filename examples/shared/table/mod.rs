//! A file of numbers, with or without a header or labels, read in bounded memory.

mod cells;
mod columns;
mod decimals;
mod header;
mod hints;
mod layout;
mod points;
mod summaries;

use std::fmt::Display;
use std::path::{Path, PathBuf};

use csv::StringRecord;
use mithra::BoxError;

use super::sheet::{Blocks, cell_text, trim};
use cells::{filled, is_marked, is_number, is_text, rows};
use columns::Columns;
pub use hints::Hints;
use hints::Shape;
use layout::Layout;
pub use points::{Labels, read_points};

/// Yields its rows of numbers, as they are written.
pub struct Table {
    path: PathBuf,
    layout: Layout,
    blocks: Blocks,
    /// The rest of the current block, and the lines before it and in it.
    rows: Box<dyn Iterator<Item = (u64, StringRecord)>>,
    lines: (u64, u64),
    /// The rows given so far, and the line of the last.
    given: (u64, u64),
    /// Whether a row like `#10 1 2` is known to start with a label.
    hash_labels: bool,
}

pub struct Row {
    line: u64,
    cells: StringRecord,
}

fn lines_in(text: &str) -> u64 {
    text.bytes().filter(|&byte| byte == b'\n').count() as u64
}

impl Table {
    pub fn open(path: &Path, hints: &Hints) -> Result<Self, BoxError> {
        let open = || {
            let (mut blocks, mut head) = (Blocks::open(path)?, String::new());
            while lines_in(&head) < 4
                && let Some(block) = blocks.next()
            {
                head += &block?;
            }
            let layout = Layout::of(&head, hints)?;
            let (rows, lines) = (Box::new(rows(&head, layout.delimiter)), (0, lines_in(&head)));
            let hash_labels = layout.delimiter != b' '
                || hints.label.is_some() && layout.columns.label == Some(0);
            let (path, given) = (path.into(), (0, 0));
            Ok::<_, String>(Self { path, layout, blocks, rows, lines, given, hash_labels })
        };
        open().map_err(|problem| format!("{}: {problem}", path.display()).into())
    }

    /// The numbers in each row.
    pub fn width(&self) -> usize {
        self.layout.columns.numeric.len()
    }

    pub fn count_rows(mut self) -> Result<u64, BoxError> {
        self.try_fold(0, |count, row| row.map(|_| count + 1))
    }

    /// How it has been understood, for the user to check.
    pub fn describe(&self) -> String {
        let Layout { header, columns, width, first_line, .. } = &self.layout;
        let Columns { numeric, label, counter } = columns;
        let mut text = String::from(if header.is_some() { "a header" } else { "no header" });
        for column in (0..*width).filter(|column| !numeric.contains(column)) {
            text += &format!(
                ", column {} {}",
                self.name(column),
                if *label == Some(column) { "as labels" } else { "left out" }
            );
        }
        if let skipped @ 1.. = (self.given.1 + 1).saturating_sub(first_line + self.given.0) {
            text += &format!(", {skipped} empty or other lines skipped");
        }
        if let Some(column) = counter {
            text += &format!(
                "; column {} seems to number the rows, and --label would leave it out",
                self.name(*column)
            );
        }
        text
    }

    pub fn has_header(&self) -> bool {
        self.layout.header.is_some()
    }

    pub fn has_labels(&self) -> bool {
        self.layout.columns.label.is_some()
    }

    pub fn label<'a>(&self, row: &'a Row) -> Option<&'a str> {
        let cell = |column| cell_text(trim(row.cells.get(column).unwrap_or_default()));
        self.layout.columns.label.map(cell)
    }

    /// Replaces `numbers` with those of a row.
    pub fn read(&self, row: &Row, numbers: &mut Vec<f64>) -> Result<(), BoxError> {
        let (Layout { width, columns, decimals, .. }, Row { line, cells }) = (&self.layout, row);
        if filled(cells) > *width || cells.len() < *width {
            return Err(self.refuse(format_args!(
                "line {line}: the number of cells is {}; it must be {width}, as in the other rows. \
                 The first is {:?}",
                filled(cells),
                String::from_iter(trim(&cells[0]).chars().take(40))
            )));
        }
        numbers.clear();
        for &column in &columns.numeric {
            let cell = trim(&cells[column]);
            numbers.push(decimals.read(cell).map_err(|rule| {
                let value = if cell.is_empty() { "empty".into() } else { format!("{cell:?}") };
                let (name, advice) = (self.name(column), self.advice(cell, *line));
                self.refuse(format_args!(
                    "line {line}, column {name}: the cell is {value}; {rule}{advice}"
                ))
            })?);
        }
        Ok(())
    }

    pub fn numbers(&self, row: &Row) -> Result<Vec<f64>, BoxError> {
        let mut numbers = Vec::with_capacity(self.width());
        self.read(row, &mut numbers).map(|()| numbers)
    }

    /// What else a cell that is no number may mean.
    fn advice(&self, cell: &str, line: u64) -> &'static str {
        if !is_text(cell) {
            ""
        } else if cell.starts_with('#') {
            ". A comment starts with # and a space"
        } else if self.layout.header.is_none() && self.given == (1, line) {
            ". If this line names the columns, say --header yes"
        } else {
            ". If this column is no coordinate, name it with --label, or list those that are \
             with --coordinates"
        }
    }

    pub fn refuse(&self, problem: impl Display) -> BoxError {
        format!("{}: {problem}", self.path.display()).into()
    }

    fn name(&self, column: usize) -> String {
        columns::describe(self.layout.header.as_ref(), column)
    }

    /// Whether a row holds data, unless it may or may not.
    fn is_data(&self, Row { line, cells }: &Row) -> Result<bool, BoxError> {
        let Layout { header, first_line, delimiter, .. } = &self.layout;
        if line < first_line || self.layout.is_comment(cells) {
            return Ok(false);
        } else if !self.hash_labels && is_marked(cells, *delimiter) {
            return Err(self.refuse(format_args!(
                "line {line} starts with {:?}, so it could be a comment or a labelled row; put a \
                 space after the # of a comment, or say --label 1",
                &cells[0]
            )));
        }
        // Pasting two exports together repeats the header.
        let repeated =
            header.as_ref().is_some_and(|own| own.iter().map(trim).eq(cells.iter().map(trim)));
        if repeated && cells.iter().all(is_number) {
            return Err(self.refuse(format_args!(
                "line {line} could be the header again or a row of numbers; delete it, or else \
                 the header"
            )));
        }
        Ok(!repeated)
    }
}

impl Iterator for Table {
    type Item = Result<Row, BoxError>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            let Some((line, cells)) = self.rows.next() else {
                let block = match self.blocks.next()? {
                    Ok(block) => block,
                    Err(problem) => return Some(Err(self.refuse(problem))),
                };
                self.lines = (self.lines.0 + self.lines.1, lines_in(&block));
                self.rows = Box::new(rows(&block, self.layout.delimiter));
                continue;
            };
            let row = Row { line: self.lines.0 + line, cells };
            match self.is_data(&row) {
                Ok(false) => {}
                Ok(true) => {
                    self.given = (self.given.0 + 1, row.line);
                    return Some(Ok(row));
                }
                Err(doubt) => return Some(Err(doubt)),
            }
        }
    }
}
