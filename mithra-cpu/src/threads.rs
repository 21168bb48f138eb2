//! The threads that work beside the caller's.

use std::sync::Arc;

use mithra_core::{Error, Result};
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::offer::offer;

/// More than this, on a machine with fewer cores, is taken for a mistake.
const MANY: usize = 1024;

#[derive(Clone, Debug)]
pub(crate) enum Threads {
    /// As many as rayon's current pool has.
    Shared,
    /// The caller's alone.
    One,
    /// The caller's and these.
    Own(Arc<ThreadPool>),
}

impl Threads {
    pub(crate) fn own(threads: usize) -> Result<Self> {
        let most = std::thread::available_parallelism().map_or(MANY, |cores| cores.get().max(MANY));
        if !(1..=most).contains(&threads) {
            return Err(Error::invalid("threads", threads, format!("it must be from 1 to {most}")));
        }
        if threads == 1 {
            return Ok(Self::One);
        }
        let builder = ThreadPoolBuilder::new()
            .num_threads(threads - 1)
            .thread_name(|i| format!("mithra-{i}"));
        builder
            .build()
            .map(|pool| Self::Own(Arc::new(pool)))
            .map_err(|error| Error::backend("cpu", error))
    }

    pub(crate) fn count(&self) -> usize {
        match self {
            Self::Shared => rayon::current_num_threads(),
            Self::One => 1,
            Self::Own(pool) => pool.current_num_threads() + 1,
        }
    }

    /// Runs `work` on the caller's thread, and on any of up to `most` that come free meanwhile.
    pub(crate) fn fork(&self, most: usize, work: &(dyn Fn(usize) + Sync)) {
        match (self, most.min(self.count())) {
            (Self::Shared, count @ 2..) => offer(count, work, rayon::spawn),
            (Self::Own(pool), count @ 2..) => offer(count, work, |task| pool.spawn(task)),
            _ => work(0),
        }
    }
}
