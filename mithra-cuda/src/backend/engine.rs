//! Runs a worker's ranges on a device, in launches of bounded size.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use mithra_core::plumbing::{Engine, Launch, first_node};
use mithra_core::{Error, Result};

use super::columns::{self, Kept};
use super::launch::Layout;
use super::post::Post;
use crate::driver::{Failure, Lane};
use crate::ptx::{Module, WARP};

/// A run's two kernels, each emitted when it is first wanted.
pub(super) struct Modules {
    pub(super) mapping: OnceLock<Module>,
    pub(super) reducing: OnceLock<Option<Module>>,
}

pub(super) struct DeviceEngine<'a> {
    post: &'a Post,
    launch: &'a Launch<'a>,
    modules: &'a Modules,
    lane: Option<Lane>,
}

impl<'a> DeviceEngine<'a> {
    pub(super) fn new(post: &'a Post, launch: &'a Launch<'a>, modules: &'a Modules) -> Self {
        Self { post, launch, modules, lane: None }
    }

    fn most_items(&self, module: &Module, kept: bool) -> u64 {
        self.post.most_items().min(Layout::most_items(self.launch, module, kept))
    }

    fn failed(&self, items: u64, failure: Failure) -> Error {
        if failure.is_out_of_memory() {
            columns::evict(self.launch.feed, self.post.gpu);
        }
        self.post.fail(items, failure.clone());
        Error::backend(super::NAME, failure)
    }

    /// A lane, and the device's copy of the columns. The lane is put back if all goes well.
    fn open(&mut self) -> Result<(Lane, Option<Arc<Kept>>)> {
        let lane = self.lane.take().map_or_else(|| self.post.gpu.lane(), Ok);
        let with_columns = |mut lane| {
            columns::kept(self.launch.feed, self.post.gpu, &mut lane).map(|kept| (lane, kept))
        };
        // Smaller launches are no cure for a device that will not open, unless another lane's
        // failure is the cause: then that one is recorded too, and counts for more.
        lane.and_then(with_columns).map_err(|failure| self.failed(0, failure))
    }

    #[allow(unsafe_code, reason = "a kernel's accesses are not checked")]
    fn run<'l>(&self, lane: &'l mut Lane, layout: &Layout<'_>) -> Result<&'l [u64]> {
        // SAFETY: the kernel is ours, and the layout sizes the buffers for all that it touches.
        let results = unsafe { lane.run(layout.call(), |inputs| layout.fill(inputs)) };
        results.map_err(|failure| self.failed(layout.items(), failure))
    }
}

impl Engine for DeviceEngine<'_> {
    fn grain(&self) -> u64 {
        self.post.filling().min(self.post.most_items())
    }

    fn on_host(&self) -> bool {
        false
    }

    fn outputs(&mut self, mut rest: Range<u64>, outputs: &mut Vec<f64>) -> Result<()> {
        let module = self.modules.mapping.get_or_init(|| Module::mapping(self.launch));
        let (mut lane, kept) = self.open()?;
        while !rest.is_empty() {
            let end =
                rest.start + self.most_items(module, kept.is_some()).min(rest.end - rest.start);
            let layout =
                Layout::mapping(self.launch, module, rest.start..end).reading(kept.as_deref());
            outputs.extend(self.run(&mut lane, &layout)?.iter().copied().map(f64::from_bits));
            rest.start = end;
        }
        self.lane = Some(lane);
        Ok(())
    }

    fn reduce(&mut self, mut rest: Range<u64>, words: &mut Vec<u64>) -> Result<bool> {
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
            let layout = Layout::reducing(self.launch, module, node, self.post.gpu.multiprocessors);
            let layout = layout.reading(kept.as_deref());
            if !layout.read_pieces(self.run(&mut lane, &layout)?, words) {
                break;
            }
            rest.start += items;
        }
        self.lane = Some(lane);
        Ok(rest.is_empty())
    }
}

impl Drop for DeviceEngine<'_> {
    fn drop(&mut self) {
        self.lane.take().into_iter().for_each(|lane| self.post.gpu.keep(lane));
    }
}
