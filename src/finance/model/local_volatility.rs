//! A volatility that depends on the time and the price.

use std::sync::Arc;

use super::{Dynamics, Move};
use crate::finance::curve::Span;
use crate::finance::rules::{TINY, dates, not_negative, one_each, rising};
use crate::finance::{Extrapolation, Inputs, Step};
use crate::{Error, Result, Var};

const DEFAULT_STEPS: u32 = 100;

/// A local-volatility surface: bilinear between its nodes, and flat outside its prices and before its
/// first time. Each log-Euler step takes the volatility at its start. Vega is by a parallel shift, and
/// the risk `volatility` is by each node.
#[derive(Clone, Debug, PartialEq)]
pub struct LocalVolatility {
    pub(in crate::finance) span: Span,
    prices: Arc<[f64]>,
    volatilities: Arc<[f64]>,
    steps_a_year: u32,
}

impl LocalVolatility {
    /// `volatilities` has a row for each of `times`, one after another, and in it an entry for each of
    /// `prices`. They are local volatilities, and not implied ones.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] unless both axes rise and are not negative, and each node has a volatility that
    /// is finite and not negative.
    pub fn new(times: &[f64], prices: &[f64], volatilities: &[f64]) -> Result<Self> {
        let span = Span::new("local volatility", times, -f64::MIN_POSITIVE)?;
        let first =
            prices.first().ok_or_else(|| Error::invalid("prices", "empty", "there must be one"))?;
        not_negative("prices[0]", *first).and(rising("prices", prices, -1.0))?;
        one_each(
            "volatilities",
            volatilities,
            (times.len() * prices.len(), "nodes"),
            not_negative,
        )?;
        Ok(Self {
            span,
            prices: prices.into(),
            volatilities: volatilities.into(),
            steps_a_year: DEFAULT_STEPS,
        })
    }

    /// The same surface, which with any rule but `None` stays as it is at its last time.
    #[must_use]
    pub fn with_extrapolation(mut self, beyond: Extrapolation) -> Self {
        self.span.beyond = beyond;
        self
    }

    /// Takes at least this many time steps in a year, and half as many on any path. The default is 100.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] for 0, or more than [`MAX_STEPS`](crate::finance::MAX_STEPS).
    pub fn with_steps_a_year(self, steps: u32) -> Result<Self> {
        Ok(Self { steps_a_year: dates("steps a year", steps)?, ..self })
    }

    fn at(&self, inputs: &Inputs<'_>, time: Var, price: Var) -> Var {
        let surface =
            inputs.surface("volatility", &self.span.times, &self.prices, &self.volatilities);
        (surface.at(time, price) + inputs.param("volatility", 0.0)).max(TINY)
    }
}

impl Dynamics for LocalVolatility {
    fn volatility(&self) -> f64 {
        self.volatilities.iter().sum::<f64>() / self.volatilities.len() as f64
    }

    fn step(&self, step: &Step<'_>, _: &mut [Var]) -> Move {
        self.span.check(step.horizon()).unwrap_or_else(|error| step.tracer().fail(error));
        step.lognormal(self.at(step, step.time(), step.price()))
    }

    fn steps(&self, years: f64) -> u64 {
        (f64::from(self.steps_a_year) * years.max(0.5) - 1e-9).ceil() as u64
    }

    fn start(&self, inputs: &Inputs<'_>) -> Vec<Var> {
        let _ = self.at(inputs, 0.0.into(), 0.0.into());
        Vec::new()
    }
}
