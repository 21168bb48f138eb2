//! A job on its `Partial`: what runs, checkpoints and shards are built on.

use std::ops::Range;

use super::{Control, Job, Report};
use crate::aggregate::Aggregate;
use crate::aggregate::roles::Keys;
use crate::backend::{Backend, Monitor};
use crate::control::Observer;
use crate::error::{Error, Result};
use crate::execute::Execution;
use crate::fingerprint::{Digest, Fingerprint, Kernels, Version};
use crate::finish::Finish;
use crate::law::Admits;
use crate::map::Map;
use crate::program::launch::Feed;
use crate::source::{Input, KernelInput, Source};
use crate::tree::{Partial, Snapshot, cut, join};

/// The operations in a worker's first step of a kernel, whose cost is known beforehand.
const FIRST_STEP_COST: u64 = 1 << 18;

/// Every [`Job`] that can run.
pub trait Stored {
    /// Its aggregator's.
    type State;
    /// Its result.
    type Output;

    /// What tells its work from that of other jobs.
    fn fingerprint(&self, version: Version) -> Result<Fingerprint>;

    /// The positions in its source, if that is known yet.
    fn extent(&self) -> Option<u64>;

    /// Refuses positions that cannot be run as a part, beside those of `partial`.
    fn check_part(&self, positions: &Range<u64>, partial: &Partial<Self::State>) -> Result<()>;

    /// Runs what `partial` lacks of `wanted`, as far as the source goes and under any law, on a
    /// backend that is known to run its map. It neither checks evidence nor adds any.
    fn advance(
        &self,
        backend: &dyn Backend,
        wanted: Range<u64>,
        partial: &mut Partial<Self::State>,
        control: &Control<'_>,
        snapshot: Option<Snapshot<'_, Self::State>>,
    ) -> Result<Report>;

    /// Adds work that is known to be its own, with no look at its source.
    fn absorb(&self, partial: &mut Partial<Self::State>, other: Partial<Self::State>)
    -> Result<()>;

    /// The same positions for each partition, with its keys alone.
    fn partition(
        &self,
        partial: Partial<Self::State>,
        partitions: u32,
    ) -> Vec<Partial<Self::State>>;

    /// The state at the root of the tree, unless there were no values. Gaps are taken as empty.
    fn root(&self, partial: Partial<Self::State>) -> Option<Self::State>;

    /// The result that a root gives.
    fn output_of_root(&self, root: Option<Self::State>) -> Result<Self::Output>;

    /// The result for the keys of some partitions, whose work is known to be its own.
    fn output_of_partitions(&self, partitions: Vec<Partial<Self::State>>) -> Result<Self::Output>;
}

impl<S, M, A, F> Stored for Job<S, M, A, F>
where
    S: Input,
    M: Map<S::Item>,
    A: Aggregate<M::Value, Law: Admits<S::Order>>,
    F: Finish<A::Output>,
{
    type State = A::State;
    type Output = F::Output;

    fn advance(
        &self,
        backend: &dyn Backend,
        wanted: Range<u64>,
        partial: &mut Partial<A::State>,
        control: &Control<'_>,
        snapshot: Option<Snapshot<'_, A::State>>,
    ) -> Result<Report> {
        self.check(partial)?;
        let run = self.start(backend, wanted, partial, control);
        if let Some(first_gap) = partial.gaps(run.wanted.clone()).first() {
            self.source.windows(first_gap.start..run.wanted.end, |window, positions| {
                self.execute(&run, (window, positions), partial, snapshot)
            })?;
        }
        Ok(self.report(run, partial))
    }

    fn check_part(&self, positions: &Range<u64>, partial: &Partial<A::State>) -> Result<()> {
        let (extent, plan) = (self.extent().unwrap_or(u64::MAX), self.plan());
        let rule = if positions.start > positions.end || positions.end > extent {
            format!("it must lie within the source's 0..{extent}")
        } else if !positions.is_empty() && !partial.covers(plan.before(positions.start)) {
            format!("it must start at a multiple of the job's leaf, {}", plan.leaf())
        } else {
            return Ok(());
        };
        Err(Error::invalid("positions", format_args!("{positions:?}"), rule))
    }

    fn absorb(&self, partial: &mut Partial<A::State>, mut other: Partial<A::State>) -> Result<()> {
        partial.bind(self.plan())?;
        other.bind(self.plan())?;
        partial.absorb(other, |left, right| self.aggregate.merge(left, right));
        Ok(())
    }

    fn fingerprint(&self, version: Version) -> Result<Fingerprint> {
        let mut source = Digest::default();
        self.source.identify_input(&mut source)?;
        Ok(self.fingerprint_over(&source, version))
    }

    fn extent(&self) -> Option<u64> {
        self.source.known_extent()
    }

    fn partition(&self, partial: Partial<A::State>, partitions: u32) -> Vec<Partial<A::State>> {
        match partitions {
            1 => vec![partial],
            _ => partial
                .split(partitions, |state| self.aggregate.keys().partition(state, partitions)),
        }
    }

    fn output_of_partitions(&self, partitions: Vec<Partial<A::State>>) -> Result<F::Output> {
        let merge = |left: &mut _, right| self.aggregate.merge(left, right);
        let roots = partitions.into_iter().map(|partial| self.root(partial));
        self.output_of_root(roots.fold(None, |left, right| join(left, right, merge)))
    }

    fn root(&self, partial: Partial<A::State>) -> Option<A::State> {
        partial.into_root(|left, right| self.aggregate.merge(left, right))
    }

    fn output_of_root(&self, root: Option<A::State>) -> Result<F::Output> {
        let output = self.aggregate.output(root.unwrap_or_else(|| self.aggregate.empty()))?;
        Ok(self.finish.finish(output))
    }
}

/// One call of a backend on a job, over however many windows of its source.
pub(super) struct Run<'a> {
    backend: &'a dyn Backend,
    monitor: Monitor<'a>,
    pub(super) wanted: Range<u64>,
    /// The positions that were done at its start.
    pub(super) before: u64,
}

impl<S, M, A, F> Job<S, M, A, F>
where
    S: Input,
    M: Map<S::Item>,
    A: Aggregate<M::Value, Law: Admits<S::Order>>,
    F: Finish<A::Output>,
{
    pub(super) fn start<'a>(
        &self,
        backend: &'a dyn Backend,
        wanted: Range<u64>,
        partial: &Partial<A::State>,
        control: &'a dyn Observer,
    ) -> Run<'a> {
        let wanted = wanted.start..wanted.end.min(self.extent().unwrap_or(u64::MAX));
        let stride = self
            .map
            .kernel()
            .filter(|_| M::KERNEL_ALONE)
            .map_or(1, |k| FIRST_STEP_COST / k.0.program.cost());
        let monitor = Monitor::new(control, self.extent(), stride);
        Run { backend, monitor, wanted, before: partial.done() }
    }

    /// Returns false if the run was cancelled.
    pub(super) fn execute(
        &self,
        run: &Run<'_>,
        (window, positions): (&S::Window, Range<u64>),
        partial: &mut Partial<A::State>,
        snapshot: Option<Snapshot<'_, A::State>>,
    ) -> Result<bool> {
        let (job, plan) = ((window, &self.map, &self.aggregate), self.plan());
        let execute = |partial: &mut _, feed: Option<Feed<'_>>, positions| {
            Execution::new(job, feed, plan, &run.monitor, partial, snapshot)?
                .run(run.backend, positions)
        };
        let Some(loader) = window.loader().filter(|_| self.map.kernel().is_some()) else {
            return execute(partial, KernelInput::of(window), positions);
        };
        for rows in partial.gaps(positions).into_iter().flat_map(|gap| cut(gap, loader.window())) {
            let (loaded, failure) = loader.load(rows);
            let (columns, first_row) = (&loaded.borrowed(), loaded.rows.start);
            let feed = Feed { columns, first_row, ..Feed::default() };
            if !execute(partial, Some(feed), loaded.rows.clone())? {
                return Ok(false);
            }
            failure.map_or(Ok(()), Err)?;
        }
        Ok(true)
    }

    pub(super) fn report(&self, run: Run<'_>, partial: &Partial<A::State>) -> Report {
        let (Run { backend, monitor, wanted, before }, total) = (run, self.extent());
        monitor.tell(partial.done(), total);
        Report {
            backend: monitor.delegate().unwrap_or_else(|| backend.name().to_owned()),
            plan: self.plan(),
            positions: partial.done() - before,
            elapsed: monitor.started.elapsed(),
            complete: partial
                .gaps(wanted.start..wanted.end.min(total.unwrap_or(u64::MAX)))
                .is_empty(),
            notes: monitor.into_notes(),
        }
    }

    pub(super) fn fingerprint_over(&self, source: &Digest, version: Version) -> Fingerprint {
        let (mut kernels, mut aggregator) = (Kernels::new(version), Digest::default());
        self.map.identify(&mut kernels);
        self.aggregate.identify(aggregator.word(self.plan().leaf()));
        Fingerprint::new(source, &kernels, &aggregator)
    }
}
