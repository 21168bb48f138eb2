//! The primitives on one number at a time.

use super::fitted;
use super::format::{Format, Table};
use super::lanes::{Bits, Float, Mask, Words};
use super::operation::{Function, Operations};

/// One `f64` or `f32`.
pub trait Lane: Float<Mask = bool> + Default + Into<f64> {
    /// The nearest number to `integer`.
    fn nearest_to(integer: u64) -> Self;
    /// The same for a signed one.
    fn nearest_to_signed(integer: i64) -> Self;
    /// Its bits.
    fn to_word(self) -> u64;
    /// The number with the low bits of `word`.
    fn from_word(word: u64) -> Self;
}

macro_rules! scalar {
    ($float:ty, $bits:ty, $format:expr, $entries:ident) => {
        impl Float for $float {
            type Bits = $bits;
            type Mask = bool;
            const FORMAT: &'static Format = &$format;
            const CALLS_APART: bool = true;

            #[inline(never)]
            fn call_apart(function: Function, operands: &[Self]) -> Self {
                match function {
                    Function::Unary(op) => operands[0].call(op),
                    Function::Binary(op) => operands[0].call_with(op, operands[1]),
                    Function::Ternary(op) => {
                        operands[0].call_with_two(op, operands[1], operands[2])
                    }
                }
            }

            inlined! {
                fn constant(self, value: f64) -> Self { value as $float }
                fn mul_add(self, a: Self, b: Self) -> Self { <$float>::mul_add(self, a, b) }
                fn sqrt(self) -> Self { <$float>::sqrt(self) }
                fn abs(self) -> Self { <$float>::abs(self) }
                fn floor(self) -> Self { <$float>::floor(self) }
                fn nearest(self) -> Self { self.round_ties_even() }
                fn less(self, other: Self) -> bool { self < other }
                fn at_most(self, other: Self) -> bool { self <= other }
                fn equal(self, other: Self) -> bool { self == other }
                fn select(mask: bool, yes: Self, no: Self) -> Self { if mask { yes } else { no } }
                fn to_bits(self) -> $bits { <$float>::to_bits(self) }
                fn from_bits(bits: $bits) -> Self { <$float>::from_bits(bits) }
                fn lookup(table: &'static Table, index: $bits) -> Self {
                    table.$entries[index as usize & 7]
                }
                fn rarely(mask: bool, usual: Self, rare: impl FnOnce() -> Self) -> Self {
                    if mask { rare() } else { usual }
                }
            }
        }

        impl Lane for $float {
            inlined! {
                fn nearest_to(integer: u64) -> Self { integer as $float }
                fn nearest_to_signed(integer: i64) -> Self { integer as $float }
                fn to_word(self) -> u64 { <$float>::to_bits(self).into() }
                fn from_word(word: u64) -> Self { <$float>::from_bits(word as $bits) }
            }
        }

        impl Bits for $bits {
            inlined! {
                fn constant(self, value: u64) -> Self { value as $bits }
                fn plus(self, other: Self) -> Self { self.wrapping_add(other) }
                fn minus(self, other: Self) -> Self { self.wrapping_sub(other) }
                fn and(self, other: Self) -> Self { self & other }
                fn or(self, other: Self) -> Self { self | other }
                fn xor(self, other: Self) -> Self { self ^ other }
                fn shl(self, by: u32) -> Self { self << by }
                fn shr(self, by: u32) -> Self { self >> by }
            }
        }
    };
}

scalar!(f64, u64, fitted::F64, doubles);
scalar!(f32, u32, fitted::F32, singles);

impl Words for u64 {
    inlined! {
        fn widening_mul(self, other: u64) -> u64 { u64::from(self as u32) * u64::from(other as u32) }
    }
}

impl Mask for bool {
    inlined! {
        fn and(self, other: bool) -> bool { self & other }
        fn or(self, other: bool) -> bool { self | other }
        fn not(self) -> bool { !self }
    }
}

/// Runs `work` with AVX2 and the fused multiply-add, where the processor has them.
///
/// A default x86-64 build calls a library routine for each `mul_add`, which is several times
/// slower and gives the same bits. Mark the closure `#[inline(always)]`.
#[inline(always)]
#[allow(unsafe_code, reason = "a target feature can be switched on in no other way")]
pub(crate) fn with_fma<R>(work: impl FnOnce() -> R) -> R {
    #[cfg(all(target_arch = "x86_64", not(all(target_feature = "avx2", target_feature = "fma"))))]
    if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") {
        #[target_feature(enable = "avx2,fma")]
        fn fused<R>(work: impl FnOnce() -> R) -> R {
            work()
        }
        // SAFETY: the features were detected just above.
        return unsafe { fused(work) };
    }
    work()
}
