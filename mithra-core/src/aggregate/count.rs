//! The number of values.

use super::Aggregate;
use super::roles::{Digest, Outputs, Reduction};
use crate::error::Result;
use crate::law::Commutative;
use crate::tree::Leaf;

/// Counts the values.
///
/// ```
/// # use mithra::prelude::*;
/// assert_eq!(Job::over(0..10).filter(|n| n % 3 == 0).aggregate(Count).run(&Serial)?, 4);
/// # Ok::<(), mithra::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct Count;

impl<V> Aggregate<V> for Count {
    type State = u64;
    type Law = Commutative;
    type Output = u64;

    inlined! {
        fn empty(&self) -> u64 { 0 }
        fn add(&self, count: &mut u64, _: &V, _: u64) { *count = count.wrapping_add(1) }
        fn merge(&self, left: &mut u64, right: u64) { *left = left.wrapping_add(right) }
        fn output(&self, count: u64) -> Result<u64> { Ok(count) }
        fn leaf(&self) -> Leaf { Leaf::ANY }
    }

    fn reduction<'a>(&'a self, _: &Outputs<'a, V>) -> Option<Reduction<'a, u64>> {
        Some(Reduction::new(Vec::new(), |piece, _| Some(piece.end - piece.start)))
    }

    fn identify(&self, digest: &mut Digest) {
        digest.bytes("Count");
    }
}
