//! Checking a launch's shape and arguments, and queueing it.

use std::ffi::c_void;

use super::call;
use crate::driver::context::not_owned;
use crate::driver::work::Work;
use crate::driver::{Handle, current};
use crate::machine::Launch;
use crate::ptx::kernel::{Kernel, Space};
use crate::status::{Code, INVALID_HANDLE, INVALID_VALUE, Outcome, require, violation};

// The keys of `extra`.
const END: usize = 0;
const BUFFER_POINTER: usize = 1;
const BUFFER_SIZE: usize = 2;

/// Queues a kernel. Its arguments are copied at once.
///
/// # Safety
/// `arguments` must be null or point to a value for each parameter. `extra` must be null or a
/// terminated list of keys and values, whose buffer is as large as it states.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuLaunchKernel(
    function: Handle,
    grid_x: u32,
    grid_y: u32,
    grid_z: u32,
    block_x: u32,
    block_y: u32,
    block_z: u32,
    dynamic_shared_bytes: u32,
    stream: Handle,
    arguments: *const *const c_void,
    extra: *const *const c_void,
) -> Code {
    call(|| {
        let context = current::context()?;
        let stream = context.stream(stream)?;
        let kernel = context.resources().functions.get(&function).cloned();
        let kernel = kernel.ok_or_else(|| not_owned(INVALID_HANDLE, "function", function))?;
        let (grid, block) = ([grid_x, grid_y, grid_z], [block_x, block_y, block_z]);
        check_shape(&kernel, grid, block)?;
        let shared = kernel.bytes_in(Space::Shared) + dynamic_shared_bytes as usize;
        require!(
            shared <= 48 << 10,
            INVALID_VALUE,
            "{shared} bytes of shared memory is over 48 KB"
        );
        let parameters = match (arguments.is_null(), extra.is_null()) {
            // SAFETY: the caller vouches for `arguments`.
            (false, true) => unsafe { gather(&kernel, arguments)? },
            // SAFETY: the caller vouches for `extra`.
            (true, false) => unsafe { copy_buffer(&kernel, extra)? },
            (true, true) if kernel.bytes_in(Space::Param) == 0 => Vec::new(),
            _ => {
                return Err(violation(INVALID_VALUE, "pass exactly one of kernelParams and extra"));
            }
        };
        context.reserve_stack(kernel.bytes_in(Space::Local))?;
        stream.enqueue(&context, Work::Launch(Launch { kernel, grid, block, parameters }));
        Ok(())
    })
}

fn check_shape(kernel: &Kernel, grid: [u32; 3], block: [u32; 3]) -> Outcome {
    for (name, sizes, limits) in
        [("grid", grid, [i32::MAX as u32, 65_535, 65_535]), ("block", block, [1024, 1024, 64])]
    {
        let fits = sizes.iter().zip(limits).all(|(size, limit)| (1..=limit).contains(size));
        require!(fits, INVALID_VALUE, "the {name} is {sizes:?}; it must be from 1 to {limits:?}");
    }
    let threads = block.iter().product::<u32>() as usize;
    let limit = kernel.max_threads.unwrap_or(1024);
    require!(threads <= limit, INVALID_VALUE, "a block has {threads} threads; .maxntid is {limit}");
    let required = kernel.required_block.unwrap_or(block);
    require!(block == required, INVALID_VALUE, "the block is {block:?}; .reqntid is {required:?}");
    Ok(())
}

/// # Safety
/// `arguments` must hold, for each parameter, null or a pointer to a value of its size.
unsafe fn gather(kernel: &Kernel, arguments: *const *const c_void) -> Outcome<Vec<u8>> {
    let mut block = vec![0; kernel.bytes_in(Space::Param)];
    for (index, parameter) in kernel.variables_in(Space::Param).enumerate() {
        // SAFETY: there is an item for each parameter.
        let value = unsafe { *arguments.add(index) };
        require!(!value.is_null(), INVALID_VALUE, "argument {index} is null");
        // SAFETY: the value has the parameter's size, and the block has room for every parameter.
        unsafe { block[parameter.offset..].as_mut_ptr().copy_from(value.cast(), parameter.bytes) };
    }
    Ok(block)
}

/// # Safety
/// `extra` must be as [`cuLaunchKernel`] describes.
unsafe fn copy_buffer(kernel: &Kernel, extra: *const *const c_void) -> Outcome<Vec<u8>> {
    let (mut buffer, mut size) = (std::ptr::null::<u8>(), None);
    for index in (0..).step_by(2) {
        // SAFETY: the list is terminated, each other key has a value, and a size is a `size_t`.
        unsafe {
            match (*extra.add(index)).addr() {
                END => break,
                BUFFER_POINTER => buffer = (*extra.add(index + 1)).cast(),
                BUFFER_SIZE => size = (*extra.add(index + 1)).cast::<usize>().as_ref().copied(),
                key => return Err(violation(INVALID_VALUE, format!("extra has the key {key}"))),
            }
        }
    }
    let Some(size) = size.filter(|_| !buffer.is_null()) else {
        return Err(violation(INVALID_VALUE, "extra must give a buffer and its size"));
    };
    let needed = kernel.bytes_in(Space::Param);
    require!(
        size == needed,
        INVALID_VALUE,
        "the arguments take {size} bytes; they must take {needed}"
    );
    // SAFETY: the buffer is as large as `extra` states.
    Ok(unsafe { std::slice::from_raw_parts(buffer, size) }.to_vec())
}
