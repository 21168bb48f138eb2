//! A job as a backend sees it, with its types erased.

use std::fmt;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use super::Monitor;
use super::pace::Pace;
use crate::error::{Error, Result};
use crate::program::evaluate;
use crate::program::launch::{Engine, Launch};
use crate::tree::{Plan, first_node};

/// Runs a closure on several threads at once, and waits for them.
pub(crate) type Fork<'a> = &'a dyn Fn(&(dyn Fn() + Sync));

/// What becomes of the values of a part of a leaf.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mode {
    /// They are folded as soon as those before them have been.
    Fold,
    /// The same, and those that must wait are not sorted by key.
    FoldUnsorted,
    /// They wait for [`Work::fold_parked`].
    Park,
}

/// The typed side of a [`Task`].
pub(crate) trait Work: Sync {
    fn stepper<'a>(&'a self, engine: Option<Box<dyn Engine + 'a>>) -> Box<dyn Step + 'a>;
    fn missing(&self, positions: Range<u64>) -> Vec<Range<u64>>;
    fn fold_parked(&self, fork: Fork<'_>);
}

/// The typed side of a [`Worker`].
pub(crate) trait Step {
    /// Runs a node or a part of one leaf, and returns how many values it held in memory.
    fn step(&mut self, positions: Range<u64>, mode: Mode) -> Result<u64>;
}

/// A running job. Threads share it, and each makes its own [`Worker`].
pub struct Task<'a> {
    pub(crate) work: &'a dyn Work,
    pub(crate) monitor: &'a Monitor<'a>,
    pub(crate) plan: Plan,
    /// All that the run covers, of which each call of the backend gets a part.
    pub(crate) positions: Range<u64>,
    pub(crate) keyed: bool,
    /// Whether the items go straight to the aggregator.
    pub(crate) unmapped: bool,
    /// The positions that its source would have one thread read in order.
    pub(crate) stretch: u64,
    pub(crate) launch: Option<&'a Launch<'a>>,
    /// Whether a backend that it has passed through wants it stopped.
    pub(crate) is_cancelled: &'a (dyn Fn() -> bool + Sync),
}

impl<'a> Task<'a> {
    /// Tree or ordered fold.
    pub fn plan(&self) -> Plan {
        self.plan
    }

    /// Whether to hand out no more work: the run was cancelled, or something failed or panicked.
    pub fn is_stopped(&self) -> bool {
        self.is_halted() || self.monitor.has_failed()
    }

    fn is_halted(&self) -> bool {
        if (self.is_cancelled)() {
            self.monitor.halt();
        }
        self.monitor.is_halted()
    }

    /// Adds a line to the run's [`Report`](crate::Report), unless it is there already.
    pub fn note(&self, note: impl Into<String>) {
        self.monitor.note(note.into());
    }

    /// A worker for the calling thread. It runs kernels one number at a time.
    pub fn worker(&self) -> Worker<'_> {
        self.worker_with(evaluate::engine)
    }

    /// Names the backend that the run's [`Report`](crate::Report) gives, for one that hands the
    /// task to another.
    pub fn report_as(&self, backend: &dyn super::Backend) {
        self.monitor.report_as(backend.name());
    }
}

/// What our own backends may ask of a [`Task`].
pub trait Internals<'a> {
    /// A worker that runs the job's kernel, if it has one, on the given engine.
    fn worker_with(
        &self,
        engine: impl FnOnce(&'a Launch<'a>) -> Box<dyn Engine + 'a>,
    ) -> Worker<'_>;

    /// The kernel that items meet first.
    fn launch(&self) -> Option<&'a Launch<'a>>;

    /// How many positions the run covers.
    fn size(&self) -> u64;

    /// The parts of `positions` that a failed worker left undone. No worker may be running.
    fn missing(&self, positions: Range<u64>) -> Vec<Range<u64>>;
}

impl<'a> Internals<'a> for Task<'a> {
    fn worker_with(
        &self,
        engine: impl FnOnce(&'a Launch<'a>) -> Box<dyn Engine + 'a>,
    ) -> Worker<'_> {
        // Each step builds and merges a table of any keys or tallies, which longer steps amortise.
        let cells = self.launch.and_then(|launch| launch.tallies).map_or(0, |layout| layout.cells);
        let target =
            Pace::BRISK * if self.keyed { 10 } else { 1 }.max((cells >> 17).min(40) as u32);
        let engine = self.launch.map(engine);
        let on_host = engine.as_ref().is_none_or(|engine| engine.on_host());
        Worker {
            on_host,
            grain: engine.as_ref().map_or(1, |engine| engine.grain()),
            stepper: self.work.stepper(engine.map(|engine| engine as _)),
            task: self,
            pace: Pace::new(if on_host { self.monitor.stride.load(Relaxed) } else { 1 }, target),
        }
    }

    fn launch(&self) -> Option<&'a Launch<'a>> {
        self.launch
    }

    fn size(&self) -> u64 {
        self.positions.end - self.positions.start
    }

    fn missing(&self, positions: Range<u64>) -> Vec<Range<u64>> {
        self.work.missing(positions)
    }
}

/// Runs ranges of a [`Task`] on one thread.
pub struct Worker<'a> {
    stepper: Box<dyn Step + 'a>,
    task: &'a Task<'a>,
    pub(super) grain: u64,
    pub(super) on_host: bool,
    pace: Pace,
}

impl Worker<'_> {
    /// Runs the map and the aggregator over `positions`, which must lie within those given to the
    /// backend, and keeps the result in the job's [`Partial`](crate::Partial). It returns early if
    /// the run stops.
    ///
    /// Ranges may come in any order, and work done twice counts once. Those cut at multiples of
    /// the plan's [leaf](Plan::leaf) are fastest. The values of a range that starts within a leaf
    /// wait in memory for those before them, so run an ordered fold roughly in order.
    ///
    /// # Errors
    ///
    /// If a device fails, or the range is not the run's. A failure of the map or the source
    /// [stops](Task::is_stopped) the task instead.
    pub fn run(&mut self, positions: Range<u64>) -> Result<()> {
        let all = &self.task.positions;
        if !positions.is_empty() && (positions.start < all.start || positions.end > all.end) {
            let rule = format!("it must lie within {all:?}");
            return Err(Error::invalid("a worker's range", format_args!("{positions:?}"), rule));
        }
        self.walk(positions, Mode::Fold)
    }

    /// A good length for the next range, from the speed so far: a power of two.
    pub fn stride(&self) -> u64 {
        self.pace.stride().max(self.grain)
    }

    /// The same for the run's workers on the host.
    pub(super) fn host_stride(&self) -> u64 {
        self.task.monitor.stride.load(Relaxed)
    }

    pub(super) fn walk(&mut self, mut rest: Range<u64>, mode: Mode) -> Result<()> {
        /// Stops the other workers if this one panics.
        struct HaltOnDrop<'a>(&'a Monitor<'a>);
        impl Drop for HaltOnDrop<'_> {
            fn drop(&mut self) {
                self.0.halt();
            }
        }

        let monitor = self.task.monitor;
        loop {
            rest.end = rest.end.min(monitor.limit());
            if rest.is_empty() || self.task.is_halted() {
                return Ok(());
            }
            let len = self.next_len(&rest);
            let (started, guard) = (Instant::now(), HaltOnDrop(monitor));
            let held = self.stepper.step(rest.start..rest.start + len, mode);
            std::mem::forget(guard);
            self.pace.record(len, started.elapsed(), held?);
            if self.on_host {
                monitor.stride.store(self.stride(), Relaxed);
            }
            rest.start += len;
        }
    }

    /// The length of a node at the start of `rest`, or else of a part of its first leaf.
    fn next_len(&self, rest: &Range<u64>) -> u64 {
        let leaf = self.task.plan.leaf();
        match first_node(rest).min(self.stride()) {
            node if node >= leaf => node,
            _ => (leaf - rest.start % leaf).min(rest.end - rest.start).min(self.stride()),
        }
    }
}

impl fmt::Debug for Task<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Task").field("plan", &self.plan).finish_non_exhaustive()
    }
}

impl fmt::Debug for Worker<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Worker").field("stride", &self.stride()).finish_non_exhaustive()
    }
}
