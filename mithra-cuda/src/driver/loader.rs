//! The driver calls that cust links against. Each forwards to `libcuda.so.1`, which is loaded on
//! first use, so a program starts without it.

use std::cell::Cell;
use std::ffi::{c_char, c_int, c_uint, c_void};
use std::sync::LazyLock;

use cust::sys::CUresult;
use libloading::Library;

use super::Failure;

const NOT_FOUND: u32 = 500;

thread_local! {
    static LAST_CODE: Cell<u32> = const { Cell::new(0) };
}

/// The driver's own code for this thread's last call that failed. cust sees only that it failed,
/// since a code missing from its enum would be undefined behaviour.
pub(super) fn last_code() -> u32 {
    LAST_CODE.get()
}

pub(crate) fn library() -> Result<&'static Library, Failure> {
    static LIBRARY: LazyLock<Result<Library, String>> = LazyLock::new(|| {
        // SAFETY: loading runs the driver's initialisers, as linking against it would.
        unsafe { Library::new("libcuda.so.1") }.map_err(|error| {
            std::error::Error::source(&error).map_or(error.to_string(), ToString::to_string)
        })
    });
    LIBRARY.as_ref().map_err(|cause| Failure::NoDriver(cause.clone()))
}

/// Any pointer or handle.
type Pointer = *mut c_void;

macro_rules! forward {
    ($($name:ident($($argument:ident: $type:ty),*);)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($argument: $type),*) -> CUresult {
            type Function = unsafe extern "C" fn($($type),*) -> u32;
            static FUNCTION: LazyLock<Option<Function>> = LazyLock::new(|| {
                // SAFETY: the signature is that of `cuda.h`, and the library is never unloaded.
                unsafe { library().ok()?.get::<Function>(stringify!($name)).ok().map(|symbol| *symbol) }
            });
            // SAFETY: the caller keeps the contract of the driver's function of this name.
            match FUNCTION.map_or(NOT_FOUND, |function| unsafe { function($($argument),*) }) {
                0 => CUresult::CUDA_SUCCESS,
                code => {
                    LAST_CODE.set(code);
                    CUresult::CUDA_ERROR_UNKNOWN
                }
            }
        }
    )*};
}

forward! {
    cuInit(flags: c_uint);
    cuDeviceGetCount(count: *mut c_int);
    cuDeviceGet(device: *mut c_int, ordinal: c_int);
    cuDeviceGetName(name: *mut c_char, len: c_int, device: c_int);
    cuDeviceGetAttribute(value: *mut c_int, attribute: c_uint, device: c_int);
    cuCtxCreate_v2(context: Pointer, flags: c_uint, device: c_int);
    cuCtxDestroy_v2(context: Pointer);
    cuCtxPushCurrent_v2(context: Pointer);
    cuCtxPopCurrent_v2(context: Pointer);
    cuModuleLoadDataEx(module: Pointer, image: Pointer, count: c_uint, options: Pointer, values: Pointer);
    cuModuleGetFunction(function: Pointer, module: Pointer, name: *const c_char);
    cuModuleUnload(module: Pointer);
    cuMemAlloc_v2(address: *mut u64, bytes: usize);
    cuMemFree_v2(address: u64);
    cuMemAllocHost_v2(address: Pointer, bytes: usize);
    cuMemFreeHost(address: Pointer);
    cuMemcpyHtoDAsync_v2(to: u64, from: Pointer, bytes: usize, stream: Pointer);
    cuMemcpyDtoHAsync_v2(to: Pointer, from: u64, bytes: usize, stream: Pointer);
    cuMemsetD8Async(address: u64, value: u8, bytes: usize, stream: Pointer);
    cuStreamCreateWithPriority(stream: Pointer, flags: c_uint, priority: c_int);
    cuStreamDestroy_v2(stream: Pointer);
    cuStreamSynchronize(stream: Pointer);
    cuLaunchKernel(
        function: Pointer, grid_x: c_uint, grid_y: c_uint, grid_z: c_uint, block_x: c_uint, block_y: c_uint,
        block_z: c_uint, shared: c_uint, stream: Pointer, parameters: Pointer, extra: Pointer
    );
}
