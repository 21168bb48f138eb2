//! Pictures of results, as SVG, or as a page of HTML that can follow a fit. It needs the feature `plot`.

pub use mithra_plot::*;

use crate::monte_carlo::{MonteCarlo, Sequence};
use crate::{Backend, Result};

/// [`convergence`] stops here, as each of its points takes many runs.
pub const MOST_PATHS: u64 = 1 << 24;
const FEWEST_PATHS: u64 = 1 << 8;
const SEEDS: u64 = 16;

/// Measures error against paths for each [`Sequence`]: the root-mean-square distance from `truth`
/// over 16 seeds, at each power of two up to `paths`. `method` takes a sequence and a seed.
///
/// ```
/// use mithra::monte_carlo::MonteCarlo;
/// use mithra::prelude::*;
///
/// let square = Kernel::trace(|k| k.uniform().powi(2))?;
/// let method = |sequence, seed| Ok(MonteCarlo::new(&square.clone().with_seed(seed)).with_sequence(sequence));
/// let svg = mithra::plot::convergence("The mean of u²", 1.0 / 3.0, 1 << 10, method, &mithra::auto())?.svg()?;
/// assert!(svg.contains("sobol"));
/// # Ok::<(), mithra::Error>(())
/// ```
///
/// # Errors
///
/// Those of `method` and of its runs.
pub fn convergence(
    title: &str,
    truth: f64,
    paths: u64,
    method: impl Fn(Sequence, u64) -> Result<MonteCarlo>,
    backend: &dyn Backend,
) -> Result<Curves> {
    let powers = FEWEST_PATHS.ilog2()..=paths.clamp(4 * FEWEST_PATHS, MOST_PATHS).ilog2();
    let error_title = format!("error (root mean square of {SEEDS} seeds)");
    let mut curves = Curves::log_log(title, "paths", &error_title);
    for sequence in [Sequence::Philox, Sequence::Niederreiter, Sequence::Sobol] {
        let mut line = Vec::from_iter(powers.clone().map(|power| (1_u64 << power, 0.0)));
        for seed in 0..SEEDS {
            let mut simulation = method(sequence, seed)?.start(backend)?;
            for (paths, error) in &mut line {
                let missed = simulation.run(*paths, backend)?.value.mean - truth;
                *error = (missed / (SEEDS as f64).sqrt()).hypot(*error);
            }
        }
        // An exact result has no place on a logarithmic axis.
        let line =
            line.into_iter().map(|(paths, error)| (paths as f64, error.clamp(1e-16, f64::MAX)));
        curves = curves.with_line(&sequence.to_string(), line);
    }
    Ok(curves)
}
