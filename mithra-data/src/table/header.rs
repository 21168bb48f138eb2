//! Whether a table's first row names its columns.

use std::ops::RangeInclusive;

use csv::StringRecord;

use super::cells::{
    Numbered, are_distinct, column, count_up, filled, has_number, is_amount, is_number, is_text,
    value, whole,
};
use super::columns::{names_ids, names_labels};
use super::{Shape, TableOptions};
use crate::text::{tidy, trim};
use crate::{Cure, Error, Result};

const YEARS: RangeInclusive<f64> = 1800.0..=2200.0;
/// Words that mostly head a column of labels, though one may be a label too.
const HEADINGS: &str = "asset country currency date datetime day expiry gene maturity month period \
                        portfolio quarter region scenario strike symbol tenor term ticker time \
                        timestamp week year";

/// Removes any titles and header from the front of `rows`, and returns the header. The rows of
/// numbers have `width` cells.
pub fn take(
    rows: &mut Vec<Numbered>,
    width: usize,
    options: &TableOptions,
) -> Result<Option<StringRecord>> {
    while let [(line, first), below @ ..] = &rows[..] {
        let doubt = |other| {
            Error::of_line(*line, format_args!(" could be a header or {other}"))
                .cured_by(Cure::Header)
        };
        if options.header != Some(false) && lacks_row_names(first, below, width) {
            let numbered = column(below, 0).all(|name| whole(name).is_some());
            let as_r = column(below, 0).next() == Some("1") && count_up(column(below, 0));
            if options.header.is_none() && width == 2 && numbered && !as_r {
                return Err(doubt("a title"));
            }
            return Ok(Some([""].into_iter().chain(&rows.remove(0).1).collect()));
        } else if (1..width).contains(&filled(first))
            && first.iter().take(filled(first)).all(is_text)
        {
            rows.remove(0);
            continue;
        }
        let is_header = match options.header.or_else(|| names_columns(first, below, width)) {
            Some(is_header) => is_header,
            // The count of the rows will tell, or the cell that is no number.
            None if options.shape != Shape::Points => false,
            None => return Err(doubt("a row of numbers")),
        };
        return Ok(is_header.then(|| rows.remove(0).1));
    }
    Ok(None)
}

/// R's `write.table` gives the column of row names no name, so its header is one cell short.
fn lacks_row_names(first: &StringRecord, below: &[Numbered], width: usize) -> bool {
    let names = column(below, 0);
    first.len() + 1 == width
        && below.first().is_some_and(|(_, row)| has_number(row))
        && (!has_number(first) || width > 2 && repeats_rows(first.iter(), below))
        && names.clone().all(|name| is_text(name) || whole(name).is_some())
        && are_distinct(names)
}

/// The header of a square matrix has the names of its rows.
fn repeats_rows<'a>(names: impl Iterator<Item = &'a str>, below: &[Numbered]) -> bool {
    names.zip(column(below, 0)).all(|(cell, name)| trim(cell) == name)
}

/// `None` if it could well be either.
fn names_columns(first: &StringRecord, below: &[Numbered], width: usize) -> Option<bool> {
    let Some((_, second)) = below.first() else { return Some(false) };
    // The first row of a bare matrix repeats its first column too, and its corner may be mistyped.
    let is_named = || {
        let names = || first.iter().skip(1);
        names_labels(&first[0])
            || !names().all(is_number)
            || trim(&first[0]).is_empty() && names().all(|name| whole(name).is_some())
    };
    if width > 2 && repeats_rows(first.iter().skip(1), below) && is_named() {
        return Some(true);
    }
    let over_numbers =
        || first.iter().zip(second).filter(|(_, under)| is_number(under)).map(|(cell, _)| cell);
    let texts = over_numbers().filter(|cell| is_text(cell)).count();
    if !has_number(first) {
        let is_lone_amount = texts == 1 && over_numbers().any(is_amount);
        return (!is_lone_amount).then_some(texts > 0 || !has_number(second));
    }
    // Columns may be named by numbers: years, wavelengths, or pandas' 0, 1, 2.
    let names = Vec::from_iter(first.iter().filter(|cell| is_number(cell)).map(whole));
    let are_whole = names.iter().all(Option::is_some);
    let counting = names.iter().copied().eq((0..names.len() as u64).map(Some));
    let own = values(first);
    if has_corner(first, below, are_whole, counting) {
        return (are_whole || is_ordered(&own)).then_some(true);
    } else if texts > 0 && (counting && names.len() > 1 || are_whole && texts > names.len()) {
        return Some(true);
    }
    match signs_of_a_heading(&first[0], column(below, 0)) {
        [true, true] => return Some(true),
        [true, _] | [_, true] if texts == 0 => return None,
        _ => {}
    }
    let is_matrix = second.get(1).and_then(whole) == Some(0)
        && second.get(0).map(trim) == first.get(1).map(trim);
    if texts > 0 || is_matrix || !is_ordered(&own) {
        return Some(false);
    }
    let has_fraction =
        |(_, row): &Numbered| row.iter().any(|cell| is_number(cell) && cell.contains(['.', ',']));
    let over_fractions = are_whole && below.len() > 1 && below.iter().all(has_fraction);
    if over_fractions && counting && names.len() > 2 {
        return Some(true);
    }
    let rest = Vec::from_iter(below.iter().map(|(_, row)| values(row)));
    let counts = |row: &Vec<f64>| row.is_sorted_by(|a, b| a + 1.0 == *b);
    let as_pandas = counting && names.len() > 2 && !rest.iter().all(counts);
    let named = as_pandas
        || over_fractions && (own.len() > 2 || own.len() == 2 && (counting || is_text(&first[0])));
    (!named && !stands_apart(&own, &rest, are_whole)).then_some(false)
}

/// Whether the first cell heads a column of labels, and is not one of them.
fn has_corner(first: &StringRecord, below: &[Numbered], are_whole: bool, counting: bool) -> bool {
    let (corner, mut labels) = (tidy(&first[0]), column(below, 0));
    if trim(&first[0]).is_empty() {
        return labels.next().is_some_and(|label| is_text(label) || counting && label == "0");
    }
    // `id` is also a country's code, and a state's.
    let is_code = |label: &str| label.len() == 2 && label.chars().all(char::is_alphabetic);
    let among_codes = corner == "id" && !are_whole && labels.clone().all(is_code);
    let is_alike = |label| tidy(label) == corner || names_ids(label);
    names_labels(&first[0]) && !among_codes && !labels.any(is_alike)
}

/// Whether the first cell is a usual heading, and whether it is a word above dates, times or tenors.
fn signs_of_a_heading<'a>(
    corner: &'a str,
    labels: impl Iterator<Item = &'a str> + Clone,
) -> [bool; 2] {
    let is_heading = |cell| HEADINGS.split(' ').any(|word| word == tidy(cell));
    let is_dated = |label: &str| is_text(label) && label.starts_with(char::is_numeric);
    [
        is_heading(corner) && !labels.clone().any(is_heading),
        is_text(corner) && !corner.contains(char::is_numeric) && labels.clone().all(is_dated),
    ]
}

fn values(row: &StringRecord) -> Vec<f64> {
    row.iter().filter_map(value).collect()
}

fn is_ordered(row: &[f64]) -> bool {
    row.is_sorted_by(|a, b| a < b) || row.is_sorted_by(|a, b| a > b)
}

/// Whether a row of ordered numbers is unlike the `rest`, as names would be.
fn stands_apart(own: &[f64], rest: &[Vec<f64>], are_whole: bool) -> bool {
    let most = |test: &dyn Fn(&[f64]) -> bool| {
        2 * rest.iter().filter(|row| test(row)).count() > rest.len()
    };
    let is_year = |x: &f64| YEARS.contains(x) && x.fract() == 0.0;
    let holds_years = |i: usize| most(&|row| row.get(i).is_some_and(is_year));
    let is_even = |row: &[f64]| {
        row.windows(3).all(|x| (x[2] - 2.0 * x[1] + x[0]).abs() <= 1e-6 * (x[1] - x[0]).abs())
    };
    let is_outside = |(i, &x): (usize, &f64)| {
        let under = || rest.iter().filter_map(|row| row.get(i).copied());
        let (least, most) = (under().fold(f64::MAX, f64::min), under().fold(f64::MIN, f64::max));
        (least - x).max(x - most) > 3.0 * (most - least)
    };
    // By chance, a point would seldom have any of these marks.
    let enough = if own.len() > 2 { 3 } else { 8 };
    own.len() > 1 && own.iter().all(is_year) && !(0..own.len()).all(holds_years)
        || own.len() >= 5 && is_even(own) && !most(&is_even)
        || own.len() >= 9 && !rest.iter().any(|row| is_ordered(row))
        || (are_whole || own.len() > 2)
            && rest.len() >= enough
            && own.iter().enumerate().all(is_outside)
}
