//! Runs a worker's ranges on a device, in launches of bounded size.

use std::ops::Range;
use std::sync::OnceLock;

use mithra_core::plumbing::{Engine, Launch, first_node};
use mithra_core::{Error, Result};

use super::launch::Layout;
use super::post::Post;
use crate::driver::Lane;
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

    fn most_items(&self, module: &Module) -> u64 {
        self.post.most_items().min(Layout::most_items(self.launch, module))
    }

    #[allow(unsafe_code, reason = "a kernel's accesses are not checked")]
    fn run<T>(&mut self, layout: &Layout<'_>, read: impl FnOnce(&[u64]) -> T) -> Result<T> {
        let failed = |items, failure: crate::driver::Failure| {
            self.post.fail(items, failure.clone());
            Error::backend(super::NAME, failure)
        };
        let lane = self.lane.take().map_or_else(|| self.post.gpu.lane(), Ok);
        // Smaller launches are no cure for a device that will not open, unless another lane's
        // failure is the cause: then that one is recorded too, and counts for more.
        let mut lane = lane.map_err(|failure| failed(0, failure))?;
        // SAFETY: the kernel is ours, and the layout sizes the buffer for all that it touches.
        let results = unsafe { lane.run(layout.call(), |inputs| layout.fill(inputs)) };
        let value = read(results.map_err(|failure| failed(layout.items(), failure))?);
        self.lane = Some(lane);
        Ok(value)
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
        while !rest.is_empty() {
            let end = rest.start + self.most_items(module).min(rest.end - rest.start);
            let layout = Layout::mapping(self.launch, module, rest.start..end);
            self.run(&layout, |results| {
                outputs.extend(results.iter().copied().map(f64::from_bits))
            })?;
            rest.start = end;
        }
        Ok(())
    }

    fn reduce(&mut self, mut rest: Range<u64>, words: &mut Vec<u64>) -> Result<bool> {
        let Some(module) = self.modules.reducing.get_or_init(|| Module::reducing(self.launch))
        else {
            return Ok(false);
        };
        while !rest.is_empty() {
            let items = first_node(&rest).min(self.most_items(module));
            if items < WARP * module.unit {
                return Ok(false);
            }
            let node = rest.start..rest.start + items;
            let layout = Layout::reducing(self.launch, module, node, self.post.gpu.multiprocessors);
            if !self.run(&layout, |results| layout.read_pieces(results, words))? {
                return Ok(false);
            }
            rest.start += items;
        }
        Ok(true)
    }
}

impl Drop for DeviceEngine<'_> {
    fn drop(&mut self) {
        self.lane.take().into_iter().for_each(|lane| self.post.gpu.keep(lane));
    }
}
