//! Closures as aggregators.

use super::Aggregate;
use super::roles::Digest;
use crate::error::Result;
use crate::law::{Law, NoLaw};

/// A left fold in input order, with no law. [`Job::fold`](crate::Job::fold) is its shorthand.
///
/// ```
/// # use mithra::prelude::*;
/// // Each account's balance, which may not fall below zero.
/// let payments = [("ann", -5), ("bob", 7), ("ann", 3)];
/// let balance = Fold::new(0, |balance: &mut i32, paid: &i32| *balance = (*balance + paid).max(0));
/// let balances = Job::over(&payments).aggregate(ByKey(balance)).run(&mithra::auto())?;
/// assert_eq!(balances, [("ann", 3), ("bob", 7)]);
/// # Ok::<(), mithra::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Fold<S, F> {
    initial: S,
    step: F,
}

impl<S, F> Fold<S, F> {
    /// Starts from a clone of `initial`, and calls `step` with each value.
    pub fn new<V>(initial: S, step: F) -> Self
    where
        F: Fn(&mut S, &V),
    {
        Self { initial, step }
    }
}

impl<V, S: Clone + Send + Sync, F: Fn(&mut S, &V) + Sync> Aggregate<V> for Fold<S, F> {
    type State = S;
    type Law = NoLaw;
    type Output = S;

    inlined! {
        fn empty(&self) -> S { self.initial.clone() }
        fn add(&self, state: &mut S, value: &V, _: u64) { (self.step)(state, value) }
        fn output(&self, state: S) -> Result<S> { Ok(state) }
    }

    fn identify(&self, digest: &mut Digest) {
        digest.bytes("Fold");
    }
}

/// Combines the values with a binary operation, and gives `None` for no values.
/// [`Job::reduce`](crate::Job::reduce) is its shorthand.
///
/// ```
/// # use mithra::prelude::*;
/// let flags = [('a', 1), ('b', 2), ('a', 4)];
/// let union = Reduce::new(Commutative, |a: u8, b| a | b);
/// assert_eq!(Job::over(&flags).aggregate(ByKey(union)).run(&Serial)?, [('a', Some(5)), ('b', Some(2))]);
/// # Ok::<(), mithra::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Reduce<L, F> {
    _law: L,
    combine: F,
}

impl<L: Law, F> Reduce<L, F> {
    /// `combine` takes the earlier value first, and must obey `law`.
    pub fn new<V>(law: L, combine: F) -> Self
    where
        F: Fn(V, V) -> V,
    {
        Self { _law: law, combine }
    }
}

impl<V: Clone + Send, L: Law, F: Fn(V, V) -> V + Sync> Aggregate<V> for Reduce<L, F> {
    type State = Option<V>;
    type Law = L;
    type Output = Option<V>;

    inlined! {
        fn empty(&self) -> Option<V> { None }
        fn add(&self, state: &mut Option<V>, value: &V, _: u64) { self.merge(state, Some(value.clone())) }
        fn merge(&self, left: &mut Option<V>, right: Option<V>) {
            *left = match (left.take(), right) {
                (Some(left), Some(right)) => Some((self.combine)(left, right)),
                (left, right) => left.or(right),
            }
        }
        fn output(&self, state: Option<V>) -> Result<Option<V>> { Ok(state) }
    }

    fn identify(&self, digest: &mut Digest) {
        digest.bytes("Reduce");
    }
}
