//! The hash by which a table finds a key. It is never stored.

use std::any::TypeId;
use std::hash::{BuildHasher, Hash, Hasher};

use foldhash::fast::{FixedState, FoldHasher};

/// The same for every table, so that their parts line up.
#[inline(always)]
pub(crate) fn hash_of<K: Hash>(key: &K) -> u64 {
    let mut hasher = TableHasher(FixedState::default().build_hasher());
    key.hash(&mut hasher);
    hasher.finish()
}

/// A type of its own, so that a key can tell that nothing will be looked up by a borrowed form.
pub(crate) struct TableHasher(FoldHasher<'static>);

impl TableHasher {
    #[inline(always)]
    pub(crate) fn is<H>() -> bool {
        typeid::of::<H>() == TypeId::of::<Self>()
    }
}

impl Hasher for TableHasher {
    inlined! {
        fn finish(&self) -> u64 { self.0.finish() }
        fn write(&mut self, bytes: &[u8]) { self.0.write(bytes) }
        fn write_u8(&mut self, n: u8) { self.0.write_u8(n) }
        fn write_u16(&mut self, n: u16) { self.0.write_u16(n) }
        fn write_u32(&mut self, n: u32) { self.0.write_u32(n) }
        fn write_u64(&mut self, n: u64) { self.0.write_u64(n) }
        fn write_u128(&mut self, n: u128) { self.0.write_u128(n) }
        fn write_usize(&mut self, n: usize) { self.0.write_usize(n) }
    }
}
