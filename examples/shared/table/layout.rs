//! Works out from a table's first rows how it is written.

use csv::StringRecord;

use super::cells::{Numbered, filled, has_number, is_marked, is_number, is_text, rows};
use super::columns::Columns;
use super::decimals::Decimals;
use super::{Hints, Shape, header};
use crate::shared::sheet::{delimiters, trim};

const SAMPLED_ROWS: usize = 200;

pub struct Layout {
    pub delimiter: u8,
    /// The first line below any titles and header.
    pub first_line: u64,
    pub header: Option<StringRecord>,
    /// The cells in a row.
    pub width: usize,
    pub columns: Columns,
    pub decimals: Decimals,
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

impl Layout {
    pub fn of(text: &str, hints: &Hints) -> Result<Self, String> {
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
        let (delimiter, start, mut sample) =
            samples.max_by_key(|(.., rows)| merit(rows)).unwrap_or_default();
        let start = start.ok_or("the file is empty")?;
        let lines = Vec::from_iter(sample.iter().map(|(line, _)| *line));
        let width = usual_width(&sample).ok_or("it has no numbers")?;
        let header = header::take(&mut sample, width, hints)?;
        let width = width.max(header.as_ref().map_or(0, filled));
        let columns = Columns::of(header.as_ref(), &sample, width, hints)?;
        if sample.is_empty() || columns.numeric.is_empty() {
            return Err("it has no rows or no columns of numbers".into());
        }
        if let Some(header) = header.as_ref().filter(|_| hints.shape == Shape::Square) {
            columns.check_order(header, &sample)?;
        }
        let first_line =
            lines[..lines.len() - sample.len()].last().map_or(start, |above| above + 1);

        let shown =
            |rows: &[_]| Decimals::of(rows, &columns.numeric, (width > 1).then_some(delimiter));
        let is_data = |(line, row): &Numbered| *line >= first_line && !is_marked(row, delimiter);
        let decimals = match hints.decimal.unwrap_or_else(|| shown(&sample)) {
            Decimals::Unknown => shown(&Vec::from_iter(rows(text, delimiter).filter(is_data))),
            known => known,
        };
        Ok(Self { delimiter, first_line, header, width, columns, decimals })
    }

    /// Whether a row that starts with `#` is a comment, and not a label and its numbers.
    pub fn is_comment(&self, row: &StringRecord) -> bool {
        let numeric = &self.columns.numeric;
        is_marked(row, self.delimiter)
            && (filled(row) != self.width || numeric.iter().any(|&i| i == 0 || is_text(&row[i])))
    }
}
