//! Where a jump cannot be smoothed, a Greek is still right or else missing.

use mithra::Var;
use mithra::finance::*;

use crate::*;

#[test]
fn payoff_that_misuses_a_smoothed_value_keeps_its_price() {
    // The chance is of what was known before the step, and the price is from after it.
    let asset_or_nothing = Payoff::new(1.0, |market| {
        let end = market.at_expiry();
        end.discount() * end.price() * market.chance_above(&end, 100.0)
    });
    let found = run(Pricing::new(flat(), &asset_or_nothing).with_greeks());
    assert_near(found.value, 100.0 * cdf(0.35), 0.0, ());
    let delta = |spot: f64| spot * cdf(0.35 + (spot / 100.0).ln() / 0.2);
    assert_near(found.sensitivity("delta").unwrap(), (delta(100.1) - delta(99.9)) / 0.2, 0.002, ());

    // A knock-in needs the path's own end, and not that of one which was kept from touching.
    let knock_in = Payoff::new(1.0, |market| {
        let path = market.walk_above(90.0, 1, (), |(), _, _| ());
        (1.0 - path.alive) * path.end.discount() * (90.0 - path.end.price()).max(0.0)
    });
    let found = run(Pricing::new(flat(), &knock_in).with_greeks());
    assert_near(found.value, black(-1.0, 100.0, 90.0 * f64::exp(-0.05), 0.04), 0.0, ());
}

/// Black-Scholes, with all its noise in a factor of its own.
#[derive(Debug)]
struct Locked(f64);

impl Dynamics for Locked {
    fn volatility(&self) -> f64 {
        0.2
    }

    fn factors(&self) -> usize {
        1
    }

    fn step(&self, step: &Step<'_>, _: &mut [Var]) -> Move {
        step.correlated(0.2.into(), step.param("rho", self.0), step.normal(0))
    }
}

fn digital_delta(variance: f64) -> f64 {
    let price = |spot: f64| cdf(((spot / 100.0).ln() - 0.5 * variance) / variance.sqrt());
    (price(100.01) - price(99.99)) / 0.02
}

#[test]
fn digital_has_its_delta_though_its_last_step_has_no_noise_of_its_own() {
    let (digital, forward) =
        (Digital(option(Kind::Call, 100.0, 0.5)), Forward::new(100.0, 0.0).unwrap());
    let on = |rho| Pricing::new(Model::new(forward.clone(), Locked(rho)), &digital).with_greeks();
    assert_near(run(on(-1.0)).sensitivity("delta").unwrap(), digital_delta(0.02), 2e-5, ());
    assert_refused(on(1.5).run(100, &mithra::auto()), "the correlation is 1.5");
}

#[test]
fn total_variance_that_stands_still_gives_no_wrong_risk() {
    let curve = VolatilityCurve::new(&[0.25, 1.0], &[0.4, 0.2]).unwrap();
    let model = Model::new(Forward::new(100.0, 0.0).unwrap(), Lognormal(curve));
    let digital = Payoff::new(1.0, |market| {
        market.chance_above(&market.walk(schedule(&[0.25, 1.0]), (), |(), _| ()).1, 100.0)
    });
    let found = run(Pricing::new(model, &digital).with_risks());
    assert_near(found.sensitivity("delta").unwrap(), digital_delta(0.04), 2e-5, ());
    assert!(found.missing.iter().any(|(label, _)| label == "volatility"), "{found}");
}

#[test]
fn jump_that_is_decided_today_leaves_the_other_risks_at_nothing() {
    let curve = ZeroCurve::new(&[1.0, 2.0], &[0.03, 0.04]).unwrap();
    let model = Model::new(
        Forward::on(100.0, curve).unwrap(),
        Lognormal(VolatilityCurve::flat(0.2).unwrap()),
    );
    let found = run(Pricing::new(model, &Digital(option(Kind::Call, 90.0, 0.0))).with_risks());
    assert!(found.value.mean == 1.0 && found.missing.is_empty(), "{found}");
    assert!(found.gradient_by("rate").unwrap().iter().all(|risk| risk.mean.abs() < 1e-20));
}
