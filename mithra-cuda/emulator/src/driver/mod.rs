//! The driver's state: devices, contexts, streams and the work queued on them.

pub mod context;
pub mod current;
pub mod device;
pub mod journal;
pub mod pinned;
pub mod stream;
pub mod work;

use std::sync::atomic::{AtomicUsize, Ordering};

/// Names a context, stream, module or function. It is opaque to callers, and the size of a pointer.
pub type Handle = usize;

/// Handles are never reused, so a stale one is always recognised.
pub fn new_handle() -> Handle {
    // The lowest values are the API's names for default streams.
    static NEXT: AtomicUsize = AtomicUsize::new(16);
    NEXT.fetch_add(1, Ordering::Relaxed)
}
