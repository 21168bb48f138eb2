//! The driver's error codes, and what becomes of a caller that breaks a rule.

use std::ffi::CStr;
use std::fmt::Display;
use std::io::Write;

use crate::settings::settings;

/// A `CUresult`.
pub type Code = u32;
pub type Outcome<T = ()> = Result<T, Code>;

macro_rules! codes {
    ($($code:literal $name:ident $meaning:literal,)*) => {
        $(#[allow(dead_code, reason = "some are only ever injected")] pub const $name: Code = $code;)*

        /// A code's name and meaning.
        pub fn describe(code: Code) -> Option<(&'static CStr, &'static CStr)> {
            let (name, meaning) = match code {
                0 => ("CUDA_SUCCESS\0", c"no error"),
                $($code => (concat!("CUDA_ERROR_", stringify!($name), "\0"), $meaning),)*
                _ => return None,
            };
            Some((CStr::from_bytes_with_nul(name.as_bytes()).ok()?, meaning))
        }
    };
}

codes! {
    1 INVALID_VALUE c"an argument is invalid",
    2 OUT_OF_MEMORY c"out of memory",
    3 NOT_INITIALIZED c"the driver is not initialised",
    34 STUB_LIBRARY c"the driver is a stub",
    35 INSUFFICIENT_DRIVER c"the driver is too old",
    46 DEVICE_UNAVAILABLE c"the device is busy or unavailable",
    100 NO_DEVICE c"no device was found",
    101 INVALID_DEVICE c"there is no device with that ordinal",
    201 INVALID_CONTEXT c"the context is missing or invalid",
    214 ECC_UNCORRECTABLE c"the memory has an uncorrectable error",
    218 INVALID_PTX c"the PTX did not compile",
    400 INVALID_HANDLE c"a handle is invalid",
    500 NOT_FOUND c"the symbol was not found",
    600 NOT_READY c"the work has not finished",
    700 ILLEGAL_ADDRESS c"a kernel used an illegal address",
    702 LAUNCH_TIMEOUT c"a kernel timed out and was stopped",
    709 CONTEXT_IS_DESTROYED c"the context has been destroyed",
    716 MISALIGNED_ADDRESS c"a kernel used a misaligned address",
    719 LAUNCH_FAILED c"a kernel failed",
    802 SYSTEM_NOT_READY c"the system is not ready",
    803 SYSTEM_DRIVER_MISMATCH c"the driver and its kernel module do not match",
    804 COMPAT_NOT_SUPPORTED_ON_DEVICE c"the device does not support forward compatibility",
    999 UNKNOWN c"unknown error",
}

/// Reports a bug in the caller. It aborts, because an error code could be hidden by a fallback.
pub fn violation(code: Code, message: impl Display) -> Code {
    let report = format!("mithra emulator: violation (error {code}): {message}\n");
    // Unlike `eprintln!`, this is not captured by a test harness that is about to die.
    let _ = std::io::stderr().write_all(report.as_bytes());
    if !settings().lenient {
        std::process::abort();
    }
    code
}

/// Reports a violation with a formatted message unless the condition holds.
macro_rules! require {
    ($condition:expr, $code:expr, $($message:tt)+) => {
        if !$condition {
            return Err($crate::status::violation($code, format_args!($($message)+)));
        }
    };
}
pub(crate) use require;
