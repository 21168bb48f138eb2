//! The inverse normal of the MITHRA paper.

use crate::Var;

// Highest power first. The centre is Beasley and Springer's (1977), and the tail Moro's (1995).
const NUMERATOR: [f64; 4] =
    [-25.441_060_496_37, 41.391_197_735_34, -18.615_000_625_29, 2.506_628_238_84];
const DENOMINATOR: [f64; 5] =
    [3.130_829_098_33, -21.062_241_018_26, 23.083_367_437_43, -8.473_510_930_90, 1.0];
const TAIL: [f64; 9] = [
    3.960_315_187e-7,
    2.888_167_364e-7,
    3.217_678_817_68e-5,
    3.951_896_511_919e-4,
    3.840_572_937_360_9e-3,
    2.764_388_103_338_63e-2,
    0.160_797_971_491_820_9,
    0.976_169_019_091_718_6,
    0.337_475_482_272_614_7,
];

/// Moro's approximation of the inverse normal. It is within 3e-9 out to 7 standard deviations.
///
/// It is here to repeat the paper's method: [`Var::inverse_normal`] is both closer and faster.
pub fn moro(p: Var) -> Var {
    let polynomial = |x: Var, terms: &[f64]| {
        terms[1..].iter().fold(Var::from(terms[0]), |sum, &term| sum * x + term)
    };
    let offset = p - 0.5;
    let centre = offset * polynomial(offset * offset, &NUMERATOR)
        / polynomial(offset * offset, &DENOMINATOR);
    let tail = polynomial((-p.min(1.0 - p).ln()).ln(), &TAIL);
    offset
        .abs()
        .lt(0.42)
        .continuous()
        .select(centre, offset.lt(0.0).continuous().select(-tail, tail))
}
