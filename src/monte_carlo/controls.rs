//! Control variates: their coefficients, and the test that their means are zero.

use super::sampling::Sampling;
use super::{Statistic, pilot, trace_like};
use crate::aggregate::{Covariance, Each, Moments, Summary};
use crate::least_squares;
use crate::{Backend, Error, Kernel, Precision, Result, Var};

const PILOT_PATHS: u64 = 2048;
/// A control is refused only on this many paths, by which a rare event has mostly shown itself.
const MOST_PATHS: u64 = 1 << 20;
/// The test takes one path for this many of a run's, since a longer run shows a smaller fault.
const RUN_PATHS: u64 = 16;

/// A kernel with one output: the first of `kernel`, less what the others explain of it.
pub(super) fn apply(
    kernel: &Kernel<Vec<f64>>,
    sampling: &Sampling,
    backend: &dyn Backend,
) -> Result<Kernel<Vec<f64>>> {
    let sample = trace_like(kernel, |k| sampling.pseudo_random().trace(k, kernel))?;
    let found = pilot(&sample, PILOT_PATHS, Covariance, backend)?;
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

/// The test that each output but the first has a mean of zero.
#[derive(Clone, Debug)]
pub(super) struct ZeroMeans {
    controls: Kernel<Vec<f64>>,
    /// The paths on which they have passed.
    passed: u64,
}

impl ZeroMeans {
    pub(super) fn new(kernel: &Kernel<Vec<f64>>, sampling: &Sampling) -> Result<Self> {
        // A mirror image or a single would leave some true controls nothing but their rounding.
        let sampling = Sampling { antithetic: false, ..sampling.pseudo_random() };
        let controls = trace_like(kernel, |k| sampling.trace(k, kernel).split_off(1))?;
        Ok(Self { controls: controls.with_precision(Precision::F64), passed: 0 })
    }

    /// Tests them closely enough for a run of `run` paths.
    pub(super) fn test(&mut self, run: u64, backend: &dyn Backend) -> Result<()> {
        let mut paths = (run / RUN_PATHS).clamp(PILOT_PATHS, MOST_PATHS);
        while paths >= 2 * self.passed {
            let mut in_doubt = false;
            for (i, found) in
                pilot(&self.controls, paths, Each(Moments), backend)?.iter().enumerate()
            {
                match self.is_false(i, found, backend)? {
                    Some(true) => return Err(refusal(i + 1, found)),
                    verdict => in_doubt |= verdict.is_none(),
                }
            }
            if in_doubt { paths = (8 * paths).min(MOST_PATHS) } else { self.passed = paths }
        }
        Ok(())
    }

    /// `None` if more paths would tell.
    fn is_false(&self, i: usize, found: &Summary, backend: &dyn Backend) -> Result<Option<bool>> {
        let (mean, stddev) = (found.mean().unwrap_or(0.0), found.stddev().unwrap_or(0.0));
        let alone = |of: &dyn Fn(Var) -> Vec<Var>| {
            trace_like(&self.controls, |k| of(k.call(&self.controls)[i]))
        };
        if stddev == 0.0 {
            // If it draws, it may be one that is rarely anything else.
            return Ok(Some(mean.abs() > 1e-9 && alone(&|x| vec![x])?.dimensions() == 0));
        }
        let count = found.count() as f64;
        let errors = mean / stddev * count.sqrt();
        match (found.count() < MOST_PATHS, errors.abs()) {
            (true, ..3.0) | (false, ..5.5) => return Ok(Some(false)),
            (true, _) => return Ok(None),
            (false, _) => {}
        }
        // If a few samples make up the variance, a true mean seems to lie far from the heavy tail
        // that was missed. It never seems to lie toward it.
        let powers = alone(&|x| [3, 4].map(|power| ((x - mean) / stddev).powi(power)).into())?;
        let shape = pilot(&powers, MOST_PATHS, Each(Moments), backend)?;
        let [skewness, kurtosis] = [0, 1].map(|i| shape[i].mean().unwrap_or(0.0));
        Ok(Some(count / kurtosis >= 32.0 || errors * skewness.signum() > 20.0))
    }
}

fn refusal(output: usize, found: &Summary) -> Error {
    Error::invalid(
        format!("the mean of output {output}"),
        Statistic::of(found).expect("the pilot has paths"),
        "it must be 0, as that of every control variate: subtract its true mean, or, if it is \
         another result, estimate it in a run of its own",
    )
}
