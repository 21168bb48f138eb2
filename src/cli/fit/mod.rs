//! The flags, files and results of a command that fits a model to a table.

mod flags;
mod picture;

use std::io::{self, Write};
use std::path::Path;
use std::time::Instant;

use serde_json::Value;

use super::{CheckpointFlags, Interrupt, progress};
use crate::cluster::{Checkpoint, Part, Ranks};
use crate::data::{Cell, Description, InputFile, Labels, Output};
use crate::mining::{Corpus, Dissimilarities, Points};
use crate::{BoxError, Precision, Rounds};
pub use flags::{FitFlags, TextFitFlags};
pub use picture::Onlooker;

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
    onlooker: Onlooker,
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
        let (input, labels, failures, onlooker) = Default::default();
        Ok(Self {
            flags,
            ranks,
            output,
            plot,
            onlooker,
            checkpoint,
            input,
            labels,
            seconds: 0.0,
            failures,
        })
    }

    /// Whether anything is wanted of each row.
    pub fn wants_rows(&self) -> bool {
        self.output.is_some() || self.wants_plot()
    }

    /// Whether a plot is wanted, in a file or live.
    pub fn wants_plot(&self) -> bool {
        self.plot.is_some() || self.flags.watch
    }

    /// Whether the result is to be JSON.
    pub fn wants_json(&self) -> bool {
        self.flags.json
    }

    /// Opens one more file that is to be written, such as a model. It may be none of the `inputs`.
    ///
    /// # Errors
    ///
    /// Those of [`Output::open_among`].
    pub fn open(&self, path: &Path, inputs: &[impl AsRef<Path>]) -> Result<Output, BoxError> {
        let own =
            [self.flags.output.as_deref(), self.flags.plot.as_deref(), self.flags.saving.path()];
        let taken =
            Vec::from_iter(inputs.iter().map(AsRef::as_ref).chain(own.into_iter().flatten()));
        Ok(Output::open_among(path, &taken, self.ranks)?)
    }

    /// Keeps any failure to write such a file until the result is printed.
    pub fn note(&mut self, written: Result<(), impl ToString>) {
        self.failures.extend(written.err().map(|error| error.to_string()));
    }

    /// Takes this rank's part of a corpus that it has read.
    ///
    /// # Errors
    ///
    /// Those of [`Corpus::among`].
    pub fn take_corpus(&mut self, corpus: Corpus) -> crate::Result<Corpus> {
        let (count, tokens, words) = (corpus.count(), corpus.tokens(), corpus.words().len());
        self.input = format!("{count} documents of {tokens} words, of which {words} differ");
        corpus.among(self.ranks)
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
        self.note(written);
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
    /// On a terminal, `--watch` then serves its page until Enter is pressed.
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
        self.note(saved);
        let printed = printed.and_then(|()| out.flush());
        self.onlooker.linger();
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
