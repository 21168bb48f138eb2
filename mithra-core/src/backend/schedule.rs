//! Hands ranges of positions to threads as they come free.

use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use super::pace::Pace;
use super::{Mode, Task, Worker};
use crate::error::Result;

/// A kernel's operations that take about as long as waking a thread.
const WAKING_COST: u64 = 1 << 16;

/// The claims that each thread should still get of what is left, so that all finish together.
const CLAIMS: u64 = 4;

/// Each step hands over the cells of any tallies. From this many on, that costs more than the threads
/// lose by finishing a little apart, so claims are fewer and no shorter than a part of a stride.
const MANY_CELLS: usize = 1 << 12;
const PART_OF_STRIDE: u64 = 8;

/// A shorter round is mostly overhead, and tells nothing of its speed.
const TELLING: Duration = Duration::from_millis(1);

/// Threads that work on a task together. Each has its own number, from 0.
pub trait WorkerPool: Sync {
    /// How many there are: at least one.
    fn size(&self) -> usize;
    /// Says in the task's report who they are.
    fn describe(&self, task: &Task<'_>);
    /// Runs `work` on up to `most` of them at once, and waits. Only one is sure to run it, so it must
    /// take its share as it goes. A panic reaches the caller.
    fn fork(&self, most: usize, work: &(dyn Fn(usize) + Sync));
    /// A worker for one of them.
    fn worker<'a>(&'a self, task: &'a Task<'a>, member: usize) -> Worker<'a>;
}

/// Has `pool` run `positions`. The first failure of an engine ends the attempt.
pub fn schedule(task: &Task<'_>, pool: &dyn WorkerPool, positions: Range<u64>) -> Result<()> {
    pool.describe(task);
    let (len, leaf) = (positions.end - positions.start, task.plan.leaf());
    let (threads, schedule) = (pool.size() as u64, Schedule { task, pool });
    let light = task.launch.is_some_and(|launch| {
        launch.reducers.is_some() && launch.kernel.program.cost().saturating_mul(len) < WAKING_COST
    });
    // With no map and no keys, rounds would leave all the work to the one thread that folds.
    let only_folds = task.unmapped && !task.keyed && len > leaf;
    if threads == 1 || light {
        pool.worker(task, 0).run(positions)
    } else if leaf == 1 || len / leaf >= threads || only_folds {
        schedule.share(positions, leaf, Mode::Fold).map(drop)
    } else {
        schedule.in_rounds(positions, threads)
    }
}

/// How fast a pool's devices are, by their strides. Threads of the host are taken to be alike.
struct Speeds {
    hosts: AtomicU64,
    devices: AtomicU64,
}

impl Speeds {
    fn new(members: usize) -> Self {
        Self { hosts: AtomicU64::new(members as u64), devices: AtomicU64::new(0) }
    }

    /// How many such workers would be as fast as the whole pool. A core beside a GPU must claim
    /// little, or the GPU would end up waiting for it. `told` is what this one last gave as its speed.
    fn workers_like(&self, worker: &Worker<'_>, told: &mut u64) -> u64 {
        let own = worker.stride().min(1 << 40);
        if worker.on_host {
            return self.hosts.load(Relaxed) + self.devices.load(Relaxed) / own;
        }
        self.hosts.fetch_sub(u64::from(*told == 0), Relaxed);
        self.devices.fetch_add(own.wrapping_sub(std::mem::replace(told, own)), Relaxed);
        let hosts = self.hosts.load(Relaxed).saturating_mul(worker.host_stride());
        hosts.saturating_add(self.devices.load(Relaxed)).div_ceil(own)
    }
}

struct Schedule<'a> {
    task: &'a Task<'a>,
    pool: &'a dyn WorkerPool,
}

impl Schedule<'_> {
    /// Has all threads claim ranges that end at multiples of `unit`. Returns their longest stride.
    fn share(&self, positions: Range<u64>, unit: u64, mode: Mode) -> Result<u64> {
        let speeds = Speeds::new(self.pool.size());
        let (next, stride, failure) =
            (AtomicU64::new(positions.start), AtomicU64::new(1), OnceLock::new());
        let units = (positions.end - positions.start).div_ceil(unit);
        let shares = CLAIMS.saturating_mul(self.pool.size() as u64);
        let stretch = self.task.stretch.min((positions.end - positions.start) / shares);
        let tallies = self.task.launch.and_then(|launch| launch.tallies);
        let (claims, parts) = match tallies.is_some_and(|layout| layout.cells >= MANY_CELLS) {
            true => (CLAIMS / 2, PART_OF_STRIDE),
            false => (CLAIMS, u64::MAX),
        };
        self.pool.fork(units.try_into().unwrap_or(usize::MAX), &|member| {
            let (mut worker, mut told) = (self.pool.worker(self.task, member), 0);
            while !self.task.is_stopped() && failure.get().is_none() {
                let most = worker.stride();
                let least = unit.max(worker.grain).max(stretch).max(most / parts);
                let shares = claims.saturating_mul(speeds.workers_like(&worker, &mut told));
                let end_of = |start: u64| {
                    let size = 1 << ((positions.end - start) / shares).min(most).max(least).ilog2();
                    (start - start % size).saturating_add(size).min(positions.end)
                };
                let claim = |start| (start < positions.end).then(|| end_of(start));
                let Ok(start) = next.fetch_update(Relaxed, Relaxed, claim) else { break };
                let range = start..end_of(start);
                if let Err(error) = worker.walk(range, mode) {
                    failure.get_or_init(|| error);
                }
            }
            stride.fetch_max(worker.stride(), Relaxed);
        });
        failure.into_inner().map_or(Ok(stride.into_inner()), Err)
    }

    /// For an ordered fold, or fewer leaves than threads: the map runs in parallel, and its values
    /// wait for the aggregator. Rounds bound how many wait, and no thread ever blocks on another's
    /// map.
    ///
    /// Whichever thread completes the next values in order folds them. With keys, all threads may
    /// instead fold at the end of a round, each key on one. Sorting for that costs more than a light
    /// aggregator does, so the faster way is found by timing both.
    fn in_rounds(&self, mut rest: Range<u64>, threads: u64) -> Result<()> {
        let worker = self.pool.worker(self.task, 0);
        let (grain, mut stride) = (worker.grain, worker.stride());
        let mut pace = Pace::new(stride, Pace::BRISK * 4);
        // The cost is the seconds for a position, when the other way was last tried.
        let (mut by_key, mut other_cost, mut is_trial) = (self.task.keyed, 0.0, false);
        while !rest.is_empty() && !self.task.is_stopped() {
            let each = pace.stride().min(stride.saturating_mul(CLAIMS)).max(grain);
            // One thread may have to fold all of a trial, so that is only one thread's share.
            let len = each.saturating_mul(if is_trial { 1 } else { threads });
            let (len, started) = (len.min(rest.end - rest.start), Instant::now());
            let mode = if by_key { Mode::Park } else { Mode::FoldUnsorted };
            stride = self.share(rest.start..rest.start + len, 1, mode)?;
            self.task.work.fold_parked(&|work| self.pool.fork(usize::MAX, &|_| work()));
            let elapsed = started.elapsed();
            pace.record(len.div_ceil(threads), elapsed, 0);
            rest.start += len;
            if std::mem::take(&mut is_trial) || self.task.keyed && elapsed >= TELLING {
                let cost = elapsed.as_secs_f64() / len as f64;
                // Old timings fade, so that one unlucky round does not decide for good.
                other_cost *= 0.95;
                if other_cost < cost {
                    (is_trial, by_key, other_cost) = (by_key, !by_key, cost);
                }
            }
        }
        Ok(())
    }
}
