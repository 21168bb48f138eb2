//! How a table is written, as its first rows show, and so what each row says.

use csv::StringRecord;

use super::cells::{Numbered, filled, has_number, is_marked, is_number, is_text, rows};
use super::columns::{Columns, describe, name};
use super::decimals::Decimals;
use super::{Decimal, Row, Shape, TableOptions, header};
use crate::output::unmarked;
use crate::text::{Records, delimiters, trim};
use crate::{Cure, Error, Result};

const SAMPLED_ROWS: usize = 200;

pub struct Layout {
    pub delimiter: u8,
    /// The first line below any titles and header.
    pub first_line: u64,
    pub header: Option<StringRecord>,
    /// The cells in a row.
    pub width: usize,
    pub columns: Columns,
    /// The column of labels, if they are wanted.
    pub label: Option<usize>,
    decimals: Decimals,
    /// Whether a row like `#10 1 2` is known to start with a label.
    hash_labels: bool,
}

/// The commonest number of cells among the rows that have a number.
fn usual_width(rows: &[Numbered]) -> Option<usize> {
    let widths =
        Vec::from_iter(rows.iter().filter(|(_, row)| has_number(row)).map(|(_, row)| filled(row)));
    widths.iter().copied().max_by_key(|&width| widths.iter().filter(|&&own| own == width).count())
}

/// How well a delimiter has cut some rows. Best is a clean table of labels and numbers, whatever its
/// labels hold. Then it should leave no numbers joined by another, agree with any header, and give
/// the most numbers.
fn merit(rows: &[Numbered]) -> (bool, bool, bool, usize) {
    let clean = rows.split_first().is_some_and(|((_, header), rest)| {
        let fits =
            |(_, row): &Numbered| row.len() == header.len() && row.iter().skip(1).all(is_number);
        header.len() > 1 && ["name", "label"].contains(&&header[0]) && rest.iter().all(fits)
    });
    let cells = || rows.iter().filter(|(_, row)| has_number(row)).flat_map(|(_, row)| row);
    let joined = |cell: &str| {
        // A label such as `gi|123|456` is not that.
        let parts = || trim(cell).split([';', '\t', '|']);
        parts().count() > 1 && parts().all(is_number)
    };
    let (numbers, width) = (cells().filter(|cell| is_number(cell)).count(), usual_width(rows));
    let names = |row: &StringRecord| !row.iter().all(|cell| cell.split([',', ' ']).all(is_number));
    let agrees = rows
        .iter()
        .take_while(|(_, row)| !has_number(row) && names(row))
        .any(|(_, row)| Some(filled(row)) == width);
    (clean, numbers > 0 && !cells().any(joined), agrees && 2 * numbers >= cells().count(), numbers)
}

/// Whether to cut at commas what another delimiter has left as one column. `25,3` is one number or two.
fn are_columns(rows: &[Numbered], options: &TableOptions) -> Result<bool> {
    let start = rows.iter().position(|(_, row)| has_number(row)).unwrap_or(0);
    let (Some((line, first)), Some((_, above))) = (rows.get(start), rows[..start].last()) else {
        return Ok(false);
    };
    let width = first[0].split(',').count();
    let is_whole = |part: &str| part.parse::<i64>().is_ok_and(|whole| whole.to_string() == part);
    let splits = |(_, row): &Numbered| {
        let parts = || trim(&row[0]).split(',');
        filled(row) == 1 && parts().count() == width && parts().all(is_whole)
    };
    match options.decimal {
        _ if width == 1 || !rows.iter().filter(|(_, row)| has_number(row)).all(splits) => Ok(false),
        Some(Decimal::Comma) => Ok(false),
        _ if above[0].split(',').count() == width => Ok(true),
        _ if options.header == Some(true) => Ok(false),
        Some(Decimal::Point) => Ok(true),
        None => {
            let doubt = format!(" is {:?}, which could be one number or {width}", &first[0]);
            Err(Error::of_line(*line, doubt).cured_by(Cure::Decimal))
        }
    }
}

impl Layout {
    pub fn of(text: &str, options: &TableOptions) -> Result<Self> {
        let mut candidates = delimiters(text);
        let stated = candidates.len() == 1;
        candidates.extend((!stated).then_some(b' '));
        let sample = |delimiter| {
            let mut rows =
                Vec::from_iter(rows(text, delimiter).skip(stated.into()).take(SAMPLED_ROWS));
            let start = rows.first().map(|(line, _)| *line);
            // Rows that may be comments shape nothing, unless they are all that there is.
            if rows.iter().any(|(_, row)| !is_marked(row, delimiter) && has_number(row)) {
                rows.retain(|(_, row)| !is_marked(row, delimiter));
            }
            (delimiter, start, rows)
        };
        let samples = candidates.into_iter().rev().map(sample);
        let best = samples.max_by_key(|(.., rows)| merit(rows)).unwrap_or_default();
        let recut = !stated && best.0 != b',' && are_columns(&best.2, options)?;
        let (delimiter, start, mut sample) = if recut { sample(b',') } else { best };
        // A stray quote ends the sample, and may be why it lacks something.
        let lacking = |problem| {
            Records::new(text, None, delimiter)
                .find_map(Result::err)
                .unwrap_or(Error::form(problem))
        };
        let start = start.ok_or_else(|| lacking("the file is empty"))?;
        let lines = Vec::from_iter(sample.iter().map(|(line, _)| *line));
        let width = usual_width(&sample).ok_or_else(|| lacking("it has no numbers"))?;
        let header = header::take(&mut sample, width, options)?;
        let width = width.max(header.as_ref().map_or(0, filled));
        let columns = Columns::of(header.as_ref(), &sample, width, options)?;
        if sample.is_empty() || columns.numeric.is_empty() {
            return Err(lacking("it has no rows or no columns of numbers"));
        }
        if let Some(header) = header.as_ref().filter(|_| options.shape == Shape::Square) {
            columns.check_order(header, &sample)?;
        }
        let first_line =
            lines[..lines.len() - sample.len()].last().map_or(start, |above| above + 1);

        let shown =
            |rows: &[_]| Decimals::of(rows, &columns.numeric, (width > 1).then_some(delimiter));
        let is_data = |(line, row): &Numbered| *line >= first_line && !is_marked(row, delimiter);
        let decimals = match (options.decimal, shown(&sample)) {
            (Some(given), _) => given.into(),
            (_, Decimals::Unknown) => shown(&Vec::from_iter(rows(text, delimiter).filter(is_data))),
            (_, known) => known,
        };
        let hash_labels = delimiter != b' ' || options.label.is_some() && columns.label == Some(0);
        let label = columns.label.filter(|_| !options.drops_labels);
        Ok(Self { delimiter, first_line, header, width, columns, label, decimals, hash_labels })
    }

    /// The name of each column of numbers, or its number from 1 if it has none.
    pub fn names(&self) -> Vec<String> {
        let name =
            |&i: &usize| name(self.header.as_ref(), i).map_or((i + 1).to_string(), Into::into);
        self.columns.numeric.iter().map(name).collect()
    }

    pub fn describe(&self, column: usize) -> String {
        describe(self.header.as_ref(), column)
    }

    /// Whether a row holds data, unless it may or may not.
    pub fn is_data(&self, (line, cells): &Numbered) -> Result<bool> {
        if *line < self.first_line || self.is_comment(cells) {
            return Ok(false);
        } else if !self.hash_labels && is_marked(cells, self.delimiter) {
            let doubt = format!(
                " starts with {:?}, so it could be a comment or a labelled row; put a space after \
                 the # of a comment",
                &cells[0]
            );
            return Err(Error::of_line(*line, doubt).cured_by(Cure::LabelsFirst));
        }
        // Pasting two exports together repeats the header.
        let repeated =
            self.header.as_ref().is_some_and(|own| own.iter().map(trim).eq(cells.iter().map(trim)));
        if repeated && cells.iter().all(is_number) {
            let doubt =
                " could be the header again or a row of numbers; delete it, or else the header";
            return Err(Error::of_line(*line, doubt));
        }
        Ok(!repeated)
    }

    /// Reads a row that holds data, which may be the `first`.
    pub fn read(&self, &(line, ref cells): &Numbered, first: bool) -> Result<Row> {
        if filled(cells) > self.width || cells.len() < self.width {
            let start = String::from_iter(trim(&cells[0]).chars().take(40));
            let rule =
                format!("it must be {}, as in the other rows. The first is {start:?}", self.width);
            return Err(Error::invalid("the number of cells", filled(cells), rule).at_line(line));
        }
        let mut numbers = Vec::with_capacity(self.columns.numeric.len());
        for &i in &self.columns.numeric {
            let cell = trim(&cells[i]);
            numbers.push(self.decimals.read(cell).map_err(|error| {
                let error = match error {
                    _ if !is_text(cell) => error,
                    _ if cell.starts_with('#') => {
                        let rule =
                            "it must be a finite number. A comment starts with # and a space";
                        Error::invalid("the cell", format_args!("{cell:?}"), rule)
                    }
                    _ if first && self.header.is_none() => error.cured_by(Cure::HasHeader),
                    _ => error.cured_by(Cure::Columns),
                };
                error.at_line(line).in_column(Some(self.describe(i)))
            })?);
        }
        let label = self.label.map(|i| unmarked(trim(&cells[i])).into());
        Ok(Row { line, label, numbers })
    }

    /// Whether a row that starts with `#` is a comment, and not a label and its numbers.
    fn is_comment(&self, row: &StringRecord) -> bool {
        let numeric = &self.columns.numeric;
        is_marked(row, self.delimiter)
            && (filled(row) != self.width || numeric.iter().any(|&i| i == 0 || is_text(&row[i])))
    }
}
