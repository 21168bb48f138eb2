//! For each Greek, the most exact method that the payoff allows.

use super::Model;
use super::market::{Findings, TODAY};
use crate::Kernel;
use crate::monte_carlo::{Sensitivity, Slope};

// The largest bumps, as shares of the scale on which a price usually bends. Each biases its Greek by
// about a sixth of its square, and a smaller one is noisier. A pilot shrinks those that need it.
const OF_PATHWISE: f64 = 0.02;
const FIRST: f64 = 0.05;
const SECOND: f64 = 0.15;
/// A price may go with the rate itself, and so bend over a usual rate.
const RATE_SCALE: f64 = 0.03;
/// The scale in a model that leaves nothing to chance.
const STILL_SCALE: f64 = 0.1;

/// A traced product, whose path spans `years`.
pub(super) struct Traced<'a> {
    pub(super) kernel: &'a Kernel<Vec<f64>>,
    pub(super) model: &'a Model,
    pub(super) found: &'a Findings,
    pub(super) years: f64,
}

fn or_still(scale: f64) -> f64 {
    if scale > 0.0 { scale } else { STILL_SCALE }
}

impl Traced<'_> {
    /// `None` if the model has no such parameter.
    fn first(
        &self,
        label: String,
        parameter: &str,
        bump: f64,
        magnitude: f64,
    ) -> Option<Sensitivity> {
        let pathwise = Sensitivity::to(self.kernel.full_name(parameter).ok()?).labelled(label);
        Some(match self.kernel.derivatives(&[parameter]) {
            Ok(_) => pathwise,
            Err(_) => pathwise.bumped_at_most(bump, magnitude),
        })
    }

    /// An asset that hardly moves is blurred by the others.
    fn volatility(&self, asset: usize) -> f64 {
        let all = (0..self.model.assets.len()).map(|i| self.model.usual_volatility(i));
        or_still(self.model.usual_volatility(asset).max(0.1 * all.fold(0.0, f64::max))).max(1e-3)
    }

    fn root_years(&self) -> f64 {
        or_still(self.years.sqrt()).max(1e-3)
    }

    /// Each delta, and then each gamma. `room` is how far a spot can move before the payoff takes another
    /// form.
    pub(super) fn by_spots(&self, room: f64) -> Vec<Sensitivity> {
        let (mut deltas, mut gammas) = (Vec::new(), Vec::new());
        for (i, asset) in self.model.assets.iter().enumerate() {
            let (spot, name) = (asset.forward.spot, |stem| self.model.name(stem, i));
            let (parameter, spread) =
                (name("model.spot"), (self.volatility(i) * self.root_years()).min(1.0));
            let bump = |share: f64| (share * spot * spread).min(0.5 * room);
            let delta = Sensitivity::to(&parameter).labelled(name("delta"));
            let gamma = Sensitivity::to(&parameter).second().labelled(name("gamma"));
            let (delta, gamma) = match self.kernel.derivatives(&[&parameter]) {
                Ok(slope) if slope.derivatives(&[&parameter]).is_ok() => (delta, gamma),
                Ok(_) => (delta, gamma.bumped_at_most(bump(OF_PATHWISE), spot)),
                Err(_) => (
                    delta.bumped_at_most(bump(FIRST), spot),
                    gamma.bumped_at_most(bump(SECOND), spot),
                ),
            };
            deltas.push(delta);
            gammas.push(gamma);
        }
        [deltas, gammas].concat()
    }

    /// Each vega, theta and rho, as far as the model and the dates have them.
    pub(super) fn others(&self) -> Vec<Sensitivity> {
        let vegas = (0..self.model.assets.len()).map(|i| {
            let (name, volatility) = (|stem| self.model.name(stem, i), self.volatility(i));
            self.first(name("vega"), &name("model.volatility"), FIRST * volatility, volatility)
        });
        let time = if self.years > 0.0 { self.years } else { STILL_SCALE * STILL_SCALE };
        let first_step = self.found.first_step.get().unwrap_or(f64::INFINITY);
        let theta = (first_step > TODAY).then(|| {
            self.first("theta".into(), "model.elapsed", (FIRST * time).min(0.5 * first_step), time)
        });
        let rate = (self.volatility(0) / self.root_years()).min(1.0 / self.years).min(RATE_SCALE);
        let rho = self.first("rho".into(), "model.rate", FIRST * rate, RATE_SCALE);
        vegas.chain([theta.flatten(), rho]).flatten().collect()
    }

    /// By each of the model's numbers but its spots.
    pub(super) fn risks(&self) -> Vec<Slope> {
        let mut slopes = self.found.slopes.take();
        for name in self.found.declared.borrow().iter() {
            let label = &name["model.".len()..];
            let stem = label.split('[').next().unwrap_or(label);
            if !["spot", "elapsed"].contains(&stem)
                && slopes.iter().all(|slope| slope.label != label)
            {
                slopes.push(Slope::direct(label, name, 1));
            }
        }
        slopes.sort_by(|a, b| a.label.cmp(&b.label));
        slopes
    }
}
