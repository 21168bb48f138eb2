//! Control variates: their coefficients, and the test that their means are zero.

use super::design::scramble;
use super::integrand::Integrand;
use super::sampling::Sampling;
use super::{Sequence, Statistic, pilot};
use crate::aggregate::{Covariance, Each, Moments, Summary};
use crate::least_squares;
use crate::math::Real;
use crate::{Backend, Error, Job, Result, Tracer, Var};

const PILOT_PATHS: u64 = 2048;
/// A control is refused only on this many paths, by which a rare event has mostly shown itself.
const MOST_PATHS: u64 = 1 << 20;
/// The test takes one path for this many of a run's, since a longer run shows a smaller fault.
const RUN_PATHS: u64 = 16;
/// A variance is believed once this many samples make it up.
const CARRIERS: u64 = 32;
const REPLICATES: u64 = 16;

/// One output: the first of `integrand`, less what the others explain of it.
pub(super) fn apply(
    integrand: &Integrand,
    sampling: &Sampling,
    backend: &dyn Backend,
) -> Result<Integrand> {
    let sample = integrand.only(Some(&sampling.pseudo_random()), 0..integrand.outputs())?;
    let found = pilot(&sample, PILOT_PATHS, Covariance, backend)?;
    let covariance = |i, j| found.covariance(i, j).unwrap_or(0.0);
    let coefficients = least_squares::solve(
        integrand.outputs() - 1,
        |i, j| covariance(i + 1, j + 1),
        |i| covariance(0, i + 1),
    );

    let traced = |k: &Tracer, outputs: Vec<Var>| {
        let coefficients = k.table("monte_carlo.controls", &coefficients);
        vec![less_controls(&outputs, (0..).map(|i| coefficients.get(f64::from(i))))]
    };
    let plain = coefficients.clone();
    integrand
        .then(None, traced, move |outputs| vec![less_controls(&outputs, plain.iter().copied())])
}

fn less_controls<R: Real>(outputs: &[R], coefficients: impl Iterator<Item = R>) -> R {
    outputs[1..]
        .iter()
        .zip(coefficients)
        .fold(outputs[0], |value, (&control, coefficient)| value - coefficient * control)
}

/// The test that each output but the first has a mean of zero.
#[derive(Clone, Debug)]
pub(super) struct ZeroMeans {
    controls: Integrand,
    /// The same on scrambled points, if the run's are quasi-random. Its error bar is then far below
    /// what independent paths can find.
    scrambled: Option<Integrand>,
    /// The paths on which they have passed.
    passed: u64,
}

impl ZeroMeans {
    pub(super) fn new(integrand: &Integrand, sampling: &Sampling) -> Result<Self> {
        // A mirror image or a single would leave some true controls nothing but their rounding.
        let trace = |sampling: &Sampling| {
            let sampling = Sampling { antithetic: false, unscrambled: false, ..sampling.clone() };
            integrand.only(Some(&sampling), 1..integrand.outputs()).map(Integrand::in_f64)
        };
        let scrambled =
            (sampling.sequence != Sequence::Philox).then(|| trace(sampling)).transpose()?;
        Ok(Self { controls: trace(&sampling.pseudo_random())?, scrambled, passed: 0 })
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
            in_doubt |= self.is_in_doubt_when_scrambled(paths, backend)?;
            if in_doubt { paths = (8 * paths).min(MOST_PATHS) } else { self.passed = paths }
        }
        Ok(())
    }

    /// Whether more paths would tell. On the most, a mean that is still far from zero is an error.
    fn is_in_doubt_when_scrambled(&self, paths: u64, backend: &dyn Backend) -> Result<bool> {
        let Some(controls) = &self.scrambled else { return Ok(false) };
        let points = 1 << (paths / REPLICATES).ilog2();
        let replicate = |i: u64| {
            let controls = controls.clone().with_seed(scramble(controls.seed(), !i));
            let job = Job::over(0..points).apply(&controls).aggregate(Each(Moments));
            job.run(backend).map_err(super::explain)
        };
        let replicates = (0..REPLICATES).map(replicate).collect::<Result<Vec<_>>>()?;
        let mut in_doubt = false;
        for i in 0..controls.outputs() {
            let across = |of: fn(&Summary) -> Option<f64>| {
                super::moments(replicates.iter().map(|all| of(&all[i]).or(Some(0.0))).collect())
            };
            let (means, stddevs) = (across(Summary::mean)?, across(Summary::stddev)?);
            let [mean, stderr, stddev] =
                [means.mean(), means.stderr(), stddevs.mean()].map(|x| x.unwrap_or(0.0));
            if stddev == 0.0 || mean.abs() <= 3.0 * stderr {
                continue;
            }
            in_doubt |= paths < MOST_PATHS;
            // Replicates can agree with each other and all be a few points' worth from the truth.
            if !in_doubt
                && mean.abs() > 12.0 * stderr + 16.0 * stddev / points as f64
                && self.is_tame(i, backend)?
            {
                return Err(refusal(i + 1, &means));
            }
        }
        Ok(in_doubt)
    }

    /// Whether many samples make up a control's variance.
    fn is_tame(&self, i: usize, backend: &dyn Backend) -> Result<bool> {
        let found = pilot(&self.controls, MOST_PATHS, Each(Moments), backend)?[i];
        Ok(found.stddev() > Some(0.0)
            && self.shape(i, &found, backend)?[1] <= (MOST_PATHS / CARRIERS) as f64)
    }

    /// One control's skewness and kurtosis, on the most paths.
    fn shape(&self, i: usize, found: &Summary, backend: &dyn Backend) -> Result<[f64; 2]> {
        let (mean, stddev) = (found.mean().unwrap_or(0.0), found.stddev().unwrap_or(0.0));
        fn powers<R: Real>(x: R, mean: f64, stddev: f64) -> Vec<R> {
            let z = (x - R::literal(mean)) / R::literal(stddev);
            vec![z * z * z, z * z * (z * z)]
        }
        let powers = self.controls.then(
            None,
            |_, all| powers(all[i], mean, stddev),
            move |all| powers(all[i], mean, stddev),
        )?;
        let shape = pilot(&powers, MOST_PATHS, Each(Moments), backend)?;
        Ok([0, 1].map(|i| shape[i].mean().unwrap_or(0.0)))
    }

    /// `None` if more paths would tell.
    fn is_false(&self, i: usize, found: &Summary, backend: &dyn Backend) -> Result<Option<bool>> {
        let (mean, stddev) = (found.mean().unwrap_or(0.0), found.stddev().unwrap_or(0.0));
        if stddev == 0.0 {
            // If it draws, it may be one that is rarely anything else.
            return Ok(Some(mean.abs() > 1e-9 && self.controls.only(None, i..i + 1)?.is_certain()));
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
        let [skewness, kurtosis] = self.shape(i, found, backend)?;
        Ok(Some(count / kurtosis >= CARRIERS as f64 || errors * skewness.signum() > 20.0))
    }
}

fn refusal(output: usize, found: &Summary) -> Error {
    Error::invalid(
        format!("the mean of output {output}"),
        Statistic::of(found).expect("the pilot has paths"),
        "it must be 0, as that of every control variate: subtract its true mean, or, if it is \
         another result, leave out `with_controls()`",
    )
}
