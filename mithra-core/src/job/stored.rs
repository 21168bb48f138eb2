//! A job on its `Partial`: what runs, checkpoints and shards are built on.

use std::ops::Range;

use super::{Control, Job, Report};
use crate::aggregate::Aggregate;
use crate::backend::{Backend, Monitor};
use crate::error::{Error, Result};
use crate::execute::Execution;
use crate::fingerprint::{Digest, Fingerprint, Kernels};
use crate::finish::Finish;
use crate::law::Admits;
use crate::map::Map;
use crate::source::Input;
use crate::tree::{Partial, Snapshot, join};

/// The operations in a worker's first step of a kernel, whose cost is known beforehand.
const FIRST_STEP_COST: u64 = 1 << 18;

/// Every [`Job`] that can run.
pub trait Stored {
    /// Its aggregator's.
    type State;
    /// Its result.
    type Output;

    /// What tells its work from that of other jobs.
    fn fingerprint(&self) -> Result<Fingerprint>;

    /// The positions in its source, if that is known yet.
    fn extent(&self) -> Option<u64>;

    /// Runs what `partial` lacks of `wanted`, as far as the source goes and under any law, on a
    /// backend that is known to run its Φ.
    fn advance(
        &self,
        backend: &dyn Backend,
        wanted: Range<u64>,
        partial: &mut Partial<Self::State>,
        control: &Control<'_>,
        snapshot: Option<Snapshot<'_, Self::State>>,
    ) -> Result<Report>;

    /// The same positions for each partition, with its keys alone.
    fn partition(
        &self,
        partial: Partial<Self::State>,
        partitions: u32,
    ) -> Vec<Partial<Self::State>>;

    /// The result for the keys of some partitions, each of which must be complete.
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
        let wanted = wanted.start..wanted.end.min(self.source.known_extent().unwrap_or(u64::MAX));
        let (plan, before) = (self.plan(), partial.done());
        let stride = self
            .map
            .kernel()
            .filter(|_| M::KERNEL_ALONE)
            .map_or(1, |k| FIRST_STEP_COST / k.program.cost());
        let monitor = Monitor::new(control, self.source.known_extent(), stride);
        if let Some(first_gap) = partial.gaps(wanted.clone()).first() {
            self.source.windows(first_gap.start..wanted.end, |window, positions| {
                Execution::new(
                    (window, &self.map, &self.aggregate),
                    plan,
                    &monitor,
                    partial,
                    snapshot,
                )?
                .run(backend, positions)
            })?;
        }
        let total = self.source.known_extent();
        monitor.tell(partial.done(), total);
        Ok(Report {
            backend: monitor.delegate().unwrap_or_else(|| backend.name().to_owned()),
            plan,
            positions: partial.done() - before,
            elapsed: monitor.started.elapsed(),
            complete: partial
                .gaps(wanted.start..wanted.end.min(total.unwrap_or(u64::MAX)))
                .is_empty(),
            notes: monitor.into_notes(),
        })
    }

    fn fingerprint(&self) -> Result<Fingerprint> {
        let (mut source, mut kernels, mut aggregator) =
            (Digest::default(), Kernels::default(), Digest::default());
        self.source.identify_input(&mut source)?;
        self.map.identify(&mut kernels);
        self.aggregate.identify(aggregator.word(self.plan().leaf()));
        Ok(Fingerprint::new(&source, &kernels, &aggregator))
    }

    fn extent(&self) -> Option<u64> {
        self.source.known_extent()
    }

    fn partition(&self, partial: Partial<A::State>, partitions: u32) -> Vec<Partial<A::State>> {
        match partitions {
            1 => vec![partial],
            _ => partial.split(partitions, |state| self.aggregate.partition(state, partitions)),
        }
    }

    fn output_of_partitions(&self, partitions: Vec<Partial<A::State>>) -> Result<F::Output> {
        let (merge, mut root) = (|left: &mut _, right| self.aggregate.merge(left, right), None);
        for mut partial in partitions {
            self.check(&mut partial)?;
            if let Some(missing) = partial.gaps(0..self.extent().unwrap_or(u64::MAX)).first() {
                return Err(Error::Incomplete { missing: missing.clone() });
            }
            root = join(root, partial.into_root(merge), merge);
        }
        self.output_of_root(root)
    }
}
