//! From a row to a model and a product.

use std::time::Duration;

use super::dated::NOTIONAL;
use super::{Family, Markets, units, unread_columns};
use crate::data::{self, ErrorKind, Record, Result};
use crate::finance::*;
use crate::monte_carlo::{Correlation, Estimate};
use crate::{Backend, Error};

/// A row of a [`Book`].
#[derive(Clone, Copy, Debug)]
pub struct Trade<'a> {
    pub(super) record: Record<'a>,
    pub(super) markets: &'a Markets,
    /// The first that the book names.
    pub(super) currency: Option<&'a str>,
}

impl<'a> Trade<'a> {
    /// Its line and its cells.
    pub fn record(&self) -> Record<'a> {
        self.record
    }

    /// What its column `id` has, if anything.
    pub fn id(&self) -> Option<&'a str> {
        self.record.text("id").ok()
    }

    /// What its column `quantity` has, or 1 if there is none. A negative quantity is short.
    ///
    /// # Errors
    ///
    /// If that is no number, or another cell seems to give the trade's size or to say that it was sold.
    pub fn quantity(&self) -> Result<f64> {
        let given =
            self.record.has_column("quantity").then(|| self.number("quantity")).transpose()?;
        unread_columns::check_size(self.record).map_err(|error| self.record.locate(error))?;
        Ok(given.unwrap_or(1.0))
    }

    /// Its [quantity](Self::quantity), if it can be added to the book's other trades.
    pub(super) fn quantity_in_sum(&self) -> Result<f64> {
        match unread_columns::currency(self.record).zip(self.currency) {
            Some(((column, own), first)) if !own.eq_ignore_ascii_case(first) => {
                let rule = format!(
                    "nothing is converted, so to be added up it must be {first:?}, as for the first trade"
                );
                Err(self.record.locate(crate::Error::invalid(
                    column,
                    format_args!("{own:?}"),
                    rule,
                )))
            }
            _ => self.quantity(),
        }
    }

    /// Its model and its product, for a [`Pricing`] of your own. An American's rule of exercise is
    /// fitted here, with `seed` on `backend`.
    ///
    /// # Errors
    ///
    /// If a cell breaks a rule, is plainly in another unit, or holds a term that the product lacks.
    pub fn build(&self, seed: u64, backend: &dyn Backend) -> Result<(Model, Box<dyn Product>)> {
        let built = match self.markets {
            Markets::Own(family) => self.read(*family, seed, backend),
            Markets::Dated(market) => self.read_dated(market),
        };
        built.map_err(|error| self.locate(error))
    }

    pub(super) fn valuation(
        &self,
        found: Result<(Estimate, Vec<Exposure>)>,
        elapsed: Duration,
    ) -> Valuation {
        let underlyings = match self.markets {
            Markets::Dated(_) => self.underlyings().unwrap_or_default(),
            Markets::Own(_) => Vec::new(),
        };
        let quantity = self.record.has_column("quantity").then(|| self.quantity().ok()).flatten();
        let (estimate, exposures) = found.map_or_else(
            |error| (Err(error), Vec::new()),
            |(found, exposures)| (Ok(found), exposures),
        );
        let expired = match (self.markets, &estimate) {
            (Markets::Dated(market), Ok(found)) if found.value.mean == 0.0 => {
                self.has_expired(market).unwrap_or(false)
            }
            _ => false,
        };
        Valuation {
            expired,
            line: self.record.line(),
            id: self.id().map(Into::into),
            quantity,
            underlyings,
            estimate,
            exposures,
            elapsed,
        }
    }

    pub(super) fn locate(&self, error: data::Error) -> data::Error {
        self.record.locate(match error.kind() {
            ErrorKind::Job(Error::NonFinite { .. } | Error::Overflow { .. }) => data::Error::form(
                "its payoffs overflow; a rate, volatility, expiry or amount is too large",
            ),
            ErrorKind::Invalid { field, value, rule, .. } if field == "the last date" => {
                let last = self
                    .record
                    .dates("dates")
                    .ok()
                    .and_then(|dates| dates.last().map(ToString::to_string));
                Error::invalid(
                    "dates",
                    format_args!("a list that ends on {}", last.as_ref().unwrap_or(value)),
                    rule,
                )
                .into()
            }
            _ => error,
        })
    }

    pub(super) fn number(&self, column: &str) -> Result<f64> {
        units::check(column, self.record.text(column)?, self.record.number(column)?)
    }

    pub(super) fn list(&self, column: &str) -> Result<Vec<f64>> {
        self.record.list(column)?.iter().map(|(x, text)| units::check(column, text, *x)).collect()
    }

    pub(super) fn rebate(&self) -> Result<f64> {
        if self.record.has("rebate") { self.number("rebate") } else { Ok(0.0) }
    }

    pub(super) fn hull_white(&self) -> Result<HullWhite> {
        Ok(HullWhite::new(self.number("mean_reversion")?, self.number("sigma")?)?)
    }

    pub(super) fn swap(&self, dates: Schedule) -> Result<Swap> {
        let (row, side) = (self.record, self.record.text("kind")?.parse()?);
        Ok(Swap::new(
            side,
            NOTIONAL,
            units::check_rate("strike", row.text("strike")?, row.number("strike")?)?,
            dates,
        )?)
    }

    /// If it is of the family of swaptions: its swap, which pays yearly, and the years at which that can start.
    pub(super) fn yearly_swap(&self) -> Result<Option<(Swap, Schedule)>> {
        let Markets::Own(Family::Swaption) = self.markets else { return Ok(None) };
        let years = match self.record.count("years")? {
            years @ 2..=100 => Vec::from_iter((1..=years).map(f64::from)),
            years => return Err(Error::invalid("years", years, "it must be from 2 to 100").into()),
        };
        Ok(Some((self.swap(Schedule::new(&years)?)?, Schedule::new(&years[..years.len() - 1])?)))
    }

    fn read(
        &self,
        family: Family,
        seed: u64,
        backend: &dyn Backend,
    ) -> Result<(Model, Box<dyn Product>)> {
        let row = self.record;
        if let Some((swap, _)) = self.yearly_swap()? {
            unread_columns::check(family.contract(), None, row)?;
            let model = self.hull_white()?.on(ZeroCurve::flat(self.number("rate")?)?);
            return Ok((model, Box::new(Swaption::bermudan(swap))));
        }
        let kind: Kind = row.text("kind")?.parse()?;
        unread_columns::check(family.contract(), Some(kind), row)?;
        let (strike, rate, expiry) =
            (self.number("strike")?, self.number("rate")?, self.number("expiry")?);
        let option = || European::new(kind, strike, expiry);
        let asset = || -> Result<_> {
            let asset = BlackScholes::new(self.number("spot")?, rate, self.number("volatility")?)?;
            Ok(asset.with_dividend(self.number("dividend")?)?)
        };

        Ok(match family {
            Family::European => (asset()?.into(), Box::new(option()?)),
            Family::Asian => {
                (asset()?.into(), Box::new(Asian::arithmetic(option()?, row.count("fixings")?)?))
            }
            Family::Barrier | Family::BarrierDiscrete => {
                let (asset, option) = (asset()?, option()?);
                let (side, level) = (row.text("barrier_type")?.parse()?, self.number("barrier")?);
                let barrier = match family {
                    Family::Barrier => Barrier::continuous(option, side, level),
                    _ => Barrier::discrete(option, side, level, row.count("monitoring_dates")?),
                }?;
                (asset.into(), Box::new(barrier.with_rebate(self.rebate()?)?))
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
            Family::Merton => {
                let [intensity, mean, stddev] =
                    ["intensity", "jump_mean", "jump_stddev"].map(|column| self.number(column));
                let (jumps, asset) =
                    (Jumps { intensity: intensity?, mean: mean?, stddev: stddev? }, asset()?);
                let forward = Forward::new(asset.spot(), rate)?.with_dividend(asset.dividend())?;
                (
                    Model::new(
                        forward,
                        Merton::new(VolatilityCurve::flat(asset.volatility())?, jumps)?,
                    ),
                    Box::new(option()?),
                )
            }
            Family::Swaption => unreachable!("it was read above"),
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
