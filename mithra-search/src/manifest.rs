//! The folder of an index, and the file that says what is in it. `docs/formats.md` has the format.
//!
//! Every name is like `_index`, which a walk of folders passes over. So an index may lie in a folder that is itself indexed.

use std::fmt::Display;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use mithra_cluster::plumbing::{replace_through, too_new};
use mithra_core::plumbing::refused;
use mithra_core::{Defect, Error, Result};
use serde::{Deserialize, Serialize};
use tantivy::directory::{Directory, MmapDirectory, OwnedBytes};
use xxhash_rust::xxh3::{xxh3_64, xxh3_128};

use crate::names::Entry;

const MANIFEST: &str = "_index";
pub(crate) const SEGMENT: &str = "_segment-";
pub(crate) const STAGED: &str = "_saving-";
/// An index up to this size is read through and checked whenever it is loaded, which takes milliseconds.
const CHECKED_BYTES: u64 = 32 << 20;
const MAGIC: [u8; 8] = *b"MITHRAIX";
const VERSION: u32 = 1;

/// The lines of the files, end to end, are those of the segments.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Manifest {
    pub(crate) files: Vec<Entry>,
    pub(crate) segments: Vec<Stored>,
}

/// A segment in its file, which is named by what it holds and so is never changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Stored {
    hash: u128,
    pub(crate) bytes: u64,
    pub(crate) lines: u32,
}

impl Stored {
    pub(crate) fn name(&self) -> String {
        format!("{SEGMENT}{:032x}", self.hash)
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Folder(pub(crate) PathBuf);

impl Folder {
    pub(crate) fn refusal(&self, defect: Defect, reason: impl Into<String>) -> Error {
        refused(format_args!("index {}", self.0.display()), defect, reason)
    }

    pub(crate) fn damaged(&self, cause: impl Display) -> Error {
        let cure = "delete it, and index its files again";
        self.refusal(Defect::Corrupt, format!("it is damaged ({cause}); {cure}"))
    }

    /// `None` if no index has been saved here.
    pub(crate) fn manifest(&self) -> Result<Option<Manifest>> {
        let path = self.0.join(MANIFEST);
        let bytes = match std::fs::read(&path) {
            Err(cause)
                if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
            {
                return Ok(None);
            }
            read => read.map_err(|cause| Error::file(&path, cause))?,
        };
        let damaged = || self.damaged(format_args!("{MANIFEST} is cut short or changed"));
        let (sealed, checksum) = bytes.split_last_chunk().ok_or_else(damaged)?;
        let fields = sealed.strip_prefix(&MAGIC).and_then(<[u8]>::split_first_chunk);
        let (version, payload) = fields.ok_or_else(damaged)?;
        let version = u32::from_le_bytes(*version);
        if version > VERSION {
            return Err(self.refusal(Defect::NewerVersion, too_new(version, VERSION)));
        }
        let is_whole = xxh3_64(sealed) == u64::from_le_bytes(*checksum);
        let manifest = is_whole.then(|| postcard::from_bytes::<Manifest>(payload).ok()).flatten();
        manifest.filter(Manifest::adds_up).map(Some).ok_or_else(damaged)
    }

    /// That of an index that must be here.
    pub(crate) fn saved_manifest(&self) -> Result<Manifest> {
        self.manifest()?.ok_or_else(|| {
            let reason = match (self.0.exists(), self.0.is_dir()) {
                (false, _) => "there is no such folder",
                (true, false) => "it is a file, and an index is a folder",
                (true, true) => "no index has been saved in that folder",
            };
            self.refusal(Defect::Foreign, reason)
        })
    }

    /// This is the one step at which an index changes.
    pub(crate) fn commit(&self, manifest: &Manifest) -> Result<()> {
        let head = [&MAGIC[..], &VERSION.to_le_bytes()].concat();
        let mut bytes = postcard::to_extend(manifest, head).expect("it is numbers and text");
        bytes.extend(xxh3_64(&bytes).to_le_bytes());
        self.write(MANIFEST, &bytes)
    }

    pub(crate) fn store(&self, segment: &[u8], lines: u32) -> Result<Stored> {
        let stored = Stored { hash: xxh3_128(segment), bytes: segment.len() as u64, lines };
        self.write(&stored.name(), segment).map(|()| stored)
    }

    /// The writer's lock keeps other processes away.
    fn write(&self, name: &str, mut bytes: &[u8]) -> Result<()> {
        static WRITES: AtomicU64 = AtomicU64::new(0);
        let staged = self.0.join(format!("{STAGED}{}", WRITES.fetch_add(1, Relaxed)));
        replace_through(&staged, &self.0.join(name), &mut bytes)
            .map_err(|cause| self.unwritten(cause))
    }

    pub(crate) fn unwritten(&self, cause: std::io::Error) -> Error {
        Error::io(format_args!("write the index {}", self.0.display()), cause)
    }

    pub(crate) fn load_all(&self, segments: &[Stored]) -> Result<Vec<OwnedBytes>> {
        let checked = segments.iter().map(|segment| segment.bytes).sum::<u64>() <= CHECKED_BYTES;
        segments.iter().map(|segment| self.load(segment, checked)).collect()
    }

    /// Maps a segment into memory. One that is `checked` is read through.
    pub(crate) fn load(&self, stored: &Stored, checked: bool) -> Result<OwnedBytes> {
        let name = stored.name();
        let path = self.0.join(&name);
        // The message of one that is missing or forbidden is that of any other file.
        std::fs::File::open(&path).map_err(|cause| Error::file(&path, cause))?;
        let map = || -> tantivy::Result<_> {
            Ok(MmapDirectory::open(&self.0)?.open_read(Path::new(&name))?.read_bytes()?)
        };
        let bytes = map().map_err(|cause| Error::file(&path, std::io::Error::other(cause)))?;
        if bytes.len() as u64 != stored.bytes || checked && xxh3_128(&bytes) != stored.hash {
            return Err(self.damaged(format_args!("{name} is cut short or changed")));
        }
        Ok(bytes)
    }
}

impl Manifest {
    pub(crate) fn lines(&self) -> u64 {
        self.segments.iter().map(|segment| u64::from(segment.lines)).sum()
    }

    fn adds_up(&self) -> bool {
        self.files.iter().try_fold(0_u64, |sum, file| sum.checked_add(file.lines))
            == Some(self.lines())
    }
}
