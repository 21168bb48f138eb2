//! Options on an average price.

use super::{European, Product};
use crate::finance::closed_form::black;
use crate::finance::model::Terms;
use crate::finance::rules::{not_negative, one_each, positive};
use crate::finance::schedule::Timing;
use crate::finance::{Dates, Fixing, Market, Standing};
use crate::{Result, Var, math};

/// An option on the mean of its fixings, any past ones included.
///
/// If the asset is lognormal, a geometric option is the arithmetic one's control variate.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Asian<D = u32> {
    option: European,
    fixings: D,
    geometric: bool,
}

impl<D: Dates> Asian<D> {
    /// On the arithmetic mean, over a count of evenly spaced [dates](Dates) or over a schedule.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`](crate::Error::Invalid) for no fixings or more than
    /// [`MAX_STEPS`](crate::finance::MAX_STEPS), a schedule that does not end at expiry, or a past fixing
    /// that is missing or negative.
    pub fn arithmetic(option: European, fixings: D) -> Result<Self> {
        Self { option, fixings, geometric: false }.checked()
    }

    /// On the geometric mean.
    ///
    /// # Errors
    ///
    /// As for [`arithmetic`](Self::arithmetic), and for a past fixing of 0.
    pub fn geometric(option: European, fixings: D) -> Result<Self> {
        Self { option, fixings, geometric: true }.checked()
    }

    fn checked(self) -> Result<Self> {
        self.fixings.timing().check("fixings", self.option.expiry())?;
        if let Timing::At(schedule) = self.fixings.timing()
            && !schedule.has_expired()
        {
            let (past, rule) =
                (schedule.past_fixings()?, if self.geometric { positive } else { not_negative });
            one_each("past_fixings", past, (past.len(), "dates"), rule)?;
        }
        Ok(self)
    }

    /// The geometric mean is lognormal, as in Kemna and Vorst (1990).
    fn geometric_price(&self, market: &Market<'_>, terms: Terms, n: f64) -> Var {
        let years = market.expiry();
        let mean_time = years * ((n + 1.0) / (2.0 * n));
        let spread = market.spread(terms, mean_time * ((2.0 * n + 1.0) / (3.0 * n)));
        let growth = terms.growth(mean_time) - 0.5 * terms.volatility.powi(2) * mean_time
            + 0.5 * spread * spread;
        let (asset, cash) = (terms.spot * growth.exp(), self.option.traced_strike(market));
        (-terms.rate * years).exp() * black(self.option.kind(), asset, cash, spread)
    }

    /// The same control at any `times`, which have this `weight` in the mean beside what is `fixed`.
    /// Dividends on dates count for about what they take off the mean, so that its price stays known.
    fn control(
        &self,
        market: &Market<'_>,
        times: &[f64],
        [weight, fixed]: [f64; 2],
        mean_log: Var,
        end: &Fixing,
    ) -> Option<Var> {
        let ([mean, variance], kind) = (market.law_of_mean_log(times)?, self.option.kind());
        let [cash, shares] = [0, 1].map(|kind| market.forward().mean_paid(kind, times));
        let size = market.spot() * (weight * math::exp(-shares));
        let strike = self.option.traced_strike(market) + (weight * cash - fixed);
        let price = black(kind, size * (mean + 0.5 * variance).exp(), strike, variance.sqrt());
        Some(end.discount() * (kind.payoff(size * mean_log.exp(), strike) - price))
    }
}

impl<D: Dates + 'static> Product for Asian<D> {
    fn expiry(&self) -> f64 {
        self.option.expiry()
    }

    fn value(&self, market: &Market<'_>) -> Var {
        let (market, timing) = (&market.for_product(self), self.fixings.timing());
        // The spot stays out of the loop, so delta and gamma add little to it.
        let spot = market.single_asset("an Asian option");
        let (times, past) = match timing {
            _ if self.option.has_expired() || timing.has_expired() => return 0.0.into(),
            Timing::Even(_) => (timing.times(self.expiry()), &[][..]),
            Timing::At(schedule) => (timing.times(self.expiry()), schedule.given_fixings()),
        };
        let (count, share) = (times.len() as f64, 1.0 / (times.len() + past.len()) as f64);

        let ledger = market.ledger(timing, Standing::new([0.0.into()]));
        let ([growths, logs, means], end) =
            market.walk(timing, [Var::from(0.0); 3], |[growths, logs, means], date| {
                let log =
                    if self.geometric { date.log_return() } else { date.log_with_dividends() };
                let sums = [growths + date.growth(), logs + log, means + date.mean_return()];
                ledger.note(date, || Standing::new([sums[usize::from(self.geometric)]]));
                sums
            });
        let earlier = || {
            past.iter().map(|&fixing| math::ln(fixing)).sum::<f64>() - past.len() as f64 * spot.ln()
        };
        let all_logs = if self.geometric && !past.is_empty() { logs + earlier() } else { logs };
        let geometric = self.option.exercised(market, spot * (share * all_logs).exp(), &end);
        if self.geometric {
            return geometric;
        }
        // With one fixing to come the two are the same option, and nothing would be left to sample.
        let fixed = share * past.iter().sum::<f64>();
        let control = (count > 1.0 && !market.is_still()).then(|| {
            if market.is_even_and_flat(matches!(timing, Timing::Even(_))) {
                return Some(
                    geometric - self.geometric_price(market, market.black_scholes()?.1, count),
                );
            }
            self.control(market, &times, [share * count, fixed], logs / count, &end)
        });
        control.flatten().into_iter().for_each(|control| market.proven_control(control));

        let mean = |sum: Var| {
            if past.is_empty() { spot * share * sum } else { spot * share * sum + fixed }
        };
        let average = mean(growths);
        match self.option.needs_parity(market) {
            true => {
                market.result(self, self.option.by_parity(market, average, mean(means), &end), true)
            }
            false => self.option.exercised(market, average, &end),
        }
    }
}
