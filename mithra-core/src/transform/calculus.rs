//! The derivative of each operation, which serves in both directions.

use std::cell::RefCell;
use std::f64::consts::{FRAC_2_SQRT_PI, PI};

use crate::program::builder::Builder;
use crate::program::ir::{Binary, Id, Ir, Op, Ternary, Unary, inputs};

/// 1/√(2π).
const NORMAL_PEAK: f64 = 0.398_942_280_401_432_7;
/// The Bernoulli numbers B(2n) / 2n, from n = 7 down to 1.
const DIGAMMA: [f64; 7] = [
    1.0 / 12.0,
    -691.0 / 32760.0,
    1.0 / 132.0,
    -1.0 / 240.0,
    1.0 / 252.0,
    -1.0 / 120.0,
    1.0 / 12.0,
];

/// Arithmetic on values and tangents. A tangent of `None` is zero, and costs nothing.
pub(super) struct Calculus<'a> {
    builder: RefCell<&'a mut Builder>,
    /// That which the operations come from.
    program: &'a Ir,
    one: Id,
    /// Whether the tangents are adjoints, which are zero wherever a value was discarded. It may well
    /// be infinite or NaN there.
    backward: bool,
}

impl<'a> Calculus<'a> {
    pub(super) fn new(builder: &'a mut Builder, program: &'a Ir, one: Id) -> Self {
        Self { builder: RefCell::new(builder), program, one, backward: false }
    }

    /// Each rule is linear in each tangent. So given the result's adjoint in the place of one, it
    /// gives what that operand's adjoint gains.
    pub(super) fn backward(self) -> Self {
        Self { backward: true, ..self }
    }

    fn literal(&self, value: f64) -> Id {
        self.builder.borrow_mut().literal(value)
    }

    fn unary(&self, op: Unary, a: Id) -> Id {
        self.builder.borrow_mut().value(Op::Unary(op, a))
    }

    fn binary(&self, op: Binary, a: Id, b: Id) -> Id {
        self.builder.borrow_mut().value(Op::Binary(op, [a, b]))
    }

    fn select(&self, condition: Id, yes: Option<Id>, no: Option<Id>) -> Id {
        let [yes, no] = [yes, no].map(|tangent| tangent.unwrap_or_else(|| self.literal(0.0)));
        self.builder.borrow_mut().value(Op::Ternary(Ternary::Select, [condition, yes, no]))
    }

    fn sum(&self, a: Option<Id>, b: Option<Id>) -> Option<Id> {
        a.zip(b).map(|(a, b)| self.binary(Binary::Add, a, b)).or(a).or(b)
    }

    fn difference(&self, a: Option<Id>, b: Option<Id>) -> Option<Id> {
        let less =
            |b| a.map_or_else(|| self.unary(Unary::Neg, b), |a| self.binary(Binary::Sub, a, b));
        b.map(less).or(a)
    }

    fn scaled(&self, tangent: Id, by: Id) -> Id {
        if tangent == self.one {
            by
        } else {
            self.binary(if self.backward { Binary::MulOrZero } else { Binary::Mul }, tangent, by)
        }
    }

    /// `tangent / by`. A zero tangent stays zero at a pole, as in `sqrt(max(v, 0))`.
    fn over(&self, tangent: Id, by: Id) -> Id {
        if self.backward {
            return self.scaled(tangent, self.binary(Binary::Div, self.one, by));
        }
        let [a, b] = [tangent, by].map(|x| self.binary(Binary::Equal, x, self.literal(0.0)));
        let at_pole = self.unary(Unary::Frozen, self.binary(Binary::And, a, b));
        self.select(at_pole, None, Some(self.binary(Binary::Div, tangent, by)))
    }

    fn density(&self, x: Id) -> Id {
        let mul = |a, b| self.binary(Binary::Mul, a, b);
        mul(self.literal(NORMAL_PEAK), self.unary(Unary::Exp, mul(mul(self.literal(-0.5), x), x)))
    }

    /// The slope of ln |Γ|: its series at 10 further on, and its reflection below 0.
    fn digamma(&self, x: Id) -> Id {
        use Binary::{Add, Div, Less, Mul, Sub};
        let negative = self.unary(Unary::Frozen, self.binary(Less, x, self.literal(0.0)));
        let positive = self.select(negative, Some(self.binary(Sub, self.one, x)), Some(x));
        let further = |by: u8| self.binary(Add, positive, self.literal(by.into()));
        let inverse = |by| self.binary(Div, self.one, further(by));
        let square = self.binary(Mul, inverse(10), inverse(10));
        let series = DIGAMMA.into_iter().fold(self.literal(0.0), |sum, term| {
            self.binary(Mul, self.binary(Add, sum, self.literal(term)), square)
        });
        let series = self.binary(Add, series, self.binary(Mul, inverse(10), self.literal(0.5)));
        let less = (0..10).rev().fold(series, |sum, by| self.binary(Add, sum, inverse(by)));
        let slope = self.binary(Sub, self.unary(Unary::Ln, further(10)), less);
        let fraction = self.binary(Sub, x, self.unary(Unary::Frozen, self.unary(Unary::Floor, x)));
        let [cos, sin] = [Unary::Cos, Unary::Sin]
            .map(|op| self.unary(op, self.binary(Mul, fraction, self.literal(PI))));
        let reflection = self.binary(Mul, self.literal(PI), self.binary(Div, cos, sin));
        self.binary(Sub, slope, self.select(negative, Some(reflection), None))
    }

    fn of_unary(&self, op: Unary, t: Id, x: Id, result: Id) -> Option<Id> {
        let (negated, mul) = (|x| self.unary(Unary::Neg, x), |a, b| self.binary(Binary::Mul, a, b));
        let from_one = |op| self.binary(op, self.one, x);
        let bell = |peak| mul(self.literal(peak), self.unary(Unary::Exp, negated(mul(x, x))));
        Some(match op {
            Unary::Neg => negated(t),
            Unary::Abs => self.select(
                self.binary(Binary::Less, x, self.literal(0.0)),
                Some(negated(t)),
                Some(t),
            ),
            Unary::Sqrt => self.over(t, self.binary(Binary::Add, result, result)),
            Unary::Exp => self.scaled(t, result),
            Unary::Ln => self.over(t, x),
            Unary::Sin => self.scaled(t, self.unary(Unary::Cos, x)),
            Unary::Cos => self.scaled(t, negated(self.unary(Unary::Sin, x))),
            Unary::NormalCdf => self.scaled(t, self.density(x)),
            Unary::InverseNormal => self.over(t, self.density(result)),
            Unary::ExpM1 => self.scaled(t, self.unary(Unary::Exp, x)),
            Unary::Ln1p => self.over(t, from_one(Binary::Add)),
            Unary::Tanh => {
                // 1 − tanh² would be 0 where the slope is merely small.
                let twice_cosh = self.binary(
                    Binary::Add,
                    self.unary(Unary::Exp, x),
                    self.unary(Unary::Exp, negated(x)),
                );
                let sech = self.binary(Binary::Div, self.literal(2.0), twice_cosh);
                self.scaled(t, mul(sech, sech))
            }
            Unary::Acos => self.over(
                t,
                negated(self.unary(Unary::Sqrt, mul(from_one(Binary::Sub), from_one(Binary::Add)))),
            ),
            Unary::Erf => self.scaled(t, bell(FRAC_2_SQRT_PI)),
            Unary::Erfc => self.scaled(t, bell(-FRAC_2_SQRT_PI)),
            Unary::LnGamma => self.scaled(t, self.digamma(x)),
            Unary::Floor | Unary::Not | Unary::Frozen => return None,
        })
    }

    /// The tangent of `op`'s `result`, given those of its operands. `value` gives each of these by
    /// its id in the program.
    pub(super) fn tangent(
        &self,
        op: Op,
        value: impl Fn(Id) -> Id,
        [ta, tb, tc]: [Option<Id>; 3],
        result: Id,
    ) -> Option<Id> {
        let times = |tangent: Option<Id>, by| tangent.map(|t| self.scaled(t, by));
        let product = |a, b| self.sum(times(ta, value(b)), times(tb, value(a)));
        let less = |a, b| self.binary(Binary::Less, value(a), value(b));
        let unless_zero = |tangent: Option<Id>, by: &dyn Fn() -> Id| {
            tangent.map(|t| self.binary(Binary::MulOrZero, t, by()))
        };
        match op {
            Op::Unary(op, a) => self.of_unary(op, ta?, value(a), result),
            Op::Binary(op, [a, b]) => match (op, value(a), value(b)) {
                (Binary::Add, ..) => self.sum(ta, tb),
                (Binary::Sub, ..) => self.difference(ta, tb),
                (Binary::Mul, ..) => product(a, b),
                (Binary::MulOrZero, a, b) => {
                    self.sum(unless_zero(ta, &|| b), unless_zero(tb, &|| a))
                }
                (Binary::Div, _, by) => {
                    Some(self.over(self.difference(ta, times(tb, result))?, by))
                }
                (Binary::Max, ..) => Some(self.select(less(a, b), tb, ta)),
                (Binary::Min, ..) => Some(self.select(less(b, a), tb, ta)),
                (Binary::Powf, x, y) => {
                    let lower =
                        || self.binary(Binary::Powf, x, self.binary(Binary::Sub, y, self.one));
                    self.sum(
                        unless_zero(ta, &|| self.binary(Binary::MulOrZero, y, lower())),
                        unless_zero(tb, &|| {
                            self.binary(Binary::MulOrZero, result, self.unary(Unary::Ln, x))
                        }),
                    )
                }
                (Binary::Atan2, y, x) => {
                    let [xx, yy] = [x, y].map(|side| self.binary(Binary::Mul, side, side));
                    Some(self.over(
                        self.difference(times(ta, x), times(tb, y))?,
                        self.binary(Binary::Add, xx, yy),
                    ))
                }
                (Binary::Less | Binary::AtMost | Binary::Equal | Binary::And | Binary::Or, ..) => {
                    None
                }
            },
            Op::Ternary(op, [a, b, _]) => match op {
                Ternary::MulAdd => self.sum(product(a, b), tc),
                Ternary::MulSub => self.difference(product(a, b), tc),
                Ternary::NegMulAdd => self.difference(tc, product(a, b)),
                Ternary::Select => {
                    // The promise of `continuous` was made for the value, not for its derivative.
                    let condition = match self.program.nodes[a].op {
                        Op::Unary(Unary::Frozen, condition) => condition,
                        _ => a,
                    };
                    Some(self.select(value(condition), tb, tc))
                }
            },
            Op::Require(..) => tc,
            // These move only by a jump, or as the transform says.
            Op::Table(..)
            | Op::Cell(..)
            | Op::Point(..)
            | Op::Load(..)
            | Op::Integral(..)
            | inputs!() => None,
        }
    }
}
