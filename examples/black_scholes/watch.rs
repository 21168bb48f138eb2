//! The progress bar and Ctrl-C.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use mithra::job::Cancel;
use mithra::monte_carlo::{Estimate, Goal, Simulation};
use mithra::{Backend, BoxError};

/// The shell's status for a program that Ctrl-C ended.
pub const INTERRUPTED: u8 = 130;

/// Runs with a bar on standard error, if that is a terminal. Ctrl-C ends the run with the estimate
/// so far. A second one, or one after the run, ends the program.
pub fn run(
    simulation: Simulation<'_>,
    goal: Goal,
    paths: u64,
    backend: &dyn Backend,
) -> Result<Estimate, BoxError> {
    let (cancel, running) = (Cancel::new(), Arc::new(AtomicBool::new(true)));
    let (simulation, still_running) = (simulation.cancelled_by(&cancel), running.clone());
    ctrlc::set_handler(move || match still_running.swap(false, Relaxed) {
        true => cancel.cancel(),
        false => std::process::exit(INTERRUPTED.into()),
    })?;

    let style =
        ProgressStyle::with_template("{wide_bar} {percent:>3}%  {human_pos} paths, {eta} left ")?;
    let bar = ProgressBar::new(paths).with_style(style).with_finish(ProgressFinish::AndClear);
    let estimate = simulation.on_progress(move |done| bar.set_position(done)).run(goal, backend);
    running.store(false, Relaxed);
    Ok(estimate?)
}
