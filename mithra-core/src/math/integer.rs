//! The operations that take or give an integer.
//!
//! Each means something for any operands, since lanes whose results are discarded run it too.

use super::operation::{Definition, Type, definitions};
use super::scalar::Lane;

macro_rules! operations {
    (($a:ident, $b:ident, $c:ident) {$(
        $(#[$about:meta])*
        $op:ident, $name:literal, ($($operand:ident),+) -> $result:ident, $cost:literal, $meaning:expr;
    )*}) => {
        /// An operation that takes or gives an integer.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Integral {
            $(#[doc = concat!("`", $name, "`.")] $(#[$about])* $op,)*
        }

        definitions!(Integral {$($op, $name, ($($operand),+) -> $result, $cost;)*});

        impl Integral {
            /// What it means. A number or a condition comes and goes as the bits of an `F`.
            #[inline(always)]
            pub fn apply<F: Lane>(self, words: [u64; 3]) -> u64 {
                let [$a, $b, $c] = [words[0] as i64, words[1] as i64, words[2] as i64];
                let result: i64 = match self {
                    $(Self::$op => $meaning,)*
                };
                result as u64
            }
        }
    };
}

operations! {
    (a, b, c) {
        Add, "int_add", (Integer, Integer) -> Integer, 1, a.wrapping_add(b);
        Sub, "int_sub", (Integer, Integer) -> Integer, 1, a.wrapping_sub(b);
        Mul, "int_mul", (Integer, Integer) -> Integer, 4, a.wrapping_mul(b);
        /// The top half of the product of two unsigned integers.
        MulHigh, "int_mul_high", (Integer, Integer) -> Integer, 8,
            ((u128::from(a as u64) * u128::from(b as u64)) >> 64) as i64;
        /// Rounded toward zero, and `a` itself for a divisor of 0.
        Div, "int_div", (Integer, Integer) -> Integer, 64, a.wrapping_div(if b == 0 { 1 } else { b });
        /// What that leaves, which is 0 for a divisor of 0.
        Rem, "int_rem", (Integer, Integer) -> Integer, 64, a.wrapping_rem(if b == 0 { 1 } else { b });
        And, "int_and", (Integer, Integer) -> Integer, 1, a & b;
        Or, "int_or", (Integer, Integer) -> Integer, 1, a | b;
        Xor, "int_xor", (Integer, Integer) -> Integer, 1, a ^ b;
        /// A count that is negative or over 63 shifts every bit out, here and in the next two.
        Shl, "int_shl", (Integer, Integer) -> Integer, 1, if (b as u64) < 64 { a << (b & 63) } else { 0 };
        Shr, "int_shr", (Integer, Integer) -> Integer, 1, a >> (b as u64).min(63);
        ShrUnsigned, "int_shr_unsigned", (Integer, Integer) -> Integer, 1,
            if (b as u64) < 64 { (a as u64 >> (b & 63)) as i64 } else { 0 };
        CountOnes, "int_count_ones", (Integer) -> Integer, 4, a.count_ones().into();
        Less, "int_less", (Integer, Integer) -> Condition, 1, condition::<F>(a < b);
        Equal, "int_equal", (Integer, Integer) -> Condition, 1, condition::<F>(a == b);
        Select, "int_select", (Condition, Integer, Integer) -> Integer, 1,
            if F::from_word(a as u64).equal(F::default()) { c } else { b };
        /// Rounded toward zero and saturated, NaN giving 0.
        FromNumber, "to_int", (Number) -> Integer, 4, F::from_word(a as u64).into() as i64;
        /// The nearest.
        ToNumber, "to_number", (Integer) -> Number, 4, F::nearest_to_signed(a).to_word() as i64;
    }
}

#[inline(always)]
fn condition<F: Lane>(holds: bool) -> i64 {
    F::default().constant(if holds { 1.0 } else { 0.0 }).to_word() as i64
}
