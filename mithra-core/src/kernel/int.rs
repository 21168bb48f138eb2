//! Traced integers, and their operators.

use std::ops;

use super::{Condition, Tracer, Var, trace};
use crate::program::ir::{Integral, Op};
use crate::sealed::Sealed;

/// An `i64` in a kernel, whatever its precision.
///
/// Its operators are Rust's, and mean the same on every backend:
///
/// - `+`, `-` and `*` wrap, as does the least integer over −1.
/// - `/` rounds toward zero, and `%` has the sign of its left side. A divisor of 0 fails the item,
///   as [a bad index](super::Table::get) does.
/// - A shift by under 0 or over 63 shifts every bit out. `>>` copies the sign.
///
/// It is taken as the nearest number wherever `impl Into<Var>` is, and so as an index.
///
/// ```
/// use mithra::prelude::*;
///
/// // The steps of Collatz's sequence from each start.
/// let steps = Kernel::trace(|k| {
///     let start = (k.int_index(), Int::from(0));
///     let (_, steps) = k.repeat_while("collatz", 1000, start, |(n, _)| n.gt(1), |(n, steps), _| {
///         ((n & 1).equals(0).choose(n >> 1, 3 * n + 1), steps + 1)
///     });
///     steps
/// })?;
/// let longest = Job::over(0..100_000).apply(&steps).aggregate(Max).run(&mithra::auto())?.unwrap();
/// assert_eq!((longest.position, longest.value), (77_031, 350));
/// # Ok::<(), mithra::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Int(pub(super) Var);

impl Sealed for Int {}

#[track_caller]
fn apply<const N: usize>(op: Integral, operands: [Var; N]) -> Var {
    trace::with(|trace| Some(trace.value(Op::integral(op, &trace.ids(&operands)?))))
}

#[track_caller]
fn input(op: Op) -> Int {
    Int(trace::with(|trace| Some(trace.value(op))))
}

#[track_caller]
fn binary(op: Integral, a: Int, b: Int) -> Int {
    let result = apply(op, [a.0, b.0]);
    if !matches!(op, Integral::Div | Integral::Rem) {
        return Int(result);
    }
    Int(super::tracer::required(
        !b.equals(0),
        0.0.into(),
        result,
        "an integer divisor",
        "it must not be 0",
    ))
}

impl Tracer {
    /// The item's index, exactly. From 2^63 on it wraps, as `as i64` does.
    #[track_caller]
    pub fn int_index(&self) -> Int {
        input(Op::IntIndex)
    }

    /// The item's entry in a column of integers, exactly. See [`column`](Self::column).
    #[track_caller]
    pub fn int_column(&self, column: usize) -> Int {
        input(Op::IntColumn(column))
    }
}

impl Var {
    /// What `as i64` gives: it rounds toward zero and saturates, and NaN gives 0.
    #[track_caller]
    pub fn to_int(self) -> Int {
        Int(apply(Integral::FromNumber, [self]))
    }
}

impl Int {
    /// The nearest number in the kernel's precision.
    #[track_caller]
    pub fn to_var(self) -> Var {
        apply(Integral::ToNumber, [self.0])
    }

    /// `self < other`.
    #[track_caller]
    pub fn lt(self, other: impl Into<Int>) -> Condition {
        Condition(apply(Integral::Less, [self.0, other.into().0]))
    }

    /// `self <= other`.
    #[track_caller]
    pub fn le(self, other: impl Into<Int>) -> Condition {
        !self.gt(other)
    }

    /// `self > other`.
    #[track_caller]
    pub fn gt(self, other: impl Into<Int>) -> Condition {
        other.into().lt(self)
    }

    /// `self >= other`.
    #[track_caller]
    pub fn ge(self, other: impl Into<Int>) -> Condition {
        !self.lt(other)
    }

    /// `self == other`.
    #[track_caller]
    pub fn equals(self, other: impl Into<Int>) -> Condition {
        Condition(apply(Integral::Equal, [self.0, other.into().0]))
    }

    /// The larger of the two.
    #[track_caller]
    pub fn max(self, other: impl Into<Int>) -> Int {
        let other = other.into();
        self.lt(other).choose(other, self)
    }

    /// The smaller of the two.
    #[track_caller]
    pub fn min(self, other: impl Into<Int>) -> Int {
        let other = other.into();
        other.lt(self).choose(other, self)
    }

    /// `self.max(least).min(most)`.
    #[track_caller]
    pub fn clamp(self, least: impl Into<Int>, most: impl Into<Int>) -> Int {
        self.max(least).min(most)
    }

    /// The magnitude. That of the least integer wraps to itself.
    #[track_caller]
    pub fn abs(self) -> Int {
        self.lt(0).choose(-self, self)
    }

    /// The remainder that is never negative, as for a place on a ring.
    #[track_caller]
    pub fn rem_euclid(self, divisor: impl Into<Int>) -> Int {
        let divisor = divisor.into();
        let rest = self % divisor;
        rest.lt(0).choose(rest + divisor.abs(), rest)
    }

    /// A right shift that brings in zeros, as that of a `u64` does.
    #[track_caller]
    pub fn shr_unsigned(self, by: impl Into<Int>) -> Int {
        binary(Integral::ShrUnsigned, self, by.into())
    }

    /// The top 64 bits of the product, with both taken as `u64`.
    #[track_caller]
    pub fn mul_high(self, other: impl Into<Int>) -> Int {
        binary(Integral::MulHigh, self, other.into())
    }

    /// The number of its bits that are set.
    #[track_caller]
    pub fn count_ones(self) -> Int {
        Int(apply(Integral::CountOnes, [self.0]))
    }
}

macro_rules! literals {
    ($($integer:ty),*) => {$(
        impl From<$integer> for Int {
            /// A literal in the current trace, as `as i64` gives it.
            #[track_caller]
            fn from(value: $integer) -> Int {
                input(Op::IntLiteral(value as i64))
            }
        }
    )*};
}
literals!(i32, i64, u32, u64, usize);

impl From<Condition> for Int {
    /// 1 where the condition holds, and 0 elsewhere.
    #[track_caller]
    fn from(condition: Condition) -> Int {
        condition.choose(1.into(), 0.into())
    }
}

impl From<Int> for Var {
    /// The nearest number in the kernel's precision.
    #[track_caller]
    fn from(integer: Int) -> Var {
        integer.to_var()
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident $assign:ident $assign_method:ident => $op:ident,)*) => {$(
        impl<T: Into<Int>> ops::$trait<T> for Int {
            type Output = Int;
            #[track_caller]
            fn $method(self, other: T) -> Int {
                binary(Integral::$op, self, other.into())
            }
        }

        impl ops::$trait<Int> for i64 {
            type Output = Int;
            #[track_caller]
            fn $method(self, other: Int) -> Int {
                binary(Integral::$op, self.into(), other)
            }
        }

        impl<T: Into<Int>> ops::$assign<T> for Int {
            #[track_caller]
            fn $assign_method(&mut self, other: T) {
                *self = binary(Integral::$op, *self, other.into());
            }
        }
    )*};
}

operators! {
    Add add AddAssign add_assign => Add,
    Sub sub SubAssign sub_assign => Sub,
    Mul mul MulAssign mul_assign => Mul,
    Div div DivAssign div_assign => Div,
    Rem rem RemAssign rem_assign => Rem,
    BitAnd bitand BitAndAssign bitand_assign => And,
    BitOr bitor BitOrAssign bitor_assign => Or,
    BitXor bitxor BitXorAssign bitxor_assign => Xor,
    Shl shl ShlAssign shl_assign => Shl,
    Shr shr ShrAssign shr_assign => Shr,
}

impl ops::Neg for Int {
    type Output = Int;
    #[track_caller]
    fn neg(self) -> Int {
        0 - self
    }
}

impl ops::Not for Int {
    type Output = Int;
    #[track_caller]
    fn not(self) -> Int {
        self ^ -1
    }
}

impl std::iter::Sum for Int {
    #[track_caller]
    fn sum<I: Iterator<Item = Int>>(terms: I) -> Int {
        terms.fold(0.into(), ops::Add::add)
    }
}
