//! Sums and moments in the job's tree, a quad of subtrees at a time.
//!
//! A quad of states holds neighbouring subtrees of one size, row after row. Two such quads join
//! into one of twice the size by pairing each even subtree with the odd one after it.

use std::marker::PhantomData;

use fearless_simd::Simd;
use mithra_core::plumbing::{Float, Reducer, Spread};

use super::GROUP;
use super::exact::ExactTally;
use super::machine::Machine;
use super::traced::TracedTally;
use crate::simd::{Doubles, Level, Quad};

/// One reducer's progress through a node.
pub(super) trait Tally<Q: Quad> {
    /// Adds the whole groups that the machine has just run.
    fn add(&mut self, machine: &Machine<'_, Q>);
    /// Appends the words of the node, and starts afresh.
    fn finish(&mut self, words: &mut Vec<u64>);
}

/// The tally for a reducer, if it gains from SIMD.
pub(super) fn tally<'a, Q: Quad>(
    level: Q::Level,
    reducer: &'a Reducer,
) -> Option<Box<dyn Tally<Q> + 'a>> {
    Some(match reducer {
        &Reducer::Sum(output) => Box::new(Fixed::<_, SumRule, 1>::new(level, output)),
        &Reducer::Spread(output) => Box::new(Fixed::<_, SpreadRule, 3>::new(level, output)),
        Reducer::Traced(outputs, rules) => {
            Box::new(TracedTally::new(level, outputs.clone(), rules))
        }
        Reducer::Exact(output, grid) => Box::new(ExactTally::new(level, *output, grid)),
        _ => return None,
    })
}

/// The items of one group as doubles, placed so that each lane has four neighbours, one in each.
#[inline(always)]
pub(super) fn neighbours<Q: Quad>(quads: &[Q]) -> [Doubles<Q::Level>; GROUP] {
    let mut doubles = [quads[0].widen(0); GROUP];
    for i in 1..GROUP {
        doubles[i] = quads[i / Q::WIDE].widen(i % Q::WIDE);
    }
    Doubles::transpose(doubles)
}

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

/// The tally of a rule that is compiled in.
struct Fixed<S: Level, R, const N: usize> {
    level: S,
    output: usize,
    /// The groups of doubles added so far. Each set bit marks a height whose states are waiting.
    groups: u64,
    /// By height, `N` quads each.
    waiting: Vec<Doubles<S>>,
    rule: PhantomData<R>,
}

impl<S: Level, R, const N: usize> Fixed<S, R, N> {
    fn new(level: S, output: usize) -> Self {
        Self { level, output, groups: 0, waiting: Vec::new(), rule: PhantomData }
    }
}

impl<Q: Quad, R: Rule<N>, const N: usize> Tally<Q> for Fixed<Q::Level, R, N> {
    fn add(&mut self, machine: &Machine<'_, Q>) {
        let (level, quads) = (self.level, machine.output(self.output));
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
                    let [a, b, c, d] = neighbours(quads);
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

    fn finish(&mut self, words: &mut Vec<u64>) {
        let groups = std::mem::take(&mut self.groups);
        let (top, lanes) =
            (&self.waiting[groups.ilog2() as usize * N..], Doubles::<Q::Level>::LANES);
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
