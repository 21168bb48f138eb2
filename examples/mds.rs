//! Places points, or any things with dissimilarities, so that their distances match.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use mithra::cli::{self, Fit, FitFlags};
use mithra::data::{InputFile, Shape};
use mithra::mining::{Dissimilarities, Embedding, Mds};
use mithra::{BoxError, Error, Precision};

/// Multidimensional scaling by SMACOF.
#[derive(Parser)]
#[command(name = "mds", args_override_self = true)]
struct Flags {
    /// A point in each row, with or without a header or a column of labels. Files, folders, globs or
    /// addresses, of CSV, Parquet or Arrow
    #[arg(value_name = "POINTS", required_unless_present = "dissimilarities")]
    points: Vec<PathBuf>,
    /// A square matrix, in place of points
    #[arg(long, value_name = "D.csv", conflicts_with_all = ["points", "sample"])]
    dissimilarities: Option<PathBuf>,
    /// The coordinates of each position
    #[arg(long, default_value_t = 2, allow_hyphen_values = true)]
    dimensions: usize,
    /// Start at these positions, which set the dimensions [default: classical scaling]
    #[arg(long, value_name = "X.csv", conflicts_with_all = ["dimensions", "sample"])]
    initial: Option<PathBuf>,
    /// Go on by deterministic annealing, which is slower and may find a lower stress
    #[arg(long, conflicts_with = "steps")]
    anneal: bool,
    /// Take exactly this many steps
    #[arg(long, value_name = "N", conflicts_with = "max_rounds", allow_hyphen_values = true)]
    steps: Option<u64>,
    /// Stop after this many steps, converged or not [default: 300, or 20000 with --anneal]
    #[arg(long, allow_hyphen_values = true)]
    max_rounds: Option<u64>,
    /// Fit only this many of the points, and place all by interpolation. 2000 suits most
    #[arg(long, value_name = "POINTS", allow_hyphen_values = true)]
    sample: Option<String>,
    #[command(flatten)]
    fit: FitFlags,
}

fn main() -> ExitCode {
    let flags = Flags::parse();
    cli::run_on_ranks(|ranks, out| {
        let backend = flags.fit.backend.native()?;
        let inputs = flags.points.iter().chain(&flags.dissimilarities).chain(&flags.initial);
        let inputs = Vec::from_iter(inputs);
        let mut fit = Fit::start("mds", &flags.fit, &inputs, ranks)?;
        let (matrix, points) = match &flags.dissimilarities {
            None => {
                let points = fit.read_points(InputFile::all(&flags.points), Precision::F64)?;
                let sample = Fit::sample(&points, flags.sample.as_deref())?;
                let matrix = Dissimilarities::between(sample.as_ref().unwrap_or(&points), &backend);
                (matrix.map_err(with_advice)?, Some((points, sample)))
            }
            Some(path) => (fit.read_dissimilarities(path)?, None),
        };
        let mds = match &flags.initial {
            Some(path) => {
                let rows =
                    flags.fit.table.shared_options().with_shape(Shape::Counted).open(path)?;
                let rows = rows.map(|row| row.map(|row| row.numbers));
                Mds::starting_at(rows.collect::<Result<_, _>>()?)
            }
            None => Mds::new(flags.dimensions),
        };
        let mds = if flags.steps.is_some() { mds.with_tolerance(0.0) } else { mds };
        let usual = if flags.anneal { Mds::ANNEALED_ROUNDS } else { Mds::DEFAULT_ROUNDS };

        let part = points.as_ref().map_or(matrix.part(), |(points, _)| points.part());
        let rows =
            points.as_ref().map(|(points, _)| points.sample_rows(matrix.count(), 0)).transpose()?;
        let onlooker = fit.onlooker(("MDS", "raw stress"), part, rows.as_deref())?;
        let dots = |so_far: &Embedding| {
            let dot = |&row: &u64| (so_far.positions[row as usize].clone(), None);
            Some(Vec::from_iter(onlooker.rows().iter().map(dot)))
        };
        let found = fit.run(flags.steps.or(flags.max_rounds).unwrap_or(usual), |rounds| {
            let rounds = onlooker.follow(rounds, |so_far: &Embedding| so_far.raw_stress, dots);
            match flags.anneal {
                true => mds.anneal_with(&matrix, &backend, rounds),
                false => mds.fit_with(&matrix, &backend, rounds),
            }
        })?;

        let positions = match &points {
            _ if !fit.wants_rows() => Vec::new(),
            Some((points, Some(sample))) => found.interpolate(sample, points, &backend)?,
            _ => part.range().map(|row| found.positions[row as usize].clone()).collect(),
        };
        let dimensions = found.positions[0].len();
        fit.map("MDS", part, dimensions, &positions)?;
        let results = [
            ("raw_stress", found.raw_stress.into()),
            ("dimensions", dimensions.into()),
            ("fitted_points", matrix.count().into()),
        ];
        fit.print(out, &results, found.rounds, found.converged)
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
