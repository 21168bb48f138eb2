//! Copies between host and device, and fills.

use std::ffi::c_void;
use std::sync::Arc;

use super::call;
use crate::driver::context::Context;
use crate::driver::pinned::Pinned;
use crate::driver::work::{Transfer, Work};
use crate::driver::{Handle, current};
use crate::status::{Code, INVALID_VALUE, Outcome, require, violation};

/// Copies to the device on the null stream.
///
/// From pageable memory the API promises only that the data is staged when this returns. So a
/// non-blocking stream does not see it until the null stream or the context is synchronised.
///
/// # Safety
/// `source` must be readable for `bytes` bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuMemcpyHtoD_v2(target: u64, source: *const c_void, bytes: usize) -> Code {
    unless_empty(bytes, |context| {
        require!(!source.is_null(), INVALID_VALUE, "the host pointer is null");
        let device = context.device_range(target, bytes)?;
        context.null_stream.synchronise(context)?;
        let staged = Pinned::new(bytes).expect("the host must have room to stage a copy");
        // SAFETY: the caller vouches for the source, and the new buffer is as long.
        unsafe { staged.start().copy_from(source.cast(), bytes) };
        let (host, _pending) = ((Arc::new(staged), 0), context.device.announce_copy(0));
        context
            .null_stream
            .enqueue(context, Work::Upload(Transfer { device, host, bytes, _pending }));
        match context.pinned_range(source.addr(), bytes) {
            Some(_) => context.null_stream.synchronise(context),
            None => Ok(()),
        }
    })
}

/// Waits for the null stream, but not for non-blocking ones, and copies from the device.
///
/// # Safety
/// `target` must be writable for `bytes` bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuMemcpyDtoH_v2(target: *mut c_void, source: u64, bytes: usize) -> Code {
    unless_empty(bytes, |context| {
        require!(!target.is_null(), INVALID_VALUE, "the host pointer is null");
        let (allocation, offset) = context.device_range(source, bytes)?;
        context.null_stream.synchronise(context)?;
        let mut staged = vec![0; bytes];
        allocation.copy_out(offset, &mut staged);
        // SAFETY: the caller vouches for the target, and the staged copy is as long.
        unsafe { target.cast::<u8>().copy_from(staged.as_ptr(), bytes) };
        context.device.record(format_args!("download bytes={bytes} stream=0"));
        Ok(())
    })
}

/// Queues a copy from pinned memory, which is read only when the copy runs.
///
/// # Safety
/// Nothing may write to the source while the stream is being synchronised.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuMemcpyHtoDAsync_v2(
    target: u64,
    source: *const c_void,
    bytes: usize,
    stream: Handle,
) -> Code {
    queue_copy(Work::Upload, target, source.addr(), bytes, stream)
}

/// Queues a copy to pinned memory.
///
/// # Safety
/// Nothing may use the target while the stream is being synchronised.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuMemcpyDtoHAsync_v2(
    target: *mut c_void,
    source: u64,
    bytes: usize,
    stream: Handle,
) -> Code {
    queue_copy(Work::Download, source, target.addr(), bytes, stream)
}

/// Queues a fill with a byte.
#[unsafe(no_mangle)]
pub extern "C" fn cuMemsetD8Async(target: u64, value: u8, count: usize, stream: Handle) -> Code {
    queue_fill(target, count, 1, u64::from_le_bytes([value; 8]), stream)
}

/// Queues a fill with a 32-bit word.
#[unsafe(no_mangle)]
pub extern "C" fn cuMemsetD32Async(target: u64, value: u32, count: usize, stream: Handle) -> Code {
    queue_fill(target, count, 4, u64::from(value) << 32 | u64::from(value), stream)
}

fn unless_empty(count: usize, body: impl FnOnce(&Context) -> Outcome) -> Code {
    call(|| current::context().and_then(|context| if count > 0 { body(&context) } else { Ok(()) }))
}

fn queue_copy(
    direction: fn(Transfer) -> Work,
    device: u64,
    host: usize,
    bytes: usize,
    stream: Handle,
) -> Code {
    unless_empty(bytes, |context| {
        let stream = context.stream(stream)?;
        let device = context.device_range(device, bytes)?;
        let host = context.pinned_range(host, bytes).ok_or_else(|| {
            let range = format!("an asynchronous copy's {bytes} host bytes at {host:#x}");
            violation(INVALID_VALUE, format!("{range} are not pinned in the current context"))
        })?;
        let _pending = context.device.announce_copy(stream.handle);
        stream.enqueue(context, direction(Transfer { device, host, bytes, _pending }));
        Ok(())
    })
}

fn queue_fill(target: u64, count: usize, size: usize, pattern: u64, stream: Handle) -> Code {
    unless_empty(count, |context| {
        let aligned = target.is_multiple_of(size as u64);
        require!(
            aligned,
            INVALID_VALUE,
            "a fill of {size}-byte words at {target:#x} is misaligned"
        );
        let bytes = count.saturating_mul(size);
        let device = context.device_range(target, bytes)?;
        context.stream(stream)?.enqueue(context, Work::Fill { device, bytes, pattern });
        Ok(())
    })
}
