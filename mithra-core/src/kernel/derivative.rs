//! Forward derivatives by parameters, as a transform from one program to another.

use super::replay::{Companions, Step, replay};
use super::var::ternary;
use super::{Kernel, KernelValue, Var};
use crate::error::{Error, Result};
use crate::program::flow::{downstream, upstream, walk};
use crate::program::ir::{Binary, Id, Op, Program, Statement, Ternary, Unary};

/// 1/√(2π).
const NORMAL_PEAK: f64 = 0.398_942_280_401_432_7;

impl<V: KernelValue> Kernel<V> {
    /// A kernel that gives these outputs, then their derivatives by each of `parameters` in turn,
    /// path by path and in one pass. It keeps the seed and the precision.
    ///
    /// The mean of such a derivative is the derivative of the mean only if no path jumps as the
    /// parameter moves. So one that reaches an output through a comparison, `floor` or an index is
    /// refused. `max`, `min` and `abs` are good to first order: a second derivative is refused.
    /// Where the jumps cancel, as when `floor` finds the cell of an interpolation, mark the whole
    /// number [`frozen`](Var::frozen).
    ///
    /// ```
    /// use mithra::prelude::*;
    ///
    /// let area = Kernel::trace(|k| k.param("width", 3.0) * k.param("height", 2.0))?;
    /// assert_eq!(area.derivatives(&["width", "height"])?.evaluate(0)?, [6.0, 2.0, 3.0]);
    ///
    /// let digital = Kernel::trace(|k| Var::from(k.normal().gt(k.param("strike", 0.0))))?;
    /// assert!(digital.derivatives(&["strike"]).is_err());
    /// # Ok::<(), mithra::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::Discontinuous`], which names the remedies, and [`Error::Invalid`] for an unknown name.
    pub fn derivatives(&self, parameters: &[&str]) -> Result<Kernel<Vec<f64>>> {
        let program = &self.program;
        let open = |id: Id| !matches!(program.op(id), Some(Op::Unary(Unary::Frozen, _)));
        let relevant = upstream(program, open);
        let active = |&name: &&str| {
            let seed = Op::Param(self.parameters.number(name)?);
            let reached = downstream(program, |id| program.op(id) == Some(seed), open);
            let active: Vec<bool> = reached.iter().zip(&relevant).map(|(a, b)| a & b).collect();
            match jump(program, &active) {
                Some(cause) => Err(Error::Discontinuous { parameter: name.to_owned(), cause }),
                None => Ok(active),
            }
        };
        let active = parameters.iter().map(active).collect::<Result<_>>()?;
        let kernel = Kernel::trace(|k| {
            replay(k, self, active, Tangents { program, one: Var::from(1.0) }).concat()
        })?;
        Ok(kernel.with_seed(self.seed()).with_precision(self.precision()))
    }
}

/// An active operation whose result jumps.
fn jump(program: &Program, active: &[bool]) -> Option<&'static str> {
    let mut stored = None;
    walk(&program.body, &mut |statement| match *statement {
        Statement::Store { array, index, .. }
            if active[index] && active[program.nodes.len() + array] =>
        {
            stored = Some("an index");
        }
        _ => {}
    });
    let mut live = program.nodes.iter().zip(active).filter(|(_, active)| **active);
    let computed = live.find_map(|(node, _)| match node.op {
        Op::Binary(Binary::Less | Binary::AtMost | Binary::Equal, _) => Some("a comparison"),
        Op::Unary(Unary::Floor, _) => Some("`floor`"),
        Op::Table(_, index) | Op::Load(_, index) | Op::Point(_, index) if active[index] => {
            Some("an index")
        }
        _ => None,
    });
    computed.or(stored)
}

/// A tangent of `None` is zero, and costs nothing.
struct Tangents<'a> {
    program: &'a Program,
    one: Var,
}

fn sum(a: Option<Var>, b: Option<Var>) -> Option<Var> {
    a.zip(b).map(|(a, b)| a + b).or(a).or(b)
}

fn difference(a: Option<Var>, b: Option<Var>) -> Option<Var> {
    b.map(|b| a.map_or_else(|| -b, |a| a - b)).or(a)
}

/// `tangent / by`. A zero tangent stays zero at a pole, as in `sqrt(max(v, 0))`.
fn over(tangent: Var, by: Var) -> Var {
    (tangent.equals(0.0) & by.equals(0.0)).continuous().select(0.0, tangent / by)
}

fn density(x: Var) -> Var {
    NORMAL_PEAK * (-0.5 * x * x).exp()
}

impl Companions for Tangents<'_> {
    const INDEXES: bool = false;
    const NAME: &'static str = "derivative";

    fn absent(_: Var) -> Var {
        Var::from(0.0)
    }

    fn value(&mut self, _: usize, step: &Step<'_>) -> Option<Var> {
        let (tangent, result) = (|id: Id| step.own[id], step.result);
        let scaled =
            |tangent: Var, by: Var| if tangent.id == self.one.id { by } else { tangent * by };
        let product = |a, b| {
            sum(
                tangent(a).map(|t| scaled(t, step.base(b))),
                tangent(b).map(|t| scaled(t, step.base(a))),
            )
        };
        let or_zero = |id| tangent(id).unwrap_or_else(|| Var::from(0.0));
        match step.op {
            Op::Param(_) => Some(self.one),
            Op::Unary(op, a) => {
                let (t, x) = (tangent(a)?, step.base(a));
                Some(match op {
                    Unary::Neg => -t,
                    Unary::Abs => x.lt(0.0).select(-t, t),
                    Unary::Sqrt => over(t, result + result),
                    Unary::Exp => scaled(t, result),
                    Unary::Ln => over(t, x),
                    Unary::Sin => scaled(t, x.cos()),
                    Unary::Cos => scaled(t, -x.sin()),
                    Unary::NormalCdf => scaled(t, density(x)),
                    Unary::InverseNormal => over(t, density(result)),
                    Unary::Floor | Unary::Not | Unary::Frozen => return None,
                })
            }
            Op::Binary(op, [a, b]) => match op {
                Binary::Add => sum(tangent(a), tangent(b)),
                Binary::Sub => difference(tangent(a), tangent(b)),
                Binary::Mul => product(a, b),
                Binary::Div => Some(over(
                    difference(tangent(a), tangent(b).map(|t| scaled(t, result)))?,
                    step.base(b),
                )),
                Binary::Max => Some(step.base(a).lt(step.base(b)).select(or_zero(b), or_zero(a))),
                Binary::Min => Some(step.base(b).lt(step.base(a)).select(or_zero(b), or_zero(a))),
                _ => None,
            },
            Op::Ternary(op, [a, b, c]) => match op {
                Ternary::MulAdd => sum(product(a, b), tangent(c)),
                Ternary::MulSub => difference(product(a, b), tangent(c)),
                Ternary::NegMulAdd => difference(tangent(c), product(a, b)),
                Ternary::Select => {
                    // The promise of `continuous` was made for the value, not for its derivative.
                    let condition = match self.program.nodes[a].op {
                        Op::Unary(Unary::Frozen, condition) => condition,
                        _ => a,
                    };
                    Some(ternary(op, step.base(condition), or_zero(b), or_zero(c)))
                }
            },
            _ => None,
        }
    }
}
