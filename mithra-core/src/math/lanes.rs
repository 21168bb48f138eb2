//! The primitives over which every formula is written once.
//!
//! An implementation may be one number, a SIMD vector or a register of generated code. Each
//! primitive is exact or correctly rounded, which is why all of them give the same bits. A method
//! that makes a constant takes `self` only for its context, such as a SIMD token.

use std::ops::{Add, Div, Mul, Neg, Sub};

use super::format::{Format, Table};
use super::operation::Function;

/// Lanes of `f64` or `f32`.
pub trait Float:
    Copy
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Neg<Output = Self>
{
    /// Unsigned lanes of the same width.
    type Bits: Bits;
    /// The result of a comparison.
    type Mask: Mask;
    /// The lanes' format.
    const FORMAT: &'static Format;

    /// `value`, rounded to the format, in every lane.
    fn constant(self, value: f64) -> Self;
    /// `self * a + b`, rounded once.
    fn mul_add(self, a: Self, b: Self) -> Self;
    /// The square root.
    fn sqrt(self) -> Self;
    /// The magnitude.
    fn abs(self) -> Self;
    /// The largest integer that is not greater.
    fn floor(self) -> Self;
    /// The nearest integer, ties to even.
    fn nearest(self) -> Self;
    /// `self < other`; false for NaN.
    fn less(self, other: Self) -> Self::Mask;
    /// `self <= other`; false for NaN.
    fn at_most(self, other: Self) -> Self::Mask;
    /// `self == other`; false for NaN.
    fn equal(self, other: Self) -> Self::Mask;
    /// `yes` where the mask is set, `no` elsewhere.
    fn select(mask: Self::Mask, yes: Self, no: Self) -> Self;
    /// The lanes' bits.
    fn to_bits(self) -> Self::Bits;
    /// The lanes with these bits.
    fn from_bits(bits: Self::Bits) -> Self;
    /// The entry that the low three bits of `index` name.
    fn lookup(table: &'static Table, index: Self::Bits) -> Self;
    /// `select(mask, rare(), usual)`, which need not call `rare` when no lane wants it.
    fn rarely(mask: Self::Mask, usual: Self, rare: impl FnOnce() -> Self) -> Self;

    /// Whether heavy operations go through [`call_apart`](Self::call_apart), which saves compiling them
    /// again where inlining would gain little.
    const CALLS_APART: bool = false;

    /// What a heavy operation gives, by code that is compiled once.
    fn call_apart(function: Function, _operands: &[Self]) -> Self {
        unreachable!("these lanes inline {function:?}")
    }

    /// `self`, as a point that all lanes reach before any goes on. It only guides the compiler.
    #[inline(always)]
    fn abreast(self) -> Self {
        self
    }

    /// The value of an integer below 2^mantissa, less `bias`.
    #[inline(always)]
    fn from_small(integer: Self::Bits, bias: u32) -> Self {
        let format = Self::FORMAT;
        let shifted =
            Self::from_bits(integer.or(integer.constant(format.power_bits(format.mantissa))));
        shifted - shifted.constant(format.integers() + f64::from(bias))
    }

    /// `self * 2^floor(exponent)`, rounded once, for `self` near 1.
    ///
    /// The low bits of `eighths` hold `8 * (exponent + 2 * bias)`: use whichever form is faster.
    #[inline(always)]
    fn scale(self, exponent: Self, eighths: Self::Bits) -> Self {
        let _ = exponent;
        scale_in_halves(self, eighths)
    }

    /// `select(self < floor, floor, self)`: a NaN in `self` stays.
    #[inline(always)]
    fn raised_to(self, floor: Self) -> Self {
        Self::select(self.less(floor), floor, self)
    }

    /// `select(ceiling < self, ceiling, self)`: a NaN in `self` stays.
    #[inline(always)]
    fn lowered_to(self, ceiling: Self) -> Self {
        Self::select(ceiling.less(self), ceiling, self)
    }
}

/// [`Float::scale`] by two factors, since one cannot reach the subnormals or the top binade.
#[inline(always)]
pub fn scale_in_halves<F: Float>(x: F, eighths: F::Bits) -> F {
    let half = eighths.shr(4);
    let rest = eighths.shr(3).minus(half);
    x * F::from_bits(half.shl(F::FORMAT.mantissa)) * F::from_bits(rest.shl(F::FORMAT.mantissa))
}

/// Lanes of `u64` or `u32`. Arithmetic wraps.
pub trait Bits: Copy {
    /// The low bits of `value` in every lane.
    fn constant(self, value: u64) -> Self;
    /// The sum.
    fn plus(self, other: Self) -> Self;
    /// The difference.
    fn minus(self, other: Self) -> Self;
    /// Bitwise and.
    fn and(self, other: Self) -> Self;
    /// Bitwise or.
    fn or(self, other: Self) -> Self;
    /// Bitwise exclusive or.
    fn xor(self, other: Self) -> Self;
    /// A left shift.
    fn shl(self, by: u32) -> Self;
    /// A logical right shift.
    fn shr(self, by: u32) -> Self;
}

/// Lanes of `u64`.
pub trait Words: Bits {
    /// The full product of the two lanes' low halves.
    fn widening_mul(self, other: Self) -> Self;

    /// As [`Float::abreast`].
    #[inline(always)]
    fn abreast(self) -> Self {
        self
    }

    /// Each lane's bits in the opposite order.
    #[inline(always)]
    fn reversed(mut self) -> Self {
        for width in [1, 2, 4, 8, 16] {
            let lower = self.constant(u64::MAX / ((1 << width) + 1));
            self = self.shr(width).and(lower).or(self.and(lower).shl(width));
        }
        self.shr(32).or(self.shl(32))
    }
}

/// Lanes of `bool`.
pub trait Mask: Copy {
    /// Set where both are.
    fn and(self, other: Self) -> Self;
    /// Set where either is.
    fn or(self, other: Self) -> Self;
    /// Set where `self` is not.
    fn not(self) -> Self;
}

/// Horner's rule, highest power first.
#[inline(always)]
pub(crate) fn polynomial<F: Float>(x: F, coefficients: &'static [f64]) -> F {
    let mut sum = x.constant(coefficients[0]);
    for &coefficient in &coefficients[1..] {
        sum = sum.mul_add(x, x.constant(coefficient)).abreast();
    }
    sum
}

/// The rounded sum, and exactly what the rounding lost.
#[inline(always)]
pub(crate) fn two_sum<F: Float>(a: F, b: F) -> (F, F) {
    let sum = a + b;
    let from_b = sum - a;
    (sum, (a - (sum - from_b)) + (b - from_b))
}

/// The same for a product.
#[inline(always)]
pub(crate) fn two_product<F: Float>(a: F, b: F) -> (F, F) {
    let product = a * b;
    (product, a.mul_add(b, -product))
}

/// `x`, negated where `sign` has its sign bit set.
#[inline(always)]
pub(crate) fn signed_by<F: Float>(x: F, sign: F) -> F {
    let bits = sign.to_bits();
    F::from_bits(x.to_bits().xor(bits.and(bits.constant(1 << (F::FORMAT.width - 1)))))
}

/// The larger operand, NaN if either is, and `a` on a tie.
#[inline(always)]
pub fn max<F: Float>(a: F, b: F) -> F {
    F::select(b.equal(b), a.raised_to(b), b)
}

/// The smaller operand, NaN if either is, and `a` on a tie.
#[inline(always)]
pub fn min<F: Float>(a: F, b: F) -> F {
    F::select(b.equal(b), a.lowered_to(b), b)
}
