//! Quantiles from counts on a float's top bits, which merge exactly.

use std::collections::hash_map::{Entry, HashMap};

use foldhash::fast::FixedState;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::number::NonFinite;
use super::roles::{Digest, Outputs, Reduction};
use super::{Aggregate, Number};
use crate::error::{Error, Result};
use crate::law::Commutative;
use crate::math::cells::{CELLS, MOST_IGNORED, differing_bits, ignored_bits};
use crate::program::reducer::Reducer;
use crate::tree::Leaf;

/// Every quantile, with no range given beforehand.
///
/// It is exact for up to 4,096 different values. Past that it keeps about as many buckets, as fine
/// as the values allow, or up to 1,024 for each power of two that they reach. So a quantile is within
/// 0.05% of its value, and within 0.1% of the values' range. A NaN or infinite
/// value ends the job with [`Error::NonFinite`].
///
/// ```
/// # use mithra::prelude::*;
/// let sketch = Job::over(1..1001).aggregate(Quantiles).run(&Serial)?;
/// assert_eq!(sketch.quantile(0.99)?, Some(990.0));
/// # Ok::<(), mithra::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct Quantiles;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Bucket {
    count: u64,
    least: f64,
    greatest: f64,
}

impl Bucket {
    /// From its count and the bits of its ends, in either order, if those are finite.
    fn from_words([count, a, b]: [u64; 3]) -> Option<Self> {
        let (a, b) = (f64::from_bits(a), f64::from_bits(b));
        (a.is_finite() && b.is_finite()).then(|| Self {
            count,
            least: a.min(b),
            greatest: a.max(b),
        })
    }

    #[inline]
    fn join(&mut self, other: Self) {
        self.count = self.count.wrapping_add(other.count);
        self.least = self.least.min(other.least);
        self.greatest = self.greatest.max(other.greatest);
    }
}

/// The state of [`Quantiles`].
#[derive(Clone, Debug, Default)]
pub struct Buckets {
    by_cell: HashMap<u64, Bucket, FixedState>,
    /// The low bits that its cells ignore. It may lag behind what the values call for.
    ignored: u32,
    non_finite: NonFinite,
}

impl Buckets {
    /// The low bits that its cells ignore so far.
    pub fn ignored(&self) -> u32 {
        self.ignored
    }

    /// Adds a bucket in the words of [`Reducer::Quantiles`]. It must lie within a cell.
    pub fn put_words(&mut self, words: [u64; 3]) {
        match Bucket::from_words(words) {
            Some(bucket) => self.put(bucket),
            None => self.non_finite.add(false, 0),
        }
    }

    /// Its buckets in those words, with one of NaNs if any value was not finite.
    pub fn into_words(self) -> Vec<[u64; 3]> {
        let nans = Bucket { count: 1, least: f64::NAN, greatest: f64::NAN };
        let all =
            self.by_cell.into_values().chain(self.non_finite.check().is_err().then_some(nans));
        all.map(|bucket| [bucket.count, bucket.least.to_bits(), bucket.greatest.to_bits()])
            .collect()
    }

    /// Adds a bucket that lies within a cell.
    #[inline]
    fn put(&mut self, new: Bucket) {
        match self.by_cell.entry(new.least.to_bits() >> self.ignored) {
            Entry::Occupied(known) => known.into_mut().join(new),
            Entry::Vacant(place) => {
                place.insert(new);
                if self.by_cell.len() > 2 * CELLS && self.ignored < MOST_IGNORED {
                    self.coarsen(self.due());
                }
            }
        }
    }

    /// Adds the buckets of another sketch, whose own ends show how coarse it was.
    fn extend(&mut self, buckets: Vec<Bucket>) {
        let width =
            |bucket: &Bucket| differing_bits(bucket.least.to_bits(), bucket.greatest.to_bits());
        self.coarsen(buckets.iter().map(width).max().unwrap_or(0).min(MOST_IGNORED));
        buckets.into_iter().for_each(|bucket| self.put(bucket));
    }

    /// The bits that the values so far call for.
    fn due(&self) -> u32 {
        let floats = self.by_cell.values().map(|bucket| bucket.least.to_bits());
        self.ignored.max(ignored_bits(floats.collect()))
    }

    #[cold]
    fn coarsen(&mut self, ignored: u32) {
        if ignored > self.ignored {
            self.ignored = ignored;
            let finer = Vec::from_iter(self.by_cell.drain().map(|(_, bucket)| bucket));
            finer.into_iter().for_each(|bucket| self.put(bucket));
        }
    }

    fn rising(&self) -> Vec<Bucket> {
        let (mut buckets, ignored) = (Vec::from_iter(self.by_cell.values().copied()), self.due());
        buckets.sort_unstable_by(|a, b| a.least.total_cmp(&b.least));
        buckets.dedup_by(|later, earlier| {
            let shared = differing_bits(earlier.least.to_bits(), later.least.to_bits()) <= ignored;
            shared.then(|| earlier.join(*later)).is_some()
        });
        buckets
    }
}

/// Stored as its buckets in rising order, and then its bad values.
impl Serialize for Buckets {
    fn serialize<W: Serializer>(&self, writer: W) -> Result<W::Ok, W::Error> {
        (self.rising(), self.non_finite).serialize(writer)
    }
}

impl<'de> Deserialize<'de> for Buckets {
    fn deserialize<R: Deserializer<'de>>(reader: R) -> Result<Self, R::Error> {
        let (stored, non_finite) = <(Vec<Bucket>, _)>::deserialize(reader)?;
        let mut buckets = Self { non_finite, ..Self::default() };
        buckets.extend(stored);
        Ok(buckets)
    }
}

/// What [`Quantiles`] gives.
#[derive(Clone, Debug, PartialEq)]
pub struct Sketch {
    /// Rising, each with the count of the values up to its end.
    buckets: Vec<Bucket>,
}

impl Sketch {
    /// The number of values.
    pub fn count(&self) -> u64 {
        self.buckets.last().map_or(0, |bucket| bucket.count)
    }

    /// The least value that has a share `p` of the values at or below it, or `None` for no values.
    ///
    /// It is exact at 0 and 1, and otherwise within 0.1% of the range, and 0.05% of the value or
    /// 2^−1033 for a subnormal.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] unless `p` is from 0 to 1.
    pub fn quantile(&self, p: f64) -> Result<Option<f64>> {
        if !(0.0..=1.0).contains(&p) {
            return Err(Error::invalid("p", p, "it must be from 0 to 1"));
        }
        // 0.07 × 100 rounds to just over 7, and means 7.
        let share = p * self.count() as f64;
        let rank =
            if share.round() / self.count() as f64 == p { share.round() } else { share.ceil() };
        let rank = (rank as u64).min(self.count()).max(1);
        let (before, from) =
            self.buckets.split_at(self.buckets.partition_point(|b| b.count < rank));
        let first = before.last().map_or(0, |bucket| bucket.count).wrapping_add(1);
        Ok(from.first().map(|bucket| match rank {
            _ if rank == first => bucket.least,
            _ if rank == bucket.count => bucket.greatest,
            _ => bucket.least.midpoint(bucket.greatest),
        }))
    }
}

impl<V: Number> Aggregate<V> for Quantiles {
    type State = Buckets;
    type Law = Commutative;
    type Output = Sketch;

    #[inline]
    fn empty(&self) -> Buckets {
        Buckets::default()
    }

    #[inline]
    fn add(&self, buckets: &mut Buckets, value: &V, position: u64) {
        // The two zeros become one, or which of them a bucket keeps would depend on the order.
        let x = value.to_f64() + 0.0;
        if x.is_finite() {
            buckets.put(Bucket { count: 1, least: x, greatest: x });
        } else {
            buckets.non_finite.add(false, position);
        }
    }

    #[inline]
    fn merge(&self, left: &mut Buckets, mut right: Buckets) {
        if left.by_cell.len() < right.by_cell.len() {
            std::mem::swap(left, &mut right);
        }
        left.non_finite.merge(right.non_finite);
        left.coarsen(right.ignored);
        right.by_cell.into_values().for_each(|bucket| left.put(bucket));
    }

    fn output(&self, state: Buckets) -> Result<Sketch> {
        state.non_finite.check()?;
        let mut buckets = state.rising();
        for i in 1..buckets.len() {
            buckets[i].count = buckets[i].count.wrapping_add(buckets[i - 1].count);
        }
        Ok(Sketch { buckets })
    }

    #[inline]
    fn leaf(&self) -> Leaf {
        Leaf::ANY
    }

    fn reduction<'a>(&'a self, outputs: &Outputs<'a, V>) -> Option<Reduction<'a, Buckets>> {
        Some(Reduction::of(Reducer::Quantiles(outputs.range.start), |_, list| {
            let mut buckets = Buckets::default();
            let all = list.as_chunks().0.iter().copied().map(Bucket::from_words);
            buckets.extend(all.collect::<Option<_>>()?);
            Some(buckets)
        }))
    }

    fn identify(&self, digest: &mut Digest) {
        digest.bytes("Quantiles");
    }
}
