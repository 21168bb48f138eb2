//! One aggregator on every entry of a vector.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::roles::keys::is_keyed;
use super::roles::{
    Digest, Folder, GROUP, Group, Keys, Outputs, Reduction, Sorted, Tree, is_small,
};
use super::states::digest_of_parts;
use super::vector::{Lengths, SortedEntries};
use super::{Aggregate, Vector};
use crate::error::{Error, Result};
use crate::tree::Leaf;

/// Aggregates each entry of a vector apart. The vectors must have one length.
///
/// ```
/// # use mithra::prelude::*;
/// let powers = Kernel::trace(|k| [k.index(), k.index().powi(2)])?;
/// assert_eq!(Job::over(0..4).apply(&powers).aggregate(Each(Sum)).run(&Serial)?, [6.0, 14.0]);
/// # Ok::<(), mithra::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct Each<A>(pub A);

#[derive(Clone, Debug)]
pub struct Entries<P> {
    states: P,
    lengths: Lengths,
}

/// Stored as a list whether it is an array or not, as serde's arrays end at 32.
impl<P> Serialize for Entries<P>
where
    for<'a> &'a P: IntoIterator<Item: Serialize>,
{
    fn serialize<W: Serializer>(&self, writer: W) -> Result<W::Ok, W::Error> {
        (Vec::from_iter(&self.states), self.lengths).serialize(writer)
    }
}

impl<'de, P> Deserialize<'de> for Entries<P>
where
    P: IntoIterator<Item: Deserialize<'de>> + TryFrom<Vec<P::Item>>,
{
    fn deserialize<R: Deserializer<'de>>(reader: R) -> Result<Self, R::Error> {
        let (states, lengths) = <(Vec<P::Item>, Lengths)>::deserialize(reader)?;
        let unfit = |_| serde::de::Error::custom("the number of entries is not the job's");
        Ok(Self { states: states.try_into().map_err(unfit)?, lengths })
    }
}

impl<A> Each<A> {
    /// Makes room for vectors of these lengths, and returns the entries' states.
    #[inline(always)]
    fn fit<'a, V: Vector>(
        &self,
        all: &'a mut Entries<V::States<A::State>>,
        lengths: Lengths,
    ) -> &'a mut [A::State]
    where
        A: Aggregate<V::Entry>,
    {
        all.lengths.merge(lengths);
        V::grow(&mut all.states, lengths.longest, || self.0.empty());
        all.states.as_mut()
    }

    /// The state of vectors of these lengths, from those of their entries.
    fn gather<V: Vector>(
        &self,
        states: impl IntoIterator<Item = A::State>,
        lengths: Lengths,
    ) -> Entries<V::States<A::State>>
    where
        A: Aggregate<V::Entry>,
    {
        let mut all = Aggregate::<V>::empty(self);
        self.fit::<V>(&mut all, lengths).iter_mut().zip(states).for_each(|(to, state)| *to = state);
        all
    }
}

impl<V: Vector, A: Aggregate<V::Entry>> Aggregate<V> for Each<A> {
    type State = Entries<V::States<A::State>>;
    type Law = A::Law;
    type Output = V::Of<A::Output>;

    #[inline(always)]
    fn empty(&self) -> Self::State {
        Entries { states: V::start(|| self.0.empty()), lengths: Lengths::NONE }
    }

    #[inline(always)]
    fn add(&self, all: &mut Self::State, value: &V, position: u64) {
        let entries = value.entries();
        for (state, entry) in self.fit::<V>(all, Lengths::of(entries.len())).iter_mut().zip(entries)
        {
            self.0.add(state, entry, position);
        }
    }

    #[inline(always)]
    fn merge(&self, left: &mut Self::State, right: Self::State) {
        for (left, right) in self.fit::<V>(left, right.lengths).iter_mut().zip(right.states) {
            self.0.merge(left, right);
        }
    }

    fn output(&self, all: Self::State) -> Result<Self::Output> {
        all.lengths.check_equal()?;
        let outputs = all.states.into_iter().map(|state| self.0.output(state));
        Ok(outputs.collect::<Result<Vec<_>>>()?.try_into().ok().expect("each entry has one"))
    }

    #[inline(always)]
    fn leaf(&self) -> Leaf {
        self.0.leaf()
    }

    fn folder(&self, leaf: Leaf) -> impl Folder<V, State = Self::State> {
        let make = move || self.0.folder(leaf);
        let whole = Tree::new::<V>(self, leaf);
        EachFolder { each: self, make, folders: Vec::new(), lengths: Lengths::NONE, whole }
    }

    fn reduction<'a>(&'a self, outputs: &Outputs<'a, V>) -> Option<Reduction<'a, Self::State>> {
        let len = outputs.range.len();
        let entries = Reduction::all((0..len).map(|i| self.0.reduction(&outputs.entry(i)?)))?;
        Some(entries.map(move |states| self.gather::<V>(states, Lengths::of(len))))
    }

    fn keys(&self) -> impl Keys<V, Self::State> {
        self
    }

    fn fault(&self) -> Option<Error> {
        self.0.fault()
    }

    fn identify(&self, digest: &mut Digest) {
        self.0.identify(digest.bytes("Each"));
    }

    fn digest_state(&self, all: Self::State) -> Option<u64> {
        digest_of_parts(all.states.into_iter().map(|state| self.0.digest_state(state)))
    }
}

/// A folder for each entry of the longest vector so far, or one for the whole of a small state.
struct EachFolder<'a, A, M, F, S> {
    each: &'a Each<A>,
    make: M,
    folders: Vec<F>,
    lengths: Lengths,
    whole: Tree<'a, Each<A>, S>,
}

impl<A, M: Fn() -> F, F, S> EachFolder<'_, A, M, F, S> {
    /// The entries then go through the tree side by side, in registers.
    #[inline(always)]
    fn is_whole<V: Vector>(&self) -> bool
    where
        A: Aggregate<V::Entry>,
    {
        (const { is_small::<S>() }) && self.each.0.leaf() == Leaf::ITEM
    }

    #[inline(always)]
    fn fit(&mut self, lengths: Lengths) -> &mut [F] {
        self.lengths.merge(lengths);
        if self.folders.len() < lengths.longest {
            self.folders.resize_with(lengths.longest, &self.make);
        }
        &mut self.folders[..lengths.longest]
    }
}

impl<V: Vector, A: Aggregate<V::Entry>, M: Fn() -> F, F> Folder<V>
    for EachFolder<'_, A, M, F, Entries<V::States<A::State>>>
where
    F: Folder<V::Entry, State = A::State>,
{
    type State = Entries<V::States<A::State>>;
    type Leaf = Option<Self::State>;

    fn resume(&mut self, all: Self::State, position: u64) {
        if self.is_whole::<V>() {
            return Folder::<V>::resume(&mut self.whole, all, position);
        }
        let entries = self.fit(all.lengths).iter_mut().zip(all.states);
        entries.for_each(|(folder, state)| folder.resume(state, position));
    }

    #[inline(always)]
    fn add(&mut self, value: &V, position: u64) {
        if self.is_whole::<V>() {
            return self.whole.add(value, position);
        }
        let entries = value.entries();
        for (folder, entry) in self.fit(Lengths::of(entries.len())).iter_mut().zip(entries) {
            folder.add(entry, position);
        }
    }

    #[inline(always)]
    fn add_group<'v>(&mut self, group: impl Group<'v, V>, first: u64)
    where
        V: 'v,
    {
        if self.is_whole::<V>() {
            return self.whole.add_group(group, first);
        }
        let lengths = Lengths::of_group(group);
        if lengths.shortest < lengths.longest {
            return (0..GROUP).for_each(|i| self.add(group(i), first + i as u64));
        }
        for (entry, folder) in self.fit(lengths).iter_mut().enumerate() {
            folder.add_group(move |i| &group(i).entries()[entry], first);
        }
    }

    #[inline(always)]
    fn add_to_leaf(&mut self, leaf: &mut Self::Leaf, value: &V, position: u64) {
        if self.is_whole::<V>() {
            return self.whole.add_to_leaf(leaf, value, position);
        }
        self.add(value, position);
    }

    #[inline(always)]
    fn join_leaves(&mut self, leaves: [Self::Leaf; 4], first: u64) {
        if self.is_whole::<V>() {
            Folder::<V>::join_leaves(&mut self.whole, leaves, first);
        }
    }

    fn finish(&mut self) -> Self::State {
        if self.is_whole::<V>() {
            return Folder::<V>::finish(&mut self.whole);
        }
        let lengths = std::mem::replace(&mut self.lengths, Lengths::NONE);
        self.each.gather::<V>(self.folders.iter_mut().map(F::finish), lengths)
    }
}

impl<V: Vector, A: Aggregate<V::Entry>> Keys<V, Entries<V::States<A::State>>> for &Each<A> {
    const KEYED: bool = is_keyed::<V::Entry, A>();

    #[inline(always)]
    fn route(&self, value: &V) -> usize {
        value.entries().first().map_or(0, |entry| self.0.keys().route(entry))
    }

    fn add_sorted(&self, all: &mut Entries<V::States<A::State>>, values: impl Sorted<V>) {
        values.in_order(|value, position| {
            let states = self.fit::<V>(all, Lengths::of(value.entries().len()));
            let rest = states.iter_mut().zip(value.entries()).skip(1);
            rest.for_each(|(state, entry)| self.0.add(state, entry, position));
        });
        if let Some(first) = all.states.as_mut().first_mut() {
            self.0.keys().add_sorted(first, SortedEntries::new(values, 0));
        }
    }

    fn partition(
        &self,
        Entries { states, lengths }: Entries<V::States<A::State>>,
        partitions: u32,
    ) -> BTreeMap<u32, Entries<V::States<A::State>>> {
        let empty = || self.gather::<V>([], lengths);
        let mut dealt = BTreeMap::from([(0, empty())]);
        for (i, state) in states.into_iter().enumerate() {
            for (partition, state) in self.0.keys().partition(state, partitions) {
                dealt.entry(partition).or_insert_with(empty).states.as_mut()[i] = state;
            }
        }
        dealt
    }
}
