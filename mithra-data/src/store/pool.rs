//! Readers that wait where they stopped, for whichever thread reads on from there.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::{self, ThreadId};

use mithra_core::plumbing::cores;

/// The oldest is first. Each is with the thread that left it.
pub struct Pool<R>(Mutex<Vec<(ThreadId, R)>>);

impl<R> Pool<R> {
    pub const fn new() -> Self {
        Self(Mutex::new(Vec::new()))
    }

    /// Removes the reader that is nearest, of those that `distance` gives a number for.
    pub fn take(&self, distance: impl Fn(&R) -> Option<u64>) -> Option<R> {
        let mut readers = self.lock();
        let near = readers.iter().enumerate().filter_map(|(i, (_, own))| Some((distance(own)?, i)));
        near.min().map(|(_, i)| readers.remove(i).1)
    }

    pub fn park(&self, reader: R) {
        let mut readers = self.lock();
        readers.push((thread::current().id(), reader));
        if readers.len() as u64 > 2 * cores() + 16 {
            readers.remove(0);
        }
    }

    /// Drops those that this thread has left, as it has gone elsewhere.
    pub fn drop_own(&self) {
        self.lock().retain(|(thread, _)| *thread != thread::current().id());
    }

    fn lock(&self) -> MutexGuard<'_, Vec<(ThreadId, R)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
