//! Words on a device, and pinned words on the host.

use std::ptr::null_mut;
use std::sync::Arc;

use cust::sys::CUdeviceptr;

use super::context::Context;
use super::{Failure, api};

/// Words on a device, which any lane of its context can read.
#[derive(Debug)]
pub struct DeviceWords {
    pub(super) context: Arc<Context>,
    address: CUdeviceptr,
    pub(super) len: usize,
}

impl DeviceWords {
    pub(super) fn new(context: &Arc<Context>, len: usize) -> Result<Self, Failure> {
        let (_entered, mut address) = (context.enter()?, 0);
        // SAFETY: the context is current, and the size is not 0.
        unsafe { api::cuMemAlloc_v2(&mut address, 8 * len.max(1)) }
            .during("allocating on the GPU")?;
        Ok(Self { context: context.clone(), address, len })
    }

    /// The address of one of them, or of their end.
    pub(super) fn address(&self, word: usize) -> CUdeviceptr {
        assert!(word <= self.len, "word {word} is past the buffer");
        self.address + 8 * word as u64
    }
}

impl Drop for DeviceWords {
    fn drop(&mut self) {
        // SAFETY: a lane waits for all that it queues, so nothing is using them.
        self.context.free(|| unsafe { api::cuMemFree_v2(self.address) });
    }
}

/// Words on the host that the device can copy while the host does other work.
#[derive(Debug)]
pub(super) struct PinnedWords {
    context: Arc<Context>,
    start: *mut u64,
    pub(super) len: usize,
}

// SAFETY: it owns its memory, as a `Vec` does.
unsafe impl Send for PinnedWords {}

impl PinnedWords {
    pub(super) fn new(context: &Arc<Context>, len: usize) -> Result<Self, Failure> {
        let (_entered, mut start) = (context.enter()?, null_mut());
        // SAFETY: the context is current, the size is not 0, and only that much is cleared.
        unsafe {
            api::cuMemAllocHost_v2(&mut start, 8 * len.max(1)).during("pinning host memory")?;
            start.write_bytes(0, 8 * len);
        }
        Ok(Self { context: context.clone(), start: start.cast(), len })
    }

    pub(super) fn words(&mut self) -> &mut [u64] {
        // SAFETY: they are its own, aligned by the driver, and were cleared.
        unsafe { std::slice::from_raw_parts_mut(self.start, self.len) }
    }
}

impl Drop for PinnedWords {
    fn drop(&mut self) {
        // SAFETY: a lane waits for all that it queues, so nothing is using them.
        self.context.free(|| unsafe { api::cuMemFreeHost(self.start.cast()) });
    }
}
