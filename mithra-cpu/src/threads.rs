//! The threads that work beside the caller's.

use std::sync::Arc;

use mithra_core::{Error, Result};
use rayon::{Scope, ThreadPool, ThreadPoolBuilder};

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

    /// Runs `work` on up to `most` threads at once, and waits for them. A panic reaches the caller.
    pub(crate) fn fork<'a>(&self, most: usize, work: &'a (dyn Fn(usize) + Sync)) {
        let count = most.min(self.count());
        let start = |scope: &Scope<'a>| {
            (1..count).for_each(|member| scope.spawn(move |_| work(member)));
            work(0);
        };
        match self {
            Self::Shared if count > 1 => rayon::in_place_scope(start),
            Self::Own(pool) if count > 1 => pool.in_place_scope(start),
            _ => work(0),
        }
    }
}
