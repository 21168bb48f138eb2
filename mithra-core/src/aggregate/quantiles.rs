//! Quantiles from counts on a float's top bits, which merge exactly.

use std::collections::HashMap;
use std::ops::Range;

use foldhash::fast::FixedState;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::number::NonFinite;
use super::{Aggregate, Number};
use crate::error::{Error, Result};
use crate::fingerprint::Digest;
use crate::law::Commutative;
use crate::program::reducer::{Reduced, Reducer, Sample};
use crate::tree::Leaf;

/// Values share a bucket if they agree in sign, exponent and ten bits of mantissa.
const IGNORED_BITS: u32 = 52 - 10;

/// Every quantile, to within 0.05% of its value, with no range given beforehand.
///
/// It keeps up to 1,024 buckets for each power of two that the values reach. A NaN or infinite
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

#[derive(Clone, Debug)]
pub struct Buckets {
    by_top_bits: HashMap<u32, Bucket, FixedState>,
    non_finite: NonFinite,
}

impl Buckets {
    #[inline]
    fn add(&mut self, new: Bucket) {
        let top_bits = (new.least.to_bits() >> IGNORED_BITS) as u32;
        let bucket = self.by_top_bits.entry(top_bits).or_insert(Bucket { count: 0, ..new });
        bucket.count += new.count;
        bucket.least = bucket.least.min(new.least);
        bucket.greatest = bucket.greatest.max(new.greatest);
    }

    fn rising(&self) -> Vec<Bucket> {
        let mut buckets = Vec::from_iter(self.by_top_bits.values().copied());
        buckets.sort_unstable_by(|a, b| a.least.total_cmp(&b.least));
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
        let mut buckets = Self { by_top_bits: HashMap::default(), non_finite };
        stored.into_iter().for_each(|bucket| buckets.add(bucket));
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
    /// It is exact at 0 and 1, and otherwise within 0.05%, or 2^−1033 for a subnormal.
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
        let first = before.last().map_or(0, |bucket| bucket.count) + 1;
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
    const MAY_BE_ITEMWISE: bool = false;

    #[inline]
    fn empty(&self) -> Buckets {
        Buckets { by_top_bits: HashMap::default(), non_finite: NonFinite::NONE }
    }

    #[inline]
    fn add(&self, buckets: &mut Buckets, value: &V, position: u64) {
        // The two zeros become one, or which of them a bucket keeps would depend on the order.
        let x = value.to_f64() + 0.0;
        if x.is_finite() {
            buckets.add(Bucket { count: 1, least: x, greatest: x });
        } else {
            buckets.non_finite.add(false, position);
        }
    }

    #[inline]
    fn merge(&self, left: &mut Buckets, mut right: Buckets) {
        if left.by_top_bits.len() < right.by_top_bits.len() {
            std::mem::swap(left, &mut right);
        }
        left.non_finite.merge(right.non_finite);
        right.by_top_bits.into_values().for_each(|bucket| left.add(bucket));
    }

    fn output(&self, state: Buckets) -> Result<Sketch> {
        state.non_finite.check()?;
        let mut buckets = state.rising();
        for i in 1..buckets.len() {
            buckets[i].count += buckets[i - 1].count;
        }
        Ok(Sketch { buckets })
    }

    #[inline]
    fn leaf(&self) -> Leaf {
        Leaf::ANY
    }

    fn lower(&self, outputs: Range<usize>, reducers: &mut Vec<Reducer>) -> Option<()> {
        reducers.push(Reducer::Quantiles(outputs.start, IGNORED_BITS));
        Some(())
    }

    fn raise(&self, _: usize, reduced: &mut Reduced<'_>, _: Sample<'_, V>) -> Option<Buckets> {
        let mut buckets = Aggregate::<V>::empty(self);
        for &[count, a, b] in reduced.list()?.as_chunks().0 {
            let (a, b) = (f64::from_bits(a), f64::from_bits(b));
            a.is_finite()
                .then(|| buckets.add(Bucket { count, least: a.min(b), greatest: a.max(b) }))?;
        }
        Some(buckets)
    }

    fn identify(&self, digest: &mut Digest) {
        digest.bytes("Quantiles");
    }
}
