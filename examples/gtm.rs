//! Maps the points of a CSV file onto a square, by the generative topographic mapping.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use mithra::Precision;
use mithra::cli::{self, Fit, FitFlags};
use mithra::data::InputFile;
use mithra::mining::{Gtm, GtmMap};

/// Fits a smooth sheet through the points, and gives each its place on it.
#[derive(Parser)]
#[command(name = "gtm", args_override_self = true)]
struct Flags {
    /// A point in each row, with or without a header or a column of labels. Files, folders, globs or
    /// addresses, of CSV, Parquet or Arrow
    #[arg(value_name = "POINTS", required = true)]
    points: Vec<PathBuf>,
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
    fit: FitFlags,
}

fn main() -> ExitCode {
    let flags = Flags::parse();
    cli::run_on_ranks(|ranks, out| {
        let backend = flags.fit.backend.native()?;
        let mut fit = Fit::start("gtm", &flags.fit, &flags.points, ranks)?;
        let points = fit.read_points(InputFile::all(&flags.points), Precision::F64)?;
        let sample = Fit::sample(&points, flags.sample.as_deref())?;
        let fitted = sample.as_ref().unwrap_or(&points);
        let gtm = Gtm::new().with_latent_side(flags.latent_side).with_basis_side(flags.basis_side);

        let rows =
            sample.as_ref().map(|sample| points.sample_rows(sample.count(), 0)).transpose()?;
        let onlooker = fit.onlooker(("GTM", "log-likelihood"), points.part(), rows.as_deref())?;
        let shown = onlooker.points(fitted)?;
        let dots = |so_far: &GtmMap| {
            let places = so_far.project(shown.as_ref()?, &backend).ok()?;
            Some(places.into_iter().map(|place| (place.into(), None)))
        };
        let map = fit.run(flags.max_rounds, |rounds| {
            let rounds = onlooker.follow(rounds, |so_far: &GtmMap| so_far.log_likelihood, dots);
            gtm.fit_with(fitted, &backend, rounds)
        })?;

        let places = if fit.wants_rows() { map.project(&points, &backend)? } else { Vec::new() };
        fit.map("GTM", points.part(), 2, &places)?;
        let results = [
            ("log_likelihood", map.log_likelihood.into()),
            ("beta", map.beta.into()),
            ("fitted_points", fitted.count().into()),
        ];
        fit.print(out, &results, map.rounds, map.converged)
    })
}
