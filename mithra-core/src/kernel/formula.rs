//! Straight-line arithmetic from some numbers to others: the parts of a traced ⊕.

use super::ir::{Id, Op, Statement, Varies};
use super::{Kernel, Var};
use crate::error::{Error, Result};
use crate::fingerprint::{Digest, describe_operation};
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
    steps: Vec<Op>,
}

impl Formula {
    #[track_caller]
    pub(crate) fn trace(inputs: usize, body: impl FnOnce(&[Var]) -> Vec<Var>) -> Result<Self> {
        let kernel = Kernel::trace(|k| body(&Vec::from_iter((0..inputs).map(|i| k.column(i)))))?;
        let (program, constants) = (&kernel.bound.program, &kernel.bound.constants);
        let fixed = |id: &Id| program.nodes[*id].varies == Varies::Never;
        let fixed: Vec<Id> = (0..program.nodes.len()).filter(fixed).collect();
        let mut slots = vec![0; program.nodes.len()];
        fixed.iter().enumerate().for_each(|(i, &id)| slots[id] = inputs + i);

        let impure = || {
            let rule = "it may use only its arguments and constants";
            Error::invalid("a traced ⊕", "one that uses a kernel's inputs, arrays or loops", rule)
        };
        let mut steps = Vec::new();
        for statement in &program.body {
            let &Statement::Let(id) = statement else { return Err(impure()) };
            steps.push(match program.nodes[id].op {
                Op::Column(input) if input < inputs => {
                    slots[id] = input;
                    continue;
                }
                op @ (Op::Unary(..) | Op::Binary(..) | Op::Ternary(..)) => {
                    op.with_operands(|id| slots[id])
                }
                _ => return Err(impure()),
            });
            slots[id] = inputs + fixed.len() + steps.len() - 1;
        }
        Ok(Self {
            inputs,
            constants: fixed.iter().map(|&id| constants[id]).collect(),
            outputs: program.outputs.iter().map(|&id| slots[id]).collect(),
            steps,
        })
    }

    pub(crate) fn identify(&self, digest: &mut Digest) {
        digest.word(self.inputs as u64).floats(self.constants.iter().copied());
        self.steps.iter().for_each(|&step| describe_operation(step, digest));
        for &slot in self.steps.iter().flat_map(Op::operands).chain(&self.outputs) {
            digest.word(slot as u64);
        }
    }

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
