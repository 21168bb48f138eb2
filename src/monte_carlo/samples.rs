//! The samples of a run, with what shows whether their variance can be believed.

use std::ops::Range;

use mithra_core::plumbing::traced_around;

use super::Warning;
use super::integrand::Integrand;
use super::sampling::Sampling;
use super::totals::{Totalling, Totals};
use crate::aggregate::{Collect, Summary};
use crate::map::{Identity, Then};
use crate::{Job, Map, Result, Serial, Tracer, Var};

/// A variance is believed once this many samples differ from the mode.
const OFF_MODE: f64 = 100.0;
/// And once (Σd²)²/Σd⁴ reaches this for each replicate, whose mean is skewed until then. For equal
/// distances d, that is how many are not zero.
const CARRIERS: f64 = 16.0;
/// A heavy tail often seems to have that many by luck. So it needs as many as its kurtosis, up to this.
const HEAVY_CARRIERS: f64 = 64.0;

/// The first output's gauge is set by five paths, and the others' by this many.
const GAUGING_PATHS: u64 = 63;
/// The others' readings are kept as moments, which must be finite, so they stop at this.
const MOST_READING: f64 = 1e36;

pub(super) type SampleJob = Job<Range<u64>, Then<Identity, Integrand>, Totalling>;

/// How one output's samples are spread.
pub(super) struct Shape {
    pub(super) stddev: Option<f64>,
    /// About the centre, and 0 if all samples are there.
    pub(super) kurtosis: f64,
    /// Any reason not to believe their variance.
    pub(super) doubt: Option<Warning>,
}

/// An output's distances from its centre are in a unit, so that their fourth powers fit a single.
#[derive(Clone, Copy, Debug)]
struct Gauge {
    /// The median of a few samples, which is the mode if nearly all samples are.
    centre: f64,
    unit: f64,
}

impl Gauge {
    fn of(samples: impl Iterator<Item = f64>) -> Self {
        let mut values =
            Vec::from_iter(samples.map(|value| if value.is_finite() { value } else { 0.0 }));
        values.sort_by(f64::total_cmp);
        let centre = values[values.len() / 2];
        let sizes = [values[values.len() - 1] - values[0], centre.abs(), 1.0];
        Self { centre, unit: sizes.into_iter().find(|size| size.is_normal()).unwrap_or(1.0) }
    }

    /// The parameters that hold that of an output.
    fn names(output: usize) -> [String; 2] {
        ["centre", "unit"].map(|part| format!("monte_carlo.{part}{output}"))
    }

    /// The fourth power of a value's distance, and whether it is at the centre.
    fn read(self, output: usize, value: f64) -> [f64; 2] {
        let distance = (value - self.centre) / self.unit;
        let fourth = distance * distance * (distance * distance);
        [
            if output == 0 { fourth } else { fourth.min(MOST_READING) },
            f64::from(value == self.centre),
        ]
    }

    fn trace(k: &Tracer, output: usize, value: Var) -> [Var; 2] {
        let [centre, unit] = Self::names(output);
        let (centre, scale) = (k.param(&centre, 0.0), 1.0 / k.param(&unit, 1.0));
        let fourth = (value * scale - centre * scale).powi(4);
        let bounded = || fourth.lt(MOST_READING).select(fourth, MOST_READING);
        [if output == 0 { fourth } else { bounded() }, Var::from(value.equals(centre))]
    }
}

/// The readings of the first output's gauge, the outputs, and then the readings of the others'.
fn arranged<T: Copy>(outputs: Vec<T>, gauges: usize, read: impl Fn(usize, T) -> [T; 2]) -> Vec<T> {
    let mut all = Vec::with_capacity(outputs.len() + 2 * gauges);
    all.extend(read(0, outputs[0]));
    all.extend(&outputs);
    all.extend((1..gauges).flat_map(|output| read(output, outputs[output])));
    all
}

#[derive(Clone, Debug)]
pub(super) struct Samples {
    /// Its outputs are [`arranged`].
    pub(super) integrand: Integrand,
    gauges: Vec<Gauge>,
}

impl Samples {
    /// The place of the value among the outputs.
    pub(super) const VALUE: usize = 2;

    /// The tally in which the outputs are kept by batch, if they are.
    pub(super) const OUTPUTS: &str = "monte_carlo.outputs";

    /// The first `judged` outputs are the user's, and the rest are sensitivities.
    pub(super) fn new(
        of: &Integrand,
        sampling: &Sampling,
        judged: usize,
        batched: bool,
    ) -> Result<Self> {
        let gauged = |gauges: Vec<Gauge>| {
            of.then(
                Some(sampling),
                |k, outputs| {
                    if batched {
                        let tally = k.tally(Self::OUTPUTS, [outputs.len()]);
                        outputs.iter().enumerate().for_each(|(i, &output)| tally.add([i], output));
                    }
                    arranged(outputs, judged, |output, value| Gauge::trace(k, output, value))
                },
                move |outputs| {
                    arranged(outputs, judged, |output, value| gauges[output].read(output, value))
                },
            )
        };
        let afresh = || gauged(vec![Gauge { centre: 0.0, unit: 1.0 }; judged]);
        let Sampling { sequence, unscrambled, moro, antithetic, shift } = sampling;
        let mut integrand = match of {
            // Tracing this would be a third of a small run.
            Integrand::Kernel(kernel) if shift.is_empty() => {
                let [a, b, c, d] = [*unscrambled, *moro, *antithetic, batched].map(usize::from);
                let trace = || Ok(afresh()?.as_kernel().expect("it is of a kernel").clone());
                Integrand::Kernel(traced_around(
                    kernel,
                    [*sequence as usize, judged, a, b, c, d],
                    trace,
                )?)
            }
            _ => afresh()?,
        };
        let mut five = Vec::new();
        let ran = (1..=5).try_for_each(|path| integrand.apply(path, |outputs| five.push(outputs)));
        // Path 0 may fail too, and a job names the first that does.
        let mut few = match ran {
            Ok(()) => five,
            Err(_) => Job::over(0..6).apply(&integrand).aggregate(Collect).run(&Serial)?,
        };
        for path in (6..=GAUGING_PATHS).filter(|_| judged > 1) {
            // If the run reaches a path that fails, it will say so.
            let _ = integrand.apply(path, |outputs| few.push(outputs));
        }
        let gauges = Vec::from_iter((0..judged).map(|output| {
            let used = if output == 0 { &few[..5] } else { &few };
            Gauge::of(used.iter().map(|all| all[Self::VALUE + output]))
        }));
        let Integrand::Kernel(kernel) = &mut integrand else {
            return Ok(Self { integrand: gauged(gauges.clone())?, gauges });
        };
        for (output, gauge) in gauges.iter().enumerate() {
            let [centre, unit] = Gauge::names(output);
            kernel.set(&centre, gauge.centre).and(kernel.set(&unit, gauge.unit))?;
        }
        Ok(Self { integrand, gauges })
    }

    /// How many of the outputs are the user's.
    pub(super) fn judged(&self) -> usize {
        self.gauges.len()
    }

    pub(super) fn job(&self, seed: u64, samples: u64) -> SampleJob {
        let totalling = Totalling::new(self.integrand.outputs());
        Job::over(0..samples).apply(self.integrand.clone().with_seed(seed)).aggregate(totalling)
    }

    /// The shape of one output, in all the replicates' samples together.
    pub(super) fn judge(&self, output: usize, replicates: &[Totals]) -> Shape {
        let Gauge { centre, unit } = self.gauges[output];
        let values = Vec::from_iter(replicates.iter().map(|totals| totals.moments[output]));
        let reading = |totals: &Totals, part: usize| match output {
            0 => totals.sums[part],
            _ => {
                let found =
                    totals.moments[totals.moments.len() - 2 * (self.judged() - output) + part];
                found.mean().unwrap_or(0.0) * found.count() as f64
            }
        };
        let [fourths, at_mode] =
            [0, 1].map(|part| replicates.iter().map(|totals| reading(totals, part)).sum::<f64>());
        let count = values.iter().map(|samples| samples.count() as f64).sum::<f64>();
        let (squares, off_mode) =
            (squares_about(&values, centre) / unit / unit, (count - at_mode).round());
        let fourths =
            if output > 0 && fourths > 0.5 * MOST_READING { f64::INFINITY } else { fourths };
        let carriers =
            if fourths > 0.0 { (squares * squares / fourths).max(1.0) } else { f64::INFINITY };
        let kurtosis = count / carriers;
        let needed = (CARRIERS * replicates.len() as f64).max(kurtosis.min(HEAVY_CARRIERS));
        let doubt = if off_mode < OFF_MODE {
            Some(Warning::FewOffMode { samples: off_mode as u64 })
        } else {
            (carriers < needed).then_some(Warning::FewDominate)
        };
        Shape { stddev: stddev(&values), kurtosis, doubt }
    }
}

fn squares_about(replicates: &[Summary], point: f64) -> f64 {
    let squares = |samples: &Summary| {
        let gap = samples.mean().unwrap_or(point) - point;
        samples.count() as f64 * (samples.population_variance().unwrap_or(0.0) + gap * gap)
    };
    replicates.iter().map(squares).sum()
}

/// The standard deviation of all the replicates' samples together.
pub(super) fn stddev(replicates: &[Summary]) -> Option<f64> {
    if let [only] = replicates {
        return only.stddev();
    }
    let count = replicates.iter().map(|samples| samples.count() as f64).sum::<f64>();
    let sums =
        replicates.iter().map(|samples| samples.count() as f64 * samples.mean().unwrap_or(0.0));
    Some((squares_about(replicates, sums.sum::<f64>() / count) / (count - 1.0)).sqrt())
}
