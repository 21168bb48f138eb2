//! Greeks, against differences of closed forms that are written here with libm.

use mithra::finance::*;
use mithra::monte_carlo::{Correlation, Estimate};

use crate::{assert_near, cdf, option, reference};

/// The spot, volatility, expiry and rate.
pub type Point = [f64; 4];

const AT: Point = [100.0, 0.2, 1.0, 0.05];
pub const DIVIDEND: f64 = 0.01;
pub const NAMES: [&str; 5] = ["delta", "gamma", "vega", "theta", "rho"];

pub fn model() -> BlackScholes {
    BlackScholes::new(AT[0], AT[3], AT[1]).unwrap().with_dividend(DIVIDEND).unwrap()
}

/// Heston's model in the limit where it is the same, but is still simulated step by step.
pub fn heston() -> Heston {
    let variance = Variance { v0: AT[1] * AT[1], kappa: 0.0, theta: 0.0, xi: 0.0, rho: 0.0 };
    Heston::new(AT[0], AT[3], variance)
        .unwrap()
        .with_dividend(DIVIDEND)
        .unwrap()
        .with_steps_a_year(4)
        .unwrap()
}

pub fn greeks(model: impl Into<Model>, product: &dyn Product) -> Estimate {
    Pricing::new(model, product).with_greeks().run(1 << 20, &mithra::auto()).unwrap()
}

#[track_caller]
pub fn assert_greeks(estimate: &Estimate, price: impl Fn(Point) -> f64) {
    let moved = |i: usize, by: f64| {
        price(std::array::from_fn(|j| AT[j] * if i == j { 1.0 + by } else { 1.0 }))
    };
    let slope = |i| (moved(i, 1e-4) - moved(i, -1e-4)) / (2e-4 * AT[i]);
    let gamma = (moved(0, 1e-4) - 2.0 * price(AT) + moved(0, -1e-4)) / (1e-4 * AT[0]).powi(2);
    assert_near(estimate.value, price(AT), 1e-12, estimate);
    for (name, truth) in NAMES.into_iter().zip([slope(0), gamma, slope(1), -slope(2), slope(3)]) {
        // The slack is for the differences' own error.
        assert_near(
            estimate.sensitivity(name).unwrap(),
            truth,
            1e-6 * truth.abs() + 1e-9,
            (name, estimate),
        );
    }
}

/// Today's values of the asset and of 1, each paid if the price ends between `low` and `high`.
pub fn between([spot, vol, years, rate]: Point, low: f64, high: f64) -> (f64, f64) {
    let spread = vol * years.sqrt();
    let above = |level: f64, sign: f64| {
        cdf(((spot / level).ln() + (rate - DIVIDEND) * years) / spread + sign * spread / 2.0)
    };
    let chance = |sign| (above(low, sign) - above(high, sign)).max(0.0);
    (spot * (-DIVIDEND * years).exp() * chance(1.0), (-rate * years).exp() * chance(-1.0))
}

/// An option struck at 100 that pays only between `low` and `high`.
fn windowed(kind: Kind, at: Point, (low, high): (f64, f64)) -> f64 {
    let (sign, (asset, cash)) = match kind {
        Kind::Call => (1.0, between(at, low.max(100.0), high)),
        Kind::Put => (-1.0, between(at, low, high.min(100.0))),
    };
    sign * (asset - 100.0 * cash)
}

const EVERYWHERE: (f64, f64) = (0.0, f64::INFINITY);

/// Each barrier, with its level, the prices that are safe from it, and whether it knocks in.
fn barriers() -> impl Iterator<Item = (Kind, BarrierType, f64, (f64, f64), bool)> {
    use BarrierType::*;
    let (down, up) = ((90.0, f64::INFINITY), (0.0, 130.0));
    let all = [
        (DownIn, 90.0, down, true),
        (DownOut, 90.0, down, false),
        (UpIn, 130.0, up, true),
        (UpOut, 130.0, up, false),
    ];
    [Kind::Call, Kind::Put].into_iter().flat_map(move |kind| {
        all.map(|(barrier, level, safe, knocks_in)| (kind, barrier, level, safe, knocks_in))
    })
}

#[test]
fn european_greeks_match_the_reference() {
    for row in reference::rows("european") {
        let (model, option) = crate::trade(&row);
        let estimate = greeks(model, &option);
        let blank = NAMES.into_iter().filter(|&name| row.text(name).is_empty());
        assert!(
            estimate.missing.iter().map(|(label, _)| label).eq(blank),
            "{estimate} for {row:?}"
        );
        for name in NAMES
            .into_iter()
            .filter(|&name| estimate.warnings.is_empty() && !row.text(name).is_empty())
        {
            // A Greek that rests on paths too rare to be sampled is itself tiny.
            let slack = 1e-6 * row.number("strike").max(row.number(name).abs());
            assert_near(estimate.sensitivity(name).unwrap(), row.number(name), slack, (name, &row));
        }
    }
}

#[test]
fn digital_greeks_match_the_closed_form() {
    for (kind, (low, high)) in [(Kind::Call, (105.0, f64::INFINITY)), (Kind::Put, (0.0, 105.0))] {
        let (digital, price) = (Digital(option(kind, 105.0)), |at| between(at, low, high).1);
        assert_greeks(&greeks(model(), &digital), price);
        assert_greeks(&greeks(heston(), &digital), price);
        assert_near(
            Pricing::new(model(), &digital).run(1 << 20, &mithra::auto()).unwrap().value,
            price(AT),
            0.0,
            kind,
        );
    }
}

#[test]
fn users_own_jump_is_bumped_and_not_differentiated() {
    let digital = Payoff::new(1.0, |market| {
        let end = market.at_expiry();
        end.price().gt(105.0).select(end.discount(), 0.0)
    });
    assert_greeks(&greeks(model(), &digital), |at| between(at, 105.0, f64::INFINITY).1);
}

#[test]
fn continuous_barrier_greeks_match_the_method_of_images() {
    for (kind, barrier, level, safe, knocks_in) in barriers() {
        let price = |at @ [spot, vol, years, rate]: Point| {
            let image = windowed(kind, [level * level / spot, vol, years, rate], safe);
            let out = windowed(kind, at, safe)
                - (level / spot).powf(2.0 * (rate - DIVIDEND) / (vol * vol) - 1.0) * image;
            if knocks_in { windowed(kind, at, EVERYWHERE) - out } else { out }
        };
        let product = Barrier::continuous(option(kind, 100.0), barrier, level).unwrap();
        assert_greeks(&greeks(model(), &product), price);
        assert_greeks(&greeks(heston(), &product), price);
    }
}

#[test]
fn discrete_barrier_greeks_match_a_quadrature_over_the_first_of_two_dates() {
    for (kind, barrier, level, safe, knocks_in) in barriers() {
        let price = |at @ [spot, vol, years, rate]: Point| {
            let (half, spread) = (years / 2.0, vol * (years / 2.0).sqrt());
            let centre = spot.ln() + (rate - DIVIDEND - vol * vol / 2.0) * half;
            let (low, high) = (safe.0.max(20.0).ln(), safe.1.min(500.0).ln());
            let step = (high - low) / 40_000.0;
            let slice = |i: u32| {
                let log = low + step * (f64::from(i) + 0.5);
                (-((log - centre) / spread).powi(2) / 2.0).exp()
                    * windowed(kind, [log.exp(), vol, half, rate], safe)
            };
            let out = (0..40_000).map(slice).sum::<f64>() * step * (-rate * half).exp()
                / (spread * std::f64::consts::TAU.sqrt());
            if knocks_in { windowed(kind, at, EVERYWHERE) - out } else { out }
        };
        assert_greeks(
            &greeks(model(), &Barrier::discrete(option(kind, 100.0), barrier, level, 2).unwrap()),
            price,
        );
    }
}

#[test]
fn asian_greeks_match_the_geometric_closed_form_and_do_not_change_with_the_control() {
    let price = |[spot, vol, years, rate]: Point| {
        let times = Vec::from_iter((1..=12).map(|i| years * f64::from(i) / 12.0));
        let mean =
            spot.ln() + (rate - DIVIDEND - vol * vol / 2.0) * times.iter().sum::<f64>() / 12.0;
        let variance = vol
            * vol
            * times.iter().flat_map(|&s| times.iter().map(move |&t| s.min(t))).sum::<f64>()
            / 144.0;
        let lower = (mean - 100_f64.ln()) / variance.sqrt();
        (-rate * years).exp()
            * ((mean + variance / 2.0).exp() * cdf(lower + variance.sqrt()) - 100.0 * cdf(lower))
    };
    assert_greeks(
        &greeks(model(), &Asian::geometric(option(Kind::Call, 100.0), 12).unwrap()),
        price,
    );

    let asian = Asian::arithmetic(option(Kind::Call, 100.0), 12).unwrap();
    let plain = Pricing::new(model(), &asian)
        .with_greeks()
        .with_variance_reduction(false)
        .with_seed(1)
        .run(1 << 20, &mithra::auto())
        .unwrap();
    for (name, controlled) in greeks(model(), &asian).sensitivities {
        assert_near(
            plain.sensitivity(&name).unwrap(),
            controlled.mean,
            4.0 * controlled.stderr.unwrap(),
            name,
        );
    }
}

#[test]
fn american_greeks_match_a_binomial_tree() {
    // Ten exercise dates, 400 steps apart. Wide differences smooth out the tree's own steps.
    let tree = |[spot, vol, years, rate]: Point| {
        let (dt, up) = (years / 4000.0, vol * (years / 4000.0).sqrt());
        let chance = (((rate - DIVIDEND) * dt).exp() - (-up).exp()) / (2.0 * up.sinh());
        let payoff = |step: usize, i: usize| {
            (100.0 - spot * (up * (2.0 * i as f64 - step as f64)).exp()).max(0.0)
        };
        let mut values = Vec::from_iter((0..=4000).map(|i| payoff(4000, i)));
        for step in (0..4000).rev() {
            for i in 0..=step {
                values[i] =
                    (-rate * dt).exp() * (chance * values[i + 1] + (1.0 - chance) * values[i]);
                if step % 400 == 0 && step > 0 {
                    values[i] = values[i].max(payoff(step, i));
                }
            }
        }
        values[0]
    };
    let moved = |i: usize, by: f64| {
        tree(std::array::from_fn(|j| AT[j] * if i == j { 1.0 + by } else { 1.0 }))
    };
    let slope = |i| (moved(i, 0.02) - moved(i, -0.02)) / (0.04 * AT[i]);
    let truths = [
        slope(0),
        (moved(0, 0.025) - 2.0 * tree(AT) + moved(0, -0.025)) / 6.25,
        slope(1),
        -slope(2),
        slope(3),
    ];

    let estimate = greeks(
        model(),
        &American::fit(option(Kind::Put, 100.0), 10, model(), 0, &mithra::auto()).unwrap(),
    );
    for (name, truth) in NAMES.into_iter().zip(truths) {
        assert_near(estimate.sensitivity(name).unwrap(), truth, 0.01 * truth.abs(), name);
    }
}

#[test]
fn each_asset_has_its_own_greeks() {
    // With no strike this is Margrabe's exchange option, whose volatility is √0.07.
    let assets = [
        BlackScholes::new(110.0, 0.03, 0.3).unwrap(),
        BlackScholes::new(100.0, 0.03, 0.2).unwrap(),
    ];
    let pair = MultiAsset::new(&assets, Correlation::new(&[1.0, 0.5, 0.5, 1.0]).unwrap()).unwrap();
    let estimate = greeks(pair, &Basket::new(Kind::Call, &[1.0, -1.0], 0.0, 1.0).unwrap());
    let spread = 0.07_f64.sqrt();
    let upper = 1.1_f64.ln() / spread + spread / 2.0;
    let vega = 110.0 * (-upper * upper / 2.0).exp() / std::f64::consts::TAU.sqrt();
    for (name, truth) in [
        ("delta[0]", cdf(upper)),
        ("delta[1]", -cdf(upper - spread)),
        ("gamma[1]", vega / (1e4 * spread)),
        ("vega[0]", vega * 0.2 / spread),
        ("vega[1]", vega * 0.05 / spread),
        ("rho", 0.0),
    ] {
        assert_near(estimate.sensitivity(name).unwrap(), truth, 1e-12, name);
    }
}

/// Two assets that are alike, but for the second's spot.
fn twins(spot: f64, correlation: f64) -> MultiAsset {
    let assets = [100.0, spot].map(|spot| BlackScholes::new(spot, 0.05, 0.2).unwrap());
    MultiAsset::new(&assets, Correlation::new(&[1.0, correlation, correlation, 1.0]).unwrap())
        .unwrap()
}

#[test]
fn bumps_follow_a_price_that_bends_far_faster_than_its_assets() {
    let exchange = Basket::new(Kind::Call, &[1.0, -1.0], 0.0, 1.0).unwrap();
    let first_wins = Payoff::new(1.0, |market| {
        let prices = market.at_expiry().prices();
        prices[0].gt(prices[1]).into()
    });
    for (spot, correlation) in
        [(100.0, 0.999), (100.0, 0.9999), (100.3, 0.9999), (100.0, 1.0 - 1e-9)]
    {
        // Margrabe's closed form, and the density of the ratio of the prices.
        let spread = 0.2 * f64::sqrt(2.0 - 2.0 * correlation);
        let centre = f64::ln(100.0 / spot) / spread;
        let density =
            |z: f64| (-z * z / 2.0).exp() / std::f64::consts::TAU.sqrt() / (100.0 * spread);
        for (product, name, truth) in [
            (&exchange as &dyn Product, "gamma[0]", density(centre + spread / 2.0)),
            (&first_wins, "delta[0]", density(centre)),
        ] {
            let found = greeks(twins(spot, correlation), product).sensitivity(name).unwrap();
            assert!((found.mean / truth - 1.0).abs() < 0.02, "{name} is {found} for {truth}");
        }
    }
    assert_eq!(greeks(twins(100.0, 1.0), &exchange).missing.len(), 8);
}

#[test]
fn greeks_are_missing_on_a_kink_and_exact_just_beside_it() {
    for (volatility, years) in [(0.2, 0.0), (0.0, 1.0)] {
        let (call, discount) =
            (European::new(Kind::Call, 100.0, years).unwrap(), f64::exp(-0.03 * years));
        let own = Payoff::new(years, |market| {
            let end = market.at_expiry();
            end.price().gt(100.0).select(end.discount() * (end.price() - 100.0), 0.0)
        });
        let asian = Asian::arithmetic(call, 3).unwrap();
        for (product, slope) in [
            (&call as &dyn Product, discount),
            (&asian, discount),
            (&own, discount),
            (&Digital(call), 0.0),
        ] {
            let [on, below, above] = [100.0, 99.9999, 100.0001].map(|spot| {
                let model = BlackScholes::new(spot, 0.03, volatility).unwrap().with_dividend(0.03);
                Pricing::new(model.unwrap(), product)
                    .with_greeks()
                    .run(10, &mithra::Serial)
                    .unwrap()
            });
            assert!(
                on.sensitivities.is_empty() && on.to_string().contains("gamma: missing, as"),
                "{on}"
            );
            for (estimate, delta) in [(below, 0.0), (above, slope)] {
                assert_near(estimate.sensitivity("delta").unwrap(), delta, 1e-8, &estimate);
                assert_near(estimate.sensitivity("gamma").unwrap(), 0.0, 1e-4, &estimate);
            }
        }
    }
}
