//! A table's rows, and what kind of thing a cell holds.

use csv::StringRecord;

pub use crate::text::Numbered;
use crate::text::number::{self, Reading};
use crate::text::{Records, tidy, trim};

/// What stands for a number that is not known, once it is tidied. `?` and `-` come to nothing.
const MISSING: [&str; 8] = ["", "nan", "na", "n_a", "null", "none", "inf", "infinity"];

/// The rows of some text, up to any stray quote.
pub fn rows(text: &str, delimiter: u8) -> impl Iterator<Item = Numbered> + use<> {
    Records::new(text, None, delimiter).flatten().filter_map(move |row| uncommented(row, delimiter))
}

/// A row, unless it can only be a comment. Any run of spaces is one delimiter.
pub fn uncommented((line, mut record): Numbered, delimiter: u8) -> Option<Numbered> {
    if delimiter == b' ' && record.len() > 1 {
        record = record.iter().filter(|cell| !trim(cell).is_empty()).collect();
    }
    // A label may start that way too.
    let comment = record[0].strip_prefix('#').is_some_and(|rest| {
        let bare = !record.iter().skip(1).any(is_number);
        match delimiter {
            b' ' => bare || rest.trim_start_matches('#').is_empty(),
            _ => bare && (rest.starts_with(' ') || record.len() == 1),
        }
    });
    (!comment).then_some((line, record))
}

/// Whether a row starts as a comment does. It is one unless it has the shape of the other rows.
pub fn is_marked(row: &StringRecord, delimiter: u8) -> bool {
    row[0].starts_with(if delimiter == b' ' { "#" } else { "# " })
}

/// The cells up to the last that is filled.
pub fn filled(record: &StringRecord) -> usize {
    record.len() - record.iter().rev().take_while(|cell| trim(cell).is_empty()).count()
}

pub fn has_number(record: &StringRecord) -> bool {
    record.iter().any(is_number)
}

pub fn is_number(cell: &str) -> bool {
    number::read(trim(cell)).is_some()
}

/// Neither a number, nor a stand-in for one such as `NA` or Excel's `#DIV/0!`.
pub fn is_text(cell: &str) -> bool {
    let stand_in = MISSING.contains(&tidy(cell).as_str())
        || cell.starts_with('#') && cell.ends_with(['!', '?']);
    !is_number(cell) && !stand_in
}

/// A measurement that is not written as a number alone, such as `5.1cm`, `12 kg`, `<0.1` or `#1.5`.
pub fn is_amount(cell: &str) -> bool {
    let cell = trim(cell);
    let rest = cell.trim_start_matches(['<', '>', '≤', '≥', '~', '≈', '#', ' ']);
    let number = rest.trim_end_matches(|c: char| c.is_alphabetic() || "°/²³*".contains(c));
    is_number(number)
        && (number.contains(['.', ',']) || number.ends_with(' ') || cell.starts_with(['<', '>']))
}

/// Its value, taking a mark that could be either for the decimal one.
pub fn value(cell: &str) -> Option<f64> {
    let (Reading::Plain(x, _) | Reading::Either { decimal: x, .. }) = number::read(trim(cell))?;
    Some(x)
}

/// Its value, if it is written as plain digits.
pub fn whole(cell: &str) -> Option<u64> {
    trim(cell).parse().ok()
}

/// The cells of some rows in one column.
pub fn column(rows: &[Numbered], column: usize) -> impl Iterator<Item = &str> + Clone {
    rows.iter().filter_map(move |(_, row)| row.get(column).map(trim))
}

pub fn are_distinct<'a>(mut cells: impl Iterator<Item = &'a str>) -> bool {
    let mut seen = std::collections::HashSet::new();
    cells.all(|cell| seen.insert(cell))
}

/// Whether each is one more than the last.
pub fn count_up<'a>(cells: impl Iterator<Item = &'a str>) -> bool {
    let numbers = cells.map(whole).collect::<Option<Vec<_>>>();
    numbers.is_some_and(|numbers| numbers.is_sorted_by(|a, b| a.checked_add(1) == Some(*b)))
}
