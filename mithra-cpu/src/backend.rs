//! The backend and its settings.

use std::ops::Range;

use mithra_core::backend::{Task, Worker};
use mithra_core::plumbing::{Internals, WorkerPool, schedule};
use mithra_core::{Backend, NativeBackend, Result};

use crate::policy::Jit;
use crate::simd::SimdLevel;
use crate::threads::Threads;
use crate::tile;

/// All cores, with kernels in SIMD. Clones share their threads.
///
/// ```
/// use mithra::prelude::*;
/// use mithra::SimdLevel;
///
/// let job = Job::over(0..10_000).apply(Kernel::trace(|k| k.normal().exp())?).aggregate(Moments);
/// let modest = Cpu::new()?.with_threads(3)?.with_simd(SimdLevel::Scalar);
/// assert_eq!(job.run(&modest)?, job.run(&Cpu::new()?)?);
/// # Ok::<(), mithra::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Cpu {
    threads: Threads,
    simd: SimdLevel,
    jit: Jit,
}

impl Cpu {
    /// Uses rayon's current pool, and the best SIMD level that the processor has.
    ///
    /// The environment variable `MITHRA_SIMD` caps the level, and `MITHRA_JIT` names a [`Jit`].
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`](mithra_core::Error::Invalid) if either has another value.
    pub fn new() -> Result<Self> {
        let (simd, jit) = (SimdLevel::from_environment()?, Jit::from_environment()?);
        Ok(Self { threads: Threads::Shared, simd, jit })
    }

    /// Uses `threads` threads: the caller's, and the rest from a pool of its own.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`](mithra_core::Error::Invalid) for 0, or for more than both 1,024 and the
    /// cores; [`Error::Backend`](mithra_core::Error::Backend) if the system refuses the threads.
    pub fn with_threads(self, threads: usize) -> Result<Self> {
        Ok(Self { threads: Threads::own(threads)?, ..self })
    }

    /// Lowers the SIMD level to `cap`, if it is higher.
    #[must_use]
    pub fn with_simd(self, cap: SimdLevel) -> Self {
        Self { simd: SimdLevel::best_up_to(cap.min(self.simd)), ..self }
    }

    /// Says when to compile kernels to machine code.
    #[must_use]
    pub fn with_jit(self, jit: Jit) -> Self {
        Self { jit, ..self }
    }

    /// The number of threads.
    pub fn threads(&self) -> usize {
        self.threads.count()
    }

    /// The SIMD level in use.
    pub fn simd(&self) -> SimdLevel {
        self.simd
    }
}

impl Backend for Cpu {
    fn name(&self) -> &str {
        "cpu"
    }

    fn execute(&self, task: &Task<'_>, positions: Range<u64>) -> Result<()> {
        self.simd.enter(|| schedule(task, self, positions))
    }
}

impl NativeBackend for Cpu {}

impl WorkerPool for Cpu {
    fn size(&self) -> usize {
        self.threads()
    }

    fn describe(&self, task: &Task<'_>) {
        task.note(match self.threads() {
            1 => "1 thread".to_owned(),
            threads => format!("{threads} threads"),
        });
        if task.launch().is_some() {
            task.note(self.simd.to_string());
        }
    }

    fn fork(&self, most: usize, work: &(dyn Fn(usize) + Sync)) {
        self.threads.fork(most, &|member| self.simd.enter(|| work(member)));
    }

    fn worker<'a>(&'a self, task: &'a Task<'a>, _: usize) -> Worker<'a> {
        let share = tile::Share { jit: self.jit, items: task.size() / self.threads() as u64, task };
        task.worker_with(|launch| tile::engine(self.simd, launch, share))
    }
}
