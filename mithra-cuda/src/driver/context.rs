//! A device's context, and the modules that have been compiled in it.

use std::collections::HashMap;
use std::ffi::{CStr, CString, c_void};
use std::marker::PhantomData;
use std::ptr::null_mut;
use std::sync::{Arc, Mutex, PoisonError};

use cust::context::legacy::{self, ContextFlags, ContextStack};
use cust::device::Device;
use cust::sys::{self, CUjit_option};

use super::failure::{During, Failure};
use super::loader::last_code;
use crate::ptx::ENTRY;

/// At this many, the modules that are not running are unloaded.
const MOST_MODULES: usize = 512;

/// A context of our own, not the device's primary one, so that it can be replaced after a fault
/// without resetting other libraries' state. Destroying it frees its modules.
#[derive(Debug)]
pub(super) struct Context {
    inner: legacy::Context,
    /// By their PTX.
    modules: Mutex<HashMap<String, Arc<Module>>>,
}

// SAFETY: the driver lets any threads use a context at once, if each makes it current.
unsafe impl Send for Context {}
// SAFETY: as above.
unsafe impl Sync for Context {}

#[derive(Debug)]
pub(super) struct Module {
    handle: sys::CUmodule,
    pub(super) entry: sys::CUfunction,
}

// SAFETY: these handles belong to the context, not to a thread.
unsafe impl Send for Module {}
// SAFETY: as above.
unsafe impl Sync for Module {}

/// While this lives the context is current. Then the thread gets back the one that it had.
pub(super) struct Entered<'a>(&'a Context, PhantomData<*const ()>);

impl Drop for Entered<'_> {
    fn drop(&mut self) {
        let _ = ContextStack::pop();
    }
}

impl Context {
    pub(super) fn new(device: Device) -> Result<Self, Failure> {
        // A thread that waits for the device sleeps, and leaves its core to the CPU's share.
        let inner = legacy::Context::create_and_push(ContextFlags::SCHED_BLOCKING_SYNC, device);
        let inner = inner.during("opening the GPU")?;
        ContextStack::pop().during("opening the GPU")?;
        Ok(Self { inner, modules: Mutex::default() })
    }

    pub(super) fn enter(&self) -> Result<Entered<'_>, Failure> {
        ContextStack::push(&self.inner).during("selecting the GPU")?;
        Ok(Entered(self, PhantomData))
    }

    /// Drops something of this context's, which needs it to be current.
    pub(super) fn free<T>(&self, owned: T) {
        match self.enter() {
            Ok(_entered) => drop(owned),
            // It goes with the context.
            Err(_) => std::mem::forget(owned),
        }
    }
}

impl Entered<'_> {
    /// The module with this text, which is compiled only once.
    pub(super) fn module(&self, text: &str) -> Result<Arc<Module>, Failure> {
        let mut modules = self.0.modules.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(module) = modules.get(text) {
            return Ok(module.clone());
        }
        if modules.len() >= MOST_MODULES {
            for (_, unused) in modules.extract_if(|_, module| Arc::strong_count(module) == 1) {
                // SAFETY: a launch holds its module until it has finished, so none uses this one.
                unsafe { sys::cuModuleUnload(unused.handle) }.during("unloading a kernel")?;
            }
        }
        let module = Arc::new(compile(text)?);
        modules.insert(text.to_owned(), module.clone());
        Ok(module)
    }
}

/// cust's own loader gives no log.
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
        sys::cuModuleLoadDataEx(
            &mut module.handle,
            text.as_ptr().cast(),
            2,
            options.as_mut_ptr(),
            values.as_mut_ptr(),
        )
    };
    if status != sys::CUresult::CUDA_SUCCESS {
        let log = CStr::from_bytes_until_nul(&log).unwrap_or_default().to_string_lossy();
        return Err(Failure::Compile { code: last_code(), log: log.trim().to_owned() });
    }
    // SAFETY: the module was just loaded, and the name ends in NUL.
    unsafe { sys::cuModuleGetFunction(&mut module.entry, module.handle, name.as_ptr()) }
        .during("finding the kernel")?;
    Ok(module)
}
