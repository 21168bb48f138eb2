//! An aggregator on a function of each value.

use std::collections::BTreeMap;
use std::marker::PhantomData;

use super::Aggregate;
use super::roles::keys::is_keyed;
use super::roles::{Digest, Folder, GROUP, Group, Keys, Sorted};
use crate::error::{Error, Result};
use crate::tree::Leaf;

/// Aggregates a function of each value, so that the parts of a tuple can see different fields.
///
/// Rust cannot infer the closure's argument here, so write its type: a reference to the value. Like
/// a map, it may be called more than once for a value, and must give the same each time.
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
        fn folder(&self, leaf: Leaf) -> impl Folder<V, State = A::State> { Project(&self.0, self.1.folder(leaf)) }
        fn keys(&self) -> impl Keys<V, A::State> { self }
        fn digest_state(&self, state: A::State) -> Option<u64> { self.1.digest_state(state) }
    }

    fn fault(&self) -> Option<Error> {
        self.1.fault()
    }

    fn identify(&self, digest: &mut Digest) {
        self.1.identify(digest.bytes("Project"));
    }
}

/// It has the function, and the inner folder.
impl<V, W, F: Fn(&V) -> W, G: Folder<W>> Folder<V> for Project<&F, G> {
    type State = G::State;
    type Leaf = G::Leaf;

    inlined! {
        fn resume(&mut self, state: G::State, position: u64) { self.1.resume(state, position) }
        fn add(&mut self, value: &V, position: u64) { self.1.keep(self.0(value), position) }
        fn add_to_leaf(&mut self, leaf: &mut G::Leaf, value: &V, position: u64) {
            if G::KEEPS { self.add(value, position) } else { self.1.add_to_leaf(leaf, &self.0(value), position) }
        }
        fn join_leaves(&mut self, leaves: [G::Leaf; 4], first: u64) { self.1.join_leaves(leaves, first) }
        fn finish(&mut self) -> G::State { self.1.finish() }
    }

    #[inline(always)]
    fn add_group<'v>(&mut self, group: impl Group<'v, V>, first: u64)
    where
        V: 'v,
    {
        if const { G::KEEPS || size_of::<W>() > 64 } {
            return (0..GROUP).for_each(|i| self.add(group(i), first + i as u64));
        }
        let projected: [W; GROUP] = std::array::from_fn(|i| self.0(group(i)));
        self.1.add_group(|i| &projected[i], first);
    }
}

impl<V, W, F: Fn(&V) -> W + Sync, A: Aggregate<W>> Keys<V, A::State> for &Project<F, A> {
    const KEYED: bool = is_keyed::<W, A>();

    #[inline(always)]
    fn route(&self, value: &V) -> usize {
        self.1.keys().route(&self.0(value))
    }

    fn add_sorted(&self, state: &mut A::State, values: impl Sorted<V>) {
        self.1.keys().add_sorted(state, Projected(&self.0, values, PhantomData));
    }

    fn partition(&self, state: A::State, partitions: u32) -> BTreeMap<u32, A::State> {
        self.1.keys().partition(state, partitions)
    }
}

struct Projected<'a, F, S, V>(&'a F, S, PhantomData<fn(&V)>);

impl<V, W, F: Fn(&V) -> W + Sync, S: Sorted<V>> Sorted<W> for Projected<'_, F, S, V> {
    fn in_order(&self, mut add: impl FnMut(&W, u64)) {
        self.1.in_order(|value, position| add(&self.0(value), position));
    }

    fn by_table<T: Send>(self, tables: &mut [T], add: impl Fn(&mut T, &[(u64, &W)]) + Sync) {
        self.1.by_table(tables, |table, run| {
            let projected = Vec::from_iter(run.iter().map(|(_, value)| self.0(value)));
            add(table, &Vec::from_iter(run.iter().map(|(at, _)| *at).zip(&projected)));
        });
    }
}
