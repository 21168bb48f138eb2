//! Whether, and when, a path touches a barrier.

use crate::Var;
use crate::finance::formula::TINY;
use crate::finance::{Fixing, Market};

/// A barrier's level, as a log return.
#[derive(Clone, Copy)]
pub(super) struct Level {
    pub(super) log: Var,
    /// 1 if the safe side is above it, and −1 if it is below.
    pub(super) side: f64,
}

/// A path against a barrier. A part that is not used costs nothing.
pub(super) struct Survival {
    /// The chance of not touching.
    pub(super) chance: Var,
    /// The log return at which it then ends.
    pub(super) log: Var,
    /// The path's own end.
    pub(super) end: Fixing,
    /// Today's value of 1 paid at the touch.
    pub(super) touch_discount: Var,
    /// The share of the asset's forward price that goes with the paths that touch.
    pub(super) asset_lost: Var,
}

/// The last two fields of [`Survival`], so far.
type Touches = [Var; 2];

/// Adds the `chance` of a first touch in the step up to `date`.
fn touched(
    market: &Market<'_>,
    sums: Touches,
    chance: Var,
    discount: Var,
    date: &Fixing,
) -> Touches {
    let asset = date.log_return().exp() / market.mean_return(date.time());
    [sums[0] + chance * discount, sums[1] + chance * asset]
}

impl Survival {
    fn new(chance: Var, log: Var, end: Fixing, [touch_discount, asset_lost]: Touches) -> Self {
        Self { chance, log, end, touch_discount, asset_lost }
    }
}

impl Level {
    /// How far a log return is on the safe side.
    fn clearance(self, log: Var) -> Var {
        self.side * (log - self.log)
    }

    /// Watched at all times. The time of the touch takes a draw, and is found only if `timed`.
    pub(super) fn by_bridge(self, market: &Market<'_>, timed: bool) -> Survival {
        let usual = market.natural_steps();
        let (steps, bias) =
            market.heston().map_or((usual, 0.0), |heston| heston.watching(market.years(), usual));
        market.add_bias(bias);
        let dt = market.expiry() / steps as f64;
        // Heston's variance moves with the price. What counts is that on the way to the barrier.
        let lean = market.heston().map(|heston| {
            let (rho, xi) = heston.noise(market.tracer());
            0.25 * self.side * rho * xi * dt
        });
        let start = ([Var::from(1.0), self.clearance(0.0.into()).max(0.0)], [0.0.into(); 2]);
        let dates = steps.try_into().unwrap_or(u32::MAX);
        let (([chance, _], sums), end) =
            market.walk(dates, start, |([chance, before], sums), date| {
                let (clearance, whole) = (self.clearance(date.log_return()), date.last.variance);
                let after = clearance.max(0.0);
                let variance = lean.map_or(whole, |lean| whole - lean * (before + after));
                let touch = market.share((before * after * (-2.0 / variance.max(TINY))).exp());
                let next = chance * (1.0 - touch);
                let growth = match timed {
                    true => {
                        growth_since_touch(market, [before, clearance.abs()], whole, date.rate * dt)
                    }
                    false => 1.0.into(),
                };
                (
                    [next, after],
                    touched(market, sums, chance * touch, date.discount() * growth, date),
                )
            });
        Survival::new(chance, end.log_return(), end, sums)
    }

    /// Watched at its dates.
    pub(super) fn by_count(self, market: &Market<'_>, dates: u32) -> Survival {
        let start = (Var::from(1.0), [0.0.into(); 2]);
        let ((least, sums), end) = market.walk(dates, start, |(least, sums), date| {
            let next = least.min(self.clearance(date.log_return()));
            let first = least.gt(0.0) & next.le(0.0);
            (next, touched(market, sums, first.into(), date.discount(), date))
        });
        Survival::new(least.gt(0.0).into(), end.log_return(), end, sums)
    }

    /// The one-step survival of Glasserman and Staum (2001), which has no jump. A second path, at
    /// an offset from the first, is bent so that it never touches, and is weighted to make up for it.
    /// It does not follow the asset that is lost.
    pub(super) fn by_bending(self, market: &Market<'_>, dates: u32) -> Survival {
        let start = [1.0, 0.0, 0.0].map(Var::from);
        let ([chance, offset, paid], end) =
            market.walk(dates, start, |[chance, offset, paid], date| {
                let (spread, toward) = (date.last.spread, -self.side * date.last.shock);
                let survives = self.clearance(date.last.forecast + offset).smooth_step(spread);
                let share = (toward.normal_cdf() * survives)
                    .max(TINY * TINY)
                    .min(1.0 - f64::from(f32::EPSILON));
                [
                    chance * survives,
                    offset + self.side * spread * (toward - share.inverse_normal()),
                    paid + chance * (1.0 - survives) * date.discount(),
                ]
            });
        Survival::new(chance, end.log_return() + offset, end, [paid, f64::NAN.into()])
    }
}

/// What 1 paid at the touch has grown to by the end of a step, whose ends are `a` and `b` from the
/// barrier and over which money grows by e^`interest`.
///
/// The time before the touch, over that after it, is inverse Gaussian. Michael, Schucany and Haas
/// (1976) draw it as one of two roots. Both are taken here, with their chances, so nothing jumps.
fn growth_since_touch(market: &Market<'_>, [a, b]: [Var; 2], variance: Var, interest: Var) -> Var {
    let noise = match market.is_still() {
        true => 0.0.into(),
        false => variance.max(TINY).sqrt() * market.tracer().normal().abs(),
    };
    let cross = 4.0 * a * b;
    let square = (noise + (noise * noise + cross).max(TINY * TINY).sqrt()).powi(2);
    let (early, late) = (square / (square + 4.0 * a * a), 4.0 * b * b / (square + 4.0 * b * b));
    if market.method.literal && !market.is_still() {
        let is_early = market.share(square / (square + cross)).gt(0.0);
        return (interest * is_early.select(early, late)).exp();
    }
    (square * (interest * early).exp() + cross * (interest * late).exp()) / (square + cross)
}
