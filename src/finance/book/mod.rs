//! A file of trades, one a row.

mod dated;
mod family;
mod pricing;
pub(crate) mod results;
mod run;
mod total;
mod trade;
mod units;
mod unread_columns;

use std::hash::Hasher;

use mithra_core::plumbing::Digest;

use super::{MarketData, Model, Positions};
use crate::data::{DateOrder, InputFile, Result, Sheet};
pub use family::Family;
pub use pricing::{BookPricing, Valuation};
pub use results::BookTable;
pub use run::BookRun;
pub use total::Total;
pub use trade::Trade;
#[cfg(feature = "cli")]
pub(crate) use unread_columns::AS_PRODUCT;

/// Trades from a CSV file as people save it: dated ones of any product on one market, or those of one
/// [`Family`], each with its own market. It needs the feature `data`.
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
    markets: Markets,
}

#[derive(Clone, Debug)]
enum Markets {
    Own(Family),
    Dated(Box<MarketData>),
}

/// The words that a row's `kind` takes.
const KINDS: [&str; 4] = ["call", "put", "payer", "receiver"];

impl Book {
    /// Reads a file whose header has the family's [columns](Family::columns).
    ///
    /// # Errors
    ///
    /// Those of [`Sheet::open`]. A row is judged only when it is used.
    pub fn open(input: impl Into<InputFile>, family: Family) -> Result<Self> {
        let sheet = Sheet::open(input, &family.columns(), family.optional_columns())?;
        Ok(Self { sheet: sheet.with_words(&KINDS), markets: Markets::Own(family) })
    }

    /// Reads a file with the columns `product`, `underlying`, `kind`, `strike` and `dates`, and any that its
    /// products need. `docs/products.md` lists them. With no `order`, the file itself must show how to read a
    /// date such as `03/04/2027`.
    ///
    /// # Errors
    ///
    /// As for [`open`](Self::open).
    pub fn open_dated(
        input: impl Into<InputFile>,
        market: MarketData,
        order: Option<DateOrder>,
    ) -> Result<Self> {
        let sheet =
            Sheet::open(input, &dated::COLUMNS, &[&dated::OPTIONAL[..], &["quantity"]].concat())?;
        Ok(Self {
            sheet: sheet.with_words(&KINDS).with_dates(&["dates"], order),
            markets: Markets::Dated(market.into()),
        })
    }

    /// Each `product` of a dated book, with the further columns that it reads.
    pub fn dated_products() -> impl Iterator<Item = (&'static str, &'static [&'static str])> {
        dated::PRODUCTS.into_iter().map(|product| (product.name, product.optional))
    }

    /// The market of a dated book.
    pub fn market(&self) -> Option<&MarketData> {
        if let Markets::Dated(market) = &self.markets { Some(market) } else { None }
    }

    /// The trades of a dated book that are on just these `underlyings`, in their quantities, with the model of
    /// those. Priced together they share their paths, and are one netted set for
    /// [exposures](super::Pricing::exposures). A basket must list them all, in this order.
    ///
    /// # Errors
    ///
    /// If the book is not dated, the market lacks an underlying or its correlations, or such a row is bad.
    pub fn positions(&self, underlyings: &[&str]) -> Result<(Model, Positions<'static>)> {
        let rule = "it must come from `Book::open_dated`";
        let market =
            self.market().ok_or_else(|| crate::Error::invalid("the book", "not dated", rule))?;
        let (model, mut positions) = (market.correlated(underlyings)?, Positions::new());
        for trade in self.trades() {
            let names = trade.underlyings().map_err(|error| trade.locate(error))?;
            let asset = match &names[..] {
                _ if !names.iter().any(|name| underlyings.contains(&&name[..])) => continue,
                all if all == underlyings => None,
                [only] => underlyings.iter().position(|name| name == only),
                all => {
                    let rule = format!(
                        "it must be one of those of the set, or all of them: {}",
                        underlyings.join(" ")
                    );
                    return Err(trade
                        .locate(crate::Error::invalid("underlying", all.join(" "), rule).into()));
                }
            };
            positions.push(asset, trade.quantity_in_sum()?, trade.build(0, &crate::Serial)?.1);
        }
        Ok((model, positions))
    }

    fn digest(&self) -> u64 {
        let mut digest = Digest::default();
        match &self.markets {
            Markets::Own(family) => digest.bytes(family.to_string()),
            Markets::Dated(market) => digest.word(market.digest),
        };
        digest.word(self.sheet.digest()).finish()
    }

    /// The trades, in order.
    pub fn trades(&self) -> impl ExactSizeIterator<Item = Trade<'_>> {
        let currency =
            self.sheet.records().find_map(unread_columns::currency).map(|(_, cell)| cell);
        self.sheet.records().map(move |record| Trade { record, markets: &self.markets, currency })
    }

    /// The columns that are taken for notes. One that would make a trade another contract, such as
    /// `barrier` for a European, is not: a row that fills it is refused.
    pub fn ignored_columns(&self) -> impl Iterator<Item = &str> {
        self.sheet.other_columns().filter(|name| unread_columns::is_ignored(name))
    }
}
