//! Maths functions that give the same bits on every machine.
//!
//! The standard library's `exp`, `ln`, `sin` and `cos` call the platform's C library, and their
//! last bits differ between systems. These are the functions that kernels use. Call them in a
//! plain Rust map, and to compute parameters, to keep a job repeatable. Unless it says otherwise,
//! each is within 2 ulps of the true value for every argument.
//!
//! ```
//! use mithra::math;
//!
//! assert_eq!(math::exp(0.0), 1.0);
//! assert!((math::ln(math::exp(2.5_f32)) - 2.5).abs() < 1e-6);
//! ```

mod arc;
pub(crate) mod cells;
pub(crate) mod counters;
mod erf;
pub(crate) mod exact;
pub(crate) mod exp;
mod fitted;
pub(crate) mod format;
mod gamma;
pub(crate) mod grid;
pub(crate) mod integer;
pub(crate) mod lanes;
pub(crate) mod ln;
pub(crate) mod normal;
pub(crate) mod operation;
mod power;
pub(crate) mod scalar;
pub(crate) mod trig;

use std::ops::{Add, Div, Mul, Neg, Sub};

use crate::sealed::Sealed;
use operation::{Binary, Operations, Ternary, Unary};
use scalar::with_fma;

/// The version of the last bits of these functions, and of the normal draws made with them.
pub const NUMERICS_VERSION: u32 = 1;

/// A number that these functions take: `f64`, `f32`, or a kernel's [`Var`](crate::Var).
///
/// One generic formula then serves plain Rust and kernels. The trait is sealed.
///
/// ```
/// use mithra::math::{self, Real};
///
/// fn logistic<R: Real>(x: R) -> R {
///     R::literal(1.0) / (R::literal(1.0) + math::exp(-x))
/// }
/// let kernel = mithra::Kernel::trace(|k| logistic(k.index()))?;
/// assert_eq!(kernel.evaluate(2)?, logistic(2.0));
/// # Ok::<(), mithra::Error>(())
/// ```
pub trait Real:
    Copy
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Neg<Output = Self>
    + Operations
{
    /// `value` in this type.
    fn literal(value: f64) -> Self;
}

macro_rules! real {
    ($($float:ty),*) => {$(
        impl Sealed for $float {}

        impl Real for $float {
            #[inline]
            fn literal(value: f64) -> Self {
                value as $float
            }
        }

        impl Operations for $float {
            #[inline(always)]
            fn call(self, function: Unary) -> Self {
                match function {
                    Unary::Exp => with_fma(#[inline(always)] || exp::exp(self)),
                    Unary::Ln => with_fma(#[inline(always)] || ln::ln(self)),
                    Unary::Sin => with_fma(#[inline(always)] || trig::sin(self)),
                    Unary::Cos => with_fma(#[inline(always)] || trig::cos(self)),
                    Unary::NormalCdf => with_fma(#[inline(always)] || normal::normal_cdf(self)),
                    Unary::InverseNormal => with_fma(#[inline(always)] || normal::inverse_normal(self)),
                    Unary::ExpM1 => with_fma(#[inline(always)] || exp::exp_m1(self)),
                    Unary::Ln1p => with_fma(#[inline(always)] || power::ln_1p(self)),
                    Unary::Tanh => with_fma(#[inline(always)] || exp::tanh(self)),
                    Unary::Acos => with_fma(#[inline(always)] || arc::acos(self)),
                    Unary::Erf => with_fma(#[inline(always)] || erf::erf(self)),
                    Unary::Erfc => with_fma(#[inline(always)] || erf::erfc(self)),
                    Unary::LnGamma => with_fma(#[inline(always)] || gamma::ln_gamma(self)),
                    // These have no multiply-add.
                    Unary::Neg | Unary::Abs | Unary::Sqrt | Unary::Floor | Unary::Frozen | Unary::Not => {
                        function.apply(self)
                    }
                }
            }

            #[inline(always)]
            fn call_with(self, function: Binary, other: Self) -> Self {
                use Binary::*;
                match function {
                    Powf => with_fma(#[inline(always)] || power::powf(self, other)),
                    Atan2 => with_fma(#[inline(always)] || arc::atan2(self, other)),
                    Add | Sub | Mul | Div | Max | Min | Less | AtMost | Equal | And | Or | MulOrZero => {
                        function.apply(self, other)
                    }
                }
            }

            #[inline(always)]
            fn call_with_two(self, function: Ternary, second: Self, third: Self) -> Self {
                function.apply(self, second, third)
            }
        }
    )*};
}

real!(f64, f32);

macro_rules! functions {
    ($($(#[$doc:meta])* $name:ident => $op:ident,)*) => {$(
        $(#[$doc])*
        #[inline]
        #[track_caller]
        pub fn $name<R: Real>(x: R) -> R {
            x.call(Unary::$op)
        }
    )*};
}

functions! {
    /// e^x.
    exp => Exp,
    /// e^x − 1, which keeps its digits near 0.
    exp_m1 => ExpM1,
    /// The natural logarithm: −∞ at 0, and NaN below.
    ln => Ln,
    /// ln(1 + x), which keeps its digits near 0.
    ln_1p => Ln1p,
    /// The sine of `x` radians.
    sin => Sin,
    /// The cosine of `x` radians.
    cos => Cos,
    /// The angle from 0 to π with this cosine, and NaN outside −1 to 1.
    acos => Acos,
    /// The hyperbolic tangent.
    tanh => Tanh,
    /// The error function.
    erf => Erf,
    /// 1 − [`erf`], within 4 ulps however small it is.
    erfc => Erfc,
    /// ln |Γ(x)|, which is ∞ at 0 and at each negative integer. It is within 4 ulps for a positive
    /// `x`. For a negative one, near which it may cross zero, the error is within 8 ulps of 1 or of
    /// the value, whichever is the greater.
    ln_gamma => LnGamma,
    /// The chance that a standard normal is at most `x`. In `f64` its relative error is below 1e-15,
    /// far into the lower tail too.
    normal_cdf => NormalCdf,
    /// The inverse of [`normal_cdf`]: ∓∞ at 0 and 1, and NaN outside them. In `f64` its relative error
    /// is below 1e-15.
    inverse_normal => InverseNormal,
    /// The square root, correctly rounded.
    sqrt => Sqrt,
}

/// `x` to the power `y`. Zeros, infinities and negative numbers give what [`f64::powf`] does.
#[inline]
#[track_caller]
pub fn powf<R: Real>(x: R, y: R) -> R {
    x.call_with(Binary::Powf, y)
}

/// The angle of the point (x, y), from −π to π. Zeros and infinities give what [`f64::atan2`] does.
#[inline]
#[track_caller]
pub fn atan2<R: Real>(y: R, x: R) -> R {
    y.call_with(Binary::Atan2, x)
}

/// The larger operand. Unlike [`f64::max`], it is NaN if either is, and `a` on a tie of zeros.
#[inline]
#[track_caller]
pub fn max<R: Real>(a: R, b: R) -> R {
    a.call_with(Binary::Max, b)
}

/// The smaller operand. Unlike [`f64::min`], it is NaN if either is, and `a` on a tie of zeros.
#[inline]
#[track_caller]
pub fn min<R: Real>(a: R, b: R) -> R {
    a.call_with(Binary::Min, b)
}

/// `x`, with one NaN for all, since processors disagree on a NaN's sign and payload.
#[inline]
pub(crate) fn canonical(x: f64) -> f64 {
    // On the bits, or the compiler may take any NaN for the one that is asked for.
    let bits = x.to_bits();
    f64::from_bits(if bits << 1 > f64::INFINITY.to_bits() << 1 { 0x7FF8 << 48 } else { bits })
}
