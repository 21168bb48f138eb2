//! A run of a known number of paths, as shards see it.

use std::ops::Range;

use mithra_cluster::plumbing::Work;
use mithra_core::plumbing::{Fingerprint, Version};

use super::design::Design;
use super::totals::State;
use super::{Estimate, explain};
use crate::cluster::Shardable;
use crate::{Backend, Control, Partial, Plan, Portable, Report, Result};

/// A Monte Carlo run of a fixed number of paths, for a [`Program`](crate::cluster::Program) to cut
/// into shards. See [`MonteCarlo::fixed_run`](super::MonteCarlo::fixed_run).
#[derive(Clone, Debug)]
pub struct FixedRun {
    pub(super) design: Design,
    /// At least one.
    pub(super) samples: u64,
}

impl Shardable for FixedRun {
    type Output = Estimate;
    type Code = Portable;
}

/// Each replicate that has a sample is a tree.
impl Work for FixedRun {
    type Outcome = Estimate;
    type State = State;

    fn job_fingerprint(&self, version: Version) -> Result<Fingerprint> {
        self.design.fingerprint(version)
    }

    fn extents(&self) -> Vec<u64> {
        let trees = 0..self.samples.min(self.design.replicates() as u64) as usize;
        trees.flat_map(|tree| self.design.job(tree, self.samples).extents()).collect()
    }

    fn tree_plan(&self) -> Plan {
        self.design.job(0, 0).plan()
    }

    fn run_tree(
        &self,
        (tree, positions): (usize, Range<u64>),
        backend: &dyn Backend,
        control: &Control<'_>,
    ) -> Result<Partial<State>> {
        self.design.job(tree, self.samples).run_tree((0, positions), backend, control)
    }

    fn merge_tree(
        &self,
        tree: usize,
        partial: &mut Partial<State>,
        other: Partial<State>,
    ) -> Result<()> {
        self.design.job(tree, self.samples).merge(partial, other)
    }

    fn conclude(&self, trees: Vec<Partial<State>>, report: &Report) -> Result<Estimate> {
        let total = |(tree, partial)| self.design.job(tree, self.samples).output(partial);
        let totals = trees
            .into_iter()
            .enumerate()
            .map(total)
            .collect::<Result<Vec<_>>>()
            .map_err(explain)?;
        let unsampled = crate::Error::invalid(
            "the number of samples in the shards",
            0,
            "it must be at least 1",
        );
        self.design.estimate(&totals, report, false)?.ok_or(unsampled)
    }
}
