//! Rows of cells as Parquet, whose columns take their types from the first rows.

use std::io::{self, Write};
use std::sync::Arc;

use arrow_array::{
    ArrayRef, BooleanArray, Date32Array, Float64Array, Int64Array, RecordBatch, StringArray,
    TimestampMicrosecondArray, TimestampNanosecondArray,
};
use arrow_schema::{DataType, Field, Schema, TimeUnit};
use jiff::civil::date;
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

/// The nanoseconds since 1970, and whether they are in UTC.
fn time_of(cell: &Cell) -> Option<(i128, bool)> {
    match *cell {
        Cell::DateTime(time) => {
            Some((time.duration_since(date(1970, 1, 1).into()).as_nanos(), false))
        }
        Cell::Timestamp(instant) => Some((instant.as_nanosecond(), true)),
        _ => None,
    }
}

fn type_of(cells: &[Cell]) -> DataType {
    let given = || cells.iter().filter(|cell| !is_null(cell));
    // Microseconds reach further, and more programs read them.
    let is_fine = || given().filter_map(time_of).any(|(nanos, _)| nanos % 1000 != 0);
    let unit = if is_fine() { TimeUnit::Nanosecond } else { TimeUnit::Microsecond };
    let own = |cell: &Cell| match cell {
        Cell::Text(_) | Cell::Null => DataType::Utf8,
        Cell::Number(_) => DataType::Float64,
        Cell::Whole(_) | Cell::Integer(_) => DataType::Int64,
        Cell::Truth(_) => DataType::Boolean,
        Cell::Date(_) => DataType::Date32,
        Cell::DateTime(_) => DataType::Timestamp(unit, None),
        Cell::Timestamp(_) => DataType::Timestamp(unit, Some("UTC".into())),
    };
    let both = |a: DataType, b: DataType| match a == b {
        true => a,
        false if a.is_numeric() && b.is_numeric() => DataType::Float64,
        false => DataType::Utf8,
    };
    let has_text = cells.iter().any(|cell| matches!(cell, Cell::Text(_)));
    given().map(own).reduce(both).unwrap_or(if has_text {
        DataType::Utf8
    } else {
        DataType::Float64
    })
}

fn array(field: &Field, cells: &[Cell]) -> io::Result<ArrayRef> {
    fn each<'a, T, A: FromIterator<Option<T>>>(
        (field, cells): (&Field, &'a [Cell]),
        convert: impl Fn(&'a Cell) -> Option<T>,
    ) -> io::Result<A> {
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
        cells.iter().map(value).collect()
    }
    let whole = |cell: &Cell| match *cell {
        Cell::Whole(number) => i64::try_from(number).ok(),
        Cell::Integer(number) => Some(number),
        _ => None,
    };
    let column = (field, cells);
    Ok(match field.data_type() {
        DataType::Int64 => Arc::new(each::<_, Int64Array>(column, whole)?),
        DataType::Float64 => Arc::new(each::<_, Float64Array>(column, |cell| match *cell {
            Cell::Number(number) => Some(number),
            _ => whole(cell)
                .filter(|number| number.unsigned_abs() <= 1 << 53)
                .map(|number| number as f64),
        })?),
        DataType::Boolean => Arc::new(each::<_, BooleanArray>(column, |cell| match *cell {
            Cell::Truth(truth) => Some(truth),
            _ => None,
        })?),
        DataType::Date32 => Arc::new(each::<_, Date32Array>(column, |cell| match *cell {
            Cell::Date(day) => Some((day - date(1970, 1, 1)).get_days()),
            _ => None,
        })?),
        DataType::Timestamp(unit, zone) => {
            let count = |cell, per: i128| {
                let (nanos, is_utc) = time_of(cell)?;
                i64::try_from(nanos / per)
                    .ok()
                    .filter(|_| nanos % per == 0 && is_utc == zone.is_some())
            };
            if *unit == TimeUnit::Nanosecond {
                let times: TimestampNanosecondArray = each(column, |cell| count(cell, 1))?;
                Arc::new(times.with_timezone_opt(zone.clone()))
            } else {
                let times: TimestampMicrosecondArray = each(column, |cell| count(cell, 1000))?;
                Arc::new(times.with_timezone_opt(zone.clone()))
            }
        }
        _ => Arc::new(each::<_, StringArray>(column, |cell| match cell {
            Cell::Text(text) => Some(std::borrow::Cow::from(text)),
            other => Some(other.to_string().into()),
        })?),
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
