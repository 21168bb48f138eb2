//! The error function, and its complement.

use super::exp::exp;
use super::lanes::{Float, polynomial, signed_by, two_product, two_sum};

/// erf(x) − x, for x up to 1 in size.
#[inline(always)]
fn excess<F: Float>(x: F) -> F {
    x * polynomial(x * x, F::FORMAT.erf)
}

/// erfc x, for x from ½ on. Its change of variable is that of Shepherd and Laframboise (1981).
#[inline(always)]
fn tail<F: Float>(x: F) -> F {
    let (x, one, four) = (x.lowered_to(x.constant(28.0)), x.constant(1.0), x.constant(4.0));
    let rest = polynomial((x - four) / (x + four), F::FORMAT.erfc);
    let ((divisor, divisor_lost), (square, square_lost)) = (two_sum(x + x, one), two_product(x, x));
    let inverse = one / divisor;
    let ratio = rest.mul_add(inverse, inverse);
    // What the quotient and the square have lost to rounding is put back.
    let short = (-ratio).mul_add(divisor_lost, (-ratio).mul_add(divisor, one) + rest);
    let bell = exp(-square);
    ratio.mul_add(bell, (-ratio).mul_add(square_lost, short * inverse) * bell)
}

/// erf x.
#[inline(always)]
pub fn erf<F: Float>(x: F) -> F {
    let (size, one) = (x.abs(), x.constant(1.0));
    let near = size.mul_add(polynomial(x * x, F::FORMAT.erf), size);
    signed_by(F::select(size.less(one), near, one - tail(size)), x)
}

/// 1 − erf x.
#[inline(always)]
pub fn erfc<F: Float>(x: F) -> F {
    let ((head, lost), far) = (two_sum(x.constant(1.0), -x), tail(x.abs()));
    let far = F::select(x.less(x.constant(0.0)), x.constant(2.0) - far, far);
    F::select(x.abs().less(x.constant(0.5)), head + (lost - excess(x)), far)
}
