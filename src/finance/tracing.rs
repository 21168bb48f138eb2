//! Traces a payoff as often as it takes: to learn its walks, to fit its rules, and for its value.

use super::market::{Findings, Grid, Method, Plan, Site};
use super::regression::Regressions;
use super::{Market, Pricing};
use crate::aggregate::{Collect, Each};
use crate::monte_carlo::FITTING_PATHS;
use crate::{Backend, Error, Job, Kernel, Precision, Result, Var};

/// The numbers that a fit may keep of all its paths, and those that several fits may share.
const MOST_NUMBERS: u64 = 1 << 26;
const SHARED_NUMBERS: u64 = 1 << 23;
const FEWEST_PATHS: u64 = 1 << 10;
/// A longer job would copy its columns again at each height of its tree, outside the cache.
const SAMPLED_AT_ONCE: u64 = 1 << 12;

/// What gives a kernel's outputs.
pub(super) type Body<'a> = &'a dyn Fn(&Market<'_>) -> Vec<Var>;

/// The traces of one pricing, whose last date is `years` away.
pub(super) struct Tracing<'a> {
    pricing: &'a Pricing<'a>,
    years: f64,
    /// For each right of exercise, in the order in which they are traced.
    pub(super) rules: Vec<Regressions>,
}

impl<'a> Tracing<'a> {
    pub(super) fn new(pricing: &'a Pricing<'a>, years: f64) -> Self {
        Self { pricing, years, rules: Vec::new() }
    }

    pub(super) fn trace(
        &self,
        method: Method,
        body: Body<'_>,
    ) -> Result<(Kernel<Vec<f64>>, Findings)> {
        self.sampling(method, &[], body)
    }

    fn sampling(
        &self,
        method: Method,
        sampled: &[Site],
        body: Body<'_>,
    ) -> Result<(Kernel<Vec<f64>>, Findings)> {
        let Pricing { model, seed, precision, .. } = self.pricing;
        let once = |grid| {
            let (plan, found) = (Plan { grid, rules: &self.rules, sampled }, Findings::default());
            (
                Kernel::trace(|k| {
                    body(&Market::new(k, model, self.years, (method, &plan), &found))
                }),
                found,
            )
        };
        let (mut kernel, mut found) = once(None);
        if found.walks.get_mut().len() > 1 {
            let routes = found.walks.get_mut().iter().map(|walk| &walk.route);
            (kernel, found) = once(Some(Grid::shared(routes, model)?));
        }
        let kernel = kernel?;
        self.check_names(&kernel, found.declared.get_mut())?;
        Ok((kernel.with_seed(*seed).with_precision(*precision), found))
    }

    /// Refuses a name under `model.` that the model lacks, which would be a parameter that nothing moves.
    fn check_names(&self, kernel: &Kernel<Vec<f64>>, declared: &[String]) -> Result<()> {
        let is_stray =
            |name: &&str| name.starts_with("model.") && !declared.iter().any(|own| own == name);
        if let Some(name) = kernel.parameters().map(|(name, _)| name).find(is_stray) {
            let rule = format!("the model has no such parameter: it has {}", declared.join(", "));
            return Err(Error::invalid("parameter", format_args!("{name:?}"), rule));
        }
        let shift = self.pricing.model.volatility_shift;
        if shift != 0.0 && !declared.iter().any(|name| name.starts_with("model.volatility")) {
            let rule = "the model must have a parameter `volatility` for it to move";
            return Err(Error::invalid("the scenario's volatility", shift, rule));
        }
        Ok(())
    }

    /// Each output, on paths that no estimate uses.
    pub(super) fn sample(
        &self,
        kernel: Kernel<Vec<f64>>,
        backend: &dyn Backend,
    ) -> Result<Vec<Vec<f64>>> {
        let asked = self.pricing.fitting_paths;
        if !(FEWEST_PATHS..=1 << 24).contains(&asked) {
            return Err(Error::invalid("the fitting paths", asked, "it must be from 1024 to 2^24"));
        }
        let paths = asked.min(MOST_NUMBERS / kernel.outputs() as u64);
        if paths < asked.min(4 * FEWEST_PATHS) {
            let rule = format!(
                "it must be at most {}: a regression keeps a few for each date, so take fewer dates",
                MOST_NUMBERS / (4 * FEWEST_PATHS)
            );
            return Err(Error::invalid(
                "the count of numbers kept of a path",
                kernel.outputs(),
                rule,
            ));
        }
        let (first, kernel) = (FITTING_PATHS + (1 << 32), kernel.with_precision(Precision::F64));
        let mut columns =
            Vec::from_iter((0..kernel.outputs()).map(|_| Vec::with_capacity(paths as usize)));
        for start in (first..first + paths).step_by(SAMPLED_AT_ONCE as usize) {
            let job = Job::over(start..(start + SAMPLED_AT_ONCE).min(first + paths));
            let parts = job.apply(&kernel).aggregate(Each(Collect)).run(backend)?;
            columns.iter_mut().zip(parts).for_each(|(column, part)| column.extend(part));
        }
        Ok(columns)
    }

    /// Fits a rule for each of the `sites` that `value` has.
    pub(super) fn fit_rules(
        &mut self,
        mut sites: &[Site],
        refinements: u32,
        value: &dyn Fn(&Market<'_>) -> Var,
        backend: &dyn Backend,
    ) -> Result<()> {
        while !sites.is_empty() {
            let mut room = SHARED_NUMBERS / self.pricing.fitting_paths.max(1);
            let fits = |site: &&Site| {
                room.checked_sub(site.len() as u64).map(|left| room = left).is_some()
            };
            let (group, later) = sites.split_at(sites.iter().take_while(fits).count().max(1));
            let method = Method { fitting: true, refinements, ..Method::default() };
            let (kernel, _) = self.sampling(method, group, &|market| {
                let _ = value(market);
                let samples = market.findings.samples.take().into_iter().zip(group);
                samples
                    .flat_map(|(array, site)| (0..site.len()).map(move |i| array.get(i)))
                    .collect()
            })?;
            let (columns, mut first) = (self.sample(kernel, backend)?, 0);
            for site in group {
                self.rules.push(site.fit(&columns[first..][..site.len()]));
                first += site.len();
            }
            sites = later;
        }
        Ok(())
    }
}
