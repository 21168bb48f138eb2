//! Progress on standard error.

use std::io::{self, Write};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use mithra::cluster::Ranks;

const LOGGED_INTERVAL: Duration = Duration::from_secs(2);

/// Gives a function that shows how many of `total` are done, on the first rank. That is a bar on a
/// terminal. Elsewhere, as under `mpirun`, it is a line every few seconds.
pub fn show(unit: &'static str, total: u64, ranks: &Ranks) -> impl FnMut(u64) + Send + use<> {
    let style = ProgressStyle::with_template(&format!(
        "{{wide_bar}} {{pos}} of {{len}} {unit}, {{elapsed}} "
    ));
    let bar = ProgressBar::new(total)
        .with_style(style.expect("the template is fixed"))
        .with_finish(ProgressFinish::AndClear);
    let (first, mut logged) = (ranks.is_first(), Instant::now());
    move |done| {
        if first && !bar.is_hidden() {
            bar.set_position(done);
        } else if first && logged.elapsed() >= LOGGED_INTERVAL {
            logged = Instant::now();
            // Progress is not worth failing for.
            _ = writeln!(io::stderr(), "{done} of {total} {unit}");
        }
    }
}
