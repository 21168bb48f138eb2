//! Runs a worker's ranges on a device, in launches of bounded size.

use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use mithra_core::plumbing::{Additions, Engine, Launch, MOST_IGNORED, first_node, scalar_engine};
use mithra_core::{Error, Result};

use super::budget::Budget;
use super::columns::{self, Kept};
use super::launch::{Layout, Reading};
use super::tallies::Windows;
use super::worth;
use crate::driver::{Failure, Lane};
use crate::ptx::{Module, WARP};

/// A run's two kernels, each emitted when it is first wanted.
#[derive(Default)]
pub(super) struct Modules {
    mapping: OnceLock<Module>,
    reducing: OnceLock<Option<Module>>,
    /// The items of a job that reduces on the device whose outputs have been asked for all the same.
    left_over: AtomicU64,
}

impl Modules {
    pub(super) fn were_wanted(&self) -> bool {
        self.mapping.get().is_some() || self.reducing.get().is_some()
    }
}

pub(super) struct DeviceEngine<'a> {
    budget: &'a Budget,
    launch: &'a Launch<'a>,
    modules: &'a Modules,
    lane: Option<Lane>,
    /// For each reducer: the low bits that a table of quantiles had to ignore in the last launch.
    ignored: Vec<u32>,
    windows: Windows,
    additions: Additions,
}

impl<'a> DeviceEngine<'a> {
    pub(super) fn new(budget: &'a Budget, launch: &'a Launch<'a>, modules: &'a Modules) -> Self {
        let ignored = vec![MOST_IGNORED; launch.reducers.as_ref().map_or(0, Vec::len)];
        let (windows, additions) = (Windows::new(launch.tallies), Additions::default());
        Self { budget, launch, modules, lane: None, ignored, windows, additions }
    }

    fn most_items(&self, module: &Module, kept: bool) -> u64 {
        self.budget.most_items().min(Layout::most_items(self.launch, module, kept))
    }

    fn failed(&self, items: u64, failure: Failure) -> Error {
        if failure.is_out_of_memory() {
            columns::evict(self.launch.feed, self.budget.gpu);
        }
        self.budget.fail(items, failure.clone());
        Error::backend(super::NAME, failure)
    }

    /// A lane, and the device's copy of the columns. The lane is put back if all goes well.
    fn open(&mut self) -> Result<(Lane, Option<Arc<Kept>>)> {
        let lane = self.lane.take().map_or_else(|| self.budget.gpu.lane(), Ok);
        let with_columns = |mut lane| {
            columns::kept(self.launch.feed, self.budget.gpu, &mut lane).map(|kept| (lane, kept))
        };
        // Smaller launches are no cure for a device that will not open, unless another lane's
        // failure is the cause: then that one is recorded too, and counts for more.
        lane.and_then(with_columns).map_err(|failure| self.failed(0, failure))
    }

    /// The launch's tallies, and its other results.
    #[allow(unsafe_code, reason = "a kernel's accesses are not checked")]
    fn run<'l>(&self, lane: &'l mut Lane, layout: &Layout<'_>) -> Result<(&'l [u64], &'l [u64])> {
        // SAFETY: the kernel is ours, and the layout sizes the buffers for all that it touches.
        let results = unsafe { lane.run(layout.call(), |inputs| layout.fill(inputs)) };
        let halvable = if layout.is_least() { 1 } else { layout.items() };
        Ok(results
            .map_err(|failure| self.failed(halvable, failure))?
            .split_at(self.windows.words()))
    }
}

impl Engine for DeviceEngine<'_> {
    fn grain(&self) -> u64 {
        self.budget.grain()
    }

    fn on_host(&self) -> bool {
        false
    }

    fn outputs(&mut self, mut rest: Range<u64>, outputs: &mut Vec<f64>) -> Result<()> {
        // The last few items of a job do not fill a warp, and are not worth a second module.
        let len = rest.end - rest.start;
        if Module::can_reduce(self.launch)
            && self.modules.left_over.fetch_add(len, Relaxed) + len
                <= worth::cheaper_on_host(self.launch)
        {
            let mut engine = scalar_engine(self.launch);
            return engine
                .outputs(rest, outputs)
                .map(|()| self.additions.merge(engine.take_additions()));
        }
        let module = self.modules.mapping.get_or_init(|| Module::mapping(self.launch));
        let (mut lane, kept) = self.open()?;
        while !rest.is_empty() {
            let end =
                rest.start + self.most_items(module, kept.is_some()).min(rest.end - rest.start);
            let layout =
                Layout::mapping(self.launch, module, rest.start..end).reading(kept.as_deref());
            let (tallies, results) = self.run(&mut lane, &layout.tallying(self.windows))?;
            if self.windows.sufficed(tallies) {
                self.windows.read(tallies, &mut self.additions);
                outputs.extend(results.iter().copied().map(f64::from_bits));
                rest.start = end;
            }
        }
        self.lane = Some(lane);
        Ok(())
    }

    fn reduce(&mut self, mut rest: Range<u64>, words: &mut Vec<u64>) -> Result<bool> {
        if rest.end - rest.start < WARP * Module::unit(self.launch) {
            return Ok(false);
        }
        let Some(module) = self.modules.reducing.get_or_init(|| Module::reducing(self.launch))
        else {
            return Ok(false);
        };
        let (mut lane, kept) = self.open()?;
        while !rest.is_empty() {
            let items = first_node(&rest).min(self.most_items(module, kept.is_some()));
            if items < WARP * module.unit {
                break;
            }
            let node = rest.start..rest.start + items;
            let layout =
                Layout::reducing(self.launch, module, node, self.budget.gpu.multiprocessors);
            let layout = layout
                .reading(kept.as_deref())
                .ignoring(self.ignored.clone())
                .tallying(self.windows);
            let (tallies, results) = self.run(&mut lane, &layout)?;
            if !self.windows.sufficed(tallies) {
                continue;
            }
            match layout.read_pieces(results, words, &mut self.ignored) {
                Reading::Whole => {
                    self.windows.read(tallies, &mut self.additions);
                    rest.start += items;
                }
                Reading::Again => {}
                Reading::TooMany => break,
            }
        }
        self.lane = Some(lane);
        Ok(rest.is_empty())
    }

    fn take_additions(&mut self) -> Additions {
        std::mem::take(&mut self.additions)
    }
}

impl Drop for DeviceEngine<'_> {
    fn drop(&mut self) {
        self.lane.take().into_iter().for_each(|lane| self.budget.gpu.keep(lane));
    }
}
