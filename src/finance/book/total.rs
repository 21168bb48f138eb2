//! The sum of a book's trades.

use std::collections::BTreeMap;
use std::time::Duration;

use super::Valuation;
use crate::monte_carlo::{Batches, Estimate, Field};
use crate::{Error, Result};

/// What adds up over all trades, and what does over those of each underlying.
const OF_THE_BOOK: [&str; 5] = ["rate", "sigma", "rho", "theta", "vega"];
const OF_AN_UNDERLYING: [&str; 6] =
    ["delta", "gamma", "volatility", "dividend", "dividends", "proportional_dividends"];

/// Those of a risk's entries, or why a trade's is missing.
type Sums = Result<Vec<Batches>, String>;

/// The value and the risk of a whole book, with error bars that count the correlation between its trades.
///
/// All trades draw from one stream, and deal their paths into the same 32 batches, or into the same
/// replicates of a quasi-random sequence. The scatter of the book's value over those is its error.
///
/// ```
/// use mithra::data::InputFile;
/// use mithra::finance::{Book, BookPricing, Family, Total};
///
/// let file = InputFile::memory("spread.csv", "quantity,kind,spot,strike,rate,dividend,volatility,expiry
///     10,call,100,100,5%,0,20%,1
///     -10,call,100,101,5%,0,20%,1");
/// let (book, mut total) = (Book::open(file, Family::European)?, Total::new());
/// let pricing = BookPricing::new().with_paths(10_000)?.with_total();
/// pricing.run(&book, &mithra::auto())?.iter().try_for_each(|valuation| total.add(valuation))?;
///
/// let value = total.valuation().unwrap().estimate?.value;
/// assert!((value.mean - 5.229).abs() < 0.2 && value.stderr.unwrap() < 0.05); // Each trade's is 1.
/// # Ok::<(), mithra::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Total {
    /// One of the estimates, for the parts that do not add up.
    first: Option<Estimate>,
    value: Batches,
    /// By name and any underlying.
    risks: BTreeMap<(&'static str, Option<String>), Sums>,
    paths: u64,
    elapsed: Duration,
    priced: u64,
    refused: u64,
    doubtful: u64,
    expired: u64,
}

impl Total {
    /// That of no trades.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a trade, times its quantity. One that was not priced is only counted.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] if it was not priced [for a total](super::BookPricing::with_total).
    pub fn add(&mut self, valuation: &Valuation) -> Result<()> {
        let (Ok(estimate), quantity) = (&valuation.estimate, valuation.quantity.unwrap_or(1.0))
        else {
            self.refused += 1;
            return Ok(());
        };
        let rule = "it must come from `BookPricing::with_total`";
        let batched = estimate
            .batched
            .as_ref()
            .ok_or_else(|| Error::invalid("the valuation", "without its batches", rule))?;
        self.first.get_or_insert_with(|| estimate.clone());
        self.value.add(quantity, &batched.value);
        (self.paths, self.elapsed) =
            (self.paths.saturating_add(estimate.paths), self.elapsed + valuation.elapsed);
        self.priced += 1;
        self.doubtful += u64::from(!estimate.warnings.is_empty());
        self.expired += u64::from(valuation.expired);

        let greeks = estimate.sensitivities.iter().zip(&batched.sensitivities);
        let greeks = greeks.map(|((label, _), batches)| (label, Ok(std::slice::from_ref(batches))));
        let slopes = estimate
            .gradient
            .iter()
            .zip(&batched.gradient)
            .map(|(field, all)| (&field.name, Ok(&all[..])));
        for (label, found) in greeks
            .chain(slopes)
            .chain(estimate.missing.iter().map(|(label, why)| (label, Err(why))))
        {
            let (stem, asset) = label.trim_end_matches(']').split_once('[').unwrap_or((label, "0"));
            let underlying =
                asset.parse().ok().and_then(|asset: usize| valuation.underlyings.get(asset));
            let own = OF_AN_UNDERLYING.into_iter().find(|&own| own == stem && underlying.is_some());
            let key = OF_THE_BOOK.into_iter().find(|&own| own == stem).map(|stem| (stem, None));
            let Some(key) = key.or(own.map(|stem| (stem, underlying.cloned()))) else { continue };
            match (self.risks.entry(key).or_insert(Ok(Vec::new())), found) {
                (Ok(sums), Ok(all)) => {
                    sums.resize(all.len().max(sums.len()), Batches::default());
                    sums.iter_mut().zip(all).for_each(|(sum, batches)| sum.add(quantity, batches));
                }
                (sums @ Ok(_), Err(why)) => {
                    *sums = Err(format!("on line {} {why}", valuation.line))
                }
                (Err(_), _) => {}
            }
        }
        Ok(())
    }

    /// How many trades are in it.
    pub fn priced(&self) -> u64 {
        self.priced
    }

    /// How many were not priced, and so are left out.
    pub fn refused(&self) -> u64 {
        self.refused
    }

    /// How many of those in it have a warning.
    pub fn doubtful(&self) -> u64 {
        self.doubtful
    }

    /// How many of those in it have [expired](Valuation::expired).
    pub fn expired(&self) -> u64 {
        self.expired
    }

    /// The book as one trade on line 0, unless it has none. Its paths and time are those of all the trades.
    ///
    /// A dated book has `rate` and `sigma`, and for each underlying `delta`, `gamma`, `volatility` and its dividends. Rows
    /// with markets of their own have `vega`, `theta` and `rho`.
    pub fn valuation(&self) -> Option<Valuation> {
        let mut underlyings = Vec::from_iter(self.risks.keys().filter_map(|key| key.1.clone()));
        underlyings.sort();
        underlyings.dedup();
        let value = self.value.statistic();
        let mut estimate = Estimate {
            value,
            outputs: vec![value],
            stddev: None,
            paths: self.paths,
            batched: None,
            ..self.first.clone()?
        };
        (
            estimate.sensitivities,
            estimate.missing,
            estimate.tallies,
            estimate.gradient,
            estimate.warnings,
        ) = Default::default();
        for ((stem, underlying), sums) in &self.risks {
            let place = underlying.as_ref().and_then(|name| underlyings.binary_search(name).ok());
            let label = place
                .filter(|_| underlyings.len() > 1)
                .map_or(stem.to_string(), |i| format!("{stem}[{i}]"));
            match sums.as_ref().map(|sums| Vec::from_iter(sums.iter().map(Batches::statistic))) {
                Err(why) => estimate.missing.push((label, why.clone())),
                Ok(bins) if ["delta", "gamma", "vega", "theta", "rho"].contains(stem) => {
                    estimate.sensitivities.push((label, bins[0]))
                }
                Ok(bins) => {
                    estimate.gradient.push(Field { name: label, shape: vec![bins.len()], bins })
                }
            }
        }
        Some(Valuation {
            line: 0,
            id: None,
            quantity: None,
            expired: false,
            underlyings,
            estimate: Ok(estimate),
            exposures: Vec::new(),
            elapsed: self.elapsed,
        })
    }
}
