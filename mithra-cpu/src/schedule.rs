//! Hands ranges of positions to threads as they come free.

use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use mithra_core::Result;
use mithra_core::backend::{Task, Worker};
use mithra_core::plumbing::Pace;

use crate::simd::SimdLevel;
use crate::threads::Threads;

/// A kernel's operations that take about as long as waking a thread.
const WAKING_COST: u64 = 1 << 16;

/// The claims that each thread should still get of what is left, so that all finish together.
const CLAIMS: u64 = 4;

pub(crate) struct Schedule<'a> {
    pub(crate) task: &'a Task<'a>,
    pub(crate) threads: &'a Threads,
    pub(crate) simd: SimdLevel,
}

impl Schedule<'_> {
    pub(crate) fn run(&self, positions: Range<u64>) -> Result<()> {
        let (len, leaf) = (positions.end - positions.start, self.task.plan().leaf());
        let threads = self.threads.count() as u64;
        let light =
            self.task.kernel_cost().is_some_and(|cost| cost.saturating_mul(len) < WAKING_COST);
        if threads == 1 || light {
            self.worker().run(positions)
        } else if leaf == 1 || len / leaf >= threads {
            self.share(positions, leaf, false).map(drop)
        } else {
            self.in_rounds(positions, threads)
        }
    }

    fn worker(&self) -> Worker<'_> {
        self.task.worker_with(|launch| self.simd.engine(launch))
    }

    /// Has all threads claim ranges that end at multiples of `unit`. Returns their longest stride.
    fn share(&self, positions: Range<u64>, unit: u64, park: bool) -> Result<u64> {
        let shares = CLAIMS * self.threads.count() as u64;
        let (next, stride, failure) =
            (AtomicU64::new(positions.start), AtomicU64::new(1), OnceLock::new());
        self.threads.fork((positions.end - positions.start).div_ceil(unit), &|| {
            let mut worker = self.worker();
            while !self.task.is_stopped() && failure.get().is_none() {
                let (least, most) = (unit.max(worker.grain()), worker.stride());
                let end_of = |start: u64| {
                    let size = 1 << ((positions.end - start) / shares).min(most).max(least).ilog2();
                    (start - start % size).saturating_add(size).min(positions.end)
                };
                let claim = |start| (start < positions.end).then(|| end_of(start));
                let Ok(start) = next.fetch_update(Relaxed, Relaxed, claim) else { break };
                let range = start..end_of(start);
                if let Err(error) = if park { worker.park(range) } else { worker.run(range) } {
                    failure.get_or_init(|| error);
                }
            }
            stride.fetch_max(worker.stride(), Relaxed);
        });
        failure.into_inner().map_or(Ok(stride.into_inner()), Err)
    }

    /// For an ordered fold, or fewer leaves than threads: Φ runs in parallel, and its values wait
    /// for ⊕. Rounds bound how many wait, and no thread ever blocks on another's Φ.
    ///
    /// Without keys, whichever thread completes the next values in order folds them. With keys,
    /// all threads fold at the end of a round, each key on one.
    fn in_rounds(&self, mut rest: Range<u64>, threads: u64) -> Result<()> {
        let keyed = self.task.is_keyed();
        let worker = self.worker();
        let (grain, mut stride) = (worker.grain(), worker.stride());
        let mut pace = Pace::new(stride, Pace::BRISK * 4);
        while !rest.is_empty() && !self.task.is_stopped() {
            let each = pace.stride().min(stride.saturating_mul(CLAIMS)).max(grain);
            let end = rest.start.saturating_add(each.saturating_mul(threads)).min(rest.end);
            let started = Instant::now();
            stride = self.share(rest.start..end, 1, keyed)?;
            self.task.fold_parked(&|work| self.threads.fork(threads, work));
            pace.record((end - rest.start).div_ceil(threads), started.elapsed(), 0);
            rest.start = end;
        }
        Ok(())
    }
}
