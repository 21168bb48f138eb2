//! Monte Carlo estimates: here, or in shards.

use std::sync::{Mutex, PoisonError};

use mithra::Error;
use mithra::cluster::Program;
use mithra::monte_carlo::{
    self, Estimate, Field, FixedRun, Goal, MonteCarlo, Multilevel, Sensitivity, Statistic, Warning,
};
use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;

use crate::arguments::Arguments;
use crate::gate::{Ended, Gate};
use crate::kernel::Kernel;
use crate::{Object, Outcome, trace};

/// A mean, its standard error and half its interval. NaN stands for none.
pub type Triple = (f64, f64, f64);

pub fn triple(found: Statistic) -> Triple {
    (found.mean, found.stderr.unwrap_or(f64::NAN), found.half_width().unwrap_or(f64::NAN))
}

fn texts(warnings: &[Warning]) -> Vec<String> {
    warnings.iter().map(Warning::to_string).collect()
}

/// A name, a shape, and a [`Triple`] for each bin.
type Binned<'py> = (String, Vec<usize>, Bound<'py, PyArray1<f64>>);

/// An estimate, as the tuple that the package reads.
#[derive(IntoPyObject)]
pub struct Found<'py>(
    Vec<Triple>,
    Vec<(String, Triple)>,
    Vec<(String, String)>,
    Vec<Binned<'py>>,
    Vec<Binned<'py>>,
    Option<f64>,
    u64,
    Vec<String>,
    String,
    f64,
);

pub fn found(py: Python<'_>, estimate: Estimate) -> Found<'_> {
    let binned = |fields: Vec<Field>| {
        Vec::from_iter(fields.into_iter().map(|Field { name, shape, bins, .. }| {
            let numbers = bins.into_iter().flat_map(|bin| <[f64; 3]>::from(triple(bin)));
            (name, shape, Vec::from_iter(numbers).into_pyarray(py))
        }))
    };
    Found(
        estimate.outputs.into_iter().map(triple).collect(),
        estimate.sensitivities.into_iter().map(|(label, found)| (label, triple(found))).collect(),
        estimate.missing,
        binned(estimate.tallies),
        binned(estimate.gradient),
        estimate.stddev,
        estimate.paths,
        texts(&estimate.warnings),
        estimate.report.backend,
        estimate.report.elapsed.as_secs_f64(),
    )
}

/// Any number of paths, and any tolerance with whether it is relative.
pub type Wanted = (Option<u64>, Option<(f64, bool)>);

pub fn goal((paths, tolerance): Wanted) -> Goal {
    let goal = match tolerance {
        Some((tolerance, true)) => Goal::relative(tolerance),
        Some((tolerance, false)) => Goal::absolute(tolerance),
        None => Goal::paths(0),
    };
    paths.map_or(goal, |paths| goal.capped(paths))
}

/// `method`, with a list of sensitivities: each a parameter, any label, whether it is the second, and
/// any bump.
pub fn with_sensitivities(method: MonteCarlo, a: &mut Arguments<'_>) -> Outcome<MonteCarlo> {
    let wanted: Vec<(String, Option<String>, bool, Option<f64>)> = a.get()?;
    Ok(wanted.into_iter().fold(method, |method, (name, label, second, bump)| {
        let mut own = Sensitivity::to(name);
        own = if second { own.second() } else { own };
        own = label.into_iter().fold(own, Sensitivity::labelled);
        method.with_sensitivity(bump.into_iter().fold(own, Sensitivity::bumped))
    }))
}

/// A method, and the paths that it has run.
#[pyclass(frozen, module = "mithra._native")]
pub struct Simulation {
    method: MonteCarlo,
    work: Mutex<Option<monte_carlo::Simulation<'static>>>,
}

impl From<MonteCarlo> for Simulation {
    fn from(method: MonteCarlo) -> Self {
        Self { method, work: Mutex::new(None) }
    }
}

impl Simulation {
    fn exchange(
        &self,
        work: Option<monte_carlo::Simulation<'static>>,
    ) -> Option<monte_carlo::Simulation<'static>> {
        std::mem::replace(&mut self.work.lock().unwrap_or_else(PoisonError::into_inner), work)
    }

    fn program(&self) -> Program<'_, u64, FixedRun> {
        Program::new("python", |&paths| self.method.fixed_run(paths))
    }
}

fn text(lines: Vec<u8>) -> String {
    String::from_utf8(lines).expect("the lines of shards are text")
}

#[pymethods]
impl Simulation {
    #[new]
    fn new(kernel: &Kernel, settings: &Object<'_>) -> Outcome<Self> {
        let a = &mut Arguments::of(settings)?;
        let mut method =
            MonteCarlo::new(&kernel.0).with_sequence(a.parse()?).with_replicates(a.get()?);
        for setting in [
            MonteCarlo::unscrambled,
            MonteCarlo::with_moro,
            MonteCarlo::antithetic,
            MonteCarlo::with_controls,
        ] {
            method = if a.get()? { setting(method) } else { method };
        }
        method = with_sensitivities(method.with_shift(a.get::<Vec<f64>>()?), a)?;
        let names: Vec<String> = a.get()?;
        Ok(if names.is_empty() { method } else { method.with_gradient_by(names) }.into())
    }

    fn run<'py>(
        &self,
        py: Python<'py>,
        settings: &Object<'py>,
        wanted: Wanted,
    ) -> Outcome<Ended<Found<'py>>> {
        let (gate, goal) = (Gate::new(settings)?, goal(wanted).check()?);
        let run = |checkpoint: Option<&mut _>| {
            let backend = &gate.backend();
            let work = self.exchange(None).map_or_else(|| self.method.start(backend), Ok)?;
            let mut work = work.cancelled_by(&gate.cancel).on_progress(gate.listener());
            // The file then has the work.
            if let Some(checkpoint) = checkpoint {
                return Ok(work.saved_in(checkpoint)?.run(goal, backend)?);
            }
            let estimate = work.run(goal, backend);
            self.exchange(Some(work));
            Ok(estimate?)
        };
        let (estimate, raised) = gate.run_keeping(py, || gate.saving(run))?;
        Ok((estimate.map(|estimate| found(py, estimate)), raised))
    }

    /// A line for each shard.
    fn plan(
        &self,
        py: Python<'_>,
        settings: &Object<'_>,
        paths: u64,
        shards: u32,
    ) -> Outcome<String> {
        Gate::new(settings)?.run(py, || {
            let mut lines = Vec::new();
            self.program().plan(&paths, shards, 1, &mut lines)?;
            Ok(text(lines))
        })
    }

    fn map(&self, py: Python<'_>, settings: &Object<'_>, plan: &str) -> Outcome<String> {
        let gate = Gate::new(settings)?;
        gate.run(py, || {
            let mut lines = Vec::new();
            self.program().map(plan.as_bytes(), &mut lines, &gate.backend(), |_| {})?;
            Ok(text(lines))
        })
    }

    fn reduce<'py>(
        &self,
        py: Python<'py>,
        settings: &Object<'py>,
        lines: &str,
    ) -> Outcome<Found<'py>> {
        let reduce = || Ok(self.program().reduce(lines.as_bytes())?.output);
        Ok(found(py, Gate::new(settings)?.run(py, reduce)?))
    }
}

/// The value, the bias, each level's value, deviation, paths and cost, and the warnings.
type Levels = (Triple, f64, Vec<(Triple, f64, u64, u64)>, Vec<String>);

#[pyfunction]
pub fn multilevel(
    settings: &Object<'_>,
    levels: Py<PyAny>,
    finest: u32,
    wanted: Wanted,
) -> Outcome<Ended<Levels>> {
    let gate = Gate::new(settings)?;
    let level = |level: u32| {
        let ask = |py: Python<'_>| {
            let kernel =
                Arguments::of(&levels.bind(py).call1((level,))?)?.get::<Bound<'_, Kernel>>()?;
            Ok(kernel.get().first_output()?)
        };
        trace::noting(|| Python::attach(ask))
            .ok_or_else(|| Error::invalid("the level", level, "it raised"))
    };
    gate.run_keeping(settings.py(), || {
        let method = Multilevel::new(level).up_to(finest).cancelled_by(&gate.cancel);
        let all = method.run(goal(wanted), &gate.backend())?;
        let levels =
            all.levels.iter().map(|own| (triple(own.value), own.stddev, own.paths, own.cost));
        Ok((triple(all.value), all.bias, levels.collect(), texts(&all.warnings)))
    })
}

/// The value at risk, its interval, the expected shortfall, and the warnings.
type Tail = (f64, (f64, f64), Triple, Vec<String>);

#[pyfunction]
pub fn tail_risk(
    settings: &Object<'_>,
    loss: &Kernel,
    confidence: f64,
    paths: u64,
) -> Outcome<Tail> {
    let gate = Gate::new(settings)?;
    gate.run(settings.py(), || {
        let tail =
            monte_carlo::tail_risk(&loss.first_output()?, confidence, paths, &gate.backend())?;
        let shortfall = triple(tail.expected_shortfall);
        Ok((tail.value_at_risk, tail.value_at_risk_interval, shortfall, texts(&tail.warnings)))
    })
}
