//! How a job reads its input: all at once, or a window of positions at a time.

use std::ops::Range;

use super::Source;
use crate::error::{Error, Result};
use crate::fingerprint::Digest;

/// The sealed side of [`Input`](super::Input).
pub trait Windows {
    /// The items that are at hand together.
    type Window;

    /// The number of positions, if it is known yet.
    fn known_extent(&self) -> Option<u64>;

    /// Writes what it knows of its items to the job's fingerprint.
    fn identify_input(&self, digest: &mut Digest) -> Result<()> {
        digest.bytes("stream");
        Ok(())
    }

    /// All of it at once, unless it is a stream.
    fn whole(&self) -> Option<&Self::Window>;

    /// The positions that can still be read here.
    fn readable(&self) -> Range<u64>;

    /// Calls `run` with successive parts of `wanted`, until it returns false or the input ends.
    fn windows(
        &self,
        wanted: Range<u64>,
        run: impl FnMut(&Self::Window, Range<u64>) -> Result<bool>,
    ) -> Result<()>;
}

impl<S: Source> Windows for S {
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
