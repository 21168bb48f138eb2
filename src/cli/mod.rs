//! A job as a command that runs here, or in shards under Spark, Hadoop Streaming or Slurm.
//!
//! It needs the feature `cli`, and `clap` 4 and `serde` in your own crate, each with `derive`.
//!
//! ```no_run
//! use mithra::cluster::Program;
//! use mithra::prelude::*;
//!
//! /// Estimates π.
//! #[derive(clap::Args, serde::Serialize, serde::Deserialize)]
//! struct Darts {
//!     #[arg(long, default_value_t = 1_000_000)]
//!     throws: u64,
//! }
//!
//! fn main() -> std::process::ExitCode {
//!     let program = Program::new("pi", |darts: &Darts| {
//!         let hit = Kernel::trace(|k| Var::from((k.uniform().powi(2) + k.uniform().powi(2)).lt(1.0)))?;
//!         Ok(Job::over(0..darts.throws).apply(hit).aggregate(Mean))
//!     });
//!     mithra::cli::main(&program, |hits, (), out| Ok(writeln!(out, "{:?}", hits.output.map(|p| 4.0 * p))?))
//! }
//! ```
//!
//! ```sh
//! pi --throws 1000000000
//! pi plan --shards 8 --throws 1000000000 | pi map | pi reduce
//! pi spark --shards 8 --throws 1000000000
//! ```
//!
//! [`main_resumable`] adds a progress bar and `--checkpoint`, and an [`Invocation`] lets the flags
//! choose among several jobs. For a command of another shape, [`run`] and [`run_on_ranks`] give its errors and its status,
//! [`watch`] and [`progress()`] a bar, and the types named `…Flags` the usual flags.

mod backend;
#[cfg(feature = "data")]
mod book;
mod checkpoint;
mod count;
mod files;
#[cfg(all(feature = "data", feature = "plot"))]
mod fit;
mod interrupt;
mod invocation;
mod memory;
#[cfg(feature = "data")]
mod output;
mod progress;
mod resumable;
mod shell;
#[cfg(feature = "data")]
mod simulate;
mod status;
mod subcommands;
#[cfg(feature = "data")]
mod table;

use std::io::Write;
use std::process::ExitCode;

use clap::Args;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::cluster::{Program, Reduced, Shardable};
use crate::map::RunsOn;
use crate::{BoxError, NativeBackend};
pub use backend::BackendFlags;
#[cfg(feature = "data")]
pub use book::BookPrinter;
pub use checkpoint::CheckpointFlags;
pub use count::count;
pub use files::Files;
#[cfg(all(feature = "data", feature = "plot"))]
pub use fit::{Fit, FitFlags, Onlooker, TextFitFlags};
pub use interrupt::Interrupt;
pub use invocation::Invocation;
pub use memory::Memory;
#[cfg(feature = "data")]
pub use output::{OutputFlag, output};
pub use progress::{progress, watch};
pub use resumable::main_resumable;
pub use shell::{print_json, run, run_on_ranks, tell};
#[cfg(feature = "data")]
pub use simulate::{Simulated, SimulationFlags, checked};
#[cfg(feature = "data")]
pub use table::TableFlags;

/// Runs `program` as the command line says: here if there is no verb, or as `plan`, `map`,
/// `combine`, `reduce` or `spark`.
///
/// The job's flags are its parameters, `P`. `print` writes the result, and takes flags of its own,
/// `S`, or `()` for none.
pub fn main<P, S, W>(
    program: &Program<'_, P, W>,
    print: impl Fn(Reduced<P, W::Output>, S, &mut dyn Write) -> Result<(), BoxError>,
) -> ExitCode
where
    P: Args + Serialize + DeserializeOwned,
    S: Args,
    W: Shardable<Code: RunsOn<dyn NativeBackend>>,
{
    Invocation::parse().run(program, print)
}

/// [`main`], with your own run for when there is no verb. That has more flags, `L`, which will
/// mostly include [`BackendFlags`].
pub fn main_with<P, S, L, W>(
    program: &Program<'_, P, W>,
    print: impl FnOnce(Reduced<P, W::Output>, S, &mut dyn Write) -> Result<(), BoxError>,
    local: impl FnOnce(P, S, L, &mut dyn Write) -> Result<ExitCode, BoxError>,
) -> ExitCode
where
    P: Args + Serialize + DeserializeOwned,
    S: Args,
    L: Args,
    W: Shardable<Code: RunsOn<dyn NativeBackend>>,
{
    Invocation::parse().run_with(program, print, local)
}
