//! Every risk, against differences of prices that are found here by quadrature.

use mithra::finance::*;

use crate::*;

/// The spot, two rates, two volatilities, two cash dividends, a proportional one and the yield.
type Point = [f64; 9];

const AT: Point = [100.0, 0.02, 0.05, 0.3, 0.22, 4.0, 3.0, 0.02, 0.01];
const PILLARS: [f64; 2] = [0.25, 2.0];
/// A cash dividend comes at each, and the proportional one at the first.
const DATES: [f64; 2] = [0.5, 1.0];

fn model([spot, r0, r1, v0, v1, d0, d1, share, dividend]: Point) -> Model {
    let forward = Forward::on(spot, ZeroCurve::new(&PILLARS, &[r0, r1]).unwrap())
        .and_then(|forward| forward.with_dividend(dividend))
        .and_then(|forward| forward.with_cash_dividends(&DATES, &[d0, d1]))
        .and_then(|forward| forward.with_proportional_dividends(&DATES[..1], &[share]));
    Model::new(forward.unwrap(), Lognormal(VolatilityCurve::new(&PILLARS, &[v0, v1]).unwrap()))
}

/// What a path is at its first date, and how it goes on.
struct Middle {
    price: f64,
    /// Today's values of 1 then and at the end, and of the asset at the end before its dividend.
    discounts: [f64; 2],
    asset: f64,
    variance: f64,
    dividend: f64,
}

impl Middle {
    fn call(&self, strike: f64) -> f64 {
        black(1.0, self.asset, self.discounts[1] * (strike + self.dividend), self.variance)
    }

    fn digital(&self, strike: f64) -> f64 {
        let cash = self.discounts[1] * (strike + self.dividend);
        self.discounts[1]
            * cdf(
                ((self.asset.max(1e-300) / cash).ln() - 0.5 * self.variance) / self.variance.sqrt()
            )
    }
}

/// The mean of `value` over the paths that are above `floor` at the first date.
fn mean(
    [spot, r0, r1, v0, v1, d0, d1, share, dividend]: Point,
    floor: f64,
    value: impl Fn(&Middle) -> f64,
) -> f64 {
    let integral =
        |[a, b]: [f64; 2], time: f64| 0.25 * a + (2.0 * b - 0.25 * a) * (time - 0.25) / 1.75;
    let (discounts, [first, whole]) = (
        DATES.map(|t| (-integral([r0, r1], t)).exp()),
        DATES.map(|t| integral([v0 * v0, v1 * v1], t)),
    );
    let median = (1.0 - share) * spot * (-0.5 * dividend - 0.5 * first).exp() / discounts[0];
    mean_above(((floor + d0) / median).ln() / first.sqrt(), |z| {
        let price = median * (first.sqrt() * z).exp() - d0;
        value(&Middle {
            price,
            discounts,
            asset: price * discounts[0] * (-0.5 * dividend).exp(),
            variance: whole - first,
            dividend: d1,
        })
    })
}

#[track_caller]
fn assert_risks(product: &dyn Product, truth: impl Fn(Point) -> f64) {
    let moved = |i: usize, by: f64| {
        truth(std::array::from_fn(|j| AT[j] * if i == j { 1.0 + by } else { 1.0 }))
    };
    let slopes: Point =
        std::array::from_fn(|i| (moved(i, 1e-3) - moved(i, -1e-3)) / (2e-3 * AT[i]));
    let gamma = (moved(0, 1e-3) - 2.0 * truth(AT) + moved(0, -1e-3)) / 0.01;
    for sequence in SEQUENCES {
        let found = run(Pricing::new(model(AT), product)
            .with_sequence(sequence)
            .with_risks()
            .with_greeks());
        assert_near(found.value, truth(AT), 1e-7, &found);
        let risks = ["rate", "volatility", "dividends", "proportional_dividends", "dividend"]
            .map(|name| found.gradient_by(name).unwrap());
        let greeks = ["delta", "gamma", "vega", "rho"].map(|name| found.sensitivity(name).unwrap());
        let truths =
            [&slopes[1..], &[slopes[0], gamma, slopes[3] + slopes[4], slopes[1] + slopes[2]]]
                .concat();
        assert_eq!(risks.concat().len() + greeks.len(), truths.len());
        // The slack is for the differences' own error.
        for (i, (risk, truth)) in risks.concat().into_iter().chain(greeks).zip(truths).enumerate() {
            assert_near(risk, truth, 1e-4 * truth.abs() + 1e-7, (i, sequence));
        }
    }
}

fn call() -> European {
    option(Kind::Call, 95.0, 1.0)
}

#[test]
fn european_has_a_risk_by_each_pillar_and_dividend() {
    assert_risks(&call(), |at| mean(at, 0.0, |middle| middle.call(95.0)));
}

#[test]
fn digital_on_a_dividends_day_has_them() {
    assert_risks(&Digital(call()), |at| mean(at, 0.0, |middle| middle.digital(95.0)));
}

#[test]
fn seasoned_asian_has_them_through_its_control() {
    let asian =
        Asian::arithmetic(call(), schedule(&DATES).with_past_fixings(&[90.0]).unwrap()).unwrap();
    // The first price is above 195 on a few paths, and the last is then sure to count in full.
    assert_risks(&asian, |at| mean(at, 0.0, |middle| middle.call(195.0 - middle.price) / 3.0));
}

fn knock_out(at: Point) -> f64 {
    let (survivor, rebate) = (|middle: &Middle| middle.call(95.0), 2.0);
    let touched =
        |middle: &Middle| middle.discounts[1] - middle.digital(85.0) - middle.discounts[0];
    mean(at, 85.0, |middle| survivor(middle) + rebate * touched(middle))
        + mean(at, 0.0, |middle| rebate * middle.discounts[0])
}

#[test]
fn barriers_that_are_watched_on_dividend_days_have_them() {
    let barrier = |kind| Barrier::discrete(call(), kind, 85.0, schedule(&DATES)).unwrap();
    assert_risks(&barrier(BarrierType::DownOut).with_rebate(2.0).unwrap(), knock_out);
    assert_risks(&barrier(BarrierType::DownIn), |at| {
        mean(at, 0.0, |middle| middle.call(95.0)) - mean(at, 85.0, |middle| middle.call(95.0))
    });
}

#[test]
fn own_payoff_has_them_through_the_barriers_smoothing() {
    let note = Payoff::new(1.0, |market| {
        let path = market.walk_above(85.0, schedule(&DATES), (), |(), _, _| ());
        path.alive * path.end.discount() * (3.0 + 10.0 * market.chance_above(&path.end, 110.0))
    });
    assert_risks(&note, |at| {
        mean(at, 85.0, |middle| 3.0 * middle.digital(85.0) + 10.0 * middle.digital(110.0))
    });
}

#[test]
fn payoff_that_jumps_has_its_risks_missing_and_its_delta_bumped() {
    let jump = Payoff::new(1.0, |market| {
        let end = market.at_expiry();
        end.price().gt(95.0).select(end.discount(), 0.0)
    });
    let found = run(Pricing::new(model(AT), &jump).with_risks());
    assert!(found.gradient.is_empty() && found.missing.len() == 5, "{found}");
    assert!(found.missing.iter().all(|(_, why)| why.contains("risks.rs")), "{found}");
    let truth = |spot: f64| {
        mean(std::array::from_fn(|i| if i == 0 { spot } else { AT[i] }), 0.0, |middle| {
            middle.digital(95.0)
        })
    };
    assert_near(found.sensitivity("delta").unwrap(), (truth(100.1) - truth(99.9)) / 0.2, 1e-5, ());
}

#[test]
fn barrier_that_is_always_watched_follows_curves_and_dividends() {
    // With no drift in the forward, time can be counted in variance.
    let forward = Forward::on(100.0, ZeroCurve::new(&[0.3, 1.0], &[0.0; 2]).unwrap()).unwrap();
    let model =
        Model::new(forward, Lognormal(VolatilityCurve::new(&[0.2, 1.0], &[0.4, 0.25]).unwrap()));
    let down_and_out = |spot: f64, variance| {
        black(1.0, spot, 95.0, variance) - spot / 90.0 * black(1.0, 8100.0 / spot, 95.0, variance)
    };
    let barrier = Barrier::continuous(call(), BarrierType::DownOut, 90.0).unwrap();
    assert_near(price(model, &barrier), down_and_out(100.0, 0.0625), 0.0, ());

    let paying = |spot| {
        let forward = Forward::new(spot, 0.0).unwrap().with_cash_dividends(&[0.5], &[5.0]).unwrap();
        Model::new(forward, Lognormal(VolatilityCurve::flat(0.2).unwrap()))
    };
    let truth = |spot: f64| {
        mean_above(((95.0 / spot).ln() + 0.01) / 0.02_f64.sqrt(), |z| {
            let price = spot * (0.02_f64.sqrt() * z - 0.01).exp();
            (1.0 - (-100.0 * (spot / 90.0).ln() * (price / 90.0).ln()).exp())
                * down_and_out(price - 5.0, 0.02)
        })
    };
    let found = run(Pricing::new(paying(100.0), &barrier).with_risks());
    assert_near(found.value, truth(100.0), 0.0, ());
    assert_near(
        found.sensitivity("delta").unwrap(),
        (truth(100.01) - truth(99.99)) / 0.02,
        1e-6,
        (),
    );
}

#[test]
fn cash_dividend_never_takes_a_price_below_zero() {
    let forward = Forward::new(100.0, 0.0)
        .unwrap()
        .with_cash_dividends(&[-0.1, 0.0, 1.0], &[50.0, 50.0, 110.0])
        .unwrap();
    let model = Model::new(forward, Lognormal(VolatilityCurve::flat(0.2).unwrap()));
    let found = run(Pricing::new(model, &option(Kind::Call, 0.0, 2.0)).with_risks());
    assert_near(found.value, black(1.0, 100.0, 110.0, 0.04), 0.0, ());
    let risks = found.gradient_by("dividends").unwrap();
    assert_eq!([risks[0].mean, risks[1].mean], [0.0; 2]);
    assert_near(risks[2], -cdf((-0.02 - 1.1_f64.ln()) / 0.2), 0.0, ());
}

#[test]
fn ladder_moves_every_pillar_on_common_draws() {
    let scenarios = [(0.001, 0.0, 0.0), (-0.2, 0.1, -0.01), (0.0, 0.0, 0.0)]
        .map(|(spot, volatility, rate)| Scenario { spot, volatility, rate });
    let truth = |Scenario { spot, volatility, rate }| {
        let moves = [100.0 * spot, rate, rate, volatility, volatility, 0.0, 0.0, 0.0, 0.0];
        mean(std::array::from_fn(|i| AT[i] + moves[i]), 0.0, |middle| middle.call(95.0))
    };
    let call = call();
    for sequence in SEQUENCES {
        let pricing = Pricing::new(model(AT), &call).with_sequence(sequence);
        let rungs = pricing.ladder(&scenarios, 1 << 16, &mithra::auto()).unwrap();
        for rung in &rungs {
            assert_near(rung.value, truth(rung.scenario), 1e-7, rung);
            assert_near(rung.change, truth(rung.scenario) - truth(Scenario::default()), 1e-9, rung);
        }
        assert!(
            rungs[0].change.stderr.unwrap() < 0.02 * rungs[0].value.stderr.unwrap(),
            "{rungs:?}"
        );
        assert_refused(
            pricing.ladder(
                &[Scenario { volatility: -0.5, ..Default::default() }],
                100,
                &mithra::auto(),
            ),
            "no volatility negative",
        );
    }
}

#[test]
fn risks_come_through_shards() {
    let asian = Asian::arithmetic(call(), schedule(&DATES)).unwrap();
    let method = Pricing::new(model(AT), &asian).with_risks().monte_carlo().unwrap();
    let program = mithra::cluster::Program::new("risks", |&paths: &u64| method.fixed_run(paths));
    let (mut plan, mut shards) = (Vec::new(), Vec::new());
    program.plan(&5000, 3, 1, &mut plan).unwrap();
    program.map(&plan[..], &mut shards, &mithra::auto(), |_| {}).unwrap();
    assert_eq!(
        program.reduce(&shards[..]).unwrap().output,
        method.run(5000, &mithra::Serial).unwrap()
    );
}
