//! Where a job's items come from.
//!
//! | Pass to [`Job::over`](crate::Job::over) | Items | Position |
//! |---|---|---|
//! | `a..b` | `u64` | The distance from `a` |
//! | `&[T]`, `&Vec<T>`, `&[T; N]` | `&T` | The index |
//! | `Vec<T>`, such as another job's output | `T`, cloned | The index |
//! | `&`[`Columns`] | [`Row`], for kernels too | The row |
//! | [`Lines`] | [`Line`] | The byte offset, over all files |
//! | A selection of a `data::Dataset` | Your records, or a [`LoadedRow`] for kernels too | The row, over all files |
//! | [`Stream`] of any iterator | Its items, cloned | The index |
//!
//! The reduction tree is built on positions, before any filtering.

mod columns;
pub(crate) mod cores;
pub(crate) mod excerpt;
pub(crate) mod known;
pub(crate) mod loaded;
mod memory;
pub(crate) mod storage;
mod stream;
pub(crate) mod text;
mod windows;

use std::ops::Range;

use crate::error::Result;
use crate::fingerprint::Digest;
use crate::law::Ordered;
pub use crate::program::Column;
use crate::program::launch::Feed;
pub use columns::{Columns, Row};
pub(crate) use cores::{cores, summed};
use excerpt::Excerpts;
pub use loaded::LoadedRow;
use loaded::Loader;
pub use stream::Stream;
pub use text::{Line, Lines, Place, Text, Words};
use windows::Windows;

/// Items that can be read by position, from any thread, in any order and more than once.
///
/// ```
/// use mithra::prelude::*;
/// use mithra::source::Source;
/// use std::ops::Range;
///
/// /// The rows of a matrix.
/// struct Rows<'a>(&'a [f64], usize);
///
/// impl<'a> Source for Rows<'a> {
///     type Item = &'a [f64];
///
///     fn extent(&self) -> u64 {
///         (self.0.len() / self.1) as u64
///     }
///
///     fn read(&self, rows: Range<u64>) -> impl Iterator<Item = (u64, mithra::Result<&'a [f64]>)> {
///         rows.map(|row| (row, Ok(&self.0[row as usize * self.1..][..self.1])))
///     }
/// }
///
/// let totals = Job::over(Rows(&[1.0, 2.0, 3.0, 4.0], 2)).aggregate(Each(Sum)).run(&Serial)?;
/// assert_eq!(totals, [4.0, 6.0]);
/// # Ok::<(), mithra::Error>(())
/// ```
pub trait Source: Sync {
    /// What the map is given.
    type Item;

    /// The number of positions. A position holds one item or none.
    fn extent(&self) -> u64;

    /// The items at `positions`, each with its position, in order. An error ends the job.
    fn read(&self, positions: Range<u64>) -> impl Iterator<Item = (u64, Result<Self::Item>)>;

    /// A position in words, for error messages.
    fn describe(&self, position: u64) -> String {
        format!("item {position}")
    }

    /// Whether every position holds an item, and reading never fails, so that a job's loop can be
    /// vectorised. Say so only if it is sure.
    const DENSE: bool = false;

    /// The positions that can be read on this machine.
    fn held(&self) -> Range<u64> {
        0..self.extent()
    }

    /// How many positions one thread should read in order, if a jump is costly, as in a compressed
    /// file. It never changes a result.
    fn stretch(&self) -> u64 {
        0
    }

    /// What loads its columns for a kernel, if it is a table in files.
    #[doc(hidden)]
    fn loader(&self) -> Option<&dyn Loader> {
        None
    }

    /// What cuts it down for a shard, if it is files.
    #[doc(hidden)]
    fn excerpts(&self) -> Option<&dyn Excerpts> {
        None
    }

    /// The items as SIMD and GPUs read them. A source that wraps a range or [`Columns`], and keeps
    /// its items and positions, passes theirs on.
    fn kernel_input(&self) -> Option<KernelInput<'_>> {
        None
    }

    /// Writes what it knows of its items to the job's fingerprint.
    fn identify(&self, digest: &mut Digest) -> Result<()> {
        digest.bytes("items").word(self.extent());
        Ok(())
    }

    /// The digest of the items at `positions`, if they are stored data that can be hashed. It is a
    /// wrapping sum over them, so those of adjacent ranges add up.
    fn digest(&self, positions: Range<u64>) -> Result<Option<u64>> {
        let _ = positions;
        Ok(None)
    }
}

/// What a range or [`Columns`] gives a kernel. See [`Source::kernel_input`].
#[derive(Debug)]
pub struct KernelInput<'a> {
    feed: Feed<'a>,
    held: Range<u64>,
}

impl<'a> KernelInput<'a> {
    /// What an engine reads for `source`, if that covers its positions.
    pub(crate) fn of(source: &'a impl Source) -> Option<Feed<'a>> {
        let (Self { feed, held }, wanted) = (source.kernel_input()?, source.held());
        (held.start <= wanted.start && wanted.end <= held.end).then_some(feed)
    }
}

/// Anything that a job can run over: a [`Source`] or a [`Stream`]. The trait is sealed.
#[diagnostic::on_unimplemented(
    message = "a job cannot run over `{Self}`",
    note = "use a `Range<u64>`, a slice, a `Vec`, `&Columns` or `Lines`, or wrap an iterator in `Stream::new`"
)]
pub trait Input: Windows<Window: Source<Item = <Self as Input>::Item>> {
    /// What the map is given.
    type Item;
    /// [`Ordered`] or [`Unordered`](crate::law::Unordered).
    type Order;
}

#[diagnostic::do_not_recommend]
impl<S: Source> Input for S {
    type Item = S::Item;
    type Order = Ordered;
}
