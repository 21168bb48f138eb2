//! A product on a model: its price, its ladder and its exposures.

use mithra::finance::{self, American, BlackScholes, Scenario, closed_form as exact};
use mithra::monte_carlo::Sequence;
use mithra::{Backend, Precision, Result};
use pyo3::prelude::*;

use super::{Model, Product};
use crate::arguments::Arguments;
use crate::estimate::{Found, Simulation, Triple, Wanted, found, goal, triple, with_sensitivities};
use crate::gate::{Ended, Gate};
use crate::{Object, Outcome};

#[pyclass(frozen, module = "mithra._native")]
pub struct Pricing {
    model: Py<Model>,
    product: Py<Product>,
    sequence: Sequence,
    seed: u64,
    precision: Precision,
    reduces_variance: bool,
    fitting_paths: u64,
    greeks: bool,
    risks: bool,
}

impl Pricing {
    fn with<T>(
        &self,
        backend: &dyn Backend,
        body: impl FnOnce(finance::Pricing<'_>) -> Result<T>,
    ) -> Outcome<T> {
        let (Model { model, flat }, product) = (self.model.get(), self.product.get());
        let product = match product.american.zip(*flat) {
            Some(((option, dates), flat)) => {
                Box::new(American::fit(option, dates, flat, self.seed, backend)?)
            }
            None => product.build(),
        };
        let mut pricing = finance::Pricing::new(model, &*product)
            .with_sequence(self.sequence)
            .with_seed(self.seed)
            .with_precision(self.precision)
            .with_variance_reduction(self.reduces_variance)
            .with_fitting_paths(self.fitting_paths);
        pricing = if self.greeks { pricing.with_greeks() } else { pricing };
        Ok(body(if self.risks { pricing.with_risks() } else { pricing })?)
    }
}

/// A time, the expected exposure, a quantile and its interval.
type Exposure = (f64, Triple, f64, (f64, f64));

#[pymethods]
impl Pricing {
    #[new]
    fn new(settings: &Object<'_>) -> Outcome<Self> {
        let a = &mut Arguments::of(settings)?;
        Ok(Self {
            model: a.get()?,
            product: a.get()?,
            sequence: a.parse()?,
            seed: a.get()?,
            precision: a.parse()?,
            reduces_variance: a.get()?,
            fitting_paths: a.get()?,
            greeks: a.get()?,
            risks: a.get()?,
        })
    }

    /// Runs to a tolerance, on as fine a method as that needs.
    fn run<'py>(
        &self,
        py: Python<'py>,
        settings: &Object<'py>,
        wanted: Wanted,
    ) -> Outcome<Ended<Found<'py>>> {
        let gate = Gate::new(settings)?;
        let (backend, listener) = (&gate.backend(), &gate.listener());
        let run = || {
            self.with(backend, |pricing| pricing.on_progress(listener).run(goal(wanted), backend))
        };
        let (estimate, raised) = gate.run_keeping(py, run)?;
        Ok((estimate.map(|estimate| found(py, estimate)), raised))
    }

    /// Its method, with some more sensitivities.
    fn simulation(&self, settings: &Object<'_>, more: &Object<'_>) -> Outcome<Simulation> {
        let gate = Gate::new(settings)?;
        let backend = &gate.backend();
        let method = gate
            .run(settings.py(), || self.with(backend, |pricing| pricing.monte_carlo_on(backend)))?;
        Ok(with_sensitivities(method, &mut Arguments::of(more)?)?.into())
    }

    /// The value and its change in each scenario, of spot, volatility and rate.
    fn ladder(
        &self,
        settings: &Object<'_>,
        scenarios: Vec<[f64; 3]>,
        paths: u64,
    ) -> Outcome<Vec<(Triple, Triple)>> {
        let gate = Gate::new(settings)?;
        let (backend, listener) = (&gate.backend(), &gate.listener());
        let scenarios = scenarios.into_iter().map(|[spot, volatility, rate]| Scenario {
            spot,
            volatility,
            rate,
        });
        let scenarios = Vec::from_iter(scenarios);
        let run = || {
            self.with(backend, |pricing| {
                pricing.on_progress(listener).ladder(&scenarios, paths, backend)
            })
        };
        let rungs = gate.run(settings.py(), run)?;
        Ok(rungs.into_iter().map(|rung| (triple(rung.value), triple(rung.change))).collect())
    }

    fn exposures(
        &self,
        settings: &Object<'_>,
        dates: &Object<'_>,
        confidence: f64,
        paths: u64,
    ) -> Outcome<Vec<Exposure>> {
        let (gate, dates) = (Gate::new(settings)?, Arguments::of(dates)?.schedule()?);
        let backend = &gate.backend();
        let run =
            || self.with(backend, |pricing| pricing.exposures(&dates, confidence, paths, backend));
        let all = gate.run(settings.py(), run)?.into_iter();
        Ok(all
            .map(|at| (at.time, triple(at.expected), at.quantile, at.quantile_interval))
            .collect())
    }
}

fn flat(model: &Model) -> Result<&BlackScholes> {
    let rule = "it must be BlackScholes, with no curves and no dividends on dates";
    model
        .flat
        .as_ref()
        .ok_or_else(|| mithra::Error::invalid("model", "one with no closed form", rule))
}

/// A European's price, delta, gamma, vega, theta and rho.
#[pyfunction]
pub fn closed_form(model: &Model, option: &Object<'_>) -> Outcome<[f64; 6]> {
    let all = exact::greeks(flat(model)?, &Arguments::of(option)?.option()?)?;
    Ok([all.price, all.delta, all.gamma, all.vega, all.theta, all.rho])
}

#[pyfunction]
pub fn implied_volatility(model: &Model, option: &Object<'_>, price: f64) -> Outcome<f64> {
    Ok(exact::implied_volatility(flat(model)?, &Arguments::of(option)?.option()?, price)?)
}
