//! One day's market, by calendar dates.

mod day_count;
mod file;

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::iter::successors;

use super::{Forward, Model, Schedule, ZeroCurve};
use crate::data::Date;
use crate::monte_carlo::Correlation;
use crate::{Error, Result};
pub use day_count::DayCount;

/// A valuation date with its zero curve, underlyings and correlations, from a TOML file. It turns calendar
/// dates into the years that products take. It needs the feature `data`.
///
/// ```
/// use mithra::data::{Date, InputFile};
/// use mithra::finance::*;
///
/// let market = MarketData::open(InputFile::memory("market.toml", "
///     valuation = 2027-01-04
///     curve = { dates = [2028-01-04, 2029-01-04], zero_rates = [0.036, 0.039] }
///     underlyings.ACME = { spot = 100, volatility = 0.24 }"))?;
/// let dates = market.schedule(&[Date::constant(2027, 6, 18), Date::constant(2028, 6, 16)])?;
/// let put = Bermudan::new(European::on(Kind::Put, 105.0, &dates)?, dates)?;
///
/// let found = Pricing::new(market.model("ACME")?, &put).with_risks().run(1 << 14, &mithra::auto())?;
/// for (pillar, risk) in market.pillars("rate", "ACME").iter().zip(found.gradient_by("rate").unwrap()) {
///     println!("{pillar}: {risk}");
/// }
/// # Ok::<(), mithra::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct MarketData {
    valuation: Date,
    day_count: DayCount,
    curve: ZeroCurve,
    curve_dates: Vec<String>,
    underlyings: BTreeMap<String, Underlying>,
    /// The names that have correlations, and those row by row.
    correlated: Vec<String>,
    correlations: Vec<f64>,
    /// That of the file's text.
    pub(super) digest: u64,
}

#[derive(Clone, Debug)]
struct Underlying {
    model: Model,
    /// By the name of a risk, what each of its entries is by.
    pillars: BTreeMap<&'static str, Vec<String>>,
}

impl MarketData {
    /// Today.
    pub fn valuation(&self) -> Date {
        self.valuation
    }

    /// The years from today to `date`, by the file's day count. Days that it would make one, as 30/360 does
    /// a 30th and a 31st, are kept 10⁻⁷ years apart.
    pub fn years(&self, date: Date) -> f64 {
        let years = |date| self.day_count.years(self.valuation, date);
        if !matches!(self.day_count, DayCount::Thirty360 | DayCount::ThirtyE360) {
            return years(date);
        }
        let nearer = |&day: &Date| match day.cmp(&self.valuation) {
            Ordering::Less => day.tomorrow().ok(),
            Ordering::Equal => None,
            Ordering::Greater => day.yesterday().ok(),
        };
        let alike = successors(nearer(&date), nearer).take_while(|&day| years(day) == years(date));
        years(date) + alike.count() as f64 * if date < self.valuation { -1e-7 } else { 1e-7 }
    }

    /// The schedule of some dates, past ones included.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] unless they rise, and those of [`Schedule::new`].
    pub fn schedule(&self, dates: &[Date]) -> Result<Schedule> {
        Schedule::new(&self.times("dates", dates)?)
    }

    /// The years to each of some dates, which must rise.
    fn times(&self, field: &str, dates: &[Date]) -> Result<Vec<f64>> {
        let times = Vec::from_iter(dates.iter().map(|&date| self.years(date)));
        let Some(i) = (1..dates.len()).find(|&i| times[i] <= times[i - 1]) else {
            return Ok(times);
        };
        Err(Error::invalid(
            format!("{field}[{i}]"),
            dates[i],
            format!("it must be after {}", dates[i - 1]),
        ))
    }

    /// The zero curve.
    pub fn curve(&self) -> &ZeroCurve {
        &self.curve
    }

    /// The names of the underlyings, in alphabetical order.
    pub fn underlyings(&self) -> impl Iterator<Item = &str> {
        self.underlyings.keys().map(String::as_str)
    }

    /// An underlying, with the volatility that the file gives it.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] if there is none of that name.
    pub fn model(&self, underlying: &str) -> Result<Model> {
        self.underlyings.get(underlying).map(|found| found.model.clone()).ok_or_else(|| {
            let names = Vec::from_iter(self.underlyings().take(20)).join(", ");
            let more = if self.underlyings.len() > 20 { " and more" } else { "" };
            let rule = format!("the market has no such underlying; it has: {names}{more}");
            Error::invalid("underlying", format_args!("{underlying:?}"), rule)
        })
    }

    /// Its spot, rates and dividends, for [other dynamics](Model::new).
    ///
    /// # Errors
    ///
    /// As for [`model`](Self::model).
    pub fn forward(&self, underlying: &str) -> Result<Forward> {
        Ok(self.model(underlying)?.assets.swap_remove(0).forward)
    }

    /// Several underlyings, as assets in this order.
    ///
    /// # Errors
    ///
    /// As for [`model`](Self::model), and if one has no correlations.
    pub fn correlated(&self, underlyings: &[impl AsRef<str>]) -> Result<Model> {
        let models =
            underlyings.iter().map(|name| self.model(name.as_ref())).collect::<Result<Vec<_>>>()?;
        if let [only] = &models[..] {
            return Ok(only.clone());
        }
        let place = |name: &str| {
            self.correlated.iter().position(|known| known == name).ok_or_else(|| {
                Error::invalid(
                    "underlying",
                    format_args!("{name:?}"),
                    "it must be among the market's `correlations`",
                )
            })
        };
        let places = underlyings.iter().take(super::MAX_ASSETS).map(|name| place(name.as_ref()));
        let (places, len) = (places.collect::<Result<Vec<_>>>()?, self.correlated.len());
        let matrix =
            places.iter().flat_map(|i| places.iter().map(move |j| self.correlations[i * len + j]));
        Model::correlated(&models, Correlation::new(&Vec::from_iter(matrix))?)
    }

    /// What each entry of a [risk](super::Pricing::with_risks) is by: a date, or for a node of a surface a
    /// date and a price. There are none for a flat rate or volatility.
    pub fn pillars(&self, risk: &str, underlying: &str) -> &[String] {
        let own = || self.underlyings.get(underlying)?.pillars.get(risk);
        if risk == "rate" { &self.curve_dates } else { own().map_or(&[], Vec::as_slice) }
    }
}
