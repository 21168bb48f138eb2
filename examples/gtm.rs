//! Maps the points of a CSV file onto a square, by the generative topographic mapping.

mod shared;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use mithra::Precision;
use mithra::mining::Gtm;
use shared::fitting::{self, Fitting};
use shared::output::number_cell;

/// Fits a smooth sheet through the points, and gives each its place on it.
#[derive(Parser)]
#[command(name = "gtm", args_override_self = true)]
struct Flags {
    /// A point in each row, with or without a header or a column of labels
    #[arg(value_name = "POINTS.csv")]
    points: PathBuf,
    /// The nodes along each side of the sheet
    #[arg(long, default_value_t = 16, allow_hyphen_values = true)]
    latent_side: usize,
    /// The basis functions along each side: more let the sheet bend more
    #[arg(long, default_value_t = 4, allow_hyphen_values = true)]
    basis_side: usize,
    /// Fit only this many of the points, and place the others by interpolation
    #[arg(long, value_name = "POINTS", allow_hyphen_values = true)]
    sample: Option<String>,
    /// Stop after this many rounds, converged or not
    #[arg(long, default_value_t = Gtm::DEFAULT_ROUNDS, allow_hyphen_values = true)]
    max_rounds: u64,
    #[command(flatten)]
    fitting: fitting::Flags,
}

fn main() -> ExitCode {
    let flags = Flags::parse();
    mithra::cli::run_on_ranks(|ranks, out| {
        let backend = flags.fitting.backend.native()?;
        let mut run = Fitting::start("gtm", &flags.fitting, &[&flags.points], ranks)?;
        let (points, labels) = run.read_points(&flags.points, Precision::F64)?;
        let sample = fitting::sample(&points, flags.sample.as_deref())?;
        let (gtm, fitted) = (
            Gtm::new().with_latent_side(flags.latent_side).with_basis_side(flags.basis_side),
            sample.as_ref().unwrap_or(&points),
        );
        let map = run.fit(flags.max_rounds, |rounds| gtm.fit_with(fitted, &backend, rounds))?;

        let places = if run.wants_rows() { map.project(&points, &backend)? } else { Vec::new() };
        run.write(points.part(), &labels, &fitting::axes(2), |place| {
            places[place].iter().map(number_cell).collect()
        });
        run.plot("GTM", points.part(), |place| {
            (places[place].into(), labels.get(place).unwrap_or_default().into())
        })?;

        let result = serde_json::json!({ "log_likelihood": map.log_likelihood, "beta": map.beta, "fitted_points": fitted.count() });
        run.print(out, result, map.rounds, map.converged)
    })
}
