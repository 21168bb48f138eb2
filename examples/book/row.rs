//! One row's cells, and errors that say where they are.

use csv::StringRecord;
use mithra::{Error, Result};

use crate::header::Sheet;
use crate::shared::sheet::number::{self, Reading};
use crate::shared::sheet::trim;

/// What is wrong when a row's cells do not line up with the header.
const CELLS: &str = "the number of cells";

pub struct Row<'a> {
    pub sheet: &'a Sheet,
    pub line: u64,
    pub cells: &'a StringRecord,
}

impl Row<'_> {
    pub fn line(&self) -> u64 {
        self.line
    }

    /// The error, after its line and, if it is about a cell, its column.
    pub fn explain(&self, error: &Error) -> String {
        let column = match error {
            Error::Invalid { field, .. } => field
                .split('[')
                .next()
                .filter(|&name| self.sheet.header.iter().any(|own| own == name)),
            _ => None,
        };
        match (column, error) {
            (Some(column), _) => format!("line {}, column {column}: {error}", self.line),
            (_, Error::NonFinite { .. } | Error::Overflow { .. }) => {
                format!(
                    "line {}: its payoffs overflow; a rate, volatility, expiry or amount is too large",
                    self.line
                )
            }
            _ => format!("line {}: {error}", self.line),
        }
    }

    fn cell(&self, column: &str) -> &str {
        let place = self.sheet.header.iter().position(|name| name == column);
        trim(place.and_then(|place| self.cells.get(place)).unwrap_or_default())
    }

    pub fn text(&self, column: &str) -> Result<&str> {
        let named =
            self.sheet.header.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1);
        if self.cells.iter().skip(named).any(|cell| !trim(cell).is_empty()) {
            let rule = format!(
                "the header has {named}; put quotes around a cell that holds the delimiter"
            );
            return Err(Error::invalid(CELLS, self.cells.len(), rule));
        }
        Some(self.cell(column))
            .filter(|cell| !cell.is_empty())
            .ok_or_else(|| Error::invalid(column, "empty", "it must have a value"))
    }

    pub fn number(&self, column: &str) -> Result<f64> {
        self.read(column, self.text(column)?, false)
    }

    pub fn count(&self, column: &str) -> Result<u32> {
        let (text, number) =
            self.text(column).and_then(|text| Ok((text, self.read(column, text, true)?)))?;
        if number.fract() == 0.0 && (0.0..=u32::MAX.into()).contains(&number) {
            return Ok(number as u32);
        }
        Err(Error::invalid(column, text, "it must be a whole number, positive and not huge"))
    }

    /// Numbers with spaces between them.
    pub fn list(&self, column: &str) -> Result<Vec<f64>> {
        self.text(column)?
            .replace(" %", "%")
            .split_whitespace()
            .map(|text| self.read(column, text.trim_end_matches([',', ';']), false))
            .collect()
    }

    fn read(&self, column: &str, text: &str, whole: bool) -> Result<f64> {
        let refuse = |rule: String| Error::invalid(column, format_args!("{text:?}"), rule);
        match number::read(text).ok_or_else(|| refuse("it must be a number".into()))? {
            Reading::Plain(number, _) => Ok(number),
            Reading::Either { mark, decimal, grouped } => match self.decimal_mark() {
                Some(own) => Ok(if own == mark { decimal } else { grouped }),
                None if whole && decimal.fract() != 0.0 => Ok(grouped),
                None => Err(refuse(format!(
                    "that is ambiguous, as it could be {decimal} or {grouped}; write it with no thousands mark, or with four decimals"
                ))),
            },
        }
    }

    /// The decimal mark that this row's own numbers use, if they agree. Other rows are not asked,
    /// so that they never change a trade's result.
    fn decimal_mark(&self) -> Option<char> {
        let cells =
            self.sheet.wanted.iter().flat_map(|column| self.cell(column).split_whitespace());
        let shown = cells.filter_map(|text| match number::read(text)? {
            Reading::Plain(_, mark) => mark,
            // Where commas part the cells, a point is never a thousands mark.
            Reading::Either { mark, .. } => {
                Some(mark).filter(|&mark| mark == '.' && self.sheet.delimiter == b',')
            }
        });
        shown.map(Some).reduce(|a, b| a.filter(|_| a == b))?
    }
}
