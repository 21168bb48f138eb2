//! One kernel inside another: as it is, with shifted parameters, or on other draws.

use super::{Kernel, Tracer, Var, trace};
use crate::program::builder::Builder;
use crate::random::site::Distribution;
use crate::transform::{self, Drawn};

/// A random draw in a kernel that is being [called](Tracer::call_with_draws).
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Draw {
    /// What the kernel would have drawn.
    pub value: Var,
    /// Whether it is a normal, and not a uniform.
    pub is_normal: bool,
    /// How many draws the path has made before it, had each loop run to its cap.
    pub dimension: Var,
}

impl Tracer {
    /// The outputs of another kernel, whose program and parameters become part of this one. Its
    /// seed and precision do not. If it is the first to draw, it gets the draws that it has alone.
    /// Its tallies become this one's too, and an integer output comes as the nearest number.
    ///
    /// On the same draws each output has the bits that it has alone, whichever others are used.
    /// What you then do with it is this kernel's: an output that is a product may be fused with a
    /// sum of yours, like any other.
    #[track_caller]
    pub fn call<V>(&self, kernel: &Kernel<V>) -> Vec<Var> {
        self.call_with_bumps(kernel, &[]).remove(0)
    }

    /// The outputs of [`call`](Self::call), and then those with each bump: an amount added to one
    /// parameter. All run on the same draws, and share whatever a bump leaves alone. Each leaves a
    /// loop at its own step. The bumped ones add to no tally.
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
    #[track_caller]
    pub fn call_with_bumps<V>(&self, kernel: &Kernel<V>, bumps: &[(&str, Var)]) -> Vec<Vec<Var>> {
        let bumps: Vec<_> = trace::with(|trace| {
            let bump = |&(name, amount): &(&str, Var)| {
                let param =
                    kernel.parameters.number(name).map_err(|error| trace.builder.refuse(error));
                Some((param.ok(), trace.id(amount)?))
            };
            bumps.iter().map(bump).collect()
        });
        trace::transform(|builder| transform::with_bumps(builder, kernel.callee(), &bumps))
    }

    /// The outputs of `N` copies of another kernel, with what `draws` gives in place of each normal
    /// and uniform. They share the random bits of [`integer`](Self::integer), and all add to its tallies.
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
    #[track_caller]
    pub fn call_with_draws<V, const N: usize>(
        &self,
        kernel: &Kernel<V>,
        mut draws: impl FnMut(Draw) -> [Var; N],
    ) -> [Vec<Var>; N] {
        const { assert!(N > 0, "there must be a copy") };
        let mut replace = |Drawn { value, distribution, dimension }| {
            let [value, dimension] =
                trace::with_last_line(|t| Some([value, dimension].map(|id| t.var(id))));
            let values =
                draws(Draw { value, is_normal: distribution == Distribution::Normal, dimension });
            trace::with_last_line(|trace| trace.ids(&values))
        };
        let replace = |builder: &mut Builder, draw| trace::call_back(builder, || replace(draw));
        let copies =
            |builder: &mut Builder| transform::with_draws(builder, kernel.callee(), N, replace);
        let mut outputs = trace::transform(copies).into_iter();
        std::array::from_fn(|_| outputs.next().unwrap_or_default())
    }
}
