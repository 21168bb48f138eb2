//! A user's model, local volatility, jumps and Hull-White.

use mithra::Var;
use mithra::data::Grid;
use mithra::finance::*;
use mithra::monte_carlo::{Correlation, Goal};

use crate::*;

/// The price plus 100 is lognormal, at half the volatility. It is stepped as any other local volatility.
#[derive(Debug)]
struct Displaced;

impl Dynamics for Displaced {
    fn volatility(&self) -> f64 {
        0.2
    }

    fn steps(&self, years: f64) -> u64 {
        (32.0 * years).ceil() as u64
    }

    fn step(&self, step: &Step<'_>, _: &mut [Var]) -> Move {
        step.lognormal(0.5 * step.param("volatility", 0.2) * (1.0 + 100.0 / step.price()))
    }
}

fn displaced() -> Model {
    Model::new(Forward::new(100.0, 0.0).unwrap(), Displaced)
}

#[test]
fn own_model_has_every_product_with_its_risks() {
    let call = option(Kind::Call, 100.0, 1.0);
    let vanilla = |spot: f64, variance: f64| black(1.0, spot, 200.0, variance);
    let watched_twice = |spot: f64, variance: f64| {
        let half = 0.5 * variance;
        mean_above(((190.0 / spot).ln() + 0.5 * half) / half.sqrt(), |z| {
            vanilla(spot * (half.sqrt() * z - 0.5 * half).exp(), half)
        })
    };
    type Formula<'a> = &'a dyn Fn(f64, f64) -> f64;
    let cases: [(&dyn Product, Formula<'_>); 5] = [
        (&call, &vanilla),
        (&Bermudan::new(call, 3).unwrap(), &vanilla),
        (&Digital(call), &|spot, variance| {
            cdf(((spot / 200.0).ln() - 0.5 * variance) / variance.sqrt())
        }),
        (&Barrier::discrete(call, BarrierType::DownOut, 90.0, 2).unwrap(), &watched_twice),
        (&Barrier::continuous(call, BarrierType::DownOut, 90.0).unwrap(), &|spot, variance| {
            vanilla(spot, variance) - spot / 190.0 * vanilla(190.0 * 190.0 / spot, variance)
        }),
    ];
    for (i, (product, truth)) in cases.into_iter().enumerate() {
        let pricing =
            Pricing::new(displaced(), product).with_sequence(SEQUENCES[i % 2]).with_risks();
        let found = pricing.run(1 << 15, &mithra::auto()).unwrap();
        // The slack is the bias that a model owns up to by default.
        assert_near(found.value, truth(200.0, 0.01), 0.1 / 32.0 * found.stddev.unwrap(), i);
        let delta = (truth(200.01, 0.01) - truth(199.99, 0.01)) / 0.02;
        assert_near(found.sensitivity("delta").unwrap(), delta, 0.01 * delta, i);
        let vega = (truth(200.0, 0.1001 * 0.1001) - truth(200.0, 0.0999 * 0.0999)) / 4e-4;
        assert_near(found.gradient_by("volatility").unwrap()[0], vega, 0.02 * vega.abs(), i);
    }
}

#[test]
fn tolerance_refines_a_users_steps() {
    let call = option(Kind::Call, 100.0, 0.25);
    let pricing = Pricing::new(displaced(), &call).with_sequence(Sequence::Sobol);
    assert_refused(
        pricing.monte_carlo().unwrap().run(Goal::absolute(0.02), &mithra::auto()),
        "the method's bias",
    );
    let found = pricing.run(Goal::absolute(0.02), &mithra::auto()).unwrap();
    assert!((found.value.mean - black(1.0, 200.0, 200.0, 0.0025)).abs() < 0.02, "{found}");
}

#[test]
fn own_model_that_breaks_the_rules_is_refused() {
    #[derive(Debug)]
    struct Greedy;
    impl Dynamics for Greedy {
        fn volatility(&self) -> f64 {
            0.2
        }
        fn step(&self, step: &Step<'_>, _: &mut [Var]) -> Move {
            step.correlated(0.2.into(), 0.5.into(), step.normal(0))
        }
    }
    let greedy = Model::new(Forward::new(1.0, 0.0).unwrap(), Greedy);
    assert_refused(
        Pricing::new(greedy, &option(Kind::Call, 1.0, 1.0)).monte_carlo(),
        "which `Dynamics::factors` gives",
    );
    let heston =
        Heston::new(100.0, 0.0, Variance { v0: 0.04, kappa: 1.0, theta: 0.04, xi: 0.3, rho: 0.0 })
            .unwrap();
    let pair = Model::correlated(
        &[displaced(), heston.into()],
        Correlation::new(&[1.0, 0.0, 0.0, 1.0]).unwrap(),
    );
    assert_refused(pair, "assets[1] is driven by more than its shock");
}

#[test]
fn local_volatility_has_the_reference_prices_and_vegas() {
    let grid =
        |name| Grid::read(format!("{}/reference/{name}.csv", env!("CARGO_MANIFEST_DIR"))).unwrap();
    let (nodes, vegas) = (grid("local_vol_surface"), grid("local_vol_vegas").values);
    let surface = LocalVolatility::new(&nodes.rows, &nodes.columns, &nodes.values).unwrap();
    let surface = surface.with_steps_a_year(52).unwrap().with_extrapolation(Extrapolation::Flat);
    for (i, row) in reference::rows("local_vol").into_iter().enumerate() {
        let model = Model::new(Forward::new(row.number("spot"), 0.0).unwrap(), surface.clone());
        let option =
            option(row.text("kind").parse().unwrap(), row.number("strike"), row.number("expiry"));
        let found = Pricing::new(model, &option)
            .with_risks()
            .with_greeks()
            .run(1 << 15, &mithra::auto())
            .unwrap();
        for (name, greek) in [
            ("price", Some(found.value)),
            ("delta", found.sensitivity("delta")),
            ("total_vega", found.sensitivity("vega")),
        ] {
            assert_near(greek.unwrap(), row.number(name), row.number("error"), (name, &row));
        }
        // Of the nodes that many paths reach, one in 2,700 is over four errors off by chance.
        let reached = found
            .gradient_by("volatility")
            .unwrap()
            .iter()
            .zip(&vegas)
            .filter(|(_, vega)| i == 0 && vega.abs() > 0.05);
        let far = reached
            .filter(|(found, vega)| (found.mean - *vega).abs() > 4.0 * found.stderr.unwrap());
        assert!(far.count() <= 2);
    }
}

#[test]
fn jumps_have_the_slopes_of_mertons_series_however_many_come() {
    for (intensity, mean, stddev) in [(1.0, -0.1, 0.15), (400.0, 0.001, 0.01)] {
        let truth = |spot: f64, mean: f64| {
            let (mut chance, gain) = (f64::exp(-intensity), mean + 0.5 * stddev * stddev);
            let term = |n: f64| {
                let asset = spot * (n * gain - intensity * gain.exp_m1()).exp();
                chance *= if n > 0.0 { intensity / n } else { 1.0 };
                chance * black(-1.0, asset, 100.0, 0.01 + n * stddev * stddev)
            };
            (0..700).map(f64::from).map(term).sum::<f64>()
        };
        let merton =
            Merton::new(VolatilityCurve::flat(0.1).unwrap(), Jumps { intensity, mean, stddev })
                .unwrap();
        let (model, put) =
            (Model::new(Forward::new(100.0, 0.0).unwrap(), merton), option(Kind::Put, 100.0, 1.0));
        let found = Pricing::new(model, &put).with_risks().run(1 << 16, &mithra::auto()).unwrap();
        assert_near(found.value, truth(100.0, mean), 0.0, intensity);
        assert_near(
            found.sensitivity("delta").unwrap(),
            (truth(100.01, mean) - truth(99.99, mean)) / 0.02,
            1e-6,
            intensity,
        );
        assert_near(
            found.gradient_by("jump_mean").unwrap()[0],
            (truth(100.0, mean + 1e-6) - truth(100.0, mean - 1e-6)) / 2e-6,
            1e-5,
            intensity,
        );
        assert!(found.missing.iter().map(|missing| &missing.0).eq(["intensity"]));
    }
}

#[test]
fn hull_white_prices_a_caplet_and_a_swap_on_a_curve() {
    for a in [0.0, 0.3] {
        let truth = |[r0, r1, sigma]: [f64; 3]| {
            let decayed = |speed: f64, years: f64| {
                if speed > 0.0 { -(-speed * years).exp_m1() / speed } else { years }
            };
            let variance = (sigma * decayed(a, 1.0)).powi(2) * decayed(2.0 * a, 2.0);
            100.0 * black(-1.0, 1.04 * (-3.0 * r1).exp(), (-0.5 * (r0 + 3.0 * r1)).exp(), variance)
        };
        let (at, model) = (
            [0.01, 0.03, 0.02],
            HullWhite::new(a, 0.02)
                .unwrap()
                .on(ZeroCurve::new(&[1.0, 3.0], &[0.01, 0.03]).unwrap()),
        );
        let caplet =
            Swaption::european(Swap::new(Side::Payer, 100.0, 0.04, schedule(&[2.0, 3.0])).unwrap());
        let found = run(Pricing::new(&model, &caplet).with_risks());
        assert_near(found.value, truth(at), 0.0, a);
        for (i, risk) in ["rate", "volatility"]
            .map(|name| found.gradient_by(name).unwrap())
            .concat()
            .into_iter()
            .enumerate()
        {
            let moved =
                |by: f64| truth(std::array::from_fn(|j| at[j] + if i == j { by } else { 0.0 }));
            assert_near(risk, (moved(1e-6) - moved(-1e-6)) / 2e-6, 1e-5, (a, i));
        }
        // Money that is rolled over in the bank gives back the curve.
        let rolled = Payoff::new(3.0, |market| {
            market.walk(schedule(&[0.1, 1.7, 3.0]), (), |(), _| ()).1.discount()
        });
        assert_near(price(&model, &rolled), f64::exp(-0.09), 0.0, a);

        let dates = schedule(&[-1.5, -0.5, 1.0, 3.0]).with_past_fixings(&[0.025]).unwrap();
        let swap = price(&model, &Swap::new(Side::Receiver, 100.0, 0.02, dates).unwrap());
        let (near, far) = (f64::exp(-0.01), f64::exp(-0.09));
        assert_near(swap, -100.0 * (0.005 * 1.5 * near + near - 1.04 * far), 1e-12, a);
    }
}
