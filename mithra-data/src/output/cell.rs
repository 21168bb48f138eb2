//! A value to write, and the `'` that keeps text from being run as a formula or skipped as a comment.

use std::fmt;

use mithra_core::source::Text;

use crate::{Date, DateTime, Timestamp};

/// A value in a row of results. `Display` gives it as CSV has it, but for any quotes.
///
/// ```
/// use mithra::data::Cell;
///
/// assert_eq!([Cell::from("=1+1"), 0.1.into(), 7_u32.into()].map(|cell| cell.to_string()), ["'=1+1", "0.1", "7"]);
/// ```
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub enum Cell {
    /// Text. If a spreadsheet would run it, it gets a `'`, which [`Table`](crate::Table) takes off.
    Text(String),
    /// A number, which reads back as the same bits.
    Number(f64),
    /// A count.
    Whole(u64),
    /// A whole number of either sign.
    Integer(i64),
    /// No value: an empty cell in CSV, and a null in Parquet.
    Null,
    /// `true` or `false`.
    Truth(bool),
    /// A calendar date.
    Date(Date),
    /// A date and a time of day, in no zone.
    DateTime(DateTime),
    /// An instant, which is written in UTC.
    Timestamp(Timestamp),
}

impl fmt::Display for Cell {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text(text) if needs_mark(text) => write!(f, "'{text}"),
            Self::Text(text) => f.write_str(text),
            // It is the faster by far, and within this range it writes what std does.
            Self::Number(number) if (1e-4..1e15).contains(&number.abs()) => {
                f.write_str(zmij::Buffer::new().format_finite(*number))
            }
            Self::Number(number) => write!(f, "{number:?}"),
            Self::Integer(number) => write!(f, "{number}"),
            Self::Null => Ok(()),
            Self::Whole(number) => write!(f, "{number}"),
            Self::Truth(truth) => write!(f, "{truth}"),
            Self::Date(date) => write!(f, "{date}"),
            Self::DateTime(time) => write!(f, "{time}"),
            Self::Timestamp(instant) => write!(f, "{instant}"),
        }
    }
}

macro_rules! from {
    ($($from:ty => $variant:ident),*) => {$(
        impl From<$from> for Cell {
            fn from(value: $from) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}
from!(&str => Text, String => Text, &String => Text, Text => Text, f32 => Number, f64 => Number);
from!(u8 => Whole, u16 => Whole, u32 => Whole, u64 => Whole);
from!(i8 => Integer, i16 => Integer, i32 => Integer, i64 => Integer);
from!(bool => Truth, Date => Date, DateTime => DateTime, Timestamp => Timestamp);

impl From<usize> for Cell {
    fn from(count: usize) -> Self {
        Self::Whole(count as u64)
    }
}

impl<T: Into<Self>> From<Option<T>> for Cell {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

/// Text that has such marks of its own before it gets one more, so that it too reads back.
fn needs_mark(text: &str) -> bool {
    let bare = text.trim_start_matches('\'');
    bare.starts_with(['=', '+', '-', '@', '#', '\t', '\r'])
        && !bare.parse().is_ok_and(f64::is_finite)
}

/// The text that a cell was made from.
pub fn unmarked(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|text| needs_mark(text)).unwrap_or(cell)
}
