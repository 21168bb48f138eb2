//! A run that keeps its work.

use std::fmt;
use std::time::Instant;

use mithra_cluster::plumbing::{Keep, Saver};
use mithra_core::plumbing::Stored;

use super::design::{Design, Kind};
use super::totals::State;
use super::{Estimate, Goal, Warning, explain};
use crate::cluster::Checkpoint;
use crate::job::{Cancel, Progress};
use crate::{Backend, Control, Error, Partial, Result};

/// The samples at which a tolerance is first tested.
const FIRST_TEST: u64 = 1 << 10;

/// A Monte Carlo run, which can be taken further without redoing anything.
///
/// ```
/// use mithra::monte_carlo::MonteCarlo;
/// use mithra::prelude::*;
///
/// let method = MonteCarlo::new(&Kernel::trace(|k| k.normal().exp())?);
/// let mut simulation = method.start(&Serial)?;
/// let rough = simulation.run(10_000, &Serial)?;
/// let fine = simulation.run(1_000_000, &mithra::auto())?;
///
/// assert_eq!(fine.report.positions, 990_000);
/// assert_eq!(fine, method.run(1_000_000, &mithra::auto())?);
/// # Ok::<(), mithra::Error>(())
/// ```
pub struct Simulation<'a> {
    sampler: Sampler<'a>,
    /// One for each replicate.
    trees: Vec<Partial<State>>,
    checkpoint: Option<&'a mut Checkpoint>,
}

/// What grows a simulation's trees.
struct Sampler<'a> {
    design: Design,
    /// The last estimate for which all the replicates were level.
    latest: Option<Estimate>,
    /// Whether a run was refused, as the bias may be over its tolerance.
    too_coarse: bool,
    cancel: Option<Cancel>,
    listener: Option<Box<dyn FnMut(Progress) + Send + 'a>>,
}

impl<'a> Simulation<'a> {
    pub(super) fn new(design: Design) -> Self {
        let trees = vec![Partial::new(); design.replicates()];
        let sampler =
            Sampler { design, latest: None, too_coarse: false, cancel: None, listener: None };
        Self { sampler, trees, checkpoint: None }
    }

    /// Stops a run when `cancel` is set. It then gives the estimate so far, with a warning.
    #[must_use]
    pub fn cancelled_by(mut self, cancel: &Cancel) -> Self {
        self.sampler.cancel = Some(cancel.clone());
        self
    }

    /// Calls `listener` several times a second, on any of the run's threads. It counts paths, and
    /// its total is the goal's, or the cap on them.
    #[must_use]
    pub fn on_progress(mut self, listener: impl FnMut(Progress) + Send + 'a) -> Self {
        self.sampler.listener = Some(Box::new(listener));
        self
    }

    /// Takes up the work in a checkpoint, if that is more than its own, and has each run save there.
    ///
    /// # Errors
    ///
    /// As for [`Checkpoint::resume`].
    pub fn saved_in(mut self, checkpoint: &'a mut Checkpoint) -> Result<Self> {
        let job = |version| self.sampler.design.fingerprint(version);
        let stored = checkpoint.load_trees(&job, self.trees.len())?;
        if done(&stored) > done(&self.trees) {
            self.trees = stored;
        }
        Ok(Self { checkpoint: Some(checkpoint), ..self })
    }

    /// Runs whatever paths the goal still needs. The finished ones are kept after an error too.
    ///
    /// # Errors
    ///
    /// [`Error::NonFinite`] if a path gives NaN or an infinity; the backend's; a checkpoint's; and
    /// [`Error::Invalid`] for a cancel before the first estimate, a control whose mean is not zero,
    /// a bad goal, one with fewer paths than were already asked for, or a tolerance with no error
    /// bar or below the method's bias.
    pub fn run(&mut self, goal: impl Into<Goal>, backend: &dyn Backend) -> Result<Estimate> {
        let Self { sampler, trees, checkpoint } = self;
        let (goal, started, before) = (goal.into().check()?, Instant::now(), done(trees));
        if let (Some((tolerance, _)), Kind::Unscrambled) = (goal.tolerance, sampler.design.kind) {
            let rule = "an unscrambled sequence has no error bar to hold to it";
            return Err(Error::invalid("tolerance", tolerance, rule));
        }
        let reached = reached(trees).saturating_mul(sampler.design.paths_in_sample);
        if goal.paths.next_multiple_of(sampler.design.paths_in_sample) < reached {
            let rule = format!("it must be at least the {reached} that this run has reached");
            return Err(Error::invalid("paths", goal.paths, rule));
        }
        let mut estimate = match checkpoint {
            Some(checkpoint) => {
                let estimate = checkpoint.keep(trees, |trees, saver| {
                    sampler.pursue(goal, started, trees, backend, Some(saver))
                });
                // A finished result is not lost to a failed save.
                if estimate.as_ref().is_ok_and(|estimate| !estimate.report.complete) {
                    checkpoint.check_saved()?;
                }
                estimate
            }
            None => sampler.pursue(goal, started, trees, backend, None),
        }?;
        (estimate.report.positions, estimate.report.elapsed) =
            (done(trees) - before, started.elapsed());
        Ok(estimate)
    }

    /// Whether a run failed only because the bias may be over its tolerance.
    pub(crate) fn is_too_coarse(&self) -> bool {
        self.sampler.too_coarse
    }
}

fn done(trees: &[Partial<State>]) -> u64 {
    trees.iter().map(Partial::done).sum()
}

/// The fewest samples in all that cover every sample done.
fn reached(trees: &[Partial<State>]) -> u64 {
    let covering = |(i, partial): (u64, &Partial<State>)| {
        let end = partial.gaps(0..u64::MAX).last().map_or(0, |gap| gap.start);
        end.checked_sub(1)
            .map_or(0, |last| last.saturating_mul(trees.len() as u64).saturating_add(i + 1))
    };
    (0..).zip(trees).map(covering).max().unwrap_or(0)
}

impl Sampler<'_> {
    fn pursue(
        &mut self,
        goal: Goal,
        started: Instant,
        trees: &mut [Partial<State>],
        backend: &dyn Backend,
        saver: Option<&Saver<'_>>,
    ) -> Result<Estimate> {
        let cap = goal.paths.div_ceil(self.design.paths_in_sample);
        // Replicates run one after another, so a cancel needs stops at which they are level.
        let stops = goal.tolerance.is_some() || self.cancel.is_some() && trees.len() > 1;
        let mut samples =
            if stops { self.stop_from(reached(trees).max(FIRST_TEST)).min(cap) } else { cap };
        loop {
            self.design.test_controls(samples, backend)?;
            let mut estimate = self.advance(samples, (goal, started), trees, backend, saver)?;
            self.check_bias(goal, &estimate)?;
            let met = estimate.warnings.is_empty()
                && estimate.outputs.iter().all(|&output| goal.is_met_by(output));
            if met || !estimate.report.complete {
                return Ok(estimate);
            } else if samples == cap {
                estimate.warnings.extend(goal.tolerance.map(|_| Warning::ToleranceMissed));
                return Ok(estimate);
            }
            samples = self.stop_from(samples + 1).min(cap);
        }
    }

    /// Refuses a tolerance that the bias may be over, as soon as it is clear that the run could meet it.
    fn check_bias(&mut self, goal: Goal, estimate: &Estimate) -> Result<()> {
        let (half_width, paths) =
            (estimate.value.half_width().unwrap_or(0.0), estimate.paths as f64);
        let stddev = estimate.stddev.unwrap_or(0.0) * (self.design.paths_in_sample as f64).sqrt();
        let (bias, at_cap) =
            (self.design.bias * stddev, half_width * (paths / goal.paths as f64).sqrt());
        let bound = goal.bound(estimate.value.mean.abs() + half_width);
        self.too_coarse = estimate.warnings.is_empty()
            && bound.is_some_and(|bound| at_cap <= bound && bound < bias);
        let Some((tolerance, _)) = goal.tolerance.filter(|_| self.too_coarse) else {
            return Ok(());
        };
        let rule = format!(
            "it must allow for the method's bias, which may be {bias:.1e}; `Pricing::run` lowers \
             that by itself, as far as a path's most steps allow"
        );
        Err(Error::invalid("tolerance", tolerance, rule))
    }

    /// The first stop at or after `samples`. There are eight to a doubling, except that a net is
    /// at its best only at a power of two.
    fn stop_from(&self, samples: u64) -> u64 {
        let count = self.design.replicates() as u64;
        match self.design.kind {
            Kind::Scrambled => samples.div_ceil(count).next_power_of_two().saturating_mul(count),
            _ => samples.next_multiple_of(1 << samples.ilog2().saturating_sub(3)),
        }
    }

    /// Brings the run to `samples` in all. Progress is told against its `goal`, and its start.
    fn advance(
        &mut self,
        samples: u64,
        (goal, started): (Goal, Instant),
        trees: &mut [Partial<State>],
        backend: &dyn Backend,
        saver: Option<&Saver<'_>>,
    ) -> Result<Estimate> {
        let Self { design, latest, cancel, listener, .. } = self;
        let stop = saver.map(|saver| saver.or_lost(cancel.as_ref()));
        let paths = goal.paths.next_multiple_of(design.paths_in_sample);
        let (count, mut total, mut totals, mut report) =
            (trees.len(), done(trees), Vec::new(), None);
        for i in 0..samples.min(count as u64) as usize {
            let (earlier, [partial, later @ ..]) = trees.split_at_mut(i) else { break };
            let (others, mut control) = (total - partial.done(), Control::new());
            if let Some(cancel) = stop.as_ref().or(cancel.as_ref()) {
                control = control.cancelled_by(cancel);
            }
            if let Some(listener) = listener {
                control = control.on_progress(|mut at| {
                    let done = (others + at.done) * design.paths_in_sample;
                    (at.done, at.total, at.elapsed) = (done, Some(paths), started.elapsed());
                    listener(at);
                });
            }
            let snapshot = |partial: &Partial<State>| {
                let all = || Vec::from_iter(earlier.iter().chain([partial]).chain(&*later));
                saver.inspect(|saver| saver.offer(all));
            };
            let job = design.job(i, samples);
            let ran =
                job.advance(backend, 0..u64::MAX, partial, &control, saver.and(Some(&snapshot)))?;
            total += ran.positions;
            if !report.insert(ran).complete && count > 1 {
                totals.clear();
                break;
            }
            totals.push(job.output_so_far(partial.clone()).map_err(explain)?);
        }
        let report = report.expect("there is a sample, and so a replicate");
        *latest = design.estimate(&totals, &report, goal.tolerance.is_some())?.or(latest.take());
        let mut estimate = latest.clone().ok_or_else(|| {
            let rule = "the run was cancelled before it had an estimate";
            Error::invalid("the number of paths done", total * design.paths_in_sample, rule)
        })?;
        estimate.warnings.extend((!report.complete).then_some(Warning::Interrupted));
        Ok(Estimate { report, ..estimate })
    }
}

impl fmt::Debug for Simulation<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Simulation").field("latest", &self.sampler.latest).finish_non_exhaustive()
    }
}
