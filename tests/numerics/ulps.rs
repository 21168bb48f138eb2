//! The error of the maths functions. Run with `--nocapture` to see the measured bounds.

use astro_float_num::{BigFloat, Consts, RoundingMode};
use mithra::math;
use mithra::prelude::*;

use crate::reference;

const BOUND: f64 = 2.0;
pub const BITS: usize = 128;
pub const MODE: RoundingMode = RoundingMode::ToEven;

struct Function {
    name: &'static str,
    double: fn(f64) -> f64,
    single: fn(f32) -> f32,
    /// Good to far more digits than a single has.
    std: fn(f64) -> f64,
    exact: fn(&BigFloat, usize, RoundingMode, &mut Consts) -> BigFloat,
    /// Makes hard arguments from two uniforms.
    families: &'static [fn(f64, f64) -> f64],
}

const ANGLES: &[fn(f64, f64) -> f64] = &[
    |u, _| 20.0 * u - 10.0,
    |u, v| (0.5 + u) * (60.0 * v - 30.0).exp2(),
    |u, v| -(0.5 + u) * (1023.0 * v).exp2(),
    |u, v| (u * (30.0 * v).exp2()).ceil() * std::f64::consts::FRAC_PI_2,
];

const FUNCTIONS: [Function; 8] = [
    Function {
        name: "exp",
        double: math::exp,
        single: math::exp,
        std: f64::exp,
        exact: BigFloat::exp,
        families: &[
            |u, _| 2.0 * u - 1.0,
            |u, _| 1454.0 * u - 745.0,
            |u, v| (u - 0.5) * (-60.0 * v).exp2(),
        ],
    },
    Function {
        name: "ln",
        double: math::ln,
        single: math::ln,
        std: f64::ln,
        exact: BigFloat::ln,
        families: &[
            |u, _| 0.5 + 1.5 * u,
            |u, v| 1.0 + (u - 0.5) * (-40.0 * v).exp2(),
            |u, v| (1.0 + u) * (2090.0 * v - 1070.0).exp2(),
        ],
    },
    Function {
        name: "sin",
        double: math::sin,
        single: math::sin,
        std: f64::sin,
        exact: BigFloat::sin,
        families: ANGLES,
    },
    Function {
        name: "cos",
        double: math::cos,
        single: math::cos,
        std: f64::cos,
        exact: BigFloat::cos,
        families: ANGLES,
    },
    Function {
        name: "exp_m1",
        double: math::exp_m1,
        single: math::exp_m1,
        std: f64::exp_m1,
        exact: |x, bits, mode, constants| {
            x.exp(2 * bits, mode, constants).sub(&big(1.0), bits, mode)
        },
        families: &[
            |u, _| 4.0 * u - 2.0,
            |u, _| 749.0 * u - 40.0,
            |u, v| (u - 0.5) * (-60.0 * v).exp2(),
        ],
    },
    Function {
        name: "ln_1p",
        double: math::ln_1p,
        single: math::ln_1p,
        std: f64::ln_1p,
        exact: |x, bits, mode, constants| {
            x.add(&big(1.0), 2 * bits, mode).ln(bits, mode, constants)
        },
        families: &[
            |u, _| 3.0 * u - 1.0,
            |u, v| (u - 0.5) * (-60.0 * v).exp2(),
            |u, v| u * (1000.0 * v).exp2(),
        ],
    },
    Function {
        name: "tanh",
        double: math::tanh,
        single: math::tanh,
        std: f64::tanh,
        exact: BigFloat::tanh,
        families: &[
            |u, _| 4.0 * u - 2.0,
            |u, _| 44.0 * u - 22.0,
            |u, v| (u - 0.5) * (-40.0 * v).exp2(),
        ],
    },
    Function {
        name: "acos",
        double: math::acos,
        single: math::acos,
        std: f64::acos,
        exact: BigFloat::acos,
        families: &[
            |u, _| 2.0 * u - 1.0,
            |u, v| 1.0 - u * (-20.0 * v).exp2(),
            |u, v| u * (-20.0 * v).exp2() - 1.0,
        ],
    },
];

/// A function whose doubles are checked against a table, and its bound.
type Tabled = (&'static str, fn(f64) -> f64, fn(f32) -> f32, fn(f64) -> f64, f64);

const TABLED: [Tabled; 3] = [
    ("erf", math::erf, math::erf, libm::erf, BOUND),
    ("erfc", math::erfc, math::erfc, libm::erfc, 4.0),
    ("ln_gamma", math::ln_gamma, math::ln_gamma, libm::lgamma, 4.0),
];

/// What an error is measured in the ulps of. At a negative argument, `ln_gamma` is a difference, and
/// is held to twice its bound in those of the greater of 1 and its value.
fn scale(name: &str, x: f64, value: f64) -> f64 {
    if name == "ln_gamma" && x < 0.0 { 2.0 * value.abs().max(1.0) } else { value }
}

/// The spacing at `x` of a format with these digits and this least exponent.
fn ulp(x: f64, digits: i32, least: i32) -> f64 {
    let exponent = (x.to_bits() >> 52 & 0x7FF) as i32 - 1023;
    f64::from(exponent.max(least) - digits + 1).exp2()
}

/// Scaled first, so that the library never sees a subnormal.
pub fn big(x: f64) -> BigFloat {
    let scale = if x.abs() < 1e-200 { 2_f64.powi(200) } else { 1.0 };
    BigFloat::from_f64(x * scale, BITS).div(&BigFloat::from_f64(scale, BITS), BITS, MODE)
}

fn double_error(function: &Function, x: f64, constants: &mut Consts) -> f64 {
    ulps((function.double)(x), &(function.exact)(&big(x), BITS, MODE, constants), (function.std)(x))
}

pub fn ulps(found: f64, exact: &BigFloat, about: f64) -> f64 {
    let gap = big(found).sub(exact, BITS, MODE);
    let error = gap.abs().div(&big(ulp(about, 53, -1022)), BITS, MODE);
    if error.is_zero() { 0.0 } else { error.to_string().parse().unwrap() }
}

fn check_doubles(samples: u64) {
    // The double nearest to a multiple of π/2, from Kahan and McDonald.
    let hardest = 6_381_956_970_095_103.0 * 2_f64.powi(797);
    assert!(double_error(&FUNCTIONS[3], hardest, &mut Consts::new().unwrap()) <= BOUND);
    for (number, function) in FUNCTIONS.iter().enumerate() {
        let samples = if number < 4 { samples } else { samples.min(200_000) };
        let errors = Job::over(0..samples / 100).flat_map(|path| {
            let (mut draws, mut constants) = (Draws::new(0, path), Consts::new().unwrap());
            function.families.iter().cycle().take(100).map(move |family| {
                // Two draws fill a mantissa.
                let u = draws.uniform() + (draws.uniform() - 0.5) / 2_f64.powi(32);
                let x = family(u, draws.uniform());
                (double_error(function, x, &mut constants), x)
            })
        });
        let (error, x) = errors.aggregate(Max).run(&mithra::auto()).unwrap().unwrap().value;
        println!("{} in f64: {error:.3} ulps at {x:e}", function.name);
        assert!(error <= BOUND);
    }
}

fn check_singles(stride: u64) {
    let all = FUNCTIONS.iter().map(|f| (f.name, f.double, f.single, f.std, BOUND)).chain(TABLED);
    let mut past = Vec::new();
    for (number, (name, _, single, std, bound)) in all.enumerate() {
        // The later ones, and their oracles, are too slow to try on every single.
        let stride = if number < 4 { stride } else { stride.max(31) };
        let errors = Job::over(0..(1 << 32) / stride).map(|n| {
            let x = f32::from_bits((n * stride) as u32);
            let exact = std(x.into());
            (single_error(single(x), exact, scale(name, x.into(), exact)), x.to_bits())
        });
        let (error, x) = errors.aggregate(Max).run(&mithra::auto()).unwrap().unwrap().value;
        println!("{name} in f32: {error:.3} ulps at {:e}", f32::from_bits(x));
        past.extend((error > bound).then_some(name));
    }
    assert!(past.is_empty(), "{past:?}");
}

pub fn single_error(found: f32, exact: f64, scale: f64) -> f64 {
    match (f64::from(found) - exact).abs() / ulp(scale, 24, -126) {
        error if error.is_finite() => error,
        _ if found == exact as f32 || found.is_nan() && exact.is_nan() => 0.0,
        _ => f64::MAX,
    }
}

#[test]
fn tabled_doubles_are_within_their_bounds() {
    let rows = reference::rows("functions");
    let worst = TABLED.map(|(name, double, .., bound)| {
        let errors = rows.iter().filter(|row| row.text("name") == name).map(|row| {
            let [x, nearest, rest] = ["x", "nearest", "rest"].map(|column| row.number(column));
            let gap = (double(x) - nearest) / ulp(nearest, 53, -1022) - rest;
            (gap.abs() * (ulp(nearest, 53, -1022) / ulp(scale(name, x, nearest), 53, -1022)), x)
        });
        let (error, x) = errors.max_by(|a, b| a.0.total_cmp(&b.0)).unwrap();
        println!("{name} in f64: {error:.3} ulps at {x:e}");
        error / bound
    });
    assert!(worst.iter().all(|&share| share <= 1.0));
}

/// |Γ(ε − n)| is Γ(1 + ε) / |ε (1 − ε) ⋯ (n − ε)|, and two terms of ln Γ(1 + ε) serve for so small an ε.
#[test]
fn ln_gamma_is_within_its_bound_beside_each_pole() {
    let mut constants = Consts::new().unwrap();
    for (n, bits, sign) in (1..40).flat_map(|n| {
        (20..47).flat_map(move |bits| [-1.0, 1.0].map(|sign| (f64::from(n), bits, sign)))
    }) {
        let x = sign * 1.37 / 2_f64.powi(bits) - n;
        let gap = x + n;
        let product = (1..=n as u32).fold(big(gap.abs()), |all, k| {
            all.mul(&big(k.into()).sub(&big(gap), BITS, MODE), BITS, MODE)
        });
        let rest =
            gap * (std::f64::consts::PI.powi(2) / 12.0 * gap - std::f64::consts::EULER_GAMMA);
        let exact = big(rest).sub(&product.ln(BITS, MODE, &mut constants), BITS, MODE);
        let found = math::ln_gamma(x);
        let error = ulps(found, &exact, scale("ln_gamma", x, found));
        assert!(error <= 4.0, "{error} ulps at {x}");
    }
}

/// Arguments of `powf`, whose result is a double, and then a single; and of `atan2`.
fn pairs(path: u64) -> [(f64, f64); 3] {
    let mut draws = Draws::new(0, path);
    let mut u = || draws.uniform() + (draws.uniform() - 0.5) / 2_f64.powi(32);
    let mut power = |range: f64| {
        let x = [
            2.0 * u(),
            1.0 + (u() - 0.5) * (-20.0 * u()).exp2(),
            (range * (2.0 * u() - 1.0)).exp(),
        ][path as usize % 3];
        (x, range * (2.0 * u() - 1.0) * u() / x.ln())
    };
    let (double, single) = (power(700.0), power(80.0));
    [
        double,
        single,
        (
            (u() - 0.5) * (40.0 * u() * u() * u()).exp2(),
            (u() - 0.5) * (40.0 * u() * u() * u()).exp2(),
        ),
    ]
}

fn check_pairs(samples: u64) {
    let errors = Job::over(0..samples / 100).flat_map(|first| {
        let mut constants = Consts::new().unwrap();
        (100 * first..100 * first + 100).map(move |path| {
            let [(x, y), (base, power), (up, across)] = pairs(path);
            let mut angle = big(up).div(&big(across), BITS, MODE).atan(BITS, MODE, &mut constants);
            if across < 0.0 {
                angle = angle.add(
                    &constants.pi(BITS, MODE).mul(&big(up.signum()), BITS, MODE),
                    BITS,
                    MODE,
                );
            }
            let single = |found: fn(f32, f32) -> f32, std: fn(f64, f64) -> f64, a: f64, b: f64| {
                let exact = std((a as f32).into(), (b as f32).into());
                single_error(found(a as f32, b as f32), exact, exact)
            };
            [
                ulps(math::powf(x, y), &big(x).pow(&big(y), BITS, MODE, &mut constants), x.powf(y)),
                ulps(math::atan2(up, across), &angle, up.atan2(across)),
                single(math::powf, f64::powf, base, power),
                single(math::atan2, f64::atan2, up, across),
            ]
        })
    });
    let worst = errors.aggregate(Each(Max)).run(&mithra::auto()).unwrap();
    let worst = Vec::from_iter(worst.iter().map(|worst| worst.unwrap().value));
    println!("powf and atan2 in f64, and in f32: {worst:.3?} ulps");
    assert!(worst.iter().all(|&error| error <= BOUND));
}

#[test]
fn doubles_are_within_two_ulps() {
    check_doubles(10_000);
    check_pairs(5_000);
}

#[test]
fn singles_are_within_their_bounds() {
    check_singles(1021);
}

#[test]
#[ignore = "takes minutes"]
fn a_million_doubles_are_within_two_ulps() {
    check_doubles(1_000_000);
    check_pairs(200_000);
}

#[test]
#[ignore = "takes minutes"]
fn every_single_is_within_its_bound() {
    check_singles(1);
}

#[test]
fn special_arguments_give_what_the_standard_library_gives() {
    let arguments = [0.0, -0.0, f64::INFINITY, f64::NEG_INFINITY, f64::NAN];
    for (name, double, _, std, _) in
        FUNCTIONS.iter().map(|f| (f.name, f.double, f.single, f.std, BOUND)).chain(TABLED)
    {
        for x in arguments {
            assert_eq!(format!("{:?}", double(x)), format!("{:?}", std(x)), "{name}({x})");
        }
    }
    let exact = Vec::from_iter(
        arguments.into_iter().chain([1.0, -1.0, 4.0, -4.0, 0.25, -3.0, 1e300, -1e300]),
    );
    for (x, y) in exact.iter().flat_map(|&x| exact.iter().map(move |&y| (x, y))) {
        for (found, expected) in [(math::powf(x, y), x.powf(y)), (math::atan2(x, y), x.atan2(y))] {
            let near =
                expected.is_normal() && (found - expected).abs() <= 2.0 * ulp(expected, 53, -1022);
            assert!(
                near || format!("{found:?}") == format!("{expected:?}"),
                "{found} for {expected} at {x}, {y}"
            );
        }
    }
    assert_eq!(
        [1.0, 2.0, -1.0, -7.0].map(math::ln_gamma),
        [0.0, 0.0, f64::INFINITY, f64::INFINITY]
    );
    assert_eq!(
        (math::ln_1p(-1.0), math::acos(1.0), math::powf(10.0, 2.0)),
        (f64::NEG_INFINITY, 0.0, 100.0)
    );
    assert_eq!(
        [-1e300, -746.0, 710.0, 1e300].map(math::exp),
        [0.0, 0.0, f64::INFINITY, f64::INFINITY]
    );
    assert!(math::ln(-1.0_f64).is_nan() && math::ln(1.0) == 0.0);
}

#[test]
fn exp_has_the_same_bits_at_every_level_across_its_whole_range() {
    // Steps of 2^-9 pass every threshold of both precisions, and both ends of the normal numbers.
    let sweep = Kernel::trace(|k| (k.index() / 512.0 - 768.0).exp()).unwrap();
    for precision in [Precision::F64, Precision::F32] {
        let job = Job::over(0..1536 * 512)
            .apply(sweep.clone().with_precision(precision))
            .aggregate(Collect);
        let expected = job.run(&Serial).unwrap();
        for level in mithra::SimdLevel::available() {
            assert!(job.run(&Cpu::new().unwrap().with_simd(level)).unwrap() == expected, "{level}");
        }
    }
}
