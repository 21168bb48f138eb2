//! Page-locked host memory, which the caller and queued copies both reach by pointer.

use std::alloc::{Layout, alloc, dealloc};
use std::ptr::NonNull;

use crate::machine::global::POISON;

pub struct Pinned {
    start: NonNull<u8>,
    layout: Layout,
}

// SAFETY: it owns its allocation, and gives access to the contents only as a raw pointer.
unsafe impl Send for Pinned {}
// SAFETY: as for `Send`.
unsafe impl Sync for Pinned {}

impl Pinned {
    pub fn new(bytes: usize) -> Option<Self> {
        let layout = Layout::from_size_align(bytes, 256).ok().filter(|_| bytes > 0)?;
        // SAFETY: the layout is not empty.
        let start = NonNull::new(unsafe { alloc(layout) })?;
        // SAFETY: exactly this many bytes were just allocated.
        unsafe { start.write_bytes(POISON, bytes) };
        Some(Self { start, layout })
    }

    pub fn start(&self) -> *mut u8 {
        self.start.as_ptr()
    }

    pub fn bytes(&self) -> usize {
        self.layout.size()
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        // SAFETY: `new` allocated it with this layout.
        unsafe { dealloc(self.start(), self.layout) };
    }
}
