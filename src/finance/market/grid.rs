//! The time steps of a path: its products' dates, the dividends, and what the model needs between.

use crate::finance::{MAX_STEPS, Model};
use crate::{Error, Result};

/// Stands for today in a schedule, so that a step leads to it like any other, and moves nothing.
pub(in crate::finance) const TODAY: f64 = 1e-24;
/// Times within this many years, or 30 ms, are one.
pub(in crate::finance) const SAME: f64 = 1e-9;

/// What one walk asks of the path.
#[derive(Clone, Debug, Default)]
pub(in crate::finance) struct Route {
    /// Its dates, which rise. There is at least one.
    pub(in crate::finance) times: Vec<f64>,
    /// Whether they are a count of evenly spaced ones.
    pub(super) even: bool,
    /// The dates of its schedule before those.
    pub(super) past: usize,
    /// The fewest steps up to its last date.
    pub(super) steps: u64,
    /// Whether it visits every step, and not only its dates.
    pub(in crate::finance) everywhere: bool,
}

impl Route {
    pub(in crate::finance) fn years(&self) -> f64 {
        self.times[self.times.len() - 1]
    }

    /// The steps to each date, if a path of its own would have equal ones.
    pub(super) fn even_steps(&self, model: &Model) -> Option<u64> {
        let pays = model
            .assets
            .iter()
            .any(|asset| asset.forward.dividend_times(self.years()).next().is_some());
        (self.even && !pays).then(|| self.steps.div_ceil(self.times.len() as u64).max(1))
    }
}

/// The ends of a path's steps, or its *nodes*. The first is today.
#[derive(Clone, Debug)]
pub(in crate::finance) struct Grid {
    pub(super) times: Vec<f64>,
    /// The steps to each date, if all are equal.
    pub(super) even: Option<u32>,
    /// The times at which its walks end.
    pub(super) ends: Vec<f64>,
}

pub(super) fn checked_steps(steps: u64) -> Result<u32> {
    if (1..=MAX_STEPS.into()).contains(&steps) {
        return Ok(steps as u32);
    }
    let rule = format!(
        "it must be from 1 to {MAX_STEPS}: the dates, or the model's own steps, which grow with the \
         expiry and under Heston with kappa, and with xi² over the variance"
    );
    Err(Error::invalid("the number of time steps", steps, rule))
}

impl Grid {
    /// That of one walk by itself.
    pub(super) fn of(route: &Route, model: &Model) -> Result<Self> {
        let Some(between) = route.even_steps(model) else { return Self::shared([route], model) };
        let steps = checked_steps(between.saturating_mul(route.times.len() as u64))?;
        let times = (0..=steps).map(|node| route.years() * (f64::from(node) / f64::from(steps)));
        Ok(Self { times: times.collect(), even: Some(between as u32), ends: vec![route.years()] })
    }

    /// One that serves all of `routes`.
    pub(in crate::finance) fn shared<'a>(
        routes: impl IntoIterator<Item = &'a Route>,
        model: &Model,
    ) -> Result<Self> {
        // Each date has the longest step that its route allows up to there.
        let (mut stops, mut ends) = (Vec::new(), Vec::new());
        for route in routes {
            ends.push(route.years());
            let longest = route.years() / route.steps.max(1) as f64;
            stops.extend(route.times.iter().map(|&time| (time.max(TODAY), longest.max(TODAY))));
        }
        let years = stops.iter().fold(0.0, |last, stop| stop.0.max(last));
        let dividends = model.assets.iter().flat_map(|asset| asset.forward.dividend_times(years));
        stops.extend(dividends.map(|time| (time, f64::INFINITY)));
        stops.sort_by(|a, b| a.0.total_cmp(&b.0));
        for i in (1..stops.len()).rev() {
            let later = if stops[i].0 > TODAY { stops[i].1 } else { f64::INFINITY };
            stops[i - 1].1 = stops[i - 1].1.min(later);
        }
        stops.dedup_by(|later, earlier| later.0 - earlier.0 <= SAME);

        let starts = || [0.0].into_iter().chain(stops.iter().map(|stop| stop.0));
        let count = |(start, &(end, longest)): (f64, &(f64, f64))| {
            ((end - start) / longest - 1e-6).ceil().max(1.0)
        };
        checked_steps(starts().zip(&stops).map(count).sum::<f64>() as u64)?;
        let mut times = vec![0.0];
        for stop @ (start, &(end, _)) in starts().zip(&stops) {
            let count = count(stop);
            times.extend((1..count as u32).map(|i| start + (end - start) * (f64::from(i) / count)));
            times.push(end);
        }
        Ok(Self { times, even: None, ends })
    }

    pub(super) fn steps(&self) -> usize {
        self.times.len() - 1
    }

    /// The years to its end.
    pub(super) fn years(&self) -> f64 {
        Some(self.times[self.steps()]).filter(|&end| end != TODAY).unwrap_or(0.0)
    }

    /// The node at a time that it was made for.
    pub(super) fn node(&self, time: f64) -> usize {
        self.times.partition_point(|&node| node < time - SAME).clamp(1, self.steps())
    }

    /// Those that a walk visits.
    pub(in crate::finance) fn nodes(&self, route: &Route) -> Vec<usize> {
        match self.even {
            Some(between) => (1..=route.times.len()).map(|date| date * between as usize).collect(),
            None if route.everywhere => (1..=self.node(route.years())).collect(),
            None => route.times.iter().map(|&time| self.node(time)).collect(),
        }
    }
}
