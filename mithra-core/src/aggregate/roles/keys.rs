//! How a state splits by key: among threads, and among a cluster's reducers.

use std::collections::BTreeMap;

use crate::aggregate::Aggregate;

/// The tables into which a keyed state splits, for threads to fill apart.
pub const TABLES: usize = 256;

/// The keys in a state `S`, which are those of any [`ByKey`](crate::aggregate::ByKey) within it.
pub trait Keys<V, S>: Sync {
    /// Whether it has any. If not, only [`partition`](Self::partition) is called.
    const KEYED: bool;
    /// Whether the aggregator is a `ByKey` itself. Only then is a job partitioned unless told not to.
    const OUTERMOST: bool = false;

    /// Which of the [`TABLES`] takes a value. Of several keyed parts, the first decides.
    fn route(&self, value: &V) -> usize;

    /// Does `add` for each of `values`, which were sorted by [`route`](Self::route).
    fn add_sorted(&self, state: &mut S, values: impl Sorted<V>);

    /// Deals the keys out to `partitions` reducers, alike on every machine, and gives the state of
    /// each that gets anything. What has no key goes to partition 0.
    fn partition(&self, state: S, partitions: u32) -> BTreeMap<u32, S>;
}

/// Consecutive values that wait for an aggregator, sorted by the table that takes them.
pub trait Sorted<V> {
    /// Calls `add` with each value and its position, in the order of the input.
    fn in_order(&self, add: impl FnMut(&V, u64));

    /// Calls `add` with each of the [`TABLES`] and runs of its values, in order. Tables are filled
    /// on several threads at once.
    fn by_table<T: Send>(self, tables: &mut [T], add: impl Fn(&mut T, &[(u64, &V)]) + Sync);
}

/// The role of an aggregator with no keys.
pub(in crate::aggregate) struct Unkeyed;

impl<V, S> Keys<V, S> for Unkeyed {
    const KEYED: bool = false;

    fn route(&self, _: &V) -> usize {
        unreachable!("it has no keys")
    }

    fn add_sorted(&self, _: &mut S, _: impl Sorted<V>) {
        unreachable!("it has no keys")
    }

    fn partition(&self, state: S, _: u32) -> BTreeMap<u32, S> {
        BTreeMap::from([(0, state)])
    }
}

/// The constants of a role whose type has no name.
const fn constants<'a, V, A: Aggregate<V>, K: Keys<V, A::State>>(
    _: fn(&'a A) -> K,
) -> (bool, bool) {
    (K::KEYED, K::OUTERMOST)
}

/// An aggregator's [`Keys::KEYED`].
pub const fn is_keyed<V, A: Aggregate<V>>() -> bool {
    constants::<V, A, _>(A::keys).0
}

/// An aggregator's [`Keys::OUTERMOST`].
pub const fn is_by_key<V, A: Aggregate<V>>() -> bool {
    constants::<V, A, _>(A::keys).1
}
