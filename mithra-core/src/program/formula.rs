//! Straight-line arithmetic from some numbers to others: the parts of a traced aggregator.

use super::ir::Op;
use crate::math::lanes::Float;

/// It works in numbered slots: its inputs, then its constants, then one for each step.
#[derive(Debug)]
pub struct Formula {
    /// The number of inputs.
    pub inputs: usize,
    /// The values of the constants.
    pub constants: Vec<f64>,
    /// The slots of the results.
    pub outputs: Vec<usize>,
    pub(crate) steps: Vec<Op>,
}

impl Formula {
    /// The number of slots.
    #[inline(always)]
    pub fn slots(&self) -> usize {
        self.inputs + self.constants.len() + self.steps.len()
    }

    /// Fills the steps' slots, given the inputs and the constants in theirs.
    #[inline(always)]
    pub fn run<F: Float>(&self, slots: &mut [F]) {
        for (to, &step) in (self.inputs + self.constants.len()..).zip(&self.steps) {
            slots[to] = match step {
                Op::Unary(op, a) => op.apply(slots[a]),
                Op::Binary(op, [a, b]) => op.apply(slots[a], slots[b]),
                Op::Ternary(op, [a, b, c]) => op.apply(slots[a], slots[b], slots[c]),
                _ => unreachable!("a formula has no {step:?}"),
            };
        }
    }

    /// Writes the results for the inputs `first` and then `second`.
    pub fn evaluate(&self, first: &[f64], second: &[f64], results: &mut [f64]) {
        let (mut few, mut many) = ([0.0; 32], Vec::new());
        let slots = few.get_mut(..self.slots()).unwrap_or_else(|| {
            many.resize(self.slots(), 0.0);
            &mut many
        });
        let known = first.iter().chain(second).chain(&self.constants);
        slots.iter_mut().zip(known).for_each(|(slot, &value)| *slot = value);
        crate::math::scalar::with_fma(
            #[inline(always)]
            || self.run(slots),
        );
        results.iter_mut().zip(&self.outputs).for_each(|(result, &slot)| *result = slots[slot]);
    }
}
