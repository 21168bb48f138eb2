//! One text file: its checks on opening, its bytes and its errors.

use std::io;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use super::foreign::Foreign;
use crate::error::{Error, Result};
use crate::source::excerpt::absent;
use crate::source::storage::{Blob, LocalFile, Named, storage};
use crate::tree::cut;

#[derive(Debug)]
pub(super) struct TextFile {
    pub(super) path: PathBuf,
    /// Its place among all the files.
    pub(super) number: usize,
    /// The position of its first byte.
    pub(super) start: u64,
    pub(super) len: u64,
    /// `None` if it stands for what is not at hand, and so cannot be read.
    pub(super) bytes: Option<Arc<dyn Blob>>,
}

/// The files that `paths` name. Unless they are `measured`, a compressed one has no size.
pub(super) fn find(paths: &[PathBuf], measured: bool) -> Vec<Result<Named>> {
    let plain = |path: &PathBuf| match LocalFile::open(path) {
        Ok(file) => Ok((path.clone(), Arc::new(file) as _)),
        Err(cause) => Err(Error::file(path, cause)),
    };
    storage().map_or_else(|| paths.iter().map(plain).collect(), |all| all.texts(paths, measured))
}

impl TextFile {
    /// Refuses what is plainly not text.
    pub(super) fn inspect((path, bytes): Named, number: usize, start: u64) -> Result<Self> {
        let (len, mut head) = (bytes.size().unwrap_or(0), Vec::new());
        bytes.append(0..64, &mut head).map_err(|cause| Error::file(&path, cause))?;
        let file = Self { path, number, start, len, bytes: Some(bytes) };
        match Foreign::of(&head) {
            Some(foreign) => Err(file.malformed(0, format!("the file is {foreign}"))),
            None => Ok(file),
        }
    }

    pub(super) fn end(&self) -> u64 {
        self.start + self.len
    }

    /// How many of its bytes one thread should read in order.
    pub(super) fn stretch(&self) -> u64 {
        self.bytes.as_ref().map_or(0, |bytes| bytes.stretch())
    }

    /// Appends the bytes at `offsets`, if they are still those of the file that was opened.
    pub(super) fn append(&self, offsets: Range<u64>, bytes: &mut Vec<u8>) -> Result<()> {
        let whole = bytes.len() as u64 + (offsets.end - offsets.start);
        let read =
            self.bytes.as_ref().ok_or_else(absent).and_then(|own| own.append(offsets, bytes));
        let read = read.and_then(|()| match bytes.len() as u64 == whole {
            true => Ok(()),
            false => Err(io::Error::other("it has shrunk since it was planned")),
        });
        read.map_err(|cause| Error::file(&self.path, cause))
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

    pub(super) fn malformed(&self, byte: u64, problem: String) -> Error {
        match self.line_ends(0..byte) {
            Ok(ends) => Error::Text { path: self.path.clone(), line: ends + 1, byte, problem },
            Err(error) => error,
        }
    }
}
