//! The exported driver API, under its CUDA 11 names.
//!
//! An output pointer is declared as `Option<&mut MaybeUninit<T>>` and a handle as `usize`. Both
//! are passed exactly as C passes a pointer.

#![allow(non_snake_case)]

mod context;
mod copy;
mod device;
mod launch;
mod memory;
mod module;
mod stream;

use std::mem::MaybeUninit;

pub use context::*;
pub use copy::*;
pub use device::*;
pub use launch::*;
pub use memory::*;
pub use module::*;
pub use stream::*;

use crate::status::{Code, INVALID_VALUE, Outcome, violation};

/// A pointer through which a call returns a value.
pub type Out<'a, T> = Option<&'a mut MaybeUninit<T>>;

fn call(body: impl FnOnce() -> Outcome) -> Code {
    body().err().unwrap_or(0)
}

/// Runs a call that returns a value through `out`.
fn answer<T>(out: Out<T>, body: impl FnOnce() -> Outcome<T>) -> Code {
    call(|| {
        let out = out.ok_or_else(|| violation(INVALID_VALUE, "an output pointer is null"))?;
        out.write(body()?);
        Ok(())
    })
}

/// Writes as much of `text` as fits before a terminator, and returns how much that was.
///
/// # Safety
/// `buffer` must be null or have room for `capacity` bytes.
unsafe fn write_text(text: &str, buffer: *mut u8, capacity: usize) -> usize {
    if buffer.is_null() || capacity == 0 {
        return 0;
    }
    let length = text.len().min(capacity - 1);
    // SAFETY: `length + 1` bytes fit in the caller's buffer.
    unsafe {
        buffer.copy_from(text.as_ptr(), length);
        buffer.add(length).write(0);
    }
    length
}
