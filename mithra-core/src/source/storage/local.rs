//! A file on this machine, which must stay as it was when it was opened.

use std::fs::{File, Metadata};
use std::hash::{Hash, Hasher};
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use xxhash_rust::xxh3::xxh3_64;

use super::{Blob, is_address, unreachable_address};
use crate::fingerprint::Digest;

/// The bytes at each end of a file that tell an append from a rewrite.
const END: u64 = 1024;

/// It holds no descriptor between reads, so a job may have any number of them. Bytes that are
/// appended later are not read.
#[derive(Debug, Hash)]
pub struct LocalFile {
    path: PathBuf,
    len: u64,
    inode: u64,
    modified: Option<SystemTime>,
    /// The digest of its two ends.
    ends: u64,
}

impl LocalFile {
    /// Notes what it is like. It must be a regular file.
    pub fn open(path: &Path) -> io::Result<Self> {
        let sizeless = || {
            io::Error::other("it is a pipe or device, with no fixed size; save it to a file first")
        };
        if is_address(path) {
            return Err(unreachable_address(path));
        }
        // Before opening, which would wait on a named pipe.
        match path.metadata()? {
            metadata if metadata.is_dir() => {
                let reason = "it is a folder; build with mithra's feature `data` to read its files";
                return Err(io::Error::new(io::ErrorKind::IsADirectory, reason));
            }
            metadata if !metadata.is_file() => return Err(sizeless()),
            _ => {}
        }
        let mut file = File::open(path)?;
        let metadata = file.metadata()?;
        // Files under /proc claim to be regular and empty.
        if metadata.len() == 0 && file.read(&mut [0])? > 0 {
            return Err(sizeless());
        }
        let (len, modified) = (metadata.len(), metadata.modified().ok());
        let ends = ends(&mut file, len)?;
        Ok(Self { path: path.into(), len, inode: inode(&metadata), modified, ends })
    }
}

impl Blob for LocalFile {
    fn size(&self) -> Option<u64> {
        Some(self.len)
    }

    fn append(&self, offsets: Range<u64>, bytes: &mut Vec<u8>) -> io::Result<()> {
        let mut file = File::open(&self.path)?;
        read_at(&mut file, offsets.start..offsets.end.min(self.len), bytes)?;
        // After the read, so that a write in the middle of it shows.
        let now = file.metadata()?;
        let same = inode(&now) == self.inode
            && match now.len() > self.len {
                true => ends(&mut file, self.len)? == self.ends,
                false => now.len() == self.len && now.modified().ok() == self.modified,
            };
        same.then_some(()).ok_or_else(|| io::Error::other("it has changed since it was opened"))
    }

    fn stretch(&self) -> u64 {
        0
    }

    fn identity(&self) -> u64 {
        let mut digest = Digest::default();
        self.hash(&mut digest);
        digest.finish()
    }
}

fn ends(file: &mut File, len: u64) -> io::Result<u64> {
    let (head, mut bytes) = (if len > 2 * END { END } else { len }, Vec::new());
    read_at(file, 0..head, &mut bytes)?;
    read_at(file, len.saturating_sub(END).max(head)..len, &mut bytes)?;
    Ok(xxh3_64(&bytes))
}

fn read_at(file: &mut File, offsets: Range<u64>, bytes: &mut Vec<u8>) -> io::Result<()> {
    let len = offsets.end.saturating_sub(offsets.start);
    if len == 0 {
        return Ok(());
    }
    bytes.reserve(len as usize);
    file.seek(SeekFrom::Start(offsets.start))?;
    if file.take(len).read_to_end(bytes)? as u64 == len {
        return Ok(());
    }
    Err(io::Error::new(io::ErrorKind::UnexpectedEof, "it has shrunk since it was opened"))
}

#[cfg(unix)]
fn inode(metadata: &Metadata) -> u64 {
    std::os::unix::fs::MetadataExt::ino(metadata)
}

/// Stable Rust has no such number here.
#[cfg(not(unix))]
fn inode(_: &Metadata) -> u64 {
    0
}
