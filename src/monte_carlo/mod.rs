//! The mean of any kernel or closure, with an error bar that can be trusted.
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

mod batches;
mod bridge;
mod bumps;
mod closure;
mod controls;
mod correlation;
mod design;
mod estimate;
mod fields;
mod fixed_run;
mod goal;
mod gradient;
mod integrand;
mod interval;
mod multilevel;
mod risk;
mod samples;
mod sampling;
mod sensitivity;
mod sequence;
mod simulation;
mod totals;

#[cfg(feature = "data")]
pub(crate) use batches::Batches;
pub use bridge::Bridge;
pub use closure::Sample;
pub use correlation::Correlation;
pub use estimate::{Estimate, Field, Statistic, Warning};
pub use fixed_run::FixedRun;
pub use goal::Goal;
pub(crate) use gradient::{Link, Slope};
pub use multilevel::{Level, Multilevel, MultilevelEstimate};
pub(crate) use risk::shares_around;
pub use risk::{TailRisk, tail_risk};
pub use sensitivity::Sensitivity;
pub use sequence::{Sequence, moro};
pub use simulation::Simulation;

use crate::aggregate::{Moments, Summary};
use crate::kernel::Outputs;
use crate::random::Draws;
use crate::{Aggregate, Backend, Cpu, Error, Job, Kernel, Result, Serial, Tracer};
use closure::Closure;
use controls::ZeroMeans;
use design::Design;
use gradient::Wanted;
use integrand::Integrand;
use sampling::Sampling;

/// Paths from here on fit coefficients and rules, and are never those of an estimate.
pub(crate) const FITTING_PATHS: u64 = 1 << 62;

/// How to estimate the mean of each of a kernel's outputs, and of its tallies. The seed and precision are the kernel's.
#[derive(Clone, Debug)]
#[must_use = "it does nothing until it is run"]
pub struct MonteCarlo {
    integrand: Integrand,
    sampling: Sampling,
    replicates: u32,
    controls: bool,
    sensitivities: Vec<Sensitivity>,
    gradient: Wanted,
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
    /// That its estimate will be added to others, and so must keep its [`Batches`].
    pub(crate) batched: bool,
}

impl MonteCarlo {
    /// Plain sampling from Philox, on the very paths that the kernel has in a job.
    pub fn new<V>(integrand: &Kernel<V>) -> Self {
        Self::of(Integrand::Kernel(integrand.clone().into_vector()))
    }

    /// The same for plain Rust, which gets the [`Draws`] of each path under `seed`. It is run once
    /// here, to count its outputs.
    ///
    /// Every method suits it but derivatives and Moro's. A path's dimensions are its normals and uniforms in the
    /// order of drawing, of which the first 1,024 can be quasi-random. Those of another
    /// [site](Draws::site) are only mirrored. A GPU leaves it to the host. Stored work knows it by
    /// its first 64 samples.
    ///
    /// ```
    /// use mithra::monte_carlo::{MonteCarlo, Sequence};
    ///
    /// let method = MonteCarlo::from_fn(7, |draws| {
    ///     let (a, b) = (draws.uniform(), draws.uniform());
    ///     [a.min(b), a.max(b)]
    /// });
    /// let estimate = method.with_sequence(Sequence::Sobol).run(1 << 14, &mithra::auto())?;
    /// assert!((estimate.outputs[1].mean - 2.0 / 3.0).abs() < 1e-3);
    /// # Ok::<(), mithra::Error>(())
    /// ```
    pub fn from_fn<S: Sample>(
        seed: u64,
        path: impl Fn(&mut Draws) -> S + Send + Sync + 'static,
    ) -> Self {
        Self::of(Integrand::Closure(Closure::new(seed, path)))
    }

    fn of(integrand: Integrand) -> Self {
        Self {
            integrand,
            sampling: Sampling::default(),
            replicates: 16,
            controls: false,
            sensitivities: Vec::new(),
            gradient: Wanted::Nothing,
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

    /// Also estimates the first output's derivative by every parameter and by every entry of every
    /// [table](Kernel::tables), in the same pass. See [`Kernel::gradient`].
    ///
    /// ```
    /// use mithra::monte_carlo::MonteCarlo;
    /// use mithra::prelude::*;
    ///
    /// // Its mean is the scale times the sum of the table's squares.
    /// let square = Kernel::trace(|k| {
    ///     let vols = k.table("vols", &[0.1, 0.2, 0.3]);
    ///     k.param("scale", 5.0) * k.repeat(3, Var::from(0.0), |x, step| x + vols.get(step) * k.normal()).powi(2)
    /// })?;
    /// let estimate = MonteCarlo::new(&square).with_gradient().run(100_000, &mithra::auto())?;
    /// let last = estimate.gradient_by("vols").unwrap()[2];
    /// assert!((last.mean - 3.0).abs() < 5.0 * last.stderr.unwrap());
    /// # Ok::<(), mithra::Error>(())
    /// ```
    pub fn with_gradient(self) -> Self {
        Self { gradient: Wanted::Everything, ..self }
    }

    /// The same, by just these parameters and tables.
    pub fn with_gradient_by(self, names: impl IntoIterator<Item: Into<String>>) -> Self {
        Self { gradient: Wanted::Named(names.into_iter().map(Into::into).collect()), ..self }
    }

    /// The same by what the kernel's tables were made from. A slope that is refused is missing.
    pub(crate) fn with_slopes(self, slopes: Vec<Slope>) -> Self {
        Self { gradient: Wanted::IfSmooth(slopes), ..self }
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
        let differentiates =
            !self.sensitivities.is_empty() || !matches!(self.gradient, Wanted::Nothing);
        let movable = self.known.movable.clone().filter(|_| differentiates).map(Integrand::Kernel);
        let given = movable.as_ref().unwrap_or(&self.integrand);
        self.sampling.check(given)?;
        let controlled = self.controls && given.outputs() > 1;
        let controls =
            (controlled && !self.known.zero_means).then(|| ZeroMeans::new(given, &self.sampling));
        let mut integrand = if controlled {
            controls::apply(given, &self.sampling, backend)?
        } else {
            given.clone()
        };

        let (mut labels, mut missing, mut forward) = (Vec::new(), Vec::new(), None);
        if let (Some(given), Integrand::Kernel(kernel)) = (given.as_kernel(), &mut integrand) {
            labels = sensitivity::labels(given, &self.sensitivities)?;
            let sized = bumps::size(given, &self.sensitivities, backend)?.unwrap_or_else(|| {
                // A derivative that is taken path by path is then that of one side, by chance.
                let reason = "the value has a kink or a jump at these very numbers, like that of an \
                              option at the money with no time or no volatility left";
                missing = Vec::from_iter(labels.drain(..).map(|label| (label, reason.to_owned())));
                Vec::new()
            });
            forward = (sized.len() > sensitivity::FEW)
                .then(|| (kernel.clone(), sized.clone(), self.sampling.clone()));
            *kernel = sensitivity::apply(kernel.clone(), &sized, sensitivity::FEW)?;
        } else if differentiates {
            let rule = "only a kernel has parameters to take a derivative by";
            return Err(Error::invalid("the integrand", "a closure", rule));
        }
        let mut design =
            Design::new(&integrand, &self.sampling, self.replicates, labels, self.known.batched)?;
        if let Some(given) = given.as_kernel() {
            design.slopes = self.gradient.apply(given, &mut design.samples, &mut missing)?;
        }
        (design.missing, design.forward) = (missing, forward);
        (design.controls, design.bias) = (controls.transpose()?, self.known.bias);
        design.heavy = self.known.heavy;
        design.test_controls(0, backend)?;
        Ok(design)
    }
}

/// Aggregates paths that no estimate uses.
fn pilot<A: Aggregate<Vec<f64>>>(
    integrand: &Integrand,
    paths: u64,
    aggregate: A,
    backend: &dyn Backend,
) -> Result<A::Output> {
    let job = Job::over(FITTING_PATHS..FITTING_PATHS + paths).apply(integrand).aggregate(aggregate);
    job.run(backend).map_err(explain)
}

/// Those of a few numbers, some of which may be missing.
fn moments(numbers: Vec<Option<f64>>) -> Result<Summary> {
    Job::over(&numbers).flat_map(|&number| number).aggregate(Moments).run(&Serial)
}

/// A job can filter out a NaN, and an estimate cannot.
fn explain(mut error: Error) -> Error {
    if let Error::NonFinite { cure, .. } = &mut error
        && cure.contains(".filter")
    {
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
