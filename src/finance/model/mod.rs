//! How prices move.

mod black_scholes;
mod dynamics;
mod heston;
mod hull_white;
mod local_volatility;
mod merton;
mod multi_asset;

use std::sync::Arc;

use super::rules::{finite, positive};
use super::{Forward, MAX_ASSETS, ZeroCurve};
use crate::monte_carlo::Correlation;
use crate::{Error, Result};
pub(super) use black_scholes::Terms;
pub use black_scholes::{BlackScholes, Lognormal};
pub use dynamics::{Dynamics, Move};
pub use heston::{Heston, StochasticVariance, Variance};
pub use hull_white::HullWhite;
pub use local_volatility::LocalVolatility;
pub use merton::{Jumps, Merton};
pub use multi_asset::MultiAsset;

/// One or more assets, each a [`Forward`] with its [`Dynamics`]. [`BlackScholes`], [`MultiAsset`] and
/// [`Heston`] convert into it.
#[derive(Clone, Debug)]
pub struct Model {
    pub(super) assets: Vec<Asset>,
    pub(super) correlation: Option<Correlation>,
    /// What scenarios have added to every rate, and to every volatility.
    pub(super) rate_shift: f64,
    pub(super) volatility_shift: f64,
}

#[derive(Clone, Debug)]
pub(super) struct Asset {
    pub(super) forward: Forward,
    pub(super) dynamics: Arc<dyn Dynamics>,
}

/// A move of the whole market. Start from the default, which is none.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Scenario {
    /// The share by which every spot rises: −0.1 is a fall of 10%.
    pub spot: f64,
    /// What is added to every volatility: to each pillar or node, or to the parameter `volatility`.
    pub volatility: f64,
    /// What is added to every zero rate.
    pub rate: f64,
}

impl Model {
    /// One asset.
    pub fn new(forward: Forward, dynamics: impl Dynamics) -> Self {
        let assets = vec![Asset { forward, dynamics: Arc::new(dynamics) }];
        Self { assets, correlation: None, rate_shift: 0.0, volatility_shift: 0.0 }
    }

    /// Several assets, whose shocks have this `correlation`. Their parameters and Greeks are labelled
    /// `delta[0]`, `delta[1]` and so on.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] unless there are 1 to [`MAX_ASSETS`], as many as `correlation` has, with the
    /// same rates, and each is one unshifted asset with no [factors](Dynamics::factors) of its own.
    pub fn correlated(assets: &[Model], correlation: Correlation) -> Result<Self> {
        if !(1..=MAX_ASSETS).contains(&assets.len()) {
            let rule = format!("it must be from 1 to {MAX_ASSETS}");
            return Err(Error::invalid("assets", assets.len(), rule));
        }
        if correlation.dimensions() != assets.len() {
            let rule =
                format!("it must have a row and a column for each of the {} assets", assets.len());
            let size = correlation.dimensions();
            return Err(Error::invalid("correlation", format_args!("{size} by {size}"), rule));
        }
        let rates =
            |model: &Model| model.curve().0.flat().map_or("a curve".into(), |r| r.to_string());
        for (i, model) in assets.iter().enumerate() {
            if model.curve() != assets[0].curve() {
                let rule = format!("it must be {}, as for the first asset", rates(&assets[0]));
                return Err(Error::invalid("rate", rates(model), rule));
            }
            let unsuited = match &model.assets[..] {
                _ if (model.rate_shift, model.volatility_shift) != (0.0, 0.0) => "shifted",
                [only] if only.dynamics.factors() == 0 => continue,
                [_] => "driven by more than its shock",
                _ => "several assets",
            };
            let rule = "it must be one unshifted asset whose only noise is its shock";
            return Err(Error::invalid(format!("assets[{i}]"), unsuited, rule));
        }
        let assets = assets.iter().map(|model| model.assets[0].clone()).collect();
        Ok(Self { assets, correlation: Some(correlation), rate_shift: 0.0, volatility_shift: 0.0 })
    }

    /// The same model after a scenario.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] for a move that is not finite, or that leaves a spot at 0 or a volatility below.
    pub fn shifted(&self, scenario: Scenario) -> Result<Self> {
        let mut model = self.clone();
        model.rate_shift += finite("the scenario's rate", scenario.rate)?;
        model.volatility_shift += finite("the scenario's volatility", scenario.volatility)?;
        for asset in &mut model.assets {
            let spot = asset.forward.spot * (1.0 + scenario.spot);
            asset.forward.spot = positive("the spot in the scenario", spot)?;
        }
        if (0..self.assets.len()).any(|asset| model.usual_volatility(asset) < 0.0) {
            let rule = "it must leave no volatility negative";
            return Err(Error::invalid("the scenario's volatility", scenario.volatility, rule));
        }
        Ok(model)
    }

    pub(super) fn curve(&self) -> &ZeroCurve {
        &self.assets[0].forward.curve
    }

    /// The name of an asset's parameter or Greek: `delta`, or with several assets `delta[0]`.
    pub(super) fn name(&self, stem: &str, asset: usize) -> String {
        if self.correlation.is_some() { format!("{stem}[{asset}]") } else { stem.to_owned() }
    }

    pub(super) fn usual_volatility(&self, asset: usize) -> f64 {
        self.assets[asset].dynamics.volatility() + self.volatility_shift
    }

    /// Whether nothing is left to chance.
    pub(super) fn is_still(&self, years: f64) -> bool {
        years == 0.0 || (0..self.assets.len()).all(|asset| self.usual_volatility(asset) == 0.0)
    }

    /// Whether nothing in it is tied to a date, so that a product's dates may move.
    pub(super) fn is_flat(&self) -> bool {
        self.assets.iter().all(|Asset { forward, dynamics }| {
            forward.curve.0.flat().is_some()
                && forward.payments == [None, None]
                && dynamics.lognormal().is_none_or(|curve| curve.0.flat().is_some())
        })
    }

    /// Its numbers, if it is one asset under Black-Scholes.
    pub(super) fn black_scholes(&self) -> Option<BlackScholes> {
        let Asset { forward, dynamics } = &self.assets[0];
        let plain = self.correlation.is_none() && forward.payments == [None, None];
        plain.then_some(BlackScholes {
            spot: forward.spot,
            rate: forward.curve.0.flat()? + self.rate_shift,
            dividend: forward.dividend,
            volatility: dynamics.lognormal()?.0.flat()? + self.volatility_shift,
        })
    }

    /// The normals that a step takes: each asset's shock, and then any factors.
    pub(super) fn normals(&self) -> usize {
        self.assets.len() + self.assets[0].dynamics.factors()
    }
}

impl From<&Model> for Model {
    fn from(model: &Model) -> Self {
        model.clone()
    }
}
