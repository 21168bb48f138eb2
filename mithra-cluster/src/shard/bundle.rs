//! The work of some shards for one partition, which is what a shard line holds.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use mithra_core::plumbing::{Witness, digest_unordered};
use mithra_core::{Defect, Partial, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Shardable;
use super::line::{ShardLine, malformed};
use crate::cuts::Cuts;
use crate::encoding::{Refusal, decode};
use crate::version1;

/// What is kept of a shard after its work has been merged with that of others.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Mark {
    pub(crate) start: u64,
    pub(crate) end: u64,
    /// That of its states.
    pub(crate) digest: u64,
    /// That of its items, which is 0 if they cannot be hashed. Version 1 has none.
    pub(crate) input: Option<u64>,
}

impl Mark {
    /// The digests of different versions cannot be compared.
    fn conflicts_with(self, other: Self) -> bool {
        self.input.is_some() == other.input.is_some()
            && (self.digest, self.input) != (other.digest, other.input)
    }
}

/// By first position and end.
pub(crate) type Witnesses = BTreeMap<(u64, u64), Witness>;

#[derive(Serialize, Deserialize)]
pub(crate) struct Bundle<S> {
    /// By shard.
    pub(crate) marks: BTreeMap<u32, Mark>,
    /// By tree.
    pub(crate) trees: BTreeMap<usize, Partial<S>>,
    pub(crate) witnesses: Witnesses,
}

impl<S: Serialize + DeserializeOwned> Bundle<S> {
    pub(super) fn new() -> Self {
        Self { marks: BTreeMap::new(), trees: BTreeMap::new(), witnesses: BTreeMap::new() }
    }

    pub(super) fn of(
        (shard, cuts, input): (u32, &Cuts, Option<u64>),
        trees: BTreeMap<usize, Partial<S>>,
        witnesses: &[Witness],
    ) -> Self {
        let (range, digest) = (cuts.range(shard), digest_unordered(&trees).unwrap_or(0));
        let mark = Mark { start: range.start, end: range.end, digest, input: input.or(Some(0)) };
        let keyed = |one: &Witness| ((one.positions.start, one.positions.end), one.clone());
        let witnesses = witnesses.iter().map(keyed).collect();
        Self { marks: BTreeMap::from([(shard, mark)]), trees, witnesses }
    }

    /// Reads one that holds exactly the positions of the shards that it marks.
    pub(super) fn decode(line: &ShardLine, cuts: &Cuts) -> Result<Self, Refusal> {
        let bundle: Self =
            if line.version == 1 { version1::bundle(&line.body) } else { decode(&line.body) }?;
        let mut marked = 0;
        for (&shard, &Mark { start, end, .. }) in &bundle.marks {
            let holds = |(tree, part): (usize, std::ops::Range<u64>)| {
                bundle.trees.get(&tree).is_some_and(|partial| partial.covers(part))
            };
            if shard >= cuts.shards
                || cuts.range(shard) != (start..end)
                || !cuts.parts(start..end).all(holds)
            {
                return Err(malformed());
            }
            marked += u128::from(end - start);
        }
        let held: u128 = bundle.trees.values().map(|partial| u128::from(partial.done())).sum();
        let known = bundle.trees.keys().all(|&tree| tree < cuts.trees());
        if held == marked && known { Ok(bundle) } else { Err(malformed()) }
    }

    pub(super) fn has(&self, shard: u32) -> bool {
        self.marks.contains_key(&shard)
    }

    pub(super) fn shards(&self) -> usize {
        self.marks.len()
    }

    /// The digest of all the items that its shards read.
    pub(super) fn input(&self) -> Option<u64> {
        self.marks.values().try_fold(0_u64, |sum, mark| Some(sum.wrapping_add(mark.input?)))
    }

    /// Adds the bundle on line `number`. A shard that both have counts once.
    pub(super) fn absorb<W>(&mut self, other: Self, work: &W, number: u64) -> Result<()>
    where
        W: Shardable<State = S>,
    {
        for (shard, mark) in other.marks {
            match self.marks.entry(shard) {
                Entry::Occupied(known) if known.get().conflicts_with(mark) => {
                    let reason = format!(
                        "it is a duplicate of shard {shard} (positions {}..{}) whose result differs; \
                         the job's map or aggregator is not repeatable, its input has changed, or a machine is faulty",
                        mark.start, mark.end
                    );
                    return Err(Refusal::new(Defect::Conflict, reason).at_line(number));
                }
                entry => _ = entry.or_insert(mark),
            }
        }
        self.witnesses.extend(other.witnesses);
        other.trees.into_iter().try_for_each(|(tree, partial)| {
            work.merge_tree(tree, self.trees.entry(tree).or_default(), partial)
        })
    }

    pub(super) fn into_trees(mut self, count: usize) -> impl Iterator<Item = Partial<S>> {
        (0..count).map(move |tree| self.trees.remove(&tree).unwrap_or_default())
    }
}
