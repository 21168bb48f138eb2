//! The mean of any kernel, with an error bar that can be trusted.
//!
//! [`MonteCarlo`] takes an integrand that calls `normal()` and `uniform()`, and rewrites it for the
//! method that you choose. The result is a kernel too, so every backend gives the same bits.
//!
//! ```
//! use mithra::monte_carlo::{Goal, MonteCarlo, Sensitivity, Sequence};
//! use mithra::prelude::*;
//!
//! // E[e^(sZ)] is e^(s²/2).
//! let integrand = Kernel::trace(|k| (k.param("s", 0.5) * k.normal()).exp())?;
//! let estimate = MonteCarlo::new(&integrand)
//!     .with_sequence(Sequence::Sobol)
//!     .with_sensitivity(Sensitivity::to("s"))
//!     .run(Goal::absolute(1e-4), &mithra::auto())?;
//!
//! assert!((estimate.value.mean - 0.125_f64.exp()).abs() < 2e-4);
//! assert!((estimate.sensitivity("s").unwrap().mean - 0.5 * 0.125_f64.exp()).abs() < 1e-3);
//! println!("{estimate}");
//! # Ok::<(), mithra::Error>(())
//! ```

mod bridge;
mod bumps;
mod controls;
mod correlation;
mod design;
mod estimate;
mod fixed_run;
mod goal;
mod interval;
mod risk;
mod sampling;
mod sensitivity;
mod sequence;
mod simulation;
mod tally;

pub use bridge::Bridge;
pub use correlation::Correlation;
pub use estimate::{Estimate, Statistic, Warning};
pub use fixed_run::FixedRun;
pub use goal::Goal;
pub use risk::{TailRisk, tail_risk};
pub use sensitivity::Sensitivity;
pub use sequence::{Sequence, moro};
pub use simulation::Simulation;

use crate::kernel::Outputs;
use crate::{Aggregate, Backend, Cpu, Error, Job, Kernel, Result, Tracer};
use controls::ZeroMeans;
use design::Design;
use sampling::Sampling;

/// Paths from here on fit coefficients and rules, and are never those of an estimate.
pub(crate) const FITTING_PATHS: u64 = 1 << 62;

/// How to estimate the mean of a kernel's first output. The seed and precision are the kernel's.
#[derive(Clone, Debug)]
#[must_use = "it does nothing until it is run"]
pub struct MonteCarlo {
    integrand: Kernel<Vec<f64>>,
    sampling: Sampling,
    replicates: u32,
    controls: bool,
    sensitivities: Vec<Sensitivity>,
    known: Known,
}

/// What the maker of an integrand knows of it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Known {
    /// That the means of its controls are zero, so that they need no test.
    pub(crate) zero_means: bool,
    /// The most that its mean may be off by, in standard deviations of a path.
    pub(crate) bias: f64,
    /// A form with the same values that stays right as its parameters move, if it does not itself.
    pub(crate) movable: Option<Kernel<Vec<f64>>>,
    /// That its variance is infinite, or nearly so, however tame a sample may look.
    pub(crate) heavy: bool,
}

impl MonteCarlo {
    /// Plain sampling from Philox, on the very paths that the kernel has in a job.
    pub fn new<V>(integrand: &Kernel<V>) -> Self {
        Self {
            integrand: integrand.clone().into_vector(),
            sampling: Sampling::default(),
            replicates: 16,
            controls: false,
            sensitivities: Vec::new(),
            known: Known::default(),
        }
    }

    pub(crate) fn knowing(self, known: Known) -> Self {
        Self { known, ..self }
    }

    /// Where the draws come from. A path's n-th draw is dimension n of a quasi-random point, so
    /// draw what matters most first: see [`Bridge`].
    pub fn with_sequence(mut self, sequence: Sequence) -> Self {
        self.sampling.sequence = sequence;
        self
    }

    /// How many scrambles of a quasi-random sequence share the paths: 16, the default, to 4,096.
    /// The scatter of their means gives the error bar.
    pub fn with_replicates(self, replicates: u32) -> Self {
        Self { replicates, ..self }
    }

    /// Takes a quasi-random sequence as it is, origin and all. The estimate then has no error bar.
    pub fn unscrambled(mut self) -> Self {
        self.sampling.unscrambled = true;
        self
    }

    /// Makes normals from quasi-random points with [`moro`], and not the exact inverse.
    pub fn with_moro(mut self) -> Self {
        self.sampling.moro = true;
        self
    }

    /// Pairs each path with its mirror image: −z for each normal, and 1 − u for each uniform. A pair
    /// counts as two paths, and as one sample of the error.
    pub fn antithetic(mut self) -> Self {
        self.sampling.antithetic = true;
        self
    }

    /// Takes the kernel's other outputs as control variates, each with a true mean of zero. Their
    /// coefficients are fitted on 2,048 paths of their own, so they add no bias.
    ///
    /// A run fails, and names the output, if further paths show that a mean is not zero.
    pub fn with_controls(self) -> Self {
        Self { controls: true, ..self }
    }

    /// Adds `shift[n]` to a path's n-th draw, if that is a normal, and weights the path to make up
    /// for it. Shift toward a rare event to sample it often.
    pub fn with_shift(mut self, shift: impl Into<Vec<f64>>) -> Self {
        self.sampling.shift = shift.into();
        self
    }

    /// Also estimates a derivative, in the same pass.
    pub fn with_sensitivity(mut self, sensitivity: Sensitivity) -> Self {
        self.sensitivities.push(sensitivity);
        self
    }

    /// Runs to a goal, such as a number of paths.
    ///
    /// # Errors
    ///
    /// Those of [`start`](Self::start) and of [`Simulation::run`].
    pub fn run(&self, goal: impl Into<Goal>, backend: &dyn Backend) -> Result<Estimate> {
        self.start(backend)?.run(goal, backend)
    }

    /// A run with no paths yet, which can be watched, cancelled and extended. `backend` runs
    /// the pilots of any controls and Greeks.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] for settings that break a rule or do not go together, two sensitivities
    /// with one label, or a control whose mean is not zero, and
    /// [`Error::Discontinuous`] for a sensitivity that needs a bump.
    pub fn start(&self, backend: &dyn Backend) -> Result<Simulation<'static>> {
        self.design(backend).map(Simulation::new)
    }

    /// A run of `paths` that can be cut into shards. It gives what [`run`](Self::run) does.
    ///
    /// ```
    /// use mithra::cluster::Program;
    /// use mithra::monte_carlo::MonteCarlo;
    /// use mithra::prelude::*;
    ///
    /// let method = MonteCarlo::new(&Kernel::trace(|k| k.normal().exp())?).antithetic();
    /// let program = Program::new("lognormal", |&paths: &u64| method.fixed_run(paths));
    ///
    /// let (mut plan, mut shards) = (Vec::new(), Vec::new());
    /// program.plan(&100_000, 4, 1, &mut plan)?;
    /// program.map(&plan[..], &mut shards, &mithra::auto(), |_| {})?;
    /// assert_eq!(program.reduce(&shards[..])?.output, method.run(100_000, &Serial)?);
    /// # Ok::<(), mithra::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Those of [`start`](Self::start) and of [`Goal::check`].
    pub fn fixed_run(&self, paths: u64) -> Result<FixedRun> {
        let (goal, core) = (Goal::paths(paths).check()?, Cpu::new()?.with_threads(1)?);
        let mut design = self.design(&core)?;
        let samples = goal.paths.div_ceil(design.paths_in_sample);
        design.test_controls(samples, &core)?;
        Ok(FixedRun { samples, design })
    }

    fn design(&self, backend: &dyn Backend) -> Result<Design> {
        if !(16..=4096).contains(&self.replicates) {
            return Err(Error::invalid(
                "replicates",
                self.replicates,
                "it must be from 16 to 4096",
            ));
        }
        let movable = self.known.movable.as_ref().filter(|_| !self.sensitivities.is_empty());
        let integrand = movable.unwrap_or(&self.integrand);
        self.sampling.check(integrand)?;
        let (kernel, controls) = match (self.controls, integrand.outputs()) {
            (_, 1) => (integrand.clone(), None),
            (true, _) => (
                controls::apply(integrand, &self.sampling, backend)?,
                (!self.known.zero_means).then(|| ZeroMeans::new(integrand, &self.sampling)),
            ),
            (false, outputs) => {
                let rule = "it must be 1: estimate each in a run of its own, or all in a job with \
                            `Each(Moments)`; `with_controls()` is only for outputs whose true mean is 0";
                return Err(Error::invalid("the integrand's number of outputs", outputs, rule));
            }
        };
        let (mut labels, mut missing) =
            (sensitivity::labels(integrand, &self.sensitivities)?, Vec::new());
        let sized = bumps::size(integrand, &self.sensitivities, backend)?.unwrap_or_else(|| {
            // A derivative that is taken path by path is then that of one side, by chance.
            let reason = "the value has a kink or a jump at these very numbers, like that of an \
                          option at the money with no time or no volatility left";
            missing.extend(labels.drain(..).map(|label| (label, reason.to_owned())));
            Vec::new()
        });
        let kernel = sensitivity::apply(kernel, &sized)?;
        let mut design = Design::new(&kernel, &self.sampling, self.replicates, labels)?;
        (design.missing, design.controls, design.bias) =
            (missing, controls.transpose()?, self.known.bias);
        design.heavy = self.known.heavy;
        design.test_controls(0, backend)?;
        Ok(design)
    }
}

/// Aggregates paths that no estimate uses.
fn pilot<A: Aggregate<Vec<f64>>>(
    kernel: &Kernel<Vec<f64>>,
    paths: u64,
    aggregate: A,
    backend: &dyn Backend,
) -> Result<A::Output> {
    let job = Job::over(FITTING_PATHS..FITTING_PATHS + paths).apply(kernel).aggregate(aggregate);
    job.run(backend).map_err(explain)
}

/// A job can filter out a NaN, and an estimate cannot.
fn explain(mut error: Error) -> Error {
    if let Error::NonFinite { cure, .. } = &mut error {
        *cure = "keep what `ln` and `sqrt` take in range with `max`, or give such paths a value, as \
                 `x.is_nan().select(0.0, x)` does";
    }
    error
}

/// Traces a kernel with the seed and precision of `like`.
fn trace_like<V, O: Outputs>(
    like: &Kernel<V>,
    body: impl FnOnce(&Tracer) -> O,
) -> Result<Kernel<O::Value>> {
    Ok(Kernel::trace(body)?.with_seed(like.seed()).with_precision(like.precision()))
}
