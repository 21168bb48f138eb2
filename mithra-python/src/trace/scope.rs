//! What Python may hold of a trace, and for how long.
//!
//! Python can keep an object for ever, and hand it to any thread. So it gets only a [`Handle`], and the
//! thing itself stays on the tracing thread, in the scope of the kernel, loop or callback that made it.

#![allow(unsafe_code, reason = "what a callback is lent is kept for just as long as that runs")]

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use mithra::Tracer;
use mithra::finance::{Fixing, Inputs, Ledger, Market, Step};
use mithra::kernel::{Array, Curve, Surface, Table, Tally, Value};
use mithra::monte_carlo::Bridge;
use pyo3::prelude::*;

use crate::Outcome;
use crate::error::Failure;

#[derive(Clone)]
pub enum Thing {
    Value(Value),
    Table(Table),
    Array(Array),
    Line(Tally<1>),
    Plane(Tally<2>),
    Volume(Tally<3>),
    Curve(Curve),
    Surface(Surface),
    Bridge(Rc<Bridge>),
    Fixing(Rc<Fixing>),
    Ledger(Rc<Ledger>),
}

/// What the library lends to a callback.
#[derive(Clone, Copy)]
pub enum Lent<'a> {
    Tracer(&'a Tracer),
    Market(&'a Market<'a>),
    Inputs(&'a Inputs<'a>),
    Step(&'a Step<'a>),
}

/// Names a part of a trace.
#[pyclass(frozen, module = "mithra._native")]
pub struct Handle {
    scope: u64,
    /// Its place among the scope's things. What is lent has none.
    place: Option<usize>,
    /// `number`, `integer`, `condition`, `fixing`, or else `other`.
    #[pyo3(get)]
    kind: &'static str,
}

/// What a scope can see of those around it.
#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    /// It is a part of their trace.
    Within,
    /// It starts a trace.
    Trace,
    /// It is a run, in which nothing is being traced.
    Run,
}

struct Scope {
    number: u64,
    reach: Reach,
    lent: Option<Lent<'static>>,
    things: Vec<Thing>,
}

thread_local! {
    static OPEN: RefCell<Vec<Scope>> = const { RefCell::new(Vec::new()) };
}

/// Runs `body` in a new scope, with a handle to what is `lent`.
pub fn open<R>(reach: Reach, lent: Option<Lent<'_>>, body: impl FnOnce(Handle) -> R) -> R {
    /// Closes the scope, after a panic too.
    struct Close(u64);
    impl Drop for Close {
        fn drop(&mut self) {
            OPEN.with_borrow_mut(|open| open.retain(|scope| scope.number != self.0));
        }
    }

    static SCOPES: AtomicU64 = AtomicU64::new(0);
    let close = Close(SCOPES.fetch_add(1, Relaxed));
    // SAFETY: it leaves the scope only through `Handle::lent`, for a call that ends before `body`
    // does, and `close` drops the scope before this function is left.
    let lent = unsafe { std::mem::transmute::<Option<Lent<'_>>, Option<Lent<'static>>>(lent) };
    let scope = Scope { number: close.0, reach, lent, things: Vec::new() };
    OPEN.with_borrow_mut(|open| open.push(scope));
    body(Handle { scope: close.0, place: None, kind: "other" })
}

pub fn is_tracing() -> bool {
    OPEN.with_borrow(|open| open.last().is_some_and(|scope| scope.reach != Reach::Run))
}

pub fn escaped(line: impl std::fmt::Display) -> Failure {
    Failure::Tracing(format!(
        "{line}: a traced value is used outside the kernel, loop, branch or thread that made it; \
         return it from there, or carry it in the loop's state"
    ))
}

impl Handle {
    /// Keeps `thing` in the innermost scope.
    pub fn to(thing: Thing) -> Self {
        let kind = match thing {
            Thing::Value(Value::Var(_)) => "number",
            Thing::Value(Value::Int(_)) => "integer",
            Thing::Value(Value::Condition(_)) => "condition",
            Thing::Fixing(_) => "fixing",
            _ => "other",
        };
        OPEN.with_borrow_mut(|open| {
            let scope = open.last_mut().expect("things are made only in a scope");
            scope.things.push(thing);
            Self { scope: scope.number, place: Some(scope.things.len() - 1), kind }
        })
    }

    pub fn thing(&self, py: Python<'_>) -> Outcome<Thing> {
        self.find(py, |scope| scope.things.get(self.place?).cloned())
    }

    pub fn lent<R>(&self, py: Python<'_>, body: impl FnOnce(Lent<'_>) -> Outcome<R>) -> Outcome<R> {
        body(self.find(py, |scope| scope.lent.filter(|_| self.place.is_none()))?)
    }

    fn find<T>(&self, py: Python<'_>, take: impl FnOnce(&Scope) -> Option<T>) -> Outcome<T> {
        let found = OPEN.with_borrow(|open| {
            let first = open.iter().rposition(|scope| scope.reach != Reach::Within)?;
            take(open[first..].iter().find(|scope| scope.number == self.scope)?)
        });
        found.map_or_else(|| Err(escaped(super::users_line(py)?)), Ok)
    }
}
