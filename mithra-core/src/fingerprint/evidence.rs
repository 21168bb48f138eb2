//! What finished work keeps of the job that did it, so that no other job takes it up.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use serde::{Deserialize, Serialize};

use super::Fingerprint;

/// What the map and the aggregator gave for a few positions. A closure cannot be hashed, but it can
/// be asked again.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Witness {
    /// Those that were run.
    pub positions: Range<u64>,
    /// Of the values' positions, the values, the state and the state's serde form: each that could
    /// be taken.
    pub(crate) digests: [Option<u64>; 4],
}

impl Witness {
    /// Whether the two differ in nothing that both tell of.
    pub fn agrees_with(&self, other: &Self) -> bool {
        self.digests.iter().zip(other.digests).all(|(a, b)| a.zip(b).is_none_or(|(a, b)| a == b))
    }
}

/// What one `Job` value remembers. Its address stands for that value, whose items and captures stay
/// as they are while it lives.
#[derive(Debug, Default)]
pub(crate) struct Account {
    /// The microseconds that it has spent taking witnesses, and checking them.
    pub(crate) taking: AtomicU64,
    pub(crate) checking: AtomicU64,
    /// The digest of the evidence that it last gave to be stored.
    pub(crate) stored: AtomicU64,
}

/// What tells the work in a `Partial` from that of other jobs.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Evidence {
    /// With no source, which may grow.
    pub(crate) job: Fingerprint,
    pub(crate) value_type: u64,
    /// By first position: the end of each range that is done, and the digest of its items if they
    /// can be hashed. No two overlap.
    pub(crate) inputs: BTreeMap<u64, (u64, Option<u64>)>,
    pub(crate) witnesses: Vec<Witness>,
    /// Whether the input changed under the run, so that no job may use the work.
    pub spoilt: bool,
    /// The job that is known to give this work.
    #[serde(skip)]
    pub(crate) owner: Option<Arc<Account>>,
}

impl Evidence {
    pub(crate) fn new(job: Fingerprint, value_type: u64) -> Self {
        let (inputs, witnesses) = Default::default();
        Self { job, value_type, inputs, witnesses, spoilt: false, owner: None }
    }

    /// The parts of `positions` whose items it does not tell of.
    pub(crate) fn gaps(&self, positions: Range<u64>) -> Vec<Range<u64>> {
        let first =
            self.inputs.range(..=positions.start).next_back().map_or(0, |(&start, _)| start);
        let known = self.inputs.range(first..).map(|(&start, &(end, _))| start..end);
        gaps_between(known.take_while(|range| range.start < positions.end), positions.clone())
    }

    /// Adds the digest of one of those gaps.
    pub(crate) fn add_input(&mut self, mut range: Range<u64>, mut digest: Option<u64>) {
        let before = self.inputs.range(..range.start).next_back().map(|(&start, _)| start);
        for start in before.into_iter().chain([range.end]) {
            if let Some(&(end, other)) = self.inputs.get(&start)
                && (end == range.start || start == range.end)
                && other.is_some() == digest.is_some()
            {
                self.inputs.remove(&start);
                range = range.start.min(start)..range.end.max(end);
                digest = digest.zip(other).map(|(a, b)| a.wrapping_add(b));
            }
        }
        self.inputs.insert(range.start, (range.end, digest));
    }

    /// Adds witnesses, and then drops those in the most crowded places. Items that are not hashed
    /// have nothing else to tell of them, and so keep more.
    pub(crate) fn add_witnesses(&mut self, more: Vec<Witness>) {
        let hashed = self.inputs.first_key_value().is_some_and(|(_, (_, digest))| digest.is_some());
        let all = &mut self.witnesses;
        all.extend(more);
        all.sort_by_key(|witness| (witness.positions.start, witness.positions.end));
        all.dedup();
        while all.len() > if hashed { 32 } else { 256 } {
            let room = |&i: &usize| {
                let own = &all[i].positions;
                (all[i + 1].positions.start - all[i - 1].positions.start)
                    .saturating_add(own.end.saturating_sub(own.start))
            };
            all.remove((1..all.len() - 1).min_by_key(room).unwrap_or(0));
        }
    }
}

/// The parts of `positions` that none of some ranges holds. Those are in order, and start before
/// its end.
pub(crate) fn gaps_between(
    ranges: impl IntoIterator<Item = Range<u64>>,
    positions: Range<u64>,
) -> Vec<Range<u64>> {
    let (mut gaps, mut next) = (Vec::new(), positions.start);
    for range in ranges {
        if next < range.start {
            gaps.push(next..range.start);
        }
        next = next.max(range.end);
    }
    if next < positions.end {
        gaps.push(next..positions.end);
    }
    gaps
}
