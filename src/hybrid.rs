//! The GPUs and the CPU together.

use std::ops::Range;

use mithra_cuda::plumbing::execute_with;

use crate::backend::Task;
use crate::{Backend, Cpu, Cuda, NativeBackend, Result};

/// Every GPU and the CPU, each taking work as it comes free. It needs the feature `cuda`.
///
/// If all the GPUs fail, the CPU finishes the job, and the report says so. A plain Rust map runs on
/// the CPU alone.
///
/// ```no_run
/// use mithra::prelude::*;
/// use mithra::{Cuda, Hybrid};
///
/// let job = Job::over(0..1 << 36).apply(Kernel::trace(|k| k.normal().exp())?).aggregate(Moments);
/// let (moments, report) = job.run_reported(&Hybrid::new(Cuda::new()?, Cpu::new()?))?;
/// assert_eq!(moments, job.run(&Cuda::new()?)?);
/// println!("{report}");
/// # Ok::<(), mithra::Error>(())
/// ```
///
/// [`Cuda`] by itself refuses plain Rust at compile time:
///
/// ```compile_fail,E0277
/// # use mithra::prelude::*;
/// Job::over(0..10).map(|n| n as f64).aggregate(Sum).run(&mithra::Cuda::new().unwrap());
/// ```
#[derive(Clone, Debug)]
pub struct Hybrid {
    cuda: Cuda,
    cpu: Cpu,
}

impl Hybrid {
    /// Joins the two.
    pub fn new(cuda: Cuda, cpu: Cpu) -> Self {
        Self { cuda, cpu }
    }
}

impl Backend for Hybrid {
    fn name(&self) -> &str {
        "hybrid"
    }

    fn execute(&self, task: &Task<'_>, positions: Range<u64>) -> Result<()> {
        execute_with(&self.cuda, Some(&self.cpu), task, positions)
    }
}

impl NativeBackend for Hybrid {}
