//! Prices and risk. The tables that `book` can read are priced by its own tests.

use mithra::finance::*;
use mithra::monte_carlo::{Correlation, Sequence, tail_risk};
use mithra::prelude::*;

use crate::{assert_near, model, option, reference};

fn price(
    model: impl Into<Model>,
    product: &dyn Product,
) -> mithra::Result<mithra::monte_carlo::Estimate> {
    Pricing::new(model, product).run(1 << 16, &mithra::auto())
}

#[test]
fn geometric_asians_match_their_closed_form() {
    for row in reference::rows("asian") {
        let (model, option) = crate::trade(&row);
        let asian = Asian::geometric(option, row.number("fixings") as u32).unwrap();
        let estimate = price(model, &asian).unwrap();
        assert_near(estimate.value, row.number("geometric_price"), 0.0, row);
    }
}

#[test]
fn zero_volatility_and_zero_expiry_are_exact_and_unwarned() {
    let flat = BlackScholes::new(100.0, 0.05, 0.0).unwrap().with_dividend(0.02).unwrap();
    let estimate = price(flat, &option(Kind::Call, 102.0)).unwrap();
    assert!((estimate.value.mean - 0.994_466_031_6).abs() < 1e-10);
    assert_eq!((estimate.value.stderr, estimate.warnings), (Some(0.0), vec![]));

    let (model, now) = (
        BlackScholes::new(110.0, 0.05, 0.2).unwrap(),
        European::new(Kind::Call, 100.0, 0.0).unwrap(),
    );
    let american = American::fit(now, 5, model, 0, &Serial).unwrap();
    let [continuous, discrete] = [
        Barrier::continuous(now, BarrierType::DownOut, 90.0),
        Barrier::discrete(now, BarrierType::UpOut, 120.0, 3),
    ];
    for product in [
        &now as &dyn Product,
        &Asian::arithmetic(now, 4).unwrap(),
        &american,
        &continuous.unwrap(),
        &discrete.unwrap(),
    ] {
        let estimate = Pricing::new(model, product).with_greeks().run(100, &Serial).unwrap();
        assert_near(estimate.value, 10.0, 1e-12, &estimate);
        assert_near(estimate.sensitivity("delta").unwrap(), 1.0, 1e-12, &estimate);
    }
}

#[test]
fn barrier_that_is_already_passed_has_been_touched() {
    let (model, call) = (BlackScholes::new(85.0, 0.05, 0.2).unwrap(), option(Kind::Call, 100.0));
    for make in
        [Barrier::continuous, |option, kind, level| Barrier::discrete(option, kind, level, 12)]
    {
        let [out, knocked_in] = [BarrierType::DownOut, BarrierType::DownIn]
            .map(|kind| price(model, &make(call, kind, 90.0).unwrap()).unwrap());
        assert_eq!((out.value.mean, out.value.stderr, out.warnings), (0.0, Some(0.0), vec![]));
        assert_eq!(knocked_in, price(model, &call).unwrap());
    }
}

#[test]
fn heston_with_no_noise_in_its_variance_is_black_scholes_for_every_product() {
    let call = option(Kind::Call, 100.0);
    let (asian, barrier) = (
        Asian::arithmetic(call, 12).unwrap(),
        Barrier::continuous(call, BarrierType::UpOut, 130.0).unwrap(),
    );
    let discrete = Barrier::discrete(call, BarrierType::DownOut, 90.0, 12).unwrap();
    // From the reference tables.
    let prices = [
        (&call as &dyn Product, 10.450_583_572),
        (&asian, 6.156_040_766),
        (&barrier, 3.332_857_568),
        (&discrete, 9.573_372_423),
    ];
    for (kappa, xi) in [(0.0, 0.0), (2.0, 1e-4)] {
        let heston =
            Heston::new(100.0, 0.05, Variance { v0: 0.04, kappa, theta: 0.04, xi, rho: -0.5 })
                .unwrap();
        prices.iter().for_each(|&(product, truth)| {
            assert_near(price(heston, product).unwrap().value, truth, 0.0, (xi, truth))
        });
    }
}

#[test]
fn options_that_are_really_simpler_ones_meet_a_tolerance() {
    let (call, goal) =
        (option(Kind::Call, 100.0), mithra::monte_carlo::Goal::absolute(0.1).capped(1 << 20));
    let never_early = American::fit(call, 5, model(), 0, &Serial).unwrap();
    let never_pays =
        Barrier::discrete(option(Kind::Call, 130.0), BarrierType::UpOut, 120.0, 252).unwrap();
    for (product, truth) in [(&never_early as &dyn Product, crate::CALL_PRICE), (&never_pays, 0.0)]
    {
        let estimate = Pricing::new(model(), product).run(goal, &mithra::auto()).unwrap();
        assert_near(estimate.value, truth, 0.0, ());
        assert_eq!(estimate.warnings, []);
    }
}

#[test]
fn american_call_is_the_put_with_its_rates_swapped_even_at_a_wild_volatility() {
    let [call, put] =
        [(Kind::Call, 0.02, 0.08), (Kind::Put, 0.08, 0.02)].map(|(kind, rate, dividend)| {
            let model =
                BlackScholes::new(100.0, rate, 0.8).unwrap().with_dividend(dividend).unwrap();
            let american = American::fit(
                European::new(kind, 100.0, 10.0).unwrap(),
                20,
                model,
                0,
                &mithra::auto(),
            );
            Pricing::new(model, &american.unwrap()).run(1 << 20, &mithra::auto()).unwrap().value
        });
    assert_near(call, put.mean, 0.003 * put.mean, put);
}

#[test]
fn fast_reversion_takes_more_steps() {
    // The price is from a Fourier integral.
    let variance = Variance { v0: 0.04, kappa: 50.0, theta: 0.04, xi: 1.0, rho: -0.9 };
    let call = option(Kind::Call, 100.0);
    let pricing = Pricing::new(Heston::new(100.0, 0.05, variance).unwrap(), &call)
        .with_sequence(Sequence::Sobol);
    assert_near(pricing.run(1 << 16, &mithra::auto()).unwrap().value, 10.4835, 0.002 * 10.4835, ());
}

#[test]
fn perfectly_correlated_assets_are_one() {
    let assets = MultiAsset::new(&[model(); 3], Correlation::new(&[1.0; 9]).unwrap()).unwrap();
    let basket = Basket::new(Kind::Call, &[0.5, 0.25, 0.25], 100.0, 1.0).unwrap();
    assert_near(price(assets, &basket).unwrap().value, crate::CALL_PRICE, 0.0, ());
}

#[test]
fn value_at_risk_and_shortfall_match_the_reference() {
    for row in reference::rows("var_es") {
        let portfolio = Portfolio::new(
            BlackScholes::new(row.number("spot"), row.number("rate"), row.number("volatility"))
                .unwrap(),
        );
        let portfolio = match row.text("instrument").parse() {
            Ok(kind) => portfolio.options(
                row.number("quantity"),
                European::new(kind, row.number("strike"), row.number("expiry")).unwrap(),
            ),
            Err(_) => portfolio.shares(row.number("quantity")),
        };
        let loss = portfolio.loss(row.number("drift"), row.number("horizon")).unwrap();
        let risk = tail_risk(&loss, row.number("confidence"), 1 << 20, &mithra::auto()).unwrap();
        let (low, high) = risk.value_at_risk_interval;
        // The interval is 3.92 standard errors wide.
        assert!(
            (risk.value_at_risk - row.number("var")).abs() <= (high - low) * 4.0 / 3.92,
            "{risk:?} for {row:?}"
        );
        assert!(high - low < 0.02 * low && risk.warnings.is_empty());
        assert_near(risk.expected_shortfall, row.number("es"), 0.0, row);
    }
}

#[test]
fn bad_models_and_products_name_their_field() {
    let (call, variance) = (
        option(Kind::Call, 100.0),
        Variance { v0: 0.04, kappa: 1.0, theta: 0.04, xi: 0.5, rho: 0.0 },
    );
    let (heston, pair) = (
        Heston::new(100.0, 0.0, variance).unwrap(),
        MultiAsset::new(&[model(); 2], Correlation::new(&[1.0, 0.0, 0.0, 1.0]).unwrap()).unwrap(),
    );
    let long = Asian::arithmetic(call, 9000).unwrap();
    for (error, start) in [
        (Correlation::new(&[1.0, 1.5, 1.5, 1.0]).unwrap_err(), "correlation[0][1] is 1.5"),
        (Correlation::new(&[1.0, 0.5, 0.4, 1.0]).unwrap_err(), "correlation[1][0] is 0.4"),
        (
            Correlation::new(&[1.0, 0.9, -0.9, 0.9, 1.0, 0.9, -0.9, 0.9, 1.0]).unwrap_err(),
            "correlation is not positive",
        ),
        (
            Correlation::new(&[1.0, 1.0, 0.0, 1.0, 1.0, 0.5, 0.0, 0.5, 1.0]).unwrap_err(),
            "correlation is not positive",
        ),
        (BlackScholes::new(100.0, 0.0, -0.2).unwrap_err(), "volatility is -0.2"),
        (BlackScholes::new(100.0, 0.0, f64::NAN).unwrap_err(), "volatility is NaN"),
        (Heston::new(100.0, 0.0, Variance { rho: 1.5, ..variance }).unwrap_err(), "rho is 1.5"),
        (Asian::arithmetic(call, 0).unwrap_err(), "fixings is 0"),
        (
            price(heston, &European::new(Kind::Put, 1.0, 1e30).unwrap()).unwrap_err(),
            "the number of time steps is",
        ),
        (price(&pair, &call).unwrap_err(), "assets is 2"),
        (
            price(&pair, &Basket::new(Kind::Put, &[1.0], 1.0, 1.0).unwrap()).unwrap_err(),
            "weights is a list of 1",
        ),
        (
            Pricing::new(heston, &long).with_sequence(Sequence::Sobol).monte_carlo().unwrap_err(),
            "the bridge's number of steps is 18000",
        ),
        (Portfolio::new(model()).options(1.0, call).loss(0.0, 2.0).unwrap_err(), "horizon is 2"),
    ] {
        assert!(error.to_string().starts_with(start), "{error}");
    }
}

#[test]
fn singular_correlation_may_be_rounded_and_no_more() {
    // It is singular at √½.
    let third = |millionths: u32| {
        let x = f64::from(millionths) / 1e6;
        Correlation::new(&[1.0, 0.0, x, 0.0, 1.0, x, x, x, 1.0])
    };
    assert!([707_107, 707_110, 707_100].map(third).iter().all(Result::is_ok));
    assert!([707_117, 707_400, 709_000, 710_000].map(third).iter().all(Result::is_err));

    // Twenty assets on two factors, to four decimals.
    let entry = |n: u32| (f64::from(n / 20) - f64::from(n % 20)).cos();
    let matrix = Vec::from_iter((0..400).map(|n| (entry(n) * 1e4).round() / 1e4));
    let correlation = Correlation::new(&matrix).unwrap();
    let unit = |j| Vec::from_iter((0..20).map(|i| Var::from(f64::from(i == j))));
    let columns = Kernel::trace(|k| {
        (0..20).flat_map(|j| correlation.mix(k, "c", &unit(j))).collect::<Vec<_>>()
    });
    let columns = columns.unwrap().evaluate(0).unwrap();
    for n in 0..400 {
        let found: f64 = columns.chunks(20).map(|column| column[n / 20] * column[n % 20]).sum();
        assert!((found - entry(n as u32)).abs() < 5e-4, "{found} at {n}");
    }
}
