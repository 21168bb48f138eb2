//! Every product and method gives `Serial`'s bits.

use mithra::finance::*;
use mithra::monte_carlo::{Correlation, Goal, MonteCarlo, Sequence, tail_risk};
use mithra::prelude::*;

use crate::backends::each_engine;
use crate::oracle::assert_same;

fn asset() -> BlackScholes {
    BlackScholes::new(100.0, 0.05, 0.2).unwrap().with_dividend(0.01).unwrap()
}

fn put() -> European {
    European::new(Kind::Put, 100.0, 1.0).unwrap()
}

fn check(model: impl Into<Model>, product: &dyn Product) {
    let plain = Pricing::new(model, product).with_seed(9);
    let sobol = plain.clone().with_sequence(Sequence::Sobol).with_precision(Precision::F32);
    for pricing in [
        plain.clone().with_greeks(),
        sobol,
        plain.with_sequence(Sequence::Niederreiter).with_greeks(),
    ] {
        let expected = pricing.run(2051, &Serial).unwrap();
        each_engine(|backend| assert_eq!(pricing.run(2051, backend).unwrap(), expected));
    }
}

#[test]
fn products_on_black_scholes() {
    check(asset(), &put());
    check(asset(), &Digital(put()));
    check(asset(), &Asian::arithmetic(put(), 6).unwrap());
    check(asset(), &Barrier::continuous(put(), BarrierType::DownIn, 90.0).unwrap());
    check(asset(), &Barrier::discrete(put(), BarrierType::UpOut, 110.0, 5).unwrap());
    let knock_out = Barrier::continuous(put(), BarrierType::UpOut, 110.0).unwrap();
    check(asset(), &knock_out.with_rebate(3.0).unwrap());
}

#[test]
fn products_on_heston_and_on_several_assets() {
    let heston = Heston::new(
        100.0,
        0.05,
        Variance { v0: 0.04, kappa: 0.5, theta: 0.04, xi: 1.0, rho: -0.9 },
    );
    let heston = heston.unwrap().with_steps_a_year(6).unwrap();
    check(heston, &put());
    check(heston, &Barrier::discrete(put(), BarrierType::DownOut, 80.0, 2).unwrap());
    let pair =
        MultiAsset::new(&[asset(); 2], Correlation::new(&[1.0, 0.3, 0.3, 1.0]).unwrap()).unwrap();
    check(pair, &Basket::new(Kind::Call, &[1.0, -1.0], 5.0, 1.0).unwrap());
}

fn curves(dynamics: impl Dynamics) -> Model {
    let forward = Forward::on(100.0, ZeroCurve::new(&[0.3, 2.0], &[0.03, 0.04]).unwrap()).unwrap();
    Model::new(forward.with_cash_dividends(&[0.4, 0.7], &[2.0, 1.0]).unwrap(), dynamics)
}

fn check_risks(model: &Model, product: &dyn Product) {
    let plain = Pricing::new(model, product).with_fitting_paths(1024).with_risks();
    for pricing in
        [plain.clone(), plain.with_sequence(Sequence::Sobol).with_precision(Precision::F32)]
    {
        let expected = pricing.run(1027, &Serial).unwrap();
        each_engine(|backend| assert_eq!(pricing.run(1027, backend).unwrap(), expected));
    }
}

#[test]
fn dated_products_with_their_risks() {
    let (dates, volatility) = (
        Schedule::new(&[0.1, 0.7, 1.0]).unwrap(),
        VolatilityCurve::new(&[0.5, 1.0], &[0.3, 0.25]).unwrap(),
    );
    let set = Positions::new()
        .with(1.0, Barrier::discrete(put(), BarrierType::DownIn, 90.0, dates.clone()).unwrap())
        .with(-2.0, Bermudan::new(put(), 2).unwrap());
    let jumps =
        Merton::new(volatility.clone(), Jumps { intensity: 0.5, mean: -0.1, stddev: 0.1 }).unwrap();
    check_risks(&curves(Lognormal(volatility)), &Asian::arithmetic(put(), dates).unwrap());
    check_risks(&curves(jumps), &set);
}

#[test]
fn exposures_of_a_swap_and_a_swaption() {
    let model =
        HullWhite::new(0.05, 0.01).unwrap().on(ZeroCurve::new(&[1.0, 3.0], &[0.03, 0.04]).unwrap());
    let swap =
        Swap::new(Side::Payer, 100.0, 0.04, Schedule::new(&[0.5, 1.5, 3.0]).unwrap()).unwrap();
    let set = Positions::new().with(-1.0, swap.clone()).with(2.0, Swaption::bermudan(swap));
    let (pricing, dates) =
        (Pricing::new(model, &set).with_fitting_paths(1024), Schedule::new(&[1.0, 2.0]).unwrap());
    let expected = pricing.exposures(&dates, 0.9, 1027, &Serial).unwrap();
    each_engine(|backend| {
        assert_eq!(pricing.exposures(&dates, 0.9, 1027, backend).unwrap(), expected)
    });
}

#[test]
fn american_rule_and_price() {
    let fit = |backend: &dyn Backend| American::fit(put(), 4, asset(), 9, backend).unwrap();
    let expected = fit(&Serial);
    each_engine(|backend| assert_eq!(fit(backend), expected));
    check(asset(), &expected);
}

#[test]
fn tolerance_shift_the_papers_method_and_risk() {
    let loss = Portfolio::new(asset()).options(-1.0, put()).loss(0.07, 0.1).unwrap();
    let all = |backend: &dyn Backend| {
        let shifted = MonteCarlo::new(&loss)
            .with_shift([-1.0])
            .antithetic()
            .run(Goal::absolute(0.05), backend);
        let paper = MonteCarlo::new(&loss)
            .with_sequence(Sequence::Niederreiter)
            .unscrambled()
            .with_moro()
            .run(5000, backend);
        (shifted.unwrap(), paper.unwrap(), tail_risk(&loss, 0.99, 20_000, backend).unwrap())
    };
    let expected = all(&Serial);
    each_engine(|backend| assert_eq!(all(backend), expected));
}

#[test]
fn points_at_any_index_and_alignment() {
    let net = Sequence::Sobol.net(1000).unwrap().unwrap();
    let last = |k: &mithra::Tracer, scrambled| {
        k.repeat(3, Var::from(0.0), |_, step| k.point(&net, scrambled, 499.0 * step))
    };
    let kernel =
        Kernel::trace(|k| [last(k, true), last(k, false), k.point(&net, true, 0.0)]).unwrap();
    for precision in [Precision::F64, Precision::F32] {
        for start in [0, 13, (1 << 32) - 301, u64::MAX - 700] {
            let job = Job::over(start..start + 700)
                .apply(kernel.clone().with_precision(precision))
                .aggregate(Collect);
            let expected = job.run(&Serial).unwrap();
            each_engine(|backend| assert_same(&job.run(backend).unwrap(), &expected));
        }
    }
}
