//! A model as a payoff sees it, inside a kernel.

mod bonds;
mod exercise;
mod findings;
mod fixing;
mod grid;
mod inputs;
mod ledger;
mod path;
mod step;
mod survival;
mod timeline;
mod walk;

use std::hash::Hasher;
use std::ops::Range;
use std::rc::Rc;

use mithra_core::plumbing::Digest;

use super::model::Terms;
use super::probe::MARK;
use super::rules::not_negative;
use super::{BlackScholes, Dynamics, Forward, Model, Product};
use crate::kernel::Table;
use crate::{Error, Result, Tracer, Var};
pub use exercise::Offer;
pub(super) use exercise::{RULE_BIAS, Site};
use findings::Identity;
pub(super) use findings::{Findings, Method, Plan, identity};
pub use fixing::Fixing;
pub(super) use grid::{Grid, SAME, TODAY};
pub use inputs::Inputs;
pub use ledger::{Ledger, Standing};
use path::Date;
pub use step::Step;
pub use survival::{Chances, Survivor};
use timeline::DIVIDENDS;

/// The most controls that our products offer in one payoff, since fitting costs their number squared.
const MOST_CONTROLS: usize = 32;

/// What a [`Product`] is valued on: it simulates paths of the model.
#[derive(Clone, Debug)]
pub struct Market<'a> {
    k: &'a Tracer,
    model: &'a Model,
    today: Rc<Today>,
    /// Those that the product sees.
    assets: Range<usize>,
    years: f64,
    expiry: Var,
    owner: Identity,
    /// How many products it is within.
    depth: usize,
    stored: Option<Rc<walk::Stored>>,
    plan: &'a Plan<'a>,
    pub(super) method: Method,
    pub(super) findings: &'a Findings,
}

/// For each asset, the parameters of its forward and the start of its own state.
#[derive(Debug)]
struct Today {
    carries: Vec<Carry>,
    states: Vec<Vec<Var>>,
    /// The years by which all dates have come nearer: 0, but for its derivatives.
    passed: Var,
}

/// On a curve, `rate` is only a shift of that.
#[derive(Clone, Copy, Debug)]
struct Carry {
    spot: Var,
    rate: Var,
    dividend: Var,
}

impl<'a> Market<'a> {
    pub(super) fn new(
        k: &'a Tracer,
        model: &'a Model,
        years: f64,
        (method, plan): (Method, &'a Plan<'a>),
        findings: &'a Findings,
    ) -> Self {
        let inputs = |asset| Inputs { k, model, asset, findings };
        // Theta is the derivative by the time that has passed.
        let expiry = match model.is_flat() {
            true => {
                k.param("product.expiry", years) - inputs(0).declare("model.elapsed".into(), 0.0)
            }
            false => years.into(),
        };
        let mut today = Today { carries: Vec::new(), states: Vec::new(), passed: years - expiry };
        let rate = inputs(0).rate();
        for (i, asset) in model.assets.iter().enumerate() {
            let (inputs, Forward { spot, dividend, payments, .. }) = (inputs(i), &asset.forward);
            let [spot, dividend] =
                [("spot", spot), ("dividend", dividend)].map(|(name, &x)| inputs.param(name, x));
            today.carries.push(Carry { spot, rate, dividend });
            today.states.push(asset.dynamics.start(&inputs));
            for (name, paid) in DIVIDENDS.iter().zip(payments) {
                paid.iter().for_each(|paid| _ = inputs.table(name, &paid.sizes));
            }
        }
        let (today, assets, owner) = (Rc::new(today), 0..model.assets.len(), (0, 0));
        let market = Self {
            k,
            model,
            today,
            assets,
            years,
            expiry,
            owner,
            depth: 0,
            stored: None,
            plan,
            method,
            findings,
        };
        Self { stored: plan.grid.as_ref().map(|grid| Rc::new(market.store(grid))), ..market }
    }

    /// The same market up to `product`'s own expiry. [`Payoff`](super::Payoff) and our products
    /// start with this, so each can be valued within a payoff that has another expiry. Do so too in
    /// your own [`Product::value`].
    #[must_use]
    pub fn for_product(&self, product: &dyn Product) -> Self {
        let years = self.ok(not_negative("expiry", product.expiry())).unwrap_or(0.0);
        let room = product.spot_room(self.forward().spot);
        self.findings.spot_room.update(|least| Some(least.map_or(room, |least| least.min(room))));
        let expiry =
            if years == self.years { self.expiry } else { self.expiry - self.years + years };
        Self { years, expiry, owner: identity(product), depth: self.depth + 1, ..self.clone() }
    }

    /// The same market with just one of its assets, from 0, for a product that takes only one.
    #[must_use]
    pub fn on_asset(&self, asset: usize) -> Self {
        let chosen = self.assets.clone().nth(asset).ok_or_else(|| {
            Error::invalid(
                "asset",
                asset,
                format!("it must be below {}, the number of assets", self.assets.len()),
            )
        });
        let first = self.ok(chosen).unwrap_or(self.assets.start);
        Self { assets: first..first + 1, ..self.clone() }
    }

    /// That, or with no `asset` the market as it is.
    pub(super) fn on(&self, asset: Option<usize>) -> Self {
        asset.map_or_else(|| self.clone(), |asset| self.on_asset(asset))
    }

    /// A `date` of a walk on all the model's assets, with only those of this market.
    pub(super) fn view(&self, date: &Fixing) -> Fixing {
        let before = self.today.states[..self.assets.start].iter().map(Vec::len).sum::<usize>();
        let own = self.today.states[self.assets.clone()].iter().map(Vec::len).sum();
        let state = date.state[before..][..own].to_vec();
        Fixing { assets: date.assets[self.assets.clone()].to_vec(), state, ..date.clone() }
    }

    /// The kernel's tracer, for parameters, tables and further draws. Our parameters have owners, as
    /// in `model.rate`, so a plain name is yours.
    pub fn tracer(&self) -> &Tracer {
        self.k
    }

    /// The first asset's price today.
    pub fn spot(&self) -> Var {
        self.today.carries[self.assets.start].spot
    }

    /// Each asset's price today.
    pub fn spots(&self) -> Vec<Var> {
        self.today.carries[self.assets.clone()].iter().map(|carry| carry.spot).collect()
    }

    /// The market as it is today, which takes no walk.
    pub fn today(&self) -> Fixing {
        let zero = Var::from(0.0);
        self.fixing(None, self.start(None), Date { step: zero, turn: zero, time: zero }, [0, 1])
    }

    /// Offers a control variate: something that moves with the payoff, with a true mean of zero.
    /// Pricing fails if a pilot shows another mean, and calls the first control output 1.
    pub fn control(&self, control: Var) {
        self.findings.unproven.set(true);
        self.findings.controls.borrow_mut().extend((!self.is_still()).then_some(control));
    }

    pub(super) fn proven_control(&self, control: Var) {
        let mut controls = self.findings.controls.borrow_mut();
        if !self.is_still() && controls.len() < MOST_CONTROLS {
            controls.push(control);
        }
    }

    /// `product`'s value, if it is `averaged`: right in the mean, but not what the path pays.
    pub(super) fn result(
        &self,
        product: &(dyn Product + 'static),
        value: Var,
        averaged: bool,
    ) -> Var {
        if averaged { self.marked(Some(product), value) } else { value }
    }

    fn marked(&self, product: Option<*const dyn Product>, value: Var) -> Var {
        self.findings.averaged.borrow_mut().push(product);
        if self.method.probing { value + self.k.param(MARK, 0.0) } else { value }
    }

    /// Owns up to a bias of at most this many standard deviations of a path.
    pub(super) fn add_bias(&self, bias: f64) {
        self.findings.bias.update(|sum| sum + bias);
    }

    /// What is in `result`. If that is an error, pricing fails with it.
    pub(super) fn ok<T>(&self, result: Result<T>) -> Option<T> {
        result.map_err(|error| self.k.fail(error)).ok()
    }

    /// A term of a contract, as the parameter `name`. Other values get `name[1]` and so on.
    pub(super) fn term(&self, name: &'static str, value: f64) -> Var {
        self.k.param(&self.findings.name(name, value.to_bits()), value)
    }

    /// The same for a table.
    pub(super) fn table(&self, name: &'static str, values: &[f64]) -> Table {
        let digest = Digest::default().floats(values.iter().copied()).finish();
        self.k.table(&self.findings.name(name, digest), values)
    }

    fn inputs_of(&self, asset: usize) -> Inputs<'a> {
        Inputs { k: self.k, model: self.model, asset, findings: self.findings }
    }

    fn inputs(&self) -> Inputs<'a> {
        self.inputs_of(self.assets.start)
    }

    fn dynamics(&self) -> impl Iterator<Item = &'a dyn Dynamics> + use<'a> {
        self.model.assets[self.assets.clone()].iter().map(|asset| &*asset.dynamics)
    }

    fn first_dynamics(&self) -> &'a dyn Dynamics {
        &*self.model.assets[self.assets.start].dynamics
    }

    /// That of the first asset, as it is while tracing, whatever a bump does later.
    pub(super) fn forward(&self) -> &'a Forward {
        &self.model.assets[self.assets.start].forward
    }

    pub(super) fn expiry(&self) -> Var {
        self.expiry
    }

    pub(super) fn is_still(&self) -> bool {
        self.model.is_still(self.years)
    }

    /// Whether the product is the one that is priced.
    pub(super) fn is_outermost(&self) -> bool {
        self.depth == 1
    }

    /// Whether a product should avoid jumps. With nothing left to chance, one is best seen as it is.
    pub(super) fn wants_smooth(&self) -> bool {
        let Method { greeks, literal, unsmoothed, .. } = self.method;
        greeks && !literal && !unsmoothed && !self.is_still()
    }

    fn is_heavy_by(&self, years: f64) -> bool {
        !self.model.is_still(years)
            && self.dynamics().any(|dynamics| dynamics.has_heavy_tail(years))
    }

    /// Whether the price's variance is infinite, or nearly so, and its mean is known.
    pub(super) fn allows_parity(&self) -> bool {
        self.is_heavy_by(self.years) && self.forward().dividend_times(self.years).next().is_none()
    }

    /// The steps that the model needs, whatever the dates.
    fn natural_steps(&self, years: f64) -> u64 {
        let steps = self.dynamics().map(|dynamics| match dynamics.lognormal() {
            None if !self.model.is_still(years) => {
                dynamics.steps(years).max(1).saturating_mul(1 << self.method.refinements)
            }
            _ => 1,
        });
        steps.max().unwrap_or(1)
    }

    /// The spot of a model that has only one asset. On any other, pricing `product` fails.
    pub(super) fn single_asset(&self, product: &str) -> Var {
        if self.assets.len() > 1 {
            self.k.fail(Error::invalid(
                "assets",
                self.assets.len(),
                format!("it must be 1 for {product}"),
            ));
        }
        self.spot()
    }

    /// The numbers and the parameters of a Black-Scholes model.
    pub(super) fn black_scholes(&self) -> Option<(BlackScholes, Terms)> {
        self.model.black_scholes().map(|model| (model, model.terms(self.k)))
    }

    /// The standard deviation of a Black-Scholes asset's logarithm, over `years`.
    pub(super) fn spread(&self, terms: Terms, years: Var) -> Var {
        if self.is_still() { 0.0.into() } else { terms.volatility * years.sqrt() }
    }
}
