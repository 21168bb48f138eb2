//! `--checkpoint` and `--checkpoint-every`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::cluster::Checkpoint;
use crate::{BoxError, Error, Result};

/// The flags `--checkpoint` and `--checkpoint-every`, to flatten into a command.
#[derive(Clone, Debug, clap::Args)]
#[group(skip)]
#[command(about = None, long_about = None)]
pub struct CheckpointFlags {
    /// Save the finished work here, and resume from this file if it exists
    #[arg(long, value_name = "FILE")]
    checkpoint: Option<PathBuf>,
    /// The time between saves
    #[arg(long, value_name = "SECONDS", default_value_t = Checkpoint::DEFAULT_INTERVAL.as_secs_f64())]
    #[arg(requires = "checkpoint", allow_hyphen_values = true)]
    checkpoint_every: f64,
}

impl CheckpointFlags {
    /// The file, if one was asked for.
    pub fn path(&self) -> Option<&Path> {
        self.checkpoint.as_deref()
    }

    /// [Opens](Checkpoint::open) the checkpoint, if one was asked for.
    ///
    /// # Errors
    ///
    /// Those of opening it, and [`Error::Invalid`] for a time that is not positive.
    pub fn open(&self, name: impl serde::Serialize) -> Result<Option<Checkpoint>> {
        let seconds = self.checkpoint_every;
        if !(seconds > 0.0 && seconds.is_finite()) {
            return Err(Error::invalid(
                "checkpoint-every",
                seconds,
                "it must be a finite, positive number of seconds",
            ));
        }
        let interval = Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX);
        self.checkpoint
            .as_ref()
            .map(|path| Ok(Checkpoint::open(path, name)?.with_interval(interval)))
            .transpose()
    }

    /// Call it once the result is printed.
    ///
    /// # Errors
    ///
    /// The checkpoint's [failure](Checkpoint::failure) to save, with word that the result stands.
    pub fn check_saved(checkpoint: &Checkpoint) -> Result<(), BoxError> {
        let stands = "the result is right, and the file has the last good save";
        checkpoint.failure().map_or(Ok(()), |failure| Err(format!("{failure}; {stands}").into()))
    }
}
