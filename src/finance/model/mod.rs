//! How prices move.

mod black_scholes;
mod heston;
mod multi_asset;

use super::formula::TINY;
use crate::monte_carlo::Correlation;
use crate::{Error, Result, Tracer, Var};
pub use black_scholes::BlackScholes;
pub use heston::{Heston, Variance};
pub use multi_asset::MultiAsset;

/// Any model: [`BlackScholes`], [`MultiAsset`] and [`Heston`] each convert into it.
#[derive(Clone, Debug, PartialEq)]
pub struct Model {
    pub(super) rate: f64,
    pub(super) assets: Vec<Asset>,
    pub(super) motion: Motion,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Asset {
    pub(super) spot: f64,
    pub(super) dividend: f64,
    /// Today's, if it moves.
    pub(super) volatility: f64,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Motion {
    Lognormal,
    Correlated(Correlation),
    Heston(Heston),
}

/// An [`Asset`] as a kernel's parameters.
#[derive(Clone, Copy, Debug)]
pub(super) struct Terms {
    pub(super) spot: Var,
    pub(super) rate: Var,
    pub(super) dividend: Var,
    pub(super) volatility: Var,
}

/// One step of an asset's logarithm: `drift + spread * shock`. Given all else in the step, the
/// first asset's shock is a standard normal.
#[derive(Clone, Copy, Debug)]
pub(super) struct Move {
    pub(super) drift: Var,
    pub(super) spread: Var,
    pub(super) shock: Var,
    /// The step's whole variance.
    pub(super) variance: Var,
}

impl Model {
    /// The name of an asset's parameter or Greek: `delta`, or with several assets `delta[0]`.
    pub(super) fn name(&self, stem: &str, asset: usize) -> String {
        if let Motion::Correlated(_) = self.motion {
            format!("{stem}[{asset}]")
        } else {
            stem.to_owned()
        }
    }

    /// Refuses a name under `model.` that it lacks, which would be a parameter that nothing moves.
    pub(super) fn check_name(&self, full: &str) -> Result<()> {
        let Some(name) = full.strip_prefix("model.") else { return Ok(()) };
        let (stem, place) =
            name.split_once('[').map_or((name, None), |(stem, rest)| (stem, Some(rest)));
        let asset = place.and_then(|rest| rest.strip_suffix(']')?.parse::<usize>().ok());
        let known = match (stem, &self.motion) {
            ("spot" | "dividend" | "volatility", Motion::Correlated(_)) => {
                asset.is_some_and(|asset| asset < self.assets.len())
            }
            ("spot" | "dividend" | "volatility" | "rate" | "elapsed", _)
            | ("kappa" | "theta" | "xi" | "rho", Motion::Heston(_)) => place.is_none(),
            _ => false,
        };
        let rule = "the model has no such parameter: it has rate, elapsed, spot, dividend and volatility \
                    (as spot[0] and so on with several assets), and under Heston kappa, theta, xi and rho";
        known
            .then_some(())
            .ok_or_else(|| Error::invalid("parameter", format_args!("{full:?}"), rule))
    }

    pub(super) fn terms(&self, k: &Tracer) -> Vec<Terms> {
        let terms = |(i, asset): (usize, &Asset)| Terms {
            spot: k.param(&self.name("model.spot", i), asset.spot),
            rate: k.param("model.rate", self.rate),
            dividend: k.param(&self.name("model.dividend", i), asset.dividend),
            volatility: k.param(&self.name("model.volatility", i), asset.volatility),
        };
        self.assets.iter().enumerate().map(terms).collect()
    }

    /// The volatility that an asset usually has.
    pub(super) fn usual_volatility(&self, asset: usize) -> f64 {
        match &self.motion {
            Motion::Heston(heston) => heston.usual_volatility(),
            _ => self.assets[asset].volatility,
        }
    }

    /// Whether nothing is left to chance.
    pub(super) fn is_still(&self, years: f64) -> bool {
        years == 0.0 || (0..self.assets.len()).all(|asset| self.usual_volatility(asset) == 0.0)
    }

    /// Heston's model, if this is one that must be stepped through.
    pub(super) fn heston(&self, years: f64) -> Option<&Heston> {
        match &self.motion {
            Motion::Heston(heston) if !self.is_still(years) => Some(heston),
            _ => None,
        }
    }

    /// The normals that a step takes.
    pub(super) fn factors(&self) -> usize {
        self.assets.len() + usize::from(matches!(self.motion, Motion::Heston(_)))
    }

    /// Each asset's move over `dt`. Only Heston's model has a `variance` to move too.
    pub(super) fn step(
        &self,
        k: &Tracer,
        terms: &[Terms],
        variance: &mut Var,
        dt: Var,
        normals: &[Var],
    ) -> Vec<Move> {
        let shocks = match &self.motion {
            Motion::Lognormal => normals.to_vec(),
            Motion::Correlated(correlation) => correlation.mix(k, "model.correlation", normals),
            Motion::Heston(heston) => {
                return vec![heston.step(k, &terms[0], variance, dt, normals)];
            }
        };
        let step = |(terms, shock): (&Terms, Var)| {
            let variance = terms.volatility * terms.volatility * dt;
            Move {
                drift: terms.growth(dt) - 0.5 * variance,
                spread: terms.volatility * dt.sqrt(),
                shock,
                variance,
            }
        };
        terms.iter().zip(shocks).map(step).collect()
    }
}

impl Terms {
    /// The logarithm of the forward price over the spot.
    pub(super) fn growth(&self, years: Var) -> Var {
        (self.rate - self.dividend) * years
    }

    /// The move when nothing is left to chance. It takes no square root, whose slope at 0 is infinite.
    pub(super) fn still_move(&self, dt: Var) -> Move {
        Move {
            drift: self.growth(dt),
            spread: TINY.into(),
            shock: 0.0.into(),
            variance: 0.0.into(),
        }
    }
}
