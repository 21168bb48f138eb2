//! One aggregate for each key.

mod folder;
mod groups;
mod stored;

use std::borrow::Borrow;
use std::collections::BTreeMap;
use std::fmt::Debug;
use std::hash::{Hash, Hasher};

use super::Aggregate;
use super::roles::{Digest, Folder, Keys, Sorted};
use crate::error::{Error, Result, key_failed};
use crate::prefetch::prefetch;
use crate::sealed::Sealed;
use crate::table_hash::hash_of;
use crate::tree::Leaf;
use folder::KeyedFolder;
use groups::BURST;
pub use groups::Groups;
pub use stored::partition_of;

/// Aggregates the values under each key apart, and gives them sorted by key.
///
/// A key's values stay in input order. If the inner aggregator rounds, they are folded left within
/// leaves of 2^21 positions. If it fails, the job ends with [`Error::Key`](crate::Error::Key)
/// for the lowest such key.
///
/// Its output is a `Vec`, so every key must fit in memory. With the feature `data`, `.spilling()`
/// gives the same results as a stream, within a budget of memory.
///
/// ```
/// # use mithra::prelude::*;
/// let sales = [("tea", 2.0), ("jam", 5.0), ("tea", 4.0)];
/// let totals = Job::over(&sales).aggregate(ByKey((Count, Sum))).run(&mithra::auto())?;
/// assert_eq!(totals, [("jam", (1, 5.0)), ("tea", (2, 6.0))]);
/// # Ok::<(), mithra::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct ByKey<A>(pub A);

/// A `(key, value)`, or a reference to one. The trait is sealed.
#[diagnostic::on_unimplemented(message = "`ByKey` takes `(key, value)` pairs, not `{Self}`")]
pub trait Pair: Sealed {
    /// The key's type.
    type Key;
    /// The value's type.
    type Value;

    /// The key and the value.
    fn pair(&self) -> &(Self::Key, Self::Value);

    /// The same, which are cloned only if this is a reference.
    fn into_pair(self) -> (Self::Key, Self::Value)
    where
        (Self::Key, Self::Value): Clone;
}

impl<K, V> Pair for (K, V) {
    type Key = K;
    type Value = V;
    inlined! {
        fn pair(&self) -> &(K, V) { self }
        fn into_pair(self) -> (K, V) { self }
    }
}

impl<P: Pair> Pair for &P {
    type Key = P::Key;
    type Value = P::Value;
    inlined! {
        fn pair(&self) -> &(P::Key, P::Value) { P::pair(self) }
        fn into_pair(self) -> (P::Key, P::Value) where (P::Key, P::Value): Clone { self.pair().clone() }
    }
}

trait Key: Ord + Hash + Clone + Debug + Send {}
impl<K: Ord + Hash + Clone + Debug + Send> Key for K {}

impl<P, A> Aggregate<P> for ByKey<A>
where
    P: Pair<Key: Ord + Hash + Clone + Debug + Send>,
    A: Aggregate<P::Value>,
{
    type State = Groups<P::Key, A::State>;
    type Law = A::Law;
    type Output = Vec<(P::Key, A::Output)>;

    #[inline]
    fn empty(&self) -> Self::State {
        Groups::new()
    }

    #[inline(always)]
    fn add(&self, groups: &mut Self::State, pair: &P, position: u64) {
        let (key, value) = pair.pair();
        self.0.add(groups.state(hash_of(key), key, || self.0.empty()), value, position);
    }

    #[inline]
    fn merge(&self, left: &mut Self::State, right: Self::State) {
        left.merge(right, &|left, right| self.0.merge(left, right));
    }

    fn output(&self, groups: Self::State) -> Result<Self::Output> {
        let finish = |(key, state)| match self.0.output(state) {
            Ok(output) => Ok((key, output)),
            Err(cause) => Err(key_failed(&key, cause)),
        };
        groups.into_sorted_on_all_cores().into_iter().map(finish).collect()
    }

    #[inline]
    fn leaf(&self) -> Leaf {
        if self.0.leaf() == Leaf::ANY { Leaf::ANY } else { self.0.leaf().and(Leaf::of(1 << 21)) }
    }

    fn folder(&self, leaf: Leaf) -> impl Folder<P, State = Self::State> {
        KeyedFolder::new(self, leaf)
    }

    fn keys(&self) -> impl Keys<P, Self::State> {
        self
    }

    fn fault(&self) -> Option<Error> {
        self.0.fault()
    }

    fn identify(&self, digest: &mut Digest) {
        self.0.identify(digest.bytes("ByKey"));
    }

    fn digest_state(&self, groups: Self::State) -> Option<u64> {
        let mut digest = Digest::default();
        for (key, state) in groups.into_sorted() {
            key.hash(digest.word(self.0.digest_state(state)?));
        }
        Some(digest.finish())
    }
}

impl<P: Pair<Key: Key>, A: Aggregate<P::Value>> Keys<P, Groups<P::Key, A::State>> for &ByKey<A> {
    const KEYED: bool = true;
    const OUTERMOST: bool = true;

    #[inline(always)]
    fn route(&self, pair: &P) -> usize {
        groups::table_at(hash_of(&pair.pair().0))
    }

    fn add_sorted(&self, groups: &mut Groups<P::Key, A::State>, pairs: impl Sorted<P>) {
        pairs.by_table(groups.split(), |table, run| self.add_run::<P>(table, run));
    }

    fn partition(
        &self,
        groups: Groups<P::Key, A::State>,
        partitions: u32,
    ) -> BTreeMap<u32, Groups<P::Key, A::State>> {
        groups.partition(partitions)
    }
}

impl<A> ByKey<A> {
    /// Each stage runs over a few values before the next, so that their cache misses overlap.
    #[inline(never)]
    fn add_run<P: Pair<Key: Key>>(
        &self,
        groups: &mut Groups<P::Key, A::State>,
        pairs: &[(u64, impl Borrow<P>)],
    ) where
        A: Aggregate<P::Value>,
    {
        let (mut hashes, mut indices) = ([0; BURST], [0; BURST]);
        if groups.is_cached() {
            // One loop overlaps these by itself.
            for (position, pair) in pairs {
                let (key, value) = pair.borrow().pair();
                let index = groups.index(hash_of(key), key, || self.0.empty());
                self.0.add(groups.at(index), value, *position);
            }
            return;
        }
        let mut bursts = pairs.chunks(BURST);
        while let Some(pairs) = bursts.next() {
            let ahead = bursts.clone().next().unwrap_or_default();
            ahead.iter().for_each(|(_, pair)| prefetch(pair.borrow().pair()));
            for (hash, (_, pair)) in hashes.iter_mut().zip(pairs) {
                *hash = hash_of(&pair.borrow().pair().0);
            }
            if groups.is_large() {
                groups.expect(&hashes[..pairs.len()]);
            }
            for ((index, &hash), (_, pair)) in indices.iter_mut().zip(&hashes).zip(pairs) {
                *index = groups.home(hash).index(hash, &pair.borrow().pair().0, || self.0.empty());
            }
            for ((&index, &hash), (position, pair)) in indices.iter().zip(&hashes).zip(pairs) {
                self.0.add(groups.home(hash).at(index), &pair.borrow().pair().1, *position);
            }
        }
    }
}
