//! The natural logarithm.

use super::lanes::{Bits, Float, Mask, polynomial};

/// A positive normal number as 2^k e^log (1 + r), with r small.
struct Reduced<F> {
    k: F,
    log: F,
    r: F,
}

#[inline(always)]
fn reduce<F: Float>(x: F) -> Reduced<F> {
    let format = F::FORMAT;
    let bits = x.to_bits();
    // The octave straddles 1, so that k and log are both zero where the result is tiny.
    let moved = bits.plus(bits.constant(format.power_bits(0) - format.ln_start));
    let k = F::from_small(moved.shr(format.mantissa), format.bias);
    let fraction = moved.and(bits.constant((1 << format.mantissa) - 1));
    let m = F::from_bits(fraction.plus(bits.constant(format.ln_start)));
    let eighth = moved.shr(format.mantissa - 3);
    Reduced {
        k,
        log: F::lookup(&format.ln_logs, eighth),
        r: m.mul_add(F::lookup(&format.ln_inverses, eighth), x.constant(-1.0)),
    }
}

#[inline(always)]
fn assemble<F: Float>(Reduced { k, log, r }: Reduced<F>) -> F {
    let format = F::FORMAT;
    let head = k.mul_add(r.constant(format.ln_2[0]), log);
    let tail = k.mul_add(r.constant(format.ln_2[1]), r);
    head + (r * r).mul_add(polynomial(r, format.ln), tail)
}

/// ln x, for any x.
#[inline(always)]
pub fn ln<F: Float>(x: F) -> F {
    let format = F::FORMAT;
    let least_normal = F::from_bits(x.to_bits().constant(1 << format.mantissa));
    let infinity = x.constant(f64::INFINITY);
    let ordinary = least_normal.at_most(x).and(x.less(infinity));
    F::rarely(
        ordinary.not(),
        assemble(reduce(x)),
        #[inline(always)]
        || {
            let mut scaled = reduce(x * x.constant(format.integers()));
            scaled.k = scaled.k - x.constant(f64::from(format.mantissa));
            let zero = x.constant(0.0);
            let positive = F::select(x.equal(infinity), infinity, assemble(scaled));
            let other = F::select(x.equal(zero), -infinity, x.constant(f64::NAN));
            F::select(zero.less(x), positive, other)
        },
    )
}

/// ln u for a uniform draw: no special values, and a few steps fewer for an ulp more error.
#[inline(always)]
pub(crate) fn ln_of_draw<F: Float>(u: F) -> F {
    let Reduced { k, log, r } = reduce(u);
    let slope = polynomial(r, F::FORMAT.ln).mul_add(r, u.constant(1.0));
    r.mul_add(slope, k.mul_add(u.constant(F::FORMAT.ln_2[0]), log))
}
