//! An aggregator on the values that are there.

use super::Aggregate;
use super::roles::Digest;
use crate::error::{Error, Result};
use crate::tree::Leaf;

/// Aggregates the values that are `Some`, and passes over the rest, as SQL does with nulls.
///
/// Under a [`ByKey`](super::ByKey), a key whose values are all `None` still has its result, which
/// it would not after a filter.
///
/// ```
/// # use mithra::prelude::*;
/// let readings = [("Oslo", Some(2.0)), ("Rome", None), ("Oslo", None)];
/// let means = Job::over(&readings).aggregate(ByKey(IfSome((Count, Mean)))).run(&Serial)?;
/// assert_eq!(means, [("Oslo", (1, Some(2.0))), ("Rome", (0, None))]);
/// # Ok::<(), mithra::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct IfSome<A>(pub A);

impl<V, A: Aggregate<V>> Aggregate<Option<V>> for IfSome<A> {
    type State = A::State;
    type Law = A::Law;
    type Output = A::Output;

    inlined! {
        fn empty(&self) -> A::State { self.0.empty() }
        fn add(&self, state: &mut A::State, value: &Option<V>, position: u64) {
            if let Some(value) = value {
                self.0.add(state, value, position);
            }
        }
        fn merge(&self, left: &mut A::State, right: A::State) { self.0.merge(left, right) }
        fn output(&self, state: A::State) -> Result<A::Output> { self.0.output(state) }
        fn leaf(&self) -> Leaf { self.0.leaf() }
        fn digest_state(&self, state: A::State) -> Option<u64> { self.0.digest_state(state) }
    }

    fn fault(&self) -> Option<Error> {
        self.0.fault()
    }

    fn identify(&self, digest: &mut Digest) {
        self.0.identify(digest.bytes("IfSome"));
    }
}
