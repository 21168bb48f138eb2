//! A file of numbers, with or without a header or labels, read in bounded memory.

mod cells;
mod header;
mod layout;
mod points;

use std::fmt::Display;
use std::path::{Path, PathBuf};

use csv::StringRecord;
use mithra::BoxError;

use super::sheet::number::{self, Reading};
use super::sheet::{Blocks, trim};
use cells::{filled, rows};
use layout::Layout;
pub use points::{Labels, read_points};

const TOTALS: [&str; 6] = ["total", "totals", "grand total", "sum", "mean", "average"];

/// What the user says of a table, where it cannot be told by looking.
#[derive(Clone, Default, clap::Args)]
#[command(about = None, long_about = None)]
pub struct Hints {
    /// The column of labels, by name or by number from 1 [default: found by itself]
    #[arg(long, value_name = "COLUMN")]
    label: Option<String>,
    /// Whether the first row names the columns [default: found by itself]
    #[arg(long, value_name = "yes|no", value_parser = clap::builder::BoolishValueParser::new())]
    #[arg(hide_possible_values = true)]
    header: Option<bool>,
}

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
    /// The line of the first row whose label is one of `TOTALS`.
    total: Option<u64>,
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
            Ok::<_, String>(Self {
                path: path.into(),
                layout,
                blocks,
                rows,
                lines,
                given: (0, 0),
                total: None,
            })
        };
        open().map_err(|problem| format!("{}: {problem}", path.display()).into())
    }

    /// The numbers in each row.
    pub fn width(&self) -> usize {
        self.layout.numeric.len()
    }

    pub fn count_rows(mut self) -> Result<u64, BoxError> {
        self.try_fold(0, |count, row| row.map(|_| count + 1))
    }

    /// How it has been understood, for the user to check.
    pub fn describe(&self) -> String {
        let Layout { header, numeric, label, width, counter, first_line, .. } = &self.layout;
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

    pub fn has_labels(&self) -> bool {
        self.layout.label.is_some()
    }

    pub fn label<'a>(&self, row: &'a Row) -> Option<&'a str> {
        self.layout.label.map(|column| trim(row.cells.get(column).unwrap_or_default()))
    }

    /// Calls `take` with each number of a row, and its place among them.
    pub fn read(
        &self,
        row: &Row,
        mut take: impl FnMut(usize, f64) -> Result<(), &'static str>,
    ) -> Result<(), BoxError> {
        let Layout { width, numeric, .. } = &self.layout;
        if filled(&row.cells) > *width || row.cells.len() < *width {
            let cells = filled(&row.cells);
            return Err(self.refuse(format_args!(
                "line {}: the number of cells is {cells}; it must be {width}, as in the other rows",
                row.line
            )));
        }
        for (place, &column) in numeric.iter().enumerate() {
            let cell = trim(&row.cells[column]);
            self.number(cell).and_then(|number| take(place, number)).map_err(|rule| {
                let value = if cell.is_empty() { "empty".into() } else { format!("{cell:?}") };
                self.refuse(format_args!(
                    "line {}, column {}: the cell is {value}; {rule}",
                    row.line,
                    self.name(column)
                ))
            })?;
        }
        Ok(())
    }

    pub fn numbers(&self, row: &Row) -> Result<Vec<f64>, BoxError> {
        let mut numbers = vec![0.0; self.width()];
        let keep = |place: usize, number| {
            numbers[place] = number;
            Ok(())
        };
        self.read(row, keep).map(|()| numbers)
    }

    pub fn refuse(&self, problem: impl Display) -> BoxError {
        format!("{}: {problem}", self.path.display()).into()
    }

    fn name(&self, column: usize) -> String {
        let name = self.layout.header.as_ref().and_then(|header| header.get(column)).map(trim);
        name.filter(|name| !name.is_empty())
            .map_or_else(|| (column + 1).to_string(), |name| format!("{name:?}"))
    }

    fn number(&self, cell: &str) -> Result<f64, &'static str> {
        let mark = self.layout.mark;
        let number = match cell.parse().ok().filter(|_| mark != Some(',')) {
            Some(number) => Some(number),
            None => match (number::read(cell), mark) {
                (Some(Reading::Either { mark: ',', .. }), None) => {
                    return Err(
                        "that is ambiguous, as its comma may start the decimals or group the thousands",
                    );
                }
                (Some(Reading::Either { mark: own, decimal, grouped }), _) => {
                    Some(if mark.is_none_or(|mark| mark == own) { decimal } else { grouped })
                }
                (Some(Reading::Plain(number, _)), _) => Some(number),
                (None, _) => None,
            },
        };
        number.filter(|number: &f64| number.is_finite()).ok_or("it must be a finite number")
    }
}

impl Iterator for Table {
    type Item = Result<Row, BoxError>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            let Some((line, cells)) = self.rows.next() else {
                let Some(block) = self.blocks.next() else {
                    let line = self.total.take().filter(|&line| line == self.given.1)?;
                    return Some(Err(self.refuse(format_args!(
                        "line {line}, the last, is labelled as a total of the others; delete it, or change its label"
                    ))));
                };
                match block {
                    Ok(block) => {
                        self.lines = (self.lines.0 + self.lines.1, lines_in(&block));
                        self.rows = Box::new(rows(&block, self.layout.delimiter));
                        continue;
                    }
                    Err(problem) => return Some(Err(self.refuse(problem))),
                }
            };
            // Pasting two exports together repeats the header.
            let repeated = self
                .layout
                .header
                .as_ref()
                .is_some_and(|header| header.iter().map(trim).eq(cells.iter().map(trim)));
            if self.lines.0 + line >= self.layout.first_line && !repeated {
                self.given = (self.given.0 + 1, self.lines.0 + line);
                let row = Row { line: self.given.1, cells };
                let label = self.label(&row).unwrap_or_default().trim_end_matches(':');
                if TOTALS.iter().any(|total| total.eq_ignore_ascii_case(label)) {
                    self.total.get_or_insert(row.line);
                }
                return Some(Ok(row));
            }
        }
    }
}
