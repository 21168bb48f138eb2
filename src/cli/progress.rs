//! Progress on standard error.

use std::process::ExitCode;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::{Interrupt, tell};
use crate::cluster::Ranks;
use crate::job::Progress;
use crate::monte_carlo::{Estimate, Goal, Simulation};
use crate::{Backend, Result};

const LOGGED_INTERVAL: Duration = Duration::from_secs(2);

fn bar(total: u64, template: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(template).expect("the template is fixed");
    ProgressBar::new(total).with_style(style).with_finish(ProgressFinish::AndClear)
}

/// Gives a function that shows how many of `total` are done, on the first rank. That is a bar on a
/// terminal. Elsewhere, as under `mpirun`, it is a line every few seconds.
///
/// ```
/// let mut show = mithra::cli::progress("files", 3, &mithra::cluster::Ranks::alone());
/// (1..=3).for_each(&mut show);
/// ```
pub fn progress(unit: &'static str, total: u64, ranks: &Ranks) -> impl FnMut(u64) + Send + use<> {
    let bar = bar(total, "{wide_bar} {pos} of {len} {msg}, {elapsed} ").with_message(unit);
    let (first, mut logged) = (ranks.is_first(), Instant::now());
    move |done| {
        if first && !bar.is_hidden() {
            bar.set_position(done);
        } else if first && logged.elapsed() >= LOGGED_INTERVAL {
            logged = Instant::now();
            tell(format_args!("{done} of {total} {unit}"));
        }
    }
}

/// Runs a simulation with a bar of `paths` on a terminal, and gives the exit status too. An
/// [`Interrupt`] ends the run with the estimate so far, and saves any checkpoint.
///
/// ```
/// use mithra::monte_carlo::MonteCarlo;
///
/// let (backend, kernel) = (mithra::auto(), mithra::Kernel::trace(|k| k.uniform())?);
/// let simulation = MonteCarlo::new(&kernel).start(&backend)?;
/// let (estimate, status) = mithra::cli::watch(simulation, 1000.into(), 1000, &backend)?;
/// assert_eq!((estimate.paths, status), (1000, std::process::ExitCode::SUCCESS));
/// # Ok::<(), mithra::Error>(())
/// ```
///
/// # Errors
///
/// Those of [`Simulation::run`] and of [`Interrupt::catch`].
pub fn watch(
    simulation: Simulation<'_>,
    goal: Goal,
    paths: u64,
    backend: &dyn Backend,
) -> Result<(Estimate, ExitCode)> {
    let interrupt = Interrupt::catch()?;
    let bar = bar(paths, "{wide_bar} {percent:>3}%  {human_pos} paths, {eta} left ");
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
