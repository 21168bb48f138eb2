//! A table's rows, and what kind of thing a cell holds.

use csv::StringRecord;

use crate::shared::sheet::{number, records, tidy, trim};

/// What stands for a number that is not known, once it is tidied. `?` and `-` come to nothing.
const MISSING: [&str; 8] = ["", "nan", "na", "n_a", "null", "none", "inf", "infinity"];

/// A row, with its line.
pub type Numbered = (u64, StringRecord);

/// The rows of some text. Any run of spaces is one delimiter, and `# ` starts a comment.
pub fn rows(text: &str, delimiter: u8) -> impl Iterator<Item = Numbered> + use<> {
    records(text, delimiter).filter_map(move |(line, mut record)| {
        if delimiter == b' ' {
            record = record.iter().filter(|cell| !trim(cell).is_empty()).collect();
        }
        let comment = match record[0].strip_prefix('#') {
            Some(_) if delimiter == b' ' || record.len() == 1 => true,
            // A label may start that way too.
            Some(rest) => rest.starts_with(' ') && !record.iter().skip(1).all(is_number),
            None => false,
        };
        (!comment).then_some((line, record))
    })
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

/// Its value, if it is written as plain digits.
pub fn whole(cell: &str) -> Option<u64> {
    trim(cell).parse().ok()
}
