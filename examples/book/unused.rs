//! Columns that a product does not read. Most are notes, but some would make it another contract.

use mithra::{Error, Result};

use crate::row::Row;
use crate::shared::sheet::number::{self, Reading};
use crate::shared::sheet::tidy;
use crate::trade::Family;

/// A column holds a term if its name is one of these,
const TERMS: [&str; 8] = [
    "dates",
    "exercise_dates",
    "monitoring_dates",
    "weights",
    "averaging",
    "cap",
    "floor",
    "payout",
];
/// or has one of these words.
const TERM_WORDS: [&str; 6] = ["barrier", "rebate", "fixings", "knock", "knockin", "knockout"];
/// The columns that may say when a trade can be exercised.
const STYLES: [&str; 4] = ["style", "exercise", "exercise_style", "exercise_type"];

fn is_term(column: &str) -> bool {
    TERMS.contains(&column) || column.split('_').any(|word| TERM_WORDS.contains(&word))
}

/// Whether nothing at all is read from an unused column.
pub fn is_ignored(column: &str) -> bool {
    !(is_term(column) || column == "product")
}

/// Whether a cell says that there is nothing, as `-`, `n/a` and `0` do.
pub fn is_blank(cell: &str) -> bool {
    matches!(&*cell.to_lowercase(), "" | "-" | "–" | "n/a" | "na" | "none")
        || matches!(number::read(cell), Some(Reading::Plain(0.0, _)))
}

/// Refuses a row whose unused cells show that it is not one of `family`.
pub fn check(family: Family, row: &Row<'_>) -> Result<()> {
    let (name, american) = (family.name(), matches!(family, Family::American));
    for (place, column) in row.sheet.unused() {
        let cell = row.at(place);
        let says = tidy(cell);
        let other_style = match &*says {
            "american" | "bermudan" => !american,
            other => american && other == "european",
        };
        let rule = if is_blank(cell) {
            continue;
        } else if is_term(column) {
            format!("it must be empty or 0, as --product {name} has no such term")
        } else if column == "product" && !family.is_called(&says)
            || STYLES.contains(&column) && other_style
        {
            format!("this file is being priced as --product {name}")
        } else {
            continue;
        };
        return Err(Error::invalid(column, format_args!("{cell:?}"), rule));
    }
    Ok(())
}
