//! Traced numbers and conditions, and their operators.

use std::marker::PhantomData;
use std::ops;

use super::shapes::LoopState;
use super::trace;
use crate::math::Real;
use crate::math::operation::Operations;
use crate::program::ir::{Binary, Id, Op, Ternary, Unary};
use crate::sealed::Sealed;

/// A number in a kernel. Arithmetic on it is recorded, to be run later by a backend.
///
/// It mixes with `f64` in operators, whatever the kernel's precision. It has no value while
/// tracing, so it cannot steer an `if`: use [`Condition::select`].
///
/// ```compile_fail,E0369
/// mithra::Kernel::trace(|k| if k.normal() > 0.0 { k.index() } else { -k.index() });
/// ```
///
/// It stays on the thread that traces:
///
/// ```compile_fail,E0277
/// mithra::Kernel::trace(|k| {
///     let z = k.normal();
///     std::thread::spawn(move || drop(z));
///     z
/// });
/// ```
///
/// # Panics
///
/// Using one outside the closure that made it panics, at the line that does so.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Var {
    pub(super) id: Id,
    pub(super) trace: u32,
    pub(super) thread: PhantomData<*const ()>,
}

/// A traced `bool`. Combine conditions with `&`, `|`, `^` and `!`.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Condition(pub(super) Var);

#[track_caller]
pub(super) fn unary(op: Unary, a: Var) -> Var {
    trace::with(|trace| Some(trace.value(Op::Unary(op, trace.id(a)?))))
}

#[track_caller]
fn binary(op: Binary, a: Var, b: Var) -> Var {
    trace::with(|trace| Some(trace.value(Op::Binary(op, [trace.id(a)?, trace.id(b)?]))))
}

#[track_caller]
fn ternary(op: Ternary, a: Var, b: Var, c: Var) -> Var {
    trace::with(|trace| {
        Some(trace.value(Op::Ternary(op, [trace.id(a)?, trace.id(b)?, trace.id(c)?])))
    })
}

macro_rules! functions {
    ($($(#[$doc:meta])* $name:ident => $op:ident,)*) => {$(
        $(#[$doc])*
        #[track_caller]
        pub fn $name(self) -> Var {
            unary(Unary::$op, self)
        }
    )*};
}

impl Var {
    functions! {
        /// The magnitude.
        abs => Abs,
        /// The square root.
        sqrt => Sqrt,
        /// The largest integer that is not greater.
        floor => Floor,
        /// See [`math::exp`](crate::math::exp).
        exp => Exp,
        /// See [`math::ln`](crate::math::ln).
        ln => Ln,
        /// See [`math::exp_m1`](crate::math::exp_m1).
        exp_m1 => ExpM1,
        /// See [`math::ln_1p`](crate::math::ln_1p).
        ln_1p => Ln1p,
        /// See [`math::tanh`](crate::math::tanh).
        tanh => Tanh,
        /// See [`math::acos`](crate::math::acos).
        acos => Acos,
        /// See [`math::erf`](crate::math::erf).
        erf => Erf,
        /// See [`math::erfc`](crate::math::erfc).
        erfc => Erfc,
        /// See [`math::ln_gamma`](crate::math::ln_gamma).
        ln_gamma => LnGamma,
        /// See [`math::sin`](crate::math::sin).
        sin => Sin,
        /// See [`math::cos`](crate::math::cos).
        cos => Cos,
        /// See [`math::normal_cdf`](crate::math::normal_cdf).
        normal_cdf => NormalCdf,
        /// See [`math::inverse_normal`](crate::math::inverse_normal).
        inverse_normal => InverseNormal,
        /// The same number, which [derivatives](crate::Kernel::derivatives) take for a constant.
        frozen => Frozen,
    }

    /// A step from 0 to 1 at zero, smoothed over about `width` so that it has a derivative.
    ///
    /// The bias that it brings goes with the square of the width.
    #[track_caller]
    pub fn smooth_step(self, width: impl Into<Var>) -> Var {
        (self * (1.0 / width.into())).normal_cdf()
    }

    /// An integer power, by repeated squaring.
    #[track_caller]
    pub fn powi(self, power: i32) -> Var {
        let magnitude = power.unsigned_abs();
        let Some(top) = magnitude.checked_ilog2() else { return Var::from(1.0) };
        let mut product = self;
        for bit in (0..top).rev() {
            product *= product;
            if magnitude >> bit & 1 == 1 {
                product *= self;
            }
        }
        if power < 0 { 1.0 / product } else { product }
    }

    /// See [`math::powf`](crate::math::powf).
    #[track_caller]
    pub fn powf(self, power: impl Into<Var>) -> Var {
        binary(Binary::Powf, self, power.into())
    }

    /// The angle of the point (`x`, `self`). See [`math::atan2`](crate::math::atan2).
    #[track_caller]
    pub fn atan2(self, x: impl Into<Var>) -> Var {
        binary(Binary::Atan2, self, x.into())
    }

    /// `self * a + b`, rounded once.
    #[track_caller]
    pub fn mul_add(self, a: impl Into<Var>, b: impl Into<Var>) -> Var {
        ternary(Ternary::MulAdd, self, a.into(), b.into())
    }

    /// The larger of the two, or NaN if either is.
    #[track_caller]
    pub fn max(self, other: impl Into<Var>) -> Var {
        binary(Binary::Max, self, other.into())
    }

    /// The smaller of the two, or NaN if either is.
    #[track_caller]
    pub fn min(self, other: impl Into<Var>) -> Var {
        binary(Binary::Min, self, other.into())
    }

    /// `self.max(least).min(most)`.
    #[track_caller]
    pub fn clamp(self, least: impl Into<Var>, most: impl Into<Var>) -> Var {
        self.max(least).min(most)
    }

    /// `self < other`.
    #[track_caller]
    pub fn lt(self, other: impl Into<Var>) -> Condition {
        Condition(binary(Binary::Less, self, other.into()))
    }

    /// `self <= other`.
    #[track_caller]
    pub fn le(self, other: impl Into<Var>) -> Condition {
        Condition(binary(Binary::AtMost, self, other.into()))
    }

    /// `self > other`.
    #[track_caller]
    pub fn gt(self, other: impl Into<Var>) -> Condition {
        other.into().lt(self)
    }

    /// `self >= other`.
    #[track_caller]
    pub fn ge(self, other: impl Into<Var>) -> Condition {
        other.into().le(self)
    }

    /// `self == other`.
    #[track_caller]
    pub fn equals(self, other: impl Into<Var>) -> Condition {
        Condition(binary(Binary::Equal, self, other.into()))
    }

    /// Whether it is NaN.
    #[track_caller]
    pub fn is_nan(self) -> Condition {
        !self.equals(self)
    }
}

impl Condition {
    /// The condition that a loop has carried as this number.
    pub(super) fn carried(number: Var) -> Condition {
        Condition(trace::with_last_line(|trace| {
            let condition = trace.builder.condition(trace.id(number)?);
            Some(trace.var(condition))
        }))
    }

    /// Promises that the kernel's outputs do not jump where this condition changes, so that they
    /// have [derivatives](crate::Kernel::derivatives). Call it last, just before `select`.
    #[track_caller]
    pub fn continuous(self) -> Condition {
        Condition(self.0.frozen())
    }

    /// `yes` where the condition holds, `no` elsewhere. Both are computed.
    #[track_caller]
    pub fn select(self, yes: impl Into<Var>, no: impl Into<Var>) -> Var {
        ternary(Ternary::Select, self.0, yes.into(), no.into())
    }

    /// [`select`](Self::select) for integers, conditions, or several values in any
    /// [shape](LoopState). To skip the work of a side, use [`Tracer::branch`](crate::Tracer::branch).
    #[track_caller]
    pub fn choose<S: LoopState>(self, yes: S, no: S) -> S {
        let sides = [yes.flattened(), no.flattened()];
        let chosen = trace::with(|trace| {
            let (condition, yes, no) =
                (trace.id(self.0)?, trace.ids(&sides[0])?, trace.ids(&sides[1])?);
            if yes.len() != no.len() {
                let rule = format!("it must be {}, that of the first", yes.len());
                trace.builder.refuse(crate::Error::invalid(
                    "the length of the second side",
                    no.len(),
                    rule,
                ));
                return Some(sides[0].clone());
            }
            let ids = Vec::from_iter(
                yes.into_iter().zip(no).map(|(yes, no)| trace.builder.select(condition, yes, no)),
            );
            Some(trace.vars(&ids))
        });
        yes.rebuild(&mut chosen.into_iter())
    }
}

impl From<f64> for Var {
    /// A literal in the current trace.
    #[track_caller]
    fn from(value: f64) -> Var {
        trace::with(|trace| Some(trace.value(Op::Literal(value.to_bits()))))
    }
}

impl From<usize> for Var {
    /// A literal in the current trace, such as an index into a table.
    #[track_caller]
    fn from(value: usize) -> Var {
        Var::from(value as f64)
    }
}

impl From<Condition> for Var {
    /// 1 where the condition holds, and 0 elsewhere.
    #[track_caller]
    fn from(condition: Condition) -> Var {
        condition.0
    }
}

impl From<bool> for Condition {
    /// A literal in the current trace.
    #[track_caller]
    fn from(holds: bool) -> Condition {
        Var::from(f64::from(holds)).gt(0.0)
    }
}

// Literals are `f64` only: operators for `f32` too would leave `2.0 * x` without a type.
macro_rules! operators {
    ($($op:ident $method:ident $assign:ident $assign_method:ident,)*) => {$(
        impl ops::$op for Var {
            type Output = Var;
            #[track_caller]
            fn $method(self, other: Var) -> Var {
                binary(Binary::$op, self, other)
            }
        }

        impl ops::$op<f64> for Var {
            type Output = Var;
            #[track_caller]
            fn $method(self, other: f64) -> Var {
                binary(Binary::$op, self, other.into())
            }
        }

        impl ops::$op<Var> for f64 {
            type Output = Var;
            #[track_caller]
            fn $method(self, other: Var) -> Var {
                binary(Binary::$op, self.into(), other)
            }
        }

        impl<T: Into<Var>> ops::$assign<T> for Var {
            #[track_caller]
            fn $assign_method(&mut self, other: T) {
                *self = binary(Binary::$op, *self, other.into());
            }
        }
    )*};
}

operators! {
    Add add AddAssign add_assign,
    Sub sub SubAssign sub_assign,
    Mul mul MulAssign mul_assign,
    Div div DivAssign div_assign,
}

impl ops::Neg for Var {
    type Output = Var;
    #[track_caller]
    fn neg(self) -> Var {
        unary(Unary::Neg, self)
    }
}

impl std::iter::Sum for Var {
    #[track_caller]
    fn sum<I: Iterator<Item = Var>>(mut terms: I) -> Var {
        let Some(mut total) = terms.next() else { return Var::from(0.0) };
        for term in terms {
            total += term;
        }
        total
    }
}

impl ops::BitAnd for Condition {
    type Output = Condition;
    #[track_caller]
    fn bitand(self, other: Condition) -> Condition {
        Condition(binary(Binary::And, self.0, other.0))
    }
}

impl ops::BitOr for Condition {
    type Output = Condition;
    #[track_caller]
    fn bitor(self, other: Condition) -> Condition {
        Condition(binary(Binary::Or, self.0, other.0))
    }
}

impl ops::BitXor for Condition {
    type Output = Condition;
    #[track_caller]
    fn bitxor(self, other: Condition) -> Condition {
        !self.0.equals(other.0)
    }
}

impl ops::Not for Condition {
    type Output = Condition;
    #[track_caller]
    fn not(self) -> Condition {
        Condition(unary(Unary::Not, self.0))
    }
}

impl Sealed for Var {}
impl Sealed for Condition {}

impl Real for Var {
    #[track_caller]
    fn literal(value: f64) -> Var {
        value.into()
    }
}

impl Operations for Var {
    #[track_caller]
    fn call(self, function: Unary) -> Var {
        unary(function, self)
    }

    #[track_caller]
    fn call_with(self, function: Binary, other: Var) -> Var {
        binary(function, self, other)
    }

    #[track_caller]
    fn call_with_two(self, function: Ternary, second: Var, third: Var) -> Var {
        ternary(function, self, second, third)
    }
}
