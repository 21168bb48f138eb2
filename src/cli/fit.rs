//! The flags, files and results of a command that fits a model to a table.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Instant;

use serde_json::Value;

use super::{BackendFlags, CheckpointFlags, Interrupt, TableFlags, progress};
use crate::cluster::{Checkpoint, Part, Ranks};
use crate::data::{Cell, Description, InputFile, Labels, Output};
use crate::mining::{Dissimilarities, Points};
use crate::plot::Scatter;
use crate::{BoxError, Precision, Rounds};

/// The flags of a [`Fit`], to flatten into a command: `--output`, `--plot`, `--json`, and those of
/// a table, a checkpoint and a backend.
#[derive(Clone, Debug, clap::Args)]
#[group(skip)]
#[command(about = None, long_about = None)]
pub struct FitFlags {
    /// How the input is read.
    #[command(flatten)]
    pub table: TableFlags,
    /// Write a row of results for each point here, as .csv, .csv.gz, .csv.zst or .parquet
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Draw the points here
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    saving: CheckpointFlags,
    /// Where to run.
    #[command(flatten)]
    pub backend: BackendFlags,
}

/// One run of a command such as `kmeans`, alone or under `mpirun`: it reads, fits, writes and prints.
/// It needs the features `data` and `plot`. Every method that takes `&mut self` is collective.
///
/// ```no_run
/// use clap::Parser;
/// use mithra::cli::{Fit, FitFlags};
/// use mithra::mining::KMeans;
///
/// #[derive(Parser)]
/// struct Flags {
///     points: std::path::PathBuf,
///     #[command(flatten)]
///     fit: FitFlags,
/// }
///
/// let flags = Flags::parse();
/// mithra::cli::run_on_ranks(|ranks, out| {
///     let (backend, mut fit) = (flags.fit.backend.backend()?, Fit::start("halves", &flags.fit, &[&flags.points], ranks)?);
///     let points = fit.read_points(&flags.points, mithra::Precision::F64)?;
///     let found = fit.run(100, |rounds| KMeans::new(2).fit_with(&points, &backend, rounds))?;
///     let halves = found.assign(&points, &backend)?;
///     fit.write(points.part(), &["half"], |row| [halves[row]]);
///     fit.print(out, &[("inertia", found.inertia.into())], found.rounds, found.converged)
/// });
/// ```
#[derive(Debug)]
pub struct Fit<'a> {
    flags: &'a FitFlags,
    ranks: &'a Ranks,
    output: Option<Output>,
    plot: Option<Output>,
    checkpoint: Option<Checkpoint>,
    /// How the input was understood.
    input: String,
    labels: Option<Labels>,
    seconds: f64,
    /// What could not be written. That costs neither the other file nor the printed result.
    failures: Vec<String>,
}

impl<'a> Fit<'a> {
    /// Checks all that is to be written. `name` is that of its checkpoints.
    ///
    /// # Errors
    ///
    /// If an output cannot be written or is one of the `inputs`, or the checkpoint cannot be opened.
    pub fn start(
        name: &str,
        flags: &'a FitFlags,
        inputs: &[impl AsRef<Path>],
        ranks: &'a Ranks,
    ) -> Result<Self, BoxError> {
        let mut taken = Vec::from_iter(inputs.iter().map(AsRef::as_ref).chain(flags.saving.path()));
        let mut open = |path| Output::open_among(path, &taken, ranks).inspect(|_| taken.push(path));
        let output = flags.output.as_deref().map(&mut open).transpose()?;
        let plot = flags.plot.as_deref().map(open).transpose()?;
        let checkpoint = if ranks.is_first() { flags.saving.open(name)? } else { None };
        let (input, labels, failures) = (String::new(), None, Vec::new());
        Ok(Self { flags, ranks, output, plot, checkpoint, input, labels, seconds: 0.0, failures })
    }

    /// Whether anything is wanted of each row.
    pub fn wants_rows(&self) -> bool {
        self.output.is_some() || self.wants_plot()
    }

    /// Whether a plot is wanted.
    pub fn wants_plot(&self) -> bool {
        self.plot.is_some()
    }

    /// Reads points, and keeps their labels for the results.
    ///
    /// # Errors
    ///
    /// Those of [`Points::read`].
    pub fn read_points(
        &mut self,
        input: impl Into<InputFile>,
        precision: Precision,
    ) -> Result<Points, BoxError> {
        let options = self.flags.table.options().keeping_labels(self.wants_rows());
        let read = Points::read_with(input, &options, precision, self.ranks)?;
        let (count, width, how) =
            (read.values.count(), read.values.dimensions(), described(&read.description));
        self.input = format!("{count} points of {width} coordinates, with {how}");
        self.labels = read.labels;
        Ok(read.values)
    }

    /// Reads a matrix, and keeps its labels for the results.
    ///
    /// # Errors
    ///
    /// Those of [`Dissimilarities::read`].
    pub fn read_dissimilarities(&mut self, path: &Path) -> Result<Dissimilarities, BoxError> {
        let read = Dissimilarities::read_with(path, &self.flags.table.options(), self.ranks)?;
        let (size, how) = (read.values.count(), described(&read.description));
        self.input = format!("{size} by {size} dissimilarities, with {how}");
        self.labels = read.labels;
        Ok(read.values)
    }

    /// The sample that a flag `--sample` asks for, unless that is all of the points.
    ///
    /// # Errors
    ///
    /// Those of [`count`](super::count) and of [`Points::sample`].
    pub fn sample(points: &Points, size: Option<&str>) -> crate::Result<Option<Points>> {
        let size = size.map(|text| super::count("sample", text)).transpose()?;
        size.filter(|&size| size < points.count()).map(|size| points.sample(size, 0)).transpose()
    }

    /// Times `fit`, whose `most` rounds show progress and are saved.
    ///
    /// # Errors
    ///
    /// That of `fit`; or that an [`Interrupt`] came, which ends it after a whole round.
    pub fn run<T>(
        &mut self,
        most: u64,
        fit: impl FnOnce(Rounds<'_>) -> crate::Result<T>,
    ) -> Result<T, BoxError> {
        let (interrupt, mut show) = (Interrupt::catch()?, progress("rounds", most, self.ranks));
        let rounds = Rounds::at_most(most)
            .saved_in(self.checkpoint.as_mut())
            .cancelled_by(&interrupt.cancel());
        let started = Instant::now();
        let fitted = fit(rounds.on_progress(move |round| show(round.done)))?;
        self.seconds = started.elapsed().as_secs_f64();
        if !self.ranks.any(interrupt.release().is_some())? {
            return Ok(fitted);
        }
        let saved = |path: &Path| format!("; {} has the rounds that were done", path.display());
        Err(format!("interrupted{}", self.flags.saving.path().map_or(String::new(), saved)).into())
    }

    /// Writes to `--output` any label of each of this rank's rows, numbered from 0, and its `cells`.
    pub fn write<R: IntoIterator<Item: Into<Cell>>>(
        &mut self,
        part: &Part,
        header: &[impl AsRef<str>],
        cells: impl Fn(usize) -> R,
    ) {
        let Some(output) = self.output.take() else { return };
        let label = self.labels.as_ref().map(|_| "label");
        let header = Vec::from_iter(label.into_iter().chain(header.iter().map(AsRef::as_ref)));
        let written = output.write_table_in_parts(part, &header, |row| {
            let label = self.labels.as_ref().and_then(|labels| labels.get(row)).map(Cell::from);
            label.into_iter().chain(cells(row).into_iter().map(Into::into))
        });
        self.failures.extend(written.err().map(|error| error.to_string()));
    }

    /// Draws to `--plot` the `dot` of each of this rank's rows: its place, and its group or else
    /// `None` for its label.
    ///
    /// # Errors
    ///
    /// If another rank has failed.
    pub fn plot(
        &mut self,
        title: &str,
        part: &Part,
        dot: impl Fn(usize) -> (Vec<f64>, Option<String>),
    ) -> Result<(), BoxError> {
        let Some(plot) = self.plot.take() else { return Ok(()) };
        let stride = part.total().div_ceil(Scatter::MOST_POINTS as u64);
        let shown =
            part.range().enumerate().filter(|(_, row)| row % stride == 0).map(|(row, _)| {
                let ((place, group), label) =
                    (dot(row), self.labels.as_ref().and_then(|all| all.get(row)));
                (place, group.unwrap_or_else(|| label.unwrap_or_default().into()))
            });
        let dots = self.ranks.gather(Vec::from_iter(shown))?.concat();
        if self.ranks.is_first() {
            let svg = Scatter::new(title).with_points(dots).svg();
            let written = svg.map_err(Into::into).and_then(|svg| plot.write(svg));
            self.failures.extend(written.err().map(|error| error.to_string()));
        }
        Ok(())
    }

    /// Writes and draws a position for each of this rank's rows, under the names `x0`, `x1` and so on.
    ///
    /// # Errors
    ///
    /// As for [`plot`](Self::plot).
    pub fn map(
        &mut self,
        title: &str,
        part: &Part,
        dimensions: usize,
        positions: &[impl AsRef<[f64]>],
    ) -> Result<(), BoxError> {
        let header = Vec::from_iter((0..dimensions).map(|axis| format!("x{axis}")));
        self.write(part, &header, |row| positions[row].as_ref().iter().copied());
        self.plot(title, part, |row| (positions[row].as_ref().into(), None))
    }

    /// Prints the named `results`, and those that every fit has. A list of lists is only in JSON.
    ///
    /// # Errors
    ///
    /// Any file that failed, once all is printed.
    pub fn print(
        mut self,
        out: &mut dyn Write,
        results: &[(&str, Value)],
        rounds: u64,
        converged: bool,
    ) -> Result<(), BoxError> {
        let printed = self.print_fields(out, results, rounds, converged);
        let saved = self.checkpoint.as_ref().map_or(Ok(()), CheckpointFlags::check_saved);
        self.failures.extend(saved.err().map(|error| error.to_string()));
        if self.failures.is_empty() { Ok(printed?) } else { Err(self.failures.join("; ").into()) }
    }

    fn print_fields(
        &self,
        out: &mut dyn Write,
        results: &[(&str, Value)],
        rounds: u64,
        converged: bool,
    ) -> io::Result<()> {
        let resumed = self.checkpoint.as_ref().map_or(0, Checkpoint::resumed);
        if self.flags.json {
            let shared = [
                ("iterations", rounds.into()),
                ("converged", converged.into()),
                ("resumed_iterations", resumed.into()),
                ("seconds", self.seconds.into()),
                ("ranks", self.ranks.size().into()),
                ("input", self.input.as_str().into()),
            ];
            return super::print_json(out, results.iter().cloned().chain(shared));
        }
        writeln!(out, "{:16}{}", "input", self.input)?;
        for (name, value) in results.iter().filter(|(_, value)| !value[0].is_array()) {
            writeln!(out, "{:16}{value}", name.replace('_', " "))?;
        }
        write!(out, "{:16}{rounds} in {:.3} s", "rounds", self.seconds)?;
        if resumed > 0 {
            write!(out, ", of which {resumed} were resumed")?;
        }
        writeln!(out, ": {}", if converged { "converged" } else { "stopped at the cap" })
    }
}

fn described(description: &Description) -> String {
    let advice = description.counter.as_ref().map(|_| ", and --label would leave it out");
    format!("{description}{}", advice.unwrap_or_default())
}
