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
