//! The error of exp, ln, sin and cos. Run with `--nocapture` to see the measured bounds.

use astro_float_num::{BigFloat, Consts, RoundingMode};
use mithra::math;
use mithra::prelude::*;

const BOUND: f64 = 2.0;
const BITS: usize = 128;
const MODE: RoundingMode = RoundingMode::ToEven;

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

const FUNCTIONS: [Function; 4] = [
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
];

/// The spacing at `x` of a format with these digits and this least exponent.
fn ulp(x: f64, digits: i32, least: i32) -> f64 {
    let exponent = (x.to_bits() >> 52 & 0x7FF) as i32 - 1023;
    f64::from(exponent.max(least) - digits + 1).exp2()
}

/// Scaled first, so that the library never sees a subnormal.
fn big(x: f64) -> BigFloat {
    let scale = if x.abs() < 1e-200 { 2_f64.powi(200) } else { 1.0 };
    BigFloat::from_f64(x * scale, BITS).div(&BigFloat::from_f64(scale, BITS), BITS, MODE)
}

fn double_error(function: &Function, x: f64, constants: &mut Consts) -> f64 {
    let exact = (function.exact)(&big(x), BITS, MODE, constants);
    let gap = big((function.double)(x)).sub(&exact, BITS, MODE);
    let error = gap.abs().div(&big(ulp((function.std)(x), 53, -1022)), BITS, MODE);
    if error.is_zero() { 0.0 } else { error.to_string().parse().unwrap() }
}

fn check_doubles(samples: u64) {
    // The double nearest to a multiple of π/2, from Kahan and McDonald.
    let hardest = 6_381_956_970_095_103.0 * 2_f64.powi(797);
    assert!(double_error(&FUNCTIONS[3], hardest, &mut Consts::new().unwrap()) <= BOUND);
    for function in &FUNCTIONS {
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
    for function in &FUNCTIONS {
        let errors = Job::over(0..(1 << 32) / stride).map(|n| {
            let x = f32::from_bits((n * stride) as u32);
            let (found, exact) = ((function.single)(x), (function.std)(x.into()));
            let agreed =
                !found.is_finite() && (found == exact as f32 || found.is_nan() && exact.is_nan());
            (if agreed { 0.0 } else { (f64::from(found) - exact).abs() / ulp(exact, 24, -126) }, x)
        });
        let errors = errors.map(|(error, x)| (error, x.to_bits()));
        let (error, x) = errors.aggregate(Max).run(&mithra::auto()).unwrap().unwrap().value;
        println!("{} in f32: {error:.3} ulps at {:e}", function.name, f32::from_bits(x));
        assert!(error <= BOUND);
    }
}

#[test]
fn doubles_are_within_two_ulps() {
    check_doubles(10_000);
}

#[test]
fn singles_are_within_two_ulps() {
    check_singles(1021);
}

#[test]
#[ignore = "takes minutes"]
fn a_million_doubles_are_within_two_ulps() {
    check_doubles(1_000_000);
}

#[test]
#[ignore = "takes minutes"]
fn every_single_is_within_two_ulps() {
    check_singles(1);
}

#[test]
fn special_arguments_give_what_the_standard_library_gives() {
    let arguments = [0.0, -0.0, f64::INFINITY, f64::NEG_INFINITY, f64::NAN];
    for function in &FUNCTIONS {
        for x in arguments {
            let (found, expected) = ((function.double)(x), (function.std)(x));
            assert_eq!(format!("{found:?}"), format!("{expected:?}"), "{}({x})", function.name);
        }
    }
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
