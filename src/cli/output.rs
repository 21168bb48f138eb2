//! A file that a command writes.

use std::path::{Path, PathBuf};

use crate::BoxError;
use crate::cluster::Ranks;
use crate::data::Output;

const OUTPUT: &str = "mithra.output";

/// The flag `--output`, to flatten into the flags that print a table. [`main`](super::main) tries its
/// path first, so a bad one costs no work under any verb. It needs the feature `data`.
#[derive(Clone, Debug, clap::Args)]
#[group(skip)]
#[command(about = None, long_about = None)]
pub struct OutputFlag {
    /// Write the table here, as .csv, .csv.gz, .csv.zst or .parquet [default: CSV on standard output]
    #[arg(id = OUTPUT, long = "output", value_name = "FILE")]
    output: Option<PathBuf>,
}

impl OutputFlag {
    /// Opens the file, or standard output if none was named.
    ///
    /// # Errors
    ///
    /// Those of [`Output::open`], which refuses a file that is among the `inputs`.
    pub fn open(&self, inputs: &[PathBuf]) -> Result<Output, BoxError> {
        let Some(path) = &self.output else { return Ok(Output::standard()) };
        let inputs = Vec::from_iter(inputs.iter().map(PathBuf::as_path));
        Output::open(path, &inputs).map_err(|error| format!("--output {error}").into())
    }
}

/// Tries the `--output` of an [`OutputFlag`], if the command has one and was given it.
pub(super) fn try_output(flags: &clap::ArgMatches) -> Result<(), BoxError> {
    let paths =
        |id| flags.try_get_many::<PathBuf>(id).ok().flatten().into_iter().flatten().cloned();
    let output = paths(OUTPUT).next();
    // Opening a named pipe would be the end of it for its reader.
    let output = output.filter(|path| path.is_file() || path.is_dir() || !path.exists());
    OutputFlag { output }.open(&Vec::from_iter(paths("names").chain(paths("checkpoint")))).map(drop)
}

/// [Opens](Output::open) the file that `flag` names, for a command that does not run on ranks. If
/// `mpirun` has started copies of it, only the first will write, or without the feature `mpi` they
/// are refused. Call it once. It needs the feature `data`.
///
/// # Errors
///
/// Those of `Output::open` and of [`Ranks::world`].
pub fn output(flag: &str, path: &Path, taken: &[&Path]) -> Result<Output, BoxError> {
    Ranks::world(|ranks| {
        Output::open_among(path, taken, ranks).map_err(|error| format!("{flag} {error}").into())
    })
}
