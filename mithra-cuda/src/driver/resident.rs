//! Memory on a device that outlasts a launch.

use std::sync::Arc;

use cust::memory::DeviceBuffer;

use super::context::Context;
use super::failure::{During, Failure};

/// Words on a device, which any lane of its context can read.
#[derive(Debug)]
pub struct Resident {
    pub(super) context: Arc<Context>,
    /// Absent only while it is dropped.
    buffer: Option<DeviceBuffer<u64>>,
}

impl Resident {
    pub(super) fn new(context: Arc<Context>, words: usize) -> Result<Self, Failure> {
        let entered = context.enter()?;
        // SAFETY: the host never reads it, and a kernel reads only what was uploaded.
        let buffer =
            unsafe { DeviceBuffer::uninitialized(words.max(1)) }.during("allocating on the GPU")?;
        drop(entered);
        Ok(Self { context, buffer: Some(buffer) })
    }

    pub(super) fn buffer(&self) -> &DeviceBuffer<u64> {
        self.buffer.as_ref().expect("it is not being dropped")
    }
}

impl Drop for Resident {
    fn drop(&mut self) {
        self.context.free(self.buffer.take());
    }
}
