//! Text files as a job's parameter.

use std::path::PathBuf;

use mithra::source::Lines;
use serde::{Deserialize, Serialize};

#[derive(clap::Args, Serialize, Deserialize)]
pub struct Files {
    /// UTF-8 text files
    #[arg(required = true, value_name = "FILE")]
    pub names: Vec<PathBuf>,
    /// What the names are relative to, since a mapper may start anywhere.
    #[arg(skip = std::env::current_dir().unwrap_or_default())]
    folder: PathBuf,
}

impl Files {
    pub fn lines(&self) -> mithra::Result<Lines> {
        // Messages then have the names as they were given.
        let here = std::env::current_dir().is_ok_and(|here| here == self.folder);
        Lines::open(
            self.names.iter().map(|name| if here { name.clone() } else { self.folder.join(name) }),
        )
    }
}
