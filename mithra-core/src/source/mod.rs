//! Σ: where a job's items come from.
//!
//! | Pass to [`Job::over`](crate::Job::over) | Items | Position |
//! |---|---|---|
//! | `a..b` | `u64` | The distance from `a` |
//! | `&[T]`, `&Vec<T>`, `&[T; N]` | `&T` | The index |
//! | `Vec<T>`, such as another job's output | `T`, cloned | The index |
//! | `&`[`Columns`] | [`Row`], for kernels too | The row |
//! | [`Lines`] | [`Line`] | The byte offset, over all files |
//! | [`Stream`] of any iterator | Its items, cloned | The index |
//!
//! The reduction tree is built on positions, before any filtering.

mod columns;
pub(crate) mod known;
mod memory;
mod stream;
pub(crate) mod text;

use std::ops::Range;
use std::sync::LazyLock;

use crate::error::{Error, Result};
use crate::fingerprint::Digest;
use crate::law::Ordered;
pub use crate::program::Column;
use crate::program::launch::Feed;
pub use columns::{Columns, Row};
pub use stream::Stream;
pub use text::{Line, Lines, Place, Text, Words};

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
    /// What Φ is given.
    type Item;

    /// The number of positions. A position holds one item or none.
    fn extent(&self) -> u64;

    /// The items at `positions`, each with its position, in order. An error ends the job.
    fn read(&self, positions: Range<u64>) -> impl Iterator<Item = (u64, Result<Self::Item>)>;

    /// A position in words, for error messages.
    fn describe(&self, position: u64) -> String {
        format!("item {position}")
    }

    /// Whether every position holds an item, and reading never fails.
    #[doc(hidden)]
    const DENSE: bool = false;

    /// The positions that can be read on this machine.
    #[doc(hidden)]
    fn held(&self) -> Range<u64> {
        0..self.extent()
    }

    /// The items, in the form in which engines read them.
    #[doc(hidden)]
    fn feed(&self) -> Option<Feed<'_>> {
        None
    }

    /// Writes what it knows of its items to the job's fingerprint.
    #[doc(hidden)]
    fn identify(&self, digest: &mut Digest) -> Result<()> {
        digest.bytes("items").word(self.extent());
        Ok(())
    }

    /// The digest of the items at `positions`, if they are stored data that can be hashed. It is a
    /// wrapping sum over them, so those of adjacent ranges add up.
    #[doc(hidden)]
    fn digest(&self, positions: Range<u64>) -> Result<Option<u64>> {
        let _ = positions;
        Ok(None)
    }
}

/// Anything that a job can run over: a [`Source`] or a [`Stream`]. The trait is sealed.
#[diagnostic::on_unimplemented(
    message = "a job cannot run over `{Self}`",
    note = "use a `Range<u64>`, a slice, a `Vec`, `&Columns` or `Lines`, or wrap an iterator in `Stream::new`"
)]
pub trait Input: sealed::Sealed {
    /// What Φ is given.
    type Item;
    /// [`Ordered`] or [`Unordered`](crate::law::Unordered).
    type Order;
    #[doc(hidden)]
    type Window: Source<Item = Self::Item>;

    /// The number of positions, if it is known yet.
    #[doc(hidden)]
    fn known_extent(&self) -> Option<u64>;

    /// Writes what it knows of its items to the job's fingerprint.
    #[doc(hidden)]
    fn identify_input(&self, digest: &mut Digest) -> Result<()> {
        digest.bytes("stream");
        Ok(())
    }

    /// All of it at once, unless it is a stream.
    #[doc(hidden)]
    fn whole(&self) -> Option<&Self::Window>;

    /// The positions that can still be read here.
    #[doc(hidden)]
    fn readable(&self) -> Range<u64>;

    /// Calls `run` with successive parts of `wanted`, until it returns false or the input ends.
    #[doc(hidden)]
    fn windows(
        &self,
        wanted: Range<u64>,
        run: impl FnMut(&Self::Window, Range<u64>) -> Result<bool>,
    ) -> Result<()>;
}

mod sealed {
    pub trait Sealed {}
}

impl<S: Source> sealed::Sealed for S {}

#[diagnostic::do_not_recommend]
impl<S: Source> Input for S {
    type Item = S::Item;
    type Order = Ordered;
    type Window = S;

    fn known_extent(&self) -> Option<u64> {
        Some(self.extent())
    }

    fn identify_input(&self, digest: &mut Digest) -> Result<()> {
        self.identify(digest)
    }

    fn whole(&self) -> Option<&S> {
        Some(self)
    }

    fn readable(&self) -> Range<u64> {
        self.held()
    }

    fn windows(
        &self,
        wanted: Range<u64>,
        mut run: impl FnMut(&S, Range<u64>) -> Result<bool>,
    ) -> Result<()> {
        let held = self.held();
        if wanted.start < held.start || held.end < wanted.end {
            let rule = format!("this part of the source has only {held:?}");
            return Err(Error::invalid("positions", format_args!("{wanted:?}"), rule));
        }
        run(self, wanted).map(drop)
    }
}

/// The cores that this process may use.
pub(crate) fn cores() -> u64 {
    // The system reads several files to answer.
    static CORES: LazyLock<usize> =
        LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));
    *CORES as u64
}

/// Adds up the digests of parts of `positions`, on all cores if they are many.
fn summed(
    positions: Range<u64>,
    digest: &(dyn Fn(Range<u64>) -> Result<u64> + Sync),
) -> Result<Option<u64>> {
    const LEAST_SHARE: u64 = 1 << 20;
    let Range { start, end } = positions;
    let share = (end - start).div_ceil(cores()).max(LEAST_SHARE);
    let part = |first: u64| digest(first..end.min(first.saturating_add(share)));
    std::thread::scope(|scope| {
        let firsts = (start..end).step_by(share as usize).skip(1);
        let others = Vec::from_iter(firsts.map(|first| scope.spawn(move || part(first))));
        let sum = others.into_iter().try_fold(part(start)?, |sum, other| {
            let other = other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            other.map(|other| sum.wrapping_add(other))
        });
        sum.map(Some)
    })
}
