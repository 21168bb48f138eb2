//! From bytes to lines, rows, cells and numbers.

mod blocks;
pub mod date;
pub mod number;
mod records;

pub use blocks::{Blocks, decoded, from_utf16};
pub use records::{Numbered, Records, delimiters};

/// The same text with `\n` at the end of each line that has an end.
pub fn with_line_feeds(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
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

/// A name in the form by which columns are matched: lower case, with `_` between its words.
///
/// ```
/// assert_eq!(mithra::data::tidy(" Barrier-Type "), "barrier_type");
/// ```
pub fn tidy(name: &str) -> String {
    let words =
        name.split(|c: char| !c.is_alphanumeric() && c != '%').filter(|word| !word.is_empty());
    Vec::from_iter(words).join("_").to_lowercase()
}
