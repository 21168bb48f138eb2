//! The progress bar, Ctrl-C and SIGTERM.

use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use mithra::monte_carlo::{Estimate, Goal, Simulation};
use mithra::{Backend, BoxError};
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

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
    let (stopping, finished) = (Arc::new(AtomicBool::new(false)), Arc::new(AtomicBool::new(false)));
    let status = Arc::new(AtomicUsize::new(0));
    // Schedulers often send SIGTERM twice, so a second must not cut the save short.
    for (signal, fatal) in [(SIGINT, &stopping), (SIGTERM, &finished)] {
        flag::register_conditional_shutdown(signal, 128 + signal, fatal.clone())?;
        flag::register_usize(signal, status.clone(), 128 + signal as usize)?;
        flag::register(signal, stopping.clone())?;
    }

    let style =
        ProgressStyle::with_template("{wide_bar} {percent:>3}%  {human_pos} paths, {eta} left ")?;
    let bar = ProgressBar::new(paths).with_style(style).with_finish(ProgressFinish::AndClear);
    let show = move |done| {
        // Resumed paths would count toward the speed.
        let first = bar.position() == 0;
        bar.set_position(done);
        first.then(|| bar.reset_eta());
    };
    let estimate =
        simulation.cancelled_by(&stopping.clone().into()).on_progress(show).run(goal, backend)?;
    [stopping, finished].iter().for_each(|flag| flag.store(true, SeqCst));
    let status = if estimate.report.complete { 0 } else { status.load(SeqCst) as u8 };
    Ok((estimate, status.into()))
}
