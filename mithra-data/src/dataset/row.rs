//! A row of a batch, to serde.

use std::fmt::Display;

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

/// Why a row is not a `T`.
#[derive(Debug)]
pub enum Fault {
    Cell(Error),
    /// What `T` says of a cell.
    Refused(Box<str>),
    /// A number was asked of a cell such as `NA`. If that was for an `Option`, it is `None`.
    Missing,
}

impl Display for Fault {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        std::fmt::Debug::fmt(self, f)
    }
}

impl std::error::Error for Fault {}

impl de::Error for Fault {
    fn custom<T: Display>(message: T) -> Self {
        Self::Refused(message.to_string().into())
    }
}

/// Reads the rows of a batch.
pub struct Rows<'a> {
    columns: &'a [Cells],
    /// Whether each has been asked for a number. serde does not say what is within an `Option`.
    numeric: Vec<bool>,
}

impl<'a> Rows<'a> {
    pub fn new(columns: &'a [Cells]) -> Self {
        Self { columns, numeric: vec![false; columns.len()] }
    }

    /// A row, or the column at fault and why.
    #[inline(always)]
    pub fn read<T: DeserializeOwned>(&mut self, index: usize) -> Result<T, (Option<usize>, Error)> {
        loop {
            let mut row = Row { columns: self.columns, numeric: &self.numeric, index, taken: 0 };
            match T::deserialize(&mut row) {
                Ok(record) => return Ok(record),
                Err(fault) => self.mend(fault, index, row.taken.checked_sub(1))?,
            }
        }
    }

    /// Succeeds if the row is worth another try.
    #[cold]
    fn mend(
        &mut self,
        fault: Fault,
        index: usize,
        column: Option<usize>,
    ) -> Result<(), (Option<usize>, Error)> {
        let Some(own) = column else {
            let rule = "it must be that of the record's fields, with no `alias` among them";
            return Err((None, Error::invalid("the number of columns", self.columns.len(), rule)));
        };
        let value = self.columns[own].get(index);
        Err((
            column,
            match fault {
                Fault::Missing if !std::mem::replace(&mut self.numeric[own], true) => return Ok(()),
                Fault::Missing => value.not("a number, unless it is read as an `Option`"),
                Fault::Cell(error) => error,
                Fault::Refused(rule) => value.refused(rule.into()),
            },
        ))
    }
}

struct Row<'a> {
    columns: &'a [Cells],
    numeric: &'a [bool],
    index: usize,
    taken: usize,
}

impl<'a> Row<'a> {
    #[inline(always)]
    fn next(&mut self) -> Option<Cell<'a>> {
        let value = self.columns.get(self.taken)?.get(self.index);
        self.taken += 1;
        Some(Cell { value, is_numeric: self.numeric[self.taken - 1] })
    }

    #[inline(always)]
    fn check_width(&self, len: usize) -> Result<(), Fault> {
        if self.columns.len() == len { Ok(()) } else { Err(Fault::Missing) }
    }

    #[inline(always)]
    fn only(&mut self) -> Result<Cell<'a>, Fault> {
        self.check_width(1).and_then(|()| self.next().ok_or(Fault::Missing))
    }
}

impl<'de> SeqAccess<'de> for &mut Row<'_> {
    type Error = Fault;

    #[inline(always)]
    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Fault> {
        self.next()
            .map(
                #[inline(always)]
                |cell| seed.deserialize(cell),
            )
            .transpose()
    }

    fn size_hint(&self) -> Option<usize> {
        Some(self.columns.len() - self.taken)
    }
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

struct Cell<'a> {
    value: Value<'a>,
    is_numeric: bool,
}

impl Cell<'_> {
    #[cold]
    fn fault(&self, error: Error) -> Fault {
        if self.value.is_missing() { Fault::Missing } else { Fault::Cell(error) }
    }
}

impl<'de> Deserializer<'de> for Cell<'_> {
    type Error = Fault;

    methods! { self, visitor:
        deserialize_any() => match self.value {
            Value::Null => visitor.visit_none(),
            Value::Text(text, _) => visitor.visit_str(text),
            Value::Float(number) => visitor.visit_f64(number),
            Value::Integer(number) => visitor.visit_i64(number),
        };
        deserialize_option() => match self.value {
            Value::Null => visitor.visit_none(),
            Value::Text(..) if self.is_numeric && self.value.is_missing() => visitor.visit_none(),
            _ => visitor.visit_some(self),
        };
        deserialize_f32() | deserialize_f64() => visitor.visit_f64(self.value.float().map_err(|error| self.fault(error))?);
        deserialize_i8() | deserialize_i16() | deserialize_i32() | deserialize_i64() | deserialize_i128()
        | deserialize_u8() | deserialize_u16() | deserialize_u32() | deserialize_u64() | deserialize_u128() => {
            let number = self.value.integer().map_err(|error| self.fault(error))?;
            match (i64::try_from(number), u64::try_from(number)) {
                (Ok(number), _) => visitor.visit_i64(number),
                (_, Ok(number)) => visitor.visit_u64(number),
                _ => visitor.visit_i128(number),
            }
        };
        deserialize_bool() => visitor.visit_bool(self.value.truth().map_err(|error| self.fault(error))?);
        deserialize_str() | deserialize_string() | deserialize_char() | deserialize_identifier() => match self.value {
            Value::Text(text, _) => visitor.visit_str(text),
            other => visitor.visit_string(other.to_string()),
        };
        deserialize_enum(name: Name, variants: &'static [Name]) =>
            visitor.visit_enum(StrDeserializer::new(&self.value.to_string()));
        deserialize_newtype_struct(name: Name) => visitor.visit_newtype_struct(self);
    }

    forward_to_deserialize_any! { bytes byte_buf unit unit_struct seq tuple tuple_struct map struct ignored_any }
}
