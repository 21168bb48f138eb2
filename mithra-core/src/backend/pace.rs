//! How much to take on at a time. It never changes a result.

use std::time::Duration;

/// The values that one step may hold in memory before they are folded.
const HELD_VALUES: u64 = 1 << 16;

/// A number of positions, steered so that they take about a given time.
#[derive(Clone, Copy, Debug)]
pub(super) struct Pace {
    stride: u64,
    target: Duration,
}

impl Pace {
    /// Long enough to hide the cost of a step, and short enough for a prompt cancel.
    pub(super) const BRISK: Duration = Duration::from_millis(25);

    /// Starts at `stride` positions.
    pub(super) fn new(stride: u64, target: Duration) -> Self {
        Self { stride: 1 << stride.clamp(1, 1 << 62).ilog2(), target }
    }

    /// The positions to take next: a power of two.
    pub(super) fn stride(self) -> u64 {
        self.stride
    }

    /// Learns from a step over `positions`, which held `values` in memory.
    pub(super) fn record(&mut self, positions: u64, elapsed: Duration, values: u64) {
        let load = elapsed.div_duration_f64(self.target).max(values as f64 / HELD_VALUES as f64);
        let fitting = (positions as f64 / load) as u64;
        // A short step is mostly overhead and a small sample: it may not cut the stride, nor
        // raise it far.
        let grown = fitting.min(positions.saturating_mul(8)).max(self.stride);
        *self = Self::new(if load > 1.0 { fitting } else { grown }, self.target);
    }
}
