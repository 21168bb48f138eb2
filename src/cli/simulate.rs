//! The flags and the report of a command that estimates some means.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use serde_json::Value;

use super::{BackendFlags, count, output, print_json, watch};
use crate::data::Output;
use crate::monte_carlo::{Estimate, MonteCarlo, Statistic};
use crate::{BoxError, Kernel, Precision, Result};

/// The flags `--paths`, `--seed`, `--precision`, `--json`, `--plot` and those of the backend, to flatten
/// into a command. It needs the feature `data`. The example `photons` shows its use.
#[derive(Clone, Debug, clap::Args)]
#[group(skip)]
#[command(about = None, long_about = None)]
pub struct SimulationFlags {
    /// How many paths, written like 1e6 or 2^20
    #[arg(long, default_value = "1e6", allow_hyphen_values = true)]
    paths: String,
    /// The key of the random stream
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// The format of the arithmetic: f64 or f32
    #[arg(long, default_value_t = Precision::F64)]
    precision: Precision,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    /// Draw a picture
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,
    #[command(flatten)]
    backend: BackendFlags,
}

/// A finished run, whose results are yet to be printed.
#[derive(Debug)]
pub struct Simulated {
    /// What it found.
    pub estimate: Estimate,
    status: ExitCode,
    json: bool,
    picture: Option<Output>,
    results: Vec<(String, Vec<usize>, Vec<Statistic>)>,
}

impl SimulationFlags {
    /// Plain sampling of a kernel, with the seed and the precision of the flags.
    pub fn method<V: crate::kernel::KernelValue>(&self, kernel: Kernel<V>) -> MonteCarlo {
        MonteCarlo::new(&kernel.with_seed(self.seed).with_precision(self.precision))
    }

    /// Whether a picture is wanted.
    pub fn wants_plot(&self) -> bool {
        self.plot.is_some()
    }

    /// Runs a method under a progress bar. The picture may not overwrite any of the `inputs`.
    ///
    /// # Errors
    ///
    /// If a flag breaks a rule, the picture's file cannot be written, or the run fails.
    pub fn run(&self, method: &MonteCarlo, inputs: &[&Path]) -> Result<Simulated, BoxError> {
        let (paths, backend) = (count("paths", &self.paths)?, self.backend.backend()?);
        let picture = self.plot.as_ref().map(|path| output("plot", path, inputs)).transpose()?;
        let (estimate, status) = watch(method.start(&backend)?, paths.into(), paths, &backend)?;
        Ok(Simulated { estimate, status, json: self.json, picture, results: Vec::new() })
    }
}

/// A number, a list, or a list of rows.
fn nested(shape: &[usize], numbers: &[Option<f64>]) -> Value {
    match shape {
        [] => numbers[0].into(),
        [len, inner @ ..] => {
            numbers.chunks((numbers.len() / len).max(1)).map(|part| nested(inner, part)).collect()
        }
    }
}

impl Simulated {
    /// Adds a result to what is printed. In JSON it has `name`, and `name_stderr`.
    pub fn show(&mut self, name: &str, statistic: Statistic) {
        self.show_grid(name, &[], &[statistic]);
    }

    /// The same for a list, or for rows, of this shape. People are shown its sum.
    pub fn show_grid(&mut self, name: &str, shape: &[usize], statistics: &[Statistic]) {
        self.results.push((name.into(), shape.into(), statistics.into()));
    }

    /// Prints the results, draws any picture, and gives the exit status.
    ///
    /// # Errors
    ///
    /// Those of `out`, of `svg` and of writing the picture.
    pub fn finish(
        self,
        out: &mut dyn Write,
        svg: impl FnOnce() -> Result<String>,
    ) -> Result<ExitCode, BoxError> {
        if self.json { self.print_json(out) } else { self.print(out) }?;
        if let Some(picture) = self.picture.filter(|_| self.status == ExitCode::SUCCESS) {
            picture.write(svg()?)?;
        }
        Ok(self.status)
    }

    fn print_json(&self, out: &mut dyn Write) -> io::Result<()> {
        let Estimate { paths, report, warnings, .. } = &self.estimate;
        let results = self.results.iter().flat_map(|(name, shape, all)| {
            let means = Vec::from_iter(all.iter().map(|statistic| Some(statistic.mean)));
            let stderrs = Vec::from_iter(all.iter().map(|statistic| statistic.stderr));
            [
                (name.clone(), nested(shape, &means)),
                (format!("{name}_stderr"), nested(shape, &stderrs)),
            ]
        });
        let run: [(&str, Value); 4] = [
            ("paths", (*paths).into()),
            ("seconds", report.elapsed.as_secs_f64().into()),
            ("backend", report.backend.clone().into()),
            ("warnings", warnings.iter().map(ToString::to_string).collect()),
        ];
        print_json(out, results.chain(run.map(|(name, value)| (name.to_owned(), value))))
    }

    fn print(&self, out: &mut dyn Write) -> io::Result<()> {
        for (name, shape, all) in &self.results {
            let (name, sum) =
                (name.replace('_', " "), all.iter().map(|statistic| statistic.mean).sum::<f64>());
            match shape[..] {
                [] => writeln!(out, "{name:16} {}", all[0])?,
                _ => writeln!(
                    out,
                    "{name:16} {sum:.5} in all; --json has each of the {}",
                    all.len()
                )?,
            }
        }
        let Estimate { paths, report, warnings, .. } = &self.estimate;
        writeln!(
            out,
            "{:16} {paths} in {:.2} s on {}; each ± is a 95% interval",
            "paths",
            report.elapsed.as_secs_f64(),
            report.backend
        )?;
        warnings.iter().try_for_each(|warning| writeln!(out, "warning: {warning}"))
    }
}

/// `value`, if it is finite and `holds`.
///
/// ```
/// let error = mithra::cli::checked("albedo", 1.5, |x| x <= 1.0, "it must be at most 1").unwrap_err();
/// assert_eq!(error.to_string(), "albedo is 1.5; it must be at most 1");
/// ```
///
/// # Errors
///
/// [`Error::Invalid`](crate::Error::Invalid), which names `field` and gives the `rule`.
pub fn checked(
    field: &str,
    value: f64,
    holds: impl FnOnce(f64) -> bool,
    rule: &str,
) -> Result<f64> {
    if value.is_finite() && holds(value) {
        Ok(value)
    } else {
        Err(crate::Error::invalid(field, value, rule))
    }
}
