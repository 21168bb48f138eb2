//! A kernel's inputs and loops.

use std::marker::PhantomData;

use super::shapes::LoopState;
use super::trace::{self, Trace};
use super::var::Var;
use crate::error::Error;
use crate::program::ir::{Carried, Id, Loop, Op, Statement, Varies};
use crate::random::site::{Distribution, Sharing, Site};

/// Up to here a step's number is exact in `f32`.
const MAX_STEPS: u32 = 1 << 24;
/// The step is one word of Philox's counter.
const MAX_NESTED_STEPS: u64 = 1 << 32;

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
    pub fn param(&self, name: &str, value: f64) -> Var {
        trace::with(|trace| {
            let (number, declared) = trace.parameters.declare(name, value);
            declared.unwrap_or_else(|error| trace.refuse(error));
            Some(trace.pure(Op::Param(number)))
        })
    }

    /// The item's entry in a column of [`Columns`](crate::source::Columns), counted from 0.
    pub fn column(&self, column: usize) -> Var {
        trace::with(|trace| {
            trace.program.columns = trace.program.columns.max(column.saturating_add(1));
            Some(trace.pure(Op::Column(column)))
        })
    }

    /// A new standard normal. Its magnitude is below 7.6.
    pub fn normal(&self) -> Var {
        trace::with(|trace| Some(draw(trace, Distribution::Normal)))
    }

    /// A new uniform, strictly between 0 and 1.
    pub fn uniform(&self) -> Var {
        trace::with(|trace| Some(draw(trace, Distribution::Uniform)))
    }

    /// Makes [`Kernel::trace`](crate::Kernel::trace) return this error, unless it has an earlier
    /// one. The closure goes on, so a helper needs no error handling of its own.
    pub fn fail(&self, error: Error) {
        trace::with(|trace| {
            trace.refuse(error);
            Some(())
        });
    }

    /// Runs `body` `steps` times. It takes the state and the step's number, from 0, and returns
    /// the next state. The result is the last state.
    ///
    /// The body is traced once, and its draws are new at each step. A loop may have 2^24 steps,
    /// and nested loops 2^32 together.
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
        let before = initial.flattened();
        let (starts, step, current) = trace::with(|trace| {
            let starts = ids(trace, &before)?;
            let runs = trace.blocks.last()?.runs.saturating_mul(steps.into());
            if steps > MAX_STEPS || runs > MAX_NESTED_STEPS {
                let rule = "a loop may have 2^24 steps, and nested loops 2^32 together";
                trace.refuse(Error::invalid("steps", steps, rule));
            }
            trace.open(runs);
            Some((starts, trace.pinned(Op::Looped, Varies::ByStep), looped(trace, before.len())))
        });

        let after = body(initial.rebuild(&mut current.iter().copied()), step).flattened();

        let last = trace::with(|trace| {
            let next = ids(trace, &after)?;
            if next.len() != starts.len() {
                let rule = format!("each step must return the {} that it was given", starts.len());
                trace.refuse(Error::invalid("the loop state's length", next.len(), rule));
            }
            let body = trace.blocks.pop()?.statements;
            let last = looped(trace, starts.len());
            let carried = (0..starts.len().min(next.len()))
                .map(|i| Carried {
                    initial: starts[i],
                    current: current[i].id as Id,
                    next: next[i],
                    last: last[i].id as Id,
                })
                .collect();
            trace.push(Statement::Repeat(Loop { steps, step: step.id as Id, carried, body }));
            Some(last)
        });
        initial.rebuild(&mut last.into_iter())
    }
}

pub(super) fn ids(trace: &Trace, vars: &[Var]) -> Option<Vec<Id>> {
    vars.iter().map(|&var| trace.id(var)).collect()
}

fn looped(trace: &mut Trace, count: usize) -> Vec<Var> {
    (0..count).map(|_| trace.pinned(Op::Looped, Varies::ByItem)).collect()
}

fn draw(trace: &mut Trace, distribution: Distribution) -> Var {
    let sharing = if trace.blocks.len() > 1 { Sharing::Steps } else { Sharing::Paths };
    let sites = &mut trace.program.sites[sharing as usize][distribution as usize];
    let number = std::mem::replace(sites, *sites + 1);
    if number == Site::LIMIT {
        let rule = "a kernel may trace 2^24 of a kind; draw inside `repeat`";
        trace.refuse(Error::invalid("the number of draws", number + 1, rule));
    }
    trace.pinned(Op::Draw(Site { distribution, sharing, number }), Varies::ByItem)
}
