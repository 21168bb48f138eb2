//! Forward derivatives by parameters.

use std::cell::RefCell;

use super::Callee;
use super::inline::{Step, Variants, inline};
use crate::error::{Error, Result};
use crate::program::builder::Builder;
use crate::program::flow::{Flow, Marks, needed};
use crate::program::ir::{Binary, Id, Ir, Op, Origin, Statement, Ternary, Unary, inputs, walk};
use crate::program::parameters::Parameters;

/// 1/√(2π).
const NORMAL_PEAK: f64 = 0.398_942_280_401_432_7;

/// A program that gives the outputs, and then their derivatives by each parameter in turn.
pub(crate) fn derivatives(callee: Callee<'_>, by: &[&str]) -> Result<(Ir, Parameters)> {
    let (program, parameters) = callee;
    let open = |op| !matches!(op, Op::Unary(Unary::Frozen, _));
    let (relevant, flow) = (needed(program, open), Flow::to_users(program));
    let active = |&name: &&str| {
        let seed = Op::Param(parameters.number(name)?);
        let active = flow.reach_from(|op| op == seed, open).intersection(&relevant);
        match first_jump(program, &active) {
            Some((cause, at)) => {
                Err(Error::Discontinuous { parameter: name.to_owned(), cause, at })
            }
            None => Ok(active),
        }
    };
    let (active, mut builder) = (by.iter().map(active).collect::<Result<_>>()?, Builder::new());
    let one = builder.literal(1.0);
    let outputs = inline(&mut builder, callee, active, Tangents { program, one }).concat();
    builder.finish(outputs, false)
}

/// An active operation whose result jumps, and where it was traced.
fn first_jump(program: &Ir, active: &Marks) -> Option<(&'static str, Origin)> {
    let mut live = program.values().filter(|&(id, _)| active[id]);
    let mut first = live.find_map(|(_, node)| Some((jump(node.op, active)?, node.origin)));
    walk(&program.body, &mut |statement| {
        if let Statement::Store(store) = statement
            && active[store.index]
            && active[store.array]
        {
            first.get_or_insert(("an index", store.origin));
        }
    });
    first
}

/// What to call `op`, if its result jumps as its active operands move.
fn jump(op: Op, active: &Marks) -> Option<&'static str> {
    use {Binary::*, Ternary::*, Unary::*};
    match op {
        Op::Unary(Floor, _) => Some("`floor`"),
        Op::Binary(Less | AtMost | Equal, _) => Some("a comparison"),
        Op::Table(_, index) | Op::Load(_, index) | Op::Point(_, index) => {
            active[index].then_some("an index")
        }
        // A condition moves only if a comparison does.
        Op::Unary(Not, _) | Op::Binary(And | Or, _) => None,
        Op::Unary(
            Neg | Abs | Sqrt | Exp | Ln | Sin | Cos | NormalCdf | InverseNormal | Frozen,
            _,
        )
        | Op::Binary(Add | Sub | Mul | Div | Max | Min, _)
        | Op::Ternary(MulAdd | MulSub | NegMulAdd | Select, _)
        | inputs!() => None,
    }
}

/// A tangent of `None` is zero, and costs nothing.
struct Tangents<'a> {
    program: &'a Ir,
    one: Id,
}

/// Arithmetic on values and tangents.
struct Calculus<'a> {
    builder: RefCell<&'a mut Builder>,
    one: Id,
}

impl Calculus<'_> {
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
        if tangent == self.one { by } else { self.binary(Binary::Mul, tangent, by) }
    }

    /// `tangent / by`. A zero tangent stays zero at a pole, as in `sqrt(max(v, 0))`.
    fn over(&self, tangent: Id, by: Id) -> Id {
        let [a, b] = [tangent, by].map(|x| self.binary(Binary::Equal, x, self.literal(0.0)));
        let at_pole = self.unary(Unary::Frozen, self.binary(Binary::And, a, b));
        self.select(at_pole, None, Some(self.binary(Binary::Div, tangent, by)))
    }

    fn density(&self, x: Id) -> Id {
        let mul = |a, b| self.binary(Binary::Mul, a, b);
        mul(self.literal(NORMAL_PEAK), self.unary(Unary::Exp, mul(mul(self.literal(-0.5), x), x)))
    }
}

impl Variants for Tangents<'_> {
    const INDEXES: bool = false;
    const NAME: &'static str = "derivative";

    fn absent(builder: &mut Builder, _: Id) -> Id {
        builder.literal(0.0)
    }

    fn value(&mut self, builder: &mut Builder, _: usize, step: &Step<'_>) -> Option<Id> {
        let c = Calculus { builder: RefCell::new(builder), one: self.one };
        let (tangent, result) = (|id: Id| step.own[id], step.result);
        let times = |of, by| tangent(of).map(|t| c.scaled(t, by));
        let product = |a, b| c.sum(times(a, step.base(b)), times(b, step.base(a)));
        let less = |a, b| c.binary(Binary::Less, step.base(a), step.base(b));
        match step.op {
            Op::Param(_) => Some(self.one),
            Op::Unary(op, a) => {
                let (t, x) = (tangent(a)?, step.base(a));
                let negated = |x| c.unary(Unary::Neg, x);
                Some(match op {
                    Unary::Neg => negated(t),
                    Unary::Abs => c.select(
                        c.binary(Binary::Less, x, c.literal(0.0)),
                        Some(negated(t)),
                        Some(t),
                    ),
                    Unary::Sqrt => c.over(t, c.binary(Binary::Add, result, result)),
                    Unary::Exp => c.scaled(t, result),
                    Unary::Ln => c.over(t, x),
                    Unary::Sin => c.scaled(t, c.unary(Unary::Cos, x)),
                    Unary::Cos => c.scaled(t, negated(c.unary(Unary::Sin, x))),
                    Unary::NormalCdf => c.scaled(t, c.density(x)),
                    Unary::InverseNormal => c.over(t, c.density(result)),
                    Unary::Floor | Unary::Not | Unary::Frozen => return None,
                })
            }
            Op::Binary(op, [a, b]) => match op {
                Binary::Add => c.sum(tangent(a), tangent(b)),
                Binary::Sub => c.difference(tangent(a), tangent(b)),
                Binary::Mul => product(a, b),
                Binary::Div => {
                    Some(c.over(c.difference(tangent(a), times(b, result))?, step.base(b)))
                }
                Binary::Max => Some(c.select(less(a, b), tangent(b), tangent(a))),
                Binary::Min => Some(c.select(less(b, a), tangent(b), tangent(a))),
                Binary::Less | Binary::AtMost | Binary::Equal | Binary::And | Binary::Or => None,
            },
            Op::Ternary(op, [x, y, z]) => match op {
                Ternary::MulAdd => c.sum(product(x, y), tangent(z)),
                Ternary::MulSub => c.difference(product(x, y), tangent(z)),
                Ternary::NegMulAdd => c.difference(tangent(z), product(x, y)),
                Ternary::Select => {
                    // The promise of `continuous` was made for the value, not for its derivative.
                    let condition = match self.program.nodes[x].op {
                        Op::Unary(Unary::Frozen, condition) => condition,
                        _ => x,
                    };
                    Some(c.select(step.base(condition), tangent(y), tangent(z)))
                }
            },
            // These move only with an index, which is a jump.
            Op::Table(..) | Op::Point(..) => None,
            Op::Literal(_) | Op::Index | Op::Column(_) | Op::Draw(_) => None,
            Op::Load(..) | Op::Step | Op::State => unreachable!("the inliner carries these"),
        }
    }
}
