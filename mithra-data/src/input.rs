//! Where a file's bytes come from.

use std::fmt;
use std::fs::File;
use std::io::{self, Cursor, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use mithra_core::plumbing::{Blob, Named, is_address, without_secrets};

use crate::store::{self, BlobReader};
use crate::{Error, Result};

/// The most text in a sheet, a grid or a file of sequences, each of which is held whole.
pub(crate) const HELD_MEGABYTES: usize = 256;

/// What every reader takes: a path or an address, which converts to it, or bytes in memory.
///
/// For a [`Table`](crate::Table) or a [`Dataset`](crate::Dataset), a path may be a folder or a glob.
#[derive(Clone)]
pub struct InputFile {
    name: PathBuf,
    bytes: Option<Arc<[u8]>>,
    /// The paths that follow it.
    more: Vec<PathBuf>,
}

impl InputFile {
    /// The contents of a file, which messages call `name`.
    pub fn memory(name: impl Into<PathBuf>, bytes: impl AsRef<[u8]>) -> Self {
        Self { name: name.into(), bytes: Some(bytes.as_ref().into()), more: Vec::new() }
    }

    /// The files of one [`Table`](crate::Table), in order.
    pub fn all(paths: impl IntoIterator<Item: AsRef<Path>>) -> Self {
        let mut paths = paths.into_iter().map(|path| path.as_ref().to_owned());
        Self { name: paths.next().unwrap_or_default(), bytes: None, more: paths.collect() }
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
    pub fn text(&self) -> Result<String> {
        self.text_up_to(usize::MAX)
    }

    /// The same for a file of which there may be only so many megabytes, once it is decompressed.
    ///
    /// # Errors
    ///
    /// As for [`text`](Self::text), and as soon as it has more.
    pub fn text_up_to(&self, megabytes: usize) -> Result<String> {
        let add = |text: String, block: Result<String>| match text + &block? {
            text if text.len() <= megabytes.saturating_mul(1_000_000) => Ok(text),
            _ => Err(Error::form(format!(
                "it has over {megabytes} MB of text; a file of this kind may have no more"
            ))),
        };
        let text = crate::text::Blocks::open(self)
            .and_then(|mut blocks| blocks.try_fold(String::new(), add));
        text.map_err(|error| error.in_file(self.name()))
    }

    /// Each file that it stands for, with folders and globs expanded. There is at least one.
    ///
    /// # Errors
    ///
    /// If a folder cannot be listed, or a glob matches nothing.
    pub fn files(&self) -> Result<Vec<Self>> {
        if self.bytes.is_some() {
            return Ok(vec![self.clone()]);
        }
        let expand = |path: &PathBuf| {
            store::expand(path).map_err(|cause| Error::unreadable(cause).in_file(path))
        };
        let files =
            [&self.name].into_iter().chain(&self.more).map(expand).collect::<Result<Vec<_>>>()?;
        Ok(files.into_iter().flatten().map(Self::from).collect())
    }

    /// Opens each file that some inputs stand for, to be read by offset.
    pub(crate) fn stored(inputs: impl Iterator<Item = Self>) -> Result<Vec<Named>> {
        let (mut files, mut paths) = (Vec::new(), Vec::new());
        for Self { name, bytes, more } in inputs {
            match bytes {
                Some(bytes) => {
                    files.extend(store::open_all(&std::mem::take(&mut paths), true));
                    files.push(Ok((name, Arc::new(Memory(bytes)) as _)));
                }
                None => paths.extend([name].into_iter().chain(more)),
            }
        }
        files.into_iter().chain(store::open_all(&paths, true)).map(|file| Ok(file?)).collect()
    }

    /// Opens one file, to be read by offset.
    pub(crate) fn blob(&self) -> io::Result<Arc<dyn Blob>> {
        self.bytes
            .clone()
            .map_or_else(|| store::open(&self.name), |bytes| Ok(Arc::new(Memory(bytes))))
    }

    /// Opens one file or pipe, to be read in order.
    pub(crate) fn open(&self) -> io::Result<Box<dyn Read + Send>> {
        Ok(match &self.bytes {
            _ if !self.more.is_empty() => {
                return Err(io::Error::other("other files follow it, and only one is read here"));
            }
            Some(bytes) => Box::new(Cursor::new(bytes.clone())),
            None if is_address(&self.name) => Box::new(BlobReader::new(self.blob()?, 0)),
            None => Box::new(File::open(&self.name)?),
        })
    }

    /// A pipe can be read only once.
    pub(crate) fn can_reopen(&self) -> bool {
        self.bytes.is_some() || self.name.is_file() || is_address(&self.name)
    }
}

impl<P: AsRef<Path>> From<P> for InputFile {
    fn from(path: P) -> Self {
        Self::all([path])
    }
}

impl fmt::Debug for InputFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        without_secrets(&self.name).fmt(f)
    }
}

struct Memory(Arc<[u8]>);

impl Blob for Memory {
    fn size(&self) -> Option<u64> {
        Some(self.0.len() as u64)
    }

    fn append(&self, offsets: Range<u64>, bytes: &mut Vec<u8>) -> io::Result<()> {
        let place = |offset: u64| offset.min(self.0.len() as u64) as usize;
        bytes.extend_from_slice(&self.0[place(offsets.start)..place(offsets.end)]);
        Ok(())
    }

    fn stretch(&self) -> u64 {
        0
    }

    /// A reader that waits in a pool keeps these bytes, so no others can have their address.
    fn identity(&self) -> u64 {
        self.0.as_ptr().addr() as u64
    }
}

impl fmt::Debug for Memory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} bytes", self.0.len())
    }
}
