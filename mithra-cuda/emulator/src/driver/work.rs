//! The things that can be queued on a stream.

use std::sync::Arc;

use super::Handle;
use super::context::Context;
use super::device::PendingCopy;
use super::pinned::Pinned;
use crate::machine::Launch;
use crate::machine::global::Allocation;
use crate::status::Outcome;

pub enum Work {
    Launch(Launch),
    Upload(Transfer),
    Download(Transfer),
    Fill { device: (Arc<Allocation>, usize), bytes: usize, pattern: u64 },
}

/// Two ranges of `bytes` bytes, each an allocation and an offset that keeps the range inside it.
pub struct Transfer {
    pub device: (Arc<Allocation>, usize),
    pub host: (Arc<Pinned>, usize),
    pub bytes: usize,
    pub _pending: PendingCopy,
}

impl Work {
    pub fn perform(&self, context: &Context, stream: Handle) -> Outcome {
        match self {
            Self::Launch(launch) => {
                let memory = context.resources().memory.clone();
                context.device.launch(launch, &memory, stream)?;
            }
            Self::Upload(Transfer { device, host, bytes, .. }) => {
                // SAFETY: the range is inside the allocation, and the API forbids the caller to
                // write to it while a copy is in flight.
                let host =
                    unsafe { std::slice::from_raw_parts(host.0.start().add(host.1), *bytes) };
                device.0.copy_in(device.1, host);
                context.device.record(format_args!("upload bytes={bytes} stream={stream}"));
            }
            Self::Download(Transfer { device, host, bytes, .. }) => {
                let start = host.0.start().wrapping_add(host.1);
                // SAFETY: the range is inside the allocation, and the API forbids the caller to
                // use it while a copy is in flight.
                let host = unsafe { std::slice::from_raw_parts_mut(start, *bytes) };
                device.0.copy_out(device.1, host);
                context.device.record(format_args!("download bytes={bytes} stream={stream}"));
            }
            Self::Fill { device, bytes, pattern } => device.0.fill(device.1, *bytes, *pattern),
        }
        Ok(())
    }
}
