//! Sources of which only some files are at hand: a mapper needs its own, and a reducer none.

use std::cell::Cell;
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::error::Error;

thread_local! {
    static ALLOWING_ABSENT: Cell<bool> = const { Cell::new(false) };
}

/// Runs `build`, in which a source takes a file that cannot be opened. Reading it still fails.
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

/// Whether this is within [`allowing_absent_files`].
pub fn files_may_be_absent() -> bool {
    ALLOWING_ABSENT.get()
}

/// Why what stands for a file cannot be read.
pub fn absent() -> io::Error {
    io::Error::new(io::ErrorKind::NotFound, "it is not at hand in this task")
}

/// The files that one shard reads, and where they lie among all.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Excerpt {
    /// Each one's number, first position, positions and path, in order.
    pub files: Vec<(usize, u64, u64, PathBuf)>,
    /// The positions of all the files.
    pub extent: u64,
    /// Some rows of CSV, each with its position, its offset in its file and the lines before it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub marks: Vec<[u64; 3]>,
}

impl Excerpt {
    /// Refuses a file that has `now` of some `unit`, if that is not what was `planned`.
    pub fn check(path: &Path, (now, planned): (u64, u64), unit: &str) -> Result<(), Error> {
        let reason = || format!("it has {now} {unit}, and had {planned} when it was planned");
        if now == planned { Ok(()) } else { Err(Error::file(path, io::Error::other(reason()))) }
    }
}

/// What shards ask of a source that is files.
pub trait Excerpts {
    /// Whether every file is at hand.
    fn is_whole(&self) -> bool;
    /// Whether opening it reads it through, which an excerpt saves.
    fn is_costly(&self) -> bool;
    /// Those of its files, in order.
    fn paths(&self) -> Vec<&Path>;
    /// Its first positions, which every excerpt can read at little cost.
    fn common(&self) -> Range<u64>;
    /// The files that hold those, and those that hold `positions`.
    fn excerpt(&self, positions: Range<u64>) -> Excerpt;
}
