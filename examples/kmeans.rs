//! Clusters the points of a table: a job in rounds, on cores, GPUs or MPI ranks.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use mithra::Precision;
use mithra::cli::{self, Fit, FitFlags};
use mithra::data::InputFile;
use mithra::mining::{Clustering, KMeans, Points};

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
    /// Start by deterministic annealing instead, which is slower and finds better clusters
    #[arg(long, conflicts_with = "initial_rows")]
    anneal: bool,
    /// The seed of the start
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Stop after this many rounds, converged or not [default: 300, or 20000 with --anneal]
    #[arg(long, allow_hyphen_values = true)]
    max_rounds: Option<u64>,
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
        let flattened =
            (fit.wants_plot() && points.dimensions() > 3).then(|| fit.plot_dimensions());
        let axes = flattened.map(|count| points.principal_axes(count, &mithra::auto())).transpose();
        let axes = axes
            .map_err(|error| format!("--watch or --plot needs the principal axes, but {error}"))?;
        let title = flattened
            .map_or("k-means".into(), |count| format!("k-means, on {count} principal axes"));
        let dot = |points: &Points, row: u64, cluster: u32| {
            let point = points.get(row).unwrap_or_default();
            let place = axes.as_ref().map_or(point.clone(), |axes| axes.project(&point));
            (place, Some(format!("cluster {cluster}")))
        };

        let (part, native) =
            (points.part(), flags.anneal.then(|| flags.fit.backend.native()).transpose()?);
        let onlooker = fit.onlooker((&title, "inertia"), part, None)?;
        let shown = onlooker.points(&points)?;
        let dots = |so_far: &Clustering| {
            let shown = shown.as_ref()?;
            let clusters = (0..).zip(so_far.assign(shown, &backend).ok()?);
            Some(clusters.map(move |(row, cluster)| dot(shown, row, cluster)))
        };
        let usual = if flags.anneal { KMeans::ANNEALED_ROUNDS } else { KMeans::DEFAULT_ROUNDS };
        let found = fit.run(flags.max_rounds.unwrap_or(usual), |rounds| {
            let rounds = onlooker.follow(rounds, |so_far: &Clustering| so_far.inertia, dots);
            match &native {
                Some(native) => kmeans.anneal_with(&points, native, rounds),
                None => kmeans.fit_with(&points, &backend, rounds),
            }
        })?;

        let clusters = if fit.wants_rows() { found.assign(&points, &backend)? } else { Vec::new() };
        fit.write(part, &["cluster"], |row| [clusters[row]]);
        fit.plot(&title, part, |row| dot(&points, part.range().start + row as u64, clusters[row]))?;
        let results = [
            ("inertia", found.inertia.into()),
            ("sizes", found.sizes.into()),
            ("centres", found.centres.into()),
        ];
        fit.print(out, &results, found.rounds, found.converged)
    })
}
