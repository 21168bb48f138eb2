//! A file of numbers, with or without a header or labels, read in bounded memory.

mod cells;
mod columns;
mod decimals;
mod description;
mod files;
mod header;
mod layout;
mod options;
mod square;
mod summaries;

use std::fmt;
use std::ops::Range;
use std::path::Path;

use mithra_cluster::{Part, Ranks};
use mithra_core::Leaf;

use crate::text::{Numbered, Records, trim};
use crate::{Error, InputFile, Result};
pub use decimals::Decimals;
pub use description::Description;
use layout::Layout;
pub use options::{Decimal, Shape, TableOptions};
use summaries::Summaries;

/// The rows of numbers in a file. It works out the delimiter, the decimal mark, any header and any
/// labels, and refuses what could be read in two ways: [`TableOptions`] then settles it.
///
/// It is an iterator in bounded memory. Read it to its end, as a row of totals shows only there. An
/// error is its last item. Its files, of which a folder or a glob gives several, may have their
/// columns in any order. With the feature `parquet` they may be Parquet or Arrow, whose first row is
/// on line 2, as it would be in CSV.
///
/// ```
/// use mithra::data::{InputFile, Table};
///
/// let mut table = Table::open(InputFile::memory("trees.csv", "Survey\nname;height;girth\noak;21,5;3\nash;18;2,25"))?;
/// assert_eq!(table.names(), ["height", "girth"]);
///
/// let first = table.next().unwrap()?;
/// assert_eq!((first.line, first.label.as_deref(), first.numbers), (3, Some("oak"), vec![21.5, 3.0]));
/// # Ok::<(), mithra::Error>(())
/// ```
pub struct Table {
    /// Its files, and which of them is being read.
    files: Vec<InputFile>,
    file: usize,
    options: TableOptions,
    layout: Layout,
    records: Records,
    /// The rows passed so far, and the line of the last.
    passed: (u64, u64),
    /// The lines between those that held none.
    skipped: u64,
    /// The rows to give, of how many if that is known.
    own: Range<u64>,
    part: Option<Part>,
    /// Until the end.
    summaries: Option<Summaries>,
}

/// A row of a [`Table`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Row {
    /// Its line in its [file](Table::path), from 1.
    pub line: u64,
    /// Its label, if the table has them.
    pub label: Option<String>,
    /// Its coordinates, which are finite.
    pub numbers: Vec<f64>,
}

impl Table {
    /// Reads enough of a file to know how it is written. It may be a pipe.
    ///
    /// # Errors
    ///
    /// If it cannot be read, has no numbers, or could be read in two ways.
    pub fn open(input: impl Into<InputFile>) -> Result<Self> {
        TableOptions::new().open(input)
    }

    fn start(files: Vec<InputFile>, options: &TableOptions) -> Result<Self> {
        let (file, layout, records) = files::first(&files, options)?;
        let (options, summaries) = (options.clone(), Some(Summaries::default()));
        let (passed, own, part) = ((0, 0), 0..u64::MAX, None);
        Ok(Self { files, file, options, layout, records, passed, skipped: 0, own, part, summaries })
    }

    /// The file that it is reading.
    pub fn path(&self) -> &Path {
        self.files[self.file].name()
    }

    /// Gives only this rank's [part](Ranks::part) of the rows, and reads no numbers of the others.
    /// Call it before taking a row. Reading to the end is then collective.
    ///
    /// # Errors
    ///
    /// Those of reading the file once more, which several ranks do to count its rows.
    pub fn among(self, ranks: &Ranks, leaf: Leaf) -> Result<Self> {
        let total = match self.options.shape {
            _ if ranks.size() == 1 => return Ok(self),
            Shape::Square => Some(self.width() as u64),
            _ => self.count_rows().map_err(|error| self.located(error))?,
        };
        let piped = || self.located(Error::form("it is a pipe, and several ranks need a file"));
        let part = ranks.part(total.ok_or_else(piped)?, leaf);
        Ok(Self { own: part.range(), part: Some(part), ..self })
    }

    /// This rank's share of the rows. Alone, that is those read so far, or all of a square matrix.
    pub fn part(&self) -> Part {
        let total = if self.is_square() { self.width() as u64 } else { self.passed.0 };
        self.part.clone().unwrap_or_else(|| Ranks::alone().part(total, Leaf::ITEM))
    }

    /// The numbers in each row.
    pub fn width(&self) -> usize {
        self.layout.columns.numeric.len()
    }

    /// The name of each column of numbers, or its number from 1 if it has none.
    pub fn names(&self) -> Vec<String> {
        self.layout.names()
    }

    /// Whether its rows have labels.
    pub fn has_labels(&self) -> bool {
        self.layout.label.is_some()
    }

    /// How it has been understood.
    pub fn description(&self) -> Description {
        let Layout { header, columns, .. } = &self.layout;
        let other = |&i: &usize| (self.layout.describe(i), columns.label == Some(i));
        Description {
            has_header: header.is_some(),
            other_columns: columns.others.iter().map(other).collect(),
            skipped_lines: self.skipped,
            counter: columns.counter.map(|i| self.layout.describe(i)),
        }
    }

    /// Reads the rest as columns, which is how a kernel takes them.
    ///
    /// ```
    /// use mithra::data::{InputFile, Table};
    /// use mithra::prelude::*;
    ///
    /// let columns = Table::open(InputFile::memory("fills.csv", "price,size\n10.5,200\n11,100"))?.columns()?;
    /// let value = Kernel::trace(|k| k.column(0) * k.column(1))?;
    /// assert_eq!(Job::over(&Columns::new(&columns)?).apply(value).aggregate(Sum).run(&Serial)?, 3200.0);
    /// # Ok::<(), mithra::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// That of the first bad row.
    pub fn columns(self) -> Result<Vec<Vec<f64>>> {
        let mut columns = vec![Vec::new(); self.width()];
        for row in self {
            columns.iter_mut().zip(row?.numbers).for_each(|(column, number)| column.push(number));
        }
        Ok(columns)
    }

    fn located(&self, error: Error) -> Error {
        error.in_file(self.path())
    }

    /// Unless it is a pipe.
    fn count_rows(&self) -> Result<Option<u64>> {
        if !self.files.iter().all(InputFile::can_reopen) {
            return Ok(None);
        }
        let mut again = Self::start(self.files.clone(), &self.options)?;
        while again.next_cells()?.is_some() {}
        Ok(Some(again.passed.0))
    }

    /// The next row that holds data, as it is written.
    fn next_cells(&mut self) -> Result<Option<Numbered>> {
        loop {
            while let Some(row) = self.records.next().transpose()? {
                if let Some(row) = cells::uncommented(row, self.layout.delimiter)
                    && self.layout.is_data(&row)?
                {
                    self.skipped += row.0 - (self.passed.1 + 1).max(self.layout.first_line);
                    self.passed = (self.passed.0 + 1, row.0);
                    return Ok(Some(row));
                }
            }
            if !self.next_file()? {
                return Ok(None);
            }
        }
    }

    fn next_row(&mut self) -> Result<Option<Row>> {
        while self.passed.0 < self.own.end
            && let Some(cells) = self.next_cells()?
        {
            if self.passed.0 > self.own.start {
                let row = self.layout.read(&cells, self.passed.0 == 1)?;
                if let (Shape::Points, Some(summaries)) = (self.options.shape, &mut self.summaries)
                {
                    let labels = self.layout.columns.others.iter().map(|&i| trim(&cells.1[i]));
                    summaries.add(row.line, labels, &row.numbers);
                }
                return Ok(Some(row));
            }
        }
        if self.is_square() {
            return self.check_last_row().map(|()| None);
        }
        // Our own output has no summaries, and its last row may be of any name.
        let is_ours = self.layout.header.iter().flatten().take(2).eq(["label", "x0"]);
        let summaries = self.part().ranks().gather(self.summaries.take().unwrap_or_default())?;
        let summaries = summaries.into_iter().reduce(Summaries::followed_by);
        summaries.unwrap_or_default().check(is_ours).map(|()| None)
    }
}

impl Iterator for Table {
    type Item = Result<Row>;

    fn next(&mut self) -> Option<Self::Item> {
        self.summaries.as_ref()?;
        let row = self.next_row().map_err(|error| self.located(error)).transpose();
        self.summaries.take_if(|_| !matches!(row, Some(Ok(_))));
        row
    }
}

impl fmt::Debug for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Table({:?}, with {})", self.files[self.file], self.description())
    }
}
