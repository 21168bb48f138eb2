//! Value at risk and expected shortfall.

use super::interval::Z_95;
use super::{Goal, Statistic, Warning, explain, trace_like};
use crate::aggregate::{At, Histogram, Moments, Quantiles};
use crate::{Backend, Error, Job, Kernel, Result};

/// The resolution of [`Quantiles`] as a share of a value or of twice their range, with room to spare.
const SKETCH_ERROR: f64 = 1e-3;
const BINS: usize = 4096;

/// What [`tail_risk`] gives.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct TailRisk {
    /// The loss that is not passed, at the given confidence.
    pub value_at_risk: f64,
    /// Its 95% interval, from the ranks of the sample. It assumes nothing of the distribution.
    pub value_at_risk_interval: (f64, f64),
    /// The mean loss in the tail beyond it.
    pub expected_shortfall: Statistic,
    /// Reasons to doubt these.
    pub warnings: Vec<Warning>,
}

/// The shares of `paths` whose quantiles are the low end of a 95% interval for that at `confidence`,
/// that itself, and the high end.
pub(crate) fn shares_around(confidence: f64, paths: u64) -> Result<[f64; 3]> {
    if !(0.0 < confidence && confidence < 1.0) {
        let rule = "it must be between 0 and 1, such as 0.99";
        return Err(Error::invalid("confidence", confidence, rule));
    }
    let count = Goal::paths(paths).check()?.paths as f64;
    let reach = Z_95 * (confidence * (1.0 - confidence) / count).sqrt() + 0.5 / count;
    Ok([confidence - reach, confidence, confidence + reach].map(|share| share.clamp(0.0, 1.0)))
}

/// The upper tail of a kernel whose output is a loss. It takes two passes, in constant memory.
///
/// ```
/// use mithra::prelude::*;
///
/// let risk = mithra::monte_carlo::tail_risk(&Kernel::trace(|k| k.normal())?, 0.99, 1 << 20, &mithra::auto())?;
/// assert!((risk.value_at_risk - 2.326).abs() < 0.02);
/// assert!((risk.expected_shortfall.mean - 2.665).abs() < 0.02);
/// # Ok::<(), mithra::Error>(())
/// ```
///
/// # Errors
///
/// [`Error::Invalid`] for no paths or a confidence outside (0, 1), [`Error::NonFinite`] for such a
/// loss, and the backend's.
pub fn tail_risk(
    loss: &Kernel,
    confidence: f64,
    paths: u64,
    backend: &dyn Backend,
) -> Result<TailRisk> {
    let (shares, count) = (shares_around(confidence, paths)?, paths as f64);

    let sketch =
        Job::over(0..paths).apply(loss).aggregate(Quantiles).run(backend).map_err(explain)?;
    let quantile = |share| sketch.quantile(share).ok().flatten().unwrap_or(0.0);
    let [low, level, high] = shares.map(quantile);

    // The second pass looks closer at the three quantiles. It also takes the shortfall in the form
    // of Rockafellar and Uryasev, in which the level's error is of the second order.
    let (size, range) = (low.abs().max(high.abs()), quantile(1.0) - quantile(0.0));
    // Each bin must still be a few floats wide.
    let margin =
        (SKETCH_ERROR * size.min(2.0 * range).max(1e-290)).max(BINS as f64 * f64::EPSILON * size);
    let closer = Histogram::new(low - margin..=high + margin, BINS)?;
    let both = trace_like(loss, |k| {
        let loss = k.call(loss)[0];
        [loss, (loss - k.param("tail_risk.level", level)).max(0.0)]
    })?;
    let (bins, excess) =
        Job::over(0..paths).apply(both).aggregate((At(0, closer), At(1, Moments))).run(backend)?;

    // The edges of the bin that holds a quantile.
    let [low, middle, high] = shares.map(|share| {
        let mut left = (share * count).ceil().max(1.0) - bins.below as f64;
        let passed = |&&count: &&u64| {
            left -= count as f64;
            left > 0.0
        };
        let bin = bins.counts[..BINS - 1].iter().take_while(passed).count();
        (bins.edges[bin], bins.edges[bin + 1])
    });
    let (excess, in_tail) =
        (Statistic::of(&excess).expect("there is a path"), |x: f64| x / (1.0 - confidence));
    let expected_shortfall = Statistic {
        mean: level + in_tail(excess.mean),
        stderr: excess.stderr.map(in_tail),
        half_width: excess.half_width.map(in_tail),
    };

    let samples = (count * (1.0 - confidence)) as u64;
    Ok(TailRisk {
        value_at_risk: middle.0.midpoint(middle.1),
        value_at_risk_interval: (low.0, high.1),
        expected_shortfall,
        warnings: Vec::from_iter((samples < 100).then_some(Warning::FewOffMode { samples })),
    })
}
