//! Several Black-Scholes assets that move together.

use super::{BlackScholes, Model};
use crate::Result;
use crate::monte_carlo::Correlation;

/// Assets with constant volatilities and correlated Brownian motions. Their Greeks are labelled
/// `delta[0]`, `delta[1]` and so on.
#[derive(Clone, Debug)]
pub struct MultiAsset(Model);

impl MultiAsset {
    /// Joins assets that have one interest rate.
    ///
    /// # Errors
    ///
    /// As for [`Model::correlated`].
    pub fn new(assets: &[BlackScholes], correlation: Correlation) -> Result<Self> {
        Model::correlated(&Vec::from_iter(assets.iter().copied().map(Model::from)), correlation)
            .map(Self)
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
