//! The exponential.

use super::lanes::{Bits, Float, Mask, polynomial};

/// e^x, as 2^k e^r with k a multiple of 1/8.
#[inline(always)]
pub fn exp<F: Float>(x: F) -> F {
    let [low, high] = F::FORMAT.exp_range;
    let x = x.raised_to(x.constant(low)).lowered_to(x.constant(high));
    let (unscaled, k, eighths) = reduced(x, 2 * F::FORMAT.bias);
    unscaled.scale(k, eighths)
}

/// The bits of `exp`, in fewer steps on lanes that have no instruction to scale with. A result
/// that is a normal number needs no clamp, and k can be added to its exponent.
#[inline(always)]
pub fn exp_mostly_moderate<F: Float>(x: F) -> F {
    let (unscaled, _, eighths) = reduced(x, 0);
    let usual = F::from_bits(unscaled.to_bits().plus(eighths.shr(3).shl(F::FORMAT.mantissa)));
    let moderate = x.abs().less(x.constant(0.68 * f64::from(F::FORMAT.bias)));
    F::rarely(
        moderate.not(),
        usual,
        #[inline(always)]
        || exp(x),
    )
}

/// e^x / 2^⌊k⌋; k; and bits whose low ones hold 8 (k + `bias`).
#[inline(always)]
fn reduced<F: Float>(x: F, bias: u32) -> (F, F, F::Bits) {
    let format = F::FORMAT;
    // Adding this rounds to eighths, and leaves their biased count in the low bits.
    let shift = x.constant(1.5 * format.integers() / 8.0 + f64::from(bias));
    let shifted = x.mul_add(x.constant(std::f64::consts::LOG2_E), shift);
    let k = shifted - shift;
    let r = k.mul_add(x.constant(-format.ln_2[0]), x);
    let r = k.mul_add(x.constant(-format.ln_2[1]), r);

    let root = F::lookup(&format.exp_table, shifted.to_bits());
    let slope = polynomial(r, format.exp).mul_add(r, x.constant(1.0));
    ((root * r).mul_add(slope, root), k, shifted.to_bits())
}
