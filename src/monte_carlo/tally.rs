//! What a run keeps of its samples, and how that shows whether their variance can be believed.

use std::ops::Range;

use super::sampling::Sampling;
use super::{Warning, trace_like};
use crate::aggregate::{Aggregate, At, Moments, Sum, Summary};
use crate::map::{Identity, Then};
use crate::{Job, Kernel, Result, Var};

/// A variance is believed once this many samples differ from the mode.
const OFF_MODE: f64 = 100.0;
/// And once (Σd²)²/Σd⁴ reaches this for each replicate, whose mean is skewed until then. For equal
/// distances d, that is how many are not zero.
const CARRIERS: f64 = 16.0;
/// A heavy tail often seems to have that many by luck. So it needs as many as its kurtosis, up to this.
const HEAVY_CARRIERS: f64 = 64.0;

/// The fourth powers and the count at the mode, then the moments of the value and of each sensitivity.
type Sums = (At<Sum>, At<Sum>, Vec<At<Moments>>);
pub(super) type State = <Sums as Aggregate<Vec<f64>>>::State;
pub(super) type TallyJob = Job<Range<u64>, Then<Identity, Kernel<Vec<f64>>>, Sums>;
pub(super) type Totals = (f64, f64, Vec<Summary>);

/// How the value's samples are spread.
pub(super) struct Shape {
    pub(super) stddev: Option<f64>,
    /// About the centre, and 0 if all samples are there.
    pub(super) kurtosis: f64,
    /// Any reason not to believe their variance.
    pub(super) doubt: Option<Warning>,
}

#[derive(Clone, Debug)]
pub(super) struct Tally {
    kernel: Kernel<Vec<f64>>,
    /// The median of five samples, which is the mode if nearly all samples are.
    centre: f64,
    /// Distances from it are in this unit, so that their fourth powers fit a single.
    unit: f64,
}

impl Tally {
    pub(super) fn new(kernel: &Kernel<Vec<f64>>, sampling: &Sampling) -> Result<Self> {
        let mut kernel = trace_like(kernel, |k| {
            let outputs = sampling.trace(k, kernel);
            let (value, centre) = (outputs[0], k.param("monte_carlo.centre", 0.0));
            let scale = 1.0 / k.param("monte_carlo.unit", 1.0);
            let distance = value * scale - centre * scale;
            Vec::from_iter(
                [distance.powi(4), Var::from(value.equals(centre))].into_iter().chain(outputs),
            )
        })?;
        let mut values = Vec::with_capacity(5);
        for path in 1..=5 {
            values.push(
                Some(kernel.evaluate(path)?[2]).filter(|value| value.is_finite()).unwrap_or(0.0),
            );
        }
        values.sort_by(f64::total_cmp);
        let sizes = [values[4] - values[0], values[2].abs(), 1.0];
        let (centre, unit) =
            (values[2], sizes.into_iter().find(|size| size.is_normal()).unwrap_or(1.0));
        kernel.set("monte_carlo.centre", centre)?;
        kernel.set("monte_carlo.unit", unit)?;
        Ok(Self { kernel, centre, unit })
    }

    pub(super) fn job(&self, seed: u64, samples: u64) -> TallyJob {
        let moments = (2..self.kernel.outputs()).map(|output| At(output, Moments)).collect();
        Job::over(0..samples).apply(self.kernel.clone().with_seed(seed)).aggregate((
            At(0, Sum),
            At(1, Sum),
            moments,
        ))
    }

    /// The shape of all the replicates' samples together.
    pub(super) fn judge(&self, replicates: &[Totals]) -> Shape {
        let values = Vec::from_iter(replicates.iter().map(|totals| totals.2[0]));
        let total = |of: fn(&Totals) -> f64| replicates.iter().map(of).sum::<f64>();
        let (count, fourths) =
            (total(|totals| totals.2[0].count() as f64), total(|totals| totals.0));
        let (squares, off_mode) = (
            squares_about(&values, self.centre) / self.unit / self.unit,
            count - total(|totals| totals.1),
        );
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
