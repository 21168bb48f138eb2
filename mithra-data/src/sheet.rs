//! Records whose columns are known by name, among whatever else a spreadsheet holds.

use std::hash::Hasher;

use csv::StringRecord;
use mithra_core::plumbing::Digest;

use crate::input::HELD_MEGABYTES;
use crate::text::{Numbered, Records, date, delimiters, tidy};
use crate::{DateOrder, Error, InputFile, Record, Result};

/// How far down the header is looked for, below any title.
const HEADER_ROWS: usize = 100;

/// A file of records under a header, held in memory. Each is read by itself, so a bad one costs no
/// other, and none changes how another is understood but [by its dates](Self::with_dates).
///
/// ```
/// use mithra::data::{InputFile, Sheet};
///
/// let file = InputFile::memory("curve.csv", "Zero curve\n\nTenor;Zero rate;Source\n0,5;3,1%;bank\n1;n/a;");
/// let sheet = Sheet::open(file, &["tenor", "zero_rate"], &[])?;
/// let rates = Vec::from_iter(sheet.records().map(|record| record.number("zero_rate")));
///
/// assert_eq!(*rates[0].as_ref().unwrap(), 0.031);
/// assert_eq!(
///     rates[1].as_ref().unwrap_err().to_string(),
///     "curve.csv: line 5, column zero_rate: zero_rate is \"n/a\"; it must be a number"
/// );
/// assert!(sheet.other_columns().eq(["source"]));
/// # Ok::<(), mithra::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Sheet {
    pub(crate) input: InputFile,
    pub(crate) delimiter: u8,
    /// Its names, tidied.
    pub(crate) header: Vec<String>,
    /// The columns that are read, if they are there.
    pub(crate) wanted: Vec<String>,
    /// The place after the last column that must be there.
    pub(crate) needed: usize,
    pub(crate) words: Vec<String>,
    pub(crate) date_order: Option<DateOrder>,
    rows: Vec<Numbered>,
}

impl Sheet {
    /// Reads a file whose header has the `required` columns, and maybe the `optional` ones, in any
    /// order. Names are matched in their [`tidy`] form.
    ///
    /// # Errors
    ///
    /// If it cannot be read, if one of those columns is missing or repeated, or if it has no records.
    pub fn open(input: impl Into<InputFile>, required: &[&str], optional: &[&str]) -> Result<Self> {
        let input = input.into();
        Self::read(&input, required, optional).map_err(|error| error.in_file(input.name()))
    }

    fn read(input: &InputFile, required: &[&str], optional: &[&str]) -> Result<Self> {
        let text = input.text_up_to(HELD_MEGABYTES)?;
        let wanted = Vec::from_iter(required.iter().chain(optional).map(|name| tidy(name)));
        let required = &wanted[..required.len()];
        // The header is the row that names the most columns, under any delimiter.
        let mut best = (0, delimiters(&text)[0], 0, Vec::new());
        for delimiter in delimiters(&text) {
            for (line, row) in Records::new(&text, None, delimiter).flatten().take(HEADER_ROWS) {
                let header = Vec::from_iter(row.iter().map(tidy));
                let found = required.iter().filter(|name| header.contains(name)).count();
                if found > best.0 {
                    best = (found, delimiter, line, header);
                }
            }
        }
        let (found, delimiter, line, header) = best;
        let mut rows = Records::new(&text, None, delimiter).collect::<Result<Vec<_>>>()?;
        // Pasting two exports together repeats the header.
        let is_header = |row: &StringRecord| row.iter().map(tidy).eq(header.iter().cloned());
        rows.retain(|(at, row)| *at > line && !is_header(row));

        let named = |name: &String| header.iter().filter(|&own| own == name).count();
        let missing = required.iter().filter(|name| named(name) == 0).cloned();
        let missing = Vec::from_iter(missing).join(", ");
        Err(Error::form(match wanted.iter().find(|name| named(name) > 1) {
            _ if text.trim().is_empty() => "the file is empty".into(),
            _ if found == 0 => format!("no header was found; it must name the columns {missing}"),
            _ if !missing.is_empty() => {
                let has = Vec::from_iter(header.iter().take(30).map(String::as_str)).join(", ");
                format!("the header on line {line} lacks the columns: {missing}. It has: {has}")
            }
            Some(name) => format!("the header on line {line} has the column {name} more than once"),
            None if rows.is_empty() => format!("there are no rows below the header on line {line}"),
            None => {
                let last = header.iter().rposition(|name| required.contains(name));
                let (input, needed) = (input.clone(), last.map_or(0, |last| last + 1));
                return Ok(Self {
                    input,
                    delimiter,
                    header,
                    wanted,
                    needed,
                    words: vec![],
                    date_order: None,
                    rows,
                });
            }
        }))
    }

    /// The words that its columns take, such as `call` and `put`. Like a number, one that is found
    /// past the last required column shows that [cells have shifted](Record::check).
    #[must_use]
    pub fn with_words(self, words: &[&str]) -> Self {
        Self { words: words.iter().map(|word| tidy(word)).collect(), ..self }
    }

    /// Settles whether `03/04/2027` has the day or the month first: by the `order` given, or else by those
    /// dates in these `columns` that can only be read in one way, if they all agree.
    #[must_use]
    pub fn with_dates(self, columns: &[&str], order: Option<DateOrder>) -> Self {
        let cells = self
            .records()
            .flat_map(|record| columns.iter().flat_map(move |column| record.text(column)));
        let shown = cells.flat_map(date::read).filter_map(|written| written.order());
        let date_order = order.or_else(|| shown.map(Some).reduce(|a, b| a.filter(|_| a == b))?);
        Self { date_order, ..self }
    }

    /// A digest of its header, its cells and its order of dates, by which stored work knows it.
    pub fn digest(&self) -> u64 {
        let mut digest = Digest::default();
        digest.word(self.date_order.map_or(0, |order| 1 + order as u64));
        self.header.iter().fold(&mut digest, |digest, name| digest.bytes(name));
        for (_, cells) in &self.rows {
            cells.iter().fold(digest.word(cells.len() as u64), |digest, cell| digest.bytes(cell));
        }
        digest.finish()
    }

    /// The tidied names of the columns that were not asked for.
    pub fn other_columns(&self) -> impl Iterator<Item = &str> {
        let others = self.header.iter().filter(|name| !self.wanted.contains(name));
        others.map(String::as_str).filter(|name| !name.is_empty())
    }

    /// The records, in order.
    pub fn records(&self) -> impl ExactSizeIterator<Item = Record<'_>> {
        self.rows.iter().map(|(line, cells)| Record::new(self, *line, cells))
    }
}
