//! The memory that the states of one aggregator share, and what a value takes of it.

use std::mem::needs_drop;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, PoisonError};

use mithra_cluster::plumbing::free_memory;
use mithra_core::Error;
use mithra_core::plumbing::{Sink, cores, walk};
use serde::Serialize;

/// Where the system does not say what is free.
const USUAL_BYTES: u64 = 1 << 30;
/// The values that are added between two looks at the budget.
const CREDIT: std::ops::RangeInclusive<u64> = 16..=1 << 20;

/// The limit that was set last. A state that is read back knows no aggregator, and so keeps to this.
static LATEST_LIMIT: AtomicU64 = AtomicU64::new(USUAL_BYTES);

#[derive(Debug)]
pub struct Budget {
    /// What the states may hold. The other half is for sorting them, and for values on their way.
    limit: u64,
    held: AtomicU64,
    /// The values so far, and the most that a new key has been seen to take.
    added: AtomicU64,
    bytes_each: AtomicU64,
    fault: Mutex<Option<Error>>,
}

impl Budget {
    pub fn new(bytes: Option<u64>) -> Self {
        // A task that is held to some of the cores shares the memory with those that have the rest.
        let all_cores = || std::thread::available_parallelism().map_or(1, |all| all.get() as u64);
        let usual = || Some(free_memory()? / 2 * cores() / all_cores().max(cores()));
        let limit = bytes.or_else(usual).unwrap_or(USUAL_BYTES) / 2;
        LATEST_LIMIT.store(limit, Relaxed);
        let (held, added, bytes_each, fault) = Default::default();
        Self { limit, held, added, bytes_each, fault }
    }

    /// What a state that is being read may hold.
    pub fn for_reading() -> u64 {
        LATEST_LIMIT.load(Relaxed) / 4
    }

    /// Notes that a state which held `before` now holds `now`.
    pub fn change(&self, before: u64, now: u64) {
        self.held.fetch_add(now.wrapping_sub(before), Relaxed);
    }

    /// Notes values that were added, each of which may have taken so many bytes.
    pub fn learn(&self, added: u64, bytes_each: u64) {
        self.added.fetch_add(added, Relaxed);
        self.bytes_each.fetch_max(bytes_each, Relaxed);
    }

    /// Whether a state that holds `bytes` should spill. One that is `idle`, as it waits for its sibling,
    /// cannot be asked again later, and so must leave room for the others.
    pub fn is_pressed(&self, bytes: u64, idle: bool) -> bool {
        bytes > self.least() && self.held.load(Relaxed) > self.limit >> u32::from(idle)
    }

    /// How many values a thread may add before it looks again.
    pub fn credit(&self) -> u64 {
        let share = self.limit.saturating_sub(self.held.load(Relaxed)) / cores();
        let fitting = share.max(self.least() / 2) / self.bytes_each.load(Relaxed).max(1);
        fitting.min(self.added.load(Relaxed)).clamp(*CREDIT.start(), *CREDIT.end())
    }

    /// What a state may hold whatever the others do, so that its runs are never tiny.
    fn least(&self) -> u64 {
        self.limit / (4 * cores())
    }

    pub fn fail(&self, fault: Error) {
        self.fault.lock().unwrap_or_else(PoisonError::into_inner).get_or_insert(fault);
    }

    pub fn take_fault(&self) -> Option<Error> {
        self.fault.lock().unwrap_or_else(PoisonError::into_inner).take()
    }
}

/// Returns the allocator's free pages to the system, if a spill of so many bytes makes that worth the
/// call. glibc would keep them, and a long job's tables and lists seldom fit each other's gaps.
pub fn give_back(bytes: u64) {
    if bytes >= 1 << 22 {
        #[cfg(all(target_os = "linux", target_env = "gnu"))]
        #[allow(unsafe_code, reason = "the standard library has no such call")]
        // SAFETY: it takes no pointer, is thread-safe, and touches only memory that is free.
        unsafe {
            libc::malloc_trim(0)
        };
    }
}

/// About how many bytes a value points to. Rust cannot be asked, so its serde form stands in: a
/// word for each number, and twice all that for the room that a growing list keeps.
pub fn pointed_to<T: Serialize>(value: &T) -> u64 {
    const ALLOCATION: u64 = 32;
    if !needs_drop::<T>() {
        return 0;
    }
    2 * walk(value, Scale(0)).unwrap_or(0).saturating_sub(size_of::<T>() as u64) + ALLOCATION
}

struct Scale(u64);

impl Sink for Scale {
    fn fresh(&self) -> Self {
        Self(0)
    }

    fn word(&mut self, _: u64, _: u64) {
        self.0 += 8;
    }

    fn bytes(&mut self, bytes: &[u8]) {
        self.0 += bytes.len() as u64;
    }

    fn nested(&mut self, total: u64) {
        self.0 += total;
    }

    fn total(&self) -> u64 {
        self.0
    }
}
