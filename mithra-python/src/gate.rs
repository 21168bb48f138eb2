//! The one way into a run: it lets go of the interpreter's lock, and listens for signals.
//!
//! The calling thread works too. Between its steps it takes the lock for a moment, to run Python's
//! signal handlers and to show progress. An exception from either cancels the run.

use std::panic::AssertUnwindSafe;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::thread::ThreadId;
use std::time::{Duration, Instant};

use mithra::backend::Cancellable;
use mithra::cluster::Checkpoint;
use mithra::job::{Cancel, Progress};
use mithra::{Control, Result, Rounds};
use pyo3::prelude::*;

use crate::arguments::Arguments;
use crate::backend::Chosen;
use crate::error::guarded;
use crate::{Object, Outcome, trace};

/// Taking the lock may cost 5 ms if another thread is busy.
const POLLED_EVERY: Duration = Duration::from_millis(40);

/// How long an interrupted fit may take to end its round.
const GRACE: Duration = Duration::from_millis(60);

/// The exception that ended a run early.
pub type Raised = Py<PyAny>;

/// What a run had when it ended.
pub type Ended<T> = (Option<T>, Option<Raised>);

/// A backend, with what watches and saves the run.
pub struct Gate {
    pub chosen: Chosen,
    pub cancel: Cancel,
    watch: Arc<Watch>,
    checkpoint: Option<(PathBuf, f64)>,
}

struct Watch {
    caller: ThreadId,
    started: Instant,
    /// The microseconds from then to the last poll.
    polled: AtomicU64,
    /// What is done, and of how much.
    progress: [AtomicU64; 2],
    show: Option<Py<PyAny>>,
    raised: OnceLock<(PyErr, Instant)>,
}

impl Watch {
    /// Whether to stop.
    fn poll(&self) -> bool {
        let now = self.started.elapsed();
        if now.saturating_sub(Duration::from_micros(self.polled.load(Relaxed))) < POLLED_EVERY
            || std::thread::current().id() != self.caller
        {
            return false;
        }
        let [done, total] = self.progress.each_ref().map(|count| count.load(Relaxed));
        let outcome = Python::try_attach(|py| {
            py.check_signals()?;
            self.show.iter().try_for_each(|show| show.call1(py, (done, total)).map(drop))
        });
        self.polled.store(self.started.elapsed().as_micros() as u64, Relaxed);
        match outcome {
            Some(Ok(())) => false,
            Some(Err(error)) => {
                self.raised.get_or_init(|| (error, Instant::now()));
                true
            }
            // The interpreter is shutting down.
            None => true,
        }
    }

    fn tell(&self, done: u64, total: u64) {
        self.progress
            .iter()
            .zip([done, total])
            .for_each(|(kept, count)| kept.store(count, Relaxed));
    }
}

impl Gate {
    /// From a backend, any function that shows progress, and any checkpoint with its interval.
    pub fn new(settings: &Object<'_>) -> Outcome<Self> {
        let mut settings = Arguments::of(settings)?;
        let chosen = Chosen::of(&settings.object()?)?;
        let watch = Arc::new(Watch {
            caller: std::thread::current().id(),
            started: Instant::now(),
            polled: AtomicU64::new(0),
            progress: Default::default(),
            show: settings.get()?,
            raised: OnceLock::new(),
        });
        let polled = AssertUnwindSafe(watch.clone());
        let cancel = Cancel::when(move || polled.poll());
        Ok(Self { chosen, cancel, watch, checkpoint: settings.get()? })
    }

    /// Runs `work` without the lock. An interrupt leaves whatever it still gave.
    pub fn run_keeping<T: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce() -> Outcome<T> + Send,
    ) -> Outcome<Ended<T>> {
        let outcome = py.detach(|| trace::apart(|| guarded(work)));
        // A signal since the last poll would otherwise be raised as the result is returned, and lose it.
        if let Err(error) = py.check_signals() {
            self.watch.raised.get_or_init(|| (error, Instant::now()));
        }
        match self.watch.raised.get() {
            Some((error, _)) => Ok((outcome.ok(), Some(error.clone_ref(py).into_value(py).into()))),
            None => Ok((Some(outcome?), None)),
        }
    }

    /// The same for work that leaves nothing of use.
    pub fn run<T: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce() -> Outcome<T> + Send,
    ) -> Outcome<T> {
        match self.run_keeping(py, work)? {
            (_, Some(raised)) => Err(PyErr::from_value(raised.into_bound(py)).into()),
            (found, None) => Ok(found.expect("a run that was not interrupted has a result")),
        }
    }

    pub fn backend(&self) -> Cancellable<&Chosen> {
        Cancellable::new(&self.chosen, &self.cancel)
    }

    pub fn tell(&self, done: u64, total: u64) {
        self.watch.tell(done, total);
    }

    pub fn listener(&self) -> impl Fn(Progress) + Send + Sync + use<> {
        let watch = self.watch.clone();
        move |at| watch.tell(at.done, at.total.unwrap_or(0))
    }

    pub fn control(&self) -> Control<'static> {
        Control::new().cancelled_by(&self.cancel).on_progress(self.listener())
    }

    /// Runs `work` with the checkpoint, if there is one. A save that failed is on standard error.
    pub fn saving<T>(
        &self,
        work: impl FnOnce(Option<&mut Checkpoint>) -> Outcome<T>,
    ) -> Outcome<T> {
        let open = |(path, seconds): &(PathBuf, f64)| {
            let interval = Duration::try_from_secs_f64(*seconds).unwrap_or(Duration::MAX);
            Checkpoint::open(path, "python").map(|file| file.with_interval(interval))
        };
        work(self.checkpoint.as_ref().map(open).transpose()?.as_mut())
    }

    /// Runs a fit of up to `most` rounds. An interrupt ends it with its round, if that is soon enough.
    pub fn fit<T>(
        &self,
        most: u64,
        fit: impl FnOnce(&Cancellable<&Chosen>, Rounds<'_>) -> Result<T>,
    ) -> Outcome<T> {
        let (cancel, watch) = (self.cancel.clone(), AssertUnwindSafe(self.watch.clone()));
        let overdue = Cancel::when(move || {
            cancel.is_cancelled() && watch.raised.get().is_none_or(|(_, at)| at.elapsed() > GRACE)
        });
        self.saving(|checkpoint| {
            let rounds = Rounds::at_most(most).cancelled_by(&self.cancel).saved_in(checkpoint);
            let rounds = rounds.on_progress(|round| self.tell(round.done, round.cap));
            Ok(fit(&Cancellable::new(&self.chosen, &overdue), rounds)?)
        })
    }
}
