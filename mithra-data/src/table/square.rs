//! The rows of a matrix, which must be as many as its columns.

use super::{Shape, Table};
use crate::{Error, Result};

impl Table {
    pub(super) fn is_square(&self) -> bool {
        self.options.shape == Shape::Square
    }

    /// Counting the rows first finds a matrix that is not square, and a header of plain numbers.
    pub(super) fn checked_if_square(mut self) -> Result<Self> {
        if !self.is_square() {
            return Ok(self);
        }
        let size = self.width() as u64;
        let rows = self.count_rows()?.unwrap_or(size);
        if rows == size || rows == size + 1 && self.layout.header.is_none() && self.skip_names()? {
            return Ok(Self { own: 0..size, ..self });
        }
        // A bad row may be the cause.
        while let Some(cells) = self.next_cells()? {
            self.layout.read(&cells, self.passed.0 == 1)?;
        }
        Err(self.not_square())
    }

    /// Takes the first row, and says whether it is names: rising, or with no 0 for the diagonal.
    fn skip_names(&mut self) -> Result<bool> {
        let Some(cells) = self.next_cells()? else { return Ok(false) };
        let names = self.layout.read(&cells, true)?.numbers;
        let are_names = names[0].abs() >= 1.0 || names.is_sorted_by(|a, b| a < b);
        if are_names {
            (self.layout.first_line, self.passed.0) = (cells.0 + 1, 0);
        }
        Ok(are_names)
    }

    /// The rows of a pipe have not been counted.
    pub(super) fn check_last_row(&mut self) -> Result<()> {
        if self.own.end == self.width() as u64 {
            while self.next_cells()?.is_some() {}
        }
        if self.passed.0 == self.own.end { Ok(()) } else { Err(self.not_square()) }
    }

    fn not_square(&self) -> Error {
        Error::form(format!(
            "it has {} columns of numbers and {} rows, with {}; it must be square, with no row or \
             column of totals",
            self.width(),
            self.passed.0,
            self.description()
        ))
    }
}
