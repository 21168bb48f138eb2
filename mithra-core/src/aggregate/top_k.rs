//! The greatest few values.

use std::cmp::Ordering;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::extreme::is_unordered;
use super::roles::Digest;
use super::{Aggregate, Ranked};
use crate::error::Result;
use crate::law::Associative;
use crate::tree::Leaf;

/// The k greatest values with their positions, greatest first. Ties and NaN are as for
/// [`Max`](super::Max). For the least, map the values to [`Reverse`](std::cmp::Reverse).
///
/// ```
/// # use mithra::prelude::*;
/// let top = Job::over(vec![5, 9, 2, 9]).aggregate(TopK(3)).run(&Serial)?;
/// let top: Vec<_> = top.iter().map(|ranked| (ranked.value, ranked.position)).collect();
/// assert_eq!(top, [(9, 1), (9, 3), (5, 0)]);
/// # Ok::<(), mithra::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct TopK(pub usize);

/// Up to 2k candidates. Equal ones are in input order.
#[derive(Clone, Debug)]
pub struct Candidates<V> {
    ranked: Vec<Ranked<V>>,
    k: usize,
    /// Whether the first k are sorted, so that the last of them is the bar to clear.
    pruned: bool,
}

/// Stored as k and the best k, since which others are still here depends on the schedule.
impl<V: PartialOrd + Serialize> Serialize for Candidates<V> {
    fn serialize<W: Serializer>(&self, writer: W) -> Result<W::Ok, W::Error> {
        let mut best = Vec::from_iter(&self.ranked);
        best.sort_by(|a, b| descending(&a.value, &b.value));
        best.truncate(self.k);
        (self.k, best).serialize(writer)
    }
}

impl<'de, V: Deserialize<'de>> Deserialize<'de> for Candidates<V> {
    fn deserialize<R: Deserializer<'de>>(reader: R) -> Result<Self, R::Error> {
        Deserialize::deserialize(reader).map(|(k, ranked)| Self { ranked, k, pruned: false })
    }
}

#[inline]
fn descending<V: PartialOrd>(a: &V, b: &V) -> Ordering {
    b.partial_cmp(a)
        .filter(|_| !is_unordered(a) && !is_unordered(b))
        .unwrap_or_else(|| is_unordered(b).cmp(&is_unordered(a)))
}

impl TopK {
    fn prune<V: PartialOrd>(self, state: &mut Candidates<V>) {
        state.ranked.sort_by(|a, b| descending(&a.value, &b.value));
        state.ranked.truncate(self.0);
        state.pruned = state.ranked.len() == self.0;
    }

    #[inline]
    fn offer<V: PartialOrd>(self, state: &mut Candidates<V>, candidate: Ranked<V>) {
        state.ranked.push(candidate);
        if state.ranked.len() / 2 >= self.0 {
            self.prune(state);
        }
    }
}

impl<V: PartialOrd + Clone + Send> Aggregate<V> for TopK {
    type State = Candidates<V>;
    type Law = Associative;
    type Output = Vec<Ranked<V>>;

    #[inline]
    fn empty(&self) -> Candidates<V> {
        Candidates { ranked: Vec::new(), k: self.0, pruned: false }
    }

    #[inline]
    fn add(&self, state: &mut Candidates<V>, value: &V, position: u64) {
        let clears = |bar: &Ranked<V>| descending(value, &bar.value).is_lt();
        if !state.pruned || state.ranked[..self.0].last().is_some_and(clears) {
            self.offer(state, Ranked { value: value.clone(), position });
        }
    }

    #[inline]
    fn merge(&self, left: &mut Candidates<V>, right: Candidates<V>) {
        right.ranked.into_iter().for_each(|candidate| self.offer(left, candidate));
    }

    fn output(&self, mut state: Candidates<V>) -> Result<Vec<Ranked<V>>> {
        self.prune(&mut state);
        Ok(state.ranked)
    }

    #[inline]
    fn leaf(&self) -> Leaf {
        Leaf::ANY
    }

    fn identify(&self, digest: &mut Digest) {
        digest.bytes("TopK").word(self.0 as u64);
    }
}
