//! What is known of later dates without a path: discounts, and the law of a lognormal asset.

use super::inputs::Sum;
use super::{Fixing, Market};
use crate::Var;
use crate::finance::curve::Term;
use crate::finance::rules::not_negative;

impl Market<'_> {
    /// Today's value of 1 paid in `years`.
    pub fn discount(&self, years: f64) -> Var {
        self.bond(&self.today(), years)
    }

    /// What 1 paid at `maturity`, in years from today, is worth at a `date` no later than that.
    pub fn bond(&self, date: &Fixing, maturity: f64) -> Var {
        let maturity = self.ok(not_negative("maturity", maturity)).unwrap_or(0.0);
        self.bonds(date, &[maturity], 0.0.into())
    }

    /// The same for entry `which` of some `maturities`.
    pub(in crate::finance) fn bonds(&self, date: &Fixing, maturities: &[f64], which: Var) -> Var {
        let inputs = self.inputs();
        let tenor =
            inputs.fixed("bond.maturities", maturities).get(which) - self.today.passed - date.time;
        let interest = match self.model.curve().0.pillars() {
            None => date.assets[0].carry.rate * tenor,
            Some(pillars) => {
                let sums =
                    inputs.integrals(pillars, maturities.iter().map(|&time| vec![(time, 1.0)]));
                date.interest.map_or(sums.get(which), |so_far| sums.get(which) - so_far)
            }
        };
        let moved = self.first_dynamics().bond(&inputs, &date.state, date.time, tenor);
        moved.map_or(-interest, |moved| moved - interest).exp()
    }

    /// The years to a `date` as they were traced, which no derivative moves.
    pub(in crate::finance) fn years_to(&self, date: &Fixing) -> Var {
        (date.time + self.today.passed).frozen()
    }

    /// Whether the model is flat, and this is the only walk and has evenly spaced dates, which then all
    /// move with the expiry.
    pub(in crate::finance) fn is_even_and_flat(&self, even: bool) -> bool {
        even && self.stored.is_none() && self.model.is_flat()
    }

    /// If the asset is lognormal, the mean and the variance of its mean logarithm at `times`, dividends
    /// on dates aside.
    pub(in crate::finance) fn law_of_mean_log(&self, times: &[f64]) -> Option<[Var; 2]> {
        let (volatility, count) = (&self.first_dynamics().lognormal()?.0, times.len() as f64);
        let even = Vec::from_iter(times.iter().map(|&time| (time, 1.0 / count)));
        // A date's variance counts once for each pair of dates of which it is the earlier.
        let pairs =
            |(i, &time): (usize, &f64)| (time, (2.0 * (count - i as f64) - 1.0) / (count * count));
        let pairs = Vec::from_iter(times.iter().enumerate().map(pairs));

        let years = |sum: &Sum| {
            sum.iter().map(|(time, weight)| time * weight).sum::<f64>() - self.today.passed
        };
        let integral = |term: &Term, flat: Var, sum: &Sum| match term.pillars() {
            Some(pillars) => self.inputs().integrals(pillars, [sum.clone()].into_iter()).get(0.0),
            None => flat * years(sum),
        };
        let (carry, variance) =
            (self.today.carries[self.assets.start], self.inputs().level(volatility).powi(2));
        let growth =
            integral(&self.model.curve().0, carry.rate, &even) - carry.dividend * years(&even);
        Some([
            growth - 0.5 * integral(volatility, variance, &even),
            integral(volatility, variance, &pairs),
        ])
    }
}
