//! Device memory, which knows the bytes that have been written.
//!
//! Every access is atomic, because launches on different streams share it without a lock.

use std::alloc::{Layout, alloc_zeroed};
use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicU64};

/// What the host sees in bytes that nothing has written.
pub const POISON: u8 = 0xa5;

/// A context's allocations, by address.
#[derive(Clone, Default)]
pub struct AddressSpace(pub BTreeMap<u64, Arc<Allocation>>);

impl AddressSpace {
    pub fn find(&self, address: u64, bytes: usize) -> Option<&Arc<Allocation>> {
        let (_, allocation) = self.0.range(..=address).next_back()?;
        allocation.offset_of(address, bytes).map(|_| allocation)
    }
}

pub struct Allocation {
    pub address: u64,
    pub bytes: usize,
    cells: Box<[AtomicU64]>,
    /// For each cell, a bit for each byte that has been written.
    defined: Box<[AtomicU8]>,
}

impl Allocation {
    pub fn new(bytes: usize) -> Self {
        // Addresses are never reused and never adjacent, so stale and stray pointers hit nothing.
        static NEXT_ADDRESS: AtomicU64 = AtomicU64::new(1 << 56);
        let address =
            NEXT_ADDRESS.fetch_add(bytes.next_multiple_of(256) as u64 + (1 << 32), Relaxed);
        // SAFETY: zero is a valid atomic integer.
        let (cells, defined) = unsafe { (zeroed(bytes.div_ceil(8)), zeroed(bytes.div_ceil(8))) };
        Self { address, bytes, cells, defined }
    }

    /// Where a range starts, if it lies wholly inside.
    pub fn offset_of(&self, address: u64, bytes: usize) -> Option<usize> {
        let offset = address.wrapping_sub(self.address) as usize;
        (offset <= self.bytes.checked_sub(bytes)?).then_some(offset)
    }

    /// Reads up to eight bytes within one cell, if they have all been written.
    #[inline]
    pub fn load(&self, offset: usize, bytes: usize) -> Option<u64> {
        let (wanted, bits, shift) = span(offset, bytes);
        (self.defined[offset / 8].load(Relaxed) & wanted == wanted)
            .then(|| (self.cells[offset / 8].load(Relaxed) & bits) >> shift)
    }

    #[inline]
    pub fn store(&self, offset: usize, bytes: usize, value: u64) {
        let defined = &self.defined[offset / 8];
        if bytes == 8 {
            self.cells[offset / 8].store(value, Relaxed);
            defined.store(u8::MAX, Relaxed);
        } else {
            self.update(offset, bytes, |_| value);
            let (written, ..) = span(offset, bytes);
            if defined.load(Relaxed) & written != written {
                defined.fetch_or(written, Relaxed);
            }
        }
    }

    /// Changes a value atomically, and returns the old one.
    pub fn update(&self, offset: usize, bytes: usize, change: impl Fn(u64) -> u64) -> u64 {
        let (_, bits, shift) = span(offset, bytes);
        let splice =
            |cell: u64| Some(cell & !bits | change((cell & bits) >> shift) << shift & bits);
        let (Ok(old) | Err(old)) = self.cells[offset / 8].fetch_update(Relaxed, Relaxed, splice);
        (old & bits) >> shift
    }

    /// Repeats an eight-byte pattern, in phase with the cells.
    pub fn fill(&self, offset: usize, bytes: usize, pattern: u64) {
        for (start, length) in pieces(offset, bytes) {
            self.store(start, length, pattern >> (8 * (start % 8)));
        }
    }

    pub fn copy_in(&self, offset: usize, source: &[u8]) {
        for (start, length) in pieces(offset, source.len()) {
            let piece = &source[start - offset..][..length];
            let value = piece.try_into().map(u64::from_le_bytes).unwrap_or_else(|_| {
                piece.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte))
            });
            self.store(start, length, value);
        }
    }

    pub fn copy_out(&self, offset: usize, target: &mut [u8]) {
        for (start, length) in pieces(offset, target.len()) {
            let piece = &mut target[start - offset..][..length];
            match self.load(start, length) {
                Some(value) if length == 8 => piece.copy_from_slice(&value.to_le_bytes()),
                _ => {
                    for (byte, offset) in piece.iter_mut().zip(start..) {
                        *byte = self.load(offset, 1).map_or(POISON, |value| value as u8);
                    }
                }
            }
        }
    }
}

/// Allocates pages that cost nothing until they are touched.
///
/// # Safety
/// All zeros must be a valid `T`.
unsafe fn zeroed<T>(count: usize) -> Box<[T]> {
    let layout = Layout::array::<T>(count).ok().filter(|layout| layout.size() > 0);
    // SAFETY: the layout is not empty.
    let start = unsafe { alloc_zeroed(layout.expect("an allocation has a valid size")) };
    assert!(!start.is_null(), "the host must have the memory that is configured");
    // SAFETY: the global allocator gave this slice's layout, and the caller vouches for the zeros.
    unsafe { Box::from_raw(std::ptr::slice_from_raw_parts_mut(start.cast(), count)) }
}

/// A range within one cell: its bytes as a mask, its bits as a mask, and its first bit.
fn span(offset: usize, bytes: usize) -> (u8, u64, usize) {
    let first = offset % 8;
    (u8::MAX >> (8 - bytes) << first, u64::MAX >> (64 - 8 * bytes) << (8 * first), 8 * first)
}

/// Cuts a range at the cell boundaries, into starts and lengths.
fn pieces(mut offset: usize, bytes: usize) -> impl Iterator<Item = (usize, usize)> {
    let end = offset + bytes;
    std::iter::from_fn(move || {
        let length = (8 - offset % 8).min(end - offset);
        offset += length;
        (length > 0).then_some((offset - length, length))
    })
}
