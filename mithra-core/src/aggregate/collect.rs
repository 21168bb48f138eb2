//! All the values.

use super::Aggregate;
use super::roles::{Digest, GROUP, Group};
use crate::error::Result;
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

    inlined! {
        fn empty(&self) -> Vec<V> { Vec::new() }
        fn add(&self, all: &mut Vec<V>, value: &V, _: u64) { all.push(value.clone()) }
        fn merge(&self, left: &mut Vec<V>, mut right: Vec<V>) { left.append(&mut right) }
        fn output(&self, all: Vec<V>) -> Result<Vec<V>> { Ok(all) }
        fn leaf(&self) -> Leaf { Leaf::ANY }
        fn add_group<'v>(&self, all: &mut Vec<V>, group: impl Group<'v, V>, _: u64) where V: 'v {
            all.extend((0..GROUP).map(|i| group(i).clone()))
        }
    }

    fn identify(&self, digest: &mut Digest) {
        digest.bytes("Collect");
    }
}
