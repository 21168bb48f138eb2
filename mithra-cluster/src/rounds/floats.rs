//! Tells a model that has broken down from one that has converged. Most stopping rules cannot:
//! `f64::max` passes over a NaN, and infinity equals itself.

use std::cell::Cell;

use mithra_core::plumbing::{Sink, walk};
use mithra_core::{Error, Result};
use serde::Serialize;

/// How many floats of each kind a model has.
#[derive(Clone, Copy, Default)]
pub(super) struct Floats {
    finite: u64,
    infinite: u64,
    nan: u64,
}

impl Floats {
    pub(super) fn of(model: &impl Serialize) -> Self {
        let counts = Cell::default();
        // A model that cannot be serialised has those that came before it failed.
        _ = walk(model, Counter(&counts));
        counts.get()
    }

    /// The first model may have NaNs that stand for something, and any may have infinities that do.
    pub(super) fn check_since(self, first: Self, round: u64) -> Result<()> {
        let Self { finite, infinite, nan } = self;
        if nan <= first.nan && (finite > 0 || infinite + nan == 0) {
            return Ok(());
        }
        let (bad, all) = (infinite + nan, finite + infinite + nan);
        Err(Error::invalid(
            format!("the model after round {round}"),
            format_args!("NaN or infinite in {bad} of its {all} floats"),
            "that is no convergence, so the step must keep it finite",
        ))
    }
}

#[derive(Clone, Copy)]
struct Counter<'a>(&'a Cell<Floats>);

impl Sink for Counter<'_> {
    fn fresh(&self) -> Self {
        *self
    }

    fn word(&mut self, _: u64, _: u64) {}

    fn bytes(&mut self, _: &[u8]) {}

    fn total(&self) -> u64 {
        0
    }

    fn float(&mut self, _: u64, float: f64) {
        self.0.update(|Floats { finite, infinite, nan }| Floats {
            finite: finite + u64::from(float.is_finite()),
            infinite: infinite + u64::from(float.is_infinite()),
            nan: nan + u64::from(float.is_nan()),
        });
    }
}
