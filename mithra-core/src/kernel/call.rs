//! One kernel inside another: as it is, with shifted parameters, or on other draws.

use super::replay::{Companions, Draw, Step, replay};
use super::{Kernel, Tracer, Var};
use crate::program::flow::downstream;
use crate::program::ir::Op;

/// Copies of a program. `D` gives their draws.
struct Copies<D> {
    /// For each copy, what is added to the one parameter that it changes.
    bumps: Vec<Var>,
    draws: D,
}

impl<D: FnMut(Draw) -> Vec<Var>> Companions for Copies<D> {
    const INDEXES: bool = true;
    const NAME: &'static str = "bumped or mirrored copy";

    fn absent(base: Var) -> Var {
        base
    }

    fn value(&mut self, copy: usize, step: &Step<'_>) -> Option<Var> {
        Some(match step.op {
            Op::Param(_) => step.result + self.bumps[copy],
            _ => (step.again)(&|id| step.own[id].unwrap_or_else(|| step.base(id))),
        })
    }

    fn draw(&mut self, draw: Draw) -> Vec<Var> {
        (self.draws)(draw)
    }
}

impl Tracer {
    /// The outputs of another kernel, whose program and parameters become part of this one. Its
    /// seed and precision do not. If it is the first to draw, it gets the draws that it has alone.
    pub fn call<V>(&self, kernel: &Kernel<V>) -> Vec<Var> {
        self.call_with_bumps(kernel, &[]).remove(0)
    }

    /// The outputs of [`call`](Self::call), and then those with each bump: an amount added to one
    /// parameter. All run on the same draws, and share whatever a bump leaves alone.
    ///
    /// ```
    /// use mithra::prelude::*;
    ///
    /// let square = Kernel::trace(|k| k.param("x", 3.0).powi(2))?;
    /// let rise = Kernel::trace(|k| {
    ///     let outputs = k.call_with_bumps(&square, &[("x", Var::from(1.0))]);
    ///     outputs[1][0] - outputs[0][0]
    /// })?;
    /// assert_eq!(rise.evaluate(0)?, 7.0);
    /// # Ok::<(), mithra::Error>(())
    /// ```
    pub fn call_with_bumps<V>(&self, kernel: &Kernel<V>, bumps: &[(&str, Var)]) -> Vec<Vec<Var>> {
        let active = |(name, _): &(&str, Var)| {
            let number = kernel.parameters.number(name).map_err(|error| self.fail(error)).ok();
            let seed = |id| number.is_some_and(|n| kernel.program.op(id) == Some(Op::Param(n)));
            downstream(&kernel.program, seed, |_| true)
        };
        let copies = Copies {
            bumps: bumps.iter().map(|bump| bump.1).collect(),
            draws: |draw: Draw| vec![draw.value],
        };
        replay(self, kernel, bumps.iter().map(active).collect(), copies)
    }

    /// The outputs of `N` copies of another kernel, with what `draws` gives in place of each draw.
    ///
    /// ```
    /// use mithra::prelude::*;
    ///
    /// let uniform = Kernel::trace(|k| k.uniform())?;
    /// let pair = Kernel::trace(|k| {
    ///     let [one, other] = k.call_with_draws(&uniform, |draw| [draw.value, 1.0 - draw.value]);
    ///     one[0] + other[0]
    /// })?;
    /// assert_eq!(pair.evaluate(17)?, 1.0);
    /// # Ok::<(), mithra::Error>(())
    /// ```
    pub fn call_with_draws<V, const N: usize>(
        &self,
        kernel: &Kernel<V>,
        mut draws: impl FnMut(Draw) -> [Var; N],
    ) -> [Vec<Var>; N] {
        const { assert!(N > 0, "there must be a copy") };
        let is_draw = |id| matches!(kernel.program.op(id), Some(Op::Draw(_)));
        let active = |_| downstream(&kernel.program, is_draw, |_| true);
        let copies = Copies { bumps: Vec::new(), draws: |draw| draws(draw).to_vec() };
        let mut outputs = replay(self, kernel, (1..N).map(active).collect(), copies).into_iter();
        std::array::from_fn(|_| outputs.next().unwrap_or_default())
    }
}
