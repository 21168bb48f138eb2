//! Sums and moments over leaves of one item, whose tree is unrolled.

use std::marker::PhantomData;

use fearless_simd::Simd;
use mithra_core::plumbing::{Float, Spread};

use super::{GROUP, Machine, TileReducer, neighbours};
use crate::simd::{Doubles, Level, Quad};

/// A reducer's state as `N` numbers, on any lanes.
pub(super) trait Rule<const N: usize> {
    fn of_pair<F: Float>(a: F, b: F) -> [F; N];
    /// Joins two sides of `count` items each.
    fn join<F: Float>(left: [F; N], right: [F; N], count: F) -> [F; N];

    #[inline(always)]
    fn of_four<F: Float>([a, b, c, d]: [F; 4]) -> [F; N] {
        Self::join(Self::of_pair(a, b), Self::of_pair(c, d), a.constant(2.0))
    }
}

pub(super) struct SumRule;

impl Rule<1> for SumRule {
    inlined! {
        fn of_pair<F: Float>(a: F, b: F) -> [F; 1] { [a + b] }
        fn join<F: Float>([left]: [F; 1], [right]: [F; 1], _: F) -> [F; 1] { [left + right] }
    }
}

pub(super) struct SpreadRule;

impl Rule<3> for SpreadRule {
    inlined! {
        fn of_pair<F: Float>(a: F, b: F) -> [F; 3] { Spread::of_pair(a, b).fields() }
        fn join<F: Float>(left: [F; 3], right: [F; 3], count: F) -> [F; 3] {
            Spread::from_fields(left).join_halves(Spread::from_fields(right), count).fields()
        }
    }
}

/// The reducer of a rule that is compiled in.
pub(super) struct Unrolled<S: Level, R, const N: usize> {
    level: S,
    output: usize,
    /// The groups of doubles added so far. Each set bit marks a height whose states are waiting.
    groups: u64,
    /// By height, `N` quads each.
    waiting: Vec<Doubles<S>>,
    rule: PhantomData<R>,
}

impl<S: Level, R, const N: usize> Unrolled<S, R, N> {
    pub(super) fn new(level: S, output: usize) -> Self {
        Self { level, output, groups: 0, waiting: Vec::new(), rule: PhantomData }
    }
}

impl<Q: Quad, R: Rule<N>, const N: usize> TileReducer<Q> for Unrolled<Q::Level, R, N> {
    fn add(&mut self, machine: &Machine<'_, Q>) {
        let (level, quads) = (self.level, machine.output(self.output));
        let (folded, mut groups) = (machine.folds().get::<N>(self.output), self.groups);
        self.groups += (quads.len() * Q::WIDE / GROUP) as u64;
        let len = (self.groups.ilog2() as usize + 1) * N;
        if self.waiting.len() < len {
            self.waiting.resize(len, Doubles::splat(level, 0.0));
        }
        let (waiting, _) = self.waiting.as_chunks_mut::<N>();
        level.vectorize(
            #[inline(always)]
            move || {
                let lowest = folded.map_or(0, |(_, height)| height as usize);
                for (group, quads) in quads.chunks_exact((GROUP << lowest) / Q::WIDE).enumerate() {
                    let mut states = match folded {
                        Some((words, _)) => std::array::from_fn(
                            #[inline(always)]
                            |n| words[n][group],
                        ),
                        None => R::of_four(neighbours(quads)),
                    };
                    let height = lowest + (groups >> lowest).trailing_ones() as usize;
                    let mut count = f64::from(4 << lowest);
                    for earlier in &waiting[lowest..height] {
                        let (mut even, mut odd) = (states, states);
                        for n in 0..N {
                            [even[n], odd[n]] = earlier[n].unzip(states[n]);
                        }
                        states = R::join(even, odd, Doubles::splat(level, count));
                        count *= 2.0;
                    }
                    waiting[height] = states;
                    groups += 1 << lowest;
                }
            },
        );
    }

    fn finish(&mut self, words: &mut Vec<u64>) {
        let groups = std::mem::take(&mut self.groups);
        let (top, lanes) =
            (&self.waiting[groups.ilog2() as usize * N..], Doubles::<Q::Level>::LANES);
        let subtree = |i: usize| std::array::from_fn(|n| top[n].row(i / lanes)[i % lanes]);
        let mut states: Vec<[f64; N]> = (0..4 * lanes).map(subtree).collect();
        let mut count = 4.0 * groups as f64;
        while states.len() > 1 {
            let pairs = states.len() / 2;
            (0..pairs).for_each(|i| states[i] = R::join(states[2 * i], states[2 * i + 1], count));
            states.truncate(pairs);
            count *= 2.0;
        }
        words.extend(states[0].map(f64::to_bits));
    }
}
