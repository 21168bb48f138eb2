//! Early exercise by regression.

use mithra::Var;
use mithra::finance::*;
use mithra::monte_carlo::{Correlation, Goal};

use crate::*;

/// A fitted rule may be 0.2% low, and is never high.
#[track_caller]
fn assert_just_below(found: Statistic, truth: f64, context: impl std::fmt::Debug) {
    assert_near(found, 0.999 * truth, 0.001 * truth + 1e-5, context);
}

fn closely(pricing: Pricing<'_>) -> Estimate {
    pricing.with_sequence(Sequence::Sobol).run(1 << 16, &mithra::auto()).unwrap()
}

#[test]
fn bermudan_has_the_lattices_price_and_greeks() {
    for row in reference::rows("american_greeks") {
        let (model, option) = trade(&row);
        let bermudan = Bermudan::new(option, row.number("exercise_dates") as u32).unwrap();
        let found = closely(Pricing::new(model, &bermudan).with_risks());
        assert_just_below(found.value, row.number("price"), &row);
        let risk = |name| found.gradient_by(name).unwrap()[0];
        for (name, risk, least) in [
            ("delta", found.sensitivity("delta").unwrap(), 0.002),
            ("vega", risk("volatility"), 0.05),
            ("rho", risk("rate"), 0.05),
        ] {
            assert_near(
                risk,
                row.number(name),
                0.02 * row.number(name).abs() + least,
                (name, &row),
            );
        }
    }
}

#[test]
#[ignore = "takes a minute"]
fn bermudan_has_every_reference_price() {
    for row in reference::rows("american") {
        let (model, option) = trade(&row);
        let bermudan = Bermudan::new(option, row.number("exercise_dates") as u32).unwrap();
        assert_just_below(closely(Pricing::new(model, &bermudan)).value, row.number("price"), &row);
    }
}

// These two values are from the finite differences of QuantLib 1.44, on two grids, extrapolated.
#[test]
fn put_under_heston_and_call_on_the_better_of_two_are_exercised_well() {
    let heston = Heston::new(
        100.0,
        0.05,
        Variance { v0: 0.04, kappa: 2.0, theta: 0.04, xi: 0.4, rho: -0.7 },
    )
    .unwrap();
    let (put, backend) = (option(Kind::Put, 100.0, 1.0), mithra::auto());
    let found = closely(Pricing::new(heston, &Bermudan::new(put, 12).unwrap())).value;
    assert_just_below(found, 5.889, "Heston");
    assert_eq!(
        closely(Pricing::new(heston, &American::fit(put, 12, flat(), 0, &backend).unwrap())).value,
        found
    );

    let pair = MultiAsset::new(
        &[flat().with_dividend(0.1).unwrap(); 2],
        Correlation::new(&[1.0, 0.0, 0.0, 1.0]).unwrap(),
    );
    let best = Payoff::new(3.0, |market| {
        market.exercise(9, (), |(), date| {
            ((), Offer::new(date.price().max(date.prices()[1]) - 100.0))
        })
    });
    assert_just_below(
        closely(Pricing::new(pair.unwrap(), &best)).value,
        13.902,
        "the better of two",
    );
}

#[test]
fn choice_may_depend_on_the_path_and_on_a_users_basis() {
    // A put at 100, which is struck anew at the price of 0.5 if it is held.
    let waiting = |price: f64| black(-1.0, price, price * f64::exp(-0.025), 0.02);
    let price = |z: f64| 100.0 * (0.015 + 0.02_f64.sqrt() * z).exp();
    let truth = f64::exp(-0.025) * mean_above(-9.0, |z| waiting(price(z)).max(100.0 - price(z)));
    let offers: [fn(Offer, Var) -> Offer; 3] = [
        |offer, _| offer,
        |offer, price| offer.with_basis([price]),
        |offer, price| offer.with_variables([price]),
    ];
    for (i, regressed) in offers.into_iter().enumerate() {
        let reset = Payoff::new(1.0, |market| {
            market.exercise(2, Var::from(100.0), |strike, date| {
                (date.price(), regressed(Offer::new(strike - date.price()), date.price()))
            })
        });
        assert_just_below(closely(Pricing::new(flat(), &reset)).value, truth, i);
    }
}

#[test]
fn rule_is_fitted_where_nothing_is_left_to_chance_or_no_path_pays() {
    let still = BlackScholes::new(100.0, 0.1, 0.0).unwrap().with_dividend(0.05).unwrap();
    let best = (1..=40)
        .map(f64::from)
        .map(|t| 100.0 * (-0.05 * t).exp() - 100.0 * (-0.1 * t).exp())
        .fold(0.0, f64::max);
    assert_near(
        price(still, &Bermudan::new(option(Kind::Call, 100.0, 40.0), 40).unwrap()),
        best,
        1e-10,
        (),
    );
    assert_eq!(price(flat(), &Bermudan::new(option(Kind::Put, 1.0, 1.0), 4).unwrap()).mean, 0.0);
}

#[test]
fn what_a_rule_cannot_give_is_refused() {
    let (put, backend) = (option(Kind::Put, 100.0, 1.0), mithra::auto());
    let [few, many] = [4, 10_000].map(|dates| Bermudan::new(put, dates).unwrap());
    assert_refused(
        Pricing::new(flat(), &few).run(Goal::absolute(0.003), &backend),
        "the method's bias",
    );
    assert_refused(
        Pricing::new(flat(), &few).with_fitting_paths(10).monte_carlo(),
        "the fitting paths is 10",
    );
    assert_refused(Pricing::new(flat(), &many).monte_carlo(), "take fewer dates");
}
