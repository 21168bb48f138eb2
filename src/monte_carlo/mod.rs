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
mod controls;
mod correlation;
mod design;
mod estimate;
mod fixed_run;
mod goal;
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
use crate::{Backend, Error, Kernel, Result, Serial, Tracer};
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
        }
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

    /// Takes the kernel's other outputs as control variates, **each with a true mean of zero**.
    /// Their coefficients are fitted on 2,048 paths of their own, so they add no bias.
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

    /// A run with no paths yet, which can be watched, cancelled and extended. `backend` fits the
    /// controls, if there are any.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] for settings that break a rule or do not go together, and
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
        let (goal, design) = (Goal::paths(paths).check()?, self.design(&Serial)?);
        Ok(FixedRun { samples: goal.paths.div_ceil(design.paths_in_sample), design })
    }

    fn design(&self, backend: &dyn Backend) -> Result<Design> {
        if !(16..=4096).contains(&self.replicates) {
            return Err(Error::invalid(
                "replicates",
                self.replicates,
                "it must be from 16 to 4096",
            ));
        }
        self.sampling.check(&self.integrand)?;
        let kernel = match (self.controls, self.integrand.outputs()) {
            (_, 1) => self.integrand.clone(),
            (true, _) => controls::apply(&self.integrand, &self.sampling, backend)?,
            (false, outputs) => {
                let rule = "it must be 1, unless the others are `with_controls()`";
                return Err(Error::invalid("the integrand's number of outputs", outputs, rule));
            }
        };
        let kernel = sensitivity::apply(kernel, &self.sensitivities)?;
        let labels = self.sensitivities.iter().map(Sensitivity::label).collect();
        Design::new(&kernel, &self.sampling, self.replicates, labels)
    }
}

/// Traces a kernel with the seed and precision of `like`.
fn trace_like<V, O: Outputs>(
    like: &Kernel<V>,
    body: impl FnOnce(&Tracer) -> O,
) -> Result<Kernel<O::Value>> {
    Ok(Kernel::trace(body)?.with_seed(like.seed()).with_precision(like.precision()))
}
