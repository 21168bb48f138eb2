//! Options on an average price.

use super::{European, Product};
use crate::finance::Market;
use crate::finance::formula::lognormal_option;
use crate::finance::model::Terms;
use crate::finance::rules::dates;
use crate::{Result, Var};

/// An option on the mean of evenly spaced fixings, the last at expiry and none today.
///
/// Under Black-Scholes, the geometric option is the arithmetic one's control variate.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Asian {
    option: European,
    fixings: u32,
    geometric: bool,
}

impl Asian {
    /// On the arithmetic mean.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`](crate::Error::Invalid) for no fixings, or more than [`MAX_STEPS`](crate::finance::MAX_STEPS).
    pub fn arithmetic(option: European, fixings: u32) -> Result<Self> {
        Ok(Self { option, fixings: dates("fixings", fixings)?, geometric: false })
    }

    /// On the geometric mean.
    ///
    /// # Errors
    ///
    /// As for [`arithmetic`](Self::arithmetic).
    pub fn geometric(option: European, fixings: u32) -> Result<Self> {
        Ok(Self { geometric: true, ..Self::arithmetic(option, fixings)? })
    }

    /// The geometric mean is lognormal, as in Kemna and Vorst (1990).
    fn geometric_price(&self, market: &Market<'_>, terms: Terms) -> Var {
        let (n, years) = (f64::from(self.fixings), market.expiry());
        let mean_time = years * ((n + 1.0) / (2.0 * n));
        let spread = market.spread(mean_time * ((2.0 * n + 1.0) / (3.0 * n)));
        let growth = terms.growth(mean_time) - 0.5 * terms.volatility.powi(2) * mean_time
            + 0.5 * spread * spread;
        let (asset, cash) = (terms.spot * growth.exp(), self.option.traced_strike(market));
        (-terms.rate * years).exp() * lognormal_option(self.option.kind(), asset, cash, spread)
    }
}

impl Product for Asian {
    fn expiry(&self) -> f64 {
        self.option.expiry()
    }

    fn value(&self, market: &Market<'_>) -> Var {
        let market = &market.for_product(self);
        // The spot stays out of the loop, so delta and gamma add nothing to it.
        let (spot, share) =
            (market.single_asset("an Asian option").spot, 1.0 / f64::from(self.fixings));
        let ([growths, logs, means], end) =
            market.walk(self.fixings, [Var::from(0.0); 3], |[growths, logs, means], date| {
                let log = date.log_return();
                [growths + log.exp(), logs + log, means + market.mean_return(date.time())]
            });
        let geometric = self.option.exercised(market, spot * (share * logs).exp(), &end);
        if self.geometric {
            return geometric;
        }
        // With one fixing the two are the same option, and nothing would be left to sample.
        if let Some(terms) = market.black_scholes().filter(|_| self.fixings > 1) {
            market.proven_control(geometric - self.geometric_price(market, terms));
        }
        let average = spot * share * growths;
        match self.option.needs_parity(market) {
            true => market.result(
                self,
                self.option.by_parity(market, average, spot * share * means, &end),
                true,
            ),
            false => self.option.exercised(market, average, &end),
        }
    }
}
