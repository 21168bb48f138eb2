//! Text files as a job's parameter.

use std::path::{Path, PathBuf};

use mithra_core::plumbing::Excerpt;
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::source::Lines;

/// The arguments `FILE...`, to flatten into a job's parameters.
///
/// A mapper may start in any folder. If the list is long, a plan line has only the files of its
/// shard, and its mapper opens no others. So use [`lines`](Self::lines) as the job's source, and
/// for nothing else while the job is built.
#[derive(Clone, Debug, clap::Args, Serialize, Deserialize)]
#[group(skip)]
#[command(about = None, long_about = None)]
pub struct Files {
    /// UTF-8 text files
    #[arg(required = true, value_name = "FILE")]
    // A plan finds the list by this name. Lines of version 1 have the other.
    #[serde(rename = "mithra.files", alias = "names")]
    names: Vec<PathBuf>,
    /// What a plan puts in the list's place.
    #[arg(skip)]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    excerpt: Option<Excerpt>,
    /// What the names are relative to.
    #[arg(skip = std::env::current_dir().unwrap_or_default())]
    folder: PathBuf,
}

impl Files {
    /// Opens them.
    ///
    /// # Errors
    ///
    /// Those of [`Lines::open`].
    pub fn lines(&self) -> Result<Lines> {
        // Messages then have the names as they were given.
        let here = std::env::current_dir().is_ok_and(|here| here == self.folder);
        let locate = |name: &Path| if here { name.to_owned() } else { self.folder.join(name) };
        match &self.excerpt {
            Some(excerpt) => excerpt.open(locate),
            None => Lines::open(self.names.iter().map(|name| locate(name))),
        }
    }

    /// The names as they were given, for printing a result. A mapper may have none.
    pub fn names(&self) -> &[PathBuf] {
        &self.names
    }
}
