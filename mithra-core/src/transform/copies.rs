//! Copies of a program, with shifted parameters or on other draws.

use super::Callee;
use super::inline::{Drawn, Step, Variants, inline};
use crate::program::builder::Builder;
use crate::program::flow::Flow;
use crate::program::ir::{Binary, Id, Op, ParamId};

/// The program's outputs, and then those with each amount added to its parameter.
pub(crate) fn with_bumps(
    builder: &mut Builder,
    callee: Callee<'_>,
    bumps: &[(Option<ParamId>, Id)],
) -> Vec<Vec<Id>> {
    let flow = std::cell::LazyCell::new(|| Flow::to_users(callee.0));
    let active = |&(param, _): &(Option<ParamId>, Id)| {
        flow.reach_from(|op| Some(op) == param.map(Op::Param), |_| true)
    };
    let copies = Copies { bumps, draws: |_: &mut Builder, draw: Drawn| vec![draw.value] };
    inline(builder, callee, bumps.iter().map(active).collect(), copies)
}

/// The outputs of `count` copies, with what `draws` gives each in place of a draw.
pub(crate) fn with_draws(
    builder: &mut Builder,
    callee: Callee<'_>,
    count: usize,
    draws: impl FnMut(&mut Builder, Drawn) -> Vec<Id>,
) -> Vec<Vec<Id>> {
    let drawn = || Flow::to_users(callee.0).reach_from(|op| matches!(op, Op::Draw(_)), |_| true);
    let active = if count > 1 { vec![drawn(); count - 1] } else { Vec::new() };
    inline(builder, callee, active, Copies { bumps: &[], draws })
}

struct Copies<'a, D> {
    /// For each copy, the one parameter that it changes and what is added to that.
    bumps: &'a [(Option<ParamId>, Id)],
    draws: D,
}

impl<D: FnMut(&mut Builder, Drawn) -> Vec<Id>> Variants for Copies<'_, D> {
    const INDEXES: bool = true;
    const NAME: &'static str = "bumped or mirrored copy";

    fn absent(_: &mut Builder, base: Id) -> Id {
        base
    }

    fn value(&mut self, builder: &mut Builder, copy: usize, step: &Step<'_>) -> Option<Id> {
        let operand = |id: Id| step.own(id).unwrap_or_else(|| step.base(id));
        Some(match step.op {
            Op::Param(_) => {
                builder.value(Op::Binary(Binary::Add, [step.result, self.bumps[copy].1]))
            }
            op => builder.copy(op.with_operands(operand), step.checked),
        })
    }

    fn tally(&self) -> bool {
        self.bumps.is_empty()
    }

    fn draw(&mut self, builder: &mut Builder, draw: Drawn) -> Vec<Id> {
        (self.draws)(builder, draw)
    }
}
