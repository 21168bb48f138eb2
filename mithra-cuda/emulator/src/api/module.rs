//! Loading PTX and finding its kernels.

use std::ffi::{CStr, c_char, c_void};

use super::{Out, answer, call, write_text};
use crate::driver::context::not_owned;
use crate::driver::{Handle, current, journal, new_handle};
use crate::status::{self, Code, INVALID_HANDLE, INVALID_PTX, INVALID_VALUE, require, violation};

// The `CUjit_option`s for the logs. Each buffer's size is the option after it.
const INFO_LOG_BUFFER: u32 = 3;
const ERROR_LOG_BUFFER: u32 = 5;

/// Loads PTX.
///
/// # Safety
/// `image` must be a C string.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuModuleLoadData(module: Out<Handle>, image: *const c_void) -> Code {
    // SAFETY: the caller vouches for the image, and there are no options.
    unsafe { cuModuleLoadDataEx(module, image, 0, std::ptr::null(), std::ptr::null_mut()) }
}

/// Loads PTX and fills in the logs. Other options have no effect.
///
/// # Safety
/// `image` must be a C string. `options` and `values` must hold `count` items, and each log
/// buffer among them must be as large as is stated.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuModuleLoadDataEx(
    module: Out<Handle>,
    image: *const c_void,
    count: u32,
    options: *const u32,
    values: *mut *mut c_void,
) -> Code {
    let write_log = |option: u32, text: &str| {
        // SAFETY: the caller vouches for both arrays, and for the buffer and its size.
        unsafe {
            let position = |wanted| (0..count as usize).find(|&i| *options.add(i) == wanted);
            if let Some((buffer, size)) = position(option).zip(position(option + 1)) {
                let capacity = (*values.add(size)).addr() as u32 as usize;
                let written = write_text(text, (*values.add(buffer)).cast(), capacity);
                *values.add(size) = std::ptr::without_provenance_mut(written);
            }
        }
    };
    answer(module, || {
        let context = current::context()?;
        require!(!image.is_null(), INVALID_VALUE, "the module's image is null");
        // SAFETY: the caller vouches for the image.
        let text = unsafe { CStr::from_ptr(image.cast()) }.to_string_lossy();
        journal::dump(&text);
        write_log(INFO_LOG_BUFFER, "");
        let kernels = crate::ptx::parse(&text).map_err(|reason| {
            write_log(ERROR_LOG_BUFFER, &reason);
            violation(INVALID_PTX, reason)
        })?;
        let injected = context.device.settings.jit_error.as_deref();
        write_log(ERROR_LOG_BUFFER, injected.unwrap_or_default());
        if injected.is_some() {
            return Err(context.device.fault(INVALID_PTX));
        }
        context.device.record(format_args!("module"));
        let (handle, mut resources) = (new_handle(), context.resources());
        let functions: Vec<Handle> = kernels.iter().map(|_| new_handle()).collect();
        resources.functions.extend(functions.iter().copied().zip(kernels));
        resources.modules.insert(handle, functions);
        Ok(handle)
    })
}

/// Unloads a module. Launches that are already queued still run.
#[unsafe(no_mangle)]
pub extern "C" fn cuModuleUnload(module: Handle) -> Code {
    call(|| {
        let context = current::context()?;
        let mut resources = context.resources();
        let functions = resources.modules.remove(&module);
        for function in functions.ok_or_else(|| not_owned(INVALID_HANDLE, "module", module))? {
            resources.functions.remove(&function);
        }
        Ok(())
    })
}

/// Finds an entry by name.
///
/// # Safety
/// `name` must be a C string.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuModuleGetFunction(
    function: Out<Handle>,
    module: Handle,
    name: *const c_char,
) -> Code {
    answer(function, || {
        let context = current::context()?;
        require!(!name.is_null(), INVALID_VALUE, "the function's name is null");
        // SAFETY: the caller vouches for the name.
        let name = unsafe { CStr::from_ptr(name) }.to_string_lossy();
        let resources = context.resources();
        let functions = resources.modules.get(&module);
        let functions = functions.ok_or_else(|| not_owned(INVALID_HANDLE, "module", module))?;
        let found = functions.iter().copied().find(|each| resources.functions[each].name == name);
        found.ok_or_else(|| violation(status::NOT_FOUND, format!("the module has no entry {name}")))
    })
}
