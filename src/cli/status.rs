//! A mapper's progress on standard error.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::time::{Duration, Instant};

/// Hadoop ends a task that says nothing for ten minutes, and keeps all that it does say.
const LOGGED_INTERVAL: Duration = Duration::from_secs(10);
const SHOWN_INTERVAL: Duration = Duration::from_millis(200);
const CLEAR: &str = "\r\x1b[K";

/// A line that a terminal overwrites, and otherwise Hadoop's status lines.
pub(super) struct Status {
    terminal: bool,
    said: Option<Instant>,
}

impl Status {
    pub(super) fn new() -> Self {
        Self { terminal: io::stderr().is_terminal(), said: None }
    }

    pub(super) fn say(&mut self, text: impl Display) {
        let interval = if self.terminal { SHOWN_INTERVAL } else { LOGGED_INTERVAL };
        if self.said.is_none_or(|said| said.elapsed() >= interval) {
            self.said = Some(Instant::now());
            let line = if self.terminal {
                format!("{CLEAR}{text}\r")
            } else {
                format!("reporter:status:{text}\n")
            };
            // Progress is not worth failing for.
            _ = io::stderr().write_all(line.as_bytes());
        }
    }
}

impl Drop for Status {
    fn drop(&mut self) {
        if self.terminal && self.said.is_some() {
            _ = io::stderr().write_all(CLEAR.as_bytes());
        }
    }
}
