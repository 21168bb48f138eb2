//! Works out from a table's first rows how it is written.

use csv::StringRecord;

use crate::shared::sheet::number::{self, Reading};
use crate::shared::sheet::{delimiters, records, tidy, trim};

const SAMPLED_ROWS: usize = 200;
/// Headers of columns that hold no coordinate, even if they hold numbers. The first is the best label.
const LABELS: [&str; 11] = [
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
/// What stands for a number that is not known.
const MISSING: [&str; 10] =
    ["", "nan", "na", "n_a", "null", "none", "inf", "infinity", "div_0", "value"];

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
    /// The decimal mark, unless no number shows which it is.
    pub mark: Option<char>,
}

/// The rows of some text. Any run of spaces is one delimiter, and `# ` starts a comment.
pub fn rows(text: &str, delimiter: u8) -> impl Iterator<Item = (u64, StringRecord)> + use<> {
    records(text, delimiter).filter_map(move |(line, mut record)| {
        if delimiter == b' ' {
            record = record.iter().filter(|cell| !trim(cell).is_empty()).collect();
        }
        let comment = record[0].starts_with("# ")
            || record[0].starts_with('#') && (delimiter == b' ' || record.len() == 1);
        (!comment).then_some((line, record))
    })
}

/// The cells up to the last that is filled.
pub fn filled(record: &StringRecord) -> usize {
    record.len() - record.iter().rev().take_while(|cell| trim(cell).is_empty()).count()
}

fn is_number(cell: &str) -> bool {
    number::read(trim(cell)).is_some()
}

fn is_text(cell: &str) -> bool {
    !is_number(cell) && !MISSING.contains(&tidy(cell).as_str())
}

impl Layout {
    /// `label` is the name of a column to take as labels, or its number from 1.
    pub fn of(text: &str, label: Option<&str>) -> Result<Self, String> {
        let mut candidates = delimiters(text);
        candidates.extend((candidates.len() > 1).then_some(b' '));
        let sample =
            |delimiter| (delimiter, Vec::from_iter(rows(text, delimiter).take(SAMPLED_ROWS)));
        // The right delimiter gives the most numbers, and leaves none joined to another.
        let score = |cell: &str| {
            if is_number(cell) { 2 } else { -i64::from(cell.contains([';', '\t', '|'])) * 4 }
        };
        let best =
            candidates.into_iter().rev().map(sample).max_by_key(|(_, rows)| {
                rows.iter().flat_map(|(_, row)| row).map(score).sum::<i64>()
            });
        let (delimiter, mut sample) = best.unwrap_or_default();
        if sample.is_empty() {
            return Err("the file is empty".into());
        }

        let widths = Vec::from_iter(
            sample.iter().filter(|(_, row)| row.iter().any(is_number)).map(|(_, row)| filled(row)),
        );
        let usual = widths
            .iter()
            .rev()
            .max_by_key(|&&width| widths.iter().filter(|&&own| own == width).count());
        let mut width = *usual.ok_or("it has no numbers")?;
        // Titles come first. A header has no numbers, or else starts like a table with an index.
        let is_title = |row: &StringRecord| filled(row) < width && !row.iter().any(is_number);
        let titles = sample.iter().take_while(|(_, row)| is_title(row)).count();
        let words = titles
            + sample[titles..]
                .iter()
                .take_while(|(_, row)| !row.iter().any(is_number) && row.iter().any(is_text))
                .count();
        let named = Self::has_numbered_header(&sample[words..]);
        let mut above = Vec::from_iter(sample.drain(..words + usize::from(named)).skip(titles));
        let header = above.pop().map(|(_, row)| row);
        width = width.max(header.as_ref().map_or(0, filled));

        let name = |column: usize| header.as_ref().and_then(|header| header.get(column)).map(tidy);
        let count = |column: usize, test: fn(&str) -> bool| {
            sample.iter().filter(|(_, row)| row.get(column).is_some_and(test)).count()
        };
        let rank = |column: usize| {
            name(column).and_then(|name| LABELS.iter().position(|&known| known == name))
        };
        let is_index =
            |column| column == 0 && width > 1 && name(0).is_some_and(|name| name.is_empty());
        let chosen = label.map(|wanted| {
            let by_number = wanted.parse::<usize>().ok().filter(|number| (1..=width).contains(number)).map(|number| number - 1);
            (0..width).find(|&column| name(column) == Some(tidy(wanted))).or(by_number)
                .ok_or_else(|| format!("label is {wanted:?}; it must be a column's name, or a number from 1 to {width}"))
        });
        let chosen = chosen.transpose()?;
        let is_label = |&column: &usize| {
            chosen == Some(column)
                || rank(column).is_some()
                || is_index(column)
                || count(column, is_text) > count(column, is_number)
        };
        let (labels, numeric): (Vec<usize>, Vec<usize>) = (0..width).partition(is_label);
        let label = chosen.or(labels
            .into_iter()
            .rev()
            .min_by_key(|&column| rank(column).filter(|&rank| rank < 7).unwrap_or(7)));
        let first_line = sample
            .first()
            .filter(|_| !numeric.is_empty())
            .ok_or("it has no rows or no columns of numbers")?
            .0;

        let cells =
            sample.iter().flat_map(|(_, row)| numeric.iter().filter_map(|&column| row.get(column)));
        let mut shown = cells.filter_map(|cell| {
            if let Reading::Plain(_, mark) = number::read(trim(cell))? { mark } else { None }
        });
        Ok(Self { delimiter, first_line, mark: shown.next(), header, width, numeric, label })
    }

    /// Whether the first row names columns by numbers: `name,7,8`, or pandas' `,0,1` and `0,1,2`.
    fn has_numbered_header(rows: &[(u64, StringRecord)]) -> bool {
        let [(_, first), (_, second), ..] = rows else { return false };
        let counts_from =
            |skip| first.iter().skip(skip).enumerate().all(|(i, cell)| trim(cell) == i.to_string());
        let has_fractions = second.iter().any(|cell| cell.contains(['.', ',']));
        LABELS.contains(&tidy(&first[0]).as_str()) && tidy(&first[0]) != tidy(&second[0])
            || trim(&first[0]).is_empty()
                && (is_text(&second[0]) || counts_from(1) && first.len() > 2)
            || first.len() > 2 && counts_from(0) && has_fractions && trim(&second[1]) != "0"
    }
}
