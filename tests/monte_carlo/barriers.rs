//! Rebates. An option that is struck at 0 and is a put pays nothing else.

use mithra::finance::*;
use mithra::prelude::*;

use crate::greeks::{DIVIDEND, Point, assert_greeks, between, greeks, heston, model};
use crate::{assert_near, cdf, option};

/// Each type, with its level and whether it knocks in.
const BARRIERS: [(BarrierType, f64, bool); 4] = [
    (BarrierType::DownIn, 90.0, true),
    (BarrierType::DownOut, 90.0, false),
    (BarrierType::UpIn, 130.0, true),
    (BarrierType::UpOut, 130.0, false),
];

fn rebated(barrier: mithra::Result<Barrier>) -> Barrier {
    barrier.unwrap().with_rebate(3.0).unwrap()
}

/// The chance of a touch by `years`, by reflection.
fn touched([spot, vol, _, rate]: Point, level: f64, years: f64) -> f64 {
    let (log, drift) = ((level / spot).ln(), rate - DIVIDEND - vol * vol / 2.0);
    let beyond = |drift: f64| cdf(log.signum() * (drift * years - log) / (vol * years.sqrt()));
    beyond(drift) + (2.0 * drift * log / (vol * vol)).exp() * beyond(-drift)
}

/// Today's value of 3 paid at the touch, or else at expiry if there is none.
fn continuous(at @ [_, _, years, rate]: Point, level: f64, knocks_in: bool) -> f64 {
    if knocks_in {
        return 3.0 * (-rate * years).exp() * (1.0 - touched(at, level, years));
    }
    let dt = years / 4000.0;
    let slice = |i: u32| {
        let [start, end] = [i, i + 1].map(|i| touched(at, level, dt * f64::from(i)));
        (-rate * dt * (f64::from(i) + 0.5)).exp() * (end - start)
    };
    3.0 * (0..4000).map(slice).sum::<f64>()
}

#[test]
fn continuous_rebate_and_its_greeks_match_the_law_of_the_first_touch() {
    for (kind, level, knocks_in) in BARRIERS {
        let barrier = rebated(Barrier::continuous(option(Kind::Put, 0.0), kind, level));
        assert_greeks(&greeks(model(), &barrier), |at| continuous(at, level, knocks_in));
        assert_greeks(&greeks(heston(), &barrier), |at| continuous(at, level, knocks_in));
    }
}

#[test]
fn rebate_is_paid_at_the_touch_at_any_rate_and_in_singles() {
    // At the first of these, the usual closed form takes the root of a negative number.
    for at @ [spot, vol, years, rate] in
        [[100.0, 0.1, 20.0, -0.005], [100.0, 0.3, 10.0, 0.3], [100.0, 0.02, 8.0, 0.1]]
    {
        let model = BlackScholes::new(spot, rate, vol).unwrap().with_dividend(DIVIDEND).unwrap();
        let nothing = European::new(Kind::Put, 0.0, years).unwrap();
        let barrier = rebated(Barrier::continuous(nothing, BarrierType::UpOut, 101.0));
        for precision in [Precision::F64, Precision::F32] {
            let pricing = Pricing::new(model, &barrier).with_precision(precision);
            let found = pricing.run(1 << 18, &mithra::auto()).unwrap().value;
            assert_near(found, continuous(at, 101.0, false), 2e-4, at);
        }
    }
}

#[test]
fn discrete_rebate_and_its_greeks_match_a_quadrature_over_two_dates() {
    for (kind, level, knocks_in) in BARRIERS {
        let (low, high) = if level < 100.0 { (level, f64::INFINITY) } else { (0.0, level) };
        let price = |[spot, vol, years, rate]: Point| {
            let (half, spread) = (years / 2.0, vol * (years / 2.0).sqrt());
            let (safe, discount) =
                (|spot| between([spot, vol, half, rate], low, high).1, (-rate * half).exp());
            let centre = spot.ln() + (rate - DIVIDEND - vol * vol / 2.0) * half;
            let (from, to) = (low.max(20.0).ln(), high.min(500.0).ln());
            let step = (to - from) / 40_000.0;
            let slice = |i: u32| {
                let log = from + step * (f64::from(i) + 0.5);
                (-((log - centre) / spread).powi(2) / 2.0).exp() * safe(log.exp())
            };
            let never = (0..40_000).map(slice).sum::<f64>() * step * discount
                / (spread * std::f64::consts::TAU.sqrt());
            3.0 * if knocks_in {
                never
            } else {
                (discount - safe(spot)) + (discount * safe(spot) - never)
            }
        };
        let barrier = rebated(Barrier::discrete(option(Kind::Put, 0.0), kind, level, 2));
        assert_greeks(&greeks(model(), &barrier), price);
        let counted = Pricing::new(model(), &barrier).run(1 << 20, &mithra::auto()).unwrap();
        assert_near(counted.value, price([100.0, 0.2, 1.0, 0.05]), 0.0, kind);
    }
}

#[test]
fn rebate_with_a_touch_that_is_certain() {
    let price = |volatility, kind, level| {
        let barrier = rebated(Barrier::continuous(option(Kind::Put, 0.0), kind, level));
        let model = BlackScholes::new(100.0, 0.05, volatility).unwrap();
        Pricing::new(model, &barrier).run(100, &Serial).unwrap().value
    };
    assert_near(price(0.2, BarrierType::DownOut, 100.0), 3.0, 0.0, "today");
    assert_near(price(0.2, BarrierType::DownIn, 105.0), 0.0, 0.0, "today");
    // The price gets there when money has grown by 2%.
    assert_near(price(0.0, BarrierType::UpOut, 102.0), 3.0 / 1.02, 1e-12, "later");

    let barrier = Barrier::continuous(option(Kind::Put, 0.0), BarrierType::UpOut, 102.0).unwrap();
    assert!(barrier.with_rebate(-1.0).unwrap_err().to_string().starts_with("rebate is -1"));
}
