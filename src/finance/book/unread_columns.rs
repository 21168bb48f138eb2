//! Columns that a product does not read. Most are notes, but some would make it another contract.

use super::dated::NOTIONAL;
use crate::data::{Record, tidy};
use crate::finance::Kind;
use crate::{Error, Result};

/// How a rule leads up to the family's name, so that a command can put its flag there.
pub(crate) const AS_PRODUCT: &str = "as the product ";
/// A column holds a term if its name is one of these,
const TERMS: [&str; 9] = [
    "intensity",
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
                        chooser cliquet digital discrete european geometric heston lookback merton quanto \
                        spread straddle swaption vanilla";
/// and those that may stand beside them.
const FILLERS: &str = "call put option style exercise";
/// A column whose name has only these words says what a trade is, in whatever else it holds.
const KINDS: &str = "contract exercise instrument option payoff product style trade type";
/// Under a name with one of these, `Asian` is a place.
const PLACES: &str = "country desk market region";

/// A column with one of these names may hold a trade's size.
const SIZES: &str = "qty notional nominal amount size units lots contracts position volume";
/// Under a name with one of these, `S` or `-1` is a sale.
const SIDES: &str = "side direction buy sell bs long short position";

/// What a row is being priced as.
#[derive(Clone, Copy)]
pub(super) struct Contract {
    pub(super) name: &'static str,
    /// Those by which a cell may call it.
    pub(super) words: &'static [&'static str],
    /// The columns that it reads if they are there.
    pub(super) optional: &'static [&'static str],
    /// Whether that is so of every row, and not by this one's `product`.
    pub(super) whole_file: bool,
}

impl Contract {
    pub(super) const fn dated(
        name: &'static str,
        words: &'static [&'static str],
        optional: &'static [&'static str],
    ) -> Self {
        Self { name, words, optional, whole_file: false }
    }
}

fn is_among(words: &str) -> impl Fn(&str) -> bool {
    move |word| words.contains(word) && words.split(' ').any(|known| known == word)
}

fn is_term(column: &str) -> bool {
    TERMS.contains(&column) || column.split('_').any(is_among(TERM_WORDS))
}

/// Whether nothing at all is read from an unused column.
pub(super) fn is_ignored(column: &str) -> bool {
    !(is_term(column) || ["product", "id", "quantity"].contains(&column))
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

/// Whether a tidied cell says that a trade is not this `contract`.
fn names_another(contract: Contract, column: &str, cell: &str) -> bool {
    let (words, is_own) = (|| cell.split('_'), |word: &str| contract.words.contains(&word));
    // Every product but an American is exercised as a European is, and an American is a vanilla.
    let style = if contract.words.contains(&"bermudan") { "vanilla" } else { "european" };
    let agrees = |word: &str| is_own(word) || word == style || is_among(FILLERS)(word);
    if column == "product" {
        return !(words().any(is_own) && words().all(agrees));
    }
    let is_only_that = words().all(|word| agrees(word) || is_among(PRODUCTS)(word));
    words().any(|word| is_among(PRODUCTS)(word) && !agrees(word))
        && (column.split('_').all(is_among(KINDS))
            || is_only_that && !column.split('_').any(is_among(PLACES)))
}

/// Refuses a row whose unused cells show that it is not this `contract`, or not of any `kind` given.
pub(super) fn check(contract: Contract, kind: Option<Kind>, row: Record<'_>) -> Result<()> {
    let (name, lead) =
        (contract.name, if contract.whole_file { AS_PRODUCT } else { "as its product, " });
    for (column, cell) in row.others() {
        let says = tidy(cell);
        let is_meant = |own: &&&str| column.split('_').any(|word| word == **own) && !row.has(own);
        let is_other_kind = |word: &str| word.parse().is_ok_and(|other: Kind| Some(other) != kind);
        let rule = if is_term(column) {
            match contract.optional.iter().find(is_meant) {
                Some(own) => {
                    format!("that term is read from a column named {own}, so rename this one")
                }
                None => format!(
                    "it must be empty or 0, {lead}{name}{} has no such term",
                    if contract.whole_file { "" } else { "," }
                ),
            }
        } else if names_another(contract, column, spelled_out(column, &says)) {
            format!(
                "this {} is being priced {lead}{name}",
                if contract.whole_file { "file" } else { "row" }
            )
        } else if let Some(kind) = kind
            && column.split('_').all(is_among(KINDS))
            && says.split('_').any(is_other_kind)
        {
            format!("it must agree with the kind, which is {kind}")
        } else {
            continue;
        };
        return Err(Error::invalid(column, format_args!("{cell:?}"), rule));
    }
    Ok(())
}

/// Refuses a row whose unused cells may say how much of it is held, or that it was sold.
pub(super) fn check_size(row: Record<'_>) -> Result<()> {
    for (column, cell) in row.others() {
        let says = tidy(cell);
        let is_sold = is_among("sell sold short")(&says)
            || matches!(cell, "s" | "S" | "-1") && column.split('_').any(is_among(SIDES));
        let rule = match column {
            _ if is_sold && row.number("quantity").map_or(true, |quantity| quantity > 0.0) => {
                "that is not read, so give a trade that was sold a negative quantity"
            }
            "multiplier" | "contract_size" | "lot_size" if row.number(column).ok() != Some(1.0) => {
                "that is not read, so multiply the quantity by it and leave it empty"
            }
            _ if is_among(SIZES)(column) && !row.has_column("quantity") => {
                "a trade's size is read from a column named quantity, so rename this one or add that"
            }
            "notional" | "nominal" if is_other_notional(row, column) => {
                "that is not read, and a swap is on 100, so make the quantity a hundredth of it"
            }
            _ => continue,
        };
        return Err(Error::invalid(column, format_args!("{cell:?}"), rule));
    }
    Ok(())
}

/// Whether a row is a swap or an option on one, and a cell gives neither its unit nor its whole size.
fn is_other_notional(row: Record<'_>, column: &str) -> bool {
    let is_swap = row.text("kind").is_ok_and(|kind| is_among("payer receiver")(&tidy(kind)));
    let whole = NOTIONAL * row.number("quantity").unwrap_or(1.0).abs();
    let agrees = |size: f64| size == NOTIONAL || (size.abs() - whole).abs() <= 1e-9 * whole;
    is_swap && !row.number(column).is_ok_and(agrees)
}

/// The name and the cell of any column that gives a row's currency.
pub(super) fn currency(row: Record<'_>) -> Option<(&str, &str)> {
    row.others().find(|(column, _)| is_among("currency ccy")(column))
}
