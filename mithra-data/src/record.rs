//! One record's cells, and errors that say where they are.

use std::fmt;

use csv::StringRecord;

use crate::text::number::{self, Reading};
use crate::text::{date, tidy, trim};
use crate::{Date, Error, ErrorKind, Result, Sheet};

/// A row of a [`Sheet`]. Its methods match a column's name in its [`tidy`] form, and their errors
/// have the file, the line and the column.
#[derive(Clone, Copy)]
pub struct Record<'a> {
    sheet: &'a Sheet,
    line: u64,
    cells: &'a StringRecord,
    is_aligned: bool,
}

impl<'a> Record<'a> {
    pub(crate) fn new(sheet: &'a Sheet, line: u64, cells: &'a StringRecord) -> Self {
        let record = Self { sheet, line, cells, is_aligned: false };
        Self { is_aligned: record.check().is_ok(), ..record }
    }

    /// Its line in the file, from 1.
    pub fn line(&self) -> u64 {
        self.line
    }

    /// Places an error of your own at this line, and in a column if that is the field that it names.
    pub fn locate(&self, error: impl Into<Error>) -> Error {
        let error = error.into();
        let column = match error.kind() {
            ErrorKind::Invalid { field, .. } => field.split('[').next().map(str::to_owned),
            _ => None,
        };
        let column = column.filter(|name| self.sheet.header.contains(name));
        error.at_line(self.line).in_column(column).in_file(self.sheet.input.name())
    }

    fn at(&self, place: usize) -> &'a str {
        trim(self.cells.get(place).unwrap_or_default())
    }

    fn place(&self, column: &str) -> Option<usize> {
        let find = |wanted: &str| self.sheet.header.iter().position(|name| name == wanted);
        find(column).or_else(|| find(&tidy(column)))
    }

    fn cell(&self, column: &str) -> &'a str {
        self.place(column).map_or("", |place| self.at(place))
    }

    /// The name and the cell of each [other column](Sheet::other_columns) that is [filled](Self::has).
    pub fn others(self) -> impl Iterator<Item = (&'a str, &'a str)> {
        let names = self.sheet.header.iter().enumerate();
        names
            .filter(|(_, name)| !name.is_empty() && !self.sheet.wanted.contains(name))
            .map(move |(place, name)| (name.as_str(), self.at(place)))
            .filter(|(_, cell)| !is_blank(cell))
    }

    /// Whether the column is there, with something in it but a mark for nothing: `-`, `n/a` or `0`.
    pub fn has(&self, column: &str) -> bool {
        !is_blank(self.cell(column))
    }

    /// Whether the header has this column.
    pub fn has_column(&self, column: &str) -> bool {
        self.place(column).is_some()
    }

    /// Checks that the cells are under their columns, as every method that reads one does.
    ///
    /// # Errors
    ///
    /// If they may have been pushed to the right, as by the comma in `1,250`.
    pub fn check(&self) -> Result<()> {
        let Sheet { header, needed, words, .. } = self.sheet;
        let named = header.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1);
        // Empty cells at the end are only padding, unless a value may have been pushed out of the
        // columns that need one. It would now be in a column just after them.
        let spilled = (0..self.cells.len().saturating_sub(header.len())).any(|past| {
            let cell = self.at(needed + past);
            number::read(cell.split_whitespace().next().unwrap_or_default()).is_some()
                || words.contains(&tidy(cell))
        });
        if spilled || (named..self.cells.len()).any(|place| !self.at(place).is_empty()) {
            let rule = format!(
                "that is more cells than the header has, {named}; put quotes around a cell that \
                 holds the delimiter"
            );
            return Err(self.refuse("the number of cells", self.cells.len(), rule));
        }
        // With a spare column to take the last cell, only the two halves of `0,05` show it.
        let is_split = |&place: &usize| {
            self.at(place - 1) == "0"
                && matches!(self.at(place).as_bytes(), [b'0', b'0'..=b'9', ..])
        };
        let mut places = (1..*needed).filter(|&place| self.sheet.wanted.contains(&header[place]));
        if self.sheet.delimiter == b','
            && !self.at(*needed).is_empty()
            && let Some(place) = places.find(is_split)
        {
            let rule =
                "a decimal comma parts the cells here; write a point, or put quotes around it";
            return Err(self.refuse(
                &header[place - 1],
                format_args!("0,{}", self.at(place)),
                rule,
            ));
        }
        Ok(())
    }

    /// A cell, without its padding.
    ///
    /// # Errors
    ///
    /// If it is empty or has no column, and as for [`check`](Self::check).
    pub fn text(&self, column: &str) -> Result<&'a str> {
        if !self.is_aligned {
            self.check()?;
        }
        let cell = Some(self.cell(column)).filter(|cell| !cell.is_empty());
        cell.ok_or_else(|| match self.place(column) {
            Some(_) => self.refuse(column, "empty", "it must have a value"),
            None => self.refuse(column, "missing", "the header must have a column of that name"),
        })
    }

    /// A number written like `1e-3`, `20%`, `0,05`, `1,250.50`, `$100` or `(5)`.
    ///
    /// # Errors
    ///
    /// If it is none, or is like `1.250` and the record's other numbers show no decimal mark.
    pub fn number(&self, column: &str) -> Result<f64> {
        self.read(column, self.text(column)?, false)
    }

    /// A whole number.
    ///
    /// # Errors
    ///
    /// As for [`number`](Self::number), and if it does not fit.
    pub fn count(&self, column: &str) -> Result<u32> {
        let text = self.text(column)?;
        let number = self.read(column, text, true)?;
        if number.fract() == 0.0 && (0.0..=u32::MAX.into()).contains(&number) {
            return Ok(number as u32);
        }
        Err(self.refuse(column, text, "it must be a whole number, positive and not huge"))
    }

    /// Numbers with spaces between them, each beside the text that it was written as.
    ///
    /// # Errors
    ///
    /// As for [`number`](Self::number).
    pub fn list(&self, column: &str) -> Result<Vec<(f64, String)>> {
        let cell = self.text(column)?.replace(" %", "%");
        let texts = cell.split_whitespace().map(|text| text.trim_end_matches([',', ';']));
        texts.map(|text| Ok((self.read(column, text, false)?, text.into()))).collect()
    }

    /// Dates, each written as for [`read_date`](crate::read_date), with spaces, commas or semicolons between.
    ///
    /// # Errors
    ///
    /// If one is no date, or has two readings and the sheet has [no order](Sheet::with_dates).
    pub fn dates(&self, column: &str) -> Result<Vec<Date>> {
        let read = |written: date::Written| {
            let date = written.date(self.sheet.date_order, ", or give the order of the dates");
            date.map_err(|rule| self.refuse(column, format_args!("{:?}", written.text), rule))
        };
        date::read(self.text(column)?).into_iter().map(read).collect()
    }

    fn refuse(&self, field: &str, value: impl fmt::Display, rule: impl Into<String>) -> Error {
        self.locate(Error::invalid(field, value, rule))
    }

    fn read(&self, column: &str, text: &str, whole: bool) -> Result<f64> {
        let rule = match number::read(text) {
            Some(Reading::Plain(number, _)) if number.is_finite() => return Ok(number),
            Some(Reading::Either { mark, decimal, grouped }) => match self.decimal_mark() {
                Some(own) if own == mark => return Ok(decimal),
                None if !whole || decimal.fract() == 0.0 => format!(
                    "that is ambiguous, as it could be {decimal} or {grouped}; write it with no \
                     thousands mark, or with four decimals"
                ),
                _ => return Ok(grouped),
            },
            _ => "it must be a number".into(),
        };
        Err(self.refuse(column, format_args!("{text:?}"), rule))
    }

    /// The decimal mark that this record's own numbers use, if they agree.
    fn decimal_mark(&self) -> Option<char> {
        let cells =
            self.sheet.wanted.iter().flat_map(|column| self.cell(column).split_whitespace());
        let shown = cells.filter_map(|text| number::read(text)?.mark_shown(self.sheet.delimiter));
        shown.map(Some).reduce(|a, b| a.filter(|_| a == b))?
    }
}

fn is_blank(cell: &str) -> bool {
    matches!(&*cell.to_lowercase(), "" | "-" | "–" | "n/a" | "na" | "none")
        || matches!(number::read(cell), Some(Reading::Plain(0.0, _)))
}

impl fmt::Debug for Record<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}: {:?}", self.line, Vec::from_iter(self.cells))
    }
}
