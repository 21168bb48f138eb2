//! A kernel's inputs and loops.

use std::marker::PhantomData;

use super::shapes::LoopState;
use super::trace;
use super::var::Var;
use crate::error::Error;
use crate::program::ir::Op;
use crate::random::site::Distribution;

/// What [`Kernel::trace`](crate::Kernel::trace) hands its closure: the source of a kernel's inputs.
#[derive(Debug)]
pub struct Tracer {
    pub(super) thread: PhantomData<*const ()>,
}

impl Tracer {
    /// A named parameter. [`Kernel::set`](crate::Kernel::set) changes it without tracing again.
    ///
    /// Asking twice for one name and value gives the same parameter. Code that shares a kernel with
    /// a user's keeps its names apart with an owner, as in `model.rate`. Such a parameter is also
    /// found as `rate`, unless another has that very name.
    #[track_caller]
    pub fn param(&self, name: &str, value: f64) -> Var {
        trace::with(|trace| {
            let param = trace.builder.param(name, value);
            Some(trace.value(Op::Param(param)))
        })
    }

    /// The item's entry in a column of [`Columns`](crate::source::Columns), counted from 0.
    #[track_caller]
    pub fn column(&self, column: usize) -> Var {
        trace::with(|trace| Some(trace.value(Op::Column(column))))
    }

    /// A new standard normal. Its magnitude is below 7.6.
    #[track_caller]
    pub fn normal(&self) -> Var {
        draw(Distribution::Normal)
    }

    /// A new uniform, strictly between 0 and 1.
    #[track_caller]
    pub fn uniform(&self) -> Var {
        draw(Distribution::Uniform)
    }

    /// Makes [`Kernel::trace`](crate::Kernel::trace) return this error, unless it has an earlier
    /// one. The closure goes on, so a helper needs no error handling of its own.
    pub fn fail(&self, error: Error) {
        trace::with(|trace| {
            trace.builder.fail(error);
            Some(())
        });
    }

    /// Runs `body` `steps` times. It takes the state and the step's number, from 0, and returns
    /// the next state. The result is the last state.
    ///
    /// The body is traced once, and its draws are new at each step. A loop may have 2^24 steps,
    /// and nested loops 2^32 together. They may nest 64 deep.
    ///
    /// ```
    /// use mithra::prelude::*;
    ///
    /// // The highest point of a random walk of 100 steps.
    /// let peak = Kernel::trace(|k| {
    ///     let zero = Var::from(0.0);
    ///     let (_, peak) = k.repeat(100, (zero, zero), |(walk, peak), _step| {
    ///         let walk = walk + k.normal();
    ///         (walk, peak.max(walk))
    ///     });
    ///     peak
    /// })?;
    /// assert!(peak.evaluate(17)? >= 0.0);
    /// # Ok::<(), mithra::Error>(())
    /// ```
    #[track_caller]
    pub fn repeat<S: LoopState>(
        &self,
        steps: u32,
        initial: S,
        body: impl FnOnce(S, Var) -> S,
    ) -> S {
        let (step, current) = trace::with(|trace| {
            let (step, current) =
                trace.builder.begin_loop(steps, &trace.ids(&initial.flattened())?);
            Some((trace.var(step), trace.vars(&current)))
        });
        let next = body(initial.rebuild(&mut current.into_iter()), step).flattened();
        let last = trace::with(|trace| {
            let last = trace.builder.end_loop(&trace.ids(&next)?);
            Some(trace.vars(&last))
        });
        initial.rebuild(&mut last.into_iter())
    }
}

#[track_caller]
fn draw(distribution: Distribution) -> Var {
    trace::with(|trace| {
        let id = trace.builder.draw(distribution);
        Some(trace.var(id))
    })
}
