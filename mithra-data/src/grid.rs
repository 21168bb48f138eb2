//! Numbers on a grid whose rows and columns each have a number for a heading.

use crate::input::HELD_MEGABYTES;
use crate::text::number::{self, Reading};
use crate::text::{Numbered, Records, delimiters, trim};
use crate::{Error, InputFile, Result};

/// How far down the header is looked for, below any title.
const HEADER_ROWS: usize = 100;

/// A function of two numbers as a spreadsheet has it, such as a volatility by time and spot.
///
/// The header has a corner with no number in it, and then each column's heading. Each row has its own
/// heading and then its values. Rows and columns may come in any order.
///
/// ```
/// use mithra::data::{Grid, InputFile};
///
/// let grid = Grid::read(InputFile::memory("vols.csv", "time;110;90\n0,5;19%;22%\n1;20%;21%"))?;
/// assert_eq!((grid.rows, grid.columns), (vec![0.5, 1.0], vec![90.0, 110.0]));
/// assert_eq!(grid.values, [0.22, 0.19, 0.21, 0.2]);
/// # Ok::<(), mithra::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Grid {
    /// The headings of the rows, rising.
    pub rows: Vec<f64>,
    /// Those of the columns, rising.
    pub columns: Vec<f64>,
    /// One row after another.
    pub values: Vec<f64>,
}

/// A row's cells, without padding or any empty ones at its end.
fn cells((_, row): &Numbered) -> Vec<&str> {
    let mut cells = Vec::from_iter(row.iter().map(trim));
    cells.truncate(cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1));
    cells
}

/// How many headings a row has, if it looks like the header.
fn headings(row: &Numbered) -> Option<usize> {
    let cells = cells(row);
    let first = cells.iter().position(|cell| !cell.is_empty())?;
    let is_bare = first > 0 && number::read(cells[first]).is_some();
    let [corner, rest @ ..] = &cells[first - usize::from(is_bare)..] else { return None };
    let numbers = rest.iter().filter(|cell| number::read(cell).is_some()).count();
    (number::read(corner).is_none() && 2 * numbers > rest.len()).then_some(numbers)
}

impl Grid {
    /// Reads a file.
    ///
    /// # Errors
    ///
    /// If it cannot be read, has no such header or no rows, repeats a heading, or has a cell that is
    /// missing or is not a finite number.
    pub fn read(input: impl Into<InputFile>) -> Result<Self> {
        let input = input.into();
        Self::parse(&input).map_err(|error| error.in_file(input.name()))
    }

    fn parse(input: &InputFile) -> Result<Self> {
        let text = input.text_up_to(HELD_MEGABYTES)?;
        let header = |delimiter: u8| {
            let mut rows = Records::new(&text, None, delimiter).flatten().take(HEADER_ROWS);
            // Decimal commas would part the cells too, so a comma is the last resort.
            rows.find_map(|row| Some((delimiter != b',', headings(&row)?, delimiter, row.0)))
        };
        let Some((.., delimiter, line)) = delimiters(&text).into_iter().filter_map(header).max()
        else {
            let problem = "no header was found; it must be a name such as `time`, and then a number for each column";
            return Err(Error::form(if text.trim().is_empty() {
                "the file is empty"
            } else {
                problem
            }));
        };
        let mut rows = Records::new(&text, None, delimiter).collect::<Result<Vec<_>>>()?;
        rows.retain(|row| row.0 >= line);
        // A table need not start in a sheet's first column, but its header has a corner.
        let indent = |row| cells(row).iter().position(|cell| !cell.is_empty());
        let first = cells(&rows[0]).iter().position(|cell| number::read(cell).is_some());
        let margin =
            rows.iter().filter_map(indent).fold(first.unwrap_or(0).saturating_sub(1), usize::min);
        let cells = |row| Vec::from_iter(cells(row).into_iter().skip(margin));
        let (names, reader) = (cells(&rows[0]), Reader::new(&rows, delimiter));
        let columns =
            names[1..].iter().map(|name| reader.number(name, line, "a column's heading", name));
        let columns = columns.collect::<Result<Vec<f64>>>()?;

        let mut table = Vec::new();
        // Pasting two exports together repeats the header.
        for (line, cells) in
            rows.iter().map(|row| (row.0, cells(row))).filter(|(_, cells)| *cells != names)
        {
            if cells.len() != names.len() {
                return Err(Error::invalid(
                    "the number of cells",
                    cells.len(),
                    format!("it must be {}, as in the header", names.len()),
                )
                .at_line(line));
            }
            let values = cells[1..]
                .iter()
                .zip(&names[1..])
                .map(|(cell, name)| reader.number(cell, line, "the value", name));
            table.push((
                reader.number(cells[0], line, "the row's heading", names[0])?,
                line,
                values.collect::<Result<Vec<f64>>>()?,
            ));
        }
        if table.is_empty() {
            return Err(Error::form(format!("there are no rows below the header on line {line}")));
        }
        let rows = rising(table.iter().map(|row| (row.0, row.1)), "a row's heading")?;
        let columns = rising(columns.iter().map(|&heading| (heading, line)), "a column's heading")?;
        let values =
            rows.iter().flat_map(|&(_, row)| columns.iter().map(move |&(_, column)| (row, column)));
        Ok(Self {
            values: values.map(|(row, column)| table[row].2[column]).collect(),
            rows: rows.iter().map(|row| row.0).collect(),
            columns: columns.iter().map(|column| column.0).collect(),
        })
    }
}

/// Some headings in order, each with its place before. They come with their lines.
fn rising(headings: impl Iterator<Item = (f64, u64)>, field: &str) -> Result<Vec<(f64, usize)>> {
    let mut all = Vec::from_iter(headings.zip(0..));
    all.sort_by(|a, b| a.0.0.total_cmp(&b.0.0));
    match all.windows(2).find(|pair| pair[0].0.0 == pair[1].0.0) {
        Some(&[_, ((heading, line), _)]) => {
            Err(Error::invalid(field, heading, "it must not be repeated").at_line(line))
        }
        _ => Ok(all.into_iter().map(|((heading, _), place)| (heading, place)).collect()),
    }
}

/// Reads numbers, given the decimal mark of the file if its numbers agree on one.
struct Reader(Option<char>);

impl Reader {
    fn new(rows: &[Numbered], delimiter: u8) -> Self {
        let marks = rows
            .iter()
            .flat_map(cells)
            .filter_map(|cell| number::read(cell)?.mark_shown(delimiter));
        Self(marks.map(Some).reduce(|a, b| a.filter(|_| a == b)).flatten())
    }

    fn number(&self, cell: &str, line: u64, field: &str, column: &str) -> Result<f64> {
        let rule = match (number::read(cell), self.0) {
            (Some(Reading::Plain(number, _)), _) if number.is_finite() => return Ok(number),
            (Some(Reading::Either { mark, decimal, grouped }), Some(own)) => {
                return Ok(if own == mark { decimal } else { grouped });
            }
            (Some(Reading::Either { decimal, grouped, .. }), None) => {
                format!(
                    "that is ambiguous, as it could be {decimal} or {grouped}; write it with no thousands mark, or with four decimals"
                )
            }
            _ => "it must be a finite number".into(),
        };
        let column = Some(column.to_owned()).filter(|name| !name.is_empty());
        Err(Error::invalid(field, format_args!("{cell:?}"), rule).at_line(line).in_column(column))
    }
}
