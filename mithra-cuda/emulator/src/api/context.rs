//! Creating contexts and making them current.

use std::sync::Arc;

use super::{Out, answer, call};
use crate::driver::context::Context;
use crate::driver::current::{self, CONTEXTS, with_stack};
use crate::driver::stream::synchronise_all;
use crate::driver::{Handle, device, new_handle};
use crate::status::{Code, INVALID_CONTEXT, INVALID_VALUE, require, violation};

/// Creates a context and pushes it on the calling thread's stack.
#[unsafe(no_mangle)]
pub extern "C" fn cuCtxCreate_v2(context: Out<Handle>, flags: u32, ordinal: i32) -> Code {
    answer(context, || {
        let device = device::find(ordinal)?;
        let valid = flags < 0x20 && (flags & 7).count_ones() <= 1;
        require!(valid, INVALID_VALUE, "the context flags {flags:#x} are invalid");
        device.check()?;
        let handle = new_handle();
        CONTEXTS.write().unwrap().insert(handle, Arc::new(Context::new(device)));
        with_stack(|stack| stack.push(handle));
        device.record(format_args!("context"));
        Ok(handle)
    })
}

/// Frees a context and all that it owns, even after a sticky error.
#[unsafe(no_mangle)]
pub extern "C" fn cuCtxDestroy_v2(handle: Handle) -> Code {
    call(|| {
        let context = current::find(handle)?;
        CONTEXTS.write().unwrap().remove(&handle);
        // Queued work still runs, so that its violations are reported.
        let _ = synchronise_all(&context);
        context.release();
        with_stack(|stack| stack.pop_if(|top| *top == handle));
        Ok(())
    })
}

/// Replaces the top of the calling thread's stack. Null pops it.
#[unsafe(no_mangle)]
pub extern "C" fn cuCtxSetCurrent(handle: Handle) -> Code {
    call(|| {
        device::all()?;
        let replacement = (handle != 0).then(|| current::find(handle)).transpose()?;
        with_stack(|stack| {
            stack.pop();
            stack.extend(replacement.map(|_| handle));
        });
        Ok(())
    })
}

/// Gives the calling thread's context, or null.
#[unsafe(no_mangle)]
pub extern "C" fn cuCtxGetCurrent(context: Out<Handle>) -> Code {
    answer(context, || device::all().map(|_| with_stack(|stack| *stack.last().unwrap_or(&0))))
}

/// Pushes a context on the calling thread's stack.
#[unsafe(no_mangle)]
pub extern "C" fn cuCtxPushCurrent_v2(handle: Handle) -> Code {
    call(|| current::find(handle).map(|_| with_stack(|stack| stack.push(handle))))
}

/// Pops the calling thread's context. `popped` may be null.
#[unsafe(no_mangle)]
pub extern "C" fn cuCtxPopCurrent_v2(popped: Out<Handle>) -> Code {
    call(|| {
        let empty = || violation(INVALID_CONTEXT, "this thread has no current context to pop");
        let handle = with_stack(Vec::pop).ok_or_else(empty)?;
        if let Some(popped) = popped {
            popped.write(handle);
        }
        Ok(())
    })
}

/// Runs the work queued on every stream of the current context.
#[unsafe(no_mangle)]
pub extern "C" fn cuCtxSynchronize() -> Code {
    call(|| synchronise_all(&*current::context()?))
}
