//! A thin safe layer over the driver API.

use std::ffi::{CString, c_void};
use std::mem::MaybeUninit;
use std::ptr::{null, without_provenance};

use cuda::api::*;

/// Calls a function that returns a value through a pointer.
pub fn get<T>(function: impl FnOnce(Out<T>) -> u32) -> Result<T, u32> {
    let mut value = MaybeUninit::uninit();
    match function(Some(&mut value)) {
        // SAFETY: a call that succeeds writes its output.
        0 => Ok(unsafe { value.assume_init() }),
        code => Err(code),
    }
}

pub fn context(device: i32) -> usize {
    assert_eq!(cuInit(0), 0);
    get(|out| cuCtxCreate_v2(out, 0, device)).unwrap()
}

/// A non-blocking stream.
pub fn stream() -> usize {
    get(|out| cuStreamCreate(out, 1)).unwrap()
}

pub fn allocate(bytes: usize) -> u64 {
    get(|out| cuMemAlloc_v2(out, bytes)).unwrap()
}

pub fn upload<T: Copy>(values: &[T]) -> u64 {
    let address = allocate(size_of_val(values));
    // SAFETY: the slice has this many bytes.
    assert_eq!(unsafe { cuMemcpyHtoD_v2(address, values.as_ptr().cast(), size_of_val(values)) }, 0);
    assert_eq!(cuStreamSynchronize(0), 0);
    address
}

/// Downloads numbers.
pub fn download<T: Copy + Default>(address: u64, count: usize) -> Vec<T> {
    let mut values = vec![T::default(); count];
    let bytes = size_of_val(&values[..]);
    // SAFETY: the vector has this many bytes, and any bits make a number.
    assert_eq!(unsafe { cuMemcpyDtoH_v2(values.as_mut_ptr().cast(), address, bytes) }, 0);
    values
}

/// Loads a module, or gives the error code and log.
pub fn load(text: &str) -> Result<usize, (u32, String)> {
    let (text, mut log) = (CString::new(text).unwrap(), [0u8; 500]);
    let mut values = [log.as_mut_ptr().cast(), log.len() as *mut c_void];
    // SAFETY: the text is terminated, and the options describe the log truthfully.
    get(|out| unsafe {
        cuModuleLoadDataEx(out, text.as_ptr().cast(), 2, [5, 6].as_ptr(), values.as_mut_ptr())
    })
    .map_err(|code| (code, String::from_utf8_lossy(&log[..values[1].addr()]).into()))
}

pub fn entry(module: usize, name: &str) -> Result<usize, u32> {
    let name = CString::new(name).unwrap();
    // SAFETY: the name is terminated.
    get(|out| unsafe { cuModuleGetFunction(out, module, name.as_ptr()) })
}

/// Queues a launch, with its arguments as one buffer.
pub fn launch(function: usize, blocks: u32, threads: u32, stream: usize, words: &[u64]) -> u32 {
    let (size, key) = (size_of_val(words), without_provenance);
    let extra = [key(1), words.as_ptr().cast(), key(2), (&raw const size).cast(), null()];
    // SAFETY: `extra` is terminated and describes the buffer truthfully.
    unsafe {
        cuLaunchKernel(function, blocks, 1, 1, threads, 1, 1, 0, stream, null(), extra.as_ptr())
    }
}

/// Wraps instructions in a kernel. They start on line 10.
pub fn module_text(body: &str) -> String {
    format!(
        ".version 6.3
        .target sm_70
        .address_size 64
        .visible .entry test(.param .align 8 .b8 args[8]) {{
        .reg .pred %p<4>; .reg .b32 %r<9>, %t; .reg .b64 %d<9>, %out;
        .reg .f32 %f<4>; .reg .f64 %x<4>;
        .shared .align 8 .b8 tile[256]; .shared .align 4 .b8 loose[16];
        .local .align 8 .b8 own[16];
        ld.param.u64 %out, [args]; mov.u32 %t, %tid.x; mad.wide.u32 %out, %t, 8, %out;
        {body}
        ret;
        }}"
    )
}

pub fn kernel(body: &str) -> usize {
    entry(load(&module_text(body)).unwrap(), "test").unwrap()
}

/// Runs one block in a new context. `%t` is a thread's index and `%out` its eight result bytes.
pub fn run(threads: u32, body: &str) -> Result<Vec<u64>, u32> {
    let context = context(0);
    let out = allocate(8 * threads as usize);
    assert_eq!(launch(kernel(body), 1, threads, 0, &[out]), 0);
    let results = match cuCtxSynchronize() {
        0 => Ok(download(out, threads as usize)),
        code => Err(code),
    };
    assert_eq!(cuCtxDestroy_v2(context), 0);
    results
}
