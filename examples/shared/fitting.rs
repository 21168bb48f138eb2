//! The flags and the results that `kmeans`, `mds` and `gtm` have in common.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Instant;

use mithra::cli::{BackendFlags, CheckpointFlags};
use mithra::cluster::{Checkpoint, Part, Ranks};
use mithra::mining::Points;
use mithra::{BoxError, Precision, Rounds};
use serde_json::{Value, json};

use super::interrupt::Interrupt;
use super::output::Destination;
use super::sheet::text_cell;
use super::table::{Hints, Labels, read_points};
use super::{progress, scatter};

#[derive(clap::Args)]
#[group(skip)]
pub struct Flags {
    #[command(flatten)]
    pub hints: Hints,
    /// Write a row of results for each point here, as CSV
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
    #[command(flatten)]
    pub backend: BackendFlags,
}

/// One run of an example.
pub struct Fitting<'a> {
    flags: &'a Flags,
    ranks: &'a Ranks,
    output: Option<Destination>,
    plot: Option<Destination>,
    checkpoint: Option<Checkpoint>,
    /// How the input was understood.
    pub input: String,
    seconds: f64,
    /// What could not be written. That costs neither the other file nor the printed result.
    failures: Vec<String>,
}

impl<'a> Fitting<'a> {
    /// Checks all that is to be written.
    pub fn start(
        name: &str,
        flags: &'a Flags,
        inputs: &[&Path],
        ranks: &'a Ranks,
    ) -> Result<Self, BoxError> {
        let mut taken = Vec::from_iter(inputs.iter().copied().chain(flags.saving.path()));
        let output = Destination::open(flags.output.as_deref(), &taken, ranks)?;
        taken.extend(flags.output.as_deref());
        let plot = Destination::open(flags.plot.as_deref(), &taken, ranks)?;
        let checkpoint = if ranks.is_first() { flags.saving.open(name)? } else { None };
        let (input, failures) = (String::new(), Vec::new());
        Ok(Self { flags, ranks, output, plot, checkpoint, input, seconds: 0.0, failures })
    }

    /// Whether anything is wanted of each point.
    pub fn wants_rows(&self) -> bool {
        self.output.is_some() || self.wants_plot()
    }

    pub fn wants_plot(&self) -> bool {
        self.plot.is_some()
    }

    pub fn read_points(
        &mut self,
        path: &Path,
        precision: Precision,
    ) -> Result<(Points, Labels), BoxError> {
        let (points, labels, input) =
            read_points((path, &self.flags.hints), precision, self.wants_rows(), self.ranks)?;
        self.input = input;
        Ok((points, labels))
    }

    /// Times `fit`, whose rounds show progress and are saved. A signal ends it after a whole round.
    pub fn fit<T>(
        &mut self,
        most: u64,
        fit: impl FnOnce(Rounds<'_>) -> mithra::Result<T>,
    ) -> Result<T, BoxError> {
        let (interrupt, mut show) =
            (Interrupt::catch()?, progress::show("rounds", most, self.ranks));
        let rounds = Rounds::at_most(most)
            .saved_in(self.checkpoint.as_mut())
            .cancelled_by(&interrupt.cancel());
        let started = Instant::now();
        let fitted = fit(rounds.on_progress(move |round| show(round.done)))?;
        self.seconds = started.elapsed().as_secs_f64();
        match (
            self.ranks.gather(interrupt.release())?.iter().any(Option::is_some),
            self.flags.saving.path(),
        ) {
            (true, Some(path)) => {
                Err(format!("interrupted; {} has the rounds that were done", path.display()).into())
            }
            (true, None) => Err("interrupted".into()),
            (false, _) => Ok(fitted),
        }
    }

    /// Writes any label of each of this rank's rows, and then its `cells`.
    pub fn write(
        &mut self,
        part: &Part,
        labels: &Labels,
        header: &[String],
        cells: impl Fn(usize) -> Vec<String>,
    ) {
        let Some(output) = self.output.take() else { return };
        let header =
            labels.present.then(|| "label".to_owned()).into_iter().chain(header.iter().cloned());
        let written = output.write_csv(part, header.collect(), |place| {
            labels.get(place).map(text_cell).into_iter().chain(cells(place)).collect()
        });
        self.failures.extend(written.err().map(|error| error.to_string()));
    }

    /// Draws the `dot` of each of this rank's rows, or of an even sample if there are many.
    pub fn plot(
        &mut self,
        title: &str,
        part: &Part,
        dot: impl Fn(usize) -> scatter::Dot,
    ) -> Result<(), BoxError> {
        let Some(plot) = self.plot.take() else { return Ok(()) };
        let stride = part.total().div_ceil(scatter::MOST_POINTS);
        let shown = part
            .range()
            .enumerate()
            .filter(|(_, row)| row % stride == 0)
            .map(|(place, _)| dot(place));
        let dots = self.ranks.gather(Vec::from_iter(shown))?.concat();
        let written = plot.write(|| scatter::svg(title, dots));
        self.failures.extend(written.err().map(|error| error.to_string()));
        Ok(())
    }

    /// Prints the fields of `result`, and those that every fit has. Then it reports any file that
    /// failed.
    pub fn print(
        mut self,
        out: &mut dyn Write,
        result: Value,
        rounds: u64,
        converged: bool,
    ) -> Result<(), BoxError> {
        let printed = self.print_fields(out, result, rounds, converged);
        let unsaved = self.checkpoint.as_ref().and_then(Checkpoint::failure);
        self.failures.extend(unsaved.map(|failure| {
            format!("{failure}; the result is right, and the file has the last good save")
        }));
        if self.failures.is_empty() { Ok(printed?) } else { Err(self.failures.join("; ").into()) }
    }

    fn print_fields(
        &self,
        out: &mut dyn Write,
        mut result: Value,
        rounds: u64,
        converged: bool,
    ) -> std::io::Result<()> {
        let resumed = self.checkpoint.as_ref().map_or(0, Checkpoint::resumed);
        let shared = json!({
            "iterations": rounds,
            "converged": converged,
            "resumed_iterations": resumed,
            "seconds": self.seconds,
            "ranks": self.ranks.size(),
            "input": self.input,
        });
        let fields = result.as_object_mut().expect("a result is an object");
        fields.extend(
            shared
                .as_object()
                .into_iter()
                .flatten()
                .map(|(name, value)| (name.clone(), value.clone())),
        );
        if self.flags.json {
            writeln!(out, "{result}")?;
        } else {
            writeln!(out, "{:16}{}", "input", self.input)?;
            let own = fields
                .iter()
                .filter(|(name, value)| shared.get(name).is_none() && !value[0].is_array());
            for (name, value) in own {
                writeln!(out, "{:16}{value}", name.replace('_', " "))?;
            }
            let end = if converged { "converged" } else { "stopped at the cap" };
            let resumed = if resumed > 0 {
                format!(", of which {resumed} were resumed")
            } else {
                String::new()
            };
            writeln!(out, "{:16}{rounds} in {:.3} s{resumed}: {end}", "rounds", self.seconds)?;
        }
        Ok(())
    }
}

/// The headers of coordinates.
pub fn axes(dimensions: usize) -> Vec<String> {
    (0..dimensions).map(|axis| format!("x{axis}")).collect()
}

/// The sample that `--sample` asks for, unless that is all of the points.
pub fn sample(points: &Points, size: Option<&str>) -> mithra::Result<Option<Points>> {
    let size = size.map(|text| mithra::cli::count("sample", text)).transpose()?;
    size.filter(|&size| size < points.count()).map(|size| points.sample(size, 0)).transpose()
}
