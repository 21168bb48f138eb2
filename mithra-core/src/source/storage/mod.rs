//! Where bytes are kept. The core reads plain local files, and `mithra-data` lends it the rest.

mod address;
mod local;

use std::fmt::Debug;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::error::Result;
pub use address::{is_address, unreachable_address, without_secrets};
pub use local::LocalFile;

/// Bytes that can be read by offset, from any thread, as they were when they were opened.
pub trait Blob: Debug + Send + Sync {
    /// How many there are, unless that would take decompressing them all.
    fn size(&self) -> Option<u64>;

    /// Appends those at `offsets`, or as many as there are. It is an error if they have changed.
    fn append(&self, offsets: Range<u64>, bytes: &mut Vec<u8>) -> io::Result<()>;

    /// How many one thread should read in order, to repay a jump. It is 0 if jumps are free.
    fn stretch(&self) -> u64;

    /// A digest of where they are, and of their version.
    fn identity(&self) -> u64;

    /// A digest that any change to them would change, if their store gives one. They then need not be
    /// read to be known again.
    fn version(&self) -> Option<u64> {
        None
    }
}

/// A file, by the name that messages give it.
pub type Named = (PathBuf, Arc<dyn Blob>);

/// What can be read twice over.
pub trait Rereadable: Read + Seek {}
impl<T: Read + Seek> Rereadable for T {}

/// The place of a checkpoint, which one run holds.
pub trait Slot: Debug + Send + Sync {
    /// Its bytes, if it has any yet.
    fn open(&mut self) -> io::Result<Option<Box<dyn Rereadable>>>;

    /// Gives it these bytes, or leaves it as it was. The error is of the kind `ResourceBusy` if
    /// another run has taken it over.
    fn replace(&mut self, bytes: &mut dyn Read) -> io::Result<()>;

    /// Where a long save can be put together.
    fn scratch_folder(&self) -> PathBuf;
}

/// Folders, globs, compression and object stores.
///
/// `Lines` and `Checkpoint` lie below the crate that has those, and must gain them by a feature
/// alone. So that crate registers its one `Storage` when it is linked.
pub trait Storage: Sync {
    /// The files that `paths` name, decompressed. Each has a size if they are `measured`.
    fn texts(&self, paths: &[PathBuf], measured: bool) -> Vec<Result<Named>>;

    /// A checkpoint's place at an address.
    fn slot(&self, address: &Path) -> io::Result<Box<dyn Slot>>;

    /// A file with no name, which goes when it is closed.
    fn scratch(&self, folder: &Path) -> io::Result<File>;
}

inventory::collect!(&'static dyn Storage);

/// That of `mithra-data`, if the program has it.
pub fn storage() -> Option<&'static dyn Storage> {
    inventory::iter::<&'static dyn Storage>.into_iter().next().copied()
}
