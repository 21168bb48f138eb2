//! Any reducer that follows the tree, by the rule that GPUs run too: covariances, a user's traced
//! aggregator, and sums whose leaves are long. Each lane folds a leaf of its own.

use fearless_simd::Simd;
use mithra_core::plumbing::{Formula, Reducer};

use super::{GROUP, Machine, TileReducer, neighbours};
use crate::simd::{Doubles, Level, Quad};

/// The most that the outputs of a quad of leaves may take.
const LEAF_BYTES: u64 = 1 << 22;
/// A wider covariance leaves the cache, and the host then does better along its rows.
const MOST_WORDS: usize = 192;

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

    /// Writes the results for the inputs in its first slots.
    #[inline(never)]
    fn run(&mut self, level: S, results: &mut [Doubles<S>]) {
        level.vectorize(
            #[inline(always)]
            || {
                self.formula.run(&mut self.slots);
                for (result, &slot) in results.iter_mut().zip(&self.formula.outputs) {
                    *result = self.slots[slot];
                }
            },
        );
    }
}

/// The states that wait for their right siblings, the highest first.
struct Stack<'a, S: Level> {
    level: S,
    reducer: &'a Reducer,
    /// The `lift` and `merge` of a traced one.
    formulas: Option<[Interpreter<'a, S>; 2]>,
    /// The quads in a state, and in all that wait.
    words: usize,
    len: usize,
    quads: Vec<Doubles<S>>,
}

impl<S: Level> Stack<'_, S> {
    /// Adds the states of one item in each lane.
    #[inline(always)]
    fn push(&mut self, outputs: &[Doubles<S>]) {
        let zero = Doubles::splat(self.level, 0.0);
        self.len += self.words;
        if self.quads.len() < self.len {
            self.quads.resize(self.len, zero);
        }
        let state = &mut self.quads[self.len - self.words..self.len];
        match &mut self.formulas {
            Some([lift, _]) => {
                lift.slots.iter_mut().zip(outputs).for_each(|(slot, &output)| *slot = output);
                lift.run(self.level, state);
            }
            None => self.reducer.start(outputs, zero, state),
        }
    }

    /// Joins the two newest, of `counts` items: lane by lane, or else each subtree with its
    /// neighbour in the sequence.
    #[inline(never)]
    fn join(&mut self, by_lane: bool, counts: [u64; 2]) {
        let (level, words, [count, more]) = (self.level, self.words, counts.map(|n| n as f64));
        self.len -= words;
        let (left, right) = self.quads[self.len - words..self.len + words].split_at_mut(words);
        level.vectorize(
            #[inline(always)]
            || {
                if let Some([_, merge]) = &mut self.formulas {
                    for n in 0..words {
                        let pair =
                            if by_lane { [left[n], right[n]] } else { left[n].unzip(right[n]) };
                        [merge.slots[n], merge.slots[words + n]] = pair;
                    }
                    return merge.run(level, left);
                }
                for n in 0..if by_lane { 0 } else { words } {
                    [left[n], right[n]] = left[n].unzip(right[n]);
                }
                let share = Doubles::splat(level, more / (count + more));
                self.reducer.join(left, right, share, Doubles::splat(level, count));
            },
        );
    }
}

pub(super) struct ByRule<'a, S: Level> {
    stack: Stack<'a, S>,
    leaf: usize,
    /// The quads of subtrees added so far, and the items in each such subtree.
    added: u64,
    size: u64,
    /// The outputs of the next such quad, by item and then by output.
    outputs: Vec<Doubles<S>>,
    /// With long leaves: the items that are there so far.
    held: usize,
}

impl<'a, S: Level> ByRule<'a, S> {
    pub(super) fn new(level: S, reducer: &'a Reducer, leaf: u64) -> Self {
        let formulas = match reducer {
            Reducer::Traced(_, all) => {
                Some([&all.lift, &all.merge].map(|f| Interpreter::new(level, f)))
            }
            _ => None,
        };
        let stack =
            Stack { level, reducer, formulas, words: reducer.words(), len: 0, quads: Vec::new() };
        let size = if leaf == 1 { GROUP as u64 } else { leaf };
        Self { stack, leaf: leaf as usize, added: 0, size, outputs: Vec::new(), held: 0 }
    }

    /// Adds the subtrees whose outputs are gathered: each a leaf, or four leaves of one item.
    #[inline(never)]
    fn add_gathered(&mut self) {
        let (stack, width) = (&mut self.stack, self.outputs.len() / self.size as usize);
        stack.level.vectorize(
            #[inline(always)]
            || {
                for item in 0..self.size {
                    stack.push(&self.outputs[item as usize * width..][..width]);
                    match self.leaf {
                        1 => (0..item.trailing_ones()).for_each(|h| stack.join(true, [1 << h; 2])),
                        _ if item > 0 => stack.join(true, [item, 1]),
                        _ => {}
                    }
                }
            },
        );
        (0..self.added.trailing_ones()).for_each(|h| stack.join(false, [self.size << h; 2]));
        self.added += 1;
    }
}

impl<Q: Quad> TileReducer<Q> for ByRule<'_, Q::Level> {
    fn least_node(&self) -> u64 {
        let items = self.size * Doubles::<Q::Level>::ITEMS as u64;
        let bytes = items.saturating_mul(8 * self.stack.reducer.outputs().len() as u64);
        let fits = self.stack.formulas.is_some() || self.stack.words <= MOST_WORDS;
        // Leaves shorter than four would overfill a quad with one group.
        if fits && bytes <= LEAF_BYTES && self.size >= GROUP as u64 { items } else { u64::MAX }
    }

    fn add(&mut self, machine: &Machine<'_, Q>) {
        let (level, outputs, leaf) = (self.stack.level, self.stack.reducer.outputs(), self.leaf);
        let (width, lanes) = (outputs.len(), Doubles::<Q::Level>::LANES);
        self.outputs.resize(self.size as usize * width, Doubles::splat(level, 0.0));
        level.vectorize(
            #[inline(always)]
            || {
                for first in (0..machine.output(0).len()).step_by(GROUP / Q::WIDE) {
                    for (slot, output) in outputs.clone().enumerate() {
                        let fours = neighbours(&machine.output(output)[first..]);
                        if leaf == 1 {
                            (0..GROUP).for_each(|i| self.outputs[i * width + slot] = fours[i]);
                            continue;
                        }
                        for four in 0..4 * lanes {
                            for (i, items) in fours.iter().enumerate() {
                                let item = self.held + GROUP * four + i;
                                let (own, place) =
                                    (item >> leaf.trailing_zeros(), item & (leaf - 1));
                                self.outputs[place * width + slot].row_mut(own / lanes)
                                    [own % lanes] = items.row(four / lanes)[four % lanes];
                            }
                        }
                    }
                    self.held = (self.held + GROUP * 4 * lanes) % (self.size as usize * 4 * lanes);
                    if self.held == 0 {
                        self.add_gathered();
                    }
                }
            },
        );
    }

    fn finish(&mut self, words: &mut Vec<u64>) {
        let (stack, count) = (&mut self.stack, self.size * std::mem::take(&mut self.added));
        // Joined with a copy of itself, a quad's first lane covers twice as many of its subtrees.
        for height in 0..Doubles::<Q::Level>::ITEMS.ilog2() {
            stack.quads.truncate(stack.len);
            stack.quads.extend_from_within(..);
            stack.len *= 2;
            stack.join(false, [count << height; 2]);
        }
        let state = &stack.quads[..std::mem::take(&mut stack.len)];
        words.extend(state.iter().map(|quad| quad.item(0).to_bits()));
    }
}
