//! Where shards begin and end. It is part of the format.

use std::ops::Range;

/// A shard is cut at multiples of a power of two that is at most this share of it. So shards are
/// within 7% of even, and each is a few nodes.
const UNITS: u64 = 16;

/// A job's trees, laid end to end and cut into shards.
#[derive(Debug)]
pub(crate) struct Cuts {
    /// Where each tree starts, and where the last ends.
    starts: Vec<u64>,
    unit: u64,
    pub(crate) shards: u32,
}

impl Cuts {
    /// Into `shards` shards, or into one for each leaf if those are fewer.
    pub(crate) fn new(extents: &[u64], leaf: u64, shards: u32) -> Self {
        let mut starts = vec![0];
        extents.iter().for_each(|extent| starts.push(starts[starts.len() - 1] + extent));
        let total = starts[extents.len()];
        let shards = (total / leaf).clamp(1, shards.into());
        Self {
            starts,
            unit: 1 << (total / shards / UNITS).max(leaf).ilog2(),
            shards: shards as u32,
        }
    }

    pub(crate) fn trees(&self) -> usize {
        self.starts.len() - 1
    }

    pub(crate) fn total(&self) -> u64 {
        self.starts[self.trees()]
    }

    pub(crate) fn range(&self, shard: u32) -> Range<u64> {
        self.cut(shard)..self.cut(shard + 1)
    }

    /// The trees that `range` reaches into, each with its own positions.
    pub(crate) fn parts(&self, range: Range<u64>) -> impl Iterator<Item = (usize, Range<u64>)> {
        let trees = (self.tree_at(range.start)..self.trees()).map(|tree| (tree, self.starts[tree]));
        trees.take_while(move |&(_, start)| start < range.end).map(move |(tree, start)| {
            (tree, range.start.saturating_sub(start)..range.end.min(self.starts[tree + 1]) - start)
        })
    }

    fn cut(&self, shard: u32) -> u64 {
        let even = (u128::from(self.total()) * u128::from(shard) / u128::from(self.shards)) as u64;
        even - (even - self.starts[self.tree_at(even)]) % self.unit
    }

    fn tree_at(&self, position: u64) -> usize {
        self.starts.partition_point(|&start| start <= position) - 1
    }
}
