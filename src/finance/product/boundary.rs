//! Where early exercise is best under Black-Scholes, by backward quadrature on a grid.
//!
//! A rule's error enters a price squared, but enters its Greeks as it is. A regression is close
//! enough for the one, and not for the other.

use super::{European, Kind};
use crate::finance::BlackScholes;
use crate::finance::rules::TINY;
use crate::math;

/// The standard deviations that a step, and the whole grid, reach to either side.
const REACH: f64 = 6.0;
const EVERYWHERE: [f64; 2] = [f64::NEG_INFINITY, f64::INFINITY];

/// For each date in turn, the least and the greatest logarithm of the price over the strike at which
/// to exercise. Both are finite if the rate and the dividend are negative.
pub(super) fn region(option: European, dates: u32, model: BlackScholes) -> Vec<f64> {
    let (spot, rate, dividend) = (model.spot(), model.rate(), model.dividend());
    let start = math::ln(spot / option.strike().max(spot * TINY));
    let volatility = if option.expiry() == 0.0 { 0.0 } else { model.volatility() };
    // With no time left, theta still depends on which date is best.
    let dt = if option.expiry() > 0.0 { option.expiry() } else { 1e-6 } / f64::from(dates);
    // A call is the put with its rates swapped and its price inverted, and a put's value is bounded.
    match option.kind() {
        Kind::Put => of_put(start, [rate, dividend, volatility], dt, dates).concat(),
        Kind::Call => of_put(-start, [dividend, rate, volatility], dt, dates)
            .into_iter()
            .flat_map(|[low, high]| [-high, -low])
            .collect(),
    }
}

/// The strike is 1. The grid moves with the drift, so that a step is the same blur at every node.
fn of_put(
    start: f64,
    [rate, dividend, volatility]: [f64; 3],
    dt: f64,
    dates: u32,
) -> Vec<[f64; 2]> {
    let (spread, root) = (volatility * dt.sqrt(), f64::from(dates).sqrt());
    let drift = (rate - dividend) * dt - 0.5 * spread * spread;
    // The nodes in a step's deviation.
    let density = (64.0 / root).max(3.0);
    let (reach, centre) = ((REACH * density) as usize, (REACH * density * root) as usize);
    let log_at = |date: u32, node: f64| {
        start + drift * f64::from(date) + (node - centre as f64) * (spread / density)
    };
    let payoffs =
        |date| (0..=2 * centre).map(move |node| 1.0 - math::exp(log_at(date, node as f64)));

    let distances = (0..=2 * reach).map(|i| (i as f64 - reach as f64) / density);
    let weights = Vec::from_iter(distances.map(|z| math::exp(-0.5 * z * z)));
    let scale = math::exp(-rate * dt) / weights.iter().sum::<f64>();

    let mut values = Vec::from_iter(payoffs(dates).map(|payoff| payoff.max(0.0)));
    let mut regions = vec![EVERYWHERE; dates as usize];
    for date in (1..dates).rev() {
        let later =
            [vec![values[0]; reach], values.clone(), vec![values[2 * centre]; reach]].concat();
        values.fill(0.0);
        for (first, weight) in weights.iter().map(|weight| weight * scale).enumerate() {
            values.iter_mut().zip(&later[first..]).for_each(|(sum, later)| *sum += weight * later);
        }
        let gains = Vec::from_iter(payoffs(date).zip(&values).map(|(now, waiting)| now - waiting));
        values.iter_mut().zip(&gains).for_each(|(value, gain)| *value += gain.max(0.0));
        regions[date as usize - 1] = positive_run(&gains)
            .map(|node| if node.is_finite() { log_at(date, node) } else { node });
    }
    regions
}

/// The ends of the run of positive `gains` nearest the middle. Near the grid's edges they are not
/// to be trusted, and no path goes there.
fn positive_run(gains: &[f64]) -> [f64; 2] {
    let positive = (0..gains.len()).filter(|&node| gains[node] > 0.0);
    let Some(inside) = positive.min_by_key(|node| node.abs_diff(gains.len() / 2)) else {
        return [f64::INFINITY; 2];
    };
    let crossing = |within: usize, outside: usize| {
        let share = gains[within] / (gains[within] - gains[outside]);
        within as f64 + share * (outside as f64 - within as f64)
    };
    let ends = |&node: &usize| gains[node] <= 0.0;
    [
        (0..inside).rfind(ends).map_or(EVERYWHERE[0], |node| crossing(node + 1, node)),
        (inside..gains.len()).find(ends).map_or(EVERYWHERE[1], |node| crossing(node - 1, node)),
    ]
}
