//! One text file: its checks on opening, its bytes and its errors.

use std::fs::{File, Metadata};
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use xxhash_rust::xxh3::xxh3_64;

use super::foreign::{self, Foreign};
use crate::error::{Error, Result};
use crate::tree::cut;

/// The bytes at each end of a file that tell its format, and an append from a rewrite.
const END: u64 = 1024;

/// A file holds no descriptor between reads, so a job may have any number of them.
#[derive(Debug)]
pub(super) struct TextFile {
    pub(super) path: PathBuf,
    /// Its place among the paths that were given.
    pub(super) number: usize,
    /// The position of its first byte.
    pub(super) start: u64,
    pub(super) len: u64,
    /// `None` if it stands for what is not at hand, and so cannot be read.
    pub(super) opened: Option<Opened>,
}

/// What a file was like when it was opened.
#[derive(Debug)]
pub(super) struct Opened {
    inode: u64,
    modified: Option<SystemTime>,
    /// The digest of its two ends.
    ends: u64,
}

impl TextFile {
    pub(super) fn inspect(path: &Path, number: usize, start: u64) -> Result<Self> {
        let mut file = Self { path: path.to_owned(), number, start, len: 0, opened: None };
        let ends =
            file.measure().map_err(|cause| file.unreadable(foreign::address(path, cause)))?;
        match Foreign::of(&ends) {
            Some(foreign) => Err(file.malformed(0, format!("the file is {foreign}"))),
            None => Ok(file),
        }
    }

    /// Notes what it is like, and returns its ends.
    fn measure(&mut self) -> io::Result<Vec<u8>> {
        let sizeless = || {
            io::Error::other("it is a pipe or device, with no fixed size; save it to a file first")
        };
        // Before opening, which would wait on a named pipe.
        match self.path.metadata()? {
            metadata if metadata.is_dir() => return Err(io::ErrorKind::IsADirectory.into()),
            metadata if !metadata.is_file() => return Err(sizeless()),
            _ => {}
        }
        let mut file = File::open(&self.path)?;
        let metadata = file.metadata()?;
        // Files under /proc claim to be regular and empty.
        if metadata.len() == 0 && file.read(&mut [0])? > 0 {
            return Err(sizeless());
        }
        self.len = metadata.len();
        let (ends, modified) = (self.ends(&mut file)?, metadata.modified().ok());
        self.opened = Some(Opened { inode: inode(&metadata), modified, ends: xxh3_64(&ends) });
        Ok(ends)
    }

    fn ends(&self, file: &mut File) -> io::Result<Vec<u8>> {
        let (head, mut bytes) = (if self.len > 2 * END { END } else { self.len }, Vec::new());
        read_at(file, 0..head, &mut bytes)?;
        read_at(file, self.len.saturating_sub(END).max(head)..self.len, &mut bytes)?;
        Ok(bytes)
    }

    pub(super) fn end(&self) -> u64 {
        self.start + self.len
    }

    /// Appends the bytes at `offsets`, if they are still those of the file that was opened.
    pub(super) fn append(&self, offsets: Range<u64>, bytes: &mut Vec<u8>) -> Result<()> {
        let read = || {
            let absent =
                || io::Error::new(io::ErrorKind::NotFound, "it is not at hand in this task");
            let (opened, mut file) =
                (self.opened.as_ref().ok_or_else(absent)?, File::open(&self.path)?);
            read_at(&mut file, offsets, bytes)?;
            // After the read, so that a write in the middle of it shows.
            let now = file.metadata()?;
            let same = inode(&now) == opened.inode
                && match now.len() > self.len {
                    true => xxh3_64(&self.ends(&mut file)?) == opened.ends,
                    false => now.len() == self.len && now.modified().ok() == opened.modified,
                };
            same.then_some(()).ok_or_else(|| io::Error::other("it has changed since it was opened"))
        };
        read().map_err(|cause| self.unreadable(cause))
    }

    /// How many line endings begin at `offsets`, which must not start within a CRLF.
    pub(super) fn line_ends(&self, offsets: Range<u64>) -> Result<u64> {
        let (mut ends, mut bytes) = (0, vec![0]);
        for chunk in cut(offsets, 1 << 18) {
            // One byte stays, for a CRLF across chunks.
            bytes.drain(..bytes.len() - 1);
            self.append(chunk, &mut bytes)?;
            let found = memchr::memchr2_iter(b'\n', b'\r', &bytes[1..]);
            ends += found.filter(|&i| bytes[i..i + 2] != *b"\r\n").count() as u64;
        }
        Ok(ends)
    }

    fn unreadable(&self, cause: io::Error) -> Error {
        Error::File { path: self.path.clone(), cause }
    }

    pub(super) fn malformed(&self, byte: u64, problem: String) -> Error {
        match self.line_ends(0..byte) {
            Ok(ends) => Error::Text { path: self.path.clone(), line: ends + 1, byte, problem },
            Err(error) => error,
        }
    }
}

fn read_at(file: &mut File, offsets: Range<u64>, bytes: &mut Vec<u8>) -> io::Result<()> {
    let len = offsets.end - offsets.start;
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
