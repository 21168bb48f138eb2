//! Saves in the background, so that a run never waits for the disk.

use std::path::Path;
use std::sync::mpsc::{Sender, channel};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use mithra_core::Result;
use mithra_core::job::Cancel;
use serde::Serialize;

use super::Spool;

/// Workers wait while a state is encoded, so they then get at least this many times as long.
const REST: u32 = 9;

/// When the next save is due.
#[derive(Debug)]
struct Timer {
    since: Instant,
    wait: Duration,
    writing: bool,
}

/// Takes a running job's snapshots.
#[derive(Debug)]
pub struct Saver<'a> {
    interval: Duration,
    timer: &'a Mutex<Timer>,
    /// Where a long save is put together.
    folder: &'a Path,
    writer: Sender<Result<Spool<'a>>>,
    lost: Cancel,
}

impl<'a> Saver<'a> {
    /// Runs `work`, while another thread calls `write` with each snapshot that is due. That
    /// says whether another run has taken the checkpoint over.
    pub(super) fn scope<T>(
        (interval, folder): (Duration, &Path),
        mut write: impl FnMut(Result<Spool<'_>>) -> bool + Send,
        work: impl FnOnce(&Saver<'_>) -> T,
    ) -> T {
        let timer = &Mutex::new(Timer { since: Instant::now(), wait: interval, writing: false });
        let ((writer, snapshots), lost) = (channel(), &Cancel::new());
        std::thread::scope(|scope| {
            scope.spawn(move || {
                for body in snapshots {
                    if write(body) {
                        lost.cancel();
                    }
                    lock(timer).writing = false;
                }
            });
            work(&Saver { interval, timer, folder, writer, lost: lost.clone() })
        })
    }

    /// Whether another run has taken the checkpoint over, so that this one should stop.
    pub fn is_lost(&self) -> bool {
        self.lost.is_cancelled()
    }

    /// What stops a run once that is so, or `cancel` is set.
    pub fn or_lost(&self, cancel: Option<&Cancel>) -> Cancel {
        let both = [cancel.cloned().unwrap_or_default(), self.lost.clone()];
        Cancel::when(move || both.iter().any(Cancel::is_cancelled))
    }

    /// Has `body()` saved, if it is time and the last save is on the disk.
    pub fn offer<T: Serialize>(&self, body: impl FnOnce() -> T) {
        self.encode_if_due(body).into_iter().for_each(|bytes| self.send(bytes));
    }

    /// The first half of `offer`. No other save is due until these bytes are sent and written.
    pub(super) fn encode_if_due<T: Serialize>(
        &self,
        body: impl FnOnce() -> T,
    ) -> Option<Result<Spool<'a>>> {
        let (mut timer, now) = (lock(self.timer), Instant::now());
        (!timer.writing && now - timer.since >= timer.wait).then(|| {
            let bytes = Spool::of(&body(), self.folder);
            *timer =
                Timer { since: now, wait: self.interval.max(now.elapsed() * REST), writing: true };
            bytes
        })
    }

    pub(super) fn send(&self, bytes: Result<Spool<'a>>) {
        // It fails only if the writer has panicked, which the scope then reports.
        _ = self.writer.send(bytes);
    }
}

fn lock(timer: &Mutex<Timer>) -> MutexGuard<'_, Timer> {
    timer.lock().unwrap_or_else(PoisonError::into_inner)
}
