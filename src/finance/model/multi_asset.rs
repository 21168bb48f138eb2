//! Several Black-Scholes assets that move together.

use super::{Asset, BlackScholes, Model, Motion};
use crate::finance::MAX_ASSETS;
use crate::monte_carlo::Correlation;
use crate::{Error, Result};

/// Assets with constant volatilities and correlated Brownian motions. Their Greeks are labelled
/// `delta[0]`, `delta[1]` and so on.
#[derive(Clone, Debug, PartialEq)]
pub struct MultiAsset(Model);

impl MultiAsset {
    /// Joins assets that have one interest rate.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] unless there are 1 to [`MAX_ASSETS`], as many as `correlation` has, with
    /// the same rate.
    pub fn new(assets: &[BlackScholes], correlation: Correlation) -> Result<Self> {
        if !(1..=MAX_ASSETS).contains(&assets.len()) {
            return Err(Error::invalid(
                "assets",
                assets.len(),
                format!("it must be from 1 to {MAX_ASSETS}"),
            ));
        }
        if correlation.dimensions() != assets.len() {
            let rule =
                format!("it must have a row and a column for each of the {} assets", assets.len());
            return Err(Error::invalid(
                "correlation",
                format_args!("{0} by {0}", correlation.dimensions()),
                rule,
            ));
        }
        let rate = assets[0].rate();
        if let Some(other) = assets.iter().find(|asset| asset.rate() != rate) {
            return Err(Error::invalid(
                "rate",
                other.rate(),
                format!("it must be {rate}, as for the first asset"),
            ));
        }
        Ok(Self(Model {
            rate,
            assets: assets.iter().map(Asset::from).collect(),
            motion: Motion::Correlated(correlation),
        }))
    }
}

impl From<MultiAsset> for Model {
    fn from(model: MultiAsset) -> Self {
        model.0
    }
}

impl From<&MultiAsset> for Model {
    fn from(model: &MultiAsset) -> Self {
        model.0.clone()
    }
}
