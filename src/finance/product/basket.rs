//! Options on a weighted sum of assets.

use super::{Kind, Product};
use crate::finance::Market;
use crate::finance::rules::{finite, not_negative};
use crate::{Error, Result, Var};

/// A European option on Σ weight × price. The weights 1 and −1 make a spread option.
#[derive(Clone, Debug, PartialEq)]
pub struct Basket {
    kind: Kind,
    weights: Vec<f64>,
    strike: f64,
    expiry: f64,
}

impl Basket {
    /// There must be a weight for each of the model's assets. A spread's strike may be negative.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] for a number that is not finite, or a negative expiry.
    pub fn new(kind: Kind, weights: &[f64], strike: f64, expiry: f64) -> Result<Self> {
        let weight = |(i, &weight)| finite(&format!("weights[{i}]"), weight);
        let weights = weights.iter().enumerate().map(weight).collect::<Result<_>>()?;
        Ok(Self {
            kind,
            weights,
            strike: finite("strike", strike)?,
            expiry: not_negative("expiry", expiry)?,
        })
    }
}

impl Product for Basket {
    fn expiry(&self) -> f64 {
        self.expiry
    }

    fn value(&self, market: &Market<'_>) -> Var {
        let (k, end) = (market.tracer(), market.for_product(self).at_expiry());
        let prices = end.prices();
        if prices.len() != self.weights.len() {
            let rule = format!("it must have one for each of the {} assets", prices.len());
            k.fail(Error::invalid(
                "weights",
                format_args!("a list of {}", self.weights.len()),
                rule,
            ));
        }
        let weights = market.table("product.weights", &self.weights);
        let sum =
            prices.into_iter().zip(0..).map(|(price, i)| weights.get(f64::from(i)) * price).sum();
        end.discount() * self.kind.payoff(sum, market.term("product.strike", self.strike))
    }
}
