//! The exponential.

use super::lanes::{Float, polynomial};

/// e^x, as 2^k e^r with k a multiple of 1/8.
#[inline(always)]
pub fn exp<F: Float>(x: F) -> F {
    let format = F::FORMAT;
    let [low, high] = format.exp_range;
    let x = x.raised_to(x.constant(low)).lowered_to(x.constant(high));

    // Adding this rounds to eighths, and leaves their biased count in the low bits.
    let shift = x.constant(1.5 * format.integers() / 8.0 + 2.0 * f64::from(format.bias));
    let shifted = x.mul_add(x.constant(std::f64::consts::LOG2_E), shift);
    let k = shifted - shift;
    let r = k.mul_add(x.constant(-format.ln_2[0]), x);
    let r = k.mul_add(x.constant(-format.ln_2[1]), r);

    let root = F::lookup(&format.exp_table, shifted.to_bits());
    let slope = polynomial(r, format.exp).mul_add(r, x.constant(1.0));
    (root * r).mul_add(slope, root).scale(k, shifted.to_bits())
}
