//! A backend that stops whatever it is running.

use std::ops::Range;

use super::{Backend, NativeBackend, Task};
use crate::control::Cancel;
use crate::error::Result;

/// A backend whose every job stops once a flag is set. That reaches the jobs inside a larger method,
/// such as the pilots of a price or the start of a fit.
///
/// A job that keeps its work ends as any cancelled one does, and another with
/// [`Error::Incomplete`](crate::Error::Incomplete).
///
/// ```
/// use mithra::backend::Cancellable;
/// use mithra::prelude::*;
///
/// let cancel = Cancel::new();
/// let backend = Cancellable::new(mithra::auto(), &cancel);
/// let job = Job::over(0..1 << 60).map(|n| (n == 9).then(|| cancel.cancel())).aggregate(Count);
/// assert!(matches!(job.run(&backend), Err(mithra::Error::Incomplete { .. })));
/// ```
#[derive(Clone, Debug)]
pub struct Cancellable<B> {
    backend: B,
    cancel: Cancel,
}

impl<B> Cancellable<B> {
    /// `backend`, until `cancel` is set.
    pub fn new(backend: B, cancel: &Cancel) -> Self {
        Self { backend, cancel: cancel.clone() }
    }
}

impl<B: Backend> Backend for Cancellable<B> {
    fn name(&self) -> &str {
        self.backend.name()
    }

    fn execute(&self, task: &Task<'_>, positions: Range<u64>) -> Result<()> {
        let cancel = &self.cancel;
        let is_cancelled = || (task.is_cancelled)() || cancel.is_cancelled();
        let task = Task { is_cancelled: &is_cancelled, positions: task.positions.clone(), ..*task };
        if task.is_stopped() { Ok(()) } else { self.backend.execute(&task, positions) }
    }
}

impl<B: NativeBackend> NativeBackend for Cancellable<B> {}
