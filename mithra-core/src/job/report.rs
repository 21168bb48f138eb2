//! What a run did.

use std::fmt;
use std::time::Duration;

use crate::tree::Plan;

/// The backend, plan and time of a run. Its `Display` is one line for people.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub struct Report {
    /// The backend's name.
    pub backend: String,
    /// Tree or ordered fold.
    pub plan: Plan,
    /// The positions that this run added.
    pub positions: u64,
    /// The time that it took.
    pub elapsed: Duration,
    /// False if it was cancelled before its end.
    pub complete: bool,
    /// What the backend has to say, such as its threads and SIMD level.
    pub notes: Vec<String>,
}

/// The report of a complete run.
pub fn complete_report(backend: &str, plan: Plan, positions: u64, elapsed: Duration) -> Report {
    Report { backend: backend.into(), plan, positions, elapsed, complete: true, notes: Vec::new() }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} positions as {} in {:.3?} on {}",
            self.positions, self.plan, self.elapsed, self.backend
        )?;
        if !self.notes.is_empty() {
            write!(f, " ({})", self.notes.join(", "))?;
        }
        if self.complete { Ok(()) } else { f.write_str(", cancelled") }
    }
}
