//! Hull and White's (1990) short rate, fitted to today's curve.

use super::{Dynamics, Model, Move};
use crate::finance::rules::{TINY, not_negative};
use crate::finance::{Forward, Inputs, Step, ZeroCurve};
use crate::{Result, Var};

/// Formulas divide by the mean reversion. This is near enough to 0, and still keeps its slope's digits.
const LEAST: f64 = 1e-8;

/// The short rate dr = (θ(t) − a r) dt + σ dW, for a [`Swap`](crate::finance::Swap) or a
/// [`Swaption`](crate::finance::Swaption). A step of any length is exact. Vega is by σ.
///
/// Its one state is the short rate less today's forward rate for that time. Its asset is money in the
/// bank.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct HullWhite {
    mean_reversion: f64,
    sigma: f64,
}

impl HullWhite {
    /// `sigma` is in units of the rate: 0.01 is 100 basis points a year.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`](crate::Error::Invalid) unless both are finite and not negative.
    pub fn new(mean_reversion: f64, sigma: f64) -> Result<Self> {
        let mean_reversion = not_negative("mean_reversion", mean_reversion)?.max(LEAST);
        Ok(Self { mean_reversion, sigma: not_negative("sigma", sigma)? })
    }

    /// The model that gives back `curve`.
    pub fn on(self, curve: ZeroCurve) -> Model {
        Model::new(Forward::on(1.0, curve).expect("the spot is positive"), self)
    }

    fn parameters(&self, inputs: &Inputs<'_>) -> [Var; 2] {
        [
            inputs.param("mean_reversion", self.mean_reversion),
            inputs.param("volatility", self.sigma),
        ]
    }
}

/// The integral of e^(−`speed` u) from 0 to `years`.
fn decayed(speed: Var, years: Var) -> Var {
    -(-speed * years).exp_m1() / speed
}

impl Dynamics for HullWhite {
    fn volatility(&self) -> f64 {
        self.sigma
    }

    /// Under the measure of the bond for the step's end, the state's mean there is the forward rate.
    fn step(&self, step: &Step<'_>, state: &mut [Var]) -> Move {
        let ([a, sigma], dt) = (self.parameters(step), step.dt());
        let forward = state[0] + decayed(a, dt) * sigma * sigma * decayed(2.0 * a, step.time());
        state[0] = (-a * dt).exp() * forward + sigma * decayed(2.0 * a, dt).sqrt() * step.normal(0);
        Move { drift: step.growth(), spread: TINY.into(), variance: 0.0.into() }
    }

    fn factors(&self) -> usize {
        1
    }

    fn start(&self, inputs: &Inputs<'_>) -> Vec<Var> {
        let _ = self.parameters(inputs);
        vec![0.0.into()]
    }

    fn bond(&self, inputs: &Inputs<'_>, state: &[Var], time: Var, tenor: Var) -> Option<Var> {
        let [a, sigma] = self.parameters(inputs);
        let (duration, variance) = (decayed(a, tenor), sigma * sigma * decayed(2.0 * a, time));
        Some(-duration * state[0] - 0.5 * duration * duration * variance)
    }

    fn steps(&self, _: f64) -> u64 {
        1
    }

    fn reads_price(&self) -> bool {
        false
    }
}
