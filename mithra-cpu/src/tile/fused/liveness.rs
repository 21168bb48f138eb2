//! Finds which registers a stretch must write, since they are read after it.

use foldhash::HashSet;

use super::stretches::Stretch;
use crate::tile::compiled::{Compiled, Instruction, Place, Value, Words};

/// The registers that will be read before they are next written. Entries of arrays are left out.
#[derive(Clone, Default)]
struct Live(HashSet<usize>);

/// Sets [`Stretch::results`].
pub(super) fn mark_results(code: &Compiled, stretches: &mut [Stretch]) {
    let mut live = Live::default();
    live.read(code.outputs.iter().flatten().copied());
    live.mark(code, &code.instructions, stretches);
}

impl Live {
    fn read(&mut self, places: impl IntoIterator<Item = Place>) {
        for place in places {
            if let Place::Register(register) = place {
                self.0.insert(register);
            }
        }
    }

    /// Goes back over a step that reads some places, and then writes others.
    fn step(&mut self, to: impl IntoIterator<Item = Place>, from: impl IntoIterator<Item = Place>) {
        for place in to {
            if let Place::Register(register) = place {
                self.0.remove(&register);
            }
        }
        self.read(from);
    }

    /// Goes back over some instructions, and marks the stretches among them.
    fn mark(&mut self, code: &Compiled, instructions: &[Instruction], stretches: &mut [Stretch]) {
        for instruction in instructions.iter().rev() {
            if let Instruction::Fused(number, _) = *instruction {
                stretches[number].results = self.0.iter().copied().collect();
                stretches[number].results.sort_unstable();
            }
            self.undo(code, instruction);
            // What a loop needs at its start, it needs at the end of a step too.
            if let Instruction::Repeat(_, body) = instruction {
                self.clone().mark(code, body, stretches);
            }
        }
    }

    fn undo(&mut self, code: &Compiled, instruction: &Instruction) {
        match *instruction {
            Instruction::Chain(ref links) => {
                code.links[links.clone()].iter().rev().for_each(|link| {
                    self.step(
                        link.store,
                        link.operands.into_iter().take(link.opcode.operands()).chain(link.load),
                    )
                })
            }
            Instruction::Set(to, value) => match value {
                Value::Index | Value::Column(_) | Value::Draw(_) => self.step([to], []),
                Value::Cell(_, x) | Value::Point(_, x) | Value::Load(_, x) => self.step([to], [x]),
                Value::Function(_, x) | Value::ExpOfLine(x, _) => self.step([to], [x]),
                Value::FunctionOfTwo(_, operands) => self.step([to], operands),
            },
            Instruction::SetWords(to, Words::Function(_, from)) => {
                self.step(to, from.into_iter().flatten())
            }
            Instruction::SetWords(to, Words::Index | Words::Column(_)) => self.step(to, []),
            Instruction::Tables(group, index) => {
                self.step(code.tables[group].iter().map(|read| read.1), [index])
            }
            Instruction::DrawSteps(..) | Instruction::Clear(_) => {}
            Instruction::Store { index, value, .. }
            | Instruction::Add { bin: index, weight: value, .. } => self.read([index, value]),
            Instruction::Fused(_, ref body) => {
                body.iter().rev().for_each(|instruction| self.undo(code, instruction))
            }
            // It may take no step, so it is not counted on to write anything.
            Instruction::Repeat(number, ref body) => {
                let mut within = Self::default();
                body.iter().rev().for_each(|instruction| within.undo(code, instruction));
                self.0.extend(within.0);
                if let Some(packing) = &code.loops[number].packing {
                    self.read(
                        packing
                            .entries
                            .iter()
                            .flatten()
                            .copied()
                            .chain([packing.enter])
                            .chain(packing.again),
                    );
                }
            }
        }
    }
}
