//! The exponential, and its near kin.

use super::format::Format;
use super::lanes::{Bits, Float, Mask, polynomial, signed_by, two_sum};

/// e^x, as 2^k e^r with k a multiple of 1/8.
#[inline(always)]
pub fn exp<F: Float>(x: F) -> F {
    let [low, high] = F::FORMAT.exp_range;
    exp_unclamped(x.raised_to(x.constant(low)).lowered_to(x.constant(high)))
}

/// The bits of `exp` where x [`is_moderate`], on lanes that have an instruction to scale with.
#[inline(always)]
pub fn exp_unclamped<F: Float>(x: F) -> F {
    let (unscaled, k, eighths) = reduced(x, 2 * F::FORMAT.bias);
    unscaled.scale(k, eighths)
}

/// Whether e^x is surely a normal number, given x² or anything greater.
#[inline(always)]
pub fn is_moderate<F: Float>(square: F) -> F::Mask {
    square.less(square.constant(moderate::<F>() * moderate::<F>()))
}

/// [`is_moderate`], given x itself.
#[inline(always)]
pub fn has_moderate_size<F: Float>(x: F) -> F::Mask {
    x.abs().less(x.constant(moderate::<F>()))
}

#[inline(always)]
fn moderate<F: Float>() -> f64 {
    0.68 * f64::from(F::FORMAT.bias)
}

/// The bits of `exp`, for lanes that branch cheaply: it clamps and scales only where it must.
#[inline(always)]
pub fn exp_by_cases<F: Float>(x: F) -> F {
    let (Format { bias, mantissa, exp_range: [low, high], .. }, number) =
        (F::FORMAT, |n| x.constant(n));
    let (unscaled, k, eighths) = reduced(x, 2 * bias);
    let exponent = eighths.shr(3).minus(eighths.constant(u64::from(2 * bias))).shl(*mantissa);
    let usual = F::from_bits(unscaled.to_bits().plus(exponent));
    F::rarely(has_moderate_size(x).not(), usual, || {
        let finite = F::select(x.less(number(*low)), number(0.0), unscaled.scale(k, eighths));
        F::select(number(*high).less(x), number(f64::INFINITY), finite)
    })
}

/// The bits of `exp` where x [`is_moderate`], in fewer steps on lanes that have no instruction to
/// scale with: it needs no clamp, and k can be added to its exponent.
#[inline(always)]
pub fn exp_of_moderate<F: Float>(x: F) -> F {
    let (unscaled, _, eighths) = reduced(x, 0);
    F::from_bits(unscaled.to_bits().plus(eighths.shr(3).shl(F::FORMAT.mantissa)))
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

/// e^x − 1, as 2^k − 1 + 2^k (e^r − 1) with k whole.
#[inline(always)]
pub fn exp_m1<F: Float>(x: F) -> F {
    let format = F::FORMAT;
    let bounded = x.raised_to(x.constant(-40.0)).lowered_to(x.constant(format.exp_range[1]));
    let shift = x.constant(1.5 * format.integers() + f64::from(format.bias - 1));
    let shifted = bounded.mul_add(x.constant(std::f64::consts::LOG2_E), shift);
    let k = shifted - shift;
    let (r, tail) =
        (k.mul_add(x.constant(-format.ln_2[0]), bounded), k * x.constant(-format.ln_2[1]));
    let (square, curve) = (r * r, polynomial(r, format.exp_m1));
    let rest = square.mul_add(curve, tail.mul_add(square.mul_add(curve, r), tail));
    // Half of 2^k, since the whole may overflow where the result does not.
    let half = F::from_bits(shifted.to_bits().shl(format.mantissa));
    let (head, lost) = two_sum(half - x.constant(0.5), half * r);
    let sum = head + half.mul_add(rest, lost);
    F::select(x.abs().less(x.constant(1e-20)), x, sum + sum)
}

/// tanh x.
#[inline(always)]
pub fn tanh<F: Float>(x: F) -> F {
    let (size, square, one) = (x.abs(), x * x, x.constant(1.0));
    let near = (size * square).mul_add(polynomial(square, F::FORMAT.tanh), size);
    let far = one - x.constant(2.0) / (exp(size + size) + one);
    signed_by(F::select(size.less(x.constant(0.625)), near, far), x)
}
