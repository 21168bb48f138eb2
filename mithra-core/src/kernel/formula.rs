//! Traces the parts of a traced aggregator.

use super::{Kernel, Var};
use crate::error::{Error, Result};
use crate::program::evaluate::constants;
use crate::program::formula::Formula;
use crate::program::ir::{Id, Op, Statement, Varies};

impl Formula {
    #[track_caller]
    pub(crate) fn trace(inputs: usize, body: impl FnOnce(&[Var]) -> Vec<Var>) -> Result<Self> {
        let kernel = Kernel::trace(|k| body(&Vec::from_iter((0..inputs).map(|i| k.column(i)))))?;
        Self::of(inputs, &kernel)
    }

    /// What a kernel makes of its first `inputs` columns.
    pub(crate) fn of(inputs: usize, kernel: &Kernel<Vec<f64>>) -> Result<Self> {
        // As traced, since a fingerprint has the formula's steps.
        let (program, parameters) = kernel.callee();
        let constants = constants(program, parameters);
        let fixed = program.values().filter(|(_, node)| node.varies == Varies::Never);
        let fixed = Vec::from_iter(fixed.map(|(id, _)| id));
        let mut slots = vec![0; program.nodes.len()];
        fixed.iter().enumerate().for_each(|(i, &id)| slots[id] = inputs + i);

        let impure = || {
            let rule = "it may use only its arguments and constants";
            Error::invalid(
                "a traced aggregator",
                "one that uses a kernel's inputs, integers, arrays or loops",
                rule,
            )
        };
        if !program.tallies.is_empty() {
            return Err(impure());
        }
        let mut steps = Vec::new();
        for statement in &program.body {
            let &Statement::Let(id) = statement else { return Err(impure()) };
            steps.push(match program.nodes[id].op {
                Op::Column(input) if input < inputs => {
                    slots[id] = input;
                    continue;
                }
                op @ (Op::Unary(..) | Op::Binary(..) | Op::Ternary(..)) => {
                    op.with_operands(|id| Id::new(slots[id]))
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
}
