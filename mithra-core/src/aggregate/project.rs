//! An aggregator on a part of each value.

use std::ops::Range;

use super::vector::{Lengths, entry_of};
use super::{Aggregate, Vector};
use crate::error::{Error, Result};
use crate::fingerprint::Digest;
use crate::program::reducer::{Reduced, Reducer, Sample};
use crate::tree::Leaf;

/// Aggregates one entry of each vector, counted from 0. Unlike [`Project`], it keeps a kernel's
/// outputs on the fast path.
///
/// ```
/// # use mithra::prelude::*;
/// let rows = [[1.0, 10.0], [2.0, 20.0]];
/// let both = Job::over(&rows).aggregate((At(0, Sum), At(1, Mean))).run(&Serial)?;
/// assert_eq!(both, (3.0, Some(15.0)));
/// # Ok::<(), mithra::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct At<A>(pub usize, pub A);

impl<V: Vector, A: Aggregate<V::Entry>> Aggregate<V> for At<A> {
    type State = (A::State, Lengths);
    type Law = A::Law;
    type Output = A::Output;

    #[inline(always)]
    fn empty(&self) -> Self::State {
        (self.1.empty(), Lengths::NONE)
    }

    #[inline(always)]
    fn add(&self, (state, lengths): &mut Self::State, value: &V, position: u64) {
        lengths.merge(Lengths::of(value.entries().len()));
        if let Some(entry) = value.entries().get(self.0) {
            self.1.add(state, entry, position);
        }
    }

    #[inline(always)]
    fn merge(&self, left: &mut Self::State, right: Self::State) {
        self.1.merge(&mut left.0, right.0);
        left.1.merge(right.1);
    }

    fn output(&self, (state, lengths): Self::State) -> Result<A::Output> {
        if self.0 < lengths.shortest {
            return self.1.output(state);
        }
        let rule =
            format!("it must be below {}, the length of the shortest vector", lengths.shortest);
        Err(Error::invalid("the index of `At`", self.0, rule))
    }

    #[inline(always)]
    fn leaf(&self) -> Leaf {
        self.1.leaf()
    }

    #[inline(always)]
    fn add_to_leaf(
        &self,
        leaf: &mut Self::State,
        aside: &mut Self::State,
        value: &V,
        position: u64,
    ) {
        leaf.1.merge(Lengths::of(value.entries().len()));
        if let Some(entry) = value.entries().get(self.0) {
            self.1.add_to_leaf(&mut leaf.0, &mut aside.0, entry, position);
        }
    }

    fn take_aside(&self, node: &mut Self::State, aside: Self::State) {
        self.1.take_aside(&mut node.0, aside.0);
    }

    fn lower(&self, mut outputs: Range<usize>, reducers: &mut Vec<Reducer>) -> Option<()> {
        let output = outputs.nth(self.0)?;
        self.1.lower(output..output + 1, reducers)
    }

    fn raise(
        &self,
        outputs: usize,
        reduced: &mut Reduced<'_>,
        sample: Sample<'_, V>,
    ) -> Option<Self::State> {
        Some((self.1.raise(1, reduced, &entry_of(sample))?, Lengths::of(outputs)))
    }

    fn identify(&self, digest: &mut Digest) {
        self.1.identify(digest.bytes("At").word(self.0 as u64));
    }

    fn digest_state(&self, (state, _): Self::State) -> Option<u64> {
        self.1.digest_state(state)
    }
}

/// Aggregates a function of each value, so that the parts of a tuple can see different fields.
///
/// Rust cannot infer the closure's argument here, so write its type: a reference to the value.
///
/// ```
/// # use mithra::prelude::*;
/// struct Trade {
///     price: f64,
///     shares: u32,
/// }
/// let trades = [Trade { price: 2.0, shares: 10 }, Trade { price: 4.0, shares: 5 }];
///
/// let totals = (Project(|t: &&Trade| t.price, Mean), Project(|t: &&Trade| t.shares, Sum));
/// assert_eq!(Job::over(&trades).aggregate(totals).run(&Serial)?, (Some(3.0), 15));
/// # Ok::<(), mithra::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Project<F, A>(pub F, pub A);

impl<V, W, F: Fn(&V) -> W + Sync, A: Aggregate<W>> Aggregate<V> for Project<F, A> {
    type State = A::State;
    type Law = A::Law;
    type Output = A::Output;

    inlined! {
        fn empty(&self) -> A::State { self.1.empty() }
        fn add(&self, state: &mut A::State, value: &V, position: u64) { self.1.add(state, &self.0(value), position) }
        fn merge(&self, left: &mut A::State, right: A::State) { self.1.merge(left, right) }
        fn output(&self, state: A::State) -> Result<A::Output> { self.1.output(state) }
        fn leaf(&self) -> Leaf { self.1.leaf() }
        fn add_to_leaf(&self, leaf: &mut A::State, aside: &mut A::State, value: &V, position: u64) {
            self.1.add_to_leaf(leaf, aside, &self.0(value), position)
        }
        fn take_aside(&self, node: &mut A::State, aside: A::State) { self.1.take_aside(node, aside) }
        fn digest_state(&self, state: A::State) -> Option<u64> { self.1.digest_state(state) }
    }

    fn identify(&self, digest: &mut Digest) {
        self.1.identify(digest.bytes("Project"));
    }
}
