//! The public formulas, against the reference tables.

use mithra::finance::*;

use crate::{assert_refused, cdf, flat, option, reference, trade};

#[track_caller]
fn assert_close(found: f64, truth: f64, slack: f64, context: impl std::fmt::Debug) {
    assert!(
        (found - truth).abs() <= slack * truth.abs().max(1.0),
        "{found} for {truth}: {context:?}"
    );
}

#[test]
fn greeks_are_those_of_the_table_or_are_refused_on_a_kink() {
    for row in reference::rows("european") {
        let (model, option) = trade(&row);
        let found = closed_form::greeks(&model, &option);
        if row.text("delta").is_empty() {
            assert_refused(found, "there are no Greeks");
            continue;
        }
        let closed_form::Greeks { price, delta, gamma, vega, theta, rho, .. } = found.unwrap();
        for (name, found) in [
            ("price", price),
            ("delta", delta),
            ("gamma", gamma),
            ("vega", vega),
            ("theta", theta),
            ("rho", rho),
        ] {
            assert_close(found, row.number(name), 1e-11, (name, &row));
        }
    }
}

#[test]
fn barriers_asians_digitals_and_jumps_are_those_of_the_tables() {
    for row in reference::rows("barrier")
        .into_iter()
        .map(|row| (0.0, row))
        .chain(reference::rows("barrier_rebate").into_iter().map(|row| (row.number("rebate"), row)))
    {
        let ((rebate, row), (model, option)) = (&row, trade(&row.1));
        let found = closed_form::barrier(
            &model,
            &option,
            row.text("barrier_type").parse().unwrap(),
            row.number("barrier"),
            *rebate,
        );
        assert_close(found.unwrap(), row.number("price"), 1e-8, row);
    }
    for row in reference::rows("asian") {
        let (model, option) = trade(&row);
        let found = closed_form::geometric_asian(&model, &option, row.number("fixings") as u32);
        assert_close(found.unwrap(), row.number("geometric_price"), 1e-12, &row);
    }
    for row in reference::rows("merton") {
        let ((model, option), [intensity, mean, stddev]) =
            (trade(&row), ["intensity", "jump_mean", "jump_stddev"].map(|name| row.number(name)));
        let found = closed_form::merton(&model, Jumps { intensity, mean, stddev }, &option);
        assert_close(found.unwrap(), row.number("price"), 1e-10, &row);
    }
    let digital =
        |strike, expiry| closed_form::digital(&flat(), &option(Kind::Put, strike, expiry)).unwrap();
    assert_close(digital(100.0, 1.0), (-0.05_f64).exp() * cdf(-0.15), 1e-14, ());
    assert_eq!([digital(99.0, 0.0), digital(100.0, 0.0), digital(101.0, 0.0)], [0.0, 0.0, 1.0]);
}

#[test]
fn implied_volatility_undoes_a_price_however_far_from_the_money() {
    for (strike, volatility, expiry) in [
        (100.0, 0.2, 1.0),
        (300.0, 0.1, 0.5),
        (30.0, 0.15, 2.0),
        (100.0, 1e-4, 1e-3),
        (90.0, 3.0, 4.0),
    ] {
        let cash = strike * f64::exp(-0.05 * expiry);
        let (kind, sign) = if cash > 100.0 { (Kind::Call, 1.0) } else { (Kind::Put, -1.0) };
        let cash = if volatility < 1e-3 { 100.0 } else { cash };
        let option = option(kind, cash * f64::exp(0.05 * expiry), expiry);
        let price = crate::black(sign, 100.0, cash, volatility * volatility * expiry);
        let found = closed_form::implied_volatility(&flat(), &option, price).unwrap();
        assert_close(found / volatility, 1.0, 1e-8, (strike, price));
    }
    let of =
        |price| closed_form::implied_volatility(&flat(), &option(Kind::Call, 100.0, 1.0), price);
    assert_close(of(10.450_583_572_185_568).unwrap(), 0.2, 1e-13, ());
    assert_refused(of(4.0), "price is 4; it must be at least 4.877");
    assert_refused(of(100.0), "and below 100");
}
