//! The driver's functions, as cust declares them, from a `libcuda.so.1` that is loaded on first use.
//!
//! cust's own wrappers call them by their global names. Linking those would stop a program from
//! starting without a driver, and defining them would take them from any other user of cust.

use std::ffi::{c_char, c_int, c_uint, c_void};
use std::sync::LazyLock;

use cust::sys::{
    self, CUcontext, CUdevice, CUdevice_attribute, CUdeviceptr, CUfunction, CUjit_option, CUmodule,
    CUstream,
};
use libloading::Library;

use super::Failure;
use super::failure::Status;

pub(crate) fn library() -> Result<&'static Library, Failure> {
    static LIBRARY: LazyLock<Result<Library, String>> = LazyLock::new(|| {
        // SAFETY: loading runs the driver's initialisers, as linking against it would.
        unsafe { Library::new("libcuda.so.1") }.map_err(|error| {
            std::error::Error::source(&error).map_or(error.to_string(), ToString::to_string)
        })
    });
    LIBRARY.as_ref().map_err(|cause| Failure::NoDriver(cause.clone()))
}

macro_rules! functions {
    ($($name:ident($($argument:ident: $type:ty),*);)*) => {$(
        #[allow(non_snake_case, clippy::too_many_arguments, reason = "it is the driver's")]
        pub(super) unsafe fn $name($($argument: $type),*) -> Status {
            const _: unsafe extern "C" fn($($type),*) -> sys::CUresult = sys::$name;
            // A newer driver has codes that cust's enum lacks, so they are kept as numbers.
            type Function = unsafe extern "C" fn($($type),*) -> Status;
            static FUNCTION: LazyLock<Option<Function>> = LazyLock::new(|| {
                // SAFETY: the signature is checked above, and the library is never unloaded.
                unsafe { library().ok()?.get::<Function>(stringify!($name)).ok().map(|symbol| *symbol) }
            });
            // SAFETY: the caller keeps the contract of the driver's function of this name.
            FUNCTION.map_or(Status::NOT_FOUND, |function| unsafe { function($($argument),*) })
        }
    )*};
}

functions! {
    cuInit(flags: c_uint);
    cuDeviceGetCount(count: *mut c_int);
    cuDeviceGet(device: *mut CUdevice, ordinal: c_int);
    cuDeviceGetName(name: *mut c_char, len: c_int, device: CUdevice);
    cuDeviceGetAttribute(value: *mut c_int, attribute: CUdevice_attribute, device: CUdevice);
    cuCtxCreate_v2(context: *mut CUcontext, flags: c_uint, device: CUdevice);
    cuCtxDestroy_v2(context: CUcontext);
    cuCtxPushCurrent_v2(context: CUcontext);
    cuCtxPopCurrent_v2(context: *mut CUcontext);
    cuModuleLoadDataEx(
        module: *mut CUmodule, image: *const c_void, count: c_uint, options: *mut CUjit_option,
        values: *mut *mut c_void
    );
    cuModuleGetFunction(function: *mut CUfunction, module: CUmodule, name: *const c_char);
    cuModuleUnload(module: CUmodule);
    cuMemAlloc_v2(address: *mut CUdeviceptr, bytes: usize);
    cuMemFree_v2(address: CUdeviceptr);
    cuMemAllocHost_v2(address: *mut *mut c_void, bytes: usize);
    cuMemFreeHost(address: *mut c_void);
    cuMemcpyHtoDAsync_v2(to: CUdeviceptr, from: *const c_void, bytes: usize, stream: CUstream);
    cuMemcpyDtoHAsync_v2(to: *mut c_void, from: CUdeviceptr, bytes: usize, stream: CUstream);
    cuMemsetD8Async(address: CUdeviceptr, value: u8, bytes: usize, stream: CUstream);
    cuStreamCreate(stream: *mut CUstream, flags: c_uint);
    cuStreamDestroy_v2(stream: CUstream);
    cuStreamQuery(stream: CUstream);
    cuStreamSynchronize(stream: CUstream);
    cuLaunchKernel(
        function: CUfunction, grid_x: c_uint, grid_y: c_uint, grid_z: c_uint, block_x: c_uint,
        block_y: c_uint, block_z: c_uint, shared: c_uint, stream: CUstream,
        parameters: *mut *mut c_void, extra: *mut *mut c_void
    );
}
