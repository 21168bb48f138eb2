//! The functions that are made of others. Run with `--nocapture` to see the measured bounds.

use astro_float_num::{BigFloat, Consts, RoundingMode};
use mithra::prelude::*;

use crate::ulps::{BITS, MODE, big, single_error, ulps};

type Exact = fn(&BigFloat, usize, RoundingMode, &mut Consts) -> BigFloat;
/// Makes an argument from two uniforms.
type Family = fn(f64, f64) -> f64;
type Function = (&'static str, fn(Var) -> Var, fn(f64) -> f64, Exact, Family);

const WIDE: Family = |u, v| (u - 0.5) * (120.0 * v - 60.0).exp2();
const MODEST: Family = |u, v| (u - 0.5) * (37.0 * v - 30.0).exp2();
const WITHIN_ONE: Family = |u, v| match u < 0.5 {
    true => -u * (-30.0 * v).exp2(),
    false => 1.0 - u * (-20.0 * v).exp2(),
};
const POSITIVE: Family = |u, v| match u < 0.5 {
    true => 1.0 + (u - 0.25) * (-20.0 * v).exp2(),
    false => u * (200.0 * v - 100.0).exp2(),
};

const FUNCTIONS: [Function; 12] = [
    ("tan", Var::tan, f64::tan, BigFloat::tan, MODEST),
    ("asin", Var::asin, f64::asin, BigFloat::asin, WITHIN_ONE),
    ("atan", Var::atan, f64::atan, BigFloat::atan, WIDE),
    ("sinh", Var::sinh, f64::sinh, BigFloat::sinh, MODEST),
    ("cosh", Var::cosh, f64::cosh, BigFloat::cosh, MODEST),
    ("asinh", Var::asinh, f64::asinh, BigFloat::asinh, WIDE),
    ("acosh", Var::acosh, f64::acosh, BigFloat::acosh, |u, v| 1.0 + u * (80.0 * v - 20.0).exp2()),
    ("atanh", Var::atanh, f64::atanh, BigFloat::atanh, WITHIN_ONE),
    ("log2", Var::log2, f64::log2, BigFloat::log2, POSITIVE),
    ("log10", Var::log10, f64::log10, BigFloat::log10, POSITIVE),
    ("cbrt", Var::cbrt, f64::cbrt, |x, bits, mode, _| x.cbrt(bits, mode), WIDE),
    (
        "hypot",
        |x| x.hypot(3.0),
        |x| x.hypot(3.0),
        |x, bits, mode, _| x.mul(x, bits, mode).add(&big(9.0), bits, mode).sqrt(bits, mode),
        WIDE,
    ),
];

fn apply(function: impl FnOnce(Var) -> Var, all_of: &[f64], precision: Precision) -> Vec<f64> {
    let kernel = Kernel::trace(|k| function(k.column(0))).unwrap().with_precision(precision);
    let columns = Columns::new([all_of]).unwrap();
    Job::over(&columns).apply(kernel).aggregate(Collect).run(&mithra::auto()).unwrap()
}

#[test]
fn each_is_within_four_ulps() {
    let mut constants = Consts::new().unwrap();
    for (name, traced, std, exact, family) in FUNCTIONS {
        let arguments = Vec::from_iter((0..crate::seeded::config(200_000).cases).map(|path| {
            let mut draws = Draws::new(0, path.into());
            family(draws.uniform() + (draws.uniform() - 0.5) / 2_f64.powi(32), draws.uniform())
        }));
        let few = &arguments[..arguments.len() / 400];
        let double = (apply(traced, few, Precision::F64).into_iter().zip(few))
            .map(|(y, &x)| ulps(y, &exact(&big(x), BITS, MODE, &mut constants), std(x)))
            .fold(0.0, f64::max);
        let single = (apply(traced, &arguments, Precision::F32).into_iter().zip(&arguments))
            .map(|(y, &x)| (y as f32, std(f64::from(x as f32))))
            .map(|(y, exact)| single_error(y, exact, exact))
            .fold(0.0, f64::max);
        println!("{name}: {double:.2} ulps in f64, {single:.2} in f32");
        assert!(double <= 4.0 && single <= 4.0, "{name}");
    }
}

#[test]
fn rounding_and_logarithms_of_powers_are_exact() {
    let halves = (-9..9).map(|n| f64::from(n) / 2.0);
    let edges = halves.chain([4.5e15, -1e300]).flat_map(|x: f64| [x.next_down(), x, x.next_up()]);
    let edges = Vec::from_iter(edges.chain([f64::INFINITY, f64::NEG_INFINITY]));
    let check = |traced: fn(Var) -> Var, std: fn(f64) -> f64, all_of: &[f64]| {
        let expected = Vec::from_iter(all_of.iter().copied().map(std));
        assert_eq!(apply(traced, all_of, Precision::F64), expected);
    };
    check(Var::ceil, f64::ceil, &edges);
    check(Var::trunc, f64::trunc, &edges);
    check(Var::round_ties_even, f64::round_ties_even, &edges);
    check(Var::log2, f64::log2, &Vec::from_iter((-1022..1024).map(|n| 2_f64.powi(n))));
    check(Var::log10, f64::log10, &Vec::from_iter((0..23).map(|n| 10_f64.powi(n))));
}

#[test]
fn floored_division_leaves_a_remainder_with_the_divisors_sign() {
    for (x, y, whole, rest) in [(7, 2, 3, 1), (-7, 2, -4, 1), (7, -2, -4, -1), (-6, -2, 3, 0)] {
        let kernel = Kernel::trace(|k| {
            let (a, b) = k.param("x", f64::from(x)).div_mod_floor(f64::from(y));
            let (c, d) = (k.int_index() + i64::from(x)).div_mod_floor(i64::from(y));
            [a, b, c.to_var(), d.to_var()]
        });
        assert_eq!(kernel.unwrap().evaluate(0).unwrap(), [whole, rest, whole, rest].map(f64::from));
    }
    // A tenth is a little over, so it goes into 1 only nine times.
    assert_eq!(apply(|x| x.div_mod_floor(0.1).0, &[1.0], Precision::F64), [9.0]);
    assert_eq!(apply(|x| x.div_mod_floor(0.1).1, &[1.0], Precision::F64), [1.0 % 0.1]);
    assert_eq!(apply(|x| x.div_mod_floor(0.0).0, &[1.0], Precision::F64), [f64::INFINITY]);
    let large = [1.7e18, 1e22, -3e29, 2e7];
    let rest = |all_of: &[f64], precision| apply(|x| x.div_mod_floor(7.0).1, all_of, precision);
    assert_eq!(rest(&large, Precision::F64), large.map(|x: f64| x.rem_euclid(7.0)));
    assert_eq!(rest(&[3e12], Precision::F32), [f64::from(3e12_f32 % 7.0)]);
    assert!(rest(&[1e300], Precision::F64)[0].is_nan());
}
