//! One time step, as a model sees it.

use std::ops::Deref;

use super::Inputs;
use super::fixing::Place;
use super::timeline::Timeline;
use crate::finance::rules::TINY;
use crate::finance::{Move, VolatilityCurve};
use crate::{Error, Var};

/// What [`Dynamics::step`](crate::finance::Dynamics::step) is given. It has the methods of [`Inputs`] too.
#[derive(Clone, Copy, Debug)]
pub struct Step<'a> {
    pub(super) inputs: Inputs<'a>,
    pub(super) line: &'a Timeline,
    pub(super) number: Var,
    pub(super) place: Place,
    pub(super) factors: &'a [Var],
    /// What money earns in it over today's curve, if rates move.
    pub(super) excess: Option<Var>,
}

impl<'a> Deref for Step<'a> {
    type Target = Inputs<'a>;

    fn deref(&self) -> &Inputs<'a> {
        &self.inputs
    }
}

impl Step<'_> {
    /// Its length, in years.
    pub fn dt(&self) -> Var {
        self.line.dt(self.number)
    }

    /// The years from today to its start.
    pub fn time(&self) -> Var {
        self.line.start(self.number)
    }

    /// The length of the path's longest step.
    pub fn longest(&self) -> f64 {
        self.line.grid.times.windows(2).fold(0.0, |longest, step| longest.max(step[1] - step[0]))
    }

    /// The years to the path's end.
    pub fn horizon(&self) -> f64 {
        self.line.grid.years()
    }

    /// The asset's price at its start.
    pub fn price(&self) -> Var {
        self.place.price()
    }

    /// One of the model's [own](crate::finance::Dynamics::factors) independent standard normals, from 0.
    pub fn normal(&self, factor: usize) -> Var {
        self.factors.get(factor).copied().unwrap_or_else(|| {
            let rule =
                format!("it must be below {}, which `Dynamics::factors` gives", self.factors.len());
            self.k.fail(Error::invalid("the number of a step's normal", factor, rule));
            0.0.into()
        })
    }

    /// The logarithm of how much the price grows on average: the interest, less the dividend yield.
    /// Dividends on dates are taken off for you.
    pub fn growth(&self) -> Var {
        let (carry, dt) = (self.place.carry, self.dt());
        let growth = match self.line.interest_in_steps {
            Some(interest) => interest.get(self.number) - carry.dividend * dt,
            None => (carry.rate - carry.dividend) * dt,
        };
        self.excess.map_or(growth, |excess| growth + excess)
    }

    /// The move at this volatility all through the step.
    pub fn lognormal(&self, volatility: Var) -> Move {
        let variance = volatility * volatility * self.dt();
        Move {
            drift: self.growth() - 0.5 * variance,
            spread: volatility * self.dt().sqrt(),
            variance,
        }
    }

    /// The same where the price has the correlation `rho` with a `normal` that moves the model's state.
    pub fn correlated(&self, volatility: Var, rho: Var, normal: Var) -> Move {
        let Move { drift, spread, variance } = self.lognormal(volatility);
        let rho =
            self.k.require(rho.abs().le(1.0), rho, "the correlation", "it must be from -1 to 1");
        let rest = (1.0 - rho * rho).max(TINY).sqrt();
        Move { drift: drift + rho * spread * normal, spread: spread * rest, variance }
    }

    /// The move at the forward volatility of a curve, with a risk `volatility` by each of its pillars.
    pub fn diffusion(&self, curve: &VolatilityCurve) -> Move {
        let level = self.level(&curve.0);
        let Some(pillars) = curve.0.pillars() else { return self.lognormal(level) };
        let variance = self.integrals(pillars, self.line.steps()).get(self.number);
        let total = |time: f64| {
            let volatility = |number: usize| pillars.values[number] + self.model.volatility_shift;
            pillars
                .weights(time)
                .iter()
                .map(|&(i, w)| w * volatility(i) * volatility(i))
                .sum::<f64>()
        };
        let stalls = self.line.grid.times.windows(2).any(|step| {
            let (dt, so_far) = (step[1] - step[0], total(step[1]));
            dt > 1e-6 && so_far - total(step[0]) <= 1e-4 * so_far * dt / step[1]
        });
        // Where the total variance stands still, its root has no slope. A jump there keeps one from being taken.
        let variance = match stalls {
            true => variance.gt(TINY * TINY).select(variance, TINY * TINY),
            false => variance.max(TINY * TINY),
        };
        Move { drift: self.growth() - 0.5 * variance, spread: variance.sqrt(), variance }
    }

    /// The move when nothing is left to chance. It takes no square root, whose slope at 0 is infinite.
    /// If it is `instant`, it depends on no rate, so a payoff that jumps still has its risks.
    pub(super) fn still(&self, instant: bool) -> Move {
        Move {
            drift: if instant { 0.0.into() } else { self.growth() },
            spread: TINY.into(),
            variance: 0.0.into(),
        }
    }
}
