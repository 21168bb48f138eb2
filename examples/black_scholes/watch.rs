//! The progress bar, Ctrl-C and SIGTERM.

use std::process::ExitCode;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use mithra::job::Progress;
use mithra::monte_carlo::{Estimate, Goal, Simulation};
use mithra::{Backend, BoxError};

use crate::shared::interrupt::Interrupt;

/// Runs with a bar on standard error, if that is a terminal, and gives the exit status too.
///
/// Either signal ends the run with the estimate so far, and saves any checkpoint. A second Ctrl-C,
/// or a signal after the run, ends the program.
pub fn run(
    simulation: Simulation<'_>,
    goal: Goal,
    paths: u64,
    backend: &dyn Backend,
) -> Result<(Estimate, ExitCode), BoxError> {
    let interrupt = Interrupt::catch()?;
    let style =
        ProgressStyle::with_template("{wide_bar} {percent:>3}%  {human_pos} paths, {eta} left ")?;
    let bar = ProgressBar::new(paths).with_style(style).with_finish(ProgressFinish::AndClear);
    let show = move |at: Progress| {
        // Resumed paths would count toward the speed.
        let first = bar.position() == 0;
        bar.set_position(at.done);
        first.then(|| bar.reset_eta());
    };
    let estimate =
        simulation.cancelled_by(&interrupt.cancel()).on_progress(show).run(goal, backend)?;
    let status = interrupt.release().filter(|_| !estimate.report.complete).unwrap_or(0);
    Ok((estimate, status.into()))
}
