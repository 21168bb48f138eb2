//! A few heavy tasks, on a backend's threads.

use mithra_core::aggregate::Collect;
use mithra_core::{Error, Job, NativeBackend, Result};

/// What `task` gives for each of `items`, or its own first error.
pub(crate) fn each<I: Sync, T: Clone + Send>(
    items: &[I],
    backend: &dyn NativeBackend,
    task: impl Fn(&I) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let job = Job::over(0..items.len() as u64).try_map(|at| task(&items[at as usize]));
    job.aggregate(Collect).run(backend).map_err(|error| match error {
        Error::Item { cause, .. } => *cause.downcast().expect("only the task fails an item"),
        error => error,
    })
}
