//! Watching and cancelling a run.

use std::fmt;
use std::panic::RefUnwindSafe;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

/// Asks a run to stop, from any thread. Clones share one flag.
#[derive(Clone, Default)]
pub struct Cancel {
    flag: Arc<AtomicBool>,
    poll: Option<Arc<dyn Fn() -> bool + Send + Sync + RefUnwindSafe>>,
}

impl Cancel {
    /// A flag that is not yet set.
    pub fn new() -> Self {
        Self::default()
    }

    /// A flag that is also set once `poll` returns true. Each of a run's threads asks between its steps,
    /// so it should be quick.
    ///
    /// ```
    /// use mithra::prelude::*;
    /// use std::time::{Duration, Instant};
    ///
    /// let deadline = Instant::now() + Duration::from_millis(20);
    /// let control = Control::new().cancelled_by(&Cancel::when(move || Instant::now() > deadline));
    /// let endless = Job::over(0..1 << 60).apply(Kernel::trace(|k| k.normal())?).aggregate(Moments);
    /// assert!(!endless.resume(&mithra::auto(), &mut Partial::new(), &control)?.complete);
    /// # Ok::<(), mithra::Error>(())
    /// ```
    pub fn when(poll: impl Fn() -> bool + Send + Sync + RefUnwindSafe + 'static) -> Self {
        Self { poll: Some(Arc::new(poll)), ..Self::default() }
    }

    /// Sets the flag. Workers finish the step that they are on, which is sized to take about 25 ms,
    /// or 250 ms in a keyed job.
    pub fn cancel(&self) {
        self.flag.store(true, Ordering::Relaxed);
    }

    /// Whether the flag is set.
    pub fn is_cancelled(&self) -> bool {
        if !self.flag.load(Ordering::Relaxed) && self.poll.as_ref().is_some_and(|poll| poll()) {
            self.cancel();
        }
        self.flag.load(Ordering::Relaxed)
    }
}

impl fmt::Debug for Cancel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Cancel").field(&self.flag).finish()
    }
}

/// Shares a flag that something else sets, such as a signal handler.
impl From<Arc<AtomicBool>> for Cancel {
    fn from(flag: Arc<AtomicBool>) -> Self {
        Self { flag, poll: None }
    }
}

/// How far a run has got.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// The positions in the [`Partial`](crate::Partial), those of earlier runs included.
    pub done: u64,
    /// The positions in the source, if that is known.
    pub total: Option<u64>,
    /// The time since this run began.
    pub elapsed: Duration,
}

type Listener<'a> = Box<dyn FnMut(Progress) + Send + 'a>;

/// The caller's hold on a run. See [`Job::resume`](crate::Job::resume).
#[derive(Default)]
#[must_use]
pub struct Control<'a> {
    cancel: Option<Cancel>,
    listener: Option<Mutex<Listener<'a>>>,
}

impl<'a> Control<'a> {
    /// Lets the run go on unwatched to its end.
    pub fn new() -> Self {
        Self::default()
    }

    /// Stops the run when `cancel` is set.
    pub fn cancelled_by(self, cancel: &Cancel) -> Self {
        Self { cancel: Some(cancel.clone()), ..self }
    }

    /// Calls `listener` up to 20 times a second, on any of the run's threads, and once at the end.
    pub fn on_progress(self, listener: impl FnMut(Progress) + Send + 'a) -> Self {
        Self { listener: Some(Mutex::new(Box::new(listener))), ..self }
    }
}

/// A [`Control`] without the lifetime of its listener.
pub(crate) trait Observer: Sync {
    fn is_cancelled(&self) -> bool;
    fn tell(&self, progress: Progress);
}

impl Observer for Control<'_> {
    fn is_cancelled(&self) -> bool {
        self.cancel.as_ref().is_some_and(Cancel::is_cancelled)
    }

    fn tell(&self, progress: Progress) {
        if let Some(listener) = &self.listener {
            listener.lock().unwrap_or_else(PoisonError::into_inner)(progress);
        }
    }
}

impl fmt::Debug for Control<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Control").field("cancel", &self.cancel).finish_non_exhaustive()
    }
}
