//! Angles from their sides.

use super::lanes::{Float, Mask, polynomial, signed_by, two_sum};

/// `quarters` right angles, plus `head + tail`.
#[inline(always)]
fn turned<F: Float>(quarters: F, head: F, tail: F) -> F {
    let [first, second, _] = F::FORMAT.half_pi;
    let (sum, lost) = two_sum(quarters * head.constant(first), head);
    sum + (quarters.mul_add(head.constant(second), lost) + tail)
}

/// The angle of the point (x, y), with the special cases of C's `atan2`.
#[inline(always)]
pub fn atan2<F: Float>(y: F, x: F) -> F {
    let (zero, one) = (x.constant(0.0), x.constant(1.0));
    let steep = x.abs().less(y.abs());
    let (short, long) = (F::select(steep, x, y).abs(), F::select(steep, y, x).abs());
    // Two zeros and two infinities have no quotient.
    let q = F::select(short.equal(long), F::select(short.equal(zero), zero, one), short / long);
    let square = q * q;
    let tail = q * square * polynomial(square, F::FORMAT.atan);

    let leftward = signed_by(one, x).less(zero);
    let quarters = F::select(steep, one, F::select(leftward, x.constant(2.0), zero));
    let sign = F::select(steep.and(leftward).or(steep.or(leftward).not()), one, -one);
    signed_by(turned(quarters, sign * q, sign * tail), y)
}

/// acos x: π/2 − asin x near 0, and from 2 asin √((1 − |x|) / 2) elsewhere.
#[inline(always)]
pub fn acos<F: Float>(x: F) -> F {
    let (zero, one, half) = (x.constant(0.0), x.constant(1.0), x.constant(0.5));
    let near = x.abs().at_most(half);
    let square = F::select(near, x * x, (one - x.abs()) * half);
    let sine = F::select(near, x, square.sqrt());
    let factor = F::select(near, -one, signed_by(x.constant(2.0), x));
    let quarters = F::select(near, one, F::select(x.less(zero), x.constant(2.0), zero));
    let head = factor * sine;
    turned(quarters, head, head * square * polynomial(square, F::FORMAT.asin))
}
