//! Rows of cells as Parquet, whose columns take their types from the first rows.

use std::io::{self, Write};
use std::sync::Arc;

use arrow_array::{ArrayRef, Float64Array, Int64Array, RecordBatch, StringArray};
use arrow_schema::{DataType, Field, Schema};
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::errors::ParquetError;
use parquet::file::properties::WriterProperties;

use super::Cell;
use super::format::Rows;
use crate::Error;

/// The rows of a batch, of which the first sets the types, and its cells at most.
const BATCH_ROWS: usize = 1 << 16;
const BATCH_CELLS: usize = 1 << 20;
/// The encoded bytes that are held before a row group is written.
const GROUP_BYTES: usize = 1 << 24;

pub fn write(out: &mut (dyn Write + Send), header: &[&str], rows: Rows<'_>) -> io::Result<()> {
    let mut columns = batch(header.len(), rows)?;
    let field = |(name, cells): (&&str, &Vec<Cell>)| Field::new(*name, type_of(cells), true);
    let schema = Arc::new(Schema::new(Vec::from_iter(header.iter().zip(&columns).map(field))));
    let properties =
        WriterProperties::builder().set_compression(Compression::ZSTD(Default::default()));
    let mut writer =
        ArrowWriter::try_new(out, schema.clone(), Some(properties.build())).map_err(unwritten)?;
    while columns.first().is_some_and(|cells| !cells.is_empty()) {
        let arrays = schema.fields().iter().zip(&columns).map(|(field, cells)| array(field, cells));
        let arrays = RecordBatch::try_new(schema.clone(), arrays.collect::<io::Result<_>>()?);
        writer.write(&arrays.map_err(io::Error::other)?).map_err(unwritten)?;
        if writer.in_progress_size() > GROUP_BYTES {
            writer.flush().map_err(unwritten)?;
        }
        columns = batch(header.len(), rows)?;
    }
    writer.close().map(drop).map_err(unwritten)
}

/// The next rows, by column.
fn batch(width: usize, rows: Rows<'_>) -> io::Result<Vec<Vec<Cell>>> {
    let (mut columns, mut cells) = (vec![Vec::new(); width], Vec::new());
    for _ in 0..(BATCH_CELLS / width.max(1)).clamp(1, BATCH_ROWS) {
        if !rows(&mut cells)? {
            break;
        }
        columns.iter_mut().zip(cells.drain(..)).for_each(|(column, cell)| column.push(cell));
    }
    Ok(columns)
}

fn is_null(cell: &Cell) -> bool {
    matches!(cell, Cell::Null) || matches!(cell, Cell::Text(text) if text.is_empty())
}

fn type_of(cells: &[Cell]) -> DataType {
    let given = || cells.iter().filter(|cell| !is_null(cell));
    let is_text = |cell: &Cell| matches!(cell, Cell::Text(_));
    match given().next() {
        _ if given().any(is_text) => DataType::Utf8,
        None if cells.iter().any(is_text) => DataType::Utf8,
        Some(_) if !given().any(|cell| matches!(cell, Cell::Number(_))) => DataType::Int64,
        _ => DataType::Float64,
    }
}

fn array(field: &Field, cells: &[Cell]) -> io::Result<ArrayRef> {
    fn each<'a, T, A: FromIterator<Option<T>>>(
        (field, cells): (&Field, &'a [Cell]),
        convert: impl Fn(&'a Cell) -> Option<T>,
    ) -> io::Result<Arc<A>> {
        let unfit = |cell: &Cell| {
            let rule =
                format!("it must suit {}, the type of that column's first rows", field.data_type());
            io::Error::other(Error::invalid(
                &format!("a cell of column {:?}", field.name()),
                cell,
                rule,
            ))
        };
        let value =
            |cell| (!is_null(cell)).then(|| convert(cell).ok_or_else(|| unfit(cell))).transpose();
        cells.iter().map(value).collect::<io::Result<A>>().map(Arc::new)
    }
    let whole = |cell: &Cell| match *cell {
        Cell::Whole(number) => i64::try_from(number).ok(),
        Cell::Integer(number) => Some(number),
        _ => None,
    };
    Ok(match field.data_type() {
        DataType::Int64 => each::<_, Int64Array>((field, cells), whole)?,
        DataType::Float64 => each::<_, Float64Array>((field, cells), |cell| match *cell {
            Cell::Number(number) => Some(number),
            _ => whole(cell)
                .filter(|number| number.unsigned_abs() <= 1 << 53)
                .map(|number| number as f64),
        })?,
        _ => each::<_, StringArray>((field, cells), |cell| match cell {
            Cell::Text(text) => Some(std::borrow::Cow::from(text)),
            other => Some(other.to_string().into()),
        })?,
    })
}

/// The kind of error tells a reader that has gone from a disk that is full.
fn unwritten(error: ParquetError) -> io::Error {
    match error {
        ParquetError::External(cause) => {
            cause.downcast().map_or_else(io::Error::other, |cause| *cause)
        }
        other => io::Error::other(other),
    }
}
