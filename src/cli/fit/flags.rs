//! The flags of a command that fits a model.

use std::path::PathBuf;

use crate::cli::{BackendFlags, CheckpointFlags, TableFlags};

/// The flags of a [`Fit`](super::Fit), to flatten into a command: `--output`, `--plot`, `--watch`, `--json`, and those of
/// a table, a checkpoint and a backend.
#[derive(Clone, Debug, clap::Args)]
#[group(skip)]
#[command(about = None, long_about = None)]
pub struct FitFlags {
    /// How the input is read.
    #[command(flatten)]
    pub table: TableFlags,
    /// Write a row of results for each point here, as .csv, .tsv, .csv.gz, .csv.zst or .parquet
    #[arg(long, value_name = "FILE")]
    pub(super) output: Option<PathBuf>,
    /// Draw the points here: as a page to turn and search if it ends in .html, and otherwise as SVG
    #[arg(long, value_name = "FILE")]
    pub(super) plot: Option<PathBuf>,
    /// Serve that page to this machine while the fit runs, and print its address
    #[arg(long)]
    pub(super) watch: bool,
    /// Print one JSON object
    #[arg(long)]
    pub(super) json: bool,
    #[command(flatten)]
    pub(super) saving: CheckpointFlags,
    /// Where to run.
    #[command(flatten)]
    pub backend: BackendFlags,
}

/// [`FitFlags`] for an input that is no table and has no plot. They convert to those.
#[derive(Clone, Debug, clap::Args)]
#[group(skip)]
#[command(about = None, long_about = None)]
pub struct TextFitFlags {
    /// Write a row of results for each document here, as .csv, .tsv, .csv.gz, .csv.zst or .parquet
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    saving: CheckpointFlags,
    #[command(flatten)]
    backend: BackendFlags,
}

impl From<TextFitFlags> for FitFlags {
    fn from(TextFitFlags { output, json, saving, backend }: TextFitFlags) -> Self {
        Self {
            table: TableFlags::default(),
            output,
            plot: None,
            watch: false,
            json,
            saving,
            backend,
        }
    }
}
