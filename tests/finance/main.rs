//! Dated trades, open models, risks and exposures, against formulas that are written here with libm.

mod closed_forms;
mod dates;
mod exercise;
mod exposures;
mod models;
mod positions;
#[path = "../reference/prices.rs"]
mod prices;
#[path = "../reference/mod.rs"]
mod reference;
mod risks;
mod smoothing;

use mithra::finance::*;
use mithra::monte_carlo::{Estimate, Sequence, Statistic};
use prices::{assert_near, cdf, trade};

/// The value of a call, or with a `sign` of −1 a put, from today's values of its asset and its strike.
fn black(sign: f64, asset: f64, cash: f64, variance: f64) -> f64 {
    if asset <= 0.0 || cash <= 0.0 {
        return (sign * (asset.max(0.0) - cash)).max(0.0);
    }
    let upper = ((asset / cash).ln() + 0.5 * variance) / variance.sqrt();
    sign * (asset * cdf(sign * upper) - cash * cdf(sign * (upper - variance.sqrt())))
}

/// The mean of `f` of a standard normal, counted only above `low`, by Simpson's rule.
fn mean_above(low: f64, f: impl Fn(f64) -> f64) -> f64 {
    let (low, nodes) = (low.max(-9.0), 4000);
    let step = (9.0 - low) / f64::from(nodes);
    let term = |i: u32| {
        let (z, weight) =
            (low + step * f64::from(i), if i.is_multiple_of(nodes) { 1 } else { 2 + 2 * (i % 2) });
        f64::from(weight) * f(z) * (-0.5 * z * z).exp()
    };
    (0..=nodes).map(term).sum::<f64>() * step / 3.0 / std::f64::consts::TAU.sqrt()
}

#[track_caller]
fn assert_refused<T>(result: mithra::Result<T>, message: &str) {
    let error = result.err().expect("it is refused").to_string();
    assert!(error.contains(message), "{error}");
}

fn flat() -> BlackScholes {
    BlackScholes::new(100.0, 0.05, 0.2).unwrap()
}

fn schedule(times: &[f64]) -> Schedule {
    Schedule::new(times).unwrap()
}

fn option(kind: Kind, strike: f64, expiry: f64) -> European {
    European::new(kind, strike, expiry).unwrap()
}

fn run(pricing: Pricing<'_>) -> Estimate {
    pricing.run(1 << 17, &mithra::auto()).unwrap()
}

fn price(model: impl Into<Model>, product: &dyn Product) -> Statistic {
    run(Pricing::new(model, product)).value
}

/// Both ways of drawing a path.
const SEQUENCES: [Sequence; 2] = [Sequence::Philox, Sequence::Sobol];
