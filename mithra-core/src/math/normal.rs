//! The standard normal distribution function, and its inverse.

use super::exp::exp;
use super::lanes::{Float, polynomial};
use super::ln::ln;

/// Φ(x).
#[inline(always)]
pub fn normal_cdf<F: Float>(x: F) -> F {
    let (one, half) = (x.constant(1.0), x.constant(-0.5));
    let distance = x.abs().lowered_to(x.constant(40.0));
    // Far out, the square's rounding would be most of the error, so it is put back.
    let square = distance * distance;
    let lost = distance.mul_add(distance, -square);
    let inverse = one / (distance + x.constant(4.0));
    let scaled =
        polynomial(inverse.mul_add(x.constant(4.0), half), F::FORMAT.normal_tail) * inverse;
    let tail = (lost * half).mul_add(scaled, scaled) * exp(square * half);
    F::select(x.constant(0.0).less(x), one - tail, tail)
}

/// Φ⁻¹(p), through the change of variable of Giles (2010).
#[inline(always)]
pub fn inverse_normal<F: Float>(p: F) -> F {
    let (format, one, three) = (F::FORMAT, p.constant(1.0), p.constant(3.0));
    let span = p.mul_add(p.constant(2.0), -one);
    let w = -ln(p * p.constant(4.0) * (one - p));
    F::rarely(
        p.constant(6.0).less(w),
        span * polynomial(w - three, format.quantile_centre),
        #[inline(always)]
        || {
            let log = ln(w);
            let near = polynomial(log - p.constant(2.5), format.quantile_near);
            let far = polynomial(log - p.constant(5.0), format.quantile_far);
            let size = w.sqrt() * F::select(log.less(p.constant(3.25)), near, far);
            let size = F::select(w.equal(p.constant(f64::INFINITY)), w, size);
            F::select(span.less(p.constant(0.0)), -size, size)
        },
    )
}
