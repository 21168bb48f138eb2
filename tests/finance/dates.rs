//! Schedules, past fixings, and trades whose dates have begun to pass.

use mithra::finance::*;
use mithra::monte_carlo::Bridge;
use mithra::prelude::*;

use crate::*;

fn seasoned(times: &[f64], past: &[f64]) -> Schedule {
    schedule(times).with_past_fixings(past).unwrap()
}

#[track_caller]
fn assert_exactly(product: &dyn Product, value: f64) {
    let found = run(Pricing::new(flat(), product).with_risks()).value;
    assert_eq!((found.mean, found.stderr), (value, Some(0.0)));
}

#[test]
fn geometric_asian_counts_past_fixings_today_and_uneven_dates() {
    let (times, past) = ([0.0, 0.01, 0.4, 0.45, 2.0], [90.0, 125.0]);
    let dates = seasoned(&[&[-0.5, -0.1], &times[..]].concat(), &past);
    let mean = (past.iter().map(|x: &f64| x.ln()).sum::<f64>()
        + times.iter().map(|t| 100_f64.ln() + 0.03 * t).sum::<f64>())
        / 7.0;
    let variance = 0.04 * times.iter().flat_map(|s| times.map(|t| t.min(*s))).sum::<f64>() / 49.0;
    let truth = f64::exp(-0.1) * black(1.0, (mean + 0.5 * variance).exp(), 100.0, variance);
    let asian = Asian::geometric(option(Kind::Call, 100.0, 2.0), dates).unwrap();
    for sequence in SEQUENCES {
        assert_near(
            run(Pricing::new(flat(), &asian).with_sequence(sequence)).value,
            truth,
            0.0,
            sequence,
        );
    }
}

#[test]
fn uneven_bridge_gives_independent_normals_and_its_end_first() {
    let times = [1e-6, 0.01, 0.02, 0.9, 1.0, 7.0];
    let steps = Kernel::trace(|k| {
        let bridge = Bridge::draw_at(k, &times, 1);
        Vec::from_iter((0..6_usize).map(|step| bridge.normals(step)[0]))
    });
    let found = Job::over(0..100_000)
        .apply(steps.as_ref().unwrap())
        .aggregate(Covariance)
        .run(&mithra::auto())
        .unwrap();
    for (i, j) in (0..6).flat_map(|i| (0..=i).map(move |j| (i, j))) {
        assert!(
            (found.covariance(i, j).unwrap() - f64::from(i == j)).abs() < 4.0 * 2e-5_f64.sqrt(),
            "{i} {j}"
        );
    }
    let end = Kernel::trace(|k| {
        let [steps] = k.call_with_draws(&steps.unwrap(), |draw| {
            [draw.dimension.equals(0.0).select(1.0, draw.value)]
        });
        let lengths = (0..6).map(|i| times[i] - if i > 0 { times[i - 1] } else { 0.0 });
        steps.into_iter().zip(lengths).map(|(z, length)| z * f64::sqrt(length)).sum::<Var>()
    });
    assert!((end.unwrap().evaluate(3).unwrap() - 7_f64.sqrt()).abs() < 1e-12);
    assert_refused(
        Kernel::trace(|k| Bridge::draw_at(k, &[1.0, 1.0], 1).normals(0.0)),
        "times[1] is 1",
    );
}

#[test]
fn expired_trade_is_worth_nothing_and_needs_no_fixing() {
    let dates = schedule(&[-0.5, -0.01]);
    let call = European::on(Kind::Call, 50.0, &dates).unwrap();
    let barrier = Barrier::discrete(call, BarrierType::DownIn, 40.0, dates.clone()).unwrap();
    assert_exactly(&call, 0.0);
    assert_exactly(&Digital(call), 0.0);
    assert_exactly(&Asian::arithmetic(call, dates.clone()).unwrap(), 0.0);
    assert_exactly(&barrier.with_rebate(3.0).unwrap(), 0.0);
    assert_exactly(&Bermudan::new(call, dates.clone()).unwrap(), 0.0);
    assert_exactly(&Swaption::bermudan(Swap::new(Side::Payer, 1.0, -0.1, dates).unwrap()), 0.0);
    assert_eq!(flat().closed_form(&call).unwrap(), 0.0);
}

#[test]
fn trade_that_ends_today_pays_on_the_spot() {
    let dates = seasoned(&[-0.5, 0.0], &[120.0]);
    let call = European::on(Kind::Call, 90.0, &dates).unwrap();
    assert_exactly(&call, 10.0);
    assert_exactly(&Asian::arithmetic(call, dates.clone()).unwrap(), 20.0);
    assert_exactly(&Bermudan::new(call, dates.clone()).unwrap(), 10.0);
    assert_exactly(&Barrier::discrete(call, BarrierType::UpOut, 130.0, dates).unwrap(), 10.0);
    let deep = Bermudan::new(option(Kind::Put, 300.0, 1.0), schedule(&[0.0, 1.0])).unwrap();
    assert_near(price(flat(), &deep), 200.0, 1e-9, "it is exercised today");
}

#[test]
fn barrier_knows_its_past_and_watches_today_only_if_that_is_a_date() {
    let call = option(Kind::Call, 80.0, 1.0);
    let barrier = |kind, dates| {
        Barrier::discrete(call, kind, 105.0, dates).and_then(|barrier| barrier.with_rebate(3.0))
    };
    // After a touch, no one records the later fixings.
    let touched = || seasoned(&[-0.3, -0.2, -0.1, 1.0], &[104.0, 105.0]);
    assert_exactly(&barrier(BarrierType::UpOut, touched()).unwrap(), 0.0);
    assert_eq!(
        price(flat(), &barrier(BarrierType::UpIn, touched()).unwrap()),
        price(flat(), &call)
    );
    assert_exactly(&barrier(BarrierType::DownOut, schedule(&[0.0, 1.0])).unwrap(), 3.0);
    assert_exactly(
        &Barrier::continuous(call, BarrierType::UpOut, 105.0).unwrap().after(&[106.0]).unwrap(),
        0.0,
    );

    let (discount, above) = (f64::exp(-0.05), cdf((0.03 - 1.05_f64.ln()) / 0.2));
    let truth =
        black(1.0, 100.0, 105.0 * discount, 0.04) + discount * (25.0 * above + 3.0 * (1.0 - above));
    assert_near(
        price(flat(), &barrier(BarrierType::DownOut, schedule(&[1.0])).unwrap()),
        truth,
        0.0,
        (),
    );
}

#[test]
fn missing_past_fixing_is_an_error() {
    let (call, dates) = (option(Kind::Call, 100.0, 1.0), seasoned(&[-0.3, -0.2, 1.0], &[100.0]));
    let message = "past_fixings is a list of 1; it must have one for each of the 2 dates before";
    assert_refused(Asian::arithmetic(call, dates.clone()), message);
    assert_refused(Barrier::discrete(call, BarrierType::UpOut, 130.0, dates.clone()), message);
    let own = Payoff::new(1.0, |market| market.walk(&dates, (), |(), _| ()).1.price());
    assert_refused(Pricing::new(flat(), &own).monte_carlo(), message);
    assert_refused(
        Swap::new(Side::Payer, 1.0, 0.03, schedule(&[-0.5, 0.5])),
        "past_fixings is a list of 0",
    );
    assert_refused(
        schedule(&[-0.1, 1.0]).with_past_fixings(&[1.0, 2.0]),
        "past_fixings is a list of 2",
    );
}

#[test]
fn bad_schedules_and_curves_are_refused() {
    assert_refused(Schedule::new(&[0.5, 0.5]), "dates[1] is 0.5; it must be finite and above 0.5");
    assert_refused(Schedule::new(&[]), "the number of dates is 0");
    assert_refused(
        Asian::arithmetic(option(Kind::Call, 1.0, 2.0), schedule(&[1.0])),
        "expiry is 2; it must be 1",
    );
    assert_refused(ZeroCurve::new(&[0.0], &[0.1]), "times[0] is 0");
    assert_refused(
        VolatilityCurve::new(&[1.0, 4.0], &[0.4, 0.19]),
        "volatilities[1] is 0.19; it must be at least 0.2000",
    );
    let short = Model::new(
        Forward::new(100.0, 0.0).unwrap(),
        Lognormal(VolatilityCurve::new(&[1.0], &[0.2]).unwrap()),
    );
    assert_refused(
        Pricing::new(short, &option(Kind::Call, 1.0, 1.5)).monte_carlo(),
        "past the last pillar of the volatility curve",
    );
}

#[test]
fn curves_go_on_past_their_pillars_as_they_are_told() {
    let curve = |rule| ZeroCurve::new(&[1.0, 2.0], &[0.02, 0.03]).unwrap().with_extrapolation(rule);
    for (rule, integral) in [(Extrapolation::Flat, 0.12), (Extrapolation::FlatForward, 0.14)] {
        let model = Model::new(
            Forward::on(100.0, curve(rule)).unwrap(),
            Lognormal(VolatilityCurve::flat(0.2).unwrap()),
        );
        assert!((curve(rule).discount(4.0).unwrap() - f64::exp(-integral)).abs() < 1e-15);
        assert_near(
            price(model, &option(Kind::Put, 100.0, 4.0)),
            black(-1.0, 100.0, 100.0 * f64::exp(-integral), 0.16),
            0.0,
            rule,
        );
    }
}

#[test]
fn theta_brings_all_of_a_schedules_dates_nearer() {
    let truth = |passed: f64| {
        let [first, last] = [0.25 - passed, 1.0 - passed];
        let variance = 0.04 * (3.0 * first + last) / 4.0;
        f64::exp(-0.05 * last)
            * black(1.0, 100.0 * (0.015 * (first + last) + 0.5 * variance).exp(), 100.0, variance)
    };
    let asian = Asian::geometric(option(Kind::Call, 100.0, 1.0), schedule(&[0.25, 1.0])).unwrap();
    let theta = run(Pricing::new(flat(), &asian).with_greeks()).sensitivity("theta").unwrap();
    assert_near(theta, (truth(1e-4) - truth(-1e-4)) / 2e-4, 1e-6, ());
}

#[test]
fn dates_that_differ_by_rounding_are_one_date() {
    assert_refused(Schedule::new(&[0.3, 0.1 + 0.2]), "at least 1e-8 years after 0.3");
    let forward =
        Forward::new(100.0, 0.0).unwrap().with_cash_dividends(&[0.1 + 0.2], &[5.0]).unwrap();
    let model = Model::new(forward, Lognormal(VolatilityCurve::flat(0.2).unwrap()));
    assert_near(
        price(model, &option(Kind::Call, 95.0, 0.3)),
        black(1.0, 100.0, 100.0, 0.012),
        0.0,
        (),
    );
}
