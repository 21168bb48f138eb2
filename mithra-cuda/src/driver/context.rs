//! A device's context, and the modules that have been compiled in it.

use std::collections::HashMap;
use std::ffi::{CStr, CString, c_void};
use std::marker::PhantomData;
use std::ptr::null_mut;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use cust::context::ContextFlags;
use cust::sys::{self, CUjit_option};

use super::api;
use super::failure::{Failure, Status};
use crate::ptx::ENTRY;

/// At this many, the modules that are not running are unloaded.
const MOST_MODULES: usize = 512;

/// A context of our own, so that other libraries' settings on the device's primary one are left
/// alone. Destroying it frees its modules.
#[derive(Debug)]
pub(super) struct Context {
    handle: sys::CUcontext,
    /// By their PTX.
    modules: Mutex<HashMap<String, Compiled>>,
}

/// A module, once it is compiled. Only those who want this one wait for that.
pub(super) type Compiled = Arc<OnceLock<Result<Module, Failure>>>;

// SAFETY: the driver lets any threads use a context at once, if each makes it current.
unsafe impl Send for Context {}
// SAFETY: as above.
unsafe impl Sync for Context {}

#[derive(Debug)]
pub(super) struct Module {
    handle: sys::CUmodule,
    entry: sys::CUfunction,
}

// SAFETY: these handles belong to the context, not to a thread.
unsafe impl Send for Module {}
// SAFETY: as above.
unsafe impl Sync for Module {}

/// While this lives the context is current. Then the thread gets back the one that it had.
pub(super) struct Entered<'a>(&'a Context, PhantomData<*const ()>);

impl Drop for Entered<'_> {
    fn drop(&mut self) {
        // SAFETY: this thread pushed the context.
        let _ = unsafe { api::cuCtxPopCurrent_v2(&mut null_mut()) };
    }
}

impl Context {
    pub(super) fn new(device: sys::CUdevice) -> Result<Self, Failure> {
        // A thread that waits for the device sleeps, and leaves its core to the CPU's share.
        let (flags, mut handle) = (ContextFlags::SCHED_BLOCKING_SYNC.bits(), null_mut());
        // SAFETY: the device is one that the driver gave.
        unsafe { api::cuCtxCreate_v2(&mut handle, flags, device) }.during("opening the GPU")?;
        let context = Self { handle, modules: Mutex::default() };
        // Creating it made it current.
        drop(Entered(&context, PhantomData));
        Ok(context)
    }

    pub(super) fn enter(&self) -> Result<Entered<'_>, Failure> {
        // SAFETY: the context lives.
        unsafe { api::cuCtxPushCurrent_v2(self.handle) }.during("selecting the GPU")?;
        Ok(Entered(self, PhantomData))
    }

    /// Frees something of this context's. If that fails, it goes with the context.
    pub(super) fn free(&self, call: impl FnOnce() -> Status) {
        let _ = self.enter().map(|_entered| call());
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: all that belongs to it holds it, so nothing is left to use it.
        let _ = unsafe { api::cuCtxDestroy_v2(self.handle) };
    }
}

impl Entered<'_> {
    /// The kernel with this text, which is compiled only once, and what keeps it loaded.
    pub(super) fn kernel(&self, text: &str) -> Result<(sys::CUfunction, Compiled), Failure> {
        let modules = || self.0.modules.lock().unwrap_or_else(PoisonError::into_inner);
        let place = place_of(&mut modules(), text)?;
        match place.get_or_init(|| compile(text)) {
            Ok(module) => Ok((module.entry, place.clone())),
            Err(failure) => {
                // There may be memory for it next time.
                modules().remove(text);
                Err(failure.clone())
            }
        }
    }
}

fn place_of(modules: &mut HashMap<String, Compiled>, text: &str) -> Result<Compiled, Failure> {
    if let Some(place) = modules.get(text) {
        return Ok(place.clone());
    }
    if modules.len() >= MOST_MODULES {
        for (_, unused) in modules.extract_if(|_, place| Arc::strong_count(place) == 1) {
            if let Some(Ok(module)) = unused.get() {
                // SAFETY: a launch holds its module until it has finished, so none uses this one.
                unsafe { api::cuModuleUnload(module.handle) }.during("unloading a kernel")?;
            }
        }
    }
    Ok(modules.entry(text.to_owned()).or_default().clone())
}

fn compile(text: &str) -> Result<Module, Failure> {
    let [text, name] = [text, ENTRY].map(|text| CString::new(text).unwrap_or_default());
    let mut log = vec![0_u8; 1 << 14];
    let mut options =
        [CUjit_option::CU_JIT_ERROR_LOG_BUFFER, CUjit_option::CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES];
    let mut values: [*mut c_void; 2] =
        [log.as_mut_ptr().cast(), std::ptr::without_provenance_mut(log.len() - 1)];
    let mut module = Module { handle: null_mut(), entry: null_mut() };
    // SAFETY: the text ends in NUL, both arrays have two entries, and the log has the size given.
    let status = unsafe {
        api::cuModuleLoadDataEx(
            &mut module.handle,
            text.as_ptr().cast(),
            2,
            options.as_mut_ptr(),
            values.as_mut_ptr(),
        )
    };
    status.during("compiling the kernel").map_err(|failure| match failure {
        Failure::Driver { code, .. } => {
            let log = CStr::from_bytes_until_nul(&log).unwrap_or_default().to_string_lossy();
            Failure::Compile { code, log: log.trim().to_owned() }
        }
        sticky => sticky,
    })?;
    // SAFETY: the module was just loaded, and the name ends in NUL.
    unsafe { api::cuModuleGetFunction(&mut module.entry, module.handle, name.as_ptr()) }
        .during("finding the kernel")?;
    Ok(module)
}
