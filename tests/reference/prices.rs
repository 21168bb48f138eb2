//! What the tests of prices share.

use mithra::finance::{BlackScholes, European};
use mithra::monte_carlo::Statistic;

use crate::reference;

pub fn trade(row: &reference::Row) -> (BlackScholes, European) {
    let [spot, strike, rate, dividend, volatility, expiry] =
        ["spot", "strike", "rate", "dividend", "volatility", "expiry"].map(|name| row.number(name));
    let model = BlackScholes::new(spot, rate, volatility).unwrap().with_dividend(dividend).unwrap();
    (model, European::new(row.text("kind").parse().unwrap(), strike, expiry).unwrap())
}

pub fn cdf(x: f64) -> f64 {
    0.5 * libm::erfc(-x * std::f64::consts::FRAC_1_SQRT_2)
}

/// Asserts that an estimate is within four standard errors, and `slack`, of the truth.
#[track_caller]
pub fn assert_near(found: Statistic, truth: f64, slack: f64, context: impl std::fmt::Debug) {
    let bound = 4.0 * found.stderr.unwrap() + slack;
    assert!((found.mean - truth).abs() <= bound, "{found:?} for {truth}: {context:?}");
}
