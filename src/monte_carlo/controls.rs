//! Control variates, with coefficients from a pilot run.

use super::sampling::Sampling;
use super::{FITTING_PATHS, trace_like};
use crate::aggregate::Covariance;
use crate::least_squares;
use crate::{Backend, Job, Kernel, Result};

const PILOT_PATHS: u64 = 2048;

/// A kernel with one output: the first of `kernel`, less what the others explain of it.
pub(super) fn apply(
    kernel: &Kernel<Vec<f64>>,
    sampling: &Sampling,
    backend: &dyn Backend,
) -> Result<Kernel<Vec<f64>>> {
    let pilot = trace_like(kernel, |k| sampling.pseudo_random().trace(k, kernel))?;
    let found = Job::over(FITTING_PATHS..FITTING_PATHS + PILOT_PATHS)
        .apply(pilot)
        .aggregate(Covariance)
        .run(backend)?;
    let covariance = |i, j| found.covariance(i, j).unwrap_or(0.0);
    let coefficients = least_squares::solve(
        kernel.outputs() - 1,
        |i, j| covariance(i + 1, j + 1),
        |i| covariance(0, i + 1),
    );

    trace_like(kernel, |k| {
        let (outputs, coefficients) =
            (k.call(kernel), k.table("monte_carlo.controls", &coefficients));
        let controls = outputs[1..].iter().zip(0..);
        vec![controls.fold(outputs[0], |value, (&control, i)| {
            value - coefficients.get(f64::from(i)) * control
        })]
    })
}
