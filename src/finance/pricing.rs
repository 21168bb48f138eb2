//! A product on a model, with the method of pricing it.

use std::fmt;

#[cfg(doc)]
use super::Market;
use super::market::{Findings, Method, RULE_BIAS};
use super::probe::{self, Tail};
use super::rules::not_negative;
use super::tracing::Tracing;
use super::{Model, Product, Scenario, greeks, smoothing};
use crate::job::Progress;
use crate::monte_carlo::{Estimate, Goal, Known, MonteCarlo, Sequence, Statistic};
use crate::{Backend, Error, Kernel, Precision, Result};

/// After this many doublings, any model has too many steps.
const MOST_REFINEMENTS: u32 = 14;

/// How to price one product. By default it uses Philox, `f64`, seed 0 and variance reduction.
#[derive(Clone)]
#[must_use = "it does nothing until it is run"]
pub struct Pricing<'a> {
    pub(super) model: Model,
    pub(super) product: &'a dyn Product,
    pub(super) sequence: Sequence,
    pub(super) seed: u64,
    pub(super) precision: Precision,
    pub(super) reduce_variance: bool,
    pub(super) fitting_paths: u64,
    greeks: bool,
    risks: bool,
    /// Whether its estimate is to be added to others.
    pub(super) batched: bool,
    listener: Option<&'a (dyn Fn(Progress) + Sync)>,
}

/// A product's value in one scenario of a [ladder](Pricing::ladder).
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Rung {
    /// The scenario.
    pub scenario: Scenario,
    /// The value in it.
    pub value: Statistic,
    /// That less today's. Both are on the same draws, so its error is mostly far less than theirs.
    pub change: Statistic,
}

impl<'a> Pricing<'a> {
    /// Prices `product` on `model`.
    pub fn new(model: impl Into<Model>, product: &'a dyn Product) -> Self {
        Self {
            model: model.into(),
            product,
            sequence: Sequence::Philox,
            seed: 0,
            precision: Precision::F64,
            reduce_variance: true,
            fitting_paths: 1 << 15,
            greeks: false,
            risks: false,
            batched: false,
            listener: None,
        }
    }

    /// Where the draws come from. A quasi-random sequence builds its paths by a Brownian bridge.
    pub fn with_sequence(self, sequence: Sequence) -> Self {
        Self { sequence, ..self }
    }

    /// The key of the random stream, or of the scrambles.
    pub fn with_seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// The format of the paths' arithmetic.
    pub fn with_precision(self, precision: Precision) -> Self {
        Self { precision, ..self }
    }

    /// Whether to use the product's control variates and, with Philox, antithetic pairs.
    pub fn with_variance_reduction(self, reduce_variance: bool) -> Self {
        Self { reduce_variance, ..self }
    }

    /// Also estimates the sensitivities `delta`, `gamma`, `vega`, `theta` and `rho`, in the same pass.
    ///
    /// Vega and rho are for a unit, not a point. Theta is for a year: it is minus the derivative by
    /// the expiry, with a count of dates still evenly spaced up to it, and a schedule's all coming
    /// nearer. On curves, vega and rho are by parallel shifts, and there is no theta. Each is taken path by path
    /// where that is right, and otherwise by a bump on common draws, which a pilot sizes. Where the
    /// price has a kink, as at the money at expiry, they are [missing](Estimate::missing).
    pub fn with_greeks(self) -> Self {
        Self { greeks: true, ..self }
    }

    /// Also estimates `delta` and `gamma`, and the [gradient](Estimate::gradient_by) by all of the model's
    /// other numbers, in one pass backward through each path.
    ///
    /// | Name | By |
    /// |---|---|
    /// | `rate` | Each pillar of the zero curve, or the one rate |
    /// | `volatility` | Each pillar or node, or the one volatility |
    /// | `dividends`, `proportional_dividends` | Each of those on dates |
    /// | `dividend` | The yield |
    /// | Any other [parameter](super::Inputs::param)'s | That |
    ///
    /// Each is for a unit. With several assets they are `volatility[0]` and so on. One with which a path
    /// jumps is [missing](Estimate::missing).
    pub fn with_risks(self) -> Self {
        Self { risks: true, ..self }
    }

    /// The paths on which rules of [early exercise](Market::exercise) and exposures are fitted: from 1,024
    /// to 2^24. The default is 32,768.
    pub fn with_fitting_paths(self, fitting_paths: u64) -> Self {
        Self { fitting_paths, ..self }
    }

    /// Calls `listener` as [`Simulation::on_progress`](crate::monte_carlo::Simulation::on_progress) does.
    /// To stop a run, give it a [`Cancellable`](crate::backend::Cancellable) backend.
    pub fn on_progress(self, listener: &'a (dyn Fn(Progress) + Sync)) -> Self {
        Self { listener: Some(listener), ..self }
    }

    /// Prices to a goal, such as a number of paths. For a tolerance, the method is made finer until
    /// its bias is within that too.
    ///
    /// # Errors
    ///
    /// Those of [`monte_carlo`](Self::monte_carlo) and of [`MonteCarlo::run`].
    pub fn run(&self, goal: impl Into<Goal>, backend: &dyn Backend) -> Result<Estimate> {
        let (goal, (mut method, mut can_refine), mut refinements) =
            (goal.into(), self.refined(0, backend)?, 0);
        loop {
            let mut simulation = method.start(backend)?;
            if let Some(listener) = self.listener {
                simulation = simulation.on_progress(listener);
            }
            match simulation.run(goal, backend) {
                Err(refusal) if simulation.is_too_coarse() && can_refine => {
                    refinements += 1;
                    (method, can_refine) =
                        self.refined(refinements, backend).map_err(|_| refusal)?;
                }
                outcome => return outcome,
            }
        }
    }

    /// Prices in each of some scenarios, on the same `paths`. Any rule of exercise is fitted anew in each.
    ///
    /// ```
    /// use mithra::finance::*;
    ///
    /// let (model, put) = (BlackScholes::new(100.0, 0.05, 0.2)?, European::new(Kind::Put, 100.0, 1.0)?);
    /// let scenarios = [-0.2, -0.1, 0.1].map(|spot| Scenario { spot, volatility: -0.25 * spot, rate: 0.0 });
    /// for rung in Pricing::new(model, &put).ladder(&scenarios, 1 << 16, &mithra::auto())? {
    ///     println!("{:+.0}%: {}", 100.0 * rung.scenario.spot, rung.change);
    /// }
    /// # Ok::<(), mithra::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Those of [`Model::shifted`] and of [`run`](Self::run).
    pub fn ladder(
        &self,
        scenarios: &[Scenario],
        paths: u64,
        backend: &dyn Backend,
    ) -> Result<Vec<Rung>> {
        let price = |model| {
            let pricing =
                Self { model, greeks: false, risks: false, batched: true, ..self.clone() };
            let estimate = pricing.run(paths, backend)?;
            Ok::<_, Error>((estimate.value, estimate.batched.unwrap_or_default().value))
        };
        let models = scenarios.iter().map(|&scenario| self.model.shifted(scenario));
        let (models, (_, today)) =
            (models.collect::<Result<Vec<_>>>()?, price(self.model.clone())?);
        let rung = |(&scenario, model)| {
            let (value, mut change) = price(model)?;
            change.add(-1.0, &today);
            Ok(Rung { scenario, value, change: change.statistic() })
        };
        scenarios.iter().zip(models).map(rung).collect()
    }

    /// The method as a plain [`MonteCarlo`]: to shift it, add a sensitivity, or start a run that
    /// can be extended. It is never made finer, so it refuses a tolerance below its bias. Any rule of
    /// exercise is fitted now.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] if the product does not suit the model, or a path
    /// would have too many steps.
    pub fn monte_carlo(&self) -> Result<MonteCarlo> {
        self.monte_carlo_on(&crate::auto())
    }

    /// [`monte_carlo`](Self::monte_carlo), with its rules and pilots run on `backend`.
    ///
    /// # Errors
    ///
    /// As for `monte_carlo`, and the backend's.
    pub fn monte_carlo_on(&self, backend: &dyn Backend) -> Result<MonteCarlo> {
        Ok(self.refined(0, backend)?.0)
    }

    /// The method, and whether a finer one would have less bias.
    fn refined(&self, refinements: u32, backend: &dyn Backend) -> Result<(MonteCarlo, bool)> {
        let (greeks, bridged) = (self.greeks || self.risks, self.sequence != Sequence::Philox);
        let timeless = greeks && !(self.greeks && self.model.is_flat());
        let mut asked =
            Method { bridged, greeks, timeless, movable: greeks, refinements, ..Method::default() };
        let mut tracing = Tracing::new(self, not_negative("expiry", self.product.expiry())?);
        let (mut kernel, mut found) = self.trace(&tracing, asked, 0.0)?;
        let sites = found.sites.take();
        if !sites.is_empty() {
            tracing.fit_rules(
                &sites,
                refinements,
                &|market| self.product.value(market),
                backend,
            )?;
            (kernel, found) = self.trace(&tracing, asked, 0.0)?;
        }
        let trace = |asked, shares| self.trace(&tracing, asked, shares);
        let probe = |asked| Ok::<_, Error>(trace(Method { probing: true, ..asked }, 0.0)?.0);
        // The address alone would not tell a product from a user's wrapper around it.
        let within = |averaged: &Option<_>| {
            averaged.is_none_or(|averaged| !std::ptr::eq(averaged, self.product))
        };
        if found.averaged.take().iter().any(within) && !probe::keeps_the_mean(&probe(asked)?)? {
            asked.literal = true;
            (kernel, found) = trace(asked, 0.0)?;
        }
        if found.smoothed.get() {
            let (unsmoothed, may_narrow) =
                (Method { unsmoothed: true, ..asked }, self.model.black_scholes().is_none());
            if may_narrow && smoothing::is_too_narrow(&tracing, &found, refinements)?
                || found.smoothed_by_user.get()
                    && smoothing::differ([&kernel, &trace(unsmoothed, 0.0)?.0], backend)?
            {
                asked = unsmoothed;
                (kernel, found) = trace(asked, 0.0)?;
            }
        }
        let tail = match found.heavy_end.take() {
            Some(_) => probe::tail(probe(asked)?.with_precision(Precision::F64))?,
            None => Tail::Light,
        };
        let knows_the_mean = self.model.assets[0].forward.payments == [None, None];
        let shares =
            if let (Tail::Shares(shares), true) = (&tail, knows_the_mean) { *shares } else { 0.0 };
        if shares != 0.0 {
            (kernel, found) = trace(asked, shares)?;
        }
        let movable = found.rigid.get().then(|| trace(Method { movable: true, ..asked }, shares));
        let known = Known {
            zero_means: !found.unproven.get(),
            bias: found.bias.get(),
            movable: movable.transpose()?.map(|(kernel, _)| kernel),
            heavy: !matches!(tail, Tail::Light) && shares == 0.0,
            batched: self.batched,
        };
        let least_bias = if sites.is_empty() { 0.0 } else { RULE_BIAS };
        let can_refine = refinements < MOST_REFINEMENTS && known.bias > 1.25 * least_bias;

        let mut method = self.sampled(MonteCarlo::new(&kernel).knowing(known)).with_controls();
        if greeks {
            let walked =
                found.walks.borrow().iter().map(|walk| walk.route.years()).reduce(f64::max);
            let years = walked.unwrap_or(self.product.expiry());
            let room = self.product.spot_room(self.model.assets[0].forward.spot);
            let traced =
                greeks::Traced { kernel: &kernel, model: &self.model, found: &found, years };
            let mut wanted =
                traced.by_spots(found.spot_room.get().map_or(room, |within| within.min(room)));
            wanted.extend(self.greeks.then(|| traced.others()).into_iter().flatten());
            method = wanted.into_iter().fold(method, MonteCarlo::with_sensitivity);
            if self.risks {
                method = method.with_slopes(traced.risks());
            }
        }
        Ok((method, can_refine))
    }

    /// `method`, on the draws that were chosen.
    pub(super) fn sampled(&self, method: MonteCarlo) -> MonteCarlo {
        let method = method.with_sequence(self.sequence);
        if self.reduce_variance && self.sequence == Sequence::Philox {
            method.antithetic()
        } else {
            method
        }
    }

    /// The value, and then any controls. So many `shares` of the asset are taken at their mean, which
    /// for a call is parity.
    fn trace(
        &self,
        tracing: &Tracing<'_>,
        method: Method,
        shares: f64,
    ) -> Result<(Kernel<Vec<f64>>, Findings)> {
        tracing.trace(method, &|market| {
            let mut outputs = vec![self.product.value(market)];
            outputs.extend(
                market.findings.controls.take().into_iter().filter(|_| self.reduce_variance),
            );
            match &*market.findings.heavy_end.borrow() {
                Some(end) if method.probing => outputs.push(end.discount() * end.price()),
                Some(end) if shares != 0.0 => {
                    outputs[0] -=
                        shares * end.discount() * (end.price() - market.spot() * end.mean_return());
                }
                _ => {}
            }
            outputs
        })
    }
}

impl fmt::Debug for Pricing<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pricing")
            .field("model", &self.model)
            .field("sequence", &self.sequence)
            .finish_non_exhaustive()
    }
}
