//! Products that add up, on one path.

use mithra::finance::*;
use mithra::monte_carlo::Correlation;

use crate::*;

#[test]
fn walks_of_one_payoff_are_on_one_path() {
    let heston = Heston::new(
        100.0,
        0.05,
        Variance { v0: 0.04, kappa: 1.0, theta: 0.04, xi: 0.5, rho: -0.7 },
    )
    .unwrap();
    let twice = Payoff::new(1.0, |market| {
        // Their difference would be a fused multiply-add, which keeps one product's rounding.
        market.walk(3, (), |(), _| ()).1.price().equals(market.at_expiry().price()).select(0.0, 1.0)
    });
    assert_eq!(price(heston, &twice).mean, 0.0);

    let call = option(Kind::Call, 100.0, 1.0);
    let [knock_in, knock_out] = [BarrierType::DownIn, BarrierType::DownOut]
        .map(|kind| Barrier::continuous(call, kind, 90.0).unwrap());
    let gap = Payoff::new(1.0, |market| {
        (knock_in.value(market) + knock_out.value(market) - call.value(market)).abs()
    });
    // Just the rounding of a sum of prices near 100.
    assert!(price(flat(), &gap).mean < 100.0 * f64::EPSILON);
}

#[test]
fn positions_have_their_own_terms_and_dates_and_each_a_value() {
    let legs = [(2.0, 1.0, 90.0, 0.3), (-1.0, -1.0, 110.0, 2.0), (0.5, 1.0, 110.0, 1.0)];
    let value = |(quantity, sign, strike, expiry): (f64, f64, f64, f64), volatility: f64| {
        quantity
            * black(
                sign,
                100.0,
                strike * f64::exp(-0.05 * expiry),
                volatility * volatility * expiry,
            )
    };
    let all = |volatility| legs.map(|leg| value(leg, volatility)).iter().sum::<f64>();
    let set = legs.iter().fold(Positions::new(), |set, &(quantity, sign, strike, expiry)| {
        set.with(quantity, option(if sign > 0.0 { Kind::Call } else { Kind::Put }, strike, expiry))
    });
    for sequence in SEQUENCES {
        let found = run(Pricing::new(flat(), &set).with_sequence(sequence).with_risks());
        assert_near(found.value, all(0.2), 0.0, sequence);
        assert_near(
            found.gradient_by("volatility").unwrap()[0],
            (all(0.2001) - all(0.1999)) / 2e-4,
            1e-5,
            sequence,
        );
        found
            .tally("positions")
            .unwrap()
            .iter()
            .zip(legs)
            .for_each(|(&found, leg)| assert_near(found, value(leg, 0.2), 0.0, leg));
    }
    assert_refused(
        Pricing::new(flat(), &Positions::new().with(f64::NAN, option(Kind::Call, 1.0, 1.0)))
            .monte_carlo(),
        "quantity is NaN",
    );
}

#[test]
fn every_product_keeps_its_price_and_its_delta_among_others_and_on_any_asset() {
    let paying = Forward::new(100.0, 0.05).unwrap().with_cash_dividends(&[0.3], &[2.0]).unwrap();
    let paying =
        Model::new(paying, Lognormal(VolatilityCurve::new(&[0.5, 2.0], &[0.3, 0.25]).unwrap()));
    let pair = Model::correlated(
        &[flat().into(), paying.clone()],
        Correlation::new(&[1.0, 0.6, 0.6, 1.0]).unwrap(),
    )
    .unwrap();
    let put = option(Kind::Put, 100.0, 1.0);
    let products = || -> [Box<dyn Product>; 5] {
        [
            Box::new(Digital(option(Kind::Call, 105.0, 0.7))),
            Box::new(Asian::arithmetic(put, 5).unwrap()),
            Box::new(
                Barrier::discrete(put, BarrierType::DownIn, 85.0, schedule(&[0.2, 1.0])).unwrap(),
            ),
            Box::new(
                Barrier::continuous(put, BarrierType::UpOut, 115.0)
                    .unwrap()
                    .with_rebate(1.0)
                    .unwrap(),
            ),
            Box::new(Bermudan::new(put, 3).unwrap()),
        ]
    };
    let mut set = Positions::new();
    (0..2).for_each(|asset| {
        products().into_iter().for_each(|product| set.push(Some(asset), 1.0, product))
    });
    let together = run(Pricing::new(pair, &set).with_seed(1).with_risks());
    for (asset, model) in [flat().into(), paying].iter().enumerate() {
        let (mut delta, mut variance) = (0.0, 0.0);
        for (i, product) in products().iter().enumerate() {
            let alone = run(Pricing::new(model, &**product).with_seed(2 + i as u64).with_risks());
            assert_near(
                together.tally("positions").unwrap()[5 * asset + i],
                alone.value.mean,
                4.0 * alone.value.stderr.unwrap(),
                (asset, i),
            );
            let own = alone.sensitivity("delta").unwrap();
            (delta, variance) = (delta + own.mean, variance + own.stderr.unwrap().powi(2));
        }
        assert_near(
            together.sensitivity(&format!("delta[{asset}]")).unwrap(),
            delta,
            4.0 * f64::sqrt(variance),
            asset,
        );
    }
}

#[test]
fn product_of_two_smoothed_values_is_what_the_path_pays() {
    let digital = |strike| Digital(option(Kind::Call, strike, 1.0));
    let both =
        Payoff::new(1.0, |market| digital(90.0).value(market) * digital(100.0).value(market));
    assert_near(
        run(Pricing::new(flat(), &both).with_greeks()).value,
        f64::exp(-0.1) * cdf(0.15),
        0.0,
        (),
    );
}
