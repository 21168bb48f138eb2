//! An integrand in plain Rust, and how a method of sampling steers its draws.

use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use mithra_core::plumbing::{Scalar, Steering, digits, fraction, scramble_keys, steered};

use super::sampling::Sampling;
use crate::random::{DigitalNet, Draws};
use crate::{BoxError, Error, Result, math};

/// A closure's draws past this many are pseudo-random, whatever the sequence.
const QUASI_DIMENSIONS: u64 = 1024;

/// What a closure may give [`MonteCarlo::from_fn`](super::MonteCarlo::from_fn) for a path: a `bool`, an
/// `f64`, an array or `Vec` of `f64`, or a `Result` of any of those.
pub trait Sample {
    /// Its outputs.
    ///
    /// # Errors
    ///
    /// If the path has failed, which ends the run.
    fn into_outputs(self) -> Result<Vec<f64>, BoxError>;
}

impl Sample for f64 {
    fn into_outputs(self) -> Result<Vec<f64>, BoxError> {
        Ok(vec![self])
    }
}

impl Sample for bool {
    fn into_outputs(self) -> Result<Vec<f64>, BoxError> {
        Ok(vec![self.into()])
    }
}

impl<const N: usize> Sample for [f64; N] {
    fn into_outputs(self) -> Result<Vec<f64>, BoxError> {
        Ok(self.into())
    }
}

impl Sample for Vec<f64> {
    fn into_outputs(self) -> Result<Vec<f64>, BoxError> {
        Ok(self)
    }
}

impl<S: Sample, E: Into<BoxError>> Sample for Result<S, E> {
    fn into_outputs(self) -> Result<Vec<f64>, BoxError> {
        self.map_err(Into::into)?.into_outputs()
    }
}

type OfDraws = dyn Fn(&mut Draws) -> Result<Vec<f64>, BoxError> + Send + Sync;
type OfOutputs = dyn Fn(Vec<f64>) -> Vec<f64> + Send + Sync;

#[derive(Clone)]
pub(super) struct Closure {
    path: Arc<OfDraws>,
    /// How a sample is made of paths, once that is chosen, and what is then made of the sample.
    method: Option<(Arc<Method>, Arc<OfOutputs>)>,
    pub(super) seed: u64,
    pub(super) outputs: usize,
}

impl Closure {
    /// It runs path 0, to count the outputs.
    pub(super) fn new<S: Sample>(
        seed: u64,
        path: impl Fn(&mut Draws) -> S + Send + Sync + 'static,
    ) -> Self {
        let first = path(&mut Draws::new(seed, 0)).into_outputs();
        // If that path fails, the run will say so.
        let outputs = first.map_or(1, |outputs| outputs.len().max(1));
        let checked = move |draws: &mut Draws| match path(draws).into_outputs()? {
            found if found.len() == outputs => Ok(found),
            found => {
                let rule = format!("it must be at least 1, and the same for every path: {outputs}");
                Err(Error::invalid("the number of outputs", found.len(), rule).into())
            }
        };
        Self { path: Arc::new(checked), method: None, seed, outputs }
    }

    /// `next` of its outputs, which are those of a sample by any `sampling`.
    pub(super) fn then(
        &self,
        sampling: Option<&Sampling>,
        next: impl Fn(Vec<f64>) -> Vec<f64> + Send + Sync + 'static,
    ) -> Result<Self> {
        let mut closure = Self { outputs: next(vec![0.0; self.outputs]).len(), ..self.clone() };
        match (self.method.clone(), sampling) {
            (Some((method, first)), _) => {
                closure.method = Some((method, Arc::new(move |outputs| next(first(outputs)))))
            }
            (None, Some(sampling)) => {
                let method = Method {
                    net: sampling.sequence.net(QUASI_DIMENSIONS)?,
                    sampling: sampling.clone(),
                };
                closure.method = Some((Arc::new(method), Arc::new(next)));
            }
            (None, None) => {
                let path = self.path.clone();
                closure.path = Arc::new(move |draws| path(draws).map(&next));
            }
        }
        Ok(closure)
    }

    pub(super) fn sample(&self, path: u64) -> Result<Vec<f64>, BoxError> {
        let Some((method, then)) = &self.method else {
            return (self.path)(&mut Draws::new(self.seed, path));
        };
        let mut outputs = self.copy(method, path, false)?;
        if method.sampling.antithetic {
            outputs
                .iter_mut()
                .zip(self.copy(method, path, true)?)
                .for_each(|(one, other)| *one = 0.5 * (*one + other));
        }
        Ok(then(outputs))
    }

    fn copy(&self, method: &Arc<Method>, path: u64, mirrored: bool) -> Result<Vec<f64>, BoxError> {
        let (seed, shifts) = (self.seed, method.sampling.shift.len());
        if !mirrored && shifts == 0 && method.net.is_none() {
            return (self.path)(&mut Draws::new(seed, path));
        }
        let steerer = Arc::new(Steerer {
            method: method.clone(),
            seed,
            path,
            mirrored,
            log_weights: vec![0.0; shifts].into(),
        });
        let mut outputs = (self.path)(&mut steered(seed, path, steerer.clone()))?;
        let weight = math::exp(
            steerer.log_weights.lock().unwrap_or_else(PoisonError::into_inner).iter().sum::<f64>(),
        );
        outputs.iter_mut().for_each(|output| *output *= weight);
        Ok(outputs)
    }
}

impl fmt::Debug for Closure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Closure")
            .field("seed", &self.seed)
            .field("outputs", &self.outputs)
            .finish_non_exhaustive()
    }
}

#[derive(Debug)]
struct Method {
    sampling: Sampling,
    net: Option<DigitalNet>,
}

/// Does for one path of a closure what [`Sampling::trace`] does for a kernel.
#[derive(Debug)]
struct Steerer {
    method: Arc<Method>,
    seed: u64,
    path: u64,
    mirrored: bool,
    /// By dimension, so that a draw which a clone of the `Draws` repeats counts once.
    log_weights: Mutex<Vec<f64>>,
}

impl Steering for Steerer {
    fn replace(&self, mut value: f64, is_normal: bool, dimension: Option<u64>) -> f64 {
        let Method { sampling, net } = &*self.method;
        let dimension =
            dimension.and_then(|dimension| usize::try_from(dimension).ok()).unwrap_or(usize::MAX);
        if let Some(net) = net.as_ref().filter(|net| dimension < net.dimensions()) {
            let keys = (!sampling.unscrambled).then(|| scramble_keys(self.seed, dimension));
            value = match (f64::point(fraction(digits(net, self.path, dimension), keys)), is_normal)
            {
                (point, false) => point,
                (point, true) => math::inverse_normal(point),
            };
        }
        if self.mirrored {
            value = if is_normal { -value } else { 1.0 - value };
        }
        if let Some(&shift) = sampling.shift.get(dimension).filter(|_| is_normal) {
            self.log_weights.lock().unwrap_or_else(PoisonError::into_inner)[dimension] =
                -shift * (value + 0.5 * shift);
            value += shift;
        }
        value
    }
}
