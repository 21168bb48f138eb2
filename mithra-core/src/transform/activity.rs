//! Which values move with a parameter or a table, and whether any of them jumps.

use crate::error::{Error, Result};
use crate::program::flow::{Flow, Marks, sources};
use crate::program::ir::{
    Binary, Id, Integral, Ir, Op, Origin, ParamId, Statement, TableId, Ternary, Unary, inputs, walk,
};

/// What a derivative is taken by.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Variable {
    Param(ParamId),
    Table(TableId),
}

impl Variable {
    /// The one that `op` reads.
    pub(super) fn of(op: Op) -> Option<Self> {
        match op {
            Op::Param(param) => Some(Self::Param(param)),
            Op::Table(table, _) => Some(Self::Table(table)),
            _ => None,
        }
    }
}

pub(super) struct Activity<'a> {
    program: &'a Ir,
    relevant: Marks,
    flow: Flow<'a>,
}

fn is_open(op: Op) -> bool {
    !matches!(op, Op::Unary(Unary::Frozen, _))
}

impl<'a> Activity<'a> {
    /// For the derivatives of these outputs.
    pub(super) fn new(program: &'a Ir, outputs: &[Id]) -> Self {
        Self {
            program,
            relevant: sources(program, outputs, is_open),
            flow: Flow::to_users(program),
        }
    }

    /// What moves with any of the variables that are `wanted`, and matters.
    pub(super) fn of(&self, wanted: impl Fn(Variable) -> bool) -> Marks {
        self.flow
            .reach_from(|op| Variable::of(op).is_some_and(&wanted), is_open)
            .intersection(&self.relevant)
    }

    pub(super) fn jumps(&self, active: &Marks) -> bool {
        first_jump(self.program, active).is_some()
    }

    /// The same for one variable, unless something jumps as it moves.
    pub(super) fn smooth(&self, name: &str, variable: Variable) -> Result<Marks> {
        let active = self.of(|other| other == variable);
        match first_jump(self.program, &active) {
            Some((cause, at)) => {
                Err(Error::Discontinuous { parameter: name.to_owned(), cause, at })
            }
            None => Ok(active),
        }
    }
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
        Op::Cell(..) => Some("the cell of an interpolation"),
        Op::Integral(Integral::FromNumber, _) => Some("`to_int`"),
        // An integer moves only if one of those does.
        Op::Integral(..) | Op::Require(..) => None,
        // A condition moves only if a comparison does.
        Op::Unary(Not, _) | Op::Binary(And | Or, _) => None,
        Op::Unary(
            Neg | Abs | Sqrt | Exp | Ln | Sin | Cos | NormalCdf | InverseNormal | Frozen | ExpM1
            | Ln1p | Tanh | Acos | Erf | Erfc | LnGamma,
            _,
        )
        | Op::Binary(Add | Sub | Mul | Div | Max | Min | Powf | Atan2 | MulOrZero, _)
        | Op::Ternary(MulAdd | MulSub | NegMulAdd | Select, _)
        | inputs!() => None,
    }
}
