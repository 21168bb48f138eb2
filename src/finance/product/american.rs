//! Early exercise, by the regression of Longstaff and Schwartz (2001).
//!
//! What is regressed is the *premium*: what exercise pays over the European option that it gives
//! up. The European value is known, and the premium is small and smooth, so a rule is fitted
//! closely from few paths.

use super::{European, Kind, Product};
use crate::aggregate::{Collect, Each, Sum};
use crate::finance::formula::{TINY, lognormal_option};
use crate::finance::model::Terms;
use crate::finance::rules::dates;
use crate::finance::{BlackScholes, Market, Model};
use crate::kernel::{Condition, Table};
use crate::monte_carlo::FITTING_PATHS;
use crate::source::Columns;
use crate::{Backend, Error, Job, Kernel, Result, Tracer, Var, least_squares};

const FITTED_ON: u64 = 1 << 15;
/// The powers of the polynomial, from 0.
const TERMS: usize = 5;

/// An option that can be exercised at evenly spaced dates, the last at expiry and none today, with
/// a rule for when. It is for Black-Scholes only.
///
/// The rule is fitted on paths that pricing never uses, so the price is biased low, and only by as
/// much as the rule falls short of the best.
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
    /// For each date, the premium that waiting is worth: [`TERMS`] coefficients, highest first.
    rule: Vec<f64>,
    /// The polynomial's variable is the log of the price over the strike, in this unit.
    unit: f64,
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
    /// [`Error::Invalid`] for no dates or more than [`MAX_STEPS`](crate::finance::MAX_STEPS), and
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
        let mut fitted = Self { option, rule: vec![0.0; TERMS * count as usize], unit };
        let (mut regress, mut step_back) =
            (fitted.fitting(model, Self::moments)?, fitted.fitting(model, Self::decide)?);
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
    fn may_exercise_early(&self, model: &Model) -> bool {
        let (rate, dividend) = (model.rate, model.assets[0].dividend);
        let (earned, lost) =
            if self.option.kind() == Kind::Call { (dividend, rate) } else { (rate, dividend) };
        self.rule.len() > TERMS && (earned > 0.0 || lost < 0.0)
    }

    /// A kernel over the fitting paths at one date.
    fn fitting<O: crate::kernel::Outputs>(
        &self,
        model: BlackScholes,
        body: fn(&Tracer, &Choice) -> O,
    ) -> Result<Kernel<O::Value>> {
        Kernel::trace(|k| {
            let (terms, time) = (Model::from(model).terms(k)[0], k.param("time", 0.0));
            let log = terms.growth(time) - 0.5 * terms.volatility.powi(2) * time
                + terms.volatility * k.column(0);
            let left = (k.param("expiry", self.option.expiry()) - time).max(0.0);
            body(k, &self.choice(k, terms, log, [time, left, terms.volatility * left.sqrt()]))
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
        choice.exercises(k.table("rule", &[0.0]), 0.0.into()).select(choice.premium, k.column(1))
    }

    fn choice(&self, k: &Tracer, terms: Terms, log: Var, [time, left, spread]: [Var; 3]) -> Choice {
        let (kind, strike, price) =
            (self.option.kind(), k.param("strike", self.option.strike()), terms.spot * log.exp());
        let (asset, cash) =
            (price * (-terms.dividend * left).exp(), strike * (-terms.rate * left).exp());
        let (discount, european) =
            ((-terms.rate * time).exp(), lognormal_option(kind, asset, cash, spread));
        let moneyness = log + (terms.spot / strike.max(terms.spot * TINY)).ln();
        Choice {
            european: discount * european,
            premium: discount * (kind.payoff(price, strike) - european.max(0.0)),
            size: if kind == Kind::Call { price.max(TINY * TINY) } else { 1.0.into() },
            x: moneyness * (1.0 / k.param("american.unit", self.unit)),
        }
    }
}

impl Choice {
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
        let (k, zero) = (market.tracer(), Var::from(0.0));
        let Some(terms) = market.black_scholes() else {
            k.fail(Error::invalid(
                "the model",
                "not Black-Scholes",
                "it must be, for an American option",
            ));
            return zero;
        };
        if !self.may_exercise_early(market.model()) {
            return self.option.value(market);
        }
        let choice = |log: Var, time: Var| {
            let left = market.expiry() - time;
            self.choice(k, terms, log, [time, left, market.spread(left)])
        };
        let (rule, dates) = (k.table("rule", &self.rule), (self.rule.len() / TERMS) as u32);
        let ((_, premium, european), _) = market.walk(
            dates,
            (Condition::from(true), zero, zero),
            |(held, premium, european), date| {
                let now = choice(date.log_return(), date.time());
                let stops = held
                    & (now.exercises(rule, date.index() * TERMS as f64)
                        | date.index().equals(f64::from(dates - 1)));
                // A path jumps where it changes its mind, so the Greeks are bumped under this one rule.
                // Holding its dates fixed instead would be off to first order in the rule's own error.
                let pick = |now, before| stops.select(now, before);
                (held & !stops, pick(now.premium, premium), pick(now.european, european))
            },
        );
        market.control(european - choice(zero, zero).european);
        premium + european
    }
}
