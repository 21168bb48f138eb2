//! Backends: who runs which positions, and when.
//!
//! A backend only schedules. The job itself cuts each range into the nodes of its tree and joins
//! them, so no schedule can change a bit of the result.

mod cancellable;
mod monitor;
mod pace;
pub(crate) mod schedule;
pub(crate) mod task;

use std::ops::Range;

use crate::error::Result;
pub use cancellable::Cancellable;
pub(crate) use monitor::Monitor;
pub(crate) use task::{Fork, Mode, Step, Work};
pub use task::{Task, Worker};

/// Something that runs jobs.
///
/// A function that takes any backend takes `&dyn Backend`, or `&dyn NativeBackend` if its map is
/// plain Rust.
///
/// ```
/// use mithra::backend::Task;
/// use mithra::prelude::*;
/// use std::ops::Range;
///
/// /// Gives half of the positions to a second thread.
/// struct Halves;
///
/// impl Backend for Halves {
///     fn name(&self) -> &str {
///         "halves"
///     }
///
///     fn execute(&self, task: &Task<'_>, Range { start, end }: Range<u64>) -> mithra::Result<()> {
///         let middle = start.midpoint(end);
///         std::thread::scope(|scope| {
///             let other = scope.spawn(|| task.worker().run(middle..end));
///             task.worker().run(start..middle)?;
///             other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
///         })
///     }
/// }
/// impl NativeBackend for Halves {}
///
/// fn harmonic(backend: &dyn NativeBackend) -> mithra::Result<f64> {
///     Job::over(1..1001).map(|n| 1.0 / n as f64).aggregate(Sum).run(backend)
/// }
/// assert_eq!(harmonic(&Halves)?, harmonic(&Serial)?);
/// # Ok::<(), mithra::Error>(())
/// ```
pub trait Backend {
    /// A short name for reports, such as "cpu".
    fn name(&self) -> &str;

    /// Has [`Worker`]s run all of `positions`, unless the task [is stopped](Task::is_stopped).
    ///
    /// It may be called several times in one run. The range is never empty.
    ///
    /// # Errors
    ///
    /// Only for the backend's own failures. The task keeps those of the map and the source.
    fn execute(&self, task: &Task<'_>, positions: Range<u64>) -> Result<()>;
}

/// A [`Backend`] that runs plain Rust as well as kernels.
///
/// Any other refuses a plain Rust map at compile time:
///
/// ```compile_fail,E0277
/// # use mithra::prelude::*;
/// fn total(backend: &dyn Backend) -> mithra::Result<f64> {
///     Job::over(0..10).map(|n| n as f64).aggregate(Sum).run(backend)
/// }
/// ```
///
/// ```
/// # use mithra::prelude::*;
/// fn total(backend: &dyn Backend) -> mithra::Result<f64> {
///     Job::over(0..10).apply(Kernel::trace(|k| k.index())?).aggregate(Sum).run(backend)
/// }
/// assert_eq!(total(&Serial).unwrap(), 45.0);
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot run a map written in plain Rust",
    note = "write the map with `Kernel::trace`, or use a `NativeBackend` such as `mithra::auto()`"
)]
pub trait NativeBackend: Backend {}

macro_rules! pointers {
    ($($pointer:ty),*) => {$(
        impl<B: Backend + ?Sized> Backend for $pointer {
            fn name(&self) -> &str {
                B::name(self)
            }

            fn execute(&self, task: &Task<'_>, positions: Range<u64>) -> Result<()> {
                B::execute(self, task, positions)
            }
        }

        impl<B: NativeBackend + ?Sized> NativeBackend for $pointer {}
    )*};
}
pointers!(&B, Box<B>, std::sync::Arc<B>);

/// The calling thread alone, with kernels run one number at a time. Every other backend is tested
/// against it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Serial;

impl Backend for Serial {
    fn name(&self) -> &str {
        "serial"
    }

    fn execute(&self, task: &Task<'_>, positions: Range<u64>) -> Result<()> {
        task.worker().run(positions)
    }
}

impl NativeBackend for Serial {}
