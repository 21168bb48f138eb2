//! What a position in one asset and its options may lose.

use super::closed_form::black;
use super::rules::{finite, not_negative};
use super::{BlackScholes, European};
use crate::{Error, Kernel, Result, Var};

/// Shares and European options on one Black-Scholes asset. A negative quantity is short.
///
/// ```
/// use mithra::finance::{BlackScholes, European, Kind, Portfolio};
/// use mithra::monte_carlo::tail_risk;
///
/// let covered_call = Portfolio::new(BlackScholes::new(100.0, 0.05, 0.2)?)
///     .shares(100.0)
///     .options(-100.0, European::new(Kind::Call, 105.0, 0.5)?);
/// let ten_days = covered_call.loss(0.07, 10.0 / 250.0)?;
/// let risk = tail_risk(&ten_days, 0.99, 1 << 18, &mithra::auto())?;
/// assert!(risk.value_at_risk < risk.expected_shortfall.mean);
/// # Ok::<(), mithra::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Portfolio {
    model: BlackScholes,
    shares: f64,
    options: Vec<(f64, European)>,
}

impl Portfolio {
    /// Holds nothing.
    pub fn new(model: BlackScholes) -> Self {
        Self { model, shares: 0.0, options: Vec::new() }
    }

    /// Adds shares.
    pub fn shares(self, quantity: f64) -> Self {
        Self { shares: self.shares + quantity, ..self }
    }

    /// Adds options.
    pub fn options(mut self, quantity: f64, option: European) -> Self {
        self.options.push((quantity, option));
        self
    }

    /// A kernel for [`tail_risk`](crate::monte_carlo::tail_risk): the value today, less that in
    /// `horizon` years, with the options priced again in full. Nothing is discounted, and no
    /// dividend is counted. The price's mean grows at the real-world `drift`.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] for a number that is not finite, or a horizon that is negative or past an expiry.
    pub fn loss(&self, drift: f64, horizon: f64) -> Result<Kernel> {
        let (drift, horizon, shares) = (
            finite("drift", drift)?,
            not_negative("horizon", horizon)?,
            finite("quantity", self.shares)?,
        );
        for &(quantity, option) in &self.options {
            finite("quantity", quantity)?;
            if horizon > option.expiry() {
                return Err(Error::invalid(
                    "horizon",
                    horizon,
                    format!("it must not pass an option's expiry, {}", option.expiry()),
                ));
            }
        }
        Kernel::trace(|k| {
            let terms = self.model.terms(k);
            let value = |price: Var, time: Var| {
                self.options.iter().fold(shares * price, |value, &(quantity, option)| {
                    let left = option.expiry() - time;
                    let (asset, cash) = (
                        price * (-terms.dividend * left).exp(),
                        option.strike() * (-terms.rate * left).exp(),
                    );
                    value
                        + quantity
                            * black(option.kind(), asset, cash, terms.volatility * left.sqrt())
                })
            };
            let horizon = k.param("portfolio.horizon", horizon);
            let spread = terms.volatility * horizon.sqrt();
            let later = terms.spot
                * (k.param("portfolio.drift", drift) * horizon - 0.5 * spread * spread
                    + spread * k.normal())
                .exp();
            value(terms.spot, 0.0.into()) - value(later, horizon)
        })
    }
}
