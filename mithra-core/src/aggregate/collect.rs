//! All the values.

use super::Aggregate;
use crate::error::Result;
use crate::fingerprint::Digest;
use crate::law::Associative;
use crate::tree::Leaf;

/// Gathers the values in input order. The result can be another job's source.
///
/// ```
/// # use mithra::prelude::*;
/// let squares = Job::over(1..4).map(|n| n * n).aggregate(Collect).run(&mithra::auto())?;
/// assert_eq!(squares, [1, 4, 9]);
/// assert_eq!(Job::over(squares).aggregate(Sum).run(&mithra::auto())?, 14);
/// # Ok::<(), mithra::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct Collect;

impl<V: Clone + Send> Aggregate<V> for Collect {
    type State = Vec<V>;
    type Law = Associative;
    type Output = Vec<V>;
    const MAY_BE_ITEMWISE: bool = false;

    inlined! {
        fn empty(&self) -> Vec<V> { Vec::new() }
        fn add(&self, all: &mut Vec<V>, value: &V, _: u64) { all.push(value.clone()) }
        fn merge(&self, left: &mut Vec<V>, mut right: Vec<V>) { left.append(&mut right) }
        fn output(&self, all: Vec<V>) -> Result<Vec<V>> { Ok(all) }
        fn leaf(&self) -> Leaf { Leaf::ANY }
        fn add_all(&self, all: &mut Vec<V>, values: &[V], _: u64) { all.extend_from_slice(values) }
    }

    fn identify(&self, digest: &mut Digest) {
        digest.bytes("Collect");
    }
}
