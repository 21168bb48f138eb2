//! One thread's stream and buffers. Several lanes on a device overlap its copies with its compute.

use std::ffi::c_void;
use std::ops::Range;
use std::ptr::{null_mut, without_provenance_mut};
use std::sync::Arc;

use cust::memory::{AsyncCopyDestination, DeviceBuffer, LockedBuffer};
use cust::stream::{Stream, StreamFlags};
use cust::sys;

use super::Resident;
use super::context::Context;
use super::failure::{During, Failure};

/// One launch, on a buffer of words: first its inputs, then its results.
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
    pub resident: Option<(usize, &'a Resident)>,
    /// The words that are copied to the device.
    pub inputs: usize,
    /// The words that are copied back.
    pub results: usize,
    /// How many of those, from the first, start as zeros.
    pub zeroed: usize,
}

/// A stream, with a buffer on the device and its pinned twin on the host.
#[derive(Debug)]
pub struct Lane {
    context: Arc<Context>,
    /// Absent only while it is dropped.
    stream: Option<Stream>,
    buffers: Option<Buffers>,
}

type Buffers = (DeviceBuffer<u64>, LockedBuffer<u64>);

impl Lane {
    pub(super) fn new(context: Arc<Context>) -> Result<Self, Failure> {
        let stream = {
            let _entered = context.enter()?;
            Stream::new(StreamFlags::DEFAULT, None).during("making a stream")?
        };
        Ok(Self { context, stream: Some(stream), buffers: None })
    }

    pub(super) fn is_in(&self, context: &Arc<Context>) -> bool {
        Arc::ptr_eq(&self.context, context)
    }

    /// Whether its kernels can read this memory.
    pub fn can_read(&self, resident: &Resident) -> bool {
        self.is_in(&resident.context)
    }

    /// Memory on its device, with nothing in it yet.
    pub fn reserve(&self, words: usize) -> Result<Resident, Failure> {
        Resident::new(self.context.clone(), words)
    }

    /// Has `fill` write some words of `resident`, and waits until they are there.
    pub fn upload(
        &mut self,
        resident: &Resident,
        words: Range<usize>,
        fill: impl FnOnce(&mut [u64]),
    ) -> Result<(), Failure> {
        let _entered = self.context.enter()?;
        let staged = &mut with_room(&mut self.buffers, words.len())?.1[..words.len()];
        let stream = self.stream.as_ref().expect("it is not being dropped");
        fill(staged);
        // SAFETY: both buffers outlive the copy, since the stream is synchronised even if it fails.
        let queued = unsafe { resident.buffer().index(words).async_copy_from(&*staged, stream) };
        queued.and(stream.synchronize()).during("copying to the GPU")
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
        let module = entered.module(call.text)?;
        let words = (call.inputs + call.results).max(1);
        let (device, host) = with_room(&mut self.buffers, words)?;
        let stream = self.stream.as_ref().expect("it is not being dropped");
        let (inputs, results) = host[..call.inputs + call.results].split_at_mut(call.inputs);
        fill(inputs);
        for offset in &mut call.arguments[..call.addresses] {
            *offset = device.as_device_ptr().as_raw() + 8 * *offset;
        }
        if let Some((argument, resident)) = call.resident {
            call.arguments[argument] = resident.buffer().as_device_ptr().as_raw();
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

        let results_from = |len: usize| device.index(call.inputs..call.inputs + len);
        // SAFETY: the buffers and the module outlive the work, since the stream is synchronised
        // below even if a step fails. The caller vouches for the kernel.
        let mut enqueue = || unsafe {
            if !inputs.is_empty() {
                device
                    .index(..call.inputs)
                    .async_copy_from(inputs, stream)
                    .during("copying to the GPU")?;
            }
            if call.zeroed > 0 {
                results_from(call.zeroed)
                    .set_8_async(0, stream)
                    .during("clearing the GPU's counters")?;
            }
            sys::cuLaunchKernel(
                module.entry,
                blocks,
                1,
                1,
                threads,
                1,
                1,
                0,
                stream.as_inner(),
                null_mut(),
                extra.as_mut_ptr(),
            )
            .during("launching the kernel")?;
            if !results.is_empty() {
                results_from(call.results)
                    .async_copy_to(results, stream)
                    .during("copying from the GPU")?;
            }
            Ok(())
        };
        enqueue().and(stream.synchronize().during("running the kernel"))?;
        Ok(results)
    }
}

/// The buffers, replaced if they have fewer words.
fn with_room(buffers: &mut Option<Buffers>, words: usize) -> Result<&mut Buffers, Failure> {
    if let Some(enough) = buffers.take().filter(|(device, _)| device.len() >= words) {
        return Ok(buffers.insert(enough));
    }
    // SAFETY: the host reads only what a launch has written and copied back.
    let device = unsafe { DeviceBuffer::uninitialized(words) }.during("allocating on the GPU")?;
    Ok(buffers.insert((device, LockedBuffer::new(&0, words).during("pinning host memory")?)))
}

impl Drop for Lane {
    fn drop(&mut self) {
        self.context.free((self.buffers.take(), self.stream.take()));
    }
}
