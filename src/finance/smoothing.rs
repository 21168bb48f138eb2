//! Whether a payoff's smooth form can be trusted. If not, it is priced as it is written.

use super::market::{Findings, Method};
use super::tracing::Tracing;
use crate::aggregate::{Collect, Moments};
use crate::monte_carlo::FITTING_PATHS;
use crate::{Backend, Job, Kernel, Precision, Result};

/// The share of steps that may be too narrow to smooth over, and the paths that show it.
const MOST_NARROW: f64 = 0.01;
const PROBED_PATHS: u64 = 256;
/// The paths on which the two forms are compared.
const PAIRED_PATHS: u64 = 1 << 17;

/// Whether the walks that were `found` have steps with next to no noise of their own, as where a variance is
/// 0 or a correlation is 1. A smoothed jump is then still a jump, and its slope would be missed.
pub(super) fn is_too_narrow(
    tracing: &Tracing<'_>,
    found: &Findings,
    refinements: u32,
) -> Result<bool> {
    let (walks, method) = (found.walks.borrow(), Method { refinements, ..Method::default() });
    let (probe, _) = tracing.trace(method, &|market| {
        let on_dates = walks.iter().filter(|walk| !walk.route.everywhere);
        on_dates.flat_map(|walk| market.narrow_steps(walk)).chain([0.0.into()]).collect()
    })?;
    let (paths, mut sums) =
        (if probe.dimensions() == 0 { 1 } else { PROBED_PATHS }, vec![0.0; probe.outputs()]);
    for path in 0..paths {
        sums.iter_mut().zip(probe.evaluate(path)?).for_each(|(sum, share)| *sum += share);
    }
    Ok(sums.iter().any(|sum| *sum > MOST_NARROW * paths as f64))
}

/// Whether the first outputs of two kernels plainly have different means, on common draws.
pub(super) fn differ(kernels: [&Kernel<Vec<f64>>; 2], backend: &dyn Backend) -> Result<bool> {
    let [smooth, plain] = kernels.map(|kernel| {
        let value = Kernel::trace(|k| k.call(kernel)[0])?.with_precision(Precision::F64);
        Job::over(FITTING_PATHS..FITTING_PATHS + PAIRED_PATHS)
            .apply(value)
            .aggregate(Collect)
            .run(backend)
    });
    let (smooth, plain) = (smooth?, plain?);
    let gaps = Job::over(0..PAIRED_PATHS).map(|i| smooth[i as usize] - plain[i as usize]);
    let gap = gaps.aggregate(Moments).run(&crate::Serial)?;
    let [mean, stderr] = [gap.mean(), gap.stderr()].map(|number| number.unwrap_or(0.0));
    // A rare payment leaves the error bar too narrow, so a few more of them are allowed for.
    let largest = smooth.iter().chain(&plain).fold(0.0, |largest, x| x.abs().max(largest));
    Ok(mean.abs() > 4.5 * stderr + 10.0 * largest / PAIRED_PATHS as f64)
}
