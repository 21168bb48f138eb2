//! Allocating and freeing device memory and pinned host memory.

use std::ffi::c_void;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use super::{Out, answer, call};
use crate::driver::context::not_owned;
use crate::driver::current;
use crate::driver::pinned::Pinned;
use crate::driver::stream::synchronise_all;
use crate::machine::global::Allocation;
use crate::status::{Code, INVALID_VALUE, require};

/// Allocates uninitialised device memory.
#[unsafe(no_mangle)]
pub extern "C" fn cuMemAlloc_v2(address: Out<u64>, bytes: usize) -> Code {
    answer(address, || {
        let context = current::context()?;
        let device = context.device;
        require!(bytes > 0, INVALID_VALUE, "an allocation must not be empty");
        device.reserve(&device.memory_used, device.settings.memory, bytes)?;
        let allocation = Arc::new(Allocation::new(bytes));
        let address = allocation.address;
        Arc::make_mut(&mut context.resources().memory).0.insert(address, allocation);
        device.record(format_args!("alloc bytes={bytes}"));
        Ok(address)
    })
}

/// Synchronises the context, as hardware does, and frees device memory.
#[unsafe(no_mangle)]
pub extern "C" fn cuMemFree_v2(address: u64) -> Code {
    call(|| {
        let context = current::context()?;
        synchronise_all(&context)?;
        let freed = Arc::make_mut(&mut context.resources().memory).0.remove(&address);
        let freed =
            freed.ok_or_else(|| not_owned(INVALID_VALUE, "allocation", address as usize))?;
        context.device.memory_used.fetch_sub(freed.bytes, SeqCst);
        Ok(())
    })
}

/// Allocates host memory that asynchronous copies may use.
#[unsafe(no_mangle)]
pub extern "C" fn cuMemAllocHost_v2(pointer: Out<*mut c_void>, bytes: usize) -> Code {
    answer(pointer, || {
        let context = current::context()?;
        let device = context.device;
        require!(bytes > 0, INVALID_VALUE, "an allocation must not be empty");
        device.reserve(&device.pinned_used, device.settings.pinned_memory, bytes)?;
        let pinned = Pinned::new(bytes).expect("the host must have the memory that is configured");
        let start = pinned.start();
        context.resources().pinned.insert(start.addr(), Arc::new(pinned));
        Ok(start.cast())
    })
}

/// Synchronises the context, as hardware does, and frees pinned memory.
#[unsafe(no_mangle)]
pub extern "C" fn cuMemFreeHost(pointer: *mut c_void) -> Code {
    call(|| {
        let context = current::context()?;
        synchronise_all(&context)?;
        let freed = context.resources().pinned.remove(&pointer.addr());
        let freed =
            freed.ok_or_else(|| not_owned(INVALID_VALUE, "pinned memory", pointer.addr()))?;
        context.device.pinned_used.fetch_sub(freed.bytes(), SeqCst);
        Ok(())
    })
}
