//! One aggregator on every entry of a vector.

use std::ops::Range;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::states::digest_of_parts;
use super::vector::{Lengths, entry_of};
use super::{Aggregate, Vector};
use crate::error::Result;
use crate::fingerprint::Digest;
use crate::program::reducer::{Reduced, Reducer, Sample};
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
        all: &'a mut Entries<V::Sendable<A::State>>,
        lengths: Lengths,
    ) -> &'a mut [A::State]
    where
        A: Aggregate<V::Entry>,
    {
        all.lengths.merge(lengths);
        V::grow(&mut all.states, lengths.longest, || self.0.empty());
        all.states.as_mut()
    }
}

impl<V: Vector, A: Aggregate<V::Entry>> Aggregate<V> for Each<A> {
    type State = Entries<V::Sendable<A::State>>;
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
        all.states
            .into_iter()
            .map(|state| self.0.output(state))
            .collect::<Result<_>>()
            .map(V::gather)
    }

    #[inline(always)]
    fn leaf(&self) -> Leaf {
        self.0.leaf()
    }

    #[inline(always)]
    fn add_to_leaf(
        &self,
        leaf: &mut Self::State,
        aside: &mut Self::State,
        value: &V,
        position: u64,
    ) {
        let lengths = Lengths::of(value.entries().len());
        let states = self.fit::<V>(leaf, lengths).iter_mut().zip(self.fit::<V>(aside, lengths));
        for ((leaf, aside), entry) in states.zip(value.entries()) {
            self.0.add_to_leaf(leaf, aside, entry, position);
        }
    }

    fn take_aside(&self, node: &mut Self::State, aside: Self::State) {
        for (node, aside) in node.states.as_mut().iter_mut().zip(aside.states) {
            self.0.take_aside(node, aside);
        }
    }

    fn lower(&self, mut outputs: Range<usize>, reducers: &mut Vec<Reducer>) -> Option<()> {
        outputs.try_for_each(|output| self.0.lower(output..output + 1, reducers))
    }

    fn raise(
        &self,
        outputs: usize,
        reduced: &mut Reduced<'_>,
        sample: Sample<'_, V>,
    ) -> Option<Self::State> {
        let mut all = Aggregate::<V>::empty(self);
        for state in self.fit::<V>(&mut all, Lengths::of(outputs)) {
            *state = self.0.raise(1, reduced, &entry_of(sample))?;
        }
        Some(all)
    }

    fn identify(&self, digest: &mut Digest) {
        self.0.identify(digest.bytes("Each"));
    }

    fn digest_state(&self, all: Self::State) -> Option<u64> {
        digest_of_parts(all.states.into_iter().map(|state| self.0.digest_state(state)))
    }
}
