//! Two aggregators of your own over one random walk: one associative but not commutative, and one
//! with no law.

use std::io::{Write, stdout};

use mithra::prelude::*;

/// The deepest fall from a peak. Stretches of the walk can be joined, but only in order.
struct Drawdown;

/// A stretch of the walk, measured from its start.
#[derive(Clone, Copy, Default)]
struct Stretch {
    end: f64,
    peak: f64,
    trough: f64,
    fall: f64,
}

impl Aggregate<f64> for Drawdown {
    type State = Stretch;
    type Law = Associative;
    type Output = f64;

    fn empty(&self) -> Stretch {
        Stretch::default()
    }

    fn add(&self, walk: &mut Stretch, &step: &f64, _position: u64) {
        self.merge(
            walk,
            Stretch {
                end: step,
                peak: step.max(0.0),
                trough: step.min(0.0),
                fall: (-step).max(0.0),
            },
        );
    }

    fn merge(&self, left: &mut Stretch, right: Stretch) {
        left.fall = left.fall.max(right.fall).max(left.peak - (left.end + right.trough));
        left.peak = left.peak.max(left.end + right.peak);
        left.trough = left.trough.min(left.end + right.trough);
        left.end += right.end;
    }

    fn output(&self, walk: Stretch) -> mithra::Result<f64> {
        Ok(walk.fall)
    }
}

fn main() -> Result<(), mithra::BoxError> {
    let steps = Job::over(0..10_000_000).apply(Kernel::trace(|k| k.normal())?);

    let (fall, report) = steps.clone().aggregate(Drawdown).run_reported(&mithra::auto())?;
    writeln!(stdout(), "deepest fall: {fall}\n  {report}")?;

    // Sell at each fall of 50 from the peak, and start again. What a stretch does depends on all
    // that came before it, so there is no merge. The draws are still made in parallel.
    let stop_losses = steps.fold((0_u64, 0.0_f64), |(sales, below_peak), step| {
        *below_peak = (*below_peak - step).max(0.0);
        if *below_peak > 50.0 {
            (*sales, *below_peak) = (*sales + 1, 0.0);
        }
    });
    let ((sales, _), report) = stop_losses.run_reported(&mithra::auto())?;
    Ok(writeln!(stdout(), "stop-loss sales: {sales}\n  {report}")?)
}
