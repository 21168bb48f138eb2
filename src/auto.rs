//! The backend that suits the machine.

use std::ops::Range;

use crate::backend::Task;
use crate::{Backend, Cpu, NativeBackend, Result};

/// The fastest backend at hand, chosen as each job starts. Today that is [`Cpu`].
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
#[non_exhaustive]
pub struct Auto {}

impl Backend for Auto {
    fn name(&self) -> &str {
        "cpu"
    }

    fn execute(&self, task: &Task<'_>, positions: Range<u64>) -> Result<()> {
        Cpu::new()?.execute(task, positions)
    }
}

impl NativeBackend for Auto {}
