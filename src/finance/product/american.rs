//! Early exercise, by the regression of Longstaff and Schwartz (2001).
//!
//! What is regressed is the *premium*: what exercise pays over the European option that it gives
//! up. The European value is known, and the premium is small and smooth, so a rule is fitted
//! closely from few paths.

use super::{European, Kind, Product, boundary};
use crate::aggregate::{Collect, Each, Sum};
use crate::finance::closed_form::black;
use crate::finance::model::Terms;
use crate::finance::rules::{TINY, dates};
use crate::finance::{BlackScholes, Fixing, Market, Offer, Standing};
use crate::kernel::{Condition, Table};
use crate::monte_carlo::FITTING_PATHS;
use crate::source::Columns;
use crate::{Backend, Job, Kernel, Result, Tracer, Var, least_squares};

const FITTED_ON: u64 = 1 << 15;
/// The powers of the polynomial, from 0.
const TERMS: usize = 5;
/// What a fitted rule may lose, in standard deviations of a path. The reference options lose 0.007.
const RULE_BIAS: f64 = 0.02;

/// An option that can be exercised at evenly spaced dates, the last at expiry and none today, with
/// a rule for when. That rule is for Black-Scholes: on any other model it is priced as a
/// [`Bermudan`](super::Bermudan) is.
///
/// The rule is fitted on paths that pricing never uses, so the price is biased low, and only by as
/// much as the rule falls short of the best. The Greeks, and a price to a tolerance that the rule
/// might not meet, use the best rule itself, which is solved for on a grid.
///
/// ```
/// use mithra::finance::{American, BlackScholes, European, Kind, Pricing};
///
/// let (model, backend) = (BlackScholes::new(36.0, 0.06, 0.2)?, mithra::auto());
/// let put = American::fit(European::new(Kind::Put, 40.0, 1.0)?, 50, model, 0, &backend)?;
/// assert!((Pricing::new(model, &put).run(1 << 16, &backend)?.value.mean - 4.478).abs() < 0.01);
/// # Ok::<(), mithra::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct American {
    option: European,
    /// What the rule was fitted on.
    model: BlackScholes,
    /// For each date, the premium that waiting is worth: [`TERMS`] coefficients, highest first.
    rule: Vec<f64>,
    /// The polynomial's variable is the log of the price over the strike, in this unit.
    unit: f64,
}

/// Whether a path is still held and, once it is not, two numbers from the date when it stopped.
type Stop = (Condition, [Var; 2]);

fn step((held, kept): Stop, exercises: Condition, now: [Var; 2]) -> Stop {
    let stops = held & exercises;
    (held & !stops, [0, 1].map(|i| stops.select(now[i], kept[i])))
}

/// One path at one date.
struct Choice {
    /// The European option's value, as of today.
    european: Var,
    /// What exercise pays over that.
    premium: Var,
    /// The polynomial's variable.
    x: Var,
    /// The unit of its value. A call's premium grows with the price, as no polynomial in x does.
    size: Var,
}

impl American {
    /// Fits the rule backward from expiry, on 32,768 paths of `model` under `seed`.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`](crate::Error::Invalid) for no dates or more than [`MAX_STEPS`](crate::finance::MAX_STEPS), and
    /// the backend's.
    pub fn fit(
        option: European,
        exercise_dates: u32,
        model: BlackScholes,
        seed: u64,
        backend: &dyn Backend,
    ) -> Result<Self> {
        let count = dates("exercise_dates", exercise_dates)?;
        let unit = (model.volatility() * option.expiry().sqrt()).max(1e-3);
        let mut fitted = Self { option, model, rule: vec![0.0; TERMS * count as usize], unit };
        let (mut regress, mut step_back) =
            (fitted.fitting(Self::moments)?, fitted.fitting(Self::decide)?);
        let normals = Kernel::trace(|k| k.normal())?.with_seed(seed);

        // Each path's Brownian motion, which a bridge takes backward, and the premium that it earns.
        let (mut motions, mut premiums) =
            (vec![0.0; FITTED_ON as usize], vec![0.0; FITTED_ON as usize]);
        let dt = option.expiry() / f64::from(count);
        for date in (1..count).rev() {
            let (later, first) = (f64::from(date + 1), FITTING_PATHS + u64::from(date) * FITTED_ON);
            let (kept, spread) = if date + 1 == count {
                (0.0, dt * (later - 1.0))
            } else {
                (1.0 - 1.0 / later, dt - dt / later)
            };
            let draws = Job::over(first..first + FITTED_ON)
                .apply(&normals)
                .aggregate(Collect)
                .run(backend)?;
            motions
                .iter_mut()
                .zip(draws)
                .for_each(|(motion, z)| *motion = kept * *motion + spread.sqrt() * z);

            let paths = Columns::new([&motions, &premiums])?;
            regress.set("time", dt * f64::from(date))?;
            let sums = Job::over(&paths).apply(&regress).aggregate(Each(Sum)).run(backend)?;
            let rule = &mut fitted.rule[TERMS * (date as usize - 1)..][..TERMS];
            rule.copy_from_slice(&least_squares::solve(
                TERMS,
                |i, j| sums[i + j],
                |i| sums[2 * TERMS - 1 + i],
            ));
            rule.reverse();

            step_back.set("time", dt * f64::from(date))?;
            step_back.set_table("rule", rule)?;
            premiums = Job::over(&paths).apply(&step_back).aggregate(Collect).run(backend)?;
        }
        Ok(fitted)
    }

    /// Exercise earns one of the rate and the dividend, and gives up the other.
    fn may_exercise_early(&self, model: BlackScholes) -> bool {
        let (rate, dividend) = (model.rate(), model.dividend());
        let (earned, lost) =
            if self.option.kind() == Kind::Call { (dividend, rate) } else { (rate, dividend) };
        self.rule.len() > TERMS && (earned > 0.0 || lost < 0.0)
    }

    /// A kernel over the fitting paths at one date.
    fn fitting<O: crate::kernel::Outputs>(
        &self,
        body: fn(&Tracer, &Choice) -> O,
    ) -> Result<Kernel<O::Value>> {
        Kernel::trace(|k| {
            let (terms, time) = (self.model.terms(k), k.param("time", 0.0));
            let log = terms.growth(time) - 0.5 * terms.volatility.powi(2) * time
                + terms.volatility * k.column(0);
            let left = (k.param("expiry", self.option.expiry()) - time).max(0.0);
            let strike = k.param("strike", self.option.strike());
            body(k, &self.choice(terms, strike, log, [time, left, terms.volatility * left.sqrt()]))
        })
    }

    /// The sums of the normal equations, over the paths on which exercise beats the European option.
    fn moments(k: &Tracer, choice: &Choice) -> Vec<Var> {
        let first = Var::from(choice.premium.gt(0.0));
        let powers = Vec::from_iter(
            std::iter::successors(Some(first), |&power| Some(power * choice.x)).take(2 * TERMS - 1),
        );
        let products = powers[..TERMS].iter().map(|&power| power * (k.column(1) / choice.size));
        powers.iter().copied().chain(products).collect()
    }

    fn decide(k: &Tracer, choice: &Choice) -> Var {
        choice
            .exercises(k.table("rule", &[0.0; TERMS]), 0.0.into())
            .select(choice.premium, k.column(1))
    }

    fn choice(
        &self,
        terms: Terms,
        strike: Var,
        log: Var,
        [time, left, spread]: [Var; 3],
    ) -> Choice {
        let (kind, price) = (self.option.kind(), terms.spot * log.exp());
        let (asset, cash) =
            (price * (-terms.dividend * left).exp(), strike * (-terms.rate * left).exp());
        let (discount, european) = ((-terms.rate * time).exp(), black(kind, asset, cash, spread));
        let moneyness = moneyness(terms, strike, log);
        Choice {
            european: discount * european,
            premium: discount * (kind.payoff(price, strike) - european.max(0.0)),
            size: if kind == Kind::Call { price.max(TINY * TINY) } else { 1.0.into() },
            x: moneyness * (1.0 / self.unit),
        }
    }

    /// The choice at this price as the fitted model sees it, whatever the market's numbers are.
    ///
    /// The rule is then one on the price alone. It would be far from the best if its fixed premium
    /// were added to a European value that had moved.
    fn fitted_choice(&self, spot: Var, date: &Fixing, dates: u32) -> Choice {
        let [rate, dividend, volatility, strike, expiry] = [
            self.model.rate(),
            self.model.dividend(),
            self.model.volatility(),
            self.option.strike(),
            self.option.expiry(),
        ]
        .map(Var::from);
        let time = expiry * ((date.index() + 1.0) / f64::from(dates));
        let times = [time, expiry - time, volatility * (expiry - time).sqrt()];
        self.choice(Terms { spot, rate, dividend, volatility }, strike, date.log_return(), times)
    }
}

/// The logarithm of the price over the strike.
fn moneyness(terms: Terms, strike: Var, log: Var) -> Var {
    log + (terms.spot / strike.max(terms.spot * TINY)).ln()
}

impl Choice {
    /// What exercise pays, as of today.
    fn paid(&self) -> Var {
        self.premium + self.european
    }

    /// By the polynomial that starts at entry `first` of `rule`.
    fn exercises(&self, rule: Table, first: Var) -> Condition {
        let waiting =
            (1..TERMS).fold(rule.get(first), |sum, i| sum * self.x + rule.get(first + i as f64));
        self.premium.gt(self.size * waiting.max(0.0))
    }
}

impl Product for American {
    fn expiry(&self) -> f64 {
        self.option.expiry()
    }

    fn value(&self, market: &Market<'_>) -> Var {
        let market = &market.for_product(self);
        let (strike, dates) = (self.option.traced_strike(market), (self.rule.len() / TERMS) as u32);
        let (zero, _) = (Var::from(0.0), market.single_asset("an American option"));
        let (model, terms) = match market.black_scholes() {
            _ if self.option.has_expired() => return zero,
            Some((model, _)) if !self.may_exercise_early(model) => {
                return self.option.value_as(self, market);
            }
            Some(found) => found,
            None => {
                let payoff = |date: &Fixing| self.option.kind().payoff(date.price(), strike);
                return market.exercise(dates, (), |(), date| ((), Offer::new(payoff(date))));
            }
        };
        let choice = |[log, time]: [Var; 2]| {
            let left = market.expiry() - time;
            self.choice(terms, strike, log, [time, left, market.spread(terms, left)])
        };
        let method = market.method;
        let as_fitted = (model.rate(), model.dividend(), model.volatility())
            == (self.model.rate(), self.model.dividend(), self.model.volatility());
        // If nothing moves, the rule and the value can share one European option.
        let (best_price, shared) = (method.refinements > 0, as_fitted && !method.movable);
        let by_envelope = method.greeks && !method.literal;
        let region = (best_price || by_envelope)
            .then(|| market.table("american.region", &boundary::region(self.option, dates, model)));
        let rule = market.table("american.rule", &self.rule);

        let start = (Condition::from(true), [zero; 2]);
        let ledger = market.ledger(dates, Standing::new([]));
        let ((fitted, best), _) = market.walk(dates, (start, start), |(fitted, best), date| {
            let (here, index) = ([date.log_return(), date.time()], date.index());
            let now =
                if shared { choice(here) } else { self.fitted_choice(terms.spot, date, dates) };
            let (exercises, last) =
                (now.exercises(rule, index * TERMS as f64), index.equals(f64::from(dates - 1)));
            let kept = if shared { [now.premium, now.european] } else { here };
            let fitted = step(fitted, exercises | last, kept);
            ledger.note(date, || {
                let paid = if shared { fitted.1[0] + fitted.1[1] } else { choice(fitted.1).paid() };
                Standing {
                    paid: fitted.0.select(0.0, paid),
                    alive: fitted.0,
                    variables: Vec::new(),
                }
            });
            let Some(region) = region else { return (fitted, best) };
            let x = moneyness(terms, strike, here[0]);
            let within = x.ge(region.get(2.0 * index)) & x.le(region.get(2.0 * index + 1.0));
            // At the best boundary, exercise and waiting are worth the same. So no jump counts.
            (fitted, step(best, within.continuous(), here))
        });
        let worth = |at| {
            let Choice { premium, european, .. } = choice(at);
            // The floor keeps the product from being fused with a sum, so both forms have one price.
            [premium.max(0.0), european]
        };
        let [premium, european] = match (best_price, shared) {
            (true, _) => worth(best.1),
            (false, true) => fitted.1,
            (false, false) => worth(fitted.1),
        };
        if !best_price {
            market.findings.rigid.update(|rigid| rigid || shared);
            market.add_bias(if model == self.model { RULE_BIAS } else { 1.0 });
        }
        let today = choice([zero; 2]).european;
        if !by_envelope {
            market.proven_control(european - today);
            return premium + european;
        }
        // The value is as it is without Greeks, and its derivatives are those under the best rule.
        market.proven_control((european - today).frozen());
        let moving = choice(best.1).premium + today;
        market.result(self, (premium + european).frozen() + (moving - moving.frozen()), true)
    }
}
