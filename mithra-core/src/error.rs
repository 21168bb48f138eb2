//! The one error type.

use std::fmt::{self, Display};
use std::ops::Range;
use std::path::{Path, PathBuf};

use crate::program::SourceLine;
use crate::source::storage::without_secrets;

/// Any error that a user's map or iterator returns.
pub type BoxError = Box<dyn std::error::Error + Send + Sync + 'static>;

/// A result whose error is [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What can go wrong in building or running a job. Each message is complete, cause included.
///
/// `Debug` gives the message too, so a `main` that returns one prints a sentence.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An input breaks a rule.
    #[error("{field} is {value}; {rule}{}", Traced(*at))]
    #[non_exhaustive]
    Invalid {
        /// The input's name.
        field: String,
        /// Its value.
        value: String,
        /// The rule, such as "it must be positive".
        rule: String,
        /// The line that traced it, if it is a part of a kernel.
        at: Option<SourceLine>,
    },

    /// The map or a source's iterator failed. Of several failures, this is the first in the input.
    #[error("{place}: {cause}")]
    #[non_exhaustive]
    Item {
        /// The item's position in the source.
        position: u64,
        /// The same in words, such as "log.txt, line 12".
        place: String,
        /// The user's error.
        cause: BoxError,
    },

    /// A file could not be read.
    #[error("file {} cannot be read: {cause}", path.display())]
    #[non_exhaustive]
    File {
        /// The file.
        path: PathBuf,
        /// The reason.
        cause: std::io::Error,
    },

    /// A file's bytes are not lines of UTF-8 text.
    #[error("{}, line {line} (byte {byte}): {problem}", path.display())]
    #[non_exhaustive]
    Text {
        /// The file.
        path: PathBuf,
        /// The line, from 1.
        line: u64,
        /// The offset in the file, from 0.
        byte: u64,
        /// What is wrong there.
        problem: String,
    },

    /// A table could not be read or written.
    #[error("{0}")]
    Data(
        /// A `mithra::data::Error`, which has the file, the line and the column.
        BoxError,
    ),

    /// A result does not fit its type.
    #[error("{what} does not fit in {target}")]
    #[non_exhaustive]
    Overflow {
        /// The result, such as "the sum 300".
        what: String,
        /// The type.
        target: &'static str,
    },

    /// A statistic was given NaN or infinite values.
    #[error("{count} of the values are NaN or infinite, the first at position {first}; {cure}")]
    #[non_exhaustive]
    NonFinite {
        /// How many.
        count: u64,
        /// The lowest position in the source that gave one.
        first: u64,
        /// What to do about it.
        cure: &'static str,
    },

    /// A derivative taken path by path would be wrong.
    #[error(
        "the pathwise derivative by {parameter} would be wrong, since {cause}{} depends on it; \
         if no output jumps there, mark the condition `continuous()`, or the whole number \
         `frozen()`, as in `x.floor().frozen()` for the cell of an interpolation; otherwise smooth \
         the jump with `smooth_step`, or bump the parameter on common draws, as you must for \
         a distribution's shape or a count's mean",
        Traced(*at)
    )]
    #[non_exhaustive]
    Discontinuous {
        /// The parameter.
        parameter: String,
        /// What jumps, such as "a comparison".
        cause: &'static str,
        /// The line that traced that.
        at: Option<SourceLine>,
    },

    /// The aggregate under one key has no result.
    #[error("key {key}: {cause}")]
    #[non_exhaustive]
    Key {
        /// The lowest such key, in its `Debug` form.
        key: String,
        /// The reason.
        cause: Box<Error>,
    },

    /// A result was asked of work that is not complete.
    #[error("positions {}..{} have not been run", missing.start, missing.end)]
    #[non_exhaustive]
    Incomplete {
        /// The first gap. It ends at `u64::MAX` for an iterator that has not ended.
        missing: Range<u64>,
    },

    /// A checkpoint, plan line or shard line cannot be used.
    #[error("{place}: {reason}")]
    #[non_exhaustive]
    Refused {
        /// Which one, such as "checkpoint run.ckpt" or "line 12".
        place: String,
        /// The kind of reason.
        defect: Defect,
        /// The reason, and what to do about it.
        reason: String,
    },

    /// Writing a file, or using a pipe or another program, failed.
    #[error("cannot {action}: {cause}")]
    #[non_exhaustive]
    Io {
        /// What was tried, such as "save checkpoint run.ckpt".
        action: String,
        /// The reason.
        cause: std::io::Error,
    },

    /// Another rank of an MPI job failed.
    #[error("rank {rank}: {message}")]
    #[non_exhaustive]
    Rank {
        /// The lowest that did.
        rank: usize,
        /// Its error, or the message of its panic.
        message: String,
    },

    /// A backend could not do its work.
    #[error("backend {backend}: {cause}")]
    #[non_exhaustive]
    Backend {
        /// Its name.
        backend: String,
        /// The reason.
        cause: BoxError,
    },
}

struct Traced(Option<SourceLine>);

impl Display for Traced {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.map_or(Ok(()), |origin| write!(f, " (traced at {origin})"))
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Display::fmt(self, f)
    }
}

/// Why stored work is [refused](Error::Refused).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Defect {
    /// It is something else altogether.
    Foreign,
    /// It ends early.
    Truncated,
    /// It has changed since it was written.
    Corrupt,
    /// A later release wrote it, in a format that this one does not know.
    NewerVersion,
    /// It is the work of another job.
    OtherJob,
    /// Another run has the file open.
    InUse,
    /// A line is past the limit on its length.
    TooLong,
    /// Two results of one shard differ.
    Conflict,
    /// A shard has no result.
    Missing,
}

impl Error {
    /// An [`Error::Io`].
    pub fn io(action: impl Display, cause: std::io::Error) -> Self {
        Self::Io { action: action.to_string(), cause }
    }

    /// An [`Error::File`]. An address loses any password or token.
    pub fn file(path: &Path, cause: std::io::Error) -> Self {
        Self::File { path: without_secrets(path), cause }
    }

    /// An [`Error::Invalid`].
    ///
    /// ```
    /// let error = mithra::Error::invalid("spot", 0, "it must be positive");
    /// assert_eq!(error.to_string(), "spot is 0; it must be positive");
    /// ```
    pub fn invalid(field: impl Into<String>, value: impl Display, rule: impl Into<String>) -> Self {
        Self::Invalid { field: field.into(), value: value.to_string(), rule: rule.into(), at: None }
    }

    /// An [`Error::Invalid`] that points at the line that traced its cause.
    pub(crate) fn traced_at(mut self, origin: Option<SourceLine>) -> Self {
        if let Self::Invalid { at, .. } = &mut self {
            *at = origin;
        }
        self
    }

    /// An [`Error::Backend`].
    pub fn backend(backend: impl Into<String>, cause: impl Into<BoxError>) -> Self {
        Self::Backend { backend: backend.into(), cause: cause.into() }
    }
}

/// An [`Error::Refused`].
pub fn refused(place: impl Display, defect: Defect, reason: impl Into<String>) -> Error {
    Error::Refused { place: place.to_string(), defect, reason: reason.into() }
}

/// An [`Error::Incomplete`].
pub fn incomplete(missing: Range<u64>) -> Error {
    Error::Incomplete { missing }
}

/// An [`Error::Key`].
pub fn key_failed(key: &dyn fmt::Debug, cause: Error) -> Error {
    Error::Key { key: format!("{key:?}"), cause: Box::new(cause) }
}

/// An [`Error::Rank`].
pub fn rank_failed(rank: usize, message: impl Display) -> Error {
    Error::Rank { rank, message: message.to_string() }
}
