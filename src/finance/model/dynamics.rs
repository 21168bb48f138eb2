//! What a model must say of how a price moves.

use std::fmt::Debug;

use crate::Var;
use crate::finance::VolatilityCurve;
use crate::finance::market::{Inputs, Step};

/// How one asset's price moves about its forward. With a [`Forward`](crate::finance::Forward), which has
/// the spot, rates and dividends, it makes a [`Model`](super::Model) for every product and method.
///
/// Only [`volatility`](Self::volatility) and [`step`](Self::step) are required.
///
/// ```
/// use mithra::Var;
/// use mithra::finance::*;
///
/// /// The volatility rises as the price falls.
/// #[derive(Debug)]
/// struct Cev { volatility: f64, beta: f64 }
///
/// impl Dynamics for Cev {
///     fn volatility(&self) -> f64 { self.volatility }
///
///     fn step(&self, step: &Step<'_>, _: &mut [Var]) -> Move {
///         let lean = (step.price() / 100.0).powf(step.param("beta", self.beta) - 1.0);
///         step.lognormal(step.param("volatility", self.volatility) * lean.min(10.0))
///     }
/// }
///
/// let model = Model::new(Forward::new(100.0, 0.0)?, Cev { volatility: 0.2, beta: 0.5 });
/// let call = European::new(Kind::Call, 100.0, 1.0)?;
/// let found = Pricing::new(model, &call).with_risks().run(1 << 16, &mithra::auto())?;
/// assert!((found.value.mean - 7.97).abs() < 0.2);
/// println!("by beta: {}", found.gradient_by("beta").unwrap()[0]);
/// # Ok::<(), mithra::Error>(())
/// ```
pub trait Dynamics: Debug + Send + Sync + 'static {
    /// About how volatile the asset is, which sizes the bumps of Greeks. It is 0 only if nothing is left
    /// to chance, and then no step is taken but along the forward.
    fn volatility(&self) -> f64;

    /// One time step, which may change the `state`. It must take all its chance from the step's
    /// [normals](Step::normal), and none from the tracer: paths are stored, mirrored and bent by those.
    ///
    /// Greeks are by its [parameters](Inputs::param). Vega is by the one called `volatility`.
    fn step(&self, step: &Step<'_>, state: &mut [Var]) -> Move;

    /// The fewest time steps for a path of `years`. The default is 64 a year, and at least 32. Give 1
    /// if a step of any length is exact.
    fn steps(&self, years: f64) -> u64 {
        (64.0 * years.max(0.5)).ceil() as u64
    }

    /// How many normals a step takes besides the price's own shock.
    fn factors(&self) -> usize {
        0
    }

    /// Today's state besides the price, such as a variance. Early exercise is regressed on it.
    fn start(&self, inputs: &Inputs<'_>) -> Vec<Var> {
        let _ = inputs;
        Vec::new()
    }

    /// For a model whose interest rate moves: the logarithm of what 1 paid `tenor` after `time` is then
    /// worth, over what today's curve makes it. Money is rolled over in such bonds from step to step.
    fn bond(&self, inputs: &Inputs<'_>, state: &[Var], time: Var, tenor: Var) -> Option<Var> {
        let _ = (inputs, state, time, tenor);
        None
    }

    /// The most that `steps` may bias a payoff by, in its standard deviations. For a tolerance, steps
    /// are added until this is within it. The default suits a scheme of the first order, as Euler's is.
    fn bias(&self, years: f64, steps: u64) -> f64 {
        if self.steps(years) > 1 { 0.1 / steps as f64 } else { 0.0 }
    }

    /// The steps for watching a barrier between them, given the usual `steps`, and what that adds to
    /// the [bias](Self::bias).
    fn watching(&self, years: f64, steps: u64) -> (u64, f64) {
        if self.lognormal().is_some() {
            return (steps, 0.0);
        }
        let steps = steps.saturating_mul(128_u64.div_ceil(self.steps(years).max(1)));
        (steps, 0.3 / steps as f64)
    }

    /// How much the variance a year moves with the logarithm of the price. It sharpens the chance that
    /// a barrier was touched within a step.
    fn variance_slope(&self, inputs: &Inputs<'_>) -> Option<Var> {
        let _ = inputs;
        None
    }

    /// Whether a step reads [the price](Step::price). If none does, a barrier's Greeks need one path
    /// and not two.
    fn reads_price(&self) -> bool {
        true
    }

    /// Whether the price's variance is infinite by `years`, or nearly. Calls are then priced by parity.
    fn has_heavy_tail(&self, years: f64) -> bool {
        let _ = years;
        false
    }

    /// Its volatility, if every step is just the [diffusion](Step::diffusion) of that. Products then use
    /// closed forms as controls.
    fn lognormal(&self) -> Option<&VolatilityCurve> {
        None
    }
}

/// One step of the logarithm of a price: `drift + spread * shock`.
///
/// The shock is a standard normal that the model never sees, and so is independent of all else in the
/// step. That is what lets barriers and digitals be smoothed on any model, so put as much of the noise
/// in `spread` as you can.
#[derive(Clone, Copy, Debug)]
pub struct Move {
    /// All but the shock: the [growth](Step::growth), what keeps the price's mean on the forward, and
    /// any noise that the state shares.
    pub drift: Var,
    /// The standard deviation that the shock brings. It must be positive.
    pub spread: Var,
    /// The step's whole variance, jumps aside.
    pub variance: Var,
}
