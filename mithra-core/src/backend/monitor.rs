//! What the workers of one run share, apart from its states.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use crate::control::{Observer, Progress};
use crate::error::Error;

const PROGRESS_INTERVAL: Duration = Duration::from_millis(50);

pub(crate) struct Monitor<'a> {
    control: &'a dyn Observer,
    pub(crate) started: Instant,
    total: Option<u64>,
    done: AtomicU64,
    /// When progress was last told, and how much.
    told: Mutex<(Instant, u64)>,
    /// The stride that a new worker on the host starts with.
    pub(super) stride: AtomicU64,
    /// Set by a panic, or by an engine's failure.
    halted: AtomicBool,
    /// Whether an item has failed since `restart`.
    failed: AtomicBool,
    /// The first failure in the input so far.
    failure: Mutex<Option<Error>>,
    /// Its position. Nothing from there on needs to run.
    limit: AtomicU64,
    notes: Mutex<Vec<String>>,
    /// The backend that did the work, if the one that was given passed it on.
    delegate: Mutex<Option<String>>,
}

impl<'a> Monitor<'a> {
    pub(crate) fn new(control: &'a dyn Observer, total: Option<u64>, stride: u64) -> Self {
        let started = Instant::now();
        Self {
            control,
            started,
            total,
            done: AtomicU64::new(0),
            told: Mutex::new((started, 0)),
            stride: AtomicU64::new(stride),
            halted: AtomicBool::new(false),
            failed: AtomicBool::new(false),
            failure: Mutex::new(None),
            limit: AtomicU64::new(u64::MAX),
            notes: Mutex::default(),
            delegate: Mutex::default(),
        }
    }

    /// Prepares for a call of the backend.
    pub(crate) fn restart(&self, done: u64) {
        self.done.store(done, Relaxed);
        self.failed.store(false, Relaxed);
    }

    pub(crate) fn is_halted(&self) -> bool {
        self.halted.load(Relaxed) || self.control.is_cancelled()
    }

    pub(super) fn halt(&self) {
        self.halted.store(true, Relaxed);
    }

    pub(crate) fn has_failed(&self) -> bool {
        self.failed.load(Relaxed)
    }

    pub(crate) fn limit(&self) -> u64 {
        self.limit.load(Relaxed)
    }

    pub(crate) fn fail(&self, position: u64, error: Error) {
        let mut failure = self.failure.lock().unwrap_or_else(PoisonError::into_inner);
        if position < self.limit.fetch_min(position, Relaxed) {
            *failure = Some(error);
        }
        self.failed.store(true, Relaxed);
    }

    pub(crate) fn take_failure(&self) -> Option<Error> {
        self.failure.lock().unwrap_or_else(PoisonError::into_inner).take()
    }

    /// Counts finished positions, and tells of them if it is time.
    pub(crate) fn advance(&self, positions: u64) {
        let done = self.done.fetch_add(positions, Relaxed) + positions;
        if let Ok(mut told) = self.told.try_lock()
            && told.0.elapsed() >= PROGRESS_INTERVAL
            && done > told.1
        {
            // A backend may run a range twice.
            self.tell(done.min(self.total.unwrap_or(done)), self.total);
            *told = (Instant::now(), done);
        }
    }

    pub(crate) fn tell(&self, done: u64, total: Option<u64>) {
        self.control.tell(Progress { done, total, elapsed: self.started.elapsed() });
    }

    pub(super) fn note(&self, note: String) {
        let mut notes = self.notes.lock().unwrap_or_else(PoisonError::into_inner);
        if !notes.contains(&note) {
            notes.push(note);
        }
    }

    pub(super) fn report_as(&self, backend: &str) {
        *self.delegate.lock().unwrap_or_else(PoisonError::into_inner) = Some(backend.to_owned());
    }

    pub(crate) fn delegate(&self) -> Option<String> {
        self.delegate.lock().unwrap_or_else(PoisonError::into_inner).take()
    }

    pub(crate) fn into_notes(self) -> Vec<String> {
        self.notes.into_inner().unwrap_or_else(PoisonError::into_inner)
    }
}
