//! Maths functions that give the same bits on every machine.
//!
//! The standard library's `exp`, `ln`, `sin` and `cos` call the platform's C library, and their
//! last bits differ between systems. These are the functions that kernels use. Call them in a
//! plain Rust map, and to compute parameters, to keep a job repeatable. Those four are within 2
//! ulps of the true value for every argument.
//!
//! ```
//! use mithra::math;
//!
//! assert_eq!(math::exp(0.0), 1.0);
//! assert!((math::ln(math::exp(2.5_f32)) - 2.5).abs() < 1e-6);
//! ```

pub(crate) mod cells;
pub(crate) mod exp;
mod fitted;
pub(crate) mod format;
pub(crate) mod grid;
pub(crate) mod lanes;
pub(crate) mod ln;
pub(crate) mod normal;
pub(crate) mod operation;
pub(crate) mod scalar;
pub(crate) mod trig;

use std::ops::{Add, Div, Mul, Neg, Sub};

use crate::sealed::Sealed;
use operation::{Binary, Operations, Unary};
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
                    // These have no multiply-add.
                    Unary::Neg | Unary::Abs | Unary::Sqrt | Unary::Floor | Unary::Frozen | Unary::Not => {
                        function.apply(self)
                    }
                }
            }

            #[inline(always)]
            fn call_with(self, function: Binary, other: Self) -> Self {
                function.apply(self, other)
            }
        }
    )*};
}

real!(f64, f32);

/// e^x.
#[inline]
#[track_caller]
pub fn exp<R: Real>(x: R) -> R {
    x.call(Unary::Exp)
}

/// The natural logarithm: −∞ at 0, and NaN below.
#[inline]
#[track_caller]
pub fn ln<R: Real>(x: R) -> R {
    x.call(Unary::Ln)
}

/// The sine of `x` radians.
#[inline]
#[track_caller]
pub fn sin<R: Real>(x: R) -> R {
    x.call(Unary::Sin)
}

/// The cosine of `x` radians.
#[inline]
#[track_caller]
pub fn cos<R: Real>(x: R) -> R {
    x.call(Unary::Cos)
}

/// The chance that a standard normal is at most `x`. In `f64` its relative error is below 1e-15,
/// far into the lower tail too.
#[inline]
#[track_caller]
pub fn normal_cdf<R: Real>(x: R) -> R {
    x.call(Unary::NormalCdf)
}

/// The inverse of [`normal_cdf`]: ∓∞ at 0 and 1, and NaN outside them. In `f64` its relative error
/// is below 1e-15.
#[inline]
#[track_caller]
pub fn inverse_normal<R: Real>(p: R) -> R {
    p.call(Unary::InverseNormal)
}

/// The square root, correctly rounded.
#[inline]
#[track_caller]
pub fn sqrt<R: Real>(x: R) -> R {
    x.call(Unary::Sqrt)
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
