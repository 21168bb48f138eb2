//! A run that keeps its work.

use std::fmt;
use std::time::Instant;

use super::sampling::Sampling;
use super::tally::{State, Tally, Totals};
use super::{Estimate, Goal, Sequence, Statistic, Warning};
use crate::aggregate::Moments;
use crate::job::Cancel;
use crate::{Backend, Control, Error, Job, Kernel, Partial, Report, Result, Serial};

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
    tally: Tally,
    labels: Vec<String>,
    /// Each one's seed and tree. A pseudo-random or unscrambled run has one.
    replicates: Vec<(u64, Partial<State>)>,
    kind: Kind,
    paths_in_sample: u64,
    /// The last estimate for which all the replicates were level.
    latest: Option<Estimate>,
    cancel: Option<Cancel>,
    listener: Option<Box<dyn FnMut(u64) + Send + 'a>>,
}

/// Where the error bar comes from.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Independent,
    Scrambled,
    Unscrambled,
    /// The integrand draws nothing.
    Exact,
}

/// Steele, Lea and Flood's mixer, so that the replicates of neighbouring seeds are unrelated.
fn mix(seed: u64) -> u64 {
    let round = |x: u64, shift: u32, factor: u64| (x ^ x >> shift).wrapping_mul(factor);
    let x = round(seed.wrapping_add(0x9E37_79B9_7F4A_7C15), 30, 0xBF58_476D_1CE4_E5B9);
    round(round(x, 27, 0x94D0_49BB_1331_11EB), 31, 1)
}

impl<'a> Simulation<'a> {
    pub(super) fn new(
        kernel: &Kernel<Vec<f64>>,
        sampling: &Sampling,
        replicates: u32,
        labels: Vec<String>,
    ) -> Result<Self> {
        let kind = match (sampling.sequence, sampling.unscrambled) {
            _ if kernel.dimensions() == 0 => Kind::Exact,
            (Sequence::Philox, _) => Kind::Independent,
            (_, false) => Kind::Scrambled,
            (_, true) => Kind::Unscrambled,
        };
        let seeds = match kind {
            Kind::Scrambled => {
                (0..replicates).map(|i| mix(mix(kernel.seed()) ^ u64::from(i))).collect()
            }
            _ => vec![kernel.seed()],
        };
        Ok(Self {
            tally: Tally::new(kernel, sampling)?,
            labels,
            replicates: seeds.into_iter().map(|seed| (seed, Partial::new())).collect(),
            kind,
            paths_in_sample: 1 + u64::from(sampling.antithetic),
            latest: None,
            cancel: None,
            listener: None,
        })
    }

    /// Stops a run when `cancel` is set. It then gives the estimate so far, with a warning.
    #[must_use]
    pub fn cancelled_by(self, cancel: &Cancel) -> Self {
        Self { cancel: Some(cancel.clone()), ..self }
    }

    /// Calls `listener` with the paths done, several times a second and on any of the run's threads.
    #[must_use]
    pub fn on_progress(self, listener: impl FnMut(u64) + Send + 'a) -> Self {
        Self { listener: Some(Box::new(listener)), ..self }
    }

    /// Runs whatever paths the goal still needs. The finished ones are kept after an error too.
    ///
    /// # Errors
    ///
    /// [`Error::NonFinite`] if a path gives NaN or an infinity; the backend's; and
    /// [`Error::Invalid`] for a cancel before the first estimate, a bad goal,
    /// one with fewer paths than were already asked for, or a tolerance with no error bar.
    pub fn run(&mut self, goal: impl Into<Goal>, backend: &dyn Backend) -> Result<Estimate> {
        let (goal, started, before) = (goal.into().check()?, Instant::now(), self.done());
        let cap = goal.paths.div_ceil(self.paths_in_sample);
        if let (Some((tolerance, _)), Kind::Unscrambled) = (goal.tolerance, self.kind) {
            return Err(Error::invalid(
                "tolerance",
                tolerance,
                "an unscrambled sequence has no error bar to hold to it",
            ));
        }
        let reached = self.reached();
        if cap < reached {
            let rule = format!(
                "it must be at least the {} that this run has reached",
                reached * self.paths_in_sample
            );
            return Err(Error::invalid("paths", goal.paths, rule));
        }
        let mut samples = self.first_stop(goal, reached).min(cap);
        let mut estimate = loop {
            let mut estimate = self.advance(samples, backend)?;
            let met = estimate.warnings.is_empty() && goal.is_met_by(estimate.value);
            if met || !estimate.report.complete {
                break estimate;
            } else if samples == cap {
                estimate.warnings.extend(goal.tolerance.map(|_| Warning::ToleranceMissed));
                break estimate;
            }
            samples = self.stop_from(samples + 1).min(cap);
        };
        (estimate.report.positions, estimate.report.elapsed) =
            (self.done() - before, started.elapsed());
        Ok(estimate)
    }

    fn done(&self) -> u64 {
        self.replicates.iter().map(|(_, partial)| partial.done()).sum()
    }

    /// The fewest samples in all that cover every sample done.
    fn reached(&self) -> u64 {
        let count = self.replicates.len() as u64;
        let covering = |(i, (_, partial)): (u64, &(u64, Partial<State>))| {
            let end = partial.gaps(0..u64::MAX).last().map_or(0, |gap| gap.start);
            end.checked_sub(1).map_or(0, |last| last * count + i + 1)
        };
        (0..).zip(&self.replicates).map(covering).max().unwrap_or(0)
    }

    fn first_stop(&self, goal: Goal, reached: u64) -> u64 {
        match goal.tolerance {
            Some(_) => self.stop_from(reached.max(FIRST_TEST)),
            // Replicates run one after another, so a cancel needs stops at which they are level.
            None if self.cancel.is_some() && self.kind == Kind::Scrambled => {
                self.stop_from(reached.max(FIRST_TEST))
            }
            None => u64::MAX,
        }
    }

    /// The first stop at or after `samples`. There are eight to a doubling, except that a net is
    /// at its best only at a power of two.
    fn stop_from(&self, samples: u64) -> u64 {
        let count = self.replicates.len() as u64;
        match self.kind {
            Kind::Scrambled => samples.div_ceil(count).next_power_of_two().saturating_mul(count),
            _ => samples.next_multiple_of(1 << samples.ilog2().saturating_sub(3)),
        }
    }

    /// Brings the run to `samples` in all, which are dealt out to the replicates in turn.
    fn advance(&mut self, samples: u64, backend: &dyn Backend) -> Result<Estimate> {
        let (count, mut totals, mut report) = (self.replicates.len() as u64, Vec::new(), None);
        for i in 0..count.min(samples) {
            let others = self.done() - self.replicates[i as usize].1.done();
            let Self { tally, replicates, cancel, listener, paths_in_sample, .. } = self;
            let mut control = Control::new();
            if let Some(cancel) = cancel {
                control = control.cancelled_by(cancel);
            }
            if let Some(listener) = listener {
                control = control.on_progress(|at| listener((others + at.done) * *paths_in_sample));
            }
            let (seed, partial) = &mut replicates[i as usize];
            let job = tally.job(*seed, (samples - i).div_ceil(count));
            let complete = report.insert(job.resume(backend, partial, &control)?).complete;
            if !complete && count > 1 {
                totals.clear();
                break;
            }
            totals.push(job.output_so_far(partial.clone())?);
        }
        let report = report.expect("there is a sample, and so a replicate");
        self.latest = self.estimate(&totals, &report)?.or(self.latest.take());
        let mut estimate = self.latest.clone().ok_or_else(|| {
            Error::invalid(
                "the number of paths done",
                0,
                "the run was cancelled before it had an estimate",
            )
        })?;
        estimate.warnings.extend((!report.complete).then_some(Warning::Interrupted));
        Ok(Estimate { report, ..estimate })
    }

    fn estimate(&self, totals: &[Totals], report: &Report) -> Result<Option<Estimate>> {
        let samples: u64 = totals.iter().map(|(_, _, moments)| moments[0].count()).sum();
        if samples == 0 {
            return Ok(None);
        }
        let mut statistics = Vec::new();
        for output in 0..=self.labels.len() {
            let summary = match self.kind {
                Kind::Scrambled => Job::over(totals)
                    .flat_map(|totals| totals.2[output].mean())
                    .aggregate(Moments)
                    .run(&Serial)?,
                _ => totals[0].2[output],
            };
            statistics.extend(Statistic::of(&summary).map(|mut statistic| {
                statistic.stderr.take_if(|_| self.kind == Kind::Unscrambled);
                if self.kind == Kind::Exact { statistic.exact() } else { statistic }
            }));
        }
        let (value, (stddev, doubt)) = (statistics.remove(0), self.tally.judge(totals));
        let warning = match value.stderr {
            None => Some(Warning::NoErrorBar),
            Some(_) => doubt.filter(|_| self.kind != Kind::Exact),
        };
        Ok(Some(Estimate {
            value,
            sensitivities: self.labels.iter().cloned().zip(statistics).collect(),
            stddev,
            paths: samples * self.paths_in_sample,
            warnings: warning.into_iter().collect(),
            report: report.clone(),
        }))
    }
}

impl fmt::Debug for Simulation<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Simulation").field("latest", &self.latest).finish_non_exhaustive()
    }
}
