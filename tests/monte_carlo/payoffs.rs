//! Users' payoffs: their own parameters, and products within them.

use mithra::finance::*;
use mithra::monte_carlo::{Estimate, Sensitivity};
use mithra::prelude::*;

use crate::{assert_near, model, option};

fn run(pricing: Pricing<'_>, sensitivities: &[&str]) -> mithra::Result<Estimate> {
    let add = |method: mithra::monte_carlo::MonteCarlo, name: &&str| {
        method.with_sensitivity(Sensitivity::to(*name))
    };
    sensitivities.iter().fold(pricing.monte_carlo()?, add).run(1 << 14, &mithra::auto())
}

#[test]
fn payoffs_parameter_is_its_own_whatever_its_name_and_value() {
    for coupon in [0.03, 0.05] {
        let bond = Payoff::new(1.0, |market| {
            100.0 * (1.0 + market.tracer().param("rate", coupon)) * market.at_expiry().discount()
        });
        let found =
            run(Pricing::new(model(), &bond).with_greeks(), &["rate", "model.rate"]).unwrap();
        let cash = 100.0 * f64::exp(-0.05);
        let rho = -cash * (1.0 + coupon);
        for (label, truth) in [("rho", rho), ("model.rate", rho), ("rate", cash)] {
            assert_near(found.sensitivity(label).unwrap(), truth, 1e-12, label);
        }
    }
}

#[test]
fn our_parameters_are_found_by_their_bare_names() {
    let barrier =
        Barrier::continuous(option(Kind::Call, 100.0), BarrierType::DownOut, 90.0).unwrap();
    let bare = ["spot", "rate", "dividend", "volatility", "strike", "barrier", "expiry"];
    let full = [
        "model.spot",
        "model.rate",
        "model.dividend",
        "model.volatility",
        "product.strike",
        "product.barrier",
        "product.expiry",
    ];
    let [bare, full] = [bare, full].map(|names| {
        let found = run(Pricing::new(model(), &barrier), &names).unwrap();
        names.map(|name| found.sensitivity(name).unwrap())
    });
    assert_eq!(bare, full);
}

#[test]
fn hestons_rho_and_theta_never_share_a_label_with_the_greeks() {
    let variance = Variance { v0: 0.04, kappa: 2.0, theta: 0.04, xi: 0.3, rho: -0.7 };
    let call = option(Kind::Call, 100.0);
    let pricing = Pricing::new(Heston::new(100.0, 0.05, variance).unwrap(), &call).with_greeks();
    let [rho, theta] = ["rho", "theta"].map(|name| Sensitivity::to(name).bumped(0.01));
    let method = pricing.monte_carlo().unwrap().with_sensitivity(rho).with_sensitivity(theta);
    let found = method.run(1 << 10, &mithra::auto()).unwrap();
    let labels = found.sensitivities[3..].iter().map(|(label, _)| label);
    assert!(labels.eq(["theta", "rho", "model.rho", "model.theta"]), "{found}");
    assert!(found.sensitivity("rho").unwrap().mean > 40.0);
    assert!(found.sensitivity("model.rho").unwrap().mean.abs() < 5.0);
}

#[test]
fn product_within_a_payoff_keeps_its_own_expiry() {
    let call = European::new(Kind::Call, 100.0, 0.25).unwrap();
    let within = Payoff::new(1.0, |market| call.value(market));
    assert_near(run(Pricing::new(model(), &within), &[]).unwrap().value, 4.614_997_13, 0.0, ());

    let put = European::new(Kind::Put, 100.0, 0.25).unwrap();
    let products: [&dyn Product; 8] = [
        &call,
        &Digital(call),
        &Asian::arithmetic(call, 3).unwrap(),
        // So near the barrier, the bumps must know of it.
        &Barrier::continuous(call, BarrierType::DownOut, 99.9).unwrap(),
        &Barrier::discrete(call, BarrierType::UpOut, 110.0, 3).unwrap(),
        &Basket::new(Kind::Call, &[1.0], 100.0, 0.25).unwrap(),
        &American::fit(put, 3, model(), 0, &Serial).unwrap(),
        &Payoff::new(0.25, |market| market.at_expiry().price().max(100.0)),
    ];
    for product in products {
        let alone = run(Pricing::new(model(), product).with_greeks(), &[]).unwrap();
        for expiry in [0.0, 0.1, 1.0] {
            let within = Payoff::new(expiry, |market| product.value(market));
            assert_eq!(run(Pricing::new(model(), &within).with_greeks(), &[]).unwrap(), alone);
        }
    }
}

#[test]
fn capped_product_is_capped_path_by_path() {
    let (call, backend, cash) = (option(Kind::Call, 100.0), mithra::auto(), f64::exp(-0.05));
    let price = |product: &dyn Product| {
        Pricing::new(model(), product).run(1 << 20, &backend).unwrap().value
    };
    for dates in [None, Some(12)] {
        let barrier = |strike| {
            let (call, kind) = (option(Kind::Call, strike), BarrierType::DownOut);
            let discrete = |dates| Barrier::discrete(call, kind, 95.0, dates);
            dates.map_or(Barrier::continuous(call, kind, 95.0), discrete).unwrap()
        };
        // A capped call is a spread of two, and the barriers are tested against closed forms.
        let [bought, sold] = [100.0, 100.0 + 5.0 / cash].map(|strike| price(&barrier(strike)));
        let capped = Payoff::new(1.0, |market| barrier(100.0).value(market).min(5.0));
        let pricing = Pricing::new(model(), &capped);
        for pricing in [pricing.clone().with_greeks(), pricing] {
            let slack = 4.0 * bought.stderr.unwrap();
            assert_near(run(pricing, &[]).unwrap().value, bought.mean - sold.mean, slack, dates);
        }
    }

    let capped = Payoff::new(1.0, |market| Digital(call).value(market).min(0.5));
    let found = run(Pricing::new(model(), &capped).with_greeks(), &[]).unwrap();
    assert_near(found.value, 0.5 * crate::cdf(0.15), 0.0, ());
    let squared = Payoff::new(1.0, |market| Digital(call).value(market).powi(2));
    let found = run(Pricing::new(model(), &squared).with_greeks(), &[]).unwrap();
    assert_near(found.value, cash * cash * crate::cdf(0.15), 0.0, ());

    // The square of a rebate is one of its square, discounted at twice the rate. No path is left to
    // pay the option.
    let rebate = |amount| {
        let put = European::new(Kind::Put, 50.0, 5.0).unwrap();
        Barrier::continuous(put, BarrierType::DownOut, 80.0).unwrap().with_rebate(amount).unwrap()
    };
    let squared = Payoff::new(5.0, |market| rebate(3.0).value(market).powi(2));
    let doubled = BlackScholes::new(100.0, 0.1, 0.2).unwrap().with_dividend(0.05).unwrap();
    let truth = Pricing::new(doubled, &rebate(9.0)).run(1 << 22, &backend).unwrap().value;
    assert_near(price(&squared), truth.mean, 4.0 * truth.stderr.unwrap(), ());

    // A cap that no path reaches changes nothing, and one that all reach leaves no delta.
    let american = American::fit(option(Kind::Put, 100.0), 5, model(), 0, &backend).unwrap();
    let alone = run(Pricing::new(model(), &american).with_greeks(), &[]).unwrap();
    for (floor, delta) in [(-1.0, alone.sensitivity("delta").unwrap().mean), (1e3, 0.0)] {
        let floored = Payoff::new(1.0, |market| american.value(market).max(floor));
        let found = run(Pricing::new(model(), &floored).with_greeks(), &[]).unwrap();
        assert_near(found.sensitivity("delta").unwrap(), delta, 0.01, floor);
    }
}

#[test]
fn name_that_the_model_lacks_is_refused() {
    for name in ["model.vol", "model.kappa", "model.spot[0]"] {
        let payoff = Payoff::new(1.0, |market| market.tracer().param(name, 0.2));
        let error = Pricing::new(model(), &payoff).monte_carlo().unwrap_err().to_string();
        assert!(
            error.starts_with(&format!("parameter is {name:?}; the model has no such")),
            "{error}"
        );
    }
}
