//! What is known of a table, where it cannot be told by looking.

use super::Table;
use crate::{Error, InputFile, Result};

/// Settles what a [`Table`] would otherwise work out, or refuse to guess.
///
/// ```
/// use mithra::data::{Decimal, InputFile, Table, TableOptions};
///
/// let file = InputFile::memory("sales.csv", "shop;2019;2020\nNord;950;1.180\nSüd;700;820");
/// assert!(Table::open(file.clone()).is_err()); // Are the years a header, or a shop's sales?
///
/// let table = TableOptions::new().with_header(true).with_decimal(Decimal::Comma).open(file)?;
/// assert_eq!(table.columns()?, [[950.0, 700.0], [1180.0, 820.0]]);
/// # Ok::<(), mithra::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct TableOptions {
    pub(super) label: Option<String>,
    pub(super) coordinates: Option<Vec<String>>,
    pub(super) header: Option<bool>,
    pub(super) decimal: Option<Decimal>,
    pub(super) shape: Shape,
    pub(super) drops_labels: bool,
}

/// A decimal mark. The other one may group the thousands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Decimal {
    /// As in `1,250.5`.
    Point,
    /// As in `1.250,5`.
    Comma,
}

/// Reads `point` or `comma`.
impl std::str::FromStr for Decimal {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match &*text.to_lowercase() {
            "point" => Ok(Self::Point),
            "comma" => Ok(Self::Comma),
            _ => Err(Error::invalid(
                "decimal",
                format_args!("{text:?}"),
                "it must be point or comma",
            )),
        }
    }
}

/// What a table's rows are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Shape {
    /// Any number of points. One that sums up the others is refused.
    #[default]
    Points,
    /// Rows whose number you will check, so that a first row of numbers is never in doubt.
    Counted,
    /// Those of a square matrix, whose columns may be named as its rows are.
    Square,
}

impl TableOptions {
    /// Leaves everything to be worked out.
    pub fn new() -> Self {
        Self::default()
    }

    /// Whether the first row, below any title, names the columns.
    pub fn with_header(self, header: bool) -> Self {
        Self { header: Some(header), ..self }
    }

    /// The column of labels, by name or by number from 1.
    pub fn with_label(self, column: impl Into<String>) -> Self {
        Self { label: Some(column.into()), ..self }
    }

    /// The only columns to read numbers from, in this order, by name or by number from 1.
    pub fn with_coordinates(self, columns: impl IntoIterator<Item: Into<String>>) -> Self {
        Self { coordinates: Some(columns.into_iter().map(Into::into).collect()), ..self }
    }

    /// The decimal mark of numbers such as `1.180`.
    pub fn with_decimal(self, decimal: Decimal) -> Self {
        Self { decimal: Some(decimal), ..self }
    }

    /// Whether rows come with their labels, as they do by default. Without, they take less memory.
    pub fn keeping_labels(self, keep: bool) -> Self {
        Self { drops_labels: !keep, ..self }
    }

    /// What the rows are.
    pub fn with_shape(self, shape: Shape) -> Self {
        Self { shape, ..self }
    }

    /// [Opens](Table::open) a table with these settings.
    ///
    /// # Errors
    ///
    /// As for `Table::open`, and if a column that was named is not there.
    pub fn open(&self, input: impl Into<InputFile>) -> Result<Table> {
        let input = input.into();
        Table::start(input.files()?, self)
            .and_then(Table::checked_if_square)
            .map_err(|error| error.in_file(input.name()))
    }
}
