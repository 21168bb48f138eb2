//! Finds the stretches of a program that repay compiling.

use mithra_core::plumbing::{Bound, Distribution, TableId, Unary};

use super::liveness::mark_results;
use crate::jit::{Tuning, Width};
use crate::tile::compiled::{Array, Compiled, Instruction, Place, STEPS, Value};

/// To compile an operation for one quad takes as long as compiling it saves on this many.
const REPAID: u64 = 8192;
/// What any routine costs besides, as in system calls, in the units of an operation's cost.
const OVERHEAD: u64 = 64;
/// A lighter stretch runs as fast in the interpreter, and a heavier one's code would leave the caches.
const WEIGHTS: std::ops::Range<u64> = 3..20_000;
/// The longest table of which a routine keeps a copy.
const MOST_ENTRIES: usize = 1 << 16;
/// The interpreter draws well inside loops, so that takes this many times as long to repay.
const REPAID_DRAWS: u64 = 8;
/// The weight of a draw.
const DRAW_WEIGHT: u64 = 32;

/// What instructions lie within, by the most quads in a turn of their code there.
#[derive(Clone, Copy, PartialEq)]
enum Within {
    Nothing = 8,
    /// All the code of a step should stay in the processor's cache.
    Loop = 4,
    /// More would leave too many lanes idle.
    PackedLoop = 2,
}

pub(super) struct Stretch {
    /// The most quads in each turn of its loop: a power of two.
    pub(super) quads: usize,
    /// Whether it makes draws, for which its first path must start a block of four.
    pub(super) draws: bool,
    /// Whether the program ends with it.
    pub(super) is_last: bool,
    /// The registers that it writes and that are read after it, in rising order.
    pub(super) results: Vec<usize>,
}

struct Marker<'a> {
    code: &'a mut Compiled,
    kernel: &'a Bound,
    most_weight: u64,
    stretches: Vec<Stretch>,
    /// The quads of blocks that are drawn inside loops.
    drawn: u64,
}

/// Wraps each in an [`Instruction::Fused`], for a job of this many quads. It gives them, and says
/// whether the draws inside loops repay compiling too.
pub(super) fn mark(
    code: &mut Compiled,
    kernel: &Bound,
    width: Width,
    quads: u64,
) -> Option<(Vec<Stretch>, bool)> {
    if quads < REPAID && code.loops.is_empty() {
        return None;
    }
    let instructions = std::mem::take(&mut code.instructions);
    let most_weight = Tuning::of(width).most_weight;
    let mut marker = Marker { code, kernel, most_weight, stretches: Vec::new(), drawn: 0 };
    let instructions = marker.block(instructions, quads, Within::Nothing);
    let drawing = marker.drawn / REPAID >= REPAID_DRAWS;
    let mut stretches = marker.stretches;
    if let Some(&Instruction::Fused(last, _)) = instructions.last() {
        stretches[last].is_last = true;
    }
    code.instructions = instructions;
    if !stretches.is_empty() {
        mark_results(code, &mut stretches);
    }
    Some((stretches, drawing))
}

impl Marker<'_> {
    /// For instructions that run on about `quads` quads.
    fn block(
        &mut self,
        mut instructions: Vec<Instruction>,
        quads: u64,
        within: Within,
    ) -> Vec<Instruction> {
        // These read no register and have their own, so they need not part two stretches.
        instructions.sort_by_key(|instruction| !matches!(instruction, Instruction::DrawSteps(..)));
        let (mut block, mut run) = (Vec::new(), Vec::new());
        // The arrays that the run uses, each with whether it writes.
        let mut arrays = Vec::<(usize, bool)>::new();
        for instruction in instructions {
            let access = match instruction {
                Instruction::Set(_, Value::Load(Array { first, .. }, _)) => Some((first, false)),
                Instruction::Store { array, .. } => Some((array.first, true)),
                _ => None,
            };
            // Which entries those are is known only at run time, so a write must have its array to itself.
            let clashes = access.is_some_and(|(array, writes)| {
                arrays.iter().any(|other| other.0 == array && (writes || other.1))
            });
            let fuses = self.weight(&instruction).is_some()
                && !(within == Within::PackedLoop && access.is_some());
            if clashes || !fuses || arrays.len() >= 64 {
                self.close(std::mem::take(&mut run), (quads, within), &mut block);
                arrays.clear();
            }
            match instruction {
                _ if fuses => {
                    arrays.extend(access);
                    run.push(instruction);
                }
                Instruction::Repeat(number, body) => {
                    let steps = &self.code.loops[number];
                    let count =
                        if steps.packing.is_some() { steps.count.min(16) } else { steps.count };
                    let packed = within == Within::PackedLoop || steps.packing.is_some();
                    let quads = quads.saturating_mul(count.into());
                    let body = self.block(
                        body,
                        quads,
                        if packed { Within::PackedLoop } else { Within::Loop },
                    );
                    self.unroll(number, &body, quads);
                    block.push(Instruction::Repeat(number, body));
                }
                Instruction::DrawSteps(..) => {
                    self.drawn = self.drawn.saturating_add(quads / 4);
                    block.push(instruction);
                }
                _ => block.push(instruction),
            }
        }
        self.close(run, (quads, within), &mut block);
        block
    }

    fn close(
        &mut self,
        run: Vec<Instruction>,
        (quads, within): (u64, Within),
        block: &mut Vec<Instruction>,
    ) {
        let (weight, draws) = (
            self.total(&run),
            run.iter().any(|line| matches!(line, Instruction::Set(_, Value::Draw(_)))),
        );
        // Philox for one quad is a single chain of instructions, so only the longest turn gains on the
        // interpreter, which runs it for four.
        let gains = |turn: &usize| !draws || self.turn(weight, u64::MAX) == Some(*turn);
        match self.turn(weight, quads).filter(gains) {
            Some(quads) => {
                block.push(Instruction::Fused(self.stretches.len(), run));
                let quads = quads.min(within as usize);
                self.stretches.push(Stretch { quads, draws, is_last: false, results: Vec::new() });
            }
            None => block.extend(run),
        }
    }

    /// Has a loop take several steps at once if its body is one short stretch. They then share their
    /// loads, as the rows of a product of matrices do.
    fn unroll(&mut self, number: usize, body: &[Instruction], quads: u64) {
        let [Instruction::Fused(stretch, run)] = body else { return };
        let has_arrays = run.iter().any(|instruction| {
            matches!(instruction, Instruction::Store { .. } | Instruction::Set(_, Value::Load(..)))
        });
        let (weight, steps) = (STEPS as u64 * self.total(run), &self.code.loops[number]);
        let suits = !has_arrays
            && steps.packing.is_none()
            && steps.count as usize >= 2 * STEPS
            && weight <= self.most_weight;
        if let Some(turn) = self.turn(weight, quads / STEPS as u64).filter(|_| suits) {
            // The steps of a longer one are enough to keep the processor busy.
            let (first, len) = (self.code.shared.len(), steps.places().len());
            self.code.shared.resize(first + STEPS * len, 0);
            (self.code.loops[number].unrolled, self.stretches[*stretch].quads) =
                (Some(first), if weight < 64 { turn.min(Within::Loop as usize) } else { 1 });
        }
    }

    /// The quads in a turn of the loop for work of this weight, if any repays compiling. With more, the
    /// start of one overlaps the end of another.
    fn turn(&self, weight: u64, quads: u64) -> Option<usize> {
        // Each doubling gains less than the last.
        let repays = |turn: u64| quads / REPAID >= turn * turn + OVERHEAD / weight;
        let suits = |&turn: &u64| {
            WEIGHTS.contains(&weight)
                && repays(turn)
                && (turn == 1 || turn * weight <= self.most_weight)
        };
        [8, 4, 2, 1].into_iter().find(suits).map(|turn| turn as usize)
    }

    fn total(&self, run: &[Instruction]) -> u64 {
        run.iter().filter_map(|instruction| self.weight(instruction)).sum()
    }

    /// About how many additions an instruction costs, if it can be compiled.
    fn weight(&self, instruction: &Instruction) -> Option<u64> {
        let is_short = |table: TableId| self.kernel.tables[table].len() <= MOST_ENTRIES;
        match *instruction {
            Instruction::Chain(ref links) => Some(links.len() as u64),
            Instruction::Tables(group, _) => is_short(self.code.tables[group][0].0).then_some(16),
            Instruction::Store { index: Place::Shared(_), .. } => Some(1),
            Instruction::Set(_, value) => match value {
                Value::Draw(site) => {
                    Some(if site.distribution == Distribution::Normal { DRAW_WEIGHT } else { 16 })
                }
                Value::Cell(search, _) => is_short(self.code.knots[search]).then_some(16),
                Value::Load(_, Place::Shared(_)) => Some(1),
                // Its rare cases are common, and the interpreter runs them four rows at a time.
                Value::Function(Unary::LnGamma, _) => None,
                Value::Function(op, _) => Some(op.definition().cost),
                Value::FunctionOfTwo(op, _) => Some(op.definition().cost),
                Value::ExpOfLine(..) => Some(Unary::Exp.definition().cost),
                Value::Index | Value::Column(_) | Value::Point(..) | Value::Load(..) => None,
            },
            Instruction::SetWords(..) | Instruction::DrawSteps(..) | Instruction::Clear(_) => None,
            Instruction::Store { .. } | Instruction::Add { .. } => None,
            Instruction::Repeat(..) | Instruction::Fused(..) => None,
        }
    }
}
