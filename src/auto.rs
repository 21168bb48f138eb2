//! The backend that suits the machine.

use std::ops::Range;

use crate::backend::Task;
use crate::{Backend, Cpu, NativeBackend, Result};

/// The fastest backend at hand, chosen as each job starts.
///
/// That is [`Cpu`]. With the feature `cuda` it is the GPUs, for a kernel with enough work to repay
/// starting them and compiling it, in one job or over several. If they are not used, or fail, the CPU runs the job and the report says why.
///
/// A bad `MITHRA_SIMD` is an error of the run.
///
/// ```
/// use mithra::prelude::*;
///
/// let (count, report) = Job::over(0..100).aggregate(Count).run_reported(&mithra::auto())?;
/// assert_eq!((count, report.backend.as_str()), (100, "cpu"));
/// # Ok::<(), mithra::Error>(())
/// ```
pub fn auto() -> Auto {
    Auto::default()
}

/// See [`auto`].
#[derive(Clone, Debug, Default)]
pub struct Auto {
    cpu: Option<Cpu>,
}

impl Auto {
    /// Takes `cpu` for what the GPUs do not run, and not rayon's current pool.
    #[must_use]
    pub fn with_cpu(self, cpu: Cpu) -> Self {
        Self { cpu: Some(cpu) }
    }
}

impl Backend for Auto {
    fn name(&self) -> &str {
        "auto"
    }

    fn execute(&self, task: &Task<'_>, positions: Range<u64>) -> Result<()> {
        let cpu = self.cpu.clone().map_or_else(Cpu::new, Ok)?;
        for gap in left_by_gpus(task, positions, &cpu) {
            task.report_as(&cpu);
            cpu.execute(task, gap)?;
        }
        Ok(())
    }
}

/// Runs what suits the GPUs, and returns the rest.
#[cfg(feature = "cuda")]
fn left_by_gpus(task: &Task<'_>, positions: Range<u64>, cpu: &Cpu) -> Vec<Range<u64>> {
    use mithra_core::plumbing::Internals;

    let attempt = || {
        mithra_cuda::plumbing::gains_from_gpu(
            task,
            positions.end - positions.start,
            cpu.threads(),
        )?;
        let run = |cuda: crate::Cuda| {
            cuda.execute(task, positions.clone()).map(|()| task.report_as(&cuda))
        };
        crate::Cuda::new().and_then(run).map_err(|error| error.to_string())
    };
    let Err(reason) = attempt() else { return Vec::new() };
    task.note(format!("no GPU: {reason}"));
    task.missing(positions)
}

#[cfg(not(feature = "cuda"))]
fn left_by_gpus(_: &Task<'_>, positions: Range<u64>, _: &Cpu) -> [Range<u64>; 1] {
    [positions]
}

impl NativeBackend for Auto {}
