//! The lines of text files, split by byte offset with no counting pass.

mod digest;
mod excerpt;
mod file;
pub(crate) mod foreign;
mod line;
mod reader;
mod short;

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::excerpt::Excerpts;
use super::{Source, summed};
use crate::error::{Error, Result};
use crate::fingerprint::Digest;
use file::TextFile;
pub use line::{Line, Place, Words};
use reader::Reader;
pub use short::Text;

/// The lines of UTF-8 files, read in parallel and in bounded memory. Clones are cheap.
///
/// A line ends at LF, CRLF or CR, or at the end of its file, and a leading BOM is dropped. A
/// line's position is its byte offset, so float results keep their last bits only over identical
/// bytes. To read a pipe, use [`Stream::fallible`](super::Stream::fallible).
///
/// With the feature `data`, a path may be a folder or a glob, and a file may be gzipped: positions
/// are then those of the plain text. `zstd` adds that compression, and `cloud` addresses such as
/// `s3://bucket/logs/`.
///
/// ```
/// use mithra::prelude::*;
/// # let path = std::env::temp_dir().join(format!("mithra-lines-{}.txt", std::process::id()));
/// # std::fs::write(&path, "to be or\r\nnot to be").unwrap();
///
/// let counts = Job::over(Lines::open([&path])?)
///     .flat_map(|line| line.into_words().map(|word| (word, 1)))
///     .aggregate(ByKey(Sum))
///     .run(&mithra::auto())?;
/// assert_eq!(counts[0], ("be".into(), 2));
/// # std::fs::remove_file(path).unwrap();
/// # Ok::<(), mithra::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Lines {
    files: Arc<[TextFile]>,
    max_line_bytes: u64,
    /// Whether every file is at hand. A mapper may have only its own, and a reducer none.
    whole: bool,
}

impl Lines {
    /// The longest line that is accepted by default: 16 MiB.
    pub const MAX_LINE_BYTES: u64 = 1 << 24;

    /// Checks the files and notes their sizes. Bytes appended later are not read, and reading a
    /// file that has changed in any other way is an [`Error::File`].
    ///
    /// # Errors
    ///
    /// [`Error::File`] for one that is missing, unreadable, truncated or not a regular file, and
    /// [`Error::Text`] for one that is plainly not UTF-8, such as UTF-16 or Parquet.
    pub fn open(paths: impl IntoIterator<Item: AsRef<Path>>) -> Result<Self> {
        let mut files: Vec<TextFile> = Vec::new();
        let paths: Vec<PathBuf> = paths.into_iter().map(|path| path.as_ref().into()).collect();
        for (number, found) in file::find(&paths, true).into_iter().enumerate() {
            let start = files.last().map_or(0, TextFile::end);
            let file = found.and_then(|found| TextFile::inspect(found, number, start));
            files.push(file.or_else(|error| excerpt::stand_in(error, number, start))?);
        }
        let whole = files.iter().all(|file| file.bytes.is_some());
        Ok(Self { files: files.into(), max_line_bytes: Self::MAX_LINE_BYTES, whole })
    }

    /// Sets the longest line that is accepted, without its ending. A longer one is an [`Error::Text`].
    #[must_use]
    pub fn with_max_line_bytes(self, max_line_bytes: u64) -> Self {
        Self { max_line_bytes, ..self }
    }

    /// The path of a [`Place::file`].
    pub fn path(&self, file: usize) -> Option<&Path> {
        self.numbered(file).map(|file| file.path.as_path())
    }

    /// The line number, from 1, of each place. Sorted places take one pass over each file.
    ///
    /// # Errors
    ///
    /// [`Error::File`] if a file can no longer be read, and [`Error::Invalid`] for a place in
    /// none of these files.
    pub fn line_numbers(&self, places: &[Place]) -> Result<Vec<u64>> {
        let mut last = (Place { file: 0, offset: 0 }, 1);
        let number = |&place: &Place| {
            if place.file != last.0.file || place < last.0 {
                last = (Place { offset: 0, ..place }, 1);
            }
            last = (place, last.1 + self.file(place)?.line_ends(last.0.offset..place.offset)?);
            Ok(last.1)
        };
        places.iter().map(number).collect()
    }

    /// Reads the line at a place again.
    ///
    /// # Errors
    ///
    /// As for reading it in a job, and [`Error::Invalid`] if no line starts there.
    pub fn line_at(&self, place: Place) -> Result<Line> {
        let file = self.file(place)?;
        // If it is not at hand, the position may be one of another file's.
        file.append(0..0, &mut Vec::new())?;
        let position = file.start + place.offset;
        match self.read(position..position + 1).next() {
            Some((_, line)) => line,
            None => {
                Err(Error::invalid("place", format_args!("{place:?}"), "a line must start there"))
            }
        }
    }

    fn numbered(&self, number: usize) -> Option<&TextFile> {
        let at = self.files.partition_point(|file| file.number <= number).checked_sub(1)?;
        Some(&self.files[at]).filter(|file| file.number == number)
    }

    fn file(&self, place: Place) -> Result<&TextFile> {
        let holds = |file: &&TextFile| place.offset < file.len || file.bytes.is_none();
        self.numbered(place.file).filter(holds).ok_or_else(|| {
            Error::invalid("place", format_args!("{place:?}"), "it must lie in one of these files")
        })
    }

    /// Each file that holds some of `positions`, with their offsets in it.
    fn spans(&self, positions: Range<u64>) -> impl Iterator<Item = (&TextFile, Range<u64>)> {
        let Range { start, end } = positions;
        let files = self.files[self.file_at(start)..].iter();
        files.take_while(move |file| file.start < end).map(move |file| {
            (file, start.saturating_sub(file.start)..(end - file.start).min(file.len))
        })
    }

    /// The index of the file that holds `position`.
    fn file_at(&self, position: u64) -> usize {
        self.files.partition_point(|file| file.end() <= position)
    }
}

impl Source for Lines {
    type Item = Line;

    fn extent(&self) -> u64 {
        self.files.last().map_or(0, TextFile::end)
    }

    fn read(&self, positions: Range<u64>) -> impl Iterator<Item = (u64, Result<Line>)> {
        self.spans(positions)
            .flat_map(|(file, offsets)| Reader::new(file, offsets, self.max_line_bytes))
    }

    fn stretch(&self) -> u64 {
        let stretches = self.files.iter().map(|file| file.stretch().min(file.len));
        stretches.max().unwrap_or(0)
    }

    fn excerpts(&self) -> Option<&dyn Excerpts> {
        Some(self)
    }

    fn describe(&self, position: u64) -> String {
        let Some(file) = self.files.get(self.file_at(position)) else {
            return format!("byte {position}");
        };
        let offset = position - file.start;
        match file.line_ends(0..offset) {
            Ok(ends) => format!("{}, line {}", file.path.display(), ends + 1),
            Err(_) => format!("{}, byte {offset}", file.path.display()),
        }
    }

    fn digest(&self, positions: Range<u64>) -> Result<Option<u64>> {
        summed(positions, &|part| {
            let mut digests =
                self.spans(part).map(|(file, offsets)| digest::of_lines(file, offsets));
            digests.try_fold(0_u64, |sum, digest| Ok(sum.wrapping_add(digest?)))
        })
    }

    /// Every mapper does this, so it reads the files' sizes and at most a megabyte of samples.
    fn identify(&self, digest: &mut Digest) -> Result<()> {
        const SAMPLES: u64 = 256;
        const SAMPLE_BYTES: u64 = 4096;
        let spacing = self.extent().div_ceil(SAMPLES).max(SAMPLE_BYTES);
        for file in self.files.iter().filter(|_| self.whole) {
            let mut samples = Vec::new();
            // Where a jump is costly, the digests of the items must do.
            let end = if file.stretch() == 0 { file.end() } else { file.start };
            for Range { start, end } in crate::tree::cut(file.start..end, spacing) {
                let end = end.min(start - start % spacing + SAMPLE_BYTES);
                if start < end {
                    file.append(start - file.start..end - file.start, &mut samples)?;
                }
            }
            digest.bytes("file").word(file.len).bytes(samples);
        }
        Ok(())
    }
}
