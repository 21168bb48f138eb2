//! How a table was understood.

use std::fmt;

/// How a table was understood, for its user to check. `Display` gives it in words.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Description {
    /// Whether a row was taken for the names of the columns.
    pub has_header: bool,
    /// Each column that is no coordinate, as a message names it, and whether it has the labels.
    pub other_columns: Vec<(String, bool)>,
    /// The empty lines, comments and repeated headers among the rows that have been read.
    pub skipped_lines: u64,
    /// A coordinate that looks as if it only numbers the rows.
    pub counter: Option<String>,
}

impl fmt::Display for Description {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.has_header { "a header" } else { "no header" })?;
        for (name, is_label) in &self.other_columns {
            write!(f, ", column {name} {}", if *is_label { "as labels" } else { "left out" })?;
        }
        if self.skipped_lines > 0 {
            write!(f, ", {} empty or other lines skipped", self.skipped_lines)?;
        }
        self.counter
            .iter()
            .try_for_each(|name| write!(f, "; column {name} seems to number the rows"))
    }
}
