//! Keys past memory, with the bits that they would have in it.
//!
//! A state is a list of *segments* in the order of the input, each in memory or a sorted run on the
//! disk. A merge of the tree only records where it would have happened. At the end the segments are
//! read side by side, and each key's merges are made in that order.
//!
//! Within a leaf a key's values are folded one by one, and a second state would round differently.
//! So once a leaf's table has spilled, its later values are kept as they are.

mod budget;
mod folder;
mod merged;
mod run;
mod segment;
mod state;
mod stored;

use std::collections::BTreeMap;
use std::fmt::{self, Debug};
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use mithra_core::aggregate::roles::{Digest, Folder, Keys, Sorted};
use mithra_core::aggregate::{ByKey, Pair};
use mithra_core::plumbing::key_failed;
use mithra_core::{Aggregate, Error, Leaf, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

use budget::Budget;
use folder::SpillingFolder;
use merged::Merged;
use state::Spilled;

/// What can be written to the disk and read back.
pub trait Storable: Serialize + DeserializeOwned + Send {}
impl<T: Serialize + DeserializeOwned + Send> Storable for T {}

/// What a key that spills must be.
pub trait Key: Storable + Ord + Hash + Clone + Debug {}
impl<K: Storable + Ord + Hash + Clone + Debug> Key for K {}

/// What the aggregator under each key must be.
pub trait Inner<V>: Aggregate<V, State: Storable> + Send {}
impl<V, A: Aggregate<V, State: Storable> + Send> Inner<V> for A {}

/// Lets a [`ByKey`] have more keys than fit in memory.
pub trait Spill<A>: Sized {
    /// Spills past half of the memory that the machine or its container has free.
    fn spilling(self) -> Spilling<A> {
        self.spilling_within(None)
    }

    /// Spills so as to stay within this many bytes, on all threads together.
    fn spilling_within(self, bytes: impl Into<Option<u64>>) -> Spilling<A>;
}

impl<A> Spill<A> for ByKey<A> {
    fn spilling_within(self, bytes: impl Into<Option<u64>>) -> Spilling<A> {
        Spilling(Arc::new(Shared { by_key: self, budget: Budget::new(bytes.into()) }))
    }
}

/// A [`ByKey`] that moves keys to the disk past a budget, and gives them as a stream, in order.
///
/// It has the bits of that `ByKey` under any budget, and takes up its stored work. Keys, values and
/// states must be serialisable, and any one key's state must fit in memory. They go to a file in
/// the system's temporary folder (`TMPDIR`) that has no name, so not even a killed run leaves it.
/// A full disk ends the job with [`Error::Io`].
///
/// ```
/// use mithra::prelude::*;
///
/// let sums = Job::over(0..300_000).map(|n| (n % 100_000, 0.1 * n as f64));
/// let spilled = sums.clone().aggregate(ByKey(Sum).spilling_within(1 << 20)).run(&mithra::auto())?;
/// assert_eq!(spilled.collect::<mithra::Result<Vec<_>>>()?, sums.aggregate(ByKey(Sum)).run(&Serial)?);
/// # Ok::<(), mithra::Error>(())
/// ```
#[derive(Debug)]
pub struct Spilling<A>(Arc<Shared<A>>);

#[derive(Debug)]
struct Shared<A> {
    by_key: ByKey<A>,
    budget: Budget,
}

/// Clones share one budget.
impl<A> Clone for Spilling<A> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<A> Spilling<A> {
    fn inner(&self) -> &A {
        &self.0.by_key.0
    }
}

impl<P, A> Aggregate<P> for Spilling<A>
where
    P: Pair<Key: Key, Value: Storable + Clone>,
    A: Inner<P::Value>,
{
    type State = Spilled<P::Key, P::Value, A>;
    type Law = A::Law;
    type Output = InKeyOrder<P::Key, P::Value, A>;

    fn empty(&self) -> Self::State {
        Spilled::new()
    }

    #[inline]
    fn add(&self, state: &mut Self::State, pair: &P, position: u64) {
        state.get_mut().add(self, pair.pair(), position);
    }

    fn merge(&self, left: &mut Self::State, mut right: Self::State) {
        left.get_mut().merge(self, right.get_mut());
    }

    fn output(&self, mut state: Self::State) -> Result<Self::Output> {
        Ok(InKeyOrder { merged: Some(state.get_mut().drain()?), aggregate: self.clone() })
    }

    fn leaf(&self) -> Leaf {
        Aggregate::<P>::leaf(&self.0.by_key)
    }

    fn folder(&self, leaf: Leaf) -> impl Folder<P, State = Self::State> {
        SpillingFolder::new(self, Aggregate::<P>::folder(&self.0.by_key, leaf), leaf)
    }

    fn keys(&self) -> impl Keys<P, Self::State> {
        self
    }

    fn fault(&self) -> Option<Error> {
        self.0.budget.take_fault().or_else(|| self.inner().fault())
    }

    fn identify(&self, digest: &mut Digest) {
        Aggregate::<P>::identify(&self.0.by_key, digest);
    }

    fn digest_state(&self, mut state: Self::State) -> Option<u64> {
        let (mut merged, mut digest) = (state.get_mut().drain().ok()?, Digest::default());
        while let Some((key, state)) = merged.next(self.inner()).ok()? {
            key.hash(digest.word(self.inner().digest_state(state)?));
        }
        Some(digest.finish())
    }
}

impl<P, A> Keys<P, Spilled<P::Key, P::Value, A>> for &Spilling<A>
where
    P: Pair<Key: Key, Value: Storable + Clone>,
    A: Inner<P::Value>,
{
    const KEYED: bool = true;
    const OUTERMOST: bool = true;

    #[inline(always)]
    fn route(&self, pair: &P) -> usize {
        self.0.by_key.keys().route(pair)
    }

    fn add_sorted(&self, state: &mut Spilled<P::Key, P::Value, A>, pairs: impl Sorted<P>) {
        let (state, mut count) = (state.get_mut(), 0);
        let Some(table) = state.open(self).table() else {
            return pairs.in_order(|pair, position| state.add(self, pair.pair(), position));
        };
        pairs.in_order(|_, _| count += 1);
        self.0.by_key.keys().add_sorted(table, pairs);
        state.review(self, count);
    }

    fn partition(
        &self,
        mut state: Spilled<P::Key, P::Value, A>,
        partitions: u32,
    ) -> BTreeMap<u32, Spilled<P::Key, P::Value, A>> {
        state.get_mut().partition(self, partitions)
    }
}

/// The output of a [`Spilling`]: each key with its result, in order. An error is its last item.
pub struct InKeyOrder<K, V, A: Aggregate<V>> {
    /// Until an error.
    merged: Option<Merged<K, V, A::State>>,
    aggregate: Spilling<A>,
}

impl<K: Key, V: Storable, A: Inner<V>> Iterator for InKeyOrder<K, V, A> {
    type Item = Result<(K, A::Output)>;

    fn next(&mut self) -> Option<Self::Item> {
        let inner = self.aggregate.inner();
        let next = self.merged.as_mut()?.next(inner).transpose()?.and_then(|(key, state)| {
            let output = inner.output(state).map_err(|cause| key_failed(&key, cause))?;
            Ok((key, output))
        });
        Some(next.inspect_err(|_| self.merged = None))
    }
}

impl<K, V, A: Aggregate<V>> Debug for InKeyOrder<K, V, A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("InKeyOrder").finish_non_exhaustive()
    }
}
