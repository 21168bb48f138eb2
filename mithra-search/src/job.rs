//! The job that indexes lines: each leaf of its tree makes a segment, and the merges join them in order.

use std::fmt;
use std::io;
use std::sync::{Mutex, PoisonError};

use mithra_core::aggregate::roles::Digest;
use mithra_core::map::Identity;
use mithra_core::plumbing::Excerpts;
use mithra_core::source::{Line, Lines};
use mithra_core::{Aggregate, Associative, Error, Job, Leaf, Result};
use serde::{Deserialize, Serialize};

use crate::names::Entry;
use crate::segment;
use crate::spool::Held;

/// Makes the job that indexes some files, to run with a `Control` or a checkpoint, or in shards.
/// [`IndexWriter::save`](crate::IndexWriter::save) stores its result.
///
/// ```
/// use mithra::cluster::Program;
/// use mithra::search::{IndexWriter, Indexing};
/// use mithra::source::Lines;
/// # let scratch = tempfile::tempdir().unwrap();
/// # let (files, folder) = (vec![scratch.path().join("play.txt")], scratch.path().join("index"));
/// # std::fs::write(&files[0], "To be, or not to be,\nthat is the question").unwrap();
///
/// let (backend, writer) = (mithra::auto(), IndexWriter::open(folder)?);
/// let job = |files: &Vec<_>| Ok(Indexing::new().job(Lines::open(files)?));
/// assert_eq!(writer.save(job(&files)?.run(&backend)?, &backend)?.added, 1);
///
/// // The same in up to eight shards, with one partition.
/// let (program, mut plan, mut shards) = (Program::new("plays", job), Vec::new(), Vec::new());
/// program.plan(&files, 8, 1, &mut plan)?;
/// program.map(&plan[..], &mut shards, &backend, |_| {})?;
/// assert_eq!(writer.save(program.reduce(&shards[..])?.output, &backend)?.replaced, 1);
/// # Ok::<(), mithra::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Indexing {
    leaf: Leaf,
}

impl Indexing {
    /// With a segment for each 4 MiB of text.
    pub const fn new() -> Self {
        Self { leaf: Leaf::of(1 << 22) }
    }

    /// Sets the text of a segment, which is the least that a thread or a shard takes. It is rounded up
    /// to a power of two, and capped at 256 MiB.
    #[must_use]
    pub fn with_segment_bytes(self, bytes: u32) -> Self {
        Self { leaf: Leaf::of(bytes.min(1 << 28)) }
    }

    /// The job. Its lines cannot be filtered or changed, since a line's number comes from counting all those before it.
    pub fn job(self, lines: Lines) -> Job<Lines, Identity, Segmenter> {
        Job::over(lines.clone()).aggregate(Segmenter {
            lines,
            leaf: self.leaf,
            fault: Mutex::default(),
        })
    }
}

impl Default for Indexing {
    fn default() -> Self {
        Self::new()
    }
}

/// Files that have been indexed, and are in no index yet. They wait in a temporary file with no name.
#[derive(Clone)]
pub struct Segments {
    pub(crate) files: Vec<Entry>,
    pub(crate) pieces: Vec<(u32, Piece)>,
}

/// The state of a [`Segmenter`].
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Segmented {
    /// The number and the lines of each file that has any.
    files: Vec<(usize, u64)>,
    /// Each with its count of lines.
    pieces: Vec<(u32, Piece)>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Piece {
    /// Too few lines for a segment so far. Each ends with LF.
    Text(String),
    Segment(Held),
}

impl Segmented {
    fn count(&mut self, (file, lines): (usize, u64)) {
        match self.files.last_mut() {
            Some(last) if last.0 == file => last.1 += lines,
            _ => self.files.push((file, lines)),
        }
    }
}

impl fmt::Debug for Segments {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Segments").field("files", &self.files.len()).finish_non_exhaustive()
    }
}

/// The aggregator of [`Indexing::job`].
#[derive(Debug)]
pub struct Segmenter {
    lines: Lines,
    leaf: Leaf,
    fault: Mutex<Option<Error>>,
}

impl Segmenter {
    fn seal(&self, text: &str) -> Option<Held> {
        let (held, fault) = match segment::build(text).map(|bytes| Held::new(&bytes)) {
            Ok((held, fault)) => (Some(held), fault.map(unspooled)),
            Err(cause) => (None, Some(Error::io("make a segment", io::Error::other(cause)))),
        };
        if fault.is_some() {
            *self.fault.lock().unwrap_or_else(PoisonError::into_inner) = fault;
        }
        held
    }
}

fn unspooled(cause: io::Error) -> Error {
    let advised = format!("{cause}; make room there, or set TMPDIR to another folder");
    let action = format!("keep a segment in {}", std::env::temp_dir().display());
    Error::io(action, io::Error::new(cause.kind(), advised))
}

impl Aggregate<Line> for Segmenter {
    type State = Segmented;
    type Law = Associative;
    type Output = Segments;

    fn empty(&self) -> Segmented {
        Segmented::default()
    }

    fn add(&self, state: &mut Segmented, line: &Line, position: u64) {
        state.count((line.place().file, 1));
        if !matches!(state.pieces.last(), Some((_, Piece::Text(_)))) {
            state.pieces.push((0, Piece::Text(String::new())));
        }
        let Some((lines, piece)) = state.pieces.last_mut() else { return };
        let Piece::Text(text) = piece else { return };
        *lines += 1;
        text.extend([line, "\n"]);
        let leaf = self.leaf.positions();
        let ends_leaf = position % leaf + (line.len() + "\r\n".len()) as u64 >= leaf;
        // The few lines of a witness stay text, so that it does not depend on tantivy's release.
        if ends_leaf
            && text.len() as u64 >= leaf / 4
            && let Some(held) = self.seal(text)
        {
            *piece = Piece::Segment(held);
        }
    }

    fn merge(&self, left: &mut Segmented, right: Segmented) {
        right.files.into_iter().for_each(|file| left.count(file));
        left.pieces.extend(right.pieces);
    }

    fn output(&self, state: Segmented) -> Result<Segments> {
        let mut files =
            self.lines.paths().into_iter().map(Entry::new).collect::<Result<Vec<_>>>()?;
        let known = files.len();
        for (file, lines) in state.files {
            let rule =
                "it must be that of the plan, so a reducer needs any folder or glob that is named";
            let too_few = || Error::invalid("the number of files", known, rule);
            files.get_mut(file).ok_or_else(too_few)?.lines = lines;
        }
        Ok(Segments { files, pieces: state.pieces })
    }

    fn leaf(&self) -> Leaf {
        self.leaf
    }

    fn fault(&self) -> Option<Error> {
        self.fault.lock().unwrap_or_else(PoisonError::into_inner).take()
    }

    fn identify(&self, digest: &mut Digest) {
        digest.bytes("Segmenter");
    }
}
