//! One thread's stream and buffers. Several lanes on a device overlap its copies with its compute.

use std::ffi::c_void;
use std::ops::Range;
use std::ptr::{null_mut, without_provenance_mut};
use std::sync::Arc;
use std::time::{Duration, Instant};

use cust::stream::StreamFlags;
use cust::sys::CUstream;

use super::context::Context;
use super::failure::Status;
use super::memory::{DeviceWords, PinnedWords};
use super::{Failure, api};

/// Waking a thread takes longer than a short launch does, so a lane polls for this long first.
const POLLING: Duration = Duration::from_micros(500);

/// One launch, on a buffer of words: its inputs, its results, and then its scratch.
#[derive(Debug)]
pub struct Call<'a> {
    /// The PTX, whose kernel is named `job`.
    pub text: &'a str,
    /// The blocks, and the threads in each.
    pub grid: (u32, u32),
    /// The kernel's parameters.
    pub arguments: Vec<u64>,
    /// How many of those, from the first, are offsets in the buffer, to be turned into addresses.
    pub addresses: usize,
    /// One of those that is instead the address of other memory.
    pub resident: Option<(usize, &'a DeviceWords)>,
    /// The words that are copied to the device.
    pub inputs: usize,
    /// The words that are copied back.
    pub results: usize,
    /// How many of those, from the first, start as zeros.
    pub zeroed: usize,
    /// The words that only the kernel sees.
    pub scratch: usize,
}

/// A stream, with a buffer on the device and its pinned twin on the host.
#[derive(Debug)]
pub struct Lane {
    context: Arc<Context>,
    stream: CUstream,
    device: Option<DeviceWords>,
    host: Option<PinnedWords>,
}

// SAFETY: the stream belongs to the context, not to a thread.
unsafe impl Send for Lane {}

impl Lane {
    pub(super) fn new(context: &Arc<Context>) -> Result<Self, Failure> {
        let (_entered, mut stream) = (context.enter()?, null_mut());
        // SAFETY: the context is current.
        unsafe { api::cuStreamCreate(&mut stream, StreamFlags::NON_BLOCKING.bits()) }
            .during("making a stream")?;
        Ok(Self { context: context.clone(), stream, device: None, host: None })
    }

    pub(super) fn is_in(&self, context: &Arc<Context>) -> bool {
        Arc::ptr_eq(&self.context, context)
    }

    /// Whether its kernels can read this memory.
    pub fn can_read(&self, resident: &DeviceWords) -> bool {
        self.is_in(&resident.context)
    }

    /// Memory on its device, with nothing in it yet.
    pub fn reserve(&self, words: usize) -> Result<DeviceWords, Failure> {
        DeviceWords::new(&self.context, words)
    }

    /// Frees its buffer on the device, if that has more than this many words.
    pub(super) fn shrink(&mut self, most: usize) {
        self.device.take_if(|device| device.len > most);
    }

    /// Has `fill` write some words of `resident`, and waits until they are there.
    pub fn upload(
        &mut self,
        resident: &DeviceWords,
        words: Range<usize>,
        fill: impl FnOnce(&mut [u64]),
    ) -> Result<(), Failure> {
        let _entered = self.context.enter()?;
        let staged = staging(&mut self.host, &self.context, words.len())?;
        fill(staged);
        let [to, end] = [words.start, words.end].map(|word| resident.address(word));
        // SAFETY: both ranges are whole, and outlive the copy since it is waited for.
        unsafe {
            api::cuMemcpyHtoDAsync_v2(to, staged.as_ptr().cast(), (end - to) as usize, self.stream)
                .during("copying to the GPU")
                .and(wait(self.stream).during("copying to the GPU"))
        }
    }

    /// Has `fill` write the inputs, runs the kernel, and waits for the results.
    ///
    /// # Safety
    ///
    /// The kernel must touch no memory outside the buffer, which its context would let it do.
    pub unsafe fn run(
        &mut self,
        mut call: Call<'_>,
        fill: impl FnOnce(&mut [u64]),
    ) -> Result<&[u64], Failure> {
        let entered = self.context.enter()?;
        let (entry, _loaded) = entered.kernel(call.text)?;
        let (copied, stream) = (call.inputs + call.results, self.stream);
        // A buffer that is too small goes first, to make room.
        let enough = self.device.take().filter(|device| device.len >= copied + call.scratch);
        let new = || DeviceWords::new(&self.context, copied + call.scratch);
        let device = self.device.insert(enough.map_or_else(new, Ok)?);
        let (inputs, results) =
            staging(&mut self.host, &self.context, copied)?.split_at_mut(call.inputs);
        fill(inputs);
        for offset in &mut call.arguments[..call.addresses] {
            *offset = device.address(*offset as usize);
        }
        if let Some((argument, resident)) = call.resident {
            call.arguments[argument] = resident.address(0);
        }
        // This form of the arguments lets the driver check their size.
        let (mut size, (blocks, threads)) = (size_of_val(&call.arguments[..]), call.grid);
        let [pointer_follows, size_follows] = [1, 2].map(without_provenance_mut::<c_void>);
        let mut extra = [
            pointer_follows,
            call.arguments.as_mut_ptr().cast(),
            size_follows,
            (&raw mut size).cast(),
            null_mut(),
        ];

        let [to, from] = [0, call.inputs].map(|word| device.address(word));
        // SAFETY: the buffers and the module outlive the work, since it is waited for even if a
        // step fails. The caller vouches for the kernel.
        let mut enqueue = || unsafe {
            if !inputs.is_empty() {
                api::cuMemcpyHtoDAsync_v2(to, inputs.as_ptr().cast(), size_of_val(inputs), stream)
                    .during("copying to the GPU")?;
            }
            if call.zeroed > 0 {
                api::cuMemsetD8Async(from, 0, 8 * call.zeroed, stream)
                    .during("clearing the GPU's counters")?;
            }
            let extra = extra.as_mut_ptr();
            api::cuLaunchKernel(entry, blocks, 1, 1, threads, 1, 1, 0, stream, null_mut(), extra)
                .during("launching the kernel")?;
            if !results.is_empty() {
                api::cuMemcpyDtoHAsync_v2(
                    results.as_mut_ptr().cast(),
                    from,
                    size_of_val(results),
                    stream,
                )
                .during("copying from the GPU")?;
            }
            Ok(())
        };
        // SAFETY: the stream is its own, and the context is current.
        enqueue().and(unsafe { wait(stream) }.during("running the kernel"))?;
        Ok(results)
    }
}

/// Waits for all of a stream's work. The stream must live, and its context be current.
unsafe fn wait(stream: CUstream) -> Status {
    let started = Instant::now();
    // SAFETY: the caller vouches for the stream.
    unsafe {
        while started.elapsed() < POLLING && api::cuStreamQuery(stream) == Status::NOT_READY {
            std::hint::spin_loop();
        }
        api::cuStreamSynchronize(stream)
    }
}

/// The first words of a pinned buffer, which is replaced if it has fewer.
fn staging<'a>(
    host: &'a mut Option<PinnedWords>,
    context: &Arc<Context>,
    words: usize,
) -> Result<&'a mut [u64], Failure> {
    let enough = host.take().filter(|host| host.len >= words);
    let host = host.insert(enough.map_or_else(|| PinnedWords::new(context, words), Ok)?);
    Ok(&mut host.words()[..words])
}

impl Drop for Lane {
    fn drop(&mut self) {
        // SAFETY: the stream is its own, and idle.
        self.context.free(|| unsafe { api::cuStreamDestroy_v2(self.stream) });
    }
}
