//! Reads dissimilarities and starting positions.

use std::path::Path;

use mithra::cluster::Ranks;
use mithra::mining::Dissimilarities;
use mithra::{BoxError, Error, Leaf};

use crate::shared::table::{Hints, Labels, Table};

/// This rank's rows, their labels, and how the file was understood.
pub fn dissimilarities(
    path: &Path,
    hints: &Hints,
    ranks: &Ranks,
) -> Result<(Dissimilarities, Labels, String), BoxError> {
    let hints = &hints.of_matrix();
    let mut table = Table::open(path, hints)?;
    let (size, mut labels) = (table.width() as u64, Labels::of(&table));
    let part = ranks.part(size, Leaf::ITEM);

    // Counting the rows first finds a matrix that is not square, and a header of plain numbers. A
    // pipe can be read only once.
    let rows = if path.is_file() { Table::open(path, hints)?.count_rows()? } else { size };
    if rows != size && !(rows == size + 1 && !table.has_header() && is_numbering(&mut table)?) {
        // A bad row may be the cause.
        while let Some(row) = table.next() {
            table.numbers(&row?)?;
        }
        return Err(table.refuse(format!(
            "it has {size} columns of numbers and {rows} rows, with {}; it must be square, with no \
             row or column of totals",
            table.describe()
        )));
    }
    let rows = (0..part.range().end).map_while(|number| {
        let mut read = |table: &Table, row| {
            labels.push(table.label(&row));
            table.numbers(&row)
        };
        let row = table.next()?;
        Some((number >= part.range().start).then(|| read(&table, row?)))
    });
    match Dissimilarities::from_part(part.clone(), rows.flatten()) {
        Ok(_) if part.range().end == size && table.next().is_some() => {
            Err(table.refuse("it has more rows than columns"))
        }
        Err(error) if matches!(error.downcast_ref(), Some(Error::Invalid { .. })) => {
            Err(table.refuse(error))
        }
        matrix => Ok((
            matrix?,
            labels,
            format!("{size} by {size} dissimilarities, with {}", table.describe()),
        )),
    }
}

/// Takes the first row, and says whether it is names: rising, or with no 0 for the diagonal.
fn is_numbering(table: &mut Table) -> Result<bool, BoxError> {
    let Some(row) = table.next().transpose()? else { return Ok(false) };
    let names = table.numbers(&row)?;
    Ok(names[0].abs() >= 1.0 || names.is_sorted_by(|a, b| a < b))
}

/// Every row, on every rank.
pub fn positions(path: &Path, hints: &Hints) -> Result<Vec<Vec<f64>>, BoxError> {
    let (mut table, mut rows) = (Table::open(path, &hints.of_positions())?, Vec::new());
    while let Some(row) = table.next() {
        rows.push(table.numbers(&row?)?);
    }
    Ok(rows)
}
