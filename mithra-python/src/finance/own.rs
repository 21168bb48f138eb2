//! Payoffs and models that are written in Python. The library traces them, often several times.

use mithra::finance::{Dynamics, Inputs, Market, Move, Product, Step};
use mithra::{Error, Tracer, Var};
use pyo3::prelude::*;

use crate::Outcome;
use crate::arguments::Arguments;
use crate::trace::{self, Lent, Made, Reach};

/// Calls `function` with a tracer and what else is lent. If it raises, the trace fails too.
fn ask<T>(
    function: &Py<PyAny>,
    (k, lent): (&Tracer, Lent<'_>),
    given: Vec<Made>,
    read: impl FnOnce(&mut Arguments<'_>) -> Outcome<T>,
) -> Option<T> {
    let scope = (Reach::Within, &[Lent::Tracer(k), lent][..]);
    let found = Python::attach(|py| trace::call_back(function.bind(py), scope, given, read));
    if found.is_none() {
        k.fail(Error::invalid("a Python function", "at fault", "it must not raise"));
    }
    found
}

#[derive(Clone)]
pub struct OwnPayoff {
    pub expiry: f64,
    pub value: std::sync::Arc<Py<PyAny>>,
}

impl Product for OwnPayoff {
    fn expiry(&self) -> f64 {
        self.expiry
    }

    fn value(&self, market: &Market<'_>) -> Var {
        let market = &market.for_product(self);
        let lent = (market.tracer(), Lent::Market(market));
        ask(&self.value, lent, Vec::new(), |r| r.var()).unwrap_or_else(|| 0.0.into())
    }
}

#[derive(Debug)]
pub struct OwnDynamics {
    volatility: f64,
    factors: usize,
    steps: Py<PyAny>,
    start: Py<PyAny>,
    step: Py<PyAny>,
}

impl OwnDynamics {
    pub fn new(a: &mut Arguments<'_>) -> Outcome<Self> {
        Ok(Self {
            volatility: a.get()?,
            factors: a.get()?,
            steps: a.get()?,
            start: a.get()?,
            step: a.get()?,
        })
    }
}

impl Dynamics for OwnDynamics {
    fn volatility(&self) -> f64 {
        self.volatility
    }

    fn factors(&self) -> usize {
        self.factors
    }

    fn steps(&self, years: f64) -> u64 {
        trace::noting(|| Python::attach(|py| Ok(self.steps.call1(py, (years,))?.extract(py)?)))
            .unwrap_or(1)
    }

    fn start(&self, inputs: &Inputs<'_>) -> Vec<Var> {
        let lent = (inputs.tracer(), Lent::Inputs(inputs));
        ask(&self.start, lent, Vec::new(), |r| r.list(Arguments::var)).unwrap_or_default()
    }

    fn step(&self, step: &Step<'_>, state: &mut [Var]) -> Move {
        let read = |r: &mut Arguments<'_>| {
            Ok((
                Move { drift: r.var()?, spread: r.var()?, variance: r.var()? },
                r.list(Arguments::var)?,
            ))
        };
        let lent = (step.tracer(), Lent::Step(step));
        let Some((moved, next)) = ask(&self.step, lent, vec![state.to_vec().into()], read) else {
            return step.lognormal(1.0.into());
        };
        state.iter_mut().zip(next).for_each(|(own, next)| *own = next);
        moved
    }
}
