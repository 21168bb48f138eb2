//! The lowest levels of the tree, which compiled code can join as it makes the outputs.

use mithra_core::plumbing::{Float, Launch, Reducer};

use super::sums::{Rule, SpreadRule, SumRule};
use crate::simd::{Doubles, Level, Quad};

/// With more reducers than this, the code would be too long to gain.
const MOST_FOLDS: usize = 32;

/// One reducer's share of that.
#[derive(Clone, Copy)]
pub(in crate::tile) struct Fold {
    pub(in crate::tile) output: usize,
    /// The words of the states of those before it, and of its own: a sum has one, and a spread three.
    pub(in crate::tile) first: usize,
    words: usize,
}

impl Fold {
    /// The output that a reducer reads, if it can be folded in a job with these leaves.
    pub(in crate::tile) fn kind(reducer: &Reducer, leaf: u64) -> Option<usize> {
        match *reducer {
            Reducer::Sum(output) | Reducer::Spread(output) if leaf == 1 => Some(output),
            _ => None,
        }
    }

    /// The state of four neighbours. Conditions add up exactly in any precision.
    pub(in crate::tile) fn of_four<N: Float, F: Float>(
        self,
        rows: [N; 4],
        are_conditions: bool,
        widen: impl Fn(N) -> F,
    ) -> Vec<F> {
        match self.words {
            1 if are_conditions => SumRule::of_four(rows).map(widen).into(),
            1 => SumRule::of_four(rows.map(widen)).into(),
            _ => SpreadRule::of_four(rows.map(widen)).into(),
        }
    }

    /// Joins two sides of `count` items each. `word` gives one of their words.
    pub(in crate::tile) fn join<F: Float>(
        self,
        word: impl Fn(usize) -> [F; 2],
        count: F,
    ) -> Vec<F> {
        let side = |side: usize| std::array::from_fn(|i| word(i)[side]);
        match self.words {
            1 => SumRule::join([word(0)[0]], [word(0)[1]], count).into(),
            _ => SpreadRule::join(side(0), side(1), count).into(),
        }
    }
}

/// The states of a tile's subtrees.
pub(in crate::tile) struct Folds<S: Level> {
    level: S,
    pub(in crate::tile) list: Vec<Fold>,
    /// Whether the current tile is for the reducers, which may then find its states here.
    pub(in crate::tile) wanted: bool,
    /// If they are here, they are this many levels above the subtrees of four.
    height: Option<u32>,
    /// By word, and then by group.
    states: Vec<Doubles<S>>,
    groups: usize,
}

impl<S: Level> Folds<S> {
    /// It has nothing to fold without a launch.
    pub(in crate::tile) fn new(level: S, launch: Option<&Launch<'_>>) -> Self {
        let (mut list, mut first) = (Vec::new(), 0);
        for (reducer, leaf) in launch.iter().flat_map(|launch| {
            launch.reducers.iter().flatten().map(|reducer| (reducer, launch.leaf))
        }) {
            if let Some(output) = Fold::kind(reducer, leaf) {
                list.push(Fold { output, first, words: reducer.words() });
                first += reducer.words();
            }
        }
        if list.len() > MOST_FOLDS {
            list.clear();
        }
        Self { level, list, wanted: false, height: None, states: Vec::new(), groups: 0 }
    }

    pub(in crate::tile) fn begin(&mut self, wanted: bool) {
        (self.wanted, self.height) = (wanted, None);
    }

    /// Room for this many vectors of each word, of subtrees of this height.
    pub(in crate::tile) fn fill(&mut self, vectors: usize, height: u32) -> &mut [f64] {
        if self.states.is_empty() {
            let words = self.list.iter().map(|fold| fold.words).sum::<usize>();
            self.groups = vectors / 4;
            self.states.resize(words * self.groups, Doubles::splat(self.level, 0.0));
        }
        self.height = Some(height);
        Doubles::slots_mut(&mut self.states)
    }

    /// Each word of the states of an output, by group, and their height, if they have been made.
    pub(super) fn get<const N: usize>(&self, output: usize) -> Option<([&[Doubles<S>]; N], u32)> {
        let height = self.height?;
        let fold = self.list.iter().find(|fold| (fold.output, fold.words) == (output, N))?;
        Some((
            std::array::from_fn(|word| &self.states[(fold.first + word) * self.groups..]),
            height,
        ))
    }
}
