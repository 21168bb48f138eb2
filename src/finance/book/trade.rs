//! From a row to a model and a product.

use super::{Family, units, unused};
use crate::data::{self, ErrorKind, Record, Result};
use crate::finance::*;
use crate::monte_carlo::Correlation;
use crate::{Backend, Error};

/// A row of a [`Book`].
#[derive(Clone, Copy, Debug)]
pub struct Trade<'a> {
    pub(super) record: Record<'a>,
    pub(super) family: Family,
}

impl<'a> Trade<'a> {
    /// Its line and its cells, such as an id or a quantity of your own.
    pub fn record(&self) -> Record<'a> {
        self.record
    }

    /// Its model and its product, for a [`Pricing`] of your own. An American's rule of exercise is
    /// fitted here, with `seed` on `backend`.
    ///
    /// # Errors
    ///
    /// If a cell breaks a rule, is plainly in another unit, or holds a term that the product lacks.
    pub fn build(&self, seed: u64, backend: &dyn Backend) -> Result<(Model, Box<dyn Product>)> {
        self.read(seed, backend).map_err(|error| self.locate(error))
    }

    pub(super) fn locate(&self, error: data::Error) -> data::Error {
        self.record.locate(match error.kind() {
            ErrorKind::Job(Error::NonFinite { .. } | Error::Overflow { .. }) => data::Error::form(
                "its payoffs overflow; a rate, volatility, expiry or amount is too large",
            ),
            _ => error,
        })
    }

    fn number(&self, column: &str) -> Result<f64> {
        units::check(column, self.record.text(column)?, self.record.number(column)?)
    }

    fn list(&self, column: &str) -> Result<Vec<f64>> {
        self.record.list(column)?.iter().map(|(x, text)| units::check(column, text, *x)).collect()
    }

    fn read(&self, seed: u64, backend: &dyn Backend) -> Result<(Model, Box<dyn Product>)> {
        let row = self.record;
        let kind: Kind = row.text("kind")?.parse()?;
        unused::check(self.family, kind, row)?;
        let (strike, rate, expiry) =
            (self.number("strike")?, self.number("rate")?, self.number("expiry")?);
        let option = || European::new(kind, strike, expiry);
        let asset = || -> Result<_> {
            let asset = BlackScholes::new(self.number("spot")?, rate, self.number("volatility")?)?;
            Ok(asset.with_dividend(self.number("dividend")?)?)
        };

        Ok(match self.family {
            Family::European => (asset()?.into(), Box::new(option()?)),
            Family::Asian => {
                (asset()?.into(), Box::new(Asian::arithmetic(option()?, row.count("fixings")?)?))
            }
            Family::Barrier | Family::BarrierDiscrete => {
                let (asset, option) = (asset()?, option()?);
                let (side, level) = (row.text("barrier_type")?.parse()?, self.number("barrier")?);
                let barrier = match self.family {
                    Family::Barrier => Barrier::continuous(option, side, level),
                    _ => Barrier::discrete(option, side, level, row.count("monitoring_dates")?),
                }?;
                let rebate = if row.has("rebate") { self.number("rebate")? } else { 0.0 };
                (asset.into(), Box::new(barrier.with_rebate(rebate)?))
            }
            Family::Basket => (
                self.assets(rate)?.into(),
                Box::new(Basket::new(kind, &self.list("weights")?, strike, expiry)?),
            ),
            Family::Heston => {
                let [v0, kappa, theta, xi, rho] =
                    ["v0", "kappa", "theta", "xi", "rho"].map(|column| self.number(column));
                let variance =
                    Variance { v0: v0?, kappa: kappa?, theta: theta?, xi: xi?, rho: rho? };
                let model = Heston::new(self.number("spot")?, rate, variance)?;
                (model.with_dividend(self.number("dividend")?)?.into(), Box::new(option()?))
            }
            Family::American => {
                let (dates, asset) = (row.count("exercise_dates")?, asset()?);
                (asset.into(), Box::new(American::fit(option()?, dates, asset, seed, backend)?))
            }
        })
    }

    fn assets(&self, rate: f64) -> Result<MultiAsset> {
        let (row, given) = (self.record, self.list("spots")?.len());
        let stated = if row.text("assets").is_ok() { row.count("assets")? as usize } else { given };
        if stated.max(given) > MAX_ASSETS {
            let rule = format!("it must be at most {MAX_ASSETS}");
            return Err(Error::invalid("assets", stated.max(given), rule).into());
        }
        let list = |column: &str, len: usize, rule: &str| -> Result<_> {
            let list = self.list(column)?;
            let refusal = Error::invalid(column, format_args!("a list of {}", list.len()), rule);
            if list.len() == len { Ok(list) } else { Err(refusal.into()) }
        };
        let each = format!("it must have one for each of the {stated} assets");
        let [spots, dividends, volatilities] =
            ["spots", "dividends", "volatilities"].map(|column| list(column, stated, &each));
        let (spots, dividends, volatilities) = (spots?, dividends?, volatilities?);
        let whole = format!("it must be the whole {stated} by {stated} matrix, row by row");
        let correlation = list("correlation", stated * stated, &whole)?;
        let asset = |i: usize| {
            let asset = BlackScholes::new(spots[i], rate, volatilities[i]);
            asset.and_then(|asset| asset.with_dividend(dividends[i])).map_err(|error| match error {
                Error::Invalid { field, value, rule, .. } if field != "rate" => {
                    let column = format!("{field}s").replace("ys", "ies");
                    Error::invalid(format!("{column}[{i}]"), value, rule)
                }
                other => other,
            })
        };
        let assets = (0..stated).map(asset).collect::<crate::Result<Vec<_>>>()?;
        Ok(MultiAsset::new(&assets, Correlation::new(&correlation)?)?)
    }
}
