//! What fixes an asset's mean price at each date: its spot, the interest, and its dividends.

use std::sync::Arc;

use super::ZeroCurve;
use super::market::SAME;
use super::rules::{finite, not_negative, one_each, positive, rising};
use crate::{Error, Result};

/// An asset's spot, with the rates and dividends that carry it forward. Any [`Dynamics`](super::Dynamics)
/// makes a [`Model`](super::Model) of it.
///
/// ```
/// use mithra::finance::{Forward, Lognormal, Model, VolatilityCurve, ZeroCurve};
///
/// let forward = Forward::on(100.0, ZeroCurve::new(&[1.0, 5.0], &[0.03, 0.04])?)?
///     .with_cash_dividends(&[0.4, 1.4], &[2.0, 2.1])?;
/// let model = Model::new(forward, Lognormal(VolatilityCurve::flat(0.25)?));
/// # Ok::<(), mithra::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Forward {
    pub(super) spot: f64,
    pub(super) curve: ZeroCurve,
    pub(super) dividend: f64,
    /// Those in cash, and the proportional ones.
    pub(super) payments: [Option<Dividends>; 2],
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Dividends {
    pub(super) times: Arc<[f64]>,
    pub(super) sizes: Arc<[f64]>,
}

impl Dividends {
    fn new(
        times: &[f64],
        field: &str,
        sizes: &[f64],
        rule: fn(&str, f64) -> Result<f64>,
    ) -> Result<Option<Self>> {
        rising("times", times, f64::NEG_INFINITY)?;
        one_each(field, sizes, (times.len(), "dividend dates"), rule)?;
        Ok((!times.is_empty()).then(|| Self { times: times.into(), sizes: sizes.into() }))
    }
}

impl Forward {
    /// An asset that pays nothing, at one interest rate.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] unless both are finite and `spot` is positive.
    pub fn new(spot: f64, rate: f64) -> Result<Self> {
        Self::on(positive("spot", spot)?, ZeroCurve::flat(rate)?)
    }

    /// The same on a curve.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] unless `spot` is finite and positive.
    pub fn on(spot: f64, curve: ZeroCurve) -> Result<Self> {
        Ok(Self { spot: positive("spot", spot)?, curve, dividend: 0.0, payments: [None, None] })
    }

    /// The same asset with a continuous yield, which may be negative.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] unless it is finite.
    pub fn with_dividend(self, dividend: f64) -> Result<Self> {
        Ok(Self { dividend: finite("dividend", dividend)?, ..self })
    }

    /// The same asset, whose price falls by each amount at its time, though not below 0. That comes
    /// before any fixing or exercise at that time. One at or before time 0 is already out of the spot.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] unless the times rise, and each has an amount that is finite and not negative.
    pub fn with_cash_dividends(mut self, times: &[f64], amounts: &[f64]) -> Result<Self> {
        self.payments[0] = Dividends::new(times, "dividend_amounts", amounts, not_negative)?;
        Ok(self)
    }

    /// The same for dividends that are each a share of the price. One comes before cash at its time.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] unless the times rise, and each has a share from 0 to below 1.
    pub fn with_proportional_dividends(mut self, times: &[f64], shares: &[f64]) -> Result<Self> {
        let share = |field: &str, share: f64| match share {
            0.0..1.0 => Ok(share),
            _ => {
                Err(Error::invalid(field, share, "it must be from 0 to below 1, as 0.02 is for 2%"))
            }
        };
        self.payments[1] = Dividends::new(times, "proportional_dividends", shares, share)?;
        Ok(self)
    }

    /// Today's price.
    pub fn spot(&self) -> f64 {
        self.spot
    }

    /// The times of the dividends that are yet to come, up to `years`.
    pub(super) fn dividend_times(&self, years: f64) -> impl Iterator<Item = f64> {
        let times = self.payments.iter().flatten().flat_map(|paid| paid.times.iter().copied());
        times.filter(move |&time| time > 0.0 && time <= years + SAME)
    }

    /// The sum of the cash dividends so far, or of the proportional ones, on average over `times`.
    pub(super) fn mean_paid(&self, kind: usize, times: &[f64]) -> f64 {
        let paid = self.payments[kind].iter().flat_map(|paid| paid.times.iter().zip(&*paid.sizes));
        let later = |time: f64| times.len() - times.partition_point(|&date| date < time - SAME);
        let weighted =
            paid.filter(|paid| *paid.0 > 0.0).map(|(&time, size)| size * later(time) as f64);
        weighted.sum::<f64>() / times.len() as f64
    }
}
