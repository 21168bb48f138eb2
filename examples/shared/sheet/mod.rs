//! Rows of cells, as spreadsheets and people save them.

mod guard;
pub mod number;
mod quotes;
mod text;

use std::io::Cursor;

use csv::{ReaderBuilder, StringRecord};
pub use guard::{cell_text, text_cell};
pub use text::Blocks;

/// The delimiter that the first line states, as Excel's `sep=;` does, or else the usual ones.
pub fn delimiters(text: &str) -> Vec<u8> {
    match text.lines().next().unwrap_or_default().trim_matches(['"', ' ']).to_lowercase().as_bytes()
    {
        [b's', b'e', b'p', b'=', delimiter, ..] => vec![*delimiter],
        _ => b",;\t|".to_vec(),
    }
}

/// The rows that are neither empty nor comments, each with its line, from 1.
pub fn records(text: &str, delimiter: u8) -> impl Iterator<Item = (u64, StringRecord)> + use<> {
    let mended = if text.contains('"') { quotes::mend(text, delimiter) } else { text.to_owned() };
    let mut reader = ReaderBuilder::new()
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .from_reader(Cursor::new(mended));
    let mut record = StringRecord::new();
    std::iter::from_fn(move || {
        // Text in memory with rows of any length cannot fail to be read.
        while reader.read_record(&mut record).ok()? {
            let filled = record.iter().filter(|cell| !trim(cell).is_empty()).take(2).count();
            if filled == 2 || filled == 1 && !record[0].starts_with("# ") {
                // A record's position is that of any empty lines before it.
                let (position, text) = (record.position()?, reader.get_ref().get_ref());
                let skipped =
                    text.bytes().skip(position.byte() as usize).take_while(|&byte| byte == b'\n');
                return Some((position.line() + skipped.count() as u64, record.clone()));
            }
        }
        None
    })
}

/// Drops padding, seen and unseen.
#[inline]
pub fn trim(cell: &str) -> &str {
    if let [b'!'..=b'~', .., b'!'..=b'~'] = cell.as_bytes() {
        return cell;
    }
    cell.trim_matches(|c: char| {
        c.is_whitespace() || matches!(c, '\0' | '\u{1A}' | '\u{200B}' | '\u{FEFF}')
    })
}

/// A column's name in the form `barrier_type`.
pub fn tidy(name: &str) -> String {
    let words =
        name.split(|c: char| !c.is_alphanumeric() && c != '%').filter(|word| !word.is_empty());
    Vec::from_iter(words).join("_").to_lowercase()
}
