//! From Arrow's types to cells. What is neither a float nor an integer becomes the text that CSV has.

use std::fmt::{Display, Write};
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::downcast_temporal_array;
use arrow_array::types::*;
use arrow_array::{Array, ArrayRef, GenericStringArray, OffsetSizeTrait, PrimitiveArray};
use arrow_schema::DataType;
use mithra_core::source::Text;

use crate::dataset::cells::{Cells, Value};
use crate::table::Decimals;
use crate::{Error, Result};

/// Converts one column's batches.
#[derive(Default)]
pub struct Converter {
    /// The last dictionary and its [`entries`], which the next batch most likely has too.
    dictionary: Option<(ArrayRef, Cells)>,
    /// Those of numbers that the file stores as text. What is turned into text here has a point.
    decimals: Decimals,
}

impl Converter {
    pub fn new(decimals: Decimals) -> Self {
        Self { dictionary: None, decimals }
    }

    /// Those of the column with this name.
    pub fn cells(&mut self, array: &dyn Array, name: &str) -> Result<Cells> {
        let Some(coded) = array.as_any_dictionary_opt().filter(|coded| !coded.values().is_empty())
        else {
            let mut cells = plain(array).map_err(|why| {
                Error::form(format!("column {name:?} {why}")).in_column(Some(format!("{name:?}")))
            })?;
            if let (Cells::Text { decimals, .. }, true) = (&mut cells, is_text(array.data_type())) {
                *decimals = self.decimals;
            }
            return Ok(cells);
        };
        let is_known =
            |(known, _): &(ArrayRef, _)| known.to_data().ptr_eq(&coded.values().to_data());
        let entry = match self.dictionary.take().filter(is_known) {
            Some(known) => known,
            None => (
                coded.values().clone(),
                entries(Self::new(self.decimals).cells(coded.values(), name)?),
            ),
        };
        // Parquet's are of this type. The key of a null may be any number.
        let mut keys: Vec<u32> = match coded.keys().as_primitive_opt::<Int32Type>() {
            Some(keys) if keys.null_count() == 0 => {
                keys.values().iter().map(|&key| key as u32).collect()
            }
            _ => coded.normalized_keys().into_iter().map(|key| key as u32).collect(),
        };
        let null_keys = keys.iter_mut().zip(nulls(coded.keys())).filter(|(_, is_null)| *is_null);
        null_keys.for_each(|(key, _)| *key = coded.values().len() as u32);
        Ok(match &self.dictionary.insert(entry).1 {
            Cells::Floats(values, nulls) => {
                Cells::Floats(picked(values, &keys), picked(nulls, &keys))
            }
            Cells::Integers(values, nulls) => {
                Cells::Integers(picked(values, &keys), picked(nulls, &keys))
            }
            Cells::Coded(entries, _, decimals) => Cells::Coded(entries.clone(), keys, *decimals),
            Cells::Text { .. } => unreachable!("a dictionary's text is coded"),
        })
    }
}

fn is_text(kind: &DataType) -> bool {
    use DataType::*;
    matches!(kind, Utf8 | LargeUtf8 | Utf8View | Binary | LargeBinary | BinaryView)
}

/// A dictionary's values, and a null after them.
fn entries(values: Cells) -> Cells {
    fn with_null<T: Default>(
        mut values: Vec<T>,
        mut nulls: Vec<bool>,
        cells: fn(Vec<T>, Vec<bool>) -> Cells,
    ) -> Cells {
        nulls.resize(values.len(), false);
        values.push(T::default());
        nulls.push(true);
        cells(values, nulls)
    }
    let texts = |len: usize, decimals| {
        let text = |row| {
            if let Value::Text(text, _) = values.get(row) { text.into() } else { Text::default() }
        };
        Cells::Coded((0..len).map(text).chain([Text::default()]).collect(), Vec::new(), decimals)
    };
    match values {
        Cells::Text { ref spans, decimals, .. } => texts(spans.len(), decimals),
        Cells::Coded(_, ref keys, decimals) => texts(keys.len(), decimals),
        Cells::Floats(values, nulls) => with_null(values, nulls, Cells::Floats),
        Cells::Integers(values, nulls) => with_null(values, nulls, Cells::Integers),
    }
}

fn picked<T: Copy>(values: &[T], keys: &[u32]) -> Vec<T> {
    keys.iter().map(|&key| values[key as usize]).collect()
}

/// It fails with a clause about the column.
fn plain(array: &dyn Array) -> Result<Cells, String> {
    fn integers<T: ArrowPrimitiveType<Native: Into<i64>>>(array: &dyn Array) -> Cells {
        Cells::Integers(
            array.as_primitive::<T>().values().iter().map(|&n| n.into()).collect(),
            nulls(array),
        )
    }
    fn floats<T: ArrowPrimitiveType<Native: Into<f64>>>(array: &dyn Array) -> Cells {
        Cells::Floats(
            array.as_primitive::<T>().values().iter().map(|&x| x.into()).collect(),
            nulls(array),
        )
    }
    fn decimals<T: DecimalType>(array: &dyn Array) -> Result<Cells, String> {
        let array: &PrimitiveArray<T> = array.as_primitive();
        written(array, |row| Some(array.value_as_string(row)))
    }
    fn utf8(bytes: &[u8]) -> Option<&str> {
        str::from_utf8(bytes).ok()
    }
    use DataType::*;
    Ok(match array.data_type() {
        Float64 => floats::<Float64Type>(array),
        Float32 => floats::<Float32Type>(array),
        Float16 => floats::<Float16Type>(array),
        Int64 => integers::<Int64Type>(array),
        Int32 => integers::<Int32Type>(array),
        Int16 => integers::<Int16Type>(array),
        Int8 => integers::<Int8Type>(array),
        UInt32 => integers::<UInt32Type>(array),
        UInt16 => integers::<UInt16Type>(array),
        UInt8 => integers::<UInt8Type>(array),
        UInt64 => written(array, |row| Some(array.as_primitive::<UInt64Type>().value(row)))?,
        Utf8 => strings(array.as_string::<i32>())?,
        LargeUtf8 => strings(array.as_string::<i64>())?,
        Utf8View => written(array, |row| Some(array.as_string_view().value(row)))?,
        // Old writers do not mark their text as such.
        Binary => written(array, |row| utf8(array.as_binary::<i32>().value(row)))?,
        LargeBinary => written(array, |row| utf8(array.as_binary::<i64>().value(row)))?,
        BinaryView => written(array, |row| utf8(array.as_binary_view().value(row)))?,
        FixedSizeBinary(_) => written(array, |row| {
            Some(String::from_iter(
                array.as_fixed_size_binary().value(row).iter().map(|byte| format!("{byte:02x}")),
            ))
        })?,
        Boolean => written(array, |row| Some(array.as_boolean().value(row)))?,
        Decimal32(..) => decimals::<Decimal32Type>(array)?,
        Decimal64(..) => decimals::<Decimal64Type>(array)?,
        Decimal128(..) => decimals::<Decimal128Type>(array)?,
        Decimal256(..) => decimals::<Decimal256Type>(array)?,
        Null | Dictionary(..) => written(array, |_| Some(""))?,
        kind => downcast_temporal_array!(
            array => match kind {
                Date32 | Date64 => written(array, |row| array.value_as_date(row))?,
                Time32(_) | Time64(_) => written(array, |row| array.value_as_time(row))?,
                Timestamp(_, Some(_)) => written(array, |row| Some(format!("{}+00:00", array.value_as_datetime(row)?)))?,
                _ => written(array, |row| array.value_as_datetime(row))?,
            },
            _ => return Err(format!("is of the type {kind}; it must have a number, text, a date or a truth in each row"))
        ),
    })
}

/// Whether each is null, unless none is.
fn nulls(array: &dyn Array) -> Vec<bool> {
    let nulls = array.nulls().filter(|nulls| nulls.null_count() > 0);
    nulls.map_or(Vec::new(), |nulls| nulls.iter().map(|is_valid| !is_valid).collect())
}

fn texts(text: Arc<String>, mut spans: Vec<[u32; 2]>, nulls: &[bool]) -> Cells {
    spans
        .iter_mut()
        .zip(nulls)
        .filter(|(_, is_null)| **is_null)
        .for_each(|(span, _)| *span = [0; 2]);
    Cells::Text { text, spans, decimals: Decimals::LikelyPoint }
}

const TOO_LONG: &str = "has over 4 GB of text in a few rows";

fn strings<O: OffsetSizeTrait>(array: &GenericStringArray<O>) -> Result<Cells, String> {
    let offsets = array.value_offsets();
    let (first, last) = (offsets[0].as_usize(), offsets[array.len()].as_usize());
    u32::try_from(last - first).map_err(|_| TOO_LONG)?;
    let text = simdutf8::basic::from_utf8(&array.value_data()[first..last])
        .map_err(|_| "has text that is not UTF-8")?;
    let spans =
        offsets.windows(2).map(|span| [span[0], span[1]].map(|at| (at.as_usize() - first) as u32));
    Ok(texts(Arc::new(text.into()), spans.collect(), &nulls(array)))
}

/// The text of each row that is not null.
fn written<T: Display>(
    array: &dyn Array,
    value: impl Fn(usize) -> Option<T>,
) -> Result<Cells, String> {
    let (mut text, mut spans) = (String::new(), Vec::with_capacity(array.len()));
    for row in 0..array.len() {
        let start = text.len() as u32;
        if array.is_valid(row) {
            let unfit = || {
                format!(
                    "has a value of the type {} that cannot be written as text",
                    array.data_type()
                )
            };
            _ = write!(text, "{}", value(row).ok_or_else(unfit)?);
        }
        spans.push([start, u32::try_from(text.len()).map_err(|_| TOO_LONG)?]);
    }
    Ok(texts(text.into(), spans, &[]))
}
