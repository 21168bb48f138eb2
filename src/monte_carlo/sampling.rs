//! What takes the place of an integrand's draws.

use mithra_core::plumbing::open_ended_draws;

use super::integrand::Integrand;
use super::sequence::{Sequence, moro};
use crate::kernel::Draw;
use crate::{Error, Kernel, Result, Tracer, Var};

#[derive(Clone, Debug, Default)]
pub(super) struct Sampling {
    pub(super) sequence: Sequence,
    pub(super) unscrambled: bool,
    pub(super) moro: bool,
    pub(super) antithetic: bool,
    pub(super) shift: Vec<f64>,
}

impl Sampling {
    pub(super) fn check(&self, integrand: &Integrand) -> Result<()> {
        if self.sequence == Sequence::Philox && (self.unscrambled || self.moro) {
            let rule = "it must be sobol or niederreiter for `unscrambled()` and `with_moro()`";
            return Err(Error::invalid("sequence", self.sequence, rule));
        }
        if let Some(i) = self.shift.iter().position(|shift| !shift.is_finite()) {
            return Err(Error::invalid(format!("shift[{i}]"), self.shift[i], "it must be finite"));
        }
        let Some(kernel) = integrand.as_kernel() else {
            let refusal = || {
                Err(Error::invalid("the integrand", "a closure", "`with_moro()` needs a kernel"))
            };
            return if self.moro { refusal() } else { Ok(()) };
        };
        let (shifts, draws) = (self.shift.len() as u64, kernel.dimensions());
        if self.sequence != Sequence::Philox
            && draws > Sequence::MAX_DIMENSIONS
            && let Some(steps) = open_ended_draws(kernel)
        {
            let rule = format!(
                "it must be philox, unless you lower a cap: {steps} depends on a condition, and with each loop at its cap a \
                 path has {draws} draws, where a point has {} dimensions",
                Sequence::MAX_DIMENSIONS
            );
            return Err(Error::invalid("sequence", self.sequence, rule));
        }
        if let Some((name, _)) = kernel.tallies().next().filter(|_| shifts > 0) {
            let rule = format!(
                "there can be none beside the tally {name:?}, which is added to before a path's weight is known"
            );
            return Err(Error::invalid("the length of the shift", shifts, rule));
        }
        if shifts > draws {
            let rule = format!("it must be at most {draws}, the number of a path's draws");
            return Err(Error::invalid("the length of the shift", shifts, rule));
        }
        Ok(())
    }

    /// The same with independent paths.
    pub(super) fn pseudo_random(&self) -> Self {
        Self { sequence: Sequence::Philox, ..self.clone() }
    }

    /// The outputs of one sample: a path, or the mean of a pair.
    pub(super) fn trace(&self, k: &Tracer, kernel: &Kernel<Vec<f64>>) -> Vec<Var> {
        if !self.antithetic {
            let [outputs] = self.copies(k, kernel, |draw| [draw.value]);
            return outputs;
        }
        let mirrored =
            |Draw { value, is_normal, .. }| [value, if is_normal { -value } else { 1.0 - value }];
        let [one, other] = self.copies(k, kernel, mirrored);
        one.into_iter().zip(other).map(|(one, other)| 0.5 * (one + other)).collect()
    }

    fn copies<const N: usize>(
        &self,
        k: &Tracer,
        kernel: &Kernel<Vec<f64>>,
        copy: impl Fn(Draw) -> [Var; N],
    ) -> [Vec<Var>; N] {
        let net = self
            .sequence
            .net(kernel.dimensions().max(1))
            .map_err(|error| k.fail(error))
            .unwrap_or_default();
        // The table's last entry serves all the later draws. The array has each copy's log weight.
        let shifted = (!self.shift.is_empty()).then(|| {
            (
                k.table("monte_carlo.shift", &[&self.shift[..], &[0.0]].concat()).clamped(),
                k.array(N),
            )
        });

        let mut outputs = k.call_with_draws(kernel, |mut draw| {
            if let Some(net) = &net {
                let point = k.point(net, !self.unscrambled, draw.dimension);
                draw.value = match (draw.is_normal, self.moro) {
                    (false, _) => point,
                    (true, false) => point.inverse_normal(),
                    (true, true) => moro(point),
                };
            }
            let mut values = copy(draw);
            if let Some((shifts, weights)) = shifted.filter(|_| draw.is_normal) {
                let shift = shifts.get(draw.dimension);
                for (value, copy) in values.iter_mut().zip((0..).map(f64::from)) {
                    weights.set(copy, weights.get(copy) - shift * (*value + 0.5 * shift));
                    *value += shift;
                }
            }
            values
        });
        if let Some((_, weights)) = shifted {
            for (outputs, copy) in outputs.iter_mut().zip((0..).map(f64::from)) {
                let weight = weights.get(copy).exp();
                outputs.iter_mut().for_each(|output| *output *= weight);
            }
        }
        outputs
    }
}
