//! Places points, or any things with dissimilarities, so that their distances match.

mod matrix;
#[path = "../shared/mod.rs"]
mod shared;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use mithra::mining::{Dissimilarities, Mds};
use mithra::{BoxError, Error, Precision};
use shared::fitting::{self, Fitting};
use shared::output::number_cell;

/// Multidimensional scaling by SMACOF.
#[derive(Parser)]
#[command(name = "mds", args_override_self = true)]
struct Flags {
    /// A point in each row, with or without a header or a column of labels
    #[arg(value_name = "POINTS.csv", required_unless_present = "dissimilarities")]
    points: Option<PathBuf>,
    /// A square matrix, in place of points
    #[arg(long, value_name = "D.csv", conflicts_with_all = ["points", "sample"])]
    dissimilarities: Option<PathBuf>,
    /// The coordinates of each position
    #[arg(long, default_value_t = 2, allow_hyphen_values = true)]
    dimensions: usize,
    /// Start at these positions, which set the dimensions [default: classical scaling]
    #[arg(long, value_name = "X.csv", conflicts_with_all = ["dimensions", "sample"])]
    initial: Option<PathBuf>,
    /// Take exactly this many steps
    #[arg(long, value_name = "N", conflicts_with = "max_rounds", allow_hyphen_values = true)]
    steps: Option<u64>,
    /// Stop after this many steps, converged or not
    #[arg(long, default_value_t = Mds::DEFAULT_ROUNDS, allow_hyphen_values = true)]
    max_rounds: u64,
    /// Fit only this many of the points, and place all by interpolation. 2000 suits most
    #[arg(long, value_name = "POINTS", allow_hyphen_values = true)]
    sample: Option<String>,
    #[command(flatten)]
    fitting: fitting::Flags,
}

fn main() -> ExitCode {
    let flags = Flags::parse();
    mithra::cli::run_on_ranks(|ranks, out| {
        let backend = flags.fitting.backend.native()?;
        let inputs = Vec::from_iter(
            [&flags.points, &flags.dissimilarities, &flags.initial]
                .into_iter()
                .flatten()
                .map(PathBuf::as_path),
        );
        let mut run = Fitting::start("mds", &flags.fitting, &inputs, ranks)?;
        let (matrix, labels, points) = match &flags.points {
            Some(path) => {
                let (points, labels) = run.read_points(path, Precision::F64)?;
                let sample = fitting::sample(&points, flags.sample.as_deref())?;
                let matrix = Dissimilarities::between(sample.as_ref().unwrap_or(&points), &backend);
                (matrix.map_err(with_advice)?, labels, Some((points, sample)))
            }
            None => {
                let (matrix, labels, input) =
                    matrix::dissimilarities(inputs[0], &flags.fitting.hints, ranks)?;
                run.input = input;
                (matrix, labels, None)
            }
        };
        let initial = flags.initial.as_deref();
        let initial =
            initial.map(|path| matrix::positions(path, &flags.fitting.hints)).transpose()?;
        let mds = initial.map_or(Mds::new(flags.dimensions), Mds::starting_at);
        let mds = if flags.steps.is_some() { mds.with_tolerance(0.0) } else { mds };
        let found = run.fit(flags.steps.unwrap_or(flags.max_rounds), |rounds| {
            mds.fit_with(&matrix, &backend, rounds)
        })?;

        let part = points.as_ref().map_or(matrix.part(), |(points, _)| points.part());
        let positions = match &points {
            _ if !run.wants_rows() => Vec::new(),
            Some((points, Some(sample))) => found.interpolate(sample, points, &backend)?,
            _ => part.range().map(|row| found.positions[row as usize].clone()).collect(),
        };
        let (header, dimensions) =
            (fitting::axes(found.positions[0].len()), found.positions[0].len());
        run.write(part, &labels, &header, |place| {
            positions[place].iter().map(number_cell).collect()
        });
        run.plot("MDS", part, |place| {
            (positions[place].clone(), labels.get(place).unwrap_or_default().into())
        })?;

        let result = serde_json::json!({ "raw_stress": found.raw_stress, "dimensions": dimensions, "fitted_points": matrix.count() });
        run.print(out, result, found.rounds, found.converged)
    })
}

/// Puts the library's advice on a matrix that is too large in this program's terms.
fn with_advice(error: Error) -> BoxError {
    match &error {
        Error::Invalid { rule, .. } if rule.ends_with("interpolation") => {
            format!("{error}, as with --sample 2000").into()
        }
        _ => error.into(),
    }
}
