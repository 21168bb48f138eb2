//! Forward derivatives by parameters.

use super::Callee;
use super::calculus::Calculus;
use super::inline::{Step, Variants, inline};
use crate::program::builder::Builder;
use crate::program::flow::Marks;
use crate::program::ir::{Id, Ir, Op};

/// The program's outputs, and then their derivatives by each parameter, given where each is `active`.
pub(super) fn forward(
    builder: &mut Builder,
    callee: Callee<'_>,
    active: Vec<Marks>,
) -> Vec<Vec<Id>> {
    let one = builder.literal(1.0);
    inline(builder, callee, active, Tangents { program: callee.0, one })
}

struct Tangents<'a> {
    program: &'a Ir,
    one: Id,
}

impl Variants for Tangents<'_> {
    const INDEXES: bool = false;
    const NAME: &'static str = "derivative";

    fn absent(builder: &mut Builder, _: Id) -> Id {
        builder.literal(0.0)
    }

    fn value(&mut self, builder: &mut Builder, _: usize, step: &Step<'_>) -> Option<Id> {
        if let Op::Param(_) = step.op {
            return Some(self.one);
        }
        let tangents = std::array::from_fn(|i| step.own(*step.op.operands().get(i)?));
        Calculus::new(builder, self.program, self.one).tangent(
            step.op,
            |id| step.base(id),
            tangents,
            step.result,
        )
    }
}
