//! Columns that a product does not read. Most are notes, but some would make it another contract.

use super::Family;
use crate::data::{Record, tidy};
use crate::{Error, Result};

/// How a rule leads up to the family's name, so that a command can put its flag there.
pub(crate) const AS_PRODUCT: &str = "as the product ";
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
pub(super) fn is_ignored(column: &str) -> bool {
    !(is_term(column) || column == "product")
}

/// Refuses a row whose unused cells show that it is not one of `family`.
pub(super) fn check(family: Family, row: Record<'_>) -> Result<()> {
    let american = family == Family::American;
    for (column, cell) in row.others() {
        let says = tidy(cell);
        let other_style = match &*says {
            "american" | "bermudan" => !american,
            other => american && other == "european",
        };
        let rule = if is_term(column) {
            format!("it must be empty or 0, {AS_PRODUCT}{family} has no such term")
        } else if column == "product" && !family.names().contains(&says.trim_end_matches("_option"))
            || STYLES.contains(&column) && other_style
        {
            format!("this file is being priced {AS_PRODUCT}{family}")
        } else {
            continue;
        };
        return Err(Error::invalid(column, format_args!("{cell:?}"), rule));
    }
    Ok(())
}
