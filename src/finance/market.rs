//! A model as a payoff sees it, inside a kernel.

use std::cell::{Cell, RefCell};

use super::fixing::{Fixing, LastStep};
use super::model::{Heston, Model, Motion, Terms};
use super::probe::{LIFT, MARK};
use super::rules::not_negative;
use super::{MAX_STEPS, Product};
use crate::kernel::LoopState;
use crate::monte_carlo::Bridge;
use crate::{Error, Tracer, Var};

/// What a [`Product`](super::Product) is valued on: it simulates paths of the model.
#[derive(Debug)]
pub struct Market<'a> {
    k: &'a Tracer,
    model: &'a Model,
    terms: Vec<Terms>,
    years: f64,
    expiry: Var,
    pub(super) method: Method,
    pub(super) findings: &'a Findings,
}

/// What a pricing asks of a product.
#[derive(Clone, Copy, Debug)]
pub(super) struct Method {
    pub(super) bridged: bool,
    /// Whether Greeks are wanted, so that a product should avoid jumps if it can.
    pub(super) greeks: bool,
    /// Whether the value must stay right as the parameters move.
    pub(super) movable: bool,
    /// Above 1 if a tolerance needs less bias. It multiplies the time steps.
    pub(super) fineness: u64,
    /// Whether a product must give what each path really pays, as a payoff that caps it needs.
    pub(super) literal: bool,
    /// Whether the kernel is only a [probe](super::probe), and so has the probes' parameters.
    pub(super) probing: bool,
}

/// What a pricing learns as its product is traced.
#[derive(Debug, Default)]
pub(super) struct Findings {
    pub(super) controls: RefCell<Vec<Var>>,
    /// Whether a control is a user's, whose mean must be tested.
    pub(super) unproven: Cell<bool>,
    /// The years that the path spans, once it has been simulated.
    pub(super) walked: Cell<Option<f64>>,
    /// The least [`Product::spot_room`] of the products within the one that is priced.
    pub(super) spot_room: Cell<Option<f64>>,
    /// The most that the price may be off by, in standard deviations of a path.
    pub(super) bias: Cell<f64>,
    /// Whether the product would take another form if it had to be movable.
    pub(super) rigid: Cell<bool>,
    /// A product whose value is right only in the mean, and not path by path.
    pub(super) averaged: Cell<Option<*const dyn Product>>,
    /// The path's end and the asset's mean return there, if its variance is infinite, or nearly so.
    pub(super) heavy_end: RefCell<Option<(Fixing, Var)>>,
}

/// A path's state: each asset's logarithm, Heston's variance, and the fields of [`LastStep`].
type State = (Vec<Var>, Var, [Var; 4]);

impl<'a> Market<'a> {
    pub(super) fn new(
        k: &'a Tracer,
        model: &'a Model,
        years: f64,
        method: Method,
        findings: &'a Findings,
    ) -> Self {
        // Theta is the derivative by the time that has passed.
        let expiry = k.param("product.expiry", years) - k.param("model.elapsed", 0.0);
        Self { k, model, terms: model.terms(k), years, expiry, method, findings }
    }

    /// The same market up to `product`'s own expiry. [`Payoff`](super::Payoff) and our products
    /// start with this, so each can be valued within a payoff that has another expiry. Do so too in
    /// your own [`Product::value`].
    #[must_use]
    pub fn for_product(&self, product: &dyn Product) -> Self {
        let years = not_negative("expiry", product.expiry()).map_err(|error| self.k.fail(error));
        let (years, room) = (years.unwrap_or(0.0), product.spot_room(self.model.assets[0].spot));
        self.findings.spot_room.update(|least| Some(least.map_or(room, |least| least.min(room))));
        let expiry =
            if years == self.years { self.expiry } else { self.expiry - self.years + years };
        Self { terms: self.terms.clone(), years, expiry, ..*self }
    }

    /// The kernel's tracer, for parameters, tables and further draws. Our parameters have owners, as
    /// in `model.rate`, so a plain name is yours.
    pub fn tracer(&self) -> &Tracer {
        self.k
    }

    /// The first asset's price today.
    pub fn spot(&self) -> Var {
        self.terms[0].spot
    }

    /// Each asset's price today.
    pub fn spots(&self) -> Vec<Var> {
        self.terms.iter().map(|terms| terms.spot).collect()
    }

    /// Offers a control variate: something that moves with the payoff, with a true mean of zero.
    /// Pricing fails if a pilot shows another mean, and calls the first control output 1.
    pub fn control(&self, control: Var) {
        self.findings.unproven.set(true);
        self.proven_control(control);
    }

    pub(super) fn proven_control(&self, control: Var) {
        self.findings.controls.borrow_mut().extend((!self.is_still()).then_some(control));
    }

    /// `product`'s value, if it is `averaged`: right in the mean, but not what the path pays.
    pub(super) fn result(
        &self,
        product: &(dyn Product + 'static),
        value: Var,
        averaged: bool,
    ) -> Var {
        if !averaged {
            return value;
        }
        self.findings.averaged.set(Some(product));
        if self.method.probing { value + self.k.param(MARK, 0.0) } else { value }
    }

    /// The share of a path that has an event with this chance: the chance itself, or else 1 or 0.
    pub(super) fn share(&self, chance: Var) -> Var {
        let drawn = self.method.literal && !self.is_still();
        if drawn { self.k.uniform().lt(chance).into() } else { chance }
    }

    /// Owns up to a bias of at most this many standard deviations of a path.
    pub(super) fn add_bias(&self, bias: f64) {
        self.findings.bias.update(|sum| sum + bias);
    }

    /// Simulates the path, for a payoff that needs only its end. It is in place of [`walk`](Self::walk).
    pub fn at_expiry(&self) -> Fixing {
        self.walk(1, (), |(), _| ()).1
    }

    /// Simulates the path over evenly spaced dates, the last at expiry and none today.
    ///
    /// `visit` takes a state and each date's fixing, and returns the next state. The result is the
    /// last state and the last fixing. Pricing fails for no dates, for more than [`MAX_STEPS`], or
    /// if a payoff simulates twice.
    pub fn walk<S: LoopState>(
        &self,
        dates: u32,
        initial: S,
        visit: impl FnOnce(S, &Fixing) -> S,
    ) -> (S, Fixing) {
        if self.findings.walked.replace(Some(self.years)).is_some() {
            let rule = "it must be 1, as a second path would be unrelated, and each product's `value` makes \
                 one: price the legs apart, or write them all on one path, whose end `walk` returns too";
            self.k.fail(Error::invalid(
                "the payoff's number of calls of `walk` and `at_expiry`",
                2,
                rule,
            ));
        }
        let between = self.natural_steps().div_ceil(dates.max(1).into());
        let steps = between.saturating_mul(dates.into());
        if !(1..=MAX_STEPS.into()).contains(&steps) {
            let rule = format!(
                "it must be from 1 to {MAX_STEPS}: the dates, or the model's own steps, which grow with \
                 the expiry, with kappa, and with xi² over the variance"
            );
            self.k.fail(Error::invalid("the number of time steps", steps, rule));
            return (initial, self.fixing(self.start(), 0.0.into(), 1));
        }
        self.add_bias(self.heston().map_or(0.0, |heston| heston.bias(self.years, steps)));
        let (factors, zero) = (self.model.factors(), Var::from(0.0));
        let bridge = (self.method.bridged && steps > 1 && !self.is_still())
            .then(|| Bridge::draw(self.k, steps as u32, factors));
        let normals = |step: Var| match &bridge {
            Some(bridge) => bridge.normals(step),
            None => (0..factors).map(|_| self.k.normal()).collect(),
        };
        let dt = self.expiry / steps as f64;

        let (path, state) =
            self.repeat(dates, (self.start(), initial), |(mut path, state), date| {
                path.2[3] = zero;
                let path = self.repeat(between as u32, path, |path, i| {
                    self.step(path, dt, || normals(date * between as f64 + i))
                });
                let state = visit(state, &self.fixing(path.clone(), date, dates));
                (path, state)
            });
        let end = self.fixing(path, f64::from(dates - 1).into(), dates);
        if self.has_heavy_tail() {
            self.findings.heavy_end.replace(Some((end.clone(), self.mean_return(end.time()))));
        }
        (state, end)
    }

    /// A loop of one step is left out, as four paths then share each block of draws.
    fn repeat<S: LoopState>(&self, steps: u32, initial: S, body: impl FnOnce(S, Var) -> S) -> S {
        if steps == 1 { body(initial, 0.0.into()) } else { self.k.repeat(steps, initial, body) }
    }

    fn start(&self) -> State {
        (vec![0.0.into(); self.terms.len()], self.terms[0].volatility.powi(2), [0.0.into(); 4])
    }

    fn step(
        &self,
        (logs, mut variance, last): State,
        dt: Var,
        normals: impl FnOnce() -> Vec<Var>,
    ) -> State {
        let moves = match self.is_still() {
            true => self.terms.iter().map(|terms| terms.still_move(dt)).collect(),
            false => self.model.step(self.k, &self.terms, &mut variance, dt, &normals()),
        };
        let last = [
            logs[0] + moves[0].drift,
            moves[0].spread,
            moves[0].shock,
            last[3] + moves[0].variance,
        ];
        let logs = logs
            .iter()
            .zip(&moves)
            .map(|(&log, step)| (log + step.drift) + step.spread * step.shock);
        (logs.collect(), variance, last)
    }

    fn fixing(
        &self,
        (mut logs, _, [mut forecast, spread, shock, variance]): State,
        index: Var,
        dates: u32,
    ) -> Fixing {
        if self.method.probing {
            let lift = index.equals(f64::from(dates - 1)).select(self.k.param(LIFT, 0.0), 0.0);
            (logs[0], forecast) = (logs[0] + lift, forecast + lift);
        }
        Fixing {
            spots: self.spots(),
            logs,
            last: LastStep { forecast, spread, shock, variance },
            index,
            time: self.expiry * ((index + 1.0) / f64::from(dates)),
            rate: self.terms[0].rate,
        }
    }

    pub(super) fn expiry(&self) -> Var {
        self.expiry
    }

    /// The model's numbers as they are while tracing, whatever a bump does later.
    pub(super) fn model(&self) -> &Model {
        self.model
    }

    pub(super) fn is_still(&self) -> bool {
        self.model.is_still(self.years)
    }

    pub(super) fn years(&self) -> f64 {
        self.years
    }

    /// Whether a product should avoid jumps. With nothing left to chance, one is best seen as it is.
    pub(super) fn wants_smooth(&self) -> bool {
        self.method.greeks && !self.method.literal && !self.is_still()
    }

    pub(super) fn heston(&self) -> Option<&Heston> {
        self.model.heston(self.years)
    }

    /// Whether the price's variance is infinite, or nearly so.
    pub(super) fn has_heavy_tail(&self) -> bool {
        self.heston().is_some_and(|heston| heston.has_heavy_tail(self.years))
    }

    /// The first asset's mean price at `time`, over its spot.
    pub(super) fn mean_return(&self, time: Var) -> Var {
        self.terms[0].growth(time).exp()
    }

    /// The steps that the model needs, whatever the dates.
    pub(super) fn natural_steps(&self) -> u64 {
        self.heston()
            .map_or(1, |model| model.steps(self.years).saturating_mul(self.method.fineness))
    }

    /// The one asset of a model that has only one. On any other, pricing `product` fails.
    pub(super) fn single_asset(&self, product: &str) -> Terms {
        if self.terms.len() > 1 {
            self.k.fail(Error::invalid(
                "assets",
                self.terms.len(),
                format!("it must be 1 for {product}"),
            ));
        }
        self.terms[0]
    }

    /// The one asset of a Black-Scholes model.
    pub(super) fn black_scholes(&self) -> Option<Terms> {
        (self.model.motion == Motion::Lognormal).then_some(self.terms[0])
    }

    /// The standard deviation of a Black-Scholes asset's logarithm, over `years`.
    pub(super) fn spread(&self, years: Var) -> Var {
        if self.is_still() { 0.0.into() } else { self.terms[0].volatility * years.sqrt() }
    }
}
