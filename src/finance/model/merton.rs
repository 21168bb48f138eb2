//! Merton's (1976) jumps, on top of a lognormal diffusion.

use super::{Dynamics, Move};
use crate::finance::rules::{TINY, finite, not_negative};
use crate::finance::{Inputs, Step, VolatilityCurve};
use crate::{Result, Var, math};

/// The most jumps that a step has on average. The chance of none is then still a normal single.
const JUMPS_A_STEP: f64 = 32.0;

/// Jumps that come at random, each adding a normal to the logarithm of the price.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Jumps {
    /// How many come in a year, on average.
    pub intensity: f64,
    /// The mean of that normal.
    pub mean: f64,
    /// Its standard deviation.
    pub stddev: f64,
}

/// A diffusion with jumps, whose drift makes up for them. A step of any length is exact.
///
/// ```
/// use mithra::finance::*;
///
/// let merton = Merton::new(VolatilityCurve::flat(0.2)?, Jumps { intensity: 1.0, mean: -0.1, stddev: 0.15 })?;
/// let (model, call) = (Model::new(Forward::new(100.0, 0.05)?, merton), European::new(Kind::Call, 100.0, 1.0)?);
/// let price = Pricing::new(model, &call).run(1 << 18, &mithra::auto())?.value;
/// assert!((price.mean - 12.761).abs() < 4.0 * price.stderr.unwrap());
/// # Ok::<(), mithra::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Merton {
    diffusion: VolatilityCurve,
    jumps: Jumps,
}

impl Jumps {
    pub(in crate::finance) fn check(self) -> Result<Self> {
        not_negative("intensity", self.intensity)?;
        finite("jump_mean", self.mean)?;
        not_negative("jump_stddev", self.stddev).map(|_| self)
    }
}

impl Merton {
    /// `diffusion` is the volatility between jumps.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`](crate::Error::Invalid) unless all are finite, and only the mean is negative.
    pub fn new(diffusion: VolatilityCurve, jumps: Jumps) -> Result<Self> {
        Ok(Self { diffusion, jumps: jumps.check()? })
    }

    fn parameters(&self, inputs: &Inputs<'_>) -> [Var; 3] {
        let Jumps { intensity, mean, stddev } = self.jumps;
        [("intensity", intensity), ("jump_mean", mean), ("jump_stddev", stddev)]
            .map(|(name, value)| inputs.param(name, value))
    }
}

/// A Poisson count with this `mean`, which is at most about `most`: the thresholds that a normal passes.
/// Those are the same for every path.
fn count(normal: Var, mean: Var, most: f64) -> Var {
    let (mut count, mut chance) = (Var::from(0.0), (-mean).exp());
    let (mut tail, mut largest, mut so_far) = (-(-mean).exp_m1(), math::exp(-most), 0.0);
    while so_far < most || largest > 1e-14 {
        count += Var::from(normal.gt(-tail.clamp(TINY * TINY, 1.0).inverse_normal()));
        so_far += 1.0;
        (chance, largest) = (chance * mean / so_far, largest * most / so_far);
        tail -= chance;
    }
    count
}

impl Dynamics for Merton {
    fn volatility(&self) -> f64 {
        let (Jumps { intensity, mean, stddev }, usual) = (self.jumps, self.diffusion.usual());
        (usual * usual + intensity * (mean * mean + stddev * stddev)).sqrt()
    }

    fn step(&self, step: &Step<'_>, _: &mut [Var]) -> Move {
        let ([intensity, mean, stddev], diffusion) =
            (self.parameters(step), step.diffusion(&self.diffusion));
        let expected = intensity * step.dt();
        // The room is for bumps.
        let jumps = count(step.normal(0), expected, 1.2 * self.jumps.intensity * step.longest());
        let gain = (mean + 0.5 * stddev * stddev).exp_m1();
        Move {
            drift: (diffusion.drift - expected * gain) + jumps * mean,
            spread: (diffusion.variance + jumps * (stddev * stddev)).max(TINY * TINY).sqrt(),
            variance: diffusion.variance,
        }
    }

    fn steps(&self, years: f64) -> u64 {
        (self.jumps.intensity * years / JUMPS_A_STEP).ceil() as u64
    }

    fn factors(&self) -> usize {
        1
    }

    fn start(&self, inputs: &Inputs<'_>) -> Vec<Var> {
        inputs.volatility(&self.diffusion);
        let _ = self.parameters(inputs);
        Vec::new()
    }

    fn bias(&self, _: f64, _: u64) -> f64 {
        0.0
    }

    /// A step with a jump in it is watched as if it had none.
    fn watching(&self, years: f64, steps: u64) -> (u64, f64) {
        let jumps = self.jumps.intensity * years;
        let least = (128.0 * jumps.sqrt()).max(32.0) as u64;
        let steps = steps.saturating_mul(least.div_ceil(self.steps(years).max(1)));
        (steps, 0.3 * jumps / steps as f64)
    }

    fn reads_price(&self) -> bool {
        false
    }
}
