//! Multilevel runs meet their tolerance, bias included.

use mithra::monte_carlo::{Goal, Multilevel, Warning};
use mithra::prelude::*;

use crate::cdf;

/// Euler's scheme for a call whose rate and volatility are high, so that coarse steps are far off.
fn level(level: u32, seed: u64) -> mithra::Result<Kernel> {
    let kernel = Kernel::trace(|k| {
        let (dt, spot) = (0.5_f64.powi(level as i32), Var::from(100.0));
        let step = |s: Var, dt: f64, dw: Var| s * (1.0 + 0.3 * dt + 0.4 * dw);
        let (dw, payoff) =
            (|| dt.sqrt() * k.normal(), |s: Var| (s - 100.0).max(0.0) * (-0.3_f64).exp());
        if level == 0 {
            return payoff(step(spot, dt, dw()));
        }
        let (fine, coarse) = k.repeat(1 << (level - 1), (spot, spot), |(fine, coarse), _| {
            let (first, second) = (dw(), dw());
            (step(step(fine, dt, first), dt, second), step(coarse, 2.0 * dt, first + second))
        });
        payoff(fine) - payoff(coarse)
    });
    Ok(kernel?.with_seed(seed))
}

fn price() -> f64 {
    100.0 * (cdf(0.95) - (-0.3_f64).exp() * cdf(0.55))
}

#[test]
fn runs_are_within_their_tolerance_of_the_limit() {
    let misses = (0..100).filter(|&seed| {
        let estimate =
            Multilevel::new(|l| level(l, seed)).run(Goal::absolute(0.2), &mithra::auto()).unwrap();
        assert!(estimate.warnings.is_empty() && estimate.levels.len() > 5, "{estimate}");
        (estimate.value.mean - price()).abs() > 0.2
    });
    // At a chance of 5%, over 13 would miss once in 2,000 tries.
    assert!(misses.count() <= 13);
}

#[test]
fn backends_agree_on_every_bit() {
    let method = Multilevel::new(|l| level(l, 0));
    assert_eq!(
        method.run(Goal::relative(0.02), &Serial).unwrap(),
        method.run(Goal::relative(0.02), &mithra::auto()).unwrap()
    );
}

#[test]
fn bias_that_no_allowed_level_removes_is_a_warning() {
    let estimate = Multilevel::new(|l| level(l, 0))
        .up_to(2)
        .run(Goal::absolute(0.1), &mithra::auto())
        .unwrap();
    assert_eq!(estimate.warnings, [Warning::BiasRemains]);
    assert!((0.5..2.0).contains(&(estimate.bias / (price() - estimate.value.mean))), "{estimate}");
}

#[test]
fn exact_scheme_needs_no_more_levels() {
    let exact =
        Multilevel::new(|l| Kernel::trace(|k| if l == 0 { k.normal() + 1.0 } else { 0.0.into() }));
    let estimate = exact.run(Goal::absolute(0.01), &mithra::auto()).unwrap();
    assert_eq!((estimate.levels.len(), estimate.bias, &estimate.warnings[..]), (3, 0.0, &[][..]));
    assert!(
        exact
            .run(Goal::from(10_000), &Serial)
            .unwrap_err()
            .to_string()
            .contains("must be a tolerance")
    );
}
