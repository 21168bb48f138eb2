//! Sine and cosine, for angles of any size.

use super::lanes::{Bits, Float, polynomial, two_sum};

/// sin x.
#[inline(always)]
pub fn sin<F: Float>(x: F) -> F {
    // Reduction turns −0 into +0.
    F::select(x.equal(x.constant(0.0)), x, sine_ahead(x, 0.0))
}

/// cos x.
#[inline(always)]
pub fn cos<F: Float>(x: F) -> F {
    sine_ahead(x, 1.0)
}

/// An angle as `quarters` right angles, plus `r + tail` of at most about π/4.
struct Reduced<F> {
    quarters: F,
    r: F,
    tail: F,
}

/// sin(x + ahead π/2).
#[inline(always)]
fn sine_ahead<F: Float>(x: F, ahead: f64) -> F {
    F::rarely(
        x.constant(F::FORMAT.large_angle).at_most(x.abs()),
        evaluate(reduce_small(x), ahead),
        #[inline(always)]
        || evaluate(reduce_large(x), ahead),
    )
}

/// Cody and Waite's reduction.
#[inline(always)]
fn reduce_small<F: Float>(x: F) -> Reduced<F> {
    let [first, second, third] = F::FORMAT.half_pi;
    let quarters = (x * x.constant(std::f64::consts::FRAC_2_PI)).nearest();
    let exact = quarters.mul_add(x.constant(-first), x);
    let product = quarters * x.constant(-second);
    let (r, lost) = two_sum(exact, product);
    let lost = lost + quarters.mul_add(x.constant(-second), -product);
    Reduced { quarters, r, tail: quarters.mul_add(x.constant(-third), lost) }
}

/// Payne and Hanek's reduction, in floating point: x 2/π modulo 4, one exact product at a time.
#[inline(always)]
fn reduce_large<F: Float>(x: F) -> Reduced<F> {
    let format = F::FORMAT;
    let scaled = x * x.constant(format.two_over_pi_scale);
    let zero = x.constant(0.0);
    let (mut quarters, mut high, mut middle, mut low) = (zero, zero, zero, zero);
    for &chunk in format.two_over_pi {
        let product = scaled * x.constant(chunk);
        for term in [product, scaled.mul_add(x.constant(chunk), -product)] {
            let term = (term * x.constant(0.25)).nearest().mul_add(x.constant(-4.0), term);
            let (sum, lost) = two_sum(high, term);
            let whole = sum.nearest();
            quarters = quarters + whole;
            high = sum - whole;
            let (sum, lost) = two_sum(middle, lost);
            middle = sum;
            low = low + lost;
        }
    }
    let (high, lost) = two_sum(high, middle);
    let (first, second) = (x.constant(format.half_pi[0]), x.constant(format.half_pi[1]));
    let r = high * first;
    let tail = (lost + low).mul_add(first, high.mul_add(second, high.mul_add(first, -r)));
    Reduced { quarters, r, tail }
}

#[inline(always)]
fn evaluate<F: Float>(Reduced { quarters, r, tail }: Reduced<F>, ahead: f64) -> F {
    let format = F::FORMAT;
    let z = r * r;
    let sine = r + (r * z).mul_add(polynomial(z, format.sin), tail);
    let bend = polynomial(z, format.cos).mul_add(z, r.constant(-0.5));
    let cosine = bend.mul_add(z, -(r * tail)) + r.constant(1.0);

    // Adding this leaves the quadrant in the low two bits.
    let quadrant = (quarters + r.constant(1.5 * format.integers() + ahead)).to_bits();
    let odd = F::from_small(quadrant.and(quadrant.constant(1)), 0).equal(r.constant(1.0));
    let sign = quadrant.shr(1).shl(format.width - 1);
    F::from_bits(F::select(odd, cosine, sine).to_bits().xor(sign))
}
