//! A context: what it owns, and the error that sticks to it.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};

use super::Handle;
use super::device::Device;
use super::pinned::Pinned;
use super::stream::Stream;
use crate::machine::global::{AddressSpace, Allocation};
use crate::ptx::kernel::Kernel;
use crate::status::{Code, INVALID_HANDLE, INVALID_VALUE, Outcome, violation};

const DEFAULT_STACK: usize = 1024;
const RESIDENT_THREADS: usize = 2 * 1024;

pub struct Context {
    pub device: &'static Device,
    /// The legacy default stream.
    pub null_stream: Arc<Stream>,
    pub error: OnceLock<Code>,
    resources: Mutex<Resources>,
}

#[derive(Default)]
pub struct Resources {
    /// Copied on write, so that a launch can use it without holding the lock.
    pub memory: Arc<AddressSpace>,
    pub pinned: BTreeMap<usize, Arc<Pinned>>,
    pub streams: BTreeMap<Handle, Arc<Stream>>,
    /// The functions of each module.
    pub modules: BTreeMap<Handle, Vec<Handle>>,
    pub functions: BTreeMap<Handle, Arc<Kernel>>,
    /// The bytes that are reserved for stacks, beyond those that a context starts with.
    stacks: usize,
}

/// Reports a handle or pointer that the current context does not own.
pub fn not_owned(code: Code, what: &str, value: usize) -> Code {
    let reason = "it is invalid, was freed or belongs to another context";
    violation(code, format!("the current context has no {what} {value:#x}: {reason}"))
}

impl Context {
    pub fn new(device: &'static Device) -> Self {
        let null_stream = Arc::new(Stream::new(0, true));
        Self { device, null_stream, error: OnceLock::new(), resources: Mutex::default() }
    }

    pub fn resources(&self) -> MutexGuard<'_, Resources> {
        self.resources.lock().unwrap()
    }

    pub fn check(&self) -> Outcome {
        self.error.get().map_or_else(|| self.device.check(), |&code| Err(code))
    }

    pub fn stream(&self, handle: Handle) -> Outcome<Arc<Stream>> {
        // 1 is `CU_STREAM_LEGACY`.
        if handle <= 1 {
            return Ok(self.null_stream.clone());
        }
        let stream = self.resources().streams.get(&handle).cloned();
        stream.ok_or_else(|| not_owned(INVALID_HANDLE, "stream", handle))
    }

    /// The allocation that holds a range of device memory, and the range's offset in it.
    pub fn device_range(&self, address: u64, bytes: usize) -> Outcome<(Arc<Allocation>, usize)> {
        let Some(allocation) = self.resources().memory.find(address, bytes).cloned() else {
            let what = format!("{bytes} bytes of device memory at");
            return Err(not_owned(INVALID_VALUE, &what, address as usize));
        };
        let offset = (address - allocation.address) as usize;
        Ok((allocation, offset))
    }

    /// The same for pinned host memory.
    pub fn pinned_range(&self, address: usize, bytes: usize) -> Option<(Arc<Pinned>, usize)> {
        let resources = self.resources();
        let (start, pinned) = resources.pinned.range(..=address).next_back()?;
        let offset = address - start;
        (offset <= pinned.bytes().checked_sub(bytes)?).then(|| (pinned.clone(), offset))
    }

    /// Reserves a kernel's stack for every thread that the device can hold, as a launch does.
    pub fn reserve_stack(&self, bytes: usize) -> Outcome {
        let (device, mut resources) = (self.device, self.resources());
        let more = (bytes.saturating_sub(DEFAULT_STACK) * RESIDENT_THREADS)
            .saturating_sub(resources.stacks);
        device.reserve(&device.memory_used, device.settings.memory, more)?;
        resources.stacks += more;
        Ok(())
    }

    /// Frees everything that it owns.
    pub fn release(&self) {
        let Resources { memory, pinned, stacks, .. } = std::mem::take(&mut *self.resources());
        self.device.memory_used.fetch_sub(stacks, SeqCst);
        self.device.memory_used.fetch_sub(memory.0.values().map(|each| each.bytes).sum(), SeqCst);
        self.device.pinned_used.fetch_sub(pinned.values().map(|each| each.bytes()).sum(), SeqCst);
    }
}
