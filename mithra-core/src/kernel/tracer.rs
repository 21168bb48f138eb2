//! A kernel's inputs, and the rules that it holds them to.

use std::marker::PhantomData;

use super::trace;
use super::var::{Condition, Var};
use crate::error::Error;
use crate::program::ir::{Op, Rule};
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

    /// `value`, which must meet a rule. Where `holds` is false the item fails, as it does at
    /// [a bad index](super::Table::get): only if the value reaches a result.
    ///
    /// ```
    /// use mithra::prelude::*;
    ///
    /// let root = Kernel::trace(|k| {
    ///     let x = 2.0 - k.index();
    ///     k.require(x.ge(0.0), x, "the variance", "it must not be negative").sqrt()
    /// })?;
    /// let error = Job::over(0..9).apply(&root).aggregate(Sum).run(&mithra::auto()).unwrap_err();
    /// assert!(error.to_string().contains("3: the variance is -1; it must not be negative"));
    /// # Ok::<(), mithra::Error>(())
    /// ```
    #[track_caller]
    pub fn require(&self, holds: Condition, value: Var, field: &str, rule: &str) -> Var {
        required(holds, value, value, field, rule)
    }
}

/// `value`, unless `holds` is false of the number that is `shown`.
#[track_caller]
pub(super) fn required(holds: Condition, shown: Var, value: Var, field: &str, rule: &str) -> Var {
    let operands = [holds.0.frozen(), shown.frozen(), value];
    trace::with(|trace| {
        let rule = trace.builder.rule(Rule { field: field.into(), text: rule.into() });
        Some(trace.value(Op::Require(rule, trace.ids(&operands)?.try_into().ok()?)))
    })
}

#[track_caller]
pub(super) fn draw(distribution: Distribution) -> Var {
    trace::with(|trace| {
        let id = trace.builder.draw(distribution);
        Some(trace.var(id))
    })
}
