//! Creating, synchronising and destroying streams.

use std::sync::Arc;

use super::{Out, answer, call};
use crate::driver::stream::Stream;
use crate::driver::{Handle, current, new_handle};
use crate::status::{Code, INVALID_HANDLE, INVALID_VALUE, NOT_READY, require};

/// Creates a stream. Flag 1 stops it from synchronising with the null stream.
#[unsafe(no_mangle)]
pub extern "C" fn cuStreamCreate(stream: Out<Handle>, flags: u32) -> Code {
    answer(stream, || {
        let context = current::context()?;
        require!(flags <= 1, INVALID_VALUE, "the stream flags are {flags}; they must be 0 or 1");
        let handle = new_handle();
        context.resources().streams.insert(handle, Arc::new(Stream::new(handle, flags == 0)));
        Ok(handle)
    })
}

/// Creates a stream. Its priority has no effect.
#[unsafe(no_mangle)]
pub extern "C" fn cuStreamCreateWithPriority(stream: Out<Handle>, flags: u32, _: i32) -> Code {
    cuStreamCreate(stream, flags)
}

/// Finishes a stream's work and destroys it.
#[unsafe(no_mangle)]
pub extern "C" fn cuStreamDestroy_v2(handle: Handle) -> Code {
    call(|| {
        let context = current::context()?;
        let stream = context.stream(handle)?;
        require!(stream.handle != 0, INVALID_HANDLE, "the null stream cannot be destroyed");
        stream.synchronise(&context)?;
        context.resources().streams.remove(&handle);
        Ok(())
    })
}

/// Runs a stream's queued work.
#[unsafe(no_mangle)]
pub extern "C" fn cuStreamSynchronize(handle: Handle) -> Code {
    call(|| {
        let context = current::context()?;
        context.stream(handle)?.synchronise(&context)
    })
}

/// Says that a stream with queued work is not ready, since only waiting runs it.
#[unsafe(no_mangle)]
pub extern "C" fn cuStreamQuery(handle: Handle) -> Code {
    call(|| if current::context()?.stream(handle)?.is_idle() { Ok(()) } else { Err(NOT_READY) })
}
