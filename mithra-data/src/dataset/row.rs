//! A row of a batch, to serde.

use std::any::TypeId;
use std::fmt::Display;
use std::iter::once;
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::ops::Range;

use mithra_core::source::Text;
use serde::de::value::{Error as PlainError, StrDeserializer};
use serde::de::{self, DeserializeOwned, DeserializeSeed, SeqAccess, Visitor};
use serde::{Deserializer, forward_to_deserialize_any};

use super::cells::{Cells, Value};
use crate::{Error, Result};

/// The names of a struct's fields.
pub fn fields<T: DeserializeOwned>() -> Result<&'static [&'static str]> {
    struct Probe<'a>(&'a mut Option<&'static [&'static str]>);
    impl<'de> Deserializer<'de> for Probe<'_> {
        type Error = PlainError;

        fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, PlainError> {
            Err(de::Error::custom("it only asks"))
        }

        fn deserialize_struct<V: Visitor<'de>>(
            self,
            _: &str,
            fields: &'static [&'static str],
            visitor: V,
        ) -> Result<V::Value, PlainError> {
            *self.0 = Some(fields);
            self.deserialize_any(visitor)
        }

        forward_to_deserialize_any! {
            bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf option unit
            unit_struct newtype_struct seq tuple tuple_struct map enum identifier ignored_any
        }
    }
    let mut fields = None;
    _ = T::deserialize(Probe(&mut fields));
    let rule =
        "it must be a struct with named fields and no `flatten`; give other types to `select`";
    fields.ok_or_else(|| Error::invalid("the type of a record", std::any::type_name::<T>(), rule))
}

/// Why a row is not a `T`. It is one word, so that a result comes back in registers.
#[derive(Debug)]
pub struct Fault(Box<Cause>);

#[derive(Debug)]
enum Cause {
    Cell(Error),
    /// What `T` says of a cell.
    Refused(String),
    /// A number was asked of a cell such as `NA`. If that was for an `Option`, it is `None`.
    Missing,
    /// `T` has another number of fields.
    Width,
}

impl Display for Fault {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        std::fmt::Debug::fmt(self, f)
    }
}

impl std::error::Error for Fault {}

impl de::Error for Fault {
    fn custom<T: Display>(message: T) -> Self {
        Self(Cause::Refused(message.to_string()).into())
    }
}

struct Column<'a> {
    cells: &'a Cells,
    /// Whether it has been asked for a number. serde does not say what is within an `Option`.
    is_numeric: bool,
}

/// Adds some rows of a batch to `records`. It fails with the row and any column at fault.
#[inline(always)]
pub fn read<T: DeserializeOwned>(
    (columns, indices): (&[Cells], Range<usize>),
    records: &mut Vec<T>,
) -> Result<(), (usize, Option<usize>, Error)> {
    let mut columns =
        Vec::from_iter(columns.iter().map(|cells| Column { cells, is_numeric: false }));
    let mut index = indices.start;
    while index < indices.end {
        let mut row = Row { columns: &columns, index, taken: 0 };
        match T::deserialize(&mut row) {
            Ok(record) => {
                // `push` would copy it through the stack, in case it had to drop it.
                records.extend(once(ManuallyDrop::new(record)).map(ManuallyDrop::into_inner));
                index += 1;
            }
            Err(fault) => {
                let column = row.taken.checked_sub(1);
                mend(fault, &mut columns, (index, column))
                    .map_err(|error| (index, column, error))?;
            }
        }
    }
    Ok(())
}

/// Succeeds if the row is worth another try.
#[cold]
fn mend(
    fault: Fault,
    columns: &mut [Column<'_>],
    (index, column): (usize, Option<usize>),
) -> Result<()> {
    let width = columns.len();
    let Some(Column { cells, is_numeric }) = column.map(|column| &mut columns[column]) else {
        let rule = "it must be that of the record's fields, which may have no `alias` or `flatten`";
        return Err(Error::invalid("the number of columns", width, rule));
    };
    Err(match *fault.0 {
        Cause::Missing if !std::mem::replace(is_numeric, true) => return Ok(()),
        Cause::Missing | Cause::Width => {
            cells.get(index).not("a number, unless it is read as an `Option`")
        }
        Cause::Cell(error) => error,
        Cause::Refused(rule) => cells.get(index).refused(rule),
    })
}

struct Row<'a> {
    columns: &'a [Column<'a>],
    index: usize,
    taken: usize,
}

impl<'a> Row<'a> {
    #[inline(always)]
    fn next(&mut self) -> Option<Cell<'a>> {
        let column = self.columns.get(self.taken)?;
        self.taken += 1;
        Some(Cell { column, index: self.index })
    }

    #[inline(always)]
    fn check_width(&self, len: usize) -> Result<(), Fault> {
        if self.columns.len() == len { Ok(()) } else { Err(Fault(Cause::Width.into())) }
    }

    #[inline(always)]
    fn only(&mut self) -> Result<Cell<'a>, Fault> {
        self.check_width(1).map(|()| self.next().expect("it has one"))
    }
}

impl<'de> SeqAccess<'de> for &mut Row<'_> {
    type Error = Fault;

    #[inline(always)]
    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Fault> {
        let Some(cell @ Cell { column: Column { cells, .. }, index }) = self.next() else {
            return Ok(None);
        };
        let ready = directly::<S, Text>(|| cells.coded_text(index))
            .or_else(|| directly::<S, Option<f64>>(|| cells.plain_float(index).map(Some)));
        match ready {
            Some(field) => Ok(Some(field)),
            None => Ok(Some(seed.deserialize(cell)?)),
        }
    }

    fn size_hint(&self) -> Option<usize> {
        Some(self.columns.len() - self.taken)
    }
}

/// What `make` gives, if `S` asks for a plain `T`. Through serde, text would be put together anew, and
/// an `Option` would cost a call.
#[inline(always)]
#[allow(unsafe_code, reason = "`Any` takes no type that may have a lifetime")]
fn directly<'de, S: DeserializeSeed<'de>, T: DeserializeOwned + 'static>(
    make: impl FnOnce() -> Option<T>,
) -> Option<S::Value> {
    if typeid::of::<S>() != TypeId::of::<PhantomData<T>>() {
        return None;
    }
    let value = ManuallyDrop::new(make()?);
    // SAFETY: `S` is `PhantomData<T>`, whose `Value` is `T`, and the first copy is not dropped.
    Some(unsafe { std::mem::transmute_copy::<T, S::Value>(&value) })
}

macro_rules! methods {
    ($this:ident, $visitor:ident: $($($name:ident($($argument:ident: $type:ty),*))|+ => $body:expr;)*) => {$(
        methods!(@ $this, $visitor, $body; $($name($($argument: $type),*))+);
    )*};
    (@ $this:ident, $visitor:ident, $body:expr; $($name:ident($($argument:ident: $type:ty),*))+) => {$(
        #[inline(always)]
        #[allow(unused_variables)]
        fn $name<V: Visitor<'de>>($this, $($argument: $type,)* $visitor: V) -> Result<V::Value, Fault> {
            $body
        }
    )+};
}

macro_rules! of_the_only_cell {
    ($($name:ident)*) => {$(
        methods!(self, visitor: $name() => self.only()?.$name(visitor););
    )*};
}

type Name = &'static str;

impl<'de> Deserializer<'de> for &mut Row<'_> {
    type Error = Fault;

    methods! { self, visitor:
        deserialize_seq() | deserialize_any() => visitor.visit_seq(self);
        deserialize_tuple(len: usize) | deserialize_tuple_struct(name: Name, len: usize) =>
            self.check_width(len).and_then(#[inline(always)] |()| visitor.visit_seq(self));
        deserialize_struct(name: Name, fields: &'static [Name]) => self.deserialize_tuple(fields.len(), visitor);
        deserialize_newtype_struct(name: Name) => visitor.visit_newtype_struct(self);
        deserialize_enum(name: Name, variants: &'static [Name]) =>
            self.only()?.deserialize_enum(name, variants, visitor);
    }

    of_the_only_cell! {
        deserialize_bool deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64 deserialize_i128
        deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64 deserialize_u128 deserialize_f32
        deserialize_f64 deserialize_char deserialize_str deserialize_string deserialize_option
    }

    forward_to_deserialize_any! { bytes byte_buf unit unit_struct map identifier ignored_any }
}

#[derive(Clone, Copy)]
struct Cell<'a> {
    column: &'a Column<'a>,
    index: usize,
}

impl<'a> Cell<'a> {
    #[inline(always)]
    fn value(self) -> Value<'a> {
        self.column.cells.get(self.index)
    }

    /// Reads it in a way that is not the quickest, and so is kept out of the row's loop.
    #[inline(never)]
    fn slowly<T>(self, read: impl Fn(Value<'a>) -> Result<T>) -> Result<T, Fault> {
        let cause =
            |error| if self.value().is_missing() { Cause::Missing } else { Cause::Cell(error) };
        read(self.value()).map_err(|error| Fault(cause(error).into()))
    }

    #[inline(never)]
    fn is_missing(self) -> bool {
        self.value().is_missing()
    }
}

impl<'de> Deserializer<'de> for Cell<'_> {
    type Error = Fault;

    methods! { self, visitor:
        deserialize_any() => match self.value() {
            Value::Null => visitor.visit_none(),
            Value::Text(text, _) => visitor.visit_str(text),
            Value::Float(number) => visitor.visit_f64(number),
            Value::Integer(number) => visitor.visit_i64(number),
        };
        deserialize_option() =>
            match self.column.cells.is_null(self.index) || self.column.is_numeric && self.is_missing() {
                true => visitor.visit_none(),
                false => visitor.visit_some(self),
            };
        deserialize_f32() | deserialize_f64() => match self.column.cells.plain_float(self.index) {
            Some(number) => visitor.visit_f64(number),
            None => visitor.visit_f64(self.slowly(Value::float)?),
        };
        deserialize_i8() | deserialize_i16() | deserialize_i32() | deserialize_i64() | deserialize_i128()
        | deserialize_u8() | deserialize_u16() | deserialize_u32() | deserialize_u64() | deserialize_u128() => {
            let number = match self.value() {
                Value::Integer(number) => number.into(),
                _ => self.slowly(Value::integer)?,
            };
            match (i64::try_from(number), u64::try_from(number)) {
                (Ok(number), _) => visitor.visit_i64(number),
                (_, Ok(number)) => visitor.visit_u64(number),
                _ => visitor.visit_i128(number),
            }
        };
        deserialize_bool() => visitor.visit_bool(self.slowly(Value::truth)?);
        deserialize_str() | deserialize_string() | deserialize_char() | deserialize_identifier() => {
            let written;
            visitor.visit_str(match self.value() {
                Value::Text(text, _) => text,
                _ => {
                    written = self.slowly(|value| Ok(value.to_string()))?;
                    &written
                }
            })
        };
        deserialize_enum(name: Name, variants: &'static [Name]) =>
            visitor.visit_enum(StrDeserializer::new(&self.value().to_string()));
        deserialize_newtype_struct(name: Name) => visitor.visit_newtype_struct(self);
    }

    forward_to_deserialize_any! { bytes byte_buf unit unit_struct seq tuple tuple_struct map struct ignored_any }
}
