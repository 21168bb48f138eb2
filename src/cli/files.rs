//! Files as a job's parameter.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use mithra_core::plumbing::{Excerpt, Excerpts, is_address};
use serde::ser::SerializeStruct;
use serde::{Deserialize, Serialize, Serializer};

use crate::Result;
use crate::source::Lines;

/// The arguments `FILE...`, to flatten into a job's parameters.
///
/// A mapper may start in any folder. Its plan line has only the files of its shard, with folders and
/// globs expanded, and it opens no others. So use [`lines`](Self::lines) or `dataset` as the job's
/// source, and for nothing else while the job is built.
#[derive(Clone, Debug, clap::Args, Deserialize)]
#[group(skip)]
#[command(about = None, long_about = None)]
pub struct Files {
    /// Files, folders, globs or addresses such as s3://bucket/logs/
    #[arg(required = true, value_name = "FILE")]
    // A plan finds the list by this name. Lines of version 1 have the other.
    #[serde(rename = "mithra.files", alias = "names")]
    names: Vec<PathBuf>,
    /// What a plan adds for one shard, or puts in the list's place.
    #[arg(skip)]
    #[serde(default)]
    excerpt: Option<Excerpt>,
    /// What the names are relative to.
    #[arg(skip = std::env::current_dir().unwrap_or_default())]
    folder: PathBuf,
    /// The files that the names were found to stand for.
    #[arg(skip)]
    #[serde(skip)]
    found: OnceLock<Vec<PathBuf>>,
}

impl Files {
    /// Opens them as text.
    ///
    /// # Errors
    ///
    /// Those of [`Lines::open`].
    pub fn lines(&self) -> Result<Lines> {
        if let Some(excerpt) = self.excerpt() {
            return excerpt.lines();
        }
        let lines = Lines::open(self.paths())?;
        self.note(Excerpts::paths(&lines));
        Ok(lines)
    }

    /// Opens them as a table. A reducer reads none of it. It needs the feature `data`.
    ///
    /// # Errors
    ///
    /// Those of [`Dataset::open`](crate::data::Dataset::open).
    #[cfg(feature = "data")]
    pub fn dataset(&self) -> Result<crate::data::Dataset> {
        use crate::data::Dataset;
        Ok(match self.excerpt() {
            Some(excerpt) => Dataset::of_excerpt(excerpt),
            None if mithra_core::plumbing::files_may_be_absent() => Dataset::absent(),
            None => Dataset::open(self.paths()).inspect(|dataset| self.note(dataset.paths()))?,
        })
    }

    /// The names, for printing a result. Once they have been opened, there is one for each file. A
    /// mapper may have none.
    pub fn names(&self) -> &[PathBuf] {
        self.found.get().unwrap_or(&self.names)
    }

    /// Where those are, from this process's folder.
    pub fn paths(&self) -> Vec<PathBuf> {
        let base = self.base();
        self.names().iter().map(|name| locate(base, name)).collect()
    }

    /// It is empty in the folder of the names, so that messages have them as they were given.
    fn base(&self) -> &Path {
        let is_here = std::env::current_dir().is_ok_and(|here| here == self.folder);
        if is_here { Path::new("") } else { &self.folder }
    }

    fn excerpt(&self) -> Option<Excerpt> {
        let (mut excerpt, base) = (self.excerpt.clone()?, self.base());
        excerpt.files.iter_mut().for_each(|file| file.3 = locate(base, &file.3));
        Some(excerpt)
    }

    /// A list that has been planned is expanded already.
    fn note(&self, paths: Vec<&Path>) {
        if self.base().as_os_str().is_empty() {
            self.found.get_or_init(|| paths.into_iter().map(PathBuf::from).collect());
        }
    }
}

fn locate(base: &Path, name: &Path) -> PathBuf {
    if is_address(name) { name.into() } else { base.join(name) }
}

/// In a checkpoint's name it is nothing, as that knows the files by what they hold.
impl Serialize for Files {
    fn serialize<W: Serializer>(&self, writer: W) -> Result<W::Ok, W::Error> {
        if !writer.is_human_readable() {
            return writer.serialize_unit();
        }
        let mut fields = writer.serialize_struct("Files", 2)?;
        fields.serialize_field("mithra.files", self.names())?;
        fields.serialize_field("folder", &self.folder)?;
        fields.end()
    }
}
