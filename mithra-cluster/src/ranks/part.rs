//! One rank's share of a job.

use std::ops::Range;

use mithra_core::law::Splittable;
use mithra_core::map::RunsOn;
use mithra_core::plumbing::{Stored, incomplete};
use mithra_core::source::Source;
use mithra_core::{Aggregate, Backend, Control, Error, Finish, Job, Leaf, Map, Partial, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Ranks;
use crate::cuts::Cuts;

/// The positions that one rank loads and runs. See [`Ranks::part`].
#[derive(Clone, Debug)]
pub struct Part {
    ranks: Ranks,
    range: Range<u64>,
    total: u64,
}

impl Part {
    pub(super) fn new(ranks: Ranks, total: u64, leaf: Leaf) -> Self {
        let (cuts, rank) =
            (Cuts::new(&[total], leaf.positions(), ranks.size() as u32), ranks.rank() as u32);
        let range = if rank < cuts.shards { cuts.range(rank) } else { total..total };
        Self { ranks, range, total }
    }

    /// This rank's positions. Those of later ranks follow them.
    pub fn range(&self) -> Range<u64> {
        self.range.clone()
    }

    /// The positions of all the ranks.
    pub fn total(&self) -> u64 {
        self.total
    }

    /// The ranks that share them.
    pub fn ranks(&self) -> &Ranks {
        &self.ranks
    }

    /// Runs this rank's positions of a job over all of them, and gives every rank the result, with
    /// the bits of a run on one thread. It is collective: the ranks' subtrees are merged on their way
    /// to the first, which sends back the root, so a rank's traffic grows with the logarithm of
    /// their number.
    ///
    /// # Errors
    ///
    /// Those of [`Job::run_part`], [`Ranks::gather`] and [`Job::output`].
    pub fn run<S, M, A, F, B>(&self, job: &Job<S, M, A, F>, backend: &B) -> Result<F::Output>
    where
        S: Source,
        M: Map<S::Item, Code: RunsOn<B>>,
        A: Aggregate<M::Value, Law: Splittable, State: Serialize + DeserializeOwned>,
        F: Finish<A::Output>,
        B: Backend + ?Sized,
    {
        self.run_with(job, backend, &Control::new())
    }

    /// [`run`](Self::run), with a watch on this rank's own positions.
    ///
    /// # Errors
    ///
    /// As for `run`. A cancel on any rank is an [`Error::Incomplete`] on all.
    pub fn run_with<S, M, A, F, B>(
        &self,
        job: &Job<S, M, A, F>,
        backend: &B,
        control: &Control<'_>,
    ) -> Result<F::Output>
    where
        S: Source,
        M: Map<S::Item, Code: RunsOn<B>>,
        A: Aggregate<M::Value, Law: Splittable, State: Serialize + DeserializeOwned>,
        F: Finish<A::Output>,
        B: Backend + ?Sized,
    {
        let merge = |mut left, right| job.absorb(&mut left, right).map(|()| left);
        let root = |whole: Partial<A::State>| match whole.gaps(0..self.total).into_iter().next() {
            Some(missing) => Err(missing),
            None => Ok(job.root(whole)),
        };
        let root = self.ranks.exchange(self.own(job, backend, control)?, merge, root)?;
        job.output_of_root(root.map_err(incomplete)?)
    }

    /// The result of this rank's positions alone, such as a label for each. Nothing is exchanged.
    ///
    /// # Errors
    ///
    /// Those of [`Job::run_part`] and [`Job::output_so_far`].
    pub fn run_here<S, M, A, F, B>(&self, job: &Job<S, M, A, F>, backend: &B) -> Result<F::Output>
    where
        S: Source,
        M: Map<S::Item, Code: RunsOn<B>>,
        A: Aggregate<M::Value, Law: Splittable>,
        F: Finish<A::Output>,
        B: Backend + ?Sized,
    {
        job.output_so_far(self.own(job, backend, &Control::new())?)
    }

    fn own<S, M, A, F, B>(
        &self,
        job: &Job<S, M, A, F>,
        backend: &B,
        control: &Control<'_>,
    ) -> Result<Partial<A::State>>
    where
        S: Source,
        M: Map<S::Item, Code: RunsOn<B>>,
        A: Aggregate<M::Value, Law: Splittable>,
        F: Finish<A::Output>,
        B: Backend + ?Sized,
    {
        if let Some(extent) = job.extent().filter(|&extent| extent != self.total) {
            let rule = format!("it must be {}, that of all the ranks together", self.total);
            return Err(Error::invalid("the job's number of positions", extent, rule));
        }
        let mut partial = Partial::new();
        // The work is used at once, so it needs no evidence, which would hash the data each round.
        job.check_part(&self.range, &partial)?;
        job.advance(&backend, self.range(), &mut partial, control, None).map(|_| partial)
    }
}
