//! Clusters the points of a table: a job in rounds, on cores, GPUs or MPI ranks.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use mithra::Precision;
use mithra::cli::{self, Fit, FitFlags};
use mithra::data::InputFile;
use mithra::mining::KMeans;

/// Finds clusters by Lloyd's k-means.
#[derive(Parser)]
#[command(name = "kmeans", args_override_self = true)]
struct Flags {
    /// A point in each row, with or without a header or a column of labels. Files, folders, globs or
    /// addresses, of CSV, Parquet or Arrow
    #[arg(value_name = "POINTS", required = true)]
    points: Vec<PathBuf>,
    /// The number of clusters, which k-means++ starts
    #[arg(long, required_unless_present = "initial_rows", allow_hyphen_values = true)]
    k: Option<usize>,
    /// Start a centre at each of these points instead, counted from 0
    #[arg(long, value_name = "ROWS", value_delimiter = ',', allow_hyphen_values = true)]
    initial_rows: Option<Vec<u64>>,
    /// The seed of k-means++
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Stop after this many rounds, converged or not
    #[arg(long, default_value_t = KMeans::DEFAULT_ROUNDS, allow_hyphen_values = true)]
    max_rounds: u64,
    /// The format that the points are held and measured in: f64 or f32
    #[arg(long, default_value_t = Precision::F64)]
    precision: Precision,
    #[command(flatten)]
    fit: FitFlags,
}

fn main() -> ExitCode {
    let flags = Flags::parse();
    cli::run_on_ranks(|ranks, out| {
        let backend = flags.fit.backend.backend()?;
        let mut fit = Fit::start("kmeans", &flags.fit, &flags.points, ranks)?;
        let points = fit.read_points(InputFile::all(&flags.points), flags.precision)?;
        let kmeans = match (&flags.initial_rows, flags.k) {
            (Some(rows), Some(k)) if k != rows.len() => {
                let rule = format!("it must be {}, the number of initial rows", rows.len());
                return Err(mithra::Error::invalid("k", k, rule).into());
            }
            (Some(rows), _) => KMeans::starting_at(points.select(rows.iter().copied())?),
            (None, k) => KMeans::new(k.unwrap_or(0)).with_seed(flags.seed),
        };
        // They come first, so that points too wide to plot cost no fit.
        let flattened = fit.wants_plot() && points.dimensions() > 3;
        let axes = flattened.then(|| points.principal_axes(2, &mithra::auto())).transpose();
        let axes = axes.map_err(|error| format!("--plot needs the principal axes, but {error}"))?;
        let found =
            fit.run(flags.max_rounds, |rounds| kmeans.fit_with(&points, &backend, rounds))?;

        let part = points.part();
        let clusters = if fit.wants_rows() { found.assign(&points, &backend)? } else { Vec::new() };
        fit.write(part, &["cluster"], |row| [clusters[row]]);
        let title = if flattened { "k-means, on the first two principal axes" } else { "k-means" };
        fit.plot(title, part, |row| {
            let point = points.get(part.range().start + row as u64).unwrap_or_default();
            let place = axes.as_ref().map_or(point.clone(), |axes| axes.project(&point));
            (place, Some(format!("cluster {}", clusters[row])))
        })?;

        let results = [
            ("inertia", found.inertia.into()),
            ("sizes", found.sizes.into()),
            ("centres", found.centres.into()),
        ];
        fit.print(out, &results, found.rounds, found.converged)
    })
}
