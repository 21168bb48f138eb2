//! Parquet or Arrow as the CSV that has the same table, for the readers that work out what a file's
//! columns are. Each number reads back as the same bits.

use std::io::{self, Cursor, Read};
use std::ops::Range;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, RecordBatch};
use mithra_core::plumbing::{Blob, Foreign};

use super::convert::Converter;
use super::{Columnar, Form, Walk};
use crate::dataset::cells::Value;
use crate::{Cell, Result};

/// A list has a column for each entry, so that a column of vectors is read as points.
pub fn as_csv(stored: Arc<dyn Blob>, kind: Foreign) -> Result<impl Read + Send> {
    let batches = Walk::from(Arc::new(Columnar::open(stored, kind, None)?), 0)?;
    Ok(Rendered { batches, widths: Vec::new(), text: Cursor::default() })
}

struct Rendered {
    batches: Walk,
    /// The entries in each column's first row.
    widths: Vec<usize>,
    text: Cursor<Vec<u8>>,
}

/// A column's entries, and which of them each row has.
fn entries(column: &ArrayRef) -> (&ArrayRef, Vec<Range<usize>>) {
    let rows = 0..column.len();
    if let Some(lists) = column.as_list_opt::<i32>() {
        (
            lists.values(),
            lists.offsets().windows(2).map(|row| row[0] as usize..row[1] as usize).collect(),
        )
    } else if let Some(lists) = column.as_list_opt::<i64>() {
        (
            lists.values(),
            lists.offsets().windows(2).map(|row| row[0] as usize..row[1] as usize).collect(),
        )
    } else if let Some(lists) = column.as_fixed_size_list_opt() {
        let len = lists.value_length() as usize;
        (lists.values(), rows.map(|row| row * len..(row + 1) * len).collect())
    } else {
        (column, rows.map(|row| row..row + 1).collect())
    }
}

impl Rendered {
    fn render(&mut self, batch: &RecordBatch) -> io::Result<Vec<u8>> {
        let (is_first, first_row) =
            (self.widths.is_empty(), self.batches.row - batch.num_rows() as u64);
        let (mut header, mut columns) = (Vec::new(), Vec::new());
        for (field, column) in batch.schema_ref().fields().iter().zip(batch.columns()) {
            // pandas keeps its index under this name.
            let name =
                if field.name().starts_with("__index_level_") { "index" } else { field.name() };
            let (values, rows) = entries(column);
            let held = rows[0].start..rows[rows.len() - 1].end;
            let cells =
                Converter::default().cells(&values.slice(held.start, held.len()), name).ok();
            let is_list = !Arc::ptr_eq(values, column);
            // What has no numbers is one cell, which names its type.
            let cells = cells.filter(|_| !is_list || values.data_type().is_numeric());
            let width = if cells.is_some() { rows[0].len().max(1) } else { 1 };
            self.widths.extend(is_first.then_some(width));
            match is_list && cells.is_some() {
                true => header.extend((0..width).map(|entry| format!("{name}[{entry}]"))),
                false => header.push(name.into()),
            }
            columns.push((name, column, cells, rows, held.start));
        }
        let mut csv = csv::Writer::from_writer(Vec::new());
        if is_first {
            csv.write_record(header)?;
        }
        for row in 0..batch.num_rows() {
            for ((name, column, cells, rows, first), &width) in columns.iter().zip(&self.widths) {
                let Some(cells) = cells else {
                    csv.write_field(column.data_type().to_string())?;
                    continue;
                };
                if rows[row].len() != width {
                    let (row, len) = (first_row + row as u64 + 1, rows[row].len());
                    return Err(io::Error::other(format!(
                        "row {row} has {len} entries in column {name:?}, and must have {width}"
                    )));
                }
                for entry in rows[row].clone() {
                    csv.write_field(match cells.get(entry - first) {
                        _ if column.is_null(row) => String::new(),
                        Value::Text(text, _) => Cell::from(text).to_string(),
                        other => other.to_string(),
                    })?;
                }
            }
            csv.write_record(None::<&[u8]>)?;
        }
        csv.into_inner().map_err(|error| error.into_error())
    }
}

impl Read for Rendered {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.text.position() == self.text.get_ref().len() as u64
            && self.batches.row < self.batches.file.rows()
        {
            let batch = self.batches.next().map_err(|error| io::Error::other(error.problem()))?;
            self.text = Cursor::new(self.render(&batch)?);
        }
        self.text.read(buffer)
    }
}
