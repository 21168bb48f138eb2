//! Sums and moments in the job's tree, a quad of subtrees at a time.
//!
//! A quad of states holds neighbouring subtrees of one size, row after row. Two such quads join
//! into one of twice the size by pairing each even subtree with the odd one after it.

use mithra_core::plumbing::{Float, Reducer, Spread};

use super::GROUP;
use crate::simd::{Doubles, Level, Quad};

/// A reducer's state as `N` numbers, on any lanes.
trait Rule<const N: usize> {
    fn of_pair<F: Float>(a: F, b: F) -> [F; N];
    /// Joins two sides of `count` items each.
    fn join<F: Float>(left: [F; N], right: [F; N], count: F) -> [F; N];
}

struct SumRule;

impl Rule<1> for SumRule {
    inlined! {
        fn of_pair<F: Float>(a: F, b: F) -> [F; 1] { [a + b] }
        fn join<F: Float>([left]: [F; 1], [right]: [F; 1], _: F) -> [F; 1] { [left + right] }
    }
}

struct SpreadRule;

impl Rule<3> for SpreadRule {
    inlined! {
        fn of_pair<F: Float>(a: F, b: F) -> [F; 3] { fields(Spread::of_pair(a, b)) }
        fn join<F: Float>(left: [F; 3], right: [F; 3], count: F) -> [F; 3] {
            fields(spread(left).join_halves(spread(right), count))
        }
    }
}

inlined! {
    fn fields<F>(spread: Spread<F>) -> [F; 3] { [spread.origin, spread.offset, spread.squares] }
    fn spread<F>([origin, offset, squares]: [F; 3]) -> Spread<F> { Spread { origin, offset, squares } }
}

/// One reducer's progress through a node.
pub(super) struct Tally<S: Level> {
    reducer: Reducer,
    /// The groups of doubles added so far. Each set bit marks a height whose states are waiting.
    groups: u64,
    /// By height, `N` quads each.
    waiting: Vec<Doubles<S>>,
}

impl<S: Level> Tally<S> {
    pub(super) fn new(reducer: Reducer) -> Self {
        Self { reducer, groups: 0, waiting: Vec::new() }
    }

    pub(super) fn output(&self) -> usize {
        let (Reducer::Sum(output) | Reducer::Spread(output)) = self.reducer;
        output
    }

    /// Adds the next whole groups of the node.
    pub(super) fn add<Q: Quad<Level = S>>(&mut self, level: S, quads: &[Q]) {
        match self.reducer {
            Reducer::Sum(_) => self.add_by::<Q, SumRule, 1>(level, quads),
            Reducer::Spread(_) => self.add_by::<Q, SpreadRule, 3>(level, quads),
        }
    }

    /// Appends the words of the node, and starts afresh.
    pub(super) fn finish(&mut self, words: &mut Vec<u64>) {
        match self.reducer {
            Reducer::Sum(_) => self.finish_by::<SumRule, 1>(words),
            Reducer::Spread(_) => self.finish_by::<SpreadRule, 3>(words),
        }
    }

    fn add_by<Q: Quad<Level = S>, R: Rule<N>, const N: usize>(&mut self, level: S, quads: &[Q]) {
        let mut groups = self.groups;
        self.groups += (quads.len() * Q::WIDE / GROUP) as u64;
        let len = (self.groups.ilog2() as usize + 1) * N;
        if self.waiting.len() < len {
            self.waiting.resize(len, Doubles::splat(level, 0.0));
        }
        let (waiting, _) = self.waiting.as_chunks_mut::<N>();
        level.vectorize(
            #[inline(always)]
            move || {
                for quads in quads.chunks_exact(GROUP / Q::WIDE) {
                    let mut doubles = [quads[0].widen(0); GROUP];
                    for i in 1..GROUP {
                        doubles[i] = quads[i / Q::WIDE].widen(i % Q::WIDE);
                    }
                    let [a, b, c, d] = Doubles::transpose(doubles);
                    let mut states = R::join(R::of_pair(a, b), R::of_pair(c, d), a.constant(2.0));
                    let (height, mut count) = (groups.trailing_ones() as usize, 4.0);
                    for earlier in &waiting[..height] {
                        let (mut even, mut odd) = (states, states);
                        for n in 0..N {
                            [even[n], odd[n]] = earlier[n].unzip(states[n]);
                        }
                        states = R::join(even, odd, a.constant(count));
                        count *= 2.0;
                    }
                    waiting[height] = states;
                    groups += 1;
                }
            },
        );
    }

    fn finish_by<R: Rule<N>, const N: usize>(&mut self, words: &mut Vec<u64>) {
        let groups = std::mem::take(&mut self.groups);
        let (top, lanes) = (&self.waiting[groups.ilog2() as usize * N..], Doubles::<S>::LANES);
        let subtree = |i: usize| std::array::from_fn(|n| top[n].row(i / lanes)[i % lanes]);
        let mut states: Vec<[f64; N]> = (0..4 * lanes).map(subtree).collect();
        let mut count = 4.0 * groups as f64;
        while states.len() > 1 {
            states = states.chunks_exact(2).map(|pair| R::join(pair[0], pair[1], count)).collect();
            count *= 2.0;
        }
        words.extend(states[0].map(f64::to_bits));
    }
}
