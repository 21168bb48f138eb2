//! The logarithm of the gamma function.

use super::lanes::{Float, Mask, polynomial};
use super::ln::ln;

/// Stirling's series serves from here on.
const LARGE: f64 = 8.0;
/// ln √(2π) − ½.
const STIRLING_REST: f64 = 0.418_938_533_204_672_7;
/// Up to here, ln Γ(−x) all but cancels the logarithm of a pole beside x.
const CANCELLING: f64 = 24.0;

/// Brings an x below `most` within ½ of 2, as Γ(x) is (x − 1) Γ(x − 1). It gives that and the factor.
#[inline(always)]
fn lower<F: Float>(x: F, most: f64) -> (F, F) {
    let (mut lowered, mut product) = (x, x.constant(1.0));
    for _ in 2..most as u32 {
        let lowers = x.constant(2.5).at_most(lowered);
        lowered = F::select(lowers, lowered - x.constant(1.0), lowered);
        product = F::select(lowers, product * lowered, product);
    }
    (lowered, product)
}

/// ln |Γ(x)|. That of a negative x is ln |π / (x sin πx)| − ln Γ(−x).
#[inline(always)]
pub fn ln_gamma<F: Float>(x: F) -> F {
    let (format, size, zero) = (F::FORMAT, x.abs(), x.constant(0.0));
    let (one, half, infinity) = (x.constant(1.0), x.constant(0.5), x.constant(f64::INFINITY));
    let (small, large) = (size.less(half), x.constant(LARGE).at_most(size));

    let (lowered, product) = lower(size, LARGE);
    let log = ln(F::select(small.or(large), size, product));
    let inverse = one / size;
    let rest =
        inverse.mul_add(polynomial(inverse * inverse, format.stirling), x.constant(STIRLING_REST));
    let positive = F::rarely(
        large.not(),
        (size - half).mul_add(log - one, rest),
        #[inline(always)]
        || {
            let (first, second) = (F::select(small, size, size - one), lowered - x.constant(2.0));
            let near_1 = first.mul_add(polynomial(first, format.ln_gamma_near_1), zero - log);
            let near_2 = second.mul_add(polynomial(second, format.ln_gamma_near_2), log);
            F::select(size.less(x.constant(1.5)), near_1, near_2)
        },
    );
    F::rarely(
        x.less(x.constant(-1e-18)),
        positive,
        #[inline(always)]
        || {
            let r = (x - x.nearest()).abs();
            let sine = -r * polynomial(r * r, format.turn_sin) * polynomial(r * r, format.turn_cos);
            // Where the two would cancel, their factors share one logarithm.
            let cancels = x.constant(2.5).at_most(size).and(size.less(x.constant(CANCELLING)));
            let (lowered, product) = lower(size, CANCELLING);
            let second = lowered - x.constant(2.0);
            let near_2 = second * polynomial(second, format.ln_gamma_near_2);
            let factor = size * x.constant(std::f64::consts::FRAC_1_PI);
            let reflected = -ln(sine * factor * F::select(cancels, product, one))
                - F::select(cancels, near_2, positive);
            F::select(zero.less(r), reflected, infinity)
        },
    )
}
