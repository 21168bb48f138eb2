//! What is averaged: a kernel, or a closure.

use super::closure::Closure;
use super::sampling::Sampling;
use super::trace_like;
use crate::map::FirstKernel;
use crate::{BoxError, Kernel, Map, Portable, Precision, Result, Tracer, Var};

#[derive(Clone, Debug)]
pub(super) enum Integrand {
    Kernel(Kernel<Vec<f64>>),
    Closure(Closure),
}

impl Integrand {
    pub(super) fn outputs(&self) -> usize {
        match self {
            Self::Kernel(kernel) => kernel.outputs(),
            Self::Closure(closure) => closure.outputs,
        }
    }

    pub(super) fn seed(&self) -> u64 {
        match self {
            Self::Kernel(kernel) => kernel.seed(),
            Self::Closure(closure) => closure.seed,
        }
    }

    pub(super) fn with_seed(mut self, seed: u64) -> Self {
        match self {
            Self::Kernel(kernel) => return Self::Kernel(kernel.with_seed(seed)),
            Self::Closure(ref mut closure) => closure.seed = seed,
        }
        self
    }

    pub(super) fn in_f64(self) -> Self {
        match self {
            Self::Kernel(kernel) => Self::Kernel(kernel.with_precision(Precision::F64)),
            closure => closure,
        }
    }

    pub(super) fn as_kernel(&self) -> Option<&Kernel<Vec<f64>>> {
        if let Self::Kernel(kernel) = self { Some(kernel) } else { None }
    }

    /// Whether it is known to draw nothing.
    pub(super) fn is_certain(&self) -> bool {
        self.as_kernel().is_some_and(|kernel| kernel.dimensions() == 0)
    }

    /// A function of its outputs, or with a `sampling` of those of a sample. That is `traced` for a
    /// kernel, and `plain` for a closure.
    pub(super) fn then(
        &self,
        sampling: Option<&Sampling>,
        traced: impl FnOnce(&Tracer, Vec<Var>) -> Vec<Var>,
        plain: impl Fn(Vec<f64>) -> Vec<f64> + Send + Sync + 'static,
    ) -> Result<Self> {
        match self {
            Self::Kernel(kernel) => {
                let outputs = |k: &Tracer| {
                    sampling.map_or_else(|| k.call(kernel), |sampling| sampling.trace(k, kernel))
                };
                trace_like(kernel, |k| traced(k, outputs(k))).map(Self::Kernel)
            }
            Self::Closure(closure) => closure.then(sampling, plain).map(Self::Closure),
        }
    }

    /// Some of its outputs, or of those of a sample.
    pub(super) fn only(
        &self,
        sampling: Option<&Sampling>,
        wanted: std::ops::Range<usize>,
    ) -> Result<Self> {
        let again = wanted.clone();
        self.then(
            sampling,
            |_, outputs| outputs[wanted].to_vec(),
            move |outputs| outputs[again.clone()].to_vec(),
        )
    }
}

/// A backend that takes only kernels runs a closure on the host.
impl Map<u64> for Integrand {
    type Value = Vec<f64>;
    type Code = Portable;
    const KERNEL_ALONE: bool = true;

    fn apply(&self, path: u64, mut emit: impl FnMut(Vec<f64>)) -> Result<(), BoxError> {
        match self {
            Self::Kernel(kernel) => kernel.apply(path, emit),
            Self::Closure(closure) => closure.sample(path).map(&mut emit),
        }
    }

    fn kernel(&self) -> Option<FirstKernel<'_>> {
        Map::<u64>::kernel(self.as_kernel()?)
    }

    fn after_kernel(&self, outputs: &[f64], emit: impl FnMut(Vec<f64>)) -> Result<(), BoxError> {
        self.as_kernel().map_or(Ok(()), |kernel| Map::<u64>::after_kernel(kernel, outputs, emit))
    }
}
