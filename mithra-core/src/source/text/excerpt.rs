//! `Lines` of which only some files are at hand.

use std::ops::Range;
use std::path::{Path, PathBuf};

use super::Lines;
use super::file::{self, TextFile};
use crate::error::{Error, Result};
use crate::source::Source;
use crate::source::excerpt::{Excerpt, Excerpts, files_may_be_absent};

/// What every mapper may read of a file in which a jump is costly.
const COMMON_BYTES: u64 = 1 << 16;

/// What stands for a file that gave `error`, if that is allowed.
pub(super) fn stand_in(error: Error, number: usize, start: u64) -> Result<TextFile> {
    match error {
        // It has a position, so that a job over it fails and does not find it empty.
        Error::File { path, .. } if files_may_be_absent() => {
            Ok(TextFile { path, number, start, len: 1, bytes: None })
        }
        error => Err(error),
    }
}

impl Excerpt {
    /// Opens its files as text.
    pub fn lines(&self) -> Result<Lines> {
        let mut files: Vec<TextFile> = Vec::new();
        let fill = |files: &mut Vec<TextFile>, until: u64| {
            let (number, start) = files.last().map_or((0, 0), |last| (last.number + 1, last.end()));
            let (path, len) = ("of another shard".into(), until.saturating_sub(start));
            files.extend((len > 0).then_some(TextFile { path, number, start, len, bytes: None }));
        };
        let paths: Vec<PathBuf> = self.files.iter().map(|file| file.3.clone()).collect();
        for (&(number, start, len, _), found) in self.files.iter().zip(file::find(&paths, false)) {
            fill(&mut files, start);
            let (path, bytes) = found?;
            Self::check(&path, (bytes.size().unwrap_or(len), len), "bytes")?;
            files.push(TextFile { len, ..TextFile::inspect((path, bytes), number, start)? });
        }
        fill(&mut files, self.extent);
        Ok(Lines { files: files.into(), max_line_bytes: Lines::MAX_LINE_BYTES, whole: false })
    }
}

impl Excerpts for Lines {
    fn is_whole(&self) -> bool {
        self.whole
    }

    fn is_costly(&self) -> bool {
        self.files.iter().any(|file| file.stretch() > 0)
    }

    fn paths(&self) -> Vec<&Path> {
        self.files.iter().map(|file| file.path.as_path()).collect()
    }

    fn common(&self) -> Range<u64> {
        let end = |file: &TextFile| match file.stretch() {
            0 => file.len,
            _ => file.len.min(COMMON_BYTES),
        };
        0..self.files.get(self.file_at(0)).map_or(0, end)
    }

    fn excerpt(&self, positions: Range<u64>) -> Excerpt {
        let entry =
            |(file, _): (&TextFile, _)| (file.number, file.start, file.len, file.path.clone());
        let mut files = Vec::from_iter(self.spans(0..1).chain(self.spans(positions)).map(entry));
        files.retain(|&(_, _, len, _)| len > 0);
        files.dedup();
        Excerpt { files, extent: self.extent(), marks: Vec::new() }
    }
}
