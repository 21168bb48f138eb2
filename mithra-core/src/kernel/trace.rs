//! The trace that records a closure's operations on this thread.

use std::cell::RefCell;
use std::marker::PhantomData;
use std::sync::atomic::{AtomicU32, Ordering};

use super::var::Var;
use crate::program::SourceLine;
use crate::program::builder::Builder;
use crate::program::ir::{Id, Op, Origin};

thread_local! {
    static CURRENT: RefCell<Option<Trace>> = const { RefCell::new(None) };
}

/// A kernel under construction.
pub(super) struct Trace {
    pub(super) number: u32,
    pub(super) builder: Builder,
    /// The user's line, while one of our own methods is tracing for it.
    line: Origin,
}

/// Runs `body` under a new trace, and returns the trace with the body's result.
pub(super) fn record<R>(body: impl FnOnce() -> R) -> (Trace, R) {
    /// Puts the outer trace back, after a panic too.
    struct Restore(Option<Trace>);
    impl Drop for Restore {
        fn drop(&mut self) {
            CURRENT.set(self.0.take());
        }
    }

    static TRACES: AtomicU32 = AtomicU32::new(0);
    let trace = Trace {
        number: TRACES.fetch_add(1, Ordering::Relaxed),
        builder: Builder::new(),
        line: None,
    };
    let _restore = Restore(CURRENT.replace(Some(trace)));
    let result = body();
    (CURRENT.take().expect("the trace stays until its body returns"), result)
}

/// Runs `action` on the current trace, for the caller's line. It gives `None` for a value that has
/// escaped its scope.
#[track_caller]
pub(super) fn with<R>(action: impl FnOnce(&mut Trace) -> Option<R>) -> R {
    let origin = Some(SourceLine::caller());
    with_last_line(|trace| {
        trace.builder.origin = trace.line.or(origin);
        action(trace)
    })
}

/// Has the trace end in this error, at the caller's line.
#[track_caller]
pub(super) fn refuse(error: crate::Error) {
    with(|trace| {
        trace.builder.refuse(error);
        Some(())
    });
}

/// Has all that `body` traces count as the caller's line.
#[track_caller]
pub(super) fn as_one_line<R>(body: impl FnOnce() -> R) -> R {
    at_line(with(|trace| Some(trace.builder.origin)), body)
}

#[track_caller]
fn at_line<R>(line: Origin, body: impl FnOnce() -> R) -> R {
    let outer = with(|trace| Some(std::mem::replace(&mut trace.line, line)));
    let result = body();
    with(|trace| Some(std::mem::replace(&mut trace.line, outer)));
    result
}

impl SourceLine {
    /// Has all that `body` traces count as this line, in errors and in a kernel's listing. It is for
    /// a front end in another language.
    ///
    /// ```
    /// use mithra::kernel::SourceLine;
    ///
    /// let line = SourceLine::named("fees.py:7".into());
    /// let fee = mithra::Kernel::trace(|k| line.traces(|| k.table("fees", &[5.0]).get(k.index())))?;
    /// assert!(fee.evaluate(3).unwrap_err().to_string().ends_with("(traced at fees.py:7)"));
    /// # Ok::<(), mithra::Error>(())
    /// ```
    ///
    /// # Panics
    ///
    /// If no kernel is being traced.
    pub fn traces<R>(self, body: impl FnOnce() -> R) -> R {
        at_line(Some(self), body)
    }
}

/// [`with`], for the line of the last action.
#[track_caller]
pub(super) fn with_last_line<R>(action: impl FnOnce(&mut Trace) -> Option<R>) -> R {
    match CURRENT.with_borrow_mut(|trace| trace.as_mut().and_then(action)) {
        Some(result) => result,
        None => escaped(),
    }
}

/// Runs a transform on the current trace's builder, which it has to itself meanwhile.
#[track_caller]
pub(super) fn transform(run: impl FnOnce(&mut Builder) -> Vec<Vec<Id>>) -> Vec<Vec<Var>> {
    let mut builder = with(|trace| Some(std::mem::take(&mut trace.builder)));
    let outputs = run(&mut builder);
    with(|trace| {
        trace.builder = builder;
        let mut number = |&id: &Id| {
            let id = trace.builder.number(id);
            trace.var(id)
        };
        Some(outputs.iter().map(|ids| ids.iter().map(&mut number).collect()).collect())
    })
}

/// Within a [`transform`], gives the builder back to the trace while the user's `body` runs.
pub(super) fn call_back<R>(builder: &mut Builder, body: impl FnOnce() -> R) -> R {
    let mut swap = || {
        with_last_line(|trace| {
            std::mem::swap(&mut trace.builder, builder);
            Some(())
        });
    };
    swap();
    let result = body();
    swap();
    result
}

#[track_caller]
pub(super) fn escaped() -> ! {
    panic!(
        "a traced value is used outside the closure of the kernel, loop or branch that made it; \
         return it from the closure, or carry it in the loop's state. Outside any trace, keep a \
         number as an `f64`"
    )
}

impl Trace {
    /// The value's id, if it is in scope.
    pub(super) fn id(&self, var: Var) -> Option<Id> {
        (var.trace == self.number && self.builder.is_in_scope(var.id)).then_some(var.id)
    }

    pub(super) fn ids(&self, vars: &[Var]) -> Option<Vec<Id>> {
        vars.iter().map(|&var| self.id(var)).collect()
    }

    pub(super) fn var(&self, id: Id) -> Var {
        Var { id, trace: self.number, thread: PhantomData }
    }

    pub(super) fn vars(&self, ids: &[Id]) -> Vec<Var> {
        ids.iter().map(|&id| self.var(id)).collect()
    }

    pub(super) fn value(&mut self, op: Op) -> Var {
        self.read(op, false)
    }

    pub(super) fn read(&mut self, op: Op, checked: bool) -> Var {
        let id = self.builder.read(op, checked);
        self.var(id)
    }
}
