//! The Black-Scholes model of one asset.

use super::{Asset, Model, Motion};
use crate::finance::European;
use crate::finance::formula::lognormal_option;
use crate::finance::rules::{finite, not_negative, positive};
use crate::{Error, Result, math};

/// One asset with a constant volatility, dividend yield and interest rate.
///
/// ```
/// use mithra::finance::{BlackScholes, European, Kind};
///
/// let model = BlackScholes::new(100.0, 0.05, 0.2)?;
/// let price = model.closed_form(&European::new(Kind::Call, 100.0, 1.0)?)?;
/// assert!((price - 10.450_583_572).abs() < 1e-9);
/// # Ok::<(), mithra::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct BlackScholes {
    spot: f64,
    rate: f64,
    dividend: f64,
    volatility: f64,
}

impl BlackScholes {
    /// An asset that pays no dividend.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] unless all are finite, `spot` is positive and `volatility` is not negative.
    pub fn new(spot: f64, rate: f64, volatility: f64) -> Result<Self> {
        Ok(Self {
            spot: positive("spot", spot)?,
            rate: finite("rate", rate)?,
            dividend: 0.0,
            volatility: not_negative("volatility", volatility)?,
        })
    }

    /// The same asset with a dividend yield, which may be negative.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] unless it is finite.
    pub fn with_dividend(self, dividend: f64) -> Result<Self> {
        Ok(Self { dividend: finite("dividend", dividend)?, ..self })
    }

    /// Today's price of the asset.
    pub fn spot(&self) -> f64 {
        self.spot
    }

    /// The interest rate.
    pub fn rate(&self) -> f64 {
        self.rate
    }

    /// The dividend yield.
    pub fn dividend(&self) -> f64 {
        self.dividend
    }

    /// The volatility.
    pub fn volatility(&self) -> f64 {
        self.volatility
    }

    /// The exact price of a European option.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] if the rate or dividend is so far below zero that a present value overflows.
    pub fn closed_form(&self, option: &European) -> Result<f64> {
        let years = option.expiry();
        let present = |field, amount: f64, rate: f64| match amount * math::exp(-rate * years) {
            value if value.is_finite() => Ok(value),
            _ => Err(Error::invalid(
                field,
                rate,
                format!("over {years} years it must leave a value that fits in f64"),
            )),
        };
        let asset = present("dividend", self.spot, self.dividend)?;
        let cash = present("rate", option.strike(), self.rate)?;
        let spread = self.volatility * years.sqrt();
        if spread == 0.0 || asset == 0.0 || cash == 0.0 {
            return Ok(option.kind().payoff(asset, cash));
        }
        Ok(lognormal_option(option.kind(), asset, cash, spread).max(0.0))
    }
}

impl From<&BlackScholes> for Asset {
    fn from(&BlackScholes { spot, dividend, volatility, .. }: &BlackScholes) -> Self {
        Self { spot, dividend, volatility }
    }
}

impl From<BlackScholes> for Model {
    fn from(model: BlackScholes) -> Self {
        Self { rate: model.rate, assets: vec![Asset::from(&model)], motion: Motion::Lognormal }
    }
}
