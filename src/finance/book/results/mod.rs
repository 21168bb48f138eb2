//! A book's results, as they are shown in a table or printed.

mod columns;
mod table;

use super::{Book, Total, Valuation};
use crate::finance::MarketData;
use crate::monte_carlo::Estimate;
pub(crate) use columns::Column;
#[cfg(feature = "cli")]
pub(crate) use columns::Found;
pub use table::BookTable;

/// What is to be shown of a trade, or of the `total`.
pub(crate) struct Shown<'a> {
    pub(crate) valuation: &'a Valuation,
    pub(crate) total: Option<&'a Total>,
    pub(crate) priced: Result<&'a Estimate, String>,
    pub(crate) warnings: Vec<String>,
    pub(crate) columns: &'static [Column],
    pub(crate) market: Option<&'a MarketData>,
}

impl<'a> Shown<'a> {
    pub(crate) fn new(
        (book, greeks): (&'a Book, bool),
        valuation: &'a Valuation,
        total: Option<&'a Total>,
    ) -> Self {
        let columns = match (greeks, book.market()) {
            (false, _) => &[],
            (true, Some(_)) => columns::RISKS,
            (true, None) => columns::GREEKS,
        };
        let priced = valuation.estimate.as_ref().map_err(|error| error.problem());
        let mut warnings =
            priced.as_ref().map_or(Vec::new(), |found| columns::warnings(found, columns));
        let counts = [
            (Total::refused as fn(&Total) -> u64, "not priced, and left out"),
            (Total::doubtful, "in doubt"),
        ];
        for (count, are) in counts.map(|(count, are)| (total.map_or(0, count), are)) {
            warnings.extend((count > 0).then(|| format!("trades that are {are}: {count}")));
        }
        Self { valuation, total, priced, warnings, columns, market: book.market() }
    }

    /// Word that the trade has expired, or of how many in the total have.
    pub(crate) fn expiry(&self) -> Option<String> {
        match self.total.map_or(0, Total::expired) {
            0 => self.valuation.expired.then(|| "expired".into()),
            count => Some(format!("{count} expired")),
        }
    }
}
