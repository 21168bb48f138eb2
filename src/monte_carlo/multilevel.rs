//! Multilevel Monte Carlo, after Giles (2008).

use std::fmt;
use std::time::{Duration, Instant};

use super::design::scramble;
use super::{Estimate, Goal, MonteCarlo, Simulation, Statistic, Warning};
use crate::job::Cancel;
use crate::{Backend, Error, Kernel, Result, math};

/// The bias is judged by the last levels, so a run starts with this many.
const FIRST_LEVELS: usize = 3;
const FIRST_PATHS: u64 = 1 << 12;
/// A finer level is added while the bias is over this share of the tolerance.
const BIAS_SHARE: f64 = 0.35;
/// A level's paths grow by no more than this at a time, so that an early variance wastes little.
const GROWTH: u64 = 64;

/// Estimates the limit of a scheme as its steps shrink, with most of its paths on coarse ones.
///
/// `levels(0)` is a kernel for the coarsest scheme. `levels(l)` is one for scheme `l` less scheme
/// `l − 1`, both on the same draws, so that their difference is small. Each level should have at
/// least twice the steps of the one before. Levels draw independently, under their kernels' seeds.
///
/// ```
/// use mithra::monte_carlo::{Goal, Multilevel};
/// use mithra::prelude::*;
///
/// // Euler's scheme for dS = S (dt + 0.2 dW), whose mean at time 1 is e.
/// let level = |level: u32| {
///     Kernel::trace(|k| {
///         let (dt, one) = (0.5_f64.powi(level as i32), Var::from(1.0));
///         let step = |s: Var, dt: f64, dw: Var| s * (1.0 + dt + 0.2 * dw);
///         let dw = || dt.sqrt() * k.normal();
///         if level == 0 {
///             return step(one, dt, dw());
///         }
///         let (fine, coarse) = k.repeat(1 << (level - 1), (one, one), |(fine, coarse), _| {
///             let (first, second) = (dw(), dw());
///             (step(step(fine, dt, first), dt, second), step(coarse, 2.0 * dt, first + second))
///         });
///         fine - coarse
///     })
/// };
/// let estimate = Multilevel::new(level).run(Goal::absolute(0.005), &mithra::auto())?;
/// assert!((estimate.value.mean - std::f64::consts::E).abs() < 0.005);
/// println!("{estimate}");
/// # Ok::<(), mithra::Error>(())
/// ```
#[must_use = "it does nothing until it is run"]
pub struct Multilevel<'a> {
    levels: Box<dyn Fn(u32) -> Result<Kernel> + 'a>,
    finest: u32,
    cancel: Option<Cancel>,
}

/// One level's part in a [`MultilevelEstimate`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Level {
    /// The mean of its kernel.
    pub value: Statistic,
    /// The standard deviation of one path.
    pub stddev: f64,
    /// Its paths.
    pub paths: u64,
    /// The [cost](Kernel::cost) of each.
    pub cost: u64,
}

/// What a [`Multilevel`] run gives. Its `Display` is a few lines for people.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct MultilevelEstimate {
    /// The mean of the finest scheme that was run, with its error bar.
    pub value: Statistic,
    /// About how far that mean is from the limit. The tolerance bounds this plus the half-width.
    pub bias: f64,
    /// The coarsest comes first.
    pub levels: Vec<Level>,
    /// Reasons to doubt it.
    pub warnings: Vec<Warning>,
    /// How long it took.
    pub elapsed: Duration,
}

/// A level while it runs.
struct Running {
    simulation: Simulation<'static>,
    estimate: Estimate,
    cost: u64,
}

impl<'a> Multilevel<'a> {
    /// From the kernel of each level.
    pub fn new(levels: impl Fn(u32) -> Result<Kernel> + 'a) -> Self {
        Self { levels: Box::new(levels), finest: 16, cancel: None }
    }

    /// Asks for no level past this one, which must be at least 2. It is 16 by default.
    pub fn up_to(self, finest: u32) -> Self {
        Self { finest, ..self }
    }

    /// Stops a run when `cancel` is set. It then gives the estimate so far, with a warning.
    pub fn cancelled_by(self, cancel: &Cancel) -> Self {
        Self { cancel: Some(cancel.clone()), ..self }
    }

    /// Adds paths and levels until the 95% interval and the bias together are within the goal's
    /// tolerance. The goal's cap is on the paths of each level. Every backend gives the same bits.
    ///
    /// # Errors
    ///
    /// Those of the levels and of [`MonteCarlo::run`], and [`Error::Invalid`] for a goal that has no
    /// tolerance.
    pub fn run(&self, goal: Goal, backend: &dyn Backend) -> Result<MultilevelEstimate> {
        let (started, goal) = (Instant::now(), goal.check()?);
        if goal.tolerance.is_none() || goal.paths < FIRST_PATHS {
            let rule =
                format!("it must be a tolerance, with a cap of at least {FIRST_PATHS} paths");
            return Err(Error::invalid(
                "a multilevel run's goal",
                format_args!("{} paths", goal.paths),
                rule,
            ));
        }
        if (self.finest as usize) < FIRST_LEVELS - 1 {
            return Err(Error::invalid("the finest level", self.finest, "it must be at least 2"));
        }
        let mut levels = (0..FIRST_LEVELS)
            .map(|level| self.start(level, backend))
            .collect::<Result<Vec<_>>>()?;
        loop {
            let mut estimate = summary(&levels, started);
            let tolerance = goal.bound(estimate.value.mean).expect("there is one");
            let room = tolerance - estimate.bias.min(BIAS_SHARE * tolerance);
            let wanted =
                Vec::from_iter(allocation(&levels, room).map(|paths| paths.min(goal.paths)));
            let is_short = |(level, paths): &(&mut Running, &u64)| **paths > level.estimate.paths;
            let is_precise = estimate.value.half_width().is_some_and(|half| half <= room)
                && estimate.warnings.is_empty();

            if self.cancel.as_ref().is_some_and(Cancel::is_cancelled) {
                estimate.warnings.push(Warning::Interrupted);
            } else if !is_precise && levels.iter_mut().zip(&wanted).any(|pair| is_short(&pair)) {
                for (level, &paths) in levels.iter_mut().zip(&wanted).filter(is_short) {
                    level.estimate = level.simulation.run(paths, backend)?;
                }
                continue;
            } else if !is_precise {
                estimate.warnings.push(Warning::ToleranceMissed);
            } else if estimate.bias > BIAS_SHARE * tolerance && levels.len() <= self.finest as usize
            {
                levels.push(self.start(levels.len(), backend)?);
                continue;
            } else if estimate
                .value
                .half_width()
                .is_some_and(|half| half + estimate.bias > tolerance)
            {
                estimate.warnings.push(Warning::BiasRemains);
            }
            return Ok(estimate);
        }
    }

    fn start(&self, level: usize, backend: &dyn Backend) -> Result<Running> {
        let kernel = (self.levels)(level as u32)?;
        let (seed, cost) = (scramble(kernel.seed(), level as u64), kernel.cost());
        let mut simulation = MonteCarlo::new(&kernel.with_seed(seed)).start(backend)?;
        let estimate = simulation.run(FIRST_PATHS, backend)?;
        if let Some(cancel) = &self.cancel {
            simulation = simulation.cancelled_by(cancel);
        }
        Ok(Running { simulation, estimate, cost })
    }
}

impl Running {
    fn stddev(&self) -> f64 {
        self.estimate.stddev.unwrap_or(0.0)
    }

    /// Any reason to doubt its error bar. A fine level may well be 0 on every path, if the scheme is
    /// exact, but not where the one `before` it was not.
    fn doubt(&self, before: Option<&Self>) -> Option<Warning> {
        let is_exact = self.stddev() == 0.0
            && before.is_some_and(|before| {
                before.stddev() == 0.0 || self.estimate.paths >= before.estimate.paths
            });
        self.estimate
            .warnings
            .iter()
            .copied()
            .find(|&warning| warning != Warning::Interrupted)
            .filter(|_| !is_exact)
    }
}

fn doubts(levels: &[Running]) -> impl Iterator<Item = Option<Warning>> {
    levels.iter().enumerate().map(|(i, level)| level.doubt(levels[..i].last()))
}

/// The paths that each level should have next, for the least work that gives this half-width.
fn allocation(levels: &[Running], half_width: f64) -> impl Iterator<Item = u64> {
    let weight = |level: &Running| {
        level.estimate.value.half_width().unwrap_or(0.0) * (level.estimate.paths as f64).sqrt()
    };
    let work: f64 = levels.iter().map(|level| weight(level) * (level.cost as f64).sqrt()).sum();
    levels.iter().zip(doubts(levels)).map(move |(level, doubt)| {
        // A little more than enough, or the last rounds would each add a few paths.
        let best =
            1.02 * weight(level) / (level.cost as f64).sqrt() * work / (half_width * half_width);
        let done = level.estimate.paths;
        (best.ceil() as u64)
            .clamp(if doubt.is_some() { 2 * done } else { done }, done.saturating_mul(GROWTH))
    })
}

/// What the levels past the last would add, if their means go on shrinking as these have.
fn bias(levels: &[Running]) -> f64 {
    let sizes = Vec::from_iter(levels[1..].iter().map(|level| level.estimate.value.mean.abs()));
    // The slope of a line through their logarithms. A scheme of the first order halves its error with
    // its step, and to count on more would be rash.
    let (centre, mut rise, mut spread) = ((sizes.len() - 1) as f64 / 2.0, 0.0, 0.0);
    for (i, &size) in sizes.iter().enumerate() {
        rise += (i as f64 - centre) * math::ln(size.max(f64::MIN_POSITIVE));
        spread += (i as f64 - centre) * (i as f64 - centre);
    }
    let ratio = math::exp(rise / spread).clamp(0.5, 0.8);
    // One level's mean may be small by chance, so the two before it speak too.
    let last = sizes[sizes.len().saturating_sub(3)..]
        .iter()
        .fold(0.0, |earlier: f64, &size| size.max(earlier * ratio));
    last * ratio / (1.0 - ratio)
}

fn summary(levels: &[Running], started: Instant) -> MultilevelEstimate {
    let each = || levels.iter().map(|level| level.estimate.value);
    let combined = |of: fn(Statistic) -> Option<f64>| {
        each().map(|value| of(value).map(|x| x * x)).sum::<Option<f64>>().map(f64::sqrt)
    };
    let (stderr, half_width) = (combined(|value| value.stderr), combined(|value| value.half_width));
    let level = |level: &Running| Level {
        value: level.estimate.value,
        stddev: level.stddev(),
        paths: level.estimate.paths,
        cost: level.cost,
    };
    MultilevelEstimate {
        value: Statistic { mean: each().map(|value| value.mean).sum(), stderr, half_width },
        bias: bias(levels),
        levels: levels.iter().map(level).collect(),
        warnings: doubts(levels).flatten().take(1).collect(),
        elapsed: started.elapsed(),
    }
}

/// Equal numbers, however fast they were found.
impl PartialEq for MultilevelEstimate {
    fn eq(&self, other: &Self) -> bool {
        (self.value, self.bias, &self.levels, &self.warnings)
            == (other.value, other.bias, &other.levels, &other.warnings)
    }
}

impl fmt::Display for MultilevelEstimate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} (95%), with a bias of about {:.1e}", self.value, self.bias)?;
        for (number, Level { value, paths, .. }) in self.levels.iter().enumerate() {
            write!(f, "\nlevel {number}: {value}, from {paths} paths")?;
        }
        self.warnings.iter().try_for_each(|warning| write!(f, "\nwarning: {warning}"))
    }
}

impl fmt::Debug for Multilevel<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Multilevel").field("finest", &self.finest).finish_non_exhaustive()
    }
}
