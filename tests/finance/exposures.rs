//! Exposures, where they are known: a value that is never negative keeps its discounted mean.

use mithra::Var;
use mithra::finance::*;
use mithra::monte_carlo::Correlation;

use crate::*;

const DATES: [f64; 5] = [0.0, 0.25, 0.6, 0.95, 1.0];

fn exposures(model: impl Into<Model>, product: &dyn Product) -> mithra::Result<Vec<Exposure>> {
    Pricing::new(model, product).exposures(&schedule(&DATES), 0.975, 1 << 16, &mithra::auto())
}

/// The price at `time` that 97.5% of paths are below.
fn high(time: f64) -> f64 {
    100.0 * (0.03 * time + 0.2 * time.sqrt() * 1.959_964).exp()
}

#[test]
fn call_keeps_its_mean_until_it_is_paid_and_has_its_quantiles() {
    let found = exposures(flat(), &option(Kind::Call, 100.0, 1.0)).unwrap();
    for at in &found[..4] {
        let left = 1.0 - at.time;
        assert_near(at.expected, 10.450_583_572, 0.01, at);
        let truth = black(1.0, high(at.time), 100.0 * (-0.05 * left).exp(), 0.04 * left);
        assert!(
            0.99 * at.quantile_interval.0 < truth && truth < 1.01 * at.quantile_interval.1,
            "{at:?} for {truth}"
        );
    }
    assert_eq!((found[4].expected.mean, found[4].quantile), (0.0, 0.0));
}

#[test]
fn trades_are_netted_before_the_positive_part_is_taken() {
    let [call, put] = [Kind::Call, Kind::Put].map(|kind| option(kind, 100.0, 1.0));
    let other = BlackScholes::new(50.0, 0.05, 0.4).unwrap();
    let pair = MultiAsset::new(&[other, flat()], Correlation::new(&[1.0, 0.5, 0.5, 1.0]).unwrap())
        .unwrap();
    let forward =
        Positions::new().with_on(1, 2.0, Positions::new().with(1.0, call).with(-1.0, put));
    for at in &exposures(pair, &forward).unwrap()[1..4] {
        let truth = 2.0 * black(1.0, 100.0, 100.0 * f64::exp(-0.05), 0.04 * at.time);
        assert_near(at.expected, truth, 0.002 * truth, at);
    }
}

#[test]
fn what_has_been_paid_or_fixed_is_known() {
    let (call, dates) = (option(Kind::Call, 100.0, 1.0), schedule(&[0.5, 1.0]));
    let middle = |z: f64| 100.0 * (0.015 + 0.02_f64.sqrt() * z).exp();
    let ahead = |price: f64, strike: f64| {
        f64::exp(-0.025) * black(1.0, price, strike * f64::exp(-0.025), 0.02)
    };

    // Only the paths that are alive have a value after 0.5, and the rebate is gone.
    let (barrier, edge) = (
        Barrier::discrete(call, BarrierType::DownOut, 95.0, dates.clone()).unwrap(),
        (0.95_f64.ln() - 0.015) / 0.02_f64.sqrt(),
    );
    let later = mean_above(edge, |z| {
        ahead(middle(z), 100.0)
            + 5.0 * f64::exp(-0.05) * cdf(((95.0 / middle(z)).ln() - 0.015) / 0.02_f64.sqrt())
    });
    let found = exposures(flat(), &barrier.with_rebate(5.0).unwrap()).unwrap();
    assert_near(found[1].expected, later + 5.0 * f64::exp(-0.025) * cdf(edge), 0.01, ());
    assert_near(found[2].expected, later, 0.01, ());

    // Just before its end an Asian is nearly what it will pay.
    let found = exposures(flat(), &Asian::geometric(call, dates.clone()).unwrap()).unwrap();
    let truth = 100.0 * (0.0225 + 0.5 * 0.0005 + 1.959_964 * 0.0245_f64.sqrt()).exp() - 100.0;
    assert!(
        (found[3].quantile / (truth * f64::exp(-0.0025)) - 1.0).abs() < 0.02,
        "{found:?} for {truth}"
    );

    let waiting =
        |z: f64| f64::exp(-0.025) * black(-1.0, middle(z), 110.0 * f64::exp(-0.025), 0.02);
    let held = mean_above(-9.0, |z| {
        if waiting(z) > f64::exp(-0.025) * (110.0 - middle(z)) { waiting(z) } else { 0.0 }
    });
    let found =
        exposures(flat(), &Bermudan::new(option(Kind::Put, 110.0, 1.0), dates).unwrap()).unwrap();
    assert_near(found[2].expected, held, 0.05 * held, "the boundary is fitted");
}

#[test]
fn swap_between_its_dates_owes_the_rate_that_was_fixed() {
    let model = || HullWhite::new(0.1, 0.02).unwrap().on(ZeroCurve::flat(0.04).unwrap());
    let swap = |side| Swap::new(side, 100.0, 0.03, schedule(&[0.5, 1.0, 2.0])).unwrap();
    let [payer, receiver] =
        [Side::Payer, Side::Receiver].map(|side| exposures(model(), &swap(side)).unwrap());
    let discount = |years: f64| 100.0 * f64::exp(-0.04 * years);
    let last = discount(1.0) - 1.03 * discount(2.0);
    for (payer, receiver) in payer.iter().zip(&receiver) {
        let truth =
            last + if payer.time < 1.0 { discount(0.5) - 1.015 * discount(1.0) } else { 0.0 };
        assert_near(
            payer.expected,
            truth + receiver.expected.mean,
            4.0 * receiver.expected.stderr.unwrap() + 1e-9,
            payer,
        );
    }
    // With one period, it is a caplet from its fixing on.
    let one = Swap::new(Side::Payer, 100.0, 0.04, schedule(&[0.5, 1.0])).unwrap();
    let variance = (0.2 * (1.0 - f64::exp(-0.05))).powi(2) * (1.0 - f64::exp(-0.1)) / 0.2;
    assert_near(
        exposures(model(), &one).unwrap()[3].expected,
        black(-1.0, 1.02 * discount(1.0), discount(0.5), variance),
        0.0,
        (),
    );
}

#[test]
fn own_payoff_needs_a_ledger_to_have_exposures() {
    let coupons = |noted: bool| {
        Payoff::new(1.0, move |market: &Market<'_>| {
            let ledger = noted.then(|| market.ledger(2, Standing::new([])));
            let walked = market.walk(2, Var::from(0.0), |paid, date| {
                let paid = paid + date.discount() * date.price();
                ledger.iter().for_each(|ledger| {
                    ledger.note(date, || Standing { paid, ..Standing::new([]) })
                });
                paid
            });
            walked.0
        })
    };
    let found = exposures(flat(), &coupons(true)).unwrap();
    found
        .iter()
        .zip([200.0, 200.0, 100.0, 100.0, 0.0])
        .for_each(|(at, truth)| assert_near(at.expected, truth, 0.0, at));
    assert_refused(exposures(flat(), &coupons(false)), "one that has several dates and no ledger");
    let call = option(Kind::Call, 100.0, 0.5);
    assert_refused(
        exposures(flat(), &Payoff::new(1.0, |market| call.value(market))),
        "one that holds another product",
    );
}
