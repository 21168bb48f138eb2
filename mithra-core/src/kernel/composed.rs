//! Functions that are made of the others, and so need nothing of a backend.

use std::f64::consts::{LOG2_E, LOG10_E};

use super::trace::as_one_line;
use super::{Condition, Int, Var};

macro_rules! composed {
    ($($(#[$doc:meta])* $name:ident($x:ident $(, $y:ident)?) $body:block)*) => {$(
        $(#[$doc])*
        #[track_caller]
        pub fn $name(self $(, $y: impl Into<Var>)?) -> Var {
            let $x = self;
            $(let $y: Var = $y.into();)?
            as_one_line(|| $body)
        }
    )*};
}

/// −1 or 1, for an odd function that is taken of the magnitude.
fn side(x: Var) -> Var {
    x.lt(0.0).continuous().select(-1.0, 1.0)
}

fn is_ordinary(size: Var) -> Condition {
    (size.gt(0.0) & size.lt(f64::INFINITY)).continuous()
}

/// A logarithm of `x` that is whole at the powers of its `base`, so that `floor` finds them.
fn logarithm(x: Var, base: f64, of_e: f64) -> Var {
    let rough = x.ln() * of_e;
    let whole = (rough.frozen() + 0.5).floor();
    let rest = (x.frozen() / Var::from(base).powf(whole)).ln() * of_e;
    let is_power = (whole + rest).equals(whole);
    rough + is_power.continuous().select(whole - rough, 0.0).frozen()
}

/// These are within 4 units in the last place, and `tan` within the errors of `sin` and `cos`.
impl Var {
    composed! {
        /// The least integer that is not less.
        ceil(x) { -(-x).floor() }
        /// The integer part.
        trunc(x) { x.lt(0.0).select(x.ceil(), x.floor()) }
        /// The nearest integer, and of two the even one.
        round_ties_even(x) {
            let low = x.floor();
            let (rest, is_odd) = (x - low, (0.5 * low).floor().lt(0.5 * low));
            (rest.gt(0.5) | rest.equals(0.5) & is_odd).select(low + 1.0, low)
        }
        /// The tangent.
        tan(x) { x.sin() / x.cos() }
        /// The arcsine.
        asin(x) { x.atan2(((1.0 - x) * (1.0 + x)).sqrt()) }
        /// The arctangent.
        atan(x) { x.atan2(1.0) }
        /// The hyperbolic sine. It overflows where `exp` does.
        sinh(x) { 0.5 * x.exp_m1() - 0.5 * (-x).exp_m1() }
        /// The hyperbolic cosine. It overflows where `exp` does.
        cosh(x) { 0.5 * x.exp() + 0.5 * (-x).exp() }
        /// The inverse of `sinh`. It overflows where twice its argument does.
        asinh(x) {
            let size = side(x) * x;
            // Past this the ratio is 1, and the square still fits a single.
            let modest = size.min(1e18);
            side(x) * (size + size * (modest / (1.0 + (1.0 + modest * modest).sqrt()))).ln_1p()
        }
        /// The inverse of `cosh`. It overflows where twice its argument does.
        acosh(x) { ((x - 1.0) + (x - 1.0).sqrt() * (x + 1.0).sqrt()).ln_1p() }
        /// The inverse of `tanh`.
        atanh(x) { 0.5 * (x.ln_1p() - (-x).ln_1p()) }
        /// The logarithm to base 2.
        log2(x) { logarithm(x, 2.0, LOG2_E) }
        /// The logarithm to base 10.
        log10(x) { logarithm(x, 10.0, LOG10_E) }
        /// The cube root.
        cbrt(x) {
            // A third is not exact, which one of Newton's steps makes up for.
            let rough = side(x) * (side(x) * x).powf(1.0 / 3.0);
            is_ordinary(x.abs()).select(rough - (rough - x / (rough * rough)) / 3.0, rough)
        }
        /// The length of a vector, with no overflow on the way.
        hypot(x, y) {
            let most = x.abs().max(y.abs()).frozen();
            let unit = is_ordinary(most).select(most, 1.0);
            let length = unit * ((x / unit).powi(2) + (y / unit).powi(2)).sqrt();
            let is_infinite = x.abs().equals(f64::INFINITY) | y.abs().equals(f64::INFINITY);
            is_infinite.continuous().select(f64::INFINITY, length)
        }
    }

    /// The quotient rounded down, and the remainder, which has the divisor's sign. The remainder is
    /// exact or else NaN, which it may be once the quotient has twice the digits of the precision.
    #[track_caller]
    pub fn div_mod_floor(self, divisor: impl Into<Var>) -> (Var, Var) {
        let divisor = divisor.into();
        as_one_line(|| {
            let less =
                |x: Var, times: Var| times.equals(0.0).select(x, (-times).mul_add(divisor, x));
            let rough = (self / divisor).floor();
            let rest = less(self, rough);
            // A quotient that is past a single's whole numbers may be off by more than 1.
            let is_large = rough.abs().ge(f64::from(1 << 23)) & rough.abs().lt(f64::INFINITY);
            let more = is_large.select((rest / divisor).floor(), 0.0);
            let (whole, rest) = (rough + more, less(rest, more));
            let rest = rest.abs().gt(divisor.abs()).select(f64::NAN, rest);
            // The quotient may have been rounded up to a whole number.
            let is_over = (rest * side(divisor)).lt(0.0);
            is_over.choose((whole - 1.0, rest + divisor), (whole, rest))
        })
    }
}

impl Int {
    /// The quotient rounded down, and the remainder, which has the divisor's sign.
    #[track_caller]
    pub fn div_mod_floor(self, divisor: impl Into<Int>) -> (Int, Int) {
        let divisor = divisor.into();
        as_one_line(|| {
            let (whole, rest) = (self / divisor, self % divisor);
            let is_over = !rest.equals(0) & (rest ^ divisor).lt(0);
            is_over.choose((whole - 1, rest + divisor), (whole, rest))
        })
    }
}
