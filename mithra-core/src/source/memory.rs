//! Sources that are generated from an index, or already in memory.

use std::ops::Range;

use super::known::Known;
use super::{KernelInput, Source, summed};
use crate::error::Result;
use crate::fingerprint::Digest;
use crate::fingerprint::value::mix;
use crate::program::launch::Feed;

// Only `u64`, so that the literals in `0..4_000_000_000` need no suffix.
impl Source for Range<u64> {
    type Item = u64;
    const DENSE: bool = true;

    fn extent(&self) -> u64 {
        self.end.saturating_sub(self.start)
    }

    #[inline]
    fn read(&self, positions: Range<u64>) -> impl Iterator<Item = (u64, Result<u64>)> {
        let start = self.start;
        positions.map(move |position| (position, Ok(start + position)))
    }

    fn describe(&self, position: u64) -> String {
        format!("item {}", self.start + position)
    }

    fn kernel_input(&self) -> Option<KernelInput<'_>> {
        let feed = Feed { first_path: self.start, ..Feed::default() };
        Some(KernelInput { feed, held: self.held() })
    }

    /// The end is left out, so that stored work can be taken further.
    fn identify(&self, digest: &mut Digest) -> Result<()> {
        digest.bytes("range").word(self.start);
        Ok(())
    }

    fn digest(&self, positions: Range<u64>) -> Result<Option<u64>> {
        Ok(Some((mix(self.start) | 1).wrapping_mul(positions.end - positions.start)))
    }
}

/// The items of a slice that starts at position `first`.
#[inline]
pub(super) fn numbered<T>(
    items: &[T],
    first: u64,
    positions: Range<u64>,
) -> impl Iterator<Item = (u64, &T)> {
    let part = &items[(positions.start - first) as usize..(positions.end - first) as usize];
    part.iter().enumerate().map(move |(i, item)| (positions.start + i as u64, item))
}

/// [`Source::digest`] for a slice that starts at position `first`.
pub(super) fn digest_of<T: Sync>(
    items: &[T],
    first: u64,
    positions: Range<u64>,
) -> Result<Option<u64>> {
    let Some(known) = Known::data() else { return Ok(None) };
    summed(positions, &|Range { start, end }| {
        Ok(known.sum(&items[(start - first) as usize..(end - first) as usize], start))
    })
}

macro_rules! borrowed {
    ($($slice:ty $(, const $len:ident)?;)*) => {$(
        impl<'a, T: Sync $(, const $len: usize)?> Source for &'a $slice {
            type Item = &'a T;
            const DENSE: bool = true;

            fn extent(&self) -> u64 {
                self.len() as u64
            }

            #[inline]
            fn read(&self, positions: Range<u64>) -> impl Iterator<Item = (u64, Result<&'a T>)> {
                numbered(*self, 0, positions).map(|(position, item)| (position, Ok(item)))
            }

            fn digest(&self, positions: Range<u64>) -> Result<Option<u64>> {
                digest_of(*self, 0, positions)
            }
        }
    )*};
}

borrowed! {
    [T];
    Vec<T>;
    [T; N], const N;
}

impl<T: Clone + Sync> Source for Vec<T> {
    type Item = T;
    const DENSE: bool = true;

    fn extent(&self) -> u64 {
        self.len() as u64
    }

    #[inline]
    fn read(&self, positions: Range<u64>) -> impl Iterator<Item = (u64, Result<T>)> {
        numbered(self, 0, positions).map(|(position, item)| (position, Ok(item.clone())))
    }

    fn digest(&self, positions: Range<u64>) -> Result<Option<u64>> {
        digest_of(self, 0, positions)
    }
}
