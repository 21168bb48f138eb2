//! Saves in the background, so that a run never waits for the disk.

use std::sync::mpsc::{Sender, channel};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use mithra_core::Result;
use serde::Serialize;

use crate::encoding::encode;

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
    writer: Sender<Result<Vec<u8>>>,
}

impl Saver<'_> {
    /// Runs `work`, while another thread calls `write` with each snapshot that is due.
    pub(super) fn scope<T>(
        interval: Duration,
        mut write: impl FnMut(Result<Vec<u8>>) + Send,
        work: impl FnOnce(&Saver<'_>) -> T,
    ) -> T {
        let timer = &Mutex::new(Timer { since: Instant::now(), wait: interval, writing: false });
        let (writer, snapshots) = channel();
        std::thread::scope(|scope| {
            scope.spawn(move || {
                for body in snapshots {
                    write(body);
                    lock(timer).writing = false;
                }
            });
            work(&Saver { interval, timer, writer })
        })
    }

    /// Has `body()` saved, if it is time and the last save is on the disk.
    pub fn offer<T: Serialize>(&self, body: impl FnOnce() -> T) {
        self.encode_if_due(body).into_iter().for_each(|bytes| self.send(bytes));
    }

    /// The first half of `offer`. No other save is due until these bytes are sent and written.
    pub(super) fn encode_if_due<T: Serialize>(
        &self,
        body: impl FnOnce() -> T,
    ) -> Option<Result<Vec<u8>>> {
        let (mut timer, now) = (lock(self.timer), Instant::now());
        (!timer.writing && now - timer.since >= timer.wait).then(|| {
            let bytes = encode(&body());
            *timer =
                Timer { since: now, wait: self.interval.max(now.elapsed() * REST), writing: true };
            bytes
        })
    }

    pub(super) fn send(&self, bytes: Result<Vec<u8>>) {
        // It fails only if the writer has panicked, which the scope then reports.
        _ = self.writer.send(bytes);
    }
}

fn lock(timer: &Mutex<Timer>) -> MutexGuard<'_, Timer> {
    timer.lock().unwrap_or_else(PoisonError::into_inner)
}
