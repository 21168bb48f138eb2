//! Heston's model at a high ξ: the bias of its steps, and prices of infinite variance.

use mithra::finance::*;
use mithra::monte_carlo::{Goal, Warning};

use crate::{assert_near, option, reference};

fn extreme(row: usize) -> (Heston, European, reference::Row) {
    let row = reference::rows("heston_extreme").remove(row);
    let [spot, strike, rate, dividend, expiry] =
        ["spot", "strike", "rate", "dividend", "expiry"].map(|name| row.number(name));
    let [v0, kappa, theta, xi, rho] =
        ["v0", "kappa", "theta", "xi", "rho"].map(|name| row.number(name));
    let model = Heston::new(spot, rate, Variance { v0, kappa, theta, xi, rho }).unwrap();
    let option = European::new(row.text("kind").parse().unwrap(), strike, expiry).unwrap();
    (model.with_dividend(dividend).unwrap(), option, row)
}

fn assert_extremes(for_price: u64, for_greeks: u64) {
    for (model, option, row) in (0..3).map(extreme) {
        let pricing = Pricing::new(model, &option);
        let price = pricing.run(for_price, &mithra::auto()).unwrap().value;
        assert_near(price, row.number("price"), 0.002 * row.number("price"), &row);
        let estimate = pricing.with_greeks().run(for_greeks, &mithra::auto()).unwrap();
        assert_eq!(estimate.warnings, []);
        for name in ["delta", "gamma"] {
            let truth = row.number(name);
            assert_near(estimate.sensitivity(name).unwrap(), truth, 0.02 * truth.abs(), &row);
        }
    }
}

#[test]
fn high_vol_of_vol_matches_the_reference() {
    assert_extremes(1 << 16, 1 << 14);
}

#[test]
#[ignore = "takes minutes"]
fn high_vol_of_vol_matches_the_reference_on_many_paths() {
    assert_extremes(1 << 22, 1 << 18);
}

#[test]
fn tolerance_takes_finer_steps_or_is_refused() {
    // From the reference table. On the one step that is asked for, it is 0.2 off.
    let variance = Variance { v0: 0.04, kappa: 0.5, theta: 0.04, xi: 1.0, rho: -0.9 };
    let model = Heston::new(100.0, 0.05, variance).unwrap().with_steps_a_year(1).unwrap();
    let (put, truth, backend) = (option(Kind::Put, 100.0), 3.447_795_731, mithra::auto());
    let pricing = Pricing::new(model, &put);
    assert!((pricing.run(1 << 20, &backend).unwrap().value.mean - truth).abs() > 0.1);
    assert_near(pricing.run(Goal::absolute(0.02), &backend).unwrap().value, truth, 0.0, ());
    assert_near(pricing.run(Goal::relative(0.01), &backend).unwrap().value, truth, 0.0, ());

    for refusal in [
        pricing.monte_carlo().unwrap().run(Goal::absolute(0.02), &backend),
        pricing.run(Goal::absolute(1e-7).capped(1 << 62), &backend),
    ] {
        assert!(refusal.unwrap_err().to_string().contains("the method's bias"));
    }
    // A tolerance that the cap rules out is missed, as on any model.
    let capped = pricing.run(Goal::absolute(1e-7).capped(5000), &backend).unwrap();
    assert_eq!(capped.warnings, [Warning::ToleranceMissed]);
}

#[test]
fn call_of_infinite_variance_stops_within_its_tolerance() {
    let (model, call, row) = extreme(2);
    let own = Payoff::new(5.0, |market| {
        let end = market.at_expiry();
        end.discount() * (end.price() - 100.0).max(0.0)
    });
    for seed in 0..10 {
        let run = |product: &dyn Product| {
            let goal = Goal::absolute(1.0).capped(1 << 14);
            Pricing::new(model, product).with_seed(seed).run(goal, &mithra::auto()).unwrap()
        };
        for estimate in [run(&call), run(&own)] {
            assert!((estimate.value.mean - row.number("price")).abs() < 1.0);
            assert_eq!(estimate.warnings, []);
        }
    }
}

#[test]
fn other_calls_of_infinite_variance_are_priced_by_parity() {
    let (model, call, row) = extreme(2);
    let price = |product: &dyn Product| {
        let estimate = Pricing::new(model, product).run(1 << 16, &mithra::auto()).unwrap();
        assert_eq!(estimate.warnings, []);
        estimate.value
    };
    let free = European::new(Kind::Call, 0.0, 5.0).unwrap();
    assert_near(price(&free), 100.0 * f64::exp(-0.15), 1e-12, "the forward");
    let forwards = (1..=5).map(|year| 20.0 * f64::exp(0.02 * f64::from(year) - 0.25));
    assert_near(price(&Asian::arithmetic(free, 5).unwrap()), forwards.sum(), 1e-12, "their mean");
    assert_near(
        price(&Asian::arithmetic(call, 1).unwrap()),
        row.number("price"),
        0.0,
        "one fixing",
    );
    // Where it pays, it has passed the first and cannot have ended below the second.
    let up = Barrier::continuous(call, BarrierType::UpIn, 100.001).unwrap();
    assert_near(price(&up), row.number("price"), 0.0, "up");
    let down = Barrier::discrete(call, BarrierType::DownOut, 95.0, 1).unwrap();
    assert_near(price(&down), row.number("price"), 0.0, "down");

    // With no carry, a martingale that is stopped at the strike is worth what it starts with.
    let flat = model.with_dividend(0.05).unwrap();
    let stopped = Barrier::continuous(
        European::new(Kind::Call, 90.0, 5.0).unwrap(),
        BarrierType::DownOut,
        90.0,
    );
    let estimate = Pricing::new(flat, &stopped.unwrap()).run(1 << 16, &mithra::auto()).unwrap();
    let truth = 10.0 * f64::exp(-0.25);
    assert_near(estimate.value, truth, 0.002 * truth, &estimate);
}

#[test]
fn continuous_barriers_match_finite_differences() {
    // By Crank-Nicolson in SciPy, extrapolated from three grids, and good to 0.001.
    for (kappa, xi, rho, kind, barrier, level, truth) in [
        (2.0, 0.3, -0.7, Kind::Call, BarrierType::UpOut, 130.0, 5.3801),
        (2.0, 0.5, -0.7, Kind::Put, BarrierType::DownOut, 80.0, 0.7370),
        (1.0, 0.5, 0.5, Kind::Put, BarrierType::DownOut, 85.0, 1.5892),
    ] {
        let model =
            Heston::new(100.0, 0.05, Variance { v0: 0.04, kappa, theta: 0.04, xi, rho }).unwrap();
        let product = Barrier::continuous(option(kind, 100.0), barrier, level).unwrap();
        let found = Pricing::new(model, &product).run(1 << 20, &mithra::auto()).unwrap().value;
        assert_near(found, truth, 1e-3, level);
    }
}

#[test]
fn own_payoff_of_infinite_variance_is_priced_by_parity_or_always_warns() {
    let ((model, call, row), backend) = (extreme(2), mithra::auto());
    let run = |payoff: &dyn Product, paths, seed| {
        Pricing::new(model, payoff).with_seed(seed).run(paths, &backend).unwrap()
    };
    let paid = |market: &Market<'_>| {
        let end = market.at_expiry();
        end.discount() * (end.price() - 100.0).max(0.0)
    };
    let (own, truth) =
        (run(&Payoff::new(5.0, |m| 3.0 * paid(m)), 1 << 14, 0), 3.0 * row.number("price"));
    assert_near(own.value, truth, 0.002 * truth, ());
    assert!(own.warnings.is_empty() && own.value.stderr.unwrap() < 0.01 * truth, "{own}");

    let (written, nested) =
        (Payoff::new(5.0, |m| paid(m).min(20.0)), Payoff::new(5.0, |m| call.value(m).min(20.0)));
    let capped = run(&written, 1 << 12, 0);
    assert_eq!((run(&nested, 1 << 12, 0).value, &capped.warnings[..]), (capped.value, &[][..]));

    let bounded = Barrier::discrete(call, BarrierType::UpOut, 150.0, 2).unwrap();
    let greeks = Pricing::new(model, &bounded).with_greeks().run(1 << 12, &backend).unwrap();
    assert_eq!(greeks.warnings, []);

    let sometimes = Payoff::new(5.0, |m| m.tracer().uniform() * paid(m));
    for seed in 0..4 {
        assert_eq!(run(&sometimes, 1 << 12, seed).warnings, [Warning::FewDominate]);
    }
}
