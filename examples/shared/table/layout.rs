//! Works out from a table's first rows how it is written.

use csv::StringRecord;

use super::cells::{Numbered, filled, has_number, is_number, is_text, rows, whole};
use super::{Hints, header};
use crate::shared::sheet::number::{self, Reading};
use crate::shared::sheet::{delimiters, tidy, trim};

const SAMPLED_ROWS: usize = 200;
/// Headers of columns that hold no coordinate, even if they hold numbers. The first is the best label.
pub const LABELS: [&str; 11] = [
    "label",
    "class",
    "species",
    "target",
    "category",
    "group",
    "cluster",
    "name",
    "id",
    "index",
    "unnamed_0",
];
/// Those from here on name single rows, so any column of text is a better label.
const NAMES: usize = 7;

pub struct Layout {
    pub delimiter: u8,
    /// The line of the first row of numbers.
    pub first_line: u64,
    pub header: Option<StringRecord>,
    /// The cells in a row.
    pub width: usize,
    /// The columns of numbers.
    pub numeric: Vec<usize>,
    pub label: Option<usize>,
    /// One of the columns of numbers that looks as if it only numbers the rows.
    pub counter: Option<usize>,
    /// The decimal mark, unless no number shows which it is.
    pub mark: Option<char>,
}

/// The commonest number of cells among the rows that have a number.
fn usual_width(rows: &[Numbered]) -> Option<usize> {
    let widths =
        Vec::from_iter(rows.iter().filter(|(_, row)| has_number(row)).map(|(_, row)| filled(row)));
    widths.iter().copied().max_by_key(|&width| widths.iter().filter(|&&own| own == width).count())
}

/// How well a delimiter has cut some rows: it should leave no numbers joined by another, agree with
/// any header, and give the most numbers.
fn merit(rows: &[Numbered]) -> (bool, bool, usize) {
    let cells = || rows.iter().filter(|(_, row)| has_number(row)).flat_map(|(_, row)| row);
    let joined = |cell: &str| {
        cell.contains([';', '\t', '|'])
            && trim(cell).split([';', '\t', '|']).filter(|part| is_number(part)).count() > 1
    };
    let (numbers, width) = (cells().filter(|cell| is_number(cell)).count(), usual_width(rows));
    let names = |row: &StringRecord| !row.iter().all(|cell| cell.split(',').all(is_number));
    let agrees = rows
        .iter()
        .take_while(|(_, row)| !has_number(row) && names(row))
        .any(|(_, row)| Some(filled(row)) == width);
    (numbers > 0 && !cells().any(joined), agrees && 2 * numbers >= cells().count(), numbers)
}

impl Layout {
    pub fn of(text: &str, hints: &Hints) -> Result<Self, String> {
        let mut candidates = delimiters(text);
        let stated = candidates.len() == 1;
        candidates.extend((!stated).then_some(b' '));
        let sample = |delimiter| {
            (
                delimiter,
                Vec::from_iter(rows(text, delimiter).skip(stated.into()).take(SAMPLED_ROWS)),
            )
        };
        let (delimiter, mut sample) = candidates
            .into_iter()
            .rev()
            .map(sample)
            .max_by_key(|(_, rows)| merit(rows))
            .unwrap_or_default();
        if sample.is_empty() {
            return Err("the file is empty".into());
        }
        let width = usual_width(&sample).ok_or("it has no numbers")?;
        let header = header::take(&mut sample, width, hints.header)?;
        let width = width.max(header.as_ref().map_or(0, filled));

        let name = |column: usize| header.as_ref().and_then(|header| header.get(column)).map(tidy);
        let cells = |column: usize| sample.iter().filter_map(move |(_, row)| row.get(column));
        let rank = |column: usize| {
            name(column).and_then(|name| LABELS.iter().position(|&known| known == name))
        };
        let chosen = hints.label.as_deref().map(|wanted| {
            let by_number = wanted.parse::<usize>().ok().filter(|number| (1..=width).contains(number)).map(|number| number - 1);
            (0..width).find(|&column| name(column) == Some(tidy(wanted))).or(by_number)
                .ok_or_else(|| format!("label is {wanted:?}; it must be a column's name, or a number from 1 to {width}"))
        });
        let chosen = chosen.transpose()?;
        let is_label = |&column: &usize| {
            let is_index = column == 0 && width > 1 && name(0).is_some_and(|name| name.is_empty());
            let count = |test: fn(&str) -> bool| cells(column).filter(|cell| test(cell)).count();
            chosen == Some(column)
                || rank(column).is_some()
                || is_index
                || count(is_text) > count(is_number)
        };
        let (labels, numeric): (Vec<usize>, Vec<usize>) = (0..width).partition(is_label);
        let label = chosen.or(labels
            .into_iter()
            .rev()
            .min_by_key(|&column| rank(column).unwrap_or(NAMES).min(NAMES)));
        let first_line = sample
            .first()
            .filter(|_| !numeric.is_empty())
            .ok_or("it has no rows or no columns of numbers")?
            .0;

        let counts = |&column: &usize| {
            cells(column)
                .zip(cells(column).skip(1))
                .all(|(a, b)| whole(b).is_some_and(|b| whole(a) == b.checked_sub(1) && b > 0))
        };
        let counter =
            numeric.iter().copied().find(counts).filter(|_| numeric.len() > 1 && sample.len() > 3);
        let shown = |cell| {
            if let Reading::Plain(_, mark) = number::read(trim(cell))? { mark } else { None }
        };
        let mark = numeric.iter().flat_map(|&column| cells(column)).find_map(shown);
        Ok(Self { delimiter, first_line, header, width, numeric, label, counter, mark })
    }
}
