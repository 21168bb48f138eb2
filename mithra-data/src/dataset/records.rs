//! Rows as values of the user's type.

use std::fmt;
use std::marker::PhantomData;
use std::ops::Range;
use std::sync::Arc;
use std::vec;

use mithra_core::aggregate::roles::Digest;
use mithra_core::plumbing::Excerpts;
use mithra_core::source::Source;
use serde::de::DeserializeOwned;

use super::row;
use super::selection::{Scan, Selection};
use crate::Error;

/// The bytes of the rows that are made at a time. With fewer, a dictionary and the job's own table
/// would keep taking the level-1 cache from each other.
const MADE_BYTES: usize = 40 << 10;

/// The rows of a [`Dataset`](super::Dataset), each as a `T`. Clones are cheap.
///
/// | A field of type | Takes |
/// |---|---|
/// | [`Text`](mithra_core::source::Text), `String`, an enum with no data | Any cell, as text. A null is empty. |
/// | `f64`, `f32` | Numbers, `NaN` and `inf`, and in CSV forms such as `1,250.5` and `20%` |
/// | An integer | Whole numbers that fit it |
/// | `bool` | `true` and `false`, `yes` and `no`, `1` and `0` |
/// | [`Timestamp`](crate::Timestamp) | A time that has a zone, or text such as `2027-03-24 09:30:00+01:00` |
/// | [`Date`](crate::Date), [`DateTime`](crate::DateTime) | Those of Parquet and Arrow, or text such as `2027-03-24` and `2027-03-24T09:30`. There, a time that has a zone is in UTC. |
/// | `Option` of one of those | A null or an empty cell too, and for a number `NA`, `N/A`, `null` or `\N` |
///
/// Any other cell ends the job with an [`Error`] that has its file, line and column.
pub struct Records<T> {
    selection: Arc<Selection>,
    record: PhantomData<fn() -> T>,
}

impl<T> Records<T> {
    pub(super) fn new(selection: Selection) -> Self {
        Self { selection: selection.into(), record: PhantomData }
    }
}

impl<T: DeserializeOwned> Source for Records<T> {
    type Item = T;

    fn extent(&self) -> u64 {
        self.selection.extent()
    }

    fn read(&self, rows: Range<u64>) -> impl Iterator<Item = (u64, mithra_core::Result<T>)> {
        let (position, scan) = (rows.start, self.selection.scan(rows));
        Reading { scan, position, made: Vec::new().into_iter(), failure: None }
    }

    fn describe(&self, row: u64) -> String {
        self.selection.describe(row)
    }

    fn stretch(&self) -> u64 {
        self.selection.stretch()
    }

    fn excerpts(&self) -> Option<&dyn Excerpts> {
        Some(&*self.selection)
    }

    fn identify(&self, digest: &mut Digest) -> mithra_core::Result<()> {
        self.selection.identify(digest);
        Ok(())
    }

    fn digest(&self, rows: Range<u64>) -> mithra_core::Result<Option<u64>> {
        self.selection.digest(rows)
    }
}

struct Reading<'a, T> {
    scan: Scan<'a>,
    position: u64,
    made: vec::IntoIter<T>,
    /// What follows those.
    failure: Option<Error>,
}

impl<T: DeserializeOwned> Reading<'_, T> {
    /// Makes the next rows. It is a loop of its own, so that the job's is small.
    #[inline(never)]
    fn make(&mut self) -> Option<mithra_core::Result<T>> {
        if self.failure.is_none() {
            let (most, mut made) = (MADE_BYTES / size_of::<T>().max(32) + 1, Vec::new());
            let outcome = self.scan.next(most as u64)?.and_then(|batch| {
                made.reserve_exact(batch.indices.len());
                let read = row::read((batch.columns(), batch.indices.clone()), &mut made);
                read.map_err(|(index, column, error)| batch.locate(index, column, error))
            });
            (self.made, self.failure) = (made.into_iter(), outcome.err());
        }
        self.made.next().map(Ok).or_else(|| {
            self.scan.stop();
            self.failure.take().map(|failure| Err(failure.into()))
        })
    }
}

impl<T: DeserializeOwned> Iterator for Reading<'_, T> {
    type Item = (u64, mithra_core::Result<T>);

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        self.position += 1;
        match self.made.next() {
            Some(record) => Some((self.position - 1, Ok(record))),
            None => self.make().map(|record| (self.position - 1, record)),
        }
    }
}

impl<T> Clone for Records<T> {
    fn clone(&self) -> Self {
        Self { selection: self.selection.clone(), record: PhantomData }
    }
}

impl<T> fmt::Debug for Records<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.selection.fmt(f)
    }
}
