//! The operations that a kernel is made of, and what each means on any lanes.
//!
//! A fingerprint holds each one's place in its enum, so a new one goes at the end.

use super::lanes::{self, Float};
use super::{exp, ln, normal, trig};

/// An operation on one number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "the names say it")]
pub enum Unary {
    Neg,
    Abs,
    Sqrt,
    Floor,
    Exp,
    Ln,
    Sin,
    Cos,
    NormalCdf,
    InverseNormal,
    /// The same value, which derivatives take for a constant.
    Frozen,
    /// Negates a condition.
    Not,
}

impl Unary {
    /// What the operation means, on any lanes.
    #[inline(always)]
    pub fn apply<F: Float>(self, x: F) -> F {
        match self {
            Self::Neg => -x,
            Self::Abs => x.abs(),
            Self::Sqrt => x.sqrt(),
            Self::Floor => x.floor(),
            Self::Exp => exp::exp(x),
            Self::Ln => ln::ln(x),
            Self::Sin => trig::sin(x),
            Self::Cos => trig::cos(x),
            Self::NormalCdf => normal::normal_cdf(x),
            Self::InverseNormal => normal::inverse_normal(x),
            Self::Frozen => x,
            Self::Not => x.constant(1.0) - x,
        }
    }
}

/// An operation on two numbers. A condition is the number 1 or 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "the names say it")]
pub enum Binary {
    Add,
    Sub,
    Mul,
    Div,
    Max,
    Min,
    Less,
    AtMost,
    Equal,
    And,
    Or,
}

impl Binary {
    /// What the operation means, on any lanes.
    #[inline(always)]
    pub fn apply<F: Float>(self, a: F, b: F) -> F {
        match self {
            Self::Add => a + b,
            Self::Sub => a - b,
            Self::Mul | Self::And => a * b,
            Self::Div => a / b,
            Self::Max => lanes::max(a, b),
            Self::Min => lanes::min(a, b),
            Self::Less => F::select(a.less(b), a.constant(1.0), a.constant(0.0)),
            Self::AtMost => F::select(a.at_most(b), a.constant(1.0), a.constant(0.0)),
            Self::Equal => F::select(a.equal(b), a.constant(1.0), a.constant(0.0)),
            Self::Or => a.raised_to(b),
        }
    }
}

/// An operation on three numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Ternary {
    /// a b + c, rounded once.
    MulAdd,
    /// a b − c, rounded once.
    MulSub,
    /// c − a b, rounded once.
    NegMulAdd,
    /// b if the condition a holds, else c.
    Select,
}

impl Ternary {
    /// What the operation means, on any lanes.
    #[inline(always)]
    pub fn apply<F: Float>(self, a: F, b: F, c: F) -> F {
        match self {
            Self::MulAdd => a.mul_add(b, c),
            Self::MulSub => a.mul_add(b, -c),
            Self::NegMulAdd => (-a).mul_add(b, c),
            Self::Select => F::select(a.equal(a.constant(0.0)), c, b),
        }
    }
}
