//! Whether a table's first row names its columns.

use csv::StringRecord;

use super::cells::{Numbered, filled, has_number, is_number, is_text, whole};
use super::layout::LABELS;
use crate::shared::sheet::{tidy, trim};

/// Removes any titles and header from the front of `rows`, and returns the header. The rows of
/// numbers have `width` cells, and `stated` is what the user says of there being a header.
pub fn take(
    rows: &mut Vec<Numbered>,
    width: usize,
    stated: Option<bool>,
) -> Result<Option<StringRecord>, String> {
    while let [(line, first), below @ ..] = &rows[..] {
        if stated != Some(false) && lacks_row_names(first, below, width) {
            return Ok(Some([""].into_iter().chain(&rows.remove(0).1).collect()));
        } else if filled(first) < width
            && !has_number(first)
            && filled(first) > 0
            && first.iter().take(filled(first)).all(is_text)
        {
            rows.remove(0);
            continue;
        }
        let doubt = || {
            format!(
                "line {line} could be a header or a row of numbers; say which, with --header yes or no"
            )
        };
        let is_header = stated.or_else(|| names_columns(first, below)).ok_or_else(doubt)?;
        return Ok(is_header.then(|| rows.remove(0).1));
    }
    Ok(None)
}

/// R's `write.table` gives the column of row names no name, so its header is one cell short.
fn lacks_row_names(first: &StringRecord, below: &[Numbered], width: usize) -> bool {
    let names = Vec::from_iter(below.iter().map(|(_, row)| trim(&row[0])));
    let distinct = || names.iter().enumerate().all(|(i, name)| !names[..i].contains(name));
    let are_names =
        || names.iter().all(|name| is_text(name) || whole(name).is_some()) && distinct();
    // In a square matrix they repeat the header.
    let repeat = || width > 2 && first.iter().zip(&names).all(|(cell, name)| trim(cell) == *name);
    first.len() + 1 == width
        && below.first().is_some_and(|(_, row)| has_number(row))
        && if has_number(first) { repeat() && are_names() } else { are_names() }
}

/// `None` if it could well be either.
fn names_columns(first: &StringRecord, below: &[Numbered]) -> Option<bool> {
    let Some((_, second)) = below.first() else { return Some(false) };
    let over_numbers =
        || first.iter().zip(second).filter(|(_, under)| is_number(under)).map(|(cell, _)| cell);
    if !has_number(first) {
        return Some(over_numbers().any(is_text) || !has_number(second));
    }
    // Columns may be named by whole numbers: years, wavelengths, or pandas' 0, 1, 2.
    let Some(names) =
        first.iter().filter(|cell| is_number(cell)).map(whole).collect::<Option<Vec<_>>>()
    else {
        return Some(false);
    };
    let counting = names.iter().copied().eq(0..names.len() as u64);
    let corner = tidy(&first[0]);
    let has_corner = LABELS.contains(&corner.as_str()) && corner != tidy(&second[0])
        || trim(&first[0]).is_empty()
            && (is_text(&second[0]) || counting && trim(&second[0]) == "0");
    if has_corner || counting && names.len() > 1 && over_numbers().any(is_text) {
        return Some(true);
    }
    let has_fraction =
        |(_, row): &Numbered| row.iter().any(|cell| is_number(cell) && cell.contains(['.', ',']));
    let is_matrix = second.get(1).and_then(whole) == Some(0)
        && second.get(0).and_then(whole) == names.get(1).copied();
    match (names.len(), counting) {
        _ if below.len() < 2 || !below.iter().all(has_fraction) || is_matrix => Some(false),
        (3.., true) => Some(true),
        (2.., _) if names.is_sorted_by(|a, b| a < b) && (counting || is_text(&first[0])) => None,
        _ => Some(false),
    }
}
