//! One text file: its checks on opening, its bytes and its errors.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::tree::cut;

/// A file holds no descriptor between reads, so a job may have any number of them.
#[derive(Debug)]
pub(super) struct TextFile {
    pub(super) path: PathBuf,
    /// The position of its first byte.
    pub(super) start: u64,
    pub(super) len: u64,
}

impl TextFile {
    pub(super) fn inspect(path: &Path, start: u64) -> Result<Self> {
        let mut file = Self { path: path.to_owned(), start, len: 0 };
        let head = file.measure().map_err(|cause| file.unreadable(cause))?;
        match foreign_format(&head) {
            Some(problem) => Err(file.malformed(0, problem.to_owned())),
            None => Ok(file),
        }
    }

    /// Sets the length, and returns the first bytes.
    fn measure(&mut self) -> io::Result<Vec<u8>> {
        // Before opening, which would wait on a named pipe.
        let metadata = self.path.metadata()?;
        if metadata.is_dir() {
            return Err(io::ErrorKind::IsADirectory.into());
        }
        let mut head = Vec::new();
        if metadata.is_file() {
            File::open(&self.path)?.take(64).read_to_end(&mut head)?;
        }
        // Files under /proc claim to be regular and empty.
        if !metadata.is_file() || metadata.len() == 0 && !head.is_empty() {
            return Err(io::Error::other(
                "it is a pipe or device, with no fixed size; save it to a file first",
            ));
        }
        self.len = metadata.len();
        Ok(head)
    }

    pub(super) fn end(&self) -> u64 {
        self.start + self.len
    }

    /// Appends the bytes at `offsets`.
    pub(super) fn append(&self, offsets: Range<u64>, bytes: &mut Vec<u8>) -> Result<()> {
        let len = offsets.end - offsets.start;
        bytes.reserve(len as usize);
        let mut read = || {
            let mut file = File::open(&self.path)?;
            file.seek(SeekFrom::Start(offsets.start))?;
            if file.take(len).read_to_end(bytes)? as u64 == len {
                return Ok(());
            }
            Err(io::Error::new(io::ErrorKind::UnexpectedEof, "it has shrunk since it was opened"))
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

/// Names a format that is often mistaken for UTF-8 text.
fn foreign_format(head: &[u8]) -> Option<&'static str> {
    // Latin text in UTF-16 without a BOM is valid UTF-8, with a NUL in every other byte.
    let nuls_from = |first| head.iter().skip(first).step_by(2).filter(|&&byte| byte == 0).count();
    let alternating = nuls_from(0).abs_diff(nuls_from(1)) > head.len() / 4;
    match head {
        [0xFF, 0xFE, 0, 0, ..] | [0, 0, 0xFE, 0xFF, ..] => {
            Some("the file is UTF-32; save it as UTF-8")
        }
        [0x1F, 0x8B, ..] => Some("the file is compressed with gzip; decompress it first"),
        _ if alternating || matches!(head, [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..]) => {
            Some("the file is UTF-16; save it as UTF-8")
        }
        _ => None,
    }
}
