//! `Lines` of which only some files are at hand: a mapper needs its own, and a reducer none.

use std::cell::Cell;
use std::ops::Range;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Lines;
use super::file::TextFile;
use crate::error::{Error, Result};
use crate::source::Source;

thread_local! {
    static ALLOWING_ABSENT: Cell<bool> = const { Cell::new(false) };
}

/// Runs `build`, in which `Lines::open` takes a file that cannot be opened. Reading it still fails.
///
/// A job's own code opens its files, so this is the only way to tell it that they are not needed.
pub fn allowing_absent_files<T>(build: impl FnOnce() -> T) -> T {
    struct Restore(bool);
    impl Drop for Restore {
        fn drop(&mut self) {
            ALLOWING_ABSENT.set(self.0);
        }
    }
    let _restore = Restore(ALLOWING_ABSENT.replace(true));
    build()
}

/// What stands for a file that gave `error`, if that is allowed.
pub(super) fn stand_in(error: Error, number: usize, start: u64) -> Result<TextFile> {
    match error {
        // It has a position, so that a job over it fails and does not find it empty.
        Error::File { path, .. } if ALLOWING_ABSENT.get() => {
            Ok(TextFile { path, number, start, len: 1, opened: None })
        }
        error => Err(error),
    }
}

/// The files that one shard reads, and where they lie among all.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Excerpt {
    /// Each one's number, first position, length and path, in order.
    files: Vec<(usize, u64, u64, PathBuf)>,
    extent: u64,
}

impl Excerpt {
    /// Opens its files, whose paths `locate` completes.
    pub fn open(&self, locate: impl Fn(&Path) -> PathBuf) -> Result<Lines> {
        let mut files: Vec<TextFile> = Vec::new();
        let fill = |files: &mut Vec<TextFile>, until: u64| {
            let (number, start) = files.last().map_or((0, 0), |last| (last.number + 1, last.end()));
            let (path, len) = ("of another shard".into(), until.saturating_sub(start));
            files.extend((len > 0).then_some(TextFile { path, number, start, len, opened: None }));
        };
        for &(number, start, len, ref path) in &self.files {
            fill(&mut files, start);
            let file = TextFile::inspect(&locate(path), number, start)?;
            if file.len != len {
                let reason =
                    format!("it has {} bytes, and had {len} when it was planned", file.len);
                return Err(Error::File { path: file.path, cause: std::io::Error::other(reason) });
            }
            files.push(file);
        }
        fill(&mut files, self.extent);
        Ok(Lines { files: files.into(), max_line_bytes: Lines::MAX_LINE_BYTES, whole: false })
    }
}

/// What shards ask of [`Lines`].
pub trait Excerpts {
    /// Whether every file is at hand.
    fn is_whole(&self) -> bool;
    /// The positions of the first file that has any, which every excerpt has.
    fn first_file(&self) -> Range<u64>;
    /// That file, and those that hold `positions`.
    fn excerpt(&self, positions: Range<u64>) -> Excerpt;
}

impl Excerpts for Lines {
    fn is_whole(&self) -> bool {
        self.whole
    }

    fn first_file(&self) -> Range<u64> {
        0..self.files.get(self.file_at(0)).map_or(0, TextFile::end)
    }

    fn excerpt(&self, positions: Range<u64>) -> Excerpt {
        let entry =
            |(file, _): (&TextFile, _)| (file.number, file.start, file.len, file.path.clone());
        let mut files = Vec::from_iter(self.spans(0..1).chain(self.spans(positions)).map(entry));
        files.retain(|&(_, _, len, _)| len > 0);
        files.dedup();
        Excerpt { files, extent: self.extent() }
    }
}
