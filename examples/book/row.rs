//! One row's cells, and errors that say where they are.

use csv::StringRecord;
use mithra::finance::Kind;
use mithra::{Error, Result};

use crate::header::Sheet;
use crate::shared::sheet::number::{self, Reading};
use crate::shared::sheet::trim;
use crate::{units, unused};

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

    pub fn at(&self, place: usize) -> &str {
        trim(self.cells.get(place).unwrap_or_default())
    }

    fn cell(&self, column: &str) -> &str {
        self.sheet.header.iter().position(|name| name == column).map_or("", |place| self.at(place))
    }

    /// Refuses cells that may have been pushed to the right, as by the comma in `1,250`.
    pub fn check_alignment(&self) -> Result<()> {
        let (header, needed) = (&self.sheet.header, self.sheet.needed);
        let named = header.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1);
        // Empty cells at the end are only padding, unless a value may have been pushed out of the
        // columns that need one. It would now be in a column just after them.
        let spilled =
            (needed..needed + self.cells.len().saturating_sub(header.len())).any(|place| {
                let first = self.at(place).split_whitespace().next().unwrap_or_default();
                number::read(first).is_some() || self.at(place).parse::<Kind>().is_ok()
            });
        if spilled || (named..self.cells.len()).any(|place| !self.at(place).is_empty()) {
            let rule = format!(
                "that is more cells than the header has, {named}; put quotes around a cell that \
                 holds the delimiter"
            );
            return Err(Error::invalid("the number of cells", self.cells.len(), rule));
        }
        Ok(())
    }

    /// Whether an optional column is there, with something in it.
    pub fn has(&self, column: &str) -> bool {
        !unused::is_blank(self.cell(column))
    }

    pub fn text(&self, column: &str) -> Result<&str> {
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
        let number = match number::read(text).ok_or_else(|| refuse("it must be a number".into()))? {
            Reading::Plain(number, _) => number,
            Reading::Either { mark, decimal, grouped } => match self.decimal_mark() {
                Some(own) if own == mark => decimal,
                None if !whole || decimal.fract() == 0.0 => {
                    return Err(refuse(format!(
                        "that is ambiguous, as it could be {decimal} or {grouped}; write it with no thousands mark, or with four decimals"
                    )));
                }
                _ => grouped,
            },
        };
        units::broken(column, text, number).map_or(Ok(number), |rule| Err(refuse(rule)))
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
