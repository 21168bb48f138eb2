//! Where a file's bytes come from.

use std::fmt;
use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// What every reader takes: a path, which converts to it, or bytes in memory.
#[derive(Clone)]
pub struct InputFile {
    name: PathBuf,
    bytes: Option<Arc<[u8]>>,
}

impl InputFile {
    /// The contents of a file, which messages call `name`.
    pub fn memory(name: impl Into<PathBuf>, bytes: impl AsRef<[u8]>) -> Self {
        Self { name: name.into(), bytes: Some(bytes.as_ref().into()) }
    }

    /// What messages call it.
    pub fn name(&self) -> &Path {
        &self.name
    }

    /// All of it as text, in any usual encoding, with LF at the end of each line.
    ///
    /// # Errors
    ///
    /// If it cannot be read, or is not text.
    pub fn text(&self) -> crate::Result<String> {
        let text = crate::text::Blocks::open(self).and_then(Iterator::collect);
        text.map_err(|error| error.in_file(self.name()))
    }

    pub(crate) fn open(&self) -> io::Result<Box<dyn Read + Send>> {
        Ok(match &self.bytes {
            Some(bytes) => Box::new(Cursor::new(bytes.clone())),
            None => Box::new(File::open(&self.name).map_err(|cause| self.explain(cause))?),
        })
    }

    fn explain(&self, cause: io::Error) -> io::Error {
        match self.name.to_str().and_then(|name| name.split_once("://")) {
            Some((scheme, _)) => {
                let cure = "only local or mounted files are read; copy it here, or pipe it in";
                io::Error::new(cause.kind(), format!("it is an address ({scheme}://), and {cure}"))
            }
            None => cause,
        }
    }

    /// A pipe can be read only once.
    pub(crate) fn can_reopen(&self) -> bool {
        self.bytes.is_some() || self.name.is_file()
    }
}

impl<P: AsRef<Path>> From<P> for InputFile {
    fn from(path: P) -> Self {
        Self { name: path.as_ref().into(), bytes: None }
    }
}

impl fmt::Debug for InputFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.name.fmt(f)
    }
}
