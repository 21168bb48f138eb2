//! The Black-Scholes model of one asset.

use super::{Dynamics, Model, Move};
use crate::finance::closed_form::black;
use crate::finance::curve::Term;
use crate::finance::rules::{finite, not_negative, positive};
use crate::finance::{European, Forward, Inputs, Step, VolatilityCurve, ZeroCurve};
use crate::{Error, Result, Tracer, Var, math};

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
    pub(super) spot: f64,
    pub(super) rate: f64,
    pub(super) dividend: f64,
    pub(super) volatility: f64,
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
        let [asset, cash, spread] = self.present(option)?;
        if option.has_expired() {
            return Ok(0.0);
        }
        if spread == 0.0 || asset == 0.0 || cash == 0.0 {
            return Ok(option.kind().payoff(asset, cash));
        }
        Ok(black(option.kind(), asset, cash, spread).max(0.0))
    }

    /// Today's values of an option's asset and of its strike, and the deviation of the asset's logarithm.
    pub(in crate::finance) fn present(&self, option: &European) -> Result<[f64; 3]> {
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
        Ok([asset, present("rate", option.strike(), self.rate)?, self.volatility * years.sqrt()])
    }
}

impl From<BlackScholes> for Model {
    fn from(BlackScholes { spot, rate, dividend, volatility }: BlackScholes) -> Self {
        let forward =
            Forward { spot, curve: ZeroCurve(Term::Flat(rate)), dividend, payments: [None, None] };
        Self::new(forward, Lognormal(VolatilityCurve(Term::Flat(volatility))))
    }
}

/// Its numbers in a kernel.
#[derive(Clone, Copy, Debug)]
pub(in crate::finance) struct Terms {
    pub(in crate::finance) spot: Var,
    pub(in crate::finance) rate: Var,
    pub(in crate::finance) dividend: Var,
    pub(in crate::finance) volatility: Var,
}

impl BlackScholes {
    /// Its numbers as the parameters that a pricing has.
    pub(in crate::finance) fn terms(&self, k: &Tracer) -> Terms {
        Terms {
            spot: k.param("model.spot", self.spot),
            rate: k.param("model.rate", self.rate),
            dividend: k.param("model.dividend", self.dividend),
            volatility: k.param("model.volatility", self.volatility),
        }
    }
}

impl Terms {
    /// The logarithm of the forward price over the spot.
    pub(in crate::finance) fn growth(&self, years: Var) -> Var {
        (self.rate - self.dividend) * years
    }
}

/// The dynamics of Black-Scholes, with a volatility that may depend on the term. A step of any length
/// is exact.
#[derive(Clone, Debug, PartialEq)]
pub struct Lognormal(pub VolatilityCurve);

impl Dynamics for Lognormal {
    fn volatility(&self) -> f64 {
        self.0.usual()
    }

    fn step(&self, step: &Step<'_>, _: &mut [Var]) -> Move {
        step.diffusion(&self.0)
    }

    fn start(&self, inputs: &Inputs<'_>) -> Vec<Var> {
        inputs.volatility(&self.0);
        Vec::new()
    }

    fn steps(&self, _: f64) -> u64 {
        1
    }

    fn reads_price(&self) -> bool {
        false
    }

    fn lognormal(&self) -> Option<&VolatilityCurve> {
        Some(&self.0)
    }
}
