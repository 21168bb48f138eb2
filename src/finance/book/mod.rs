//! A file of trades, one a row.

mod family;
mod pricing;
mod trade;
mod units;
mod unused;

use crate::data::{InputFile, Result, Sheet};
pub use family::Family;
pub use pricing::{BookPricing, Valuation};
pub use trade::Trade;
#[cfg(feature = "cli")]
pub(crate) use unused::AS_PRODUCT;

/// Trades of one [`Family`], from a CSV file as people save it. It needs the feature `data`.
///
/// A trade's result never depends on the other rows, and a bad row costs only itself.
///
/// ```
/// use mithra::data::InputFile;
/// use mithra::finance::{Book, BookPricing, Family};
///
/// let file = InputFile::memory("trades.csv", "\
///     Kind,Spot,Strike,Rate,Dividend,Volatility,Expiry
///     call,100,100,5%,0,20%,1
///     put,100,100,5%,0,20,1");
/// let book = Book::open(file, Family::European)?;
/// let valuations = BookPricing::new().with_paths(100_000)?.with_greeks().run(&book, &mithra::auto())?;
///
/// let call = valuations[0].estimate.as_ref().unwrap();
/// assert!((call.value.mean - 10.4506).abs() < 4.0 * call.value.stderr.unwrap());
/// let error = valuations[1].estimate.as_ref().unwrap_err();
/// assert_eq!((error.line(), error.column()), (Some(3), Some("volatility"))); // That would be 2000%.
/// # Ok::<(), mithra::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Book {
    sheet: Sheet,
    family: Family,
}

impl Book {
    /// Reads a file whose header has the family's [columns](Family::columns).
    ///
    /// # Errors
    ///
    /// Those of [`Sheet::open`]. A row is judged only when it is used.
    pub fn open(input: impl Into<InputFile>, family: Family) -> Result<Self> {
        let sheet = Sheet::open(input, &family.columns(), family.optional_columns())?;
        Ok(Self { sheet: sheet.with_words(&["call", "put"]), family })
    }

    /// The trades, in order.
    pub fn trades(&self) -> impl ExactSizeIterator<Item = Trade<'_>> {
        self.sheet.records().map(|record| Trade { record, family: self.family })
    }

    /// The columns that are taken for notes. One that would make a trade another contract, such as
    /// `barrier` for a European, is not: a row that fills it is refused.
    pub fn ignored_columns(&self) -> impl Iterator<Item = &str> {
        self.sheet.other_columns().filter(|name| unused::is_ignored(name))
    }
}
