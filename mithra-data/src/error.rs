//! What is wrong with a file, where, and what settles it.

use std::fmt::{self, Display};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use mithra_core::plumbing::without_secrets;

/// A result whose error is this module's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A fault in reading or writing a file. Its message is complete, and `Debug` gives it too.
///
/// ```
/// use mithra::data::{Cure, ErrorKind, InputFile, Table};
///
/// let error = Table::open(InputFile::memory("sales.csv", "a;b\n950;2\n1.180;3"))?.columns().unwrap_err();
/// assert_eq!((error.line(), error.column(), error.cure()), (Some(3), Some("a"), Some(Cure::Decimal)));
/// assert!(matches!(error.kind(), ErrorKind::Invalid { value, .. } if value == "\"1.180\""));
/// # Ok::<(), mithra::Error>(())
/// ```
#[derive(Clone)]
pub struct Error(Box<Parts>);

#[derive(Clone)]
struct Parts {
    kind: Arc<ErrorKind>,
    path: Option<PathBuf>,
    line: Option<u64>,
    row: Option<u64>,
    /// As a message shows it.
    column: Option<String>,
    cure: Option<Cure>,
}

/// Where a record is in its file, from 1.
#[derive(Clone, Copy)]
pub(crate) enum Spot {
    Line(u64),
    Row(u64),
}

impl Display for Spot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Line(line) => write!(f, "line {line}"),
            Self::Row(row) => write!(f, "row {row}"),
        }
    }
}

/// The kinds of [`Error`].
#[derive(Debug)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The file cannot be read.
    Read(io::Error),
    /// The file cannot be written.
    Write(io::Error),
    /// A value breaks a rule.
    #[non_exhaustive]
    Invalid {
        /// The value's name.
        field: String,
        /// The value.
        value: String,
        /// The rule, such as "it must be a number".
        rule: String,
    },
    /// The file, or a line of it, does not have the form that was asked for, or has two readings.
    Form(String),
    /// The work on what was read failed, or another rank did.
    Job(mithra_core::Error),
}

/// The setting of [`TableOptions`](crate::TableOptions) that settles a doubt about a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cure {
    /// Whether there is a header.
    Header,
    /// That there is a header, if there is.
    HasHeader,
    /// The decimal mark.
    Decimal,
    /// The column of labels, or those of the coordinates.
    Columns,
    /// That the first column has the labels, if it does.
    LabelsFirst,
}

impl Error {
    /// An [`ErrorKind::Form`]. `problem` is a clause, such as "it has no trades".
    pub fn form(problem: impl Into<String>) -> Self {
        ErrorKind::Form(problem.into()).into()
    }

    /// Says which file it is about.
    #[must_use]
    pub fn in_file(mut self, path: &Path) -> Self {
        // The failure of a backend or of another rank is no fault of the file.
        if self.0.line.is_some() || !matches!(self.kind(), ErrorKind::Job(_)) {
            self.0.path.get_or_insert_with(|| without_secrets(path));
        }
        self
    }

    /// Says which line it is about, from 1.
    #[must_use]
    pub fn at_line(mut self, line: u64) -> Self {
        self.0.line = Some(line);
        self
    }

    pub(crate) fn at(mut self, spot: Spot) -> Self {
        match spot {
            Spot::Line(line) => self.0.line = Some(line),
            Spot::Row(row) => self.0.row = Some(row),
        }
        self
    }

    pub(crate) fn in_column(mut self, column: Option<String>) -> Self {
        self.0.column = column;
        self
    }

    pub(crate) fn cured_by(mut self, cure: Cure) -> Self {
        self.0.cure = Some(cure);
        self
    }

    /// An [`ErrorKind::Form`] of one line. `predicate` follows the line's number.
    pub(crate) fn of_line(line: u64, predicate: impl Display) -> Self {
        Self::form(format!("line {line}{predicate}")).at_line(line)
    }

    pub(crate) fn invalid(field: &str, value: impl Display, rule: impl Into<String>) -> Self {
        mithra_core::Error::invalid(field, value, rule).into()
    }

    pub(crate) fn unreadable(cause: io::Error) -> Self {
        ErrorKind::Read(cause).into()
    }

    /// What is wrong.
    pub fn kind(&self) -> &ErrorKind {
        &self.0.kind
    }

    /// The file.
    pub fn path(&self) -> Option<&Path> {
        self.0.path.as_deref()
    }

    /// The line, from 1.
    pub fn line(&self) -> Option<u64> {
        self.0.line
    }

    /// The row, from 1, in a format that has no lines.
    pub fn row(&self) -> Option<u64> {
        self.0.row
    }

    /// The column's name, or its number from 1 if it has none.
    pub fn column(&self) -> Option<&str> {
        self.0.column.as_deref().map(|name| name.trim_matches('"'))
    }

    /// The setting that may let the file be read as it is.
    pub fn cure(&self) -> Option<Cure> {
        self.0.cure
    }

    /// The message without the file's name or the cure, for a program that words those itself.
    pub fn problem(&self) -> String {
        let spot = self.0.line.map(Spot::Line).or(self.0.row.map(Spot::Row));
        let place = match (spot, &self.0.column) {
            (Some(spot), Some(column)) => format!("{spot}, column {column}: "),
            (Some(spot), None) => format!("{spot}: "),
            (None, _) => String::new(),
        };
        match self.kind() {
            ErrorKind::Read(cause) => format!("it cannot be read: {cause}"),
            ErrorKind::Write(cause) => format!("it cannot be written: {cause}"),
            ErrorKind::Invalid { field, value, rule } => {
                format!("{place}{field} is {value}; {rule}")
            }
            ErrorKind::Form(problem) if problem.starts_with("line ") => problem.clone(),
            ErrorKind::Form(problem) => place + problem,
            ErrorKind::Job(cause) => format!("{place}{cause}"),
        }
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.path().map(Path::display), self.kind()) {
            (Some(path), ErrorKind::Write(cause)) => write!(f, "{path} cannot be written: {cause}"),
            (Some(path), _) => write!(f, "{path}: {}", self.problem()),
            (None, _) => f.write_str(&self.problem()),
        }?;
        self.cure().map_or(Ok(()), |cure| write!(f, "; {cure}"))
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}

impl Display for Cure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Header => "say which, by `TableOptions::with_header`",
            Self::HasHeader => "if this line names the columns, use `TableOptions::with_header`",
            Self::Decimal => {
                "say which, by `TableOptions::with_decimal` or `Dataset::with_decimal`"
            }
            Self::Columns => {
                "if the column is no coordinate, name it by `TableOptions::with_label`, or list \
                 those that are by `with_coordinates`"
            }
            Self::LabelsFirst => "if it is a label, use `TableOptions::with_label(\"1\")`",
        })
    }
}

impl From<ErrorKind> for Error {
    fn from(kind: ErrorKind) -> Self {
        Self(Box::new(Parts {
            kind: kind.into(),
            path: None,
            line: None,
            row: None,
            column: None,
            cure: None,
        }))
    }
}

impl From<mithra_core::Error> for Error {
    fn from(error: mithra_core::Error) -> Self {
        Self::from(match error {
            mithra_core::Error::File { path, cause, .. } => {
                return Self::unreadable(cause).in_file(&path);
            }
            mithra_core::Error::Invalid { field, value, rule, .. } => {
                ErrorKind::Invalid { field, value, rule }
            }
            other => ErrorKind::Job(other),
        })
    }
}

/// For `?` in a function that runs jobs too. It becomes the cause of an `Error::Data`.
impl From<Error> for mithra_core::Error {
    fn from(error: Error) -> Self {
        Self::Data(Box::new(error))
    }
}
