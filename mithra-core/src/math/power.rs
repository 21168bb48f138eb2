//! Powers and ln(1 + x), from a logarithm with a dozen bits to spare.

use super::exp::exp;
use super::lanes::{Bits, Float, Mask, polynomial, signed_by, two_product, two_sum};

/// ln x as a sum, for x that is positive and finite: k ln 2 + 2 atanh((m − 1) / (m + 1)).
#[inline(always)]
fn long_ln<F: Float>(x: F) -> (F, F) {
    let (format, one) = (F::FORMAT, x.constant(1.0));
    let subnormal = x.less(F::from_bits(x.to_bits().constant(1 << format.mantissa)));
    let bits = F::select(subnormal, x * x.constant(format.integers()), x).to_bits();
    let start = x.constant(std::f64::consts::FRAC_1_SQRT_2).to_bits();
    let moved = bits.plus(one.to_bits().minus(start));
    let k = F::from_small(moved.shr(format.mantissa), format.bias)
        - F::select(subnormal, x.constant(format.mantissa.into()), x.constant(0.0));
    let m = F::from_bits(moved.and(bits.constant((1 << format.mantissa) - 1)).plus(start));

    let (above, (below, below_lost)) = (m - one, two_sum(m, one));
    let inverse = one / below;
    let s = above * inverse;
    let s_lost = (-s).mul_add(below_lost, (-s).mul_add(below, above)) * inverse;
    let (square, square_lost) = two_product(s, s);
    let (cube, cube_lost) = two_product(square, s);
    let [third, third_lost] = [x.constant(format.two_thirds[0]), x.constant(format.two_thirds[1])];
    let (bend, bend_lost) = two_product(cube, third);
    let bend_lost =
        square_lost.mul_add(s, cube_lost).mul_add(third, cube.mul_add(third_lost, bend_lost));
    let slope = square.mul_add(square, square) + one;
    let rest = (s_lost + s_lost).mul_add(slope, bend_lost);
    let rest = (cube * square).mul_add(polynomial(square, format.atanh), rest);

    let (whole, whole_lost) = two_product(k, x.constant(format.ln_2[0]));
    let (sum, first_lost) = two_sum(whole, s + s);
    let (sum, second_lost) = two_sum(sum, bend);
    two_sum(
        sum,
        k.mul_add(x.constant(format.ln_2[1]), whole_lost) + first_lost + second_lost + rest,
    )
}

/// ln(1 + x).
#[inline(always)]
pub fn ln_1p<F: Float>(x: F) -> F {
    let (zero, infinity) = (x.constant(0.0), x.constant(f64::INFINITY));
    let (sum, lost) = two_sum(x.constant(1.0), x);
    let ((high, low), share) = (long_ln(sum), lost / sum);
    let usual = high + (share * share).mul_add(x.constant(-0.5), low + share);
    let outside = F::select(sum.equal(zero), -infinity, x.constant(f64::NAN));
    let itself = x.equal(zero).or(x.equal(infinity));
    F::select(itself, x, F::select(zero.less(sum), usual, outside))
}

/// x to the power y, with the special cases of C's `pow`.
#[inline(always)]
pub fn powf<F: Float>(x: F, y: F) -> F {
    let (zero, one, infinity) = (x.constant(0.0), x.constant(1.0), x.constant(f64::INFINITY));
    let (size, (high, low)) = (x.abs(), long_ln(x.abs()));
    let (power, lost) = two_product(y, high);
    let rough = exp(power);
    let usual = F::select(rough.less(infinity), rough.mul_add(y.mul_add(low, lost), rough), rough);
    let ordinary = zero.less(x).and(x.less(infinity)).and(power.abs().less(x.constant(700.0)));
    F::rarely(
        ordinary.not(),
        usual,
        #[inline(always)]
        || {
            let grows = one.less(size).and(zero.less(y)).or(size.less(one).and(y.less(zero)));
            let finite =
                zero.less(size).and(size.less(infinity)).and(power.abs().less(x.constant(800.0)));
            let magnitude = F::select(finite, usual.abs(), F::select(grows, infinity, zero));
            let magnitude = F::select(size.equal(one), one, magnitude);
            let (whole, half) = (y.floor().equal(y), y * x.constant(0.5));
            let odd = whole.and(half.floor().less(half));
            let signed = F::select(odd, signed_by(magnitude, x), magnitude);
            let complex = x.less(zero).and(size.less(infinity)).and(whole.not());
            let undefined = complex.or(x.equal(x).and(y.equal(y)).not());
            F::select(
                y.equal(zero).or(x.equal(one)),
                one,
                F::select(undefined, x.constant(f64::NAN), signed),
            )
        },
    )
}
