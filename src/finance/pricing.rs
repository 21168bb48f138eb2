//! A product on a model, with the method of pricing it.

use std::fmt;

use super::market::{Findings, Method};
use super::probe::{self, Tail};
use super::rules::not_negative;
use super::{Market, Model, Product, greeks};
use crate::monte_carlo::{Estimate, Goal, Known, MonteCarlo, Sequence};
use crate::{Backend, Error, Kernel, Precision, Result};

/// How to price one product. By default it uses Philox, `f64`, seed 0 and variance reduction.
#[derive(Clone)]
#[must_use = "it does nothing until it is run"]
pub struct Pricing<'a> {
    model: Model,
    product: &'a dyn Product,
    sequence: Sequence,
    seed: u64,
    precision: Precision,
    reduce_variance: bool,
    greeks: bool,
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
            greeks: false,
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
    /// the expiry, with a product's dates still evenly spaced up to it. Each is taken path by path
    /// where that is right, and otherwise by a bump on common draws, which a pilot sizes. Where the
    /// price has a kink, as at the money at expiry, they are [missing](Estimate::missing).
    pub fn with_greeks(self) -> Self {
        Self { greeks: true, ..self }
    }

    /// Prices to a goal, such as a number of paths. For a tolerance, the method is made finer until
    /// its bias is within that too.
    ///
    /// # Errors
    ///
    /// Those of [`monte_carlo`](Self::monte_carlo) and of [`MonteCarlo::run`].
    pub fn run(&self, goal: impl Into<Goal>, backend: &dyn Backend) -> Result<Estimate> {
        let (goal, mut method, mut fineness) = (goal.into(), self.monte_carlo()?, 1);
        loop {
            let mut simulation = method.start(backend)?;
            match simulation.run(goal, backend) {
                Err(refusal) if simulation.is_too_coarse() => {
                    fineness *= 2;
                    method = self.refined(fineness).map_err(|_| refusal)?;
                }
                outcome => return outcome,
            }
        }
    }

    /// The method as a plain [`MonteCarlo`]: to shift it, add a sensitivity, or start a run that
    /// can be extended. It is never made finer, so it refuses a tolerance below its bias.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] if the product does not suit the model, or a path
    /// would have too many steps.
    pub fn monte_carlo(&self) -> Result<MonteCarlo> {
        self.refined(1)
    }

    fn refined(&self, fineness: u64) -> Result<MonteCarlo> {
        let (greeks, bridged) = (self.greeks, self.sequence != Sequence::Philox);
        let mut asked =
            Method { bridged, greeks, movable: greeks, fineness, literal: false, probing: false };
        let (mut kernel, mut found) = self.trace(asked, 0.0)?;
        let probe = |asked| Ok::<_, Error>(self.trace(Method { probing: true, ..asked }, 0.0)?.0);
        // The address alone would not tell a product from a user's wrapper around it.
        let within = |averaged| !std::ptr::eq(averaged, self.product);
        if found.averaged.get().is_some_and(within) && !probe::keeps_the_mean(&probe(asked)?)? {
            asked.literal = true;
            (kernel, found) = self.trace(asked, 0.0)?;
        }
        let tail = match found.heavy_end.take() {
            Some(_) => probe::tail(probe(asked)?.with_precision(Precision::F64))?,
            None => Tail::Light,
        };
        let shares = if let Tail::Shares(shares) = tail { shares } else { 0.0 };
        if shares != 0.0 {
            (kernel, found) = self.trace(asked, shares)?;
        }
        let movable =
            found.rigid.get().then(|| self.trace(Method { movable: true, ..asked }, shares));
        let known = Known {
            zero_means: !found.unproven.get(),
            bias: found.bias.get(),
            movable: movable.transpose()?.map(|(kernel, _)| kernel),
            heavy: matches!(tail, Tail::Heavy),
        };

        let mut method =
            MonteCarlo::new(&kernel).knowing(known).with_sequence(self.sequence).with_controls();
        if self.reduce_variance && !bridged {
            method = method.antithetic();
        }
        if greeks {
            let years = found.walked.get().unwrap_or(self.product.expiry());
            let room = self.product.spot_room(self.model.assets[0].spot);
            let room = found.spot_room.get().map_or(room, |within| within.min(room));
            method = greeks::all(&kernel, &self.model, years, room)
                .into_iter()
                .fold(method, MonteCarlo::with_sensitivity);
        }
        Ok(method)
    }

    /// The value, and then any controls. So many `shares` of the asset are taken at their mean, which
    /// for a call is parity.
    fn trace(&self, method: Method, shares: f64) -> Result<(Kernel<Vec<f64>>, Findings)> {
        let (years, found) = (not_negative("expiry", self.product.expiry())?, Findings::default());
        let kernel = Kernel::trace(|k| {
            let market = Market::new(k, &self.model, years, method, &found);
            let mut outputs = vec![self.product.value(&market)];
            outputs.extend(found.controls.take().into_iter().filter(|_| self.reduce_variance));
            match &*found.heavy_end.borrow() {
                Some((end, _)) if method.probing => outputs.push(end.discount() * end.price()),
                Some((end, growth)) if shares != 0.0 => {
                    outputs[0] -= shares * end.discount() * (end.price() - market.spot() * *growth);
                }
                _ => {}
            }
            outputs
        })?;
        kernel.parameters().try_for_each(|(name, _)| self.model.check_name(name))?;
        Ok((kernel.with_seed(self.seed).with_precision(self.precision), found))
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
