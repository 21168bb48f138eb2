//! The work of some shards for one partition, which is what a shard line holds.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use mithra_core::{Defect, Partial, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Shardable;
use super::line::malformed;
use crate::cuts::Cuts;
use crate::digest::digest;
use crate::encoding::{Refusal, decode, unstorable};

/// What is kept of a shard after its work has been merged with that of others.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
struct Mark {
    start: u64,
    end: u64,
    digest: u64,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Bundle<S> {
    /// By shard.
    marks: BTreeMap<u32, Mark>,
    /// By tree.
    trees: BTreeMap<usize, Partial<S>>,
}

impl<S: Serialize + DeserializeOwned> Bundle<S> {
    pub(super) fn new() -> Self {
        Self { marks: BTreeMap::new(), trees: BTreeMap::new() }
    }

    pub(super) fn of(shard: u32, cuts: &Cuts, trees: BTreeMap<usize, Partial<S>>) -> Result<Self> {
        let (range, digest) = (cuts.range(shard), digest(&trees).map_err(unstorable)?);
        let mark = Mark { start: range.start, end: range.end, digest };
        Ok(Self { marks: BTreeMap::from([(shard, mark)]), trees })
    }

    /// Reads one that holds exactly the positions of the shards that it marks.
    pub(super) fn decode(bytes: &[u8], cuts: &Cuts) -> Result<Self, Refusal> {
        let bundle: Self = decode(bytes)?;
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

    /// Adds the bundle on line `number`. A shard that both have counts once.
    pub(super) fn absorb<W>(&mut self, other: Self, work: &W, number: u64) -> Result<()>
    where
        W: Shardable<State = S>,
    {
        for (shard, mark) in other.marks {
            match self.marks.entry(shard) {
                Entry::Occupied(known) if *known.get() != mark => {
                    let reason = format!(
                        "it is a duplicate of shard {shard} (positions {}..{}) whose result differs; \
                         the job's Φ or ⊕ is not repeatable, or a machine is faulty",
                        mark.start, mark.end
                    );
                    return Err(Refusal::new(Defect::Conflict, reason).at_line(number));
                }
                entry => _ = entry.or_insert(mark),
            }
        }
        other.trees.into_iter().try_for_each(|(tree, partial)| {
            work.merge_tree(tree, self.trees.entry(tree).or_default(), partial)
        })
    }

    pub(super) fn into_trees(mut self, count: usize) -> impl Iterator<Item = Partial<S>> {
        (0..count).map(move |tree| self.trees.remove(&tree).unwrap_or_default())
    }
}
