//! Initialisation, error texts and device queries.

use std::ffi::{CStr, c_char};

use super::{Out, answer, call, write_text};
use crate::driver::device;
use crate::status::{Code, INVALID_VALUE, describe, require, violation};

/// Reads the settings and creates the devices.
#[unsafe(no_mangle)]
pub extern "C" fn cuInit(flags: u32) -> Code {
    call(|| {
        require!(flags == 0, INVALID_VALUE, "cuInit's flags are {flags}; they must be 0");
        device::initialise()
    })
}

/// Reports CUDA 13.0, whose PTX version is the newest accepted.
#[unsafe(no_mangle)]
pub extern "C" fn cuDriverGetVersion(version: Out<i32>) -> Code {
    answer(version, || Ok(13_000))
}

/// Gives an error's name, or null for an unknown code.
#[unsafe(no_mangle)]
pub extern "C" fn cuGetErrorName(code: Code, name: Out<*const c_char>) -> Code {
    error_text(describe(code).map(|texts| texts.0), name)
}

/// Gives an error's meaning, or null for an unknown code.
#[unsafe(no_mangle)]
pub extern "C" fn cuGetErrorString(code: Code, meaning: Out<*const c_char>) -> Code {
    error_text(describe(code).map(|texts| texts.1), meaning)
}

fn error_text(text: Option<&'static CStr>, out: Out<*const c_char>) -> Code {
    let code = answer(out, || Ok(text.map_or(std::ptr::null(), CStr::as_ptr)));
    if text.is_some() { code } else { INVALID_VALUE }
}

/// Counts the devices, lost ones included.
#[unsafe(no_mangle)]
pub extern "C" fn cuDeviceGetCount(count: Out<i32>) -> Code {
    answer(count, || Ok(device::all()?.len() as i32))
}

/// Gives a device's handle, which is its ordinal.
#[unsafe(no_mangle)]
pub extern "C" fn cuDeviceGet(handle: Out<i32>, ordinal: i32) -> Code {
    answer(handle, || device::find(ordinal).map(|_| ordinal))
}

/// Gives a device's name.
///
/// # Safety
/// `name` must have room for `capacity` bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuDeviceGetName(name: *mut c_char, capacity: i32, ordinal: i32) -> Code {
    call(|| {
        device::find(ordinal)?;
        require!(!name.is_null() && capacity > 0, INVALID_VALUE, "there is no room for the name");
        // SAFETY: the caller vouches for the buffer.
        unsafe { write_text("mithra emulator", name.cast(), capacity as usize) };
        Ok(())
    })
}

/// Describes a small device of compute capability 7.5.
#[unsafe(no_mangle)]
pub extern "C" fn cuDeviceGetAttribute(value: Out<i32>, attribute: u32, ordinal: i32) -> Code {
    answer(value, || {
        let has_watchdog = device::find(ordinal)?.settings.work_limit.is_some();
        Ok(match attribute {
            1..=3 => 1024,             // MAX_THREADS_PER_BLOCK, MAX_BLOCK_DIM_X and _Y
            4 => 64,                   // MAX_BLOCK_DIM_Z
            5 => i32::MAX,             // MAX_GRID_DIM_X
            6 | 7 => 65_535,           // MAX_GRID_DIM_Y and _Z
            8 => 48 << 10,             // MAX_SHARED_MEMORY_PER_BLOCK
            9 => 64 << 10,             // TOTAL_CONSTANT_MEMORY
            10 => 32,                  // WARP_SIZE
            12 | 82 => 64 << 10,       // MAX_REGISTERS_PER_BLOCK and _MULTIPROCESSOR
            13 => 1_000_000,           // CLOCK_RATE
            16 => 2,                   // MULTIPROCESSOR_COUNT
            17 => has_watchdog.into(), // KERNEL_EXEC_TIMEOUT
            18 | 20 => 0,              // INTEGRATED, COMPUTE_MODE
            15 | 31 | 41 => 1,         // GPU_OVERLAP, CONCURRENT_KERNELS, UNIFIED_ADDRESSING
            39 => 1024,                // MAX_THREADS_PER_MULTIPROCESSOR
            40 => 2,                   // ASYNC_ENGINE_COUNT
            75 => 7,                   // COMPUTE_CAPABILITY_MAJOR
            76 => 5,                   // COMPUTE_CAPABILITY_MINOR
            81 => 64 << 10,            // MAX_SHARED_MEMORY_PER_MULTIPROCESSOR
            _ => {
                return Err(violation(INVALID_VALUE, format!("unsupported attribute {attribute}")));
            }
        })
    })
}

/// Gives the size of a device's memory.
#[unsafe(no_mangle)]
pub extern "C" fn cuDeviceTotalMem_v2(bytes: Out<usize>, ordinal: i32) -> Code {
    answer(bytes, || Ok(device::find(ordinal)?.settings.memory))
}
