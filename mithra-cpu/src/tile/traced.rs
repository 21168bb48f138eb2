//! A user's traced ⊕ in the job's tree, laid out as in `reduce`.

use std::ops::Range;

use mithra_core::plumbing::{Formula, Rules};

use super::GROUP;
use super::machine::Machine;
use super::reduce::{Tally, neighbours};
use crate::simd::{Doubles, Level, Quad};

/// A formula with its slots.
struct Interpreter<'a, S: Level> {
    formula: &'a Formula,
    slots: Vec<Doubles<S>>,
}

impl<'a, S: Level> Interpreter<'a, S> {
    fn new(level: S, formula: &'a Formula) -> Self {
        let mut numbers = [&vec![0.0; formula.inputs][..], &formula.constants].concat();
        numbers.resize(formula.slots(), 0.0);
        Self { formula, slots: numbers.into_iter().map(|x| Doubles::splat(level, x)).collect() }
    }

    /// Appends the results for the inputs in its first slots.
    #[inline(never)]
    fn run(&mut self, level: S, results: &mut Vec<Doubles<S>>) {
        level.vectorize(
            #[inline(always)]
            || {
                self.formula.run(&mut self.slots);
                for &slot in &self.formula.outputs {
                    results.push(self.slots[slot]);
                }
            },
        );
    }
}

pub(super) struct TracedTally<'a, S: Level> {
    level: S,
    outputs: Range<usize>,
    lift: Interpreter<'a, S>,
    merge: Interpreter<'a, S>,
    groups: u64,
    /// The states that wait for their right siblings, the highest first.
    stack: Vec<Doubles<S>>,
}

impl<'a, S: Level> TracedTally<'a, S> {
    pub(super) fn new(level: S, outputs: Range<usize>, rules: &'a Rules) -> Self {
        let [lift, merge] =
            [&rules.lift, &rules.merge].map(|formula| Interpreter::new(level, formula));
        Self { level, outputs, lift, merge, groups: 0, stack: Vec::new() }
    }

    /// Merges the two newest states: lane by lane, or else each with its neighbour in the sequence.
    #[inline(always)]
    fn merge_last(&mut self, by_lane: bool) {
        let len = self.merge.formula.outputs.len();
        let first = self.stack.len() - 2 * len;
        for n in 0..len {
            let (left, right) = (self.stack[first + n], self.stack[first + len + n]);
            let pair = if by_lane { [left, right] } else { left.unzip(right) };
            [self.merge.slots[n], self.merge.slots[len + n]] = pair;
        }
        self.stack.truncate(first);
        self.merge.run(self.level, &mut self.stack);
    }
}

impl<Q: Quad> Tally<Q> for TracedTally<'_, Q::Level> {
    fn add(&mut self, machine: &Machine<'_, Q>) {
        fearless_simd::Simd::vectorize(
            self.level,
            #[inline(always)]
            || {
                for first in (0..machine.output(0).len()).step_by(GROUP / Q::WIDE) {
                    for item in 0..GROUP {
                        for (slot, output) in self.outputs.clone().enumerate() {
                            self.lift.slots[slot] =
                                neighbours(&machine.output(output)[first..])[item];
                        }
                        self.lift.run(self.level, &mut self.stack);
                        for _ in 0..item.trailing_ones() {
                            self.merge_last(true);
                        }
                    }
                    for _ in 0..self.groups.trailing_ones() {
                        self.merge_last(false);
                    }
                    self.groups += 1;
                }
            },
        );
    }

    fn finish(&mut self, words: &mut Vec<u64>) {
        let (lanes, len) = (Doubles::<Q::Level>::LANES, self.stack.len());
        let subtree = |i: usize| self.stack.iter().map(move |quad| quad.row(i / lanes)[i % lanes]);
        let mut states: Vec<f64> = (0..4 * lanes).flat_map(subtree).collect();
        while states.len() > len {
            let mut joined = vec![0.0; states.len() / 2];
            for (pair, state) in states.chunks_exact(2 * len).zip(joined.chunks_exact_mut(len)) {
                self.merge.formula.evaluate(pair, &[], state);
            }
            states = joined;
        }
        words.extend(states.into_iter().map(f64::to_bits));
        self.stack.clear();
        self.groups = 0;
    }
}
