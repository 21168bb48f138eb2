//! The operations on floats. This table and that of [integers](super::integer) are the one place
//! that defines what a kernel is made of.
//!
//! Every rule and backend matches on them in full, so the compiler names each that lacks a new one.
//! Their names and numbers are in stored kernels and fingerprints, and never change.

use super::lanes::{self, Float, Mask};
use super::{arc, erf, exp, gamma, ln, normal, power, trig};

/// What a value is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    /// A float in the kernel's precision.
    Number,
    /// 1 or 0. It may stand for a number, but no number for it: engines differ on any other value.
    Condition,
    /// An `i64`, in either precision.
    Integer,
}

impl Type {
    /// Whether a value of this type may stand where one is `wanted`.
    pub(crate) fn serves_as(self, wanted: Self) -> bool {
        self == wanted || (self, wanted) == (Self::Condition, Self::Number)
    }
}

/// What is known of an operation besides its meaning.
#[derive(Clone, Copy, Debug)]
pub struct Definition {
    /// Its name in text and in stored forms.
    pub name: &'static str,
    /// The types that it takes.
    pub operands: &'static [Type],
    /// The type that it gives.
    pub result: Type,
    /// About how many additions it costs.
    pub cost: u64,
}

/// Any operation on floats.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Function {
    /// Of one value.
    Unary(Unary),
    /// Of two.
    Binary(Binary),
    /// Of three.
    Ternary(Ternary),
}

/// From this cost on, an operation is too long to inline wherever one number goes through it.
const HEAVY: u64 = 16;

/// Gives a table's enum its names and definitions.
macro_rules! definitions {
    ($group:ident {$($op:ident, $name:literal, ($($operand:ident),+) -> $result:ident, $cost:literal;)*}) => {
        impl $group {
            /// The one with this name.
            #[deny(unreachable_patterns, reason = "each operation needs a name of its own")]
            pub(crate) fn named(name: &str) -> Option<Self> {
                match name {
                    $($name => Some(Self::$op),)*
                    _ => None,
                }
            }

            /// Its name, types and cost.
            #[inline(always)]
            pub fn definition(self) -> Definition {
                match self {$(
                    Self::$op => Definition {
                        name: $name,
                        operands: &[$(Type::$operand),+],
                        result: Type::$result,
                        cost: $cost,
                    },
                )*}
            }
        }
    };
}
pub(super) use definitions;

macro_rules! operations {
    ($(#[$doc:meta])* $group:ident($($argument:ident),+) {$(
        $(#[$about:meta])*
        $op:ident = $number:literal, $name:literal, ($($operand:ident),+) -> $result:ident,
            $cost:literal, $meaning:expr;
    )*}) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $group {
            $(#[doc = concat!("`", $name, "`.")] $(#[$about])* $op = $number,)*
        }

        definitions!($group {$($op, $name, ($($operand),+) -> $result, $cost;)*});

        impl $group {
            /// What it means, on any lanes.
            #[inline(always)]
            pub fn apply<F: Float>(self, $($argument: F),+) -> F {
                let operands = [$($argument),+];
                match self {
                    $(Self::$op => match const { F::CALLS_APART && $cost >= HEAVY } {
                        true => F::call_apart(Function::$group(self), &operands),
                        false => $meaning,
                    },)*
                }
            }
        }
    };
}

operations! {
    /// An operation on one value.
    Unary(x) {
        Neg = 0, "neg", (Number) -> Number, 1, -x;
        Abs = 1, "abs", (Number) -> Number, 1, x.abs();
        Sqrt = 2, "sqrt", (Number) -> Number, 8, x.sqrt();
        Floor = 3, "floor", (Number) -> Number, 1, x.floor();
        Exp = 4, "exp", (Number) -> Number, 16, exp::exp(x);
        Ln = 5, "ln", (Number) -> Number, 16, ln::ln(x);
        Sin = 6, "sin", (Number) -> Number, 32, trig::sin(x);
        Cos = 7, "cos", (Number) -> Number, 32, trig::cos(x);
        NormalCdf = 8, "normal_cdf", (Number) -> Number, 64, normal::normal_cdf(x);
        InverseNormal = 9, "inverse_normal", (Number) -> Number, 64, normal::inverse_normal(x);
        /// The same value, which derivatives take for a constant. A condition stays one.
        Frozen = 10, "frozen", (Number) -> Number, 1, x;
        Not = 11, "not", (Condition) -> Condition, 1, x.constant(1.0) - x;
        ExpM1 = 12, "exp_m1", (Number) -> Number, 32, exp::exp_m1(x);
        Ln1p = 13, "ln_1p", (Number) -> Number, 64, power::ln_1p(x);
        Tanh = 14, "tanh", (Number) -> Number, 48, exp::tanh(x);
        Acos = 15, "acos", (Number) -> Number, 48, arc::acos(x);
        Erf = 16, "erf", (Number) -> Number, 80, erf::erf(x);
        Erfc = 17, "erfc", (Number) -> Number, 80, erf::erfc(x);
        LnGamma = 18, "ln_gamma", (Number) -> Number, 128, gamma::ln_gamma(x);
    }
}

operations! {
    /// An operation on two values.
    Binary(a, b) {
        Add = 0, "add", (Number, Number) -> Number, 1, a + b;
        Sub = 1, "sub", (Number, Number) -> Number, 1, a - b;
        Mul = 2, "mul", (Number, Number) -> Number, 1, a * b;
        Div = 3, "div", (Number, Number) -> Number, 8, a / b;
        Max = 4, "max", (Number, Number) -> Number, 1, lanes::max(a, b);
        Min = 5, "min", (Number, Number) -> Number, 1, lanes::min(a, b);
        Less = 6, "less", (Number, Number) -> Condition, 1, condition(a, a.less(b));
        AtMost = 7, "at_most", (Number, Number) -> Condition, 1, condition(a, a.at_most(b));
        Equal = 8, "equal", (Number, Number) -> Condition, 1, condition(a, a.equal(b));
        And = 9, "and", (Condition, Condition) -> Condition, 1, a * b;
        Or = 10, "or", (Condition, Condition) -> Condition, 1, a.raised_to(b);
        Powf = 11, "powf", (Number, Number) -> Number, 96, power::powf(a, b);
        Atan2 = 12, "atan2", (Number, Number) -> Number, 64, arc::atan2(a, b);
        /// a b, but 0 if either is: a derivative that counts for nothing may be infinite or NaN.
        MulOrZero = 13, "mul_or_zero", (Number, Number) -> Number, 2,
            F::select(a.equal(a.constant(0.0)).or(b.equal(a.constant(0.0))), a.constant(0.0), a * b);
    }
}

operations! {
    /// An operation on three values.
    Ternary(a, b, c) {
        /// a b + c, rounded once.
        MulAdd = 0, "mul_add", (Number, Number, Number) -> Number, 1, a.mul_add(b, c);
        /// a b − c, rounded once.
        MulSub = 1, "mul_sub", (Number, Number, Number) -> Number, 1, a.mul_add(b, -c);
        /// c − a b, rounded once.
        NegMulAdd = 2, "neg_mul_add", (Number, Number, Number) -> Number, 1, (-a).mul_add(b, c);
        /// b if a holds, else c.
        Select = 3, "select", (Condition, Number, Number) -> Number, 1,
            F::select(a.equal(a.constant(0.0)), c, b);
    }
}

/// What the table's operations apply to, outside the engines. No user can name it.
pub trait Operations {
    /// The result of `function`.
    fn call(self, function: Unary) -> Self;
    /// The same for a function of two.
    fn call_with(self, function: Binary, other: Self) -> Self;
    /// The same for a function of three.
    fn call_with_two(self, function: Ternary, second: Self, third: Self) -> Self;
}

#[inline(always)]
fn condition<F: Float>(like: F, holds: F::Mask) -> F {
    F::select(holds, like.constant(1.0), like.constant(0.0))
}
