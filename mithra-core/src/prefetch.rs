//! A hint to the cache.

/// Starts loading `value`, on processors where stable Rust can ask for that.
#[inline(always)]
#[allow(unsafe_code, reason = "the hint has no safe form")]
pub fn prefetch<T>(value: &T) {
    #[cfg(all(target_arch = "x86_64", target_feature = "sse"))]
    // SAFETY: the build has SSE, and a prefetch touches no memory that a program can see.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(std::ptr::from_ref(value).cast());
    }
    let _ = value;
}
