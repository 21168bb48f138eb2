//! An aggregator on one entry of a vector.

use std::collections::BTreeMap;

use super::roles::keys::is_keyed;
use super::roles::{Digest, Folder, GROUP, Group, Keys, Outputs, Reduction, Sorted};
use super::vector::{Lengths, SortedEntries};
use super::{Aggregate, Vector};
use crate::error::{Error, Result};
use crate::tree::Leaf;

/// Aggregates one entry of each vector, counted from 0. Unlike [`Project`](super::Project), it keeps a kernel's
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

    fn folder(&self, leaf: Leaf) -> impl Folder<V, State = Self::State> {
        AtFolder { index: self.0, folder: self.1.folder(leaf), lengths: Lengths::NONE }
    }

    fn reduction<'a>(&'a self, outputs: &Outputs<'a, V>) -> Option<Reduction<'a, Self::State>> {
        let lengths = Lengths::of(outputs.range.len());
        Some(self.1.reduction(&outputs.entry(self.0)?)?.map(move |state| (state, lengths)))
    }

    fn keys(&self) -> impl Keys<V, Self::State> {
        self
    }

    fn fault(&self) -> Option<Error> {
        self.1.fault()
    }

    fn identify(&self, digest: &mut Digest) {
        self.1.identify(digest.bytes("At").word(self.0 as u64));
    }

    fn digest_state(&self, (state, _): Self::State) -> Option<u64> {
        self.1.digest_state(state)
    }
}

struct AtFolder<F> {
    index: usize,
    folder: F,
    lengths: Lengths,
}

impl<F> AtFolder<F> {
    #[inline(always)]
    fn entry<'v, V: Vector>(&mut self, value: &'v V) -> Option<&'v V::Entry> {
        self.lengths.merge(Lengths::of(value.entries().len()));
        value.entries().get(self.index)
    }
}

impl<V: Vector, F: Folder<V::Entry>> Folder<V> for AtFolder<F> {
    type State = (F::State, Lengths);
    type Leaf = F::Leaf;

    fn resume(&mut self, (state, lengths): Self::State, position: u64) {
        self.lengths = lengths;
        self.folder.resume(state, position);
    }

    #[inline(always)]
    fn add(&mut self, value: &V, position: u64) {
        if let Some(entry) = self.entry(value) {
            self.folder.add(entry, position);
        }
    }

    #[inline(always)]
    fn add_group<'v>(&mut self, group: impl Group<'v, V>, first: u64)
    where
        V: 'v,
    {
        let (lengths, index) = (Lengths::of_group(group), self.index);
        if lengths.shortest <= index {
            return (0..GROUP).for_each(|i| self.add(group(i), first + i as u64));
        }
        self.lengths.merge(lengths);
        self.folder.add_group(move |i| &group(i).entries()[index], first);
    }

    #[inline(always)]
    fn add_to_leaf(&mut self, leaf: &mut F::Leaf, value: &V, position: u64) {
        if let Some(entry) = self.entry(value) {
            self.folder.add_to_leaf(leaf, entry, position);
        }
    }

    #[inline(always)]
    fn join_leaves(&mut self, leaves: [F::Leaf; 4], first: u64) {
        self.folder.join_leaves(leaves, first);
    }

    fn finish(&mut self) -> Self::State {
        (self.folder.finish(), std::mem::replace(&mut self.lengths, Lengths::NONE))
    }
}

impl<V: Vector, A: Aggregate<V::Entry>> Keys<V, (A::State, Lengths)> for &At<A> {
    const KEYED: bool = is_keyed::<V::Entry, A>();

    #[inline(always)]
    fn route(&self, value: &V) -> usize {
        value.entries().get(self.0).map_or(0, |entry| self.1.keys().route(entry))
    }

    fn add_sorted(&self, (state, lengths): &mut (A::State, Lengths), values: impl Sorted<V>) {
        values.in_order(|value, _| lengths.merge(Lengths::of(value.entries().len())));
        self.1.keys().add_sorted(state, SortedEntries::new(values, self.0));
    }

    fn partition(
        &self,
        (state, lengths): (A::State, Lengths),
        partitions: u32,
    ) -> BTreeMap<u32, (A::State, Lengths)> {
        let mut dealt = self.1.keys().partition(state, partitions);
        // The lengths must arrive even if no vector was long enough to give a key.
        dealt.entry(0).or_insert_with(|| self.1.empty());
        dealt.into_iter().map(|(partition, state)| (partition, (state, lengths))).collect()
    }
}
