//! Early exercise: its Greeks, and the bias of its rule.

use mithra::finance::*;
use mithra::monte_carlo::{Goal, Sensitivity};
use mithra::prelude::*;

use crate::greeks::NAMES;
use crate::{assert_near, reference};

fn fit(row: &reference::Row) -> (BlackScholes, American) {
    let ((model, option), dates) = (crate::trade(row), row.number("exercise_dates") as u32);
    (model, American::fit(option, dates, model, 0, &mithra::auto()).unwrap())
}

#[test]
fn greeks_match_the_reference_and_leave_the_price_as_it_is() {
    for row in reference::rows("american_greeks") {
        let (model, american) = fit(&row);
        for precision in [Precision::F64, Precision::F32] {
            let pricing = Pricing::new(model, &american).with_precision(precision);
            let estimate = pricing.clone().with_greeks().run(1 << 16, &mithra::auto()).unwrap();
            for name in NAMES {
                // The table has five decimals of the first two, and three of the others.
                let truth = row.number(name);
                let slack =
                    1e-3 * truth.abs() + if NAMES[..2].contains(&name) { 2e-5 } else { 2e-3 };
                assert_near(estimate.sensitivity(name).unwrap(), truth, slack, (name, &row));
            }
            assert_eq!(estimate.value, pricing.run(1 << 16, &mithra::auto()).unwrap().value);
        }
    }
}

#[test]
fn rule_stays_on_the_price_when_a_user_moves_the_model() {
    let row = &reference::rows("american_greeks")[1];
    let ((model, american), backend) = (fit(row), mithra::auto());
    let method = Pricing::new(model, &american).monte_carlo().unwrap();
    for (name, parameter) in [("vega", "volatility"), ("rho", "rate")] {
        let bumped = method.clone().with_sensitivity(Sensitivity::to(parameter).bumped(1e-3));
        let found = bumped.run(1 << 16, &backend).unwrap().sensitivity(parameter).unwrap();
        assert_near(found, row.number(name), 0.03 * row.number(name).abs(), name);
    }
    let [down, up] = [0.198, 0.202].map(|volatility| {
        let model = BlackScholes::new(model.spot(), model.rate(), volatility).unwrap();
        Pricing::new(model, &american).run(1 << 18, &backend).unwrap().value.mean
    });
    assert!(((up - down) / 0.004 / row.number("vega") - 1.0).abs() < 0.1, "{down} and {up}");
}

#[test]
fn tolerance_is_met_even_if_the_rule_would_lose_more() {
    // A rule that is fitted on another model loses far more than this tolerance.
    let (truth, put) = (4.477_811_11, European::new(Kind::Put, 40.0, 1.0).unwrap());
    let [model, other] =
        [0.2, 0.4].map(|volatility| BlackScholes::new(36.0, 0.06, volatility).unwrap());
    let american = American::fit(put, 50, other, 0, &mithra::auto()).unwrap();
    let (pricing, goal) = (Pricing::new(model, &american), Goal::absolute(1e-3));
    assert!(pricing.run(1 << 14, &mithra::auto()).unwrap().value.mean < truth - 0.05);
    assert_near(pricing.run(goal, &mithra::auto()).unwrap().value, truth, 0.0, ());

    let refusal = pricing.monte_carlo().unwrap().run(goal, &mithra::auto()).unwrap_err();
    assert!(refusal.to_string().starts_with("tolerance is 0.001; it must allow for"), "{refusal}");
}

#[test]
fn put_with_nothing_left_to_chance_is_exercised_at_its_first_date() {
    for (volatility, years) in [(0.0, 1.0), (0.2, 0.0)] {
        let model = BlackScholes::new(90.0, 0.05, volatility).unwrap();
        let put =
            American::fit(European::new(Kind::Put, 100.0, years).unwrap(), 4, model, 0, &Serial);
        let estimate = Pricing::new(model, &put.unwrap()).with_greeks().run(10, &Serial).unwrap();
        let cash = 100.0 * f64::exp(-0.05 * years / 4.0);
        assert_near(estimate.value, cash - 90.0, 1e-9, &estimate);
        let truths = [-1.0, 0.0, 0.0, cash * 0.05 / 4.0, -cash * years / 4.0];
        for (name, truth) in NAMES.into_iter().zip(truths) {
            assert_near(estimate.sensitivity(name).unwrap(), truth, 1e-9, (name, &estimate));
        }
    }
}
