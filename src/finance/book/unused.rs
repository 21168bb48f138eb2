//! Columns that a product does not read. Most are notes, but some would make it another contract.

use super::Family;
use crate::data::{Record, tidy};
use crate::finance::Kind;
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
const TERM_WORDS: &str = "barrier rebate fixings knock knockin knockout ki ko";
/// The words of a cell that name a product,
const PRODUCTS: &str = "american arithmetic asian autocallable barrier basket bermudan binary \
                        chooser cliquet digital discrete european geometric heston lookback quanto \
                        spread straddle swaption vanilla";
/// and those that may stand beside them.
const FILLERS: &str = "call put option style exercise";
/// A column whose name has only these words says what a trade is, in whatever else it holds.
const KINDS: &str = "contract exercise instrument option payoff product style trade type";
/// Under a name with one of these, `Asian` is a place.
const PLACES: &str = "country desk market region";

fn is_among(words: &str) -> impl Fn(&str) -> bool {
    move |word| words.contains(word) && words.split(' ').any(|known| known == word)
}

fn is_term(column: &str) -> bool {
    TERMS.contains(&column) || column.split('_').any(is_among(TERM_WORDS))
}

/// Whether nothing at all is read from an unused column.
pub(super) fn is_ignored(column: &str) -> bool {
    !(is_term(column) || column == "product")
}

/// A tidied cell, with any short form of an exercise style spelled out.
fn spelled_out<'a>(column: &str, cell: &'a str) -> &'a str {
    match cell {
        _ if !column.split('_').any(is_among("exercise style")) => cell,
        "a" | "am" | "amer" => "american",
        "e" | "eu" | "eur" | "euro" => "european",
        "berm" => "bermudan",
        _ => cell,
    }
}

/// Whether a tidied cell says that a trade is not one of `family`.
fn names_another(family: Family, column: &str, cell: &str) -> bool {
    let (words, is_own) = (|| cell.split('_'), |word: &str| family.words().contains(&word));
    // Every product but an American is exercised as a European is, and an American is a vanilla.
    let style = if family == Family::American { "vanilla" } else { "european" };
    let agrees = |word: &str| is_own(word) || word == style || is_among(FILLERS)(word);
    if column == "product" {
        return !(words().any(is_own) && words().all(agrees));
    }
    let is_only_that = words().all(|word| agrees(word) || is_among(PRODUCTS)(word));
    words().any(|word| is_among(PRODUCTS)(word) && !agrees(word))
        && (column.split('_').all(is_among(KINDS))
            || is_only_that && !column.split('_').any(is_among(PLACES)))
}

/// Refuses a row whose unused cells show that it is not one of `family`, or not of its `kind`.
pub(super) fn check(family: Family, kind: Kind, row: Record<'_>) -> Result<()> {
    for (column, cell) in row.others() {
        let says = tidy(cell);
        let is_meant = |own: &&&str| column.split('_').any(|word| word == **own) && !row.has(own);
        let is_other_kind = |word: &str| word.parse().is_ok_and(|other: Kind| other != kind);
        let rule = if is_term(column) {
            match family.optional_columns().iter().find(is_meant) {
                Some(own) => {
                    format!("that term is read from a column named {own}, so rename this one")
                }
                None => format!("it must be empty or 0, {AS_PRODUCT}{family} has no such term"),
            }
        } else if names_another(family, column, spelled_out(column, &says)) {
            format!("this file is being priced {AS_PRODUCT}{family}")
        } else if column.split('_').all(is_among(KINDS)) && says.split('_').any(is_other_kind) {
            format!("it must agree with the kind, which is {kind}")
        } else {
            continue;
        };
        return Err(Error::invalid(column, format_args!("{cell:?}"), rule));
    }
    Ok(())
}
