//! Whether, and when, a path touches a level, in forms that do not jump as the market moves.

use super::findings::Walked;
use super::fixing::before;
use super::grid::{Route, SAME, checked_steps};
use super::walk::Course;
use super::{Fixing, Ledger, Market, Standing};
use crate::Var;
use crate::finance::Dates;
use crate::finance::rules::TINY;
use crate::finance::schedule::Timing;
use crate::kernel::LoopState;

/// A barrier's level, as a log return.
#[derive(Clone, Copy, Debug)]
pub(in crate::finance) struct Level {
    pub(in crate::finance) log: Var,
    /// 1 if the safe side is above it, and −1 if it is below.
    pub(in crate::finance) side: f64,
}

/// How a path stands against a level at one date. Each is 0 or 1 unless Greeks are wanted.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Chances {
    /// That it touches now, for the first time.
    pub touch: Var,
    /// That it has still not touched.
    pub alive: Var,
    /// What 1 paid at that touch has grown to by the date, if it may have come before.
    pub(in crate::finance) growth: Option<Var>,
}

/// What [`Market::walk_above`] and [`walk_below`](Market::walk_below) give.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Survivor<S> {
    /// The last state.
    pub state: S,
    /// The chance that the path never touched.
    pub alive: Var,
    /// Where it then ends.
    pub end: Fixing,
    /// Where it ends whether it touched or not, if the walk has found that too.
    own_end: Option<Fixing>,
}

/// How a level is to be watched.
pub(in crate::finance) struct Watch {
    course: Course,
    /// For a watch at all times, whether the time of a touch is wanted. That takes a draw.
    timed: Option<bool>,
    smooth: bool,
}

impl Level {
    /// How far a log return is on the safe side.
    fn clearance(self, log: Var) -> Var {
        self.side * (log - self.log)
    }

    /// The one-step survival of Glasserman and Staum (2001). It gives the chance that a step ends on the
    /// safe side, and the quantile at which a shock `toward` the level lands if it must.
    pub(super) fn bend(self, forecast: Var, spread: Var, toward: Var) -> (Var, Var) {
        let survives = self.clearance(forecast).smooth_step(spread);
        let share =
            (toward.normal_cdf() * survives).max(TINY * TINY).min(1.0 - f64::from(f32::EPSILON));
        (survives, share)
    }
}

impl Market<'_> {
    /// [`walk`](Self::walk), for a payoff that changes when the price is at or below `floor` on a date.
    ///
    /// For Greeks, the path is bent so that it never is, and is weighted to make up for it. So nothing
    /// jumps, and every risk can be taken. Multiply what is paid at the touch by [`Chances::touch`], and
    /// all else by the chance of being alive. What is paid at the touch must not depend on the price
    /// then. The result is right in the mean, so only scale it and add to it. If a pilot shows another
    /// mean than the plain payoff's, that is priced instead.
    pub fn walk_above<S: LoopState>(
        &self,
        floor: impl Into<Var>,
        dates: impl Dates,
        initial: S,
        visit: impl FnOnce(S, &Fixing, Chances) -> S,
    ) -> Survivor<S> {
        self.survive(self.level(floor.into(), 1.0), &self.own_watch(dates.timing()), initial, visit)
    }

    /// The same for a price at or above `ceiling`.
    ///
    /// ```
    /// use mithra::Var;
    /// use mithra::finance::*;
    ///
    /// // It ends with a coupon at 110 or more. Otherwise it pays 100, or 80 if the price is below 70.
    /// let note = Payoff::new(2.0, |market| {
    ///     let path = market.walk_below(110.0, 8, Var::from(0.0), |paid, date, chances| {
    ///         paid + chances.touch * date.discount() * (100.0 + 8.0 * date.time())
    ///     });
    ///     path.state + path.alive * path.end.discount() * (80.0 + 20.0 * market.chance_above(&path.end, 70.0))
    /// });
    /// let found = Pricing::new(BlackScholes::new(100.0, 0.03, 0.2)?, &note).with_risks().run(1 << 14, &mithra::auto())?;
    /// assert!(found.missing.is_empty() && found.gradient_by("volatility").unwrap()[0].mean < 0.0);
    /// # Ok::<(), mithra::Error>(())
    /// ```
    pub fn walk_below<S: LoopState>(
        &self,
        ceiling: impl Into<Var>,
        dates: impl Dates,
        initial: S,
        visit: impl FnOnce(S, &Fixing, Chances) -> S,
    ) -> Survivor<S> {
        let watch = self.own_watch(dates.timing());
        self.survive(self.level(ceiling.into(), -1.0), &watch, initial, visit)
    }

    fn own_watch(&self, timing: Timing<'_>) -> Watch {
        self.check_fixings(timing);
        self.findings.smoothed_by_user.set(true);
        self.watch_at(timing, true)
    }

    /// Of the steps that end at the dates of a `walk`: the share that are too narrow to smooth a jump, and
    /// whether the last is.
    pub(in crate::finance) fn narrow_steps(&self, walk: &Walked) -> [Var; 2] {
        let (market, dates) = (self.on_asset(walk.asset), walk.route.times.len() as f64);
        let least = 1e-3 * self.model.usual_volatility(walk.asset).max(1e-3);
        let is_narrow = |date: &Fixing| {
            Var::from(date.last.spread.lt(least * date.time.sqrt()) & date.time.gt(SAME))
        };
        let course = market.course_of(Ok(Route { even: false, ..walk.route.clone() }));
        let (count, end) =
            market.follow(&course, None, Var::from(0.0), |count, date| count + is_narrow(date));
        [count / dates, is_narrow(&end)]
    }

    /// 1 if the price at `date` is above `level`, and otherwise 0. For Greeks it is the chance of that
    /// before the last time step, so multiply it only by what was known then.
    pub fn chance_above(&self, date: &Fixing, level: impl Into<Var>) -> Var {
        self.findings.smoothed_by_user.set(true);
        self.chance_beyond(date, level.into(), 1.0)
    }

    /// The same, or with a `sign` of −1 for a price below.
    pub(in crate::finance) fn chance_beyond(&self, date: &Fixing, level: Var, sign: f64) -> Var {
        let (level, last) = ((level / self.spot() + TINY * TINY).ln(), date.last);
        if !self.wants_smooth() {
            return (sign * (date.log_return() - level)).gt(0.0).into();
        }
        self.findings.smoothed.set(true);
        let beyond = |sign: f64| {
            (sign * (last.forecast - before(last.dividend, level))).smooth_step(last.spread)
        };
        let Some((side, survives)) = last.within else { return beyond(sign) };
        let safer = (beyond(side) / survives.max(TINY)).min(1.0);
        if side == sign { safer } else { 1.0 - safer }
    }

    pub(in crate::finance) fn level(&self, price: Var, side: f64) -> Level {
        Level { log: (price / self.spot()).ln(), side }
    }

    /// At some dates. It is `smooth` only if that is allowed and wanted.
    pub(in crate::finance) fn watch_at(&self, timing: Timing<'_>, smooth: bool) -> Watch {
        let smooth = smooth && self.wants_smooth();
        self.findings.smoothed.update(|so_far| so_far || smooth);
        Watch { course: self.course(timing), timed: None, smooth }
    }

    /// At all times. Between pillars and dividends, a lognormal path is a Brownian bridge.
    pub(in crate::finance) fn watch_always(&self, timed: bool) -> Watch {
        let (dynamics, years, usual) =
            (self.first_dynamics(), self.years, self.natural_steps(self.years));
        let (steps, bias) =
            if self.is_still() { (usual, 0.0) } else { dynamics.watching(years, usual) };
        self.add_bias(bias);
        let course = if self.is_even_and_flat(true) {
            self.course(Timing::Even(self.ok(checked_steps(steps)).unwrap_or(1)))
        } else {
            let volatility = dynamics.lognormal().map_or(&[][..], |curve| curve.0.times());
            let pillars = self.model.curve().0.times().iter().chain(volatility).copied();
            let mut times = Vec::from_iter(pillars.filter(|&time| time < years).chain([years]));
            times.sort_by(f64::total_cmp);
            self.course_of(Ok(Route { times, steps, everywhere: true, ..Route::default() }))
        };
        Watch { course, timed: Some(timed), smooth: false }
    }

    pub(in crate::finance) fn watch_ledger(&self, watch: &Watch, today: Standing) -> Ledger {
        self.ledger_on(&watch.course, today)
    }

    /// Where the path of a `survivor` ends whether it touched or not.
    pub(in crate::finance) fn own_end<S>(&self, watch: &Watch, survivor: &Survivor<S>) -> Fixing {
        survivor
            .own_end
            .clone()
            .unwrap_or_else(|| self.follow(&watch.course, None, (), |(), _| ()).1)
    }

    pub(in crate::finance) fn survive<S: LoopState>(
        &self,
        level: Level,
        Watch { course, timed, smooth }: &Watch,
        initial: S,
        visit: impl FnOnce(S, &Fixing, Chances) -> S,
    ) -> Survivor<S> {
        let shifts_whole =
            !self.first_dynamics().reads_price() && !course.line.pays(self.assets.start);
        match (timed, smooth) {
            (&Some(timed), _) => self.by_bridge(level, (course, timed), initial, visit),
            (None, false) => self.by_count(level, course, initial, visit),
            (None, true) if shifts_whole => self.by_offset(level, course, initial, visit),
            (None, true) => self.by_bending(level, course, initial, visit),
        }
    }

    fn by_count<S: LoopState>(
        &self,
        level: Level,
        course: &Course,
        initial: S,
        visit: impl FnOnce(S, &Fixing, Chances) -> S,
    ) -> Survivor<S> {
        let ((least, state), end) =
            self.follow(course, None, (Var::from(1.0), initial), |(least, state), date| {
                let next = least.min(level.clearance(date.log_return()));
                let touch = (least.gt(0.0) & next.le(0.0)).into();
                (
                    next,
                    visit(
                        state,
                        date,
                        Chances { touch, alive: (!next.le(0.0)).into(), growth: None },
                    ),
                )
            });
        Survivor { state, alive: least.gt(0.0).into(), own_end: Some(end.clone()), end }
    }

    /// The model steps along the bent path itself.
    fn by_bending<S: LoopState>(
        &self,
        level: Level,
        course: &Course,
        initial: S,
        visit: impl FnOnce(S, &Fixing, Chances) -> S,
    ) -> Survivor<S> {
        let start = (Var::from(1.0), initial);
        let ((alive, state), end) =
            self.follow(course, Some(level), start, |(chance, state), date| {
                let (_, survives) = date.last.within.expect("the path is bent");
                let (alive, touch) = (chance * survives, chance * (1.0 - survives));
                (alive, visit(state, date, Chances { touch, alive, growth: None }))
            });
        Survivor { state, alive, end, own_end: None }
    }

    /// If no step depends on the price, the bent path is the path's own at an offset.
    fn by_offset<S: LoopState>(
        &self,
        level: Level,
        course: &Course,
        initial: S,
        visit: impl FnOnce(S, &Fixing, Chances) -> S,
    ) -> Survivor<S> {
        let bent = |date: &Fixing, [offset, earlier, survives]: [Var; 3]| {
            let mut bent = date.moved(earlier, offset);
            bent.last.within = Some((level.side, survives));
            bent
        };
        let start = (Var::from(1.0), [0.0, 0.0, 1.0].map(Var::from), initial);
        let ((alive, last, state), end) =
            self.follow(course, None, start, |(chance, [earlier, ..], state), date| {
                let (spread, toward) = (date.last.spread, -level.side * date.last.shock);
                let (survives, share) = level.bend(date.last.forecast + earlier, spread, toward);
                let (alive, reach) = (chance * survives, level.side * spread);
                let last = [earlier + reach * (toward - share.inverse_normal()), earlier, survives];
                let chances = Chances { touch: chance * (1.0 - survives), alive, growth: None };
                (alive, last, visit(state, &bent(date, last), chances))
            });
        Survivor { state, alive, end: bent(&end, last), own_end: Some(end) }
    }

    /// Each step is weighted by the chance that it did not touch between its ends.
    fn by_bridge<S: LoopState>(
        &self,
        level: Level,
        (course, timed): (&Course, bool),
        initial: S,
        visit: impl FnOnce(S, &Fixing, Chances) -> S,
    ) -> Survivor<S> {
        // The variance may move with the price. What counts is that on the way to the barrier.
        let slope =
            self.first_dynamics().variance_slope(&self.inputs()).filter(|_| !self.is_still());
        let ends_paying =
            self.forward().dividend_times(self.years).any(|time| time >= self.years - SAME);
        let start = ([Var::from(1.0), level.clearance(0.0.into()).max(0.0)], initial);
        let (([alive, _], state), end) =
            self.follow(course, None, start, |([chance, before], state), date| {
                let (last, dt) = (date.last, course.line.dt(date.last.number));
                let unpaid = last.dividend.map(|_| last.forecast + last.spread * last.shock);
                let clearance = level.clearance(unpaid.unwrap_or_else(|| date.log_return()));
                let after = clearance.max(0.0);
                let lean = slope.map(|slope| 0.25 * level.side * slope * dt);
                let variance =
                    lean.map_or(last.variance, |lean| last.variance - lean * (before + after));
                let within = self
                    .share((before * after * (-2.0 / variance.max(TINY))).exp(), Some(last.number));
                let mut growth = timed.then(|| {
                    let interest = course.line.interest_in_steps.map(|sums| sums.get(last.number));
                    let interest = interest.unwrap_or_else(|| date.assets[0].carry.rate * dt);
                    self.growth_since_touch([before, clearance.abs()], last.variance, interest)
                });
                let (mut touch, mut next) = (within, after);
                if unpaid.is_some() {
                    // A dividend may take the price past the level. A step that starts there is sure to touch,
                    // so nothing jumps unless no step follows.
                    next = level.clearance(date.log_return()).max(0.0);
                    if ends_paying || self.method.literal {
                        touch = next.le(0.0).select(1.0, within);
                        growth = growth
                            .map(|growth| (within * growth + (touch - within)) / touch.max(TINY));
                    }
                }
                let alive = chance * (1.0 - touch);
                (
                    [alive, next],
                    visit(state, date, Chances { touch: chance * touch, alive, growth }),
                )
            });
        Survivor { state, alive, own_end: Some(end.clone()), end }
    }

    /// The share of a path that has an event with this chance: the chance itself, or else 1 or 0. Events
    /// of one `step` of a shared path are decided by one draw.
    fn share(&self, chance: Var, step: Option<Var>) -> Var {
        if !self.method.literal || self.is_still() {
            return chance;
        }
        let stored = self.stored.as_ref().zip(step).map(|(path, step)| path.luck.get(step));
        stored.unwrap_or_else(|| self.k.uniform()).lt(chance).into()
    }

    /// What 1 paid at the touch has grown to by the end of a step, whose ends are `a` and `b` from the
    /// barrier and over which money grows by e^`interest`.
    ///
    /// The time before the touch, over that after it, is inverse Gaussian. Michael, Schucany and Haas
    /// (1976) draw it as one of two roots. Both are taken here, with their chances, so nothing jumps.
    fn growth_since_touch(&self, [a, b]: [Var; 2], variance: Var, interest: Var) -> Var {
        let noise = match self.is_still() {
            true => 0.0.into(),
            false => variance.max(TINY).sqrt() * self.k.normal().abs(),
        };
        let cross = 4.0 * a * b;
        let square = (noise + (noise * noise + cross).max(TINY * TINY).sqrt()).powi(2);
        let (early, late) = (square / (square + 4.0 * a * a), 4.0 * b * b / (square + 4.0 * b * b));
        if self.method.literal && !self.is_still() {
            let is_early = self.share(square / (square + cross), None).gt(0.0);
            return (interest * is_early.select(early, late)).exp();
        }
        (square * (interest * early).exp() + cross * (interest * late).exp()) / (square + cross)
    }
}
