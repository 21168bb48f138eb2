//! Means and covariances of vectors.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::number::NonFinite;
use super::roles::{Digest, Outputs, Reduction};
use super::vector::Lengths;
use super::{Aggregate, Number, Vector};
use crate::error::{Error, Result};
use crate::law::Associative;
use crate::program::reducer::Reducer;
use crate::tree::Leaf;

/// The means and covariances of the entries of vectors, which must have one length.
///
/// It is as accurate as [`Moments`](super::Moments), and has the same errors.
///
/// ```
/// # use mithra::prelude::*;
/// let points = [[1.0, 6.0], [2.0, 4.0], [3.0, 2.0]];
/// let found = Job::over(&points).aggregate(Covariance).run(&Serial)?;
/// assert_eq!(found.covariance(0, 1), Some(-2.0));
/// assert_eq!(found.correlation(0, 1), Some(-1.0));
/// # Ok::<(), mithra::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct Covariance;

/// What [`Covariance`] gives. A statistic is `None` for an entry that the vectors lack, or if
/// there are too few of them.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Stored")]
pub struct Covariances {
    count: u64,
    /// The first vector.
    origin: Vec<f64>,
    /// The mean less the origin.
    offset: Vec<f64>,
    /// Sums of products of distances from the mean: the lower triangle, row by row.
    products: Vec<f64>,
    /// Room for the distance between two means.
    #[serde(skip)]
    gap: Vec<f64>,
    lengths: Lengths,
    non_finite: NonFinite,
}

/// [`Covariances`] whose sizes are not yet known to agree.
#[derive(Deserialize)]
struct Stored {
    count: u64,
    origin: Vec<f64>,
    offset: Vec<f64>,
    products: Vec<f64>,
    lengths: Lengths,
    non_finite: NonFinite,
}

impl TryFrom<Stored> for Covariances {
    type Error = &'static str;

    fn try_from(stored: Stored) -> Result<Self, Self::Error> {
        let Stored { count, origin, offset, products, lengths, non_finite } = stored;
        if offset.len() != origin.len() || products.len() != origin.len() * (origin.len() + 1) / 2 {
            return Err("the sizes of the means and the products disagree");
        }
        Ok(Self { count, origin, offset, products, gap: Vec::new(), lengths, non_finite })
    }
}

impl Covariances {
    /// The number of vectors.
    pub fn count(&self) -> u64 {
        self.count
    }

    /// The number of entries in each.
    pub fn dimensions(&self) -> usize {
        self.origin.len()
    }

    /// The mean of entry `i`.
    pub fn mean(&self, i: usize) -> Option<f64> {
        Some(self.origin.get(i)? + self.offset[i])
    }

    /// The sample covariance of entries `i` and `j`, with divisor n − 1.
    pub fn covariance(&self, i: usize, j: usize) -> Option<f64> {
        let (row, column) = (i.max(j), i.min(j));
        (self.count > 1 && row < self.dimensions())
            .then(|| self.products[row * (row + 1) / 2 + column] / (self.count - 1) as f64)
    }

    /// Pearson's correlation of entries `i` and `j`. It is `None` if either is constant.
    pub fn correlation(&self, i: usize, j: usize) -> Option<f64> {
        let scale = self.covariance(i, i)?.sqrt() * self.covariance(j, j)?.sqrt();
        let covariance = self.covariance(i, j)?;
        (scale > 0.0).then(|| (covariance / scale).clamp(-1.0, 1.0))
    }

    /// Takes in `count` vectors whose mean lies `self.gap` away.
    #[inline]
    fn close_gap(&mut self, count: u64) {
        let left = self.count as f64;
        let share = count as f64 / (left + count as f64);
        let mut rest = &mut self.products[..];
        for (i, (offset, gap)) in self.offset.iter_mut().zip(&self.gap).enumerate() {
            *offset += gap * share;
            let (row, weight) = (rest.split_off_mut(..=i).unwrap_or_default(), gap * share * left);
            row.iter_mut().zip(&self.gap).for_each(|(product, other)| *product += weight * other);
        }
        self.gap.clear();
        self.count = self.count.wrapping_add(count);
    }
}

impl fmt::Debug for Covariances {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let entries = || 0..self.dimensions();
        let row = |i| entries().filter_map(|j| self.covariance(i, j)).collect::<Vec<_>>();
        f.debug_struct("Covariances")
            .field("count", &self.count)
            .field("means", &entries().filter_map(|i| self.mean(i)).collect::<Vec<_>>())
            .field("matrix", &entries().map(row).collect::<Vec<_>>())
            .finish()
    }
}

impl<V: Vector<Entry: Number>> Aggregate<V> for Covariance {
    type State = Covariances;
    type Law = Associative;
    type Output = Covariances;

    fn empty(&self) -> Covariances {
        Covariances {
            count: 0,
            origin: Vec::new(),
            offset: Vec::new(),
            products: Vec::new(),
            gap: Vec::new(),
            lengths: Lengths::NONE,
            non_finite: NonFinite::NONE,
        }
    }

    #[inline(always)]
    fn add(&self, state: &mut Covariances, value: &V, position: u64) {
        let entries = value.entries().iter().map(Number::to_f64);
        let len = entries.len();
        state.lengths.merge(Lengths::of(len));
        state.non_finite.add(entries.clone().all(f64::is_finite), position);
        if state.count == 0 {
            (state.origin, state.offset) = (entries.collect(), vec![0.0; len]);
            (state.products, state.count) = (vec![0.0; len * (len + 1) / 2], 1);
        } else {
            let means = state.origin.iter().zip(&state.offset);
            state.gap.extend(entries.zip(means).map(|(x, (origin, offset))| (x - origin) - offset));
            state.close_gap(1);
        }
    }

    fn merge(&self, left: &mut Covariances, right: Covariances) {
        if left.count == 0 {
            *left = right;
            return;
        }
        left.lengths.merge(right.lengths);
        left.non_finite.merge(right.non_finite);
        left.products.iter_mut().zip(&right.products).for_each(|(left, right)| *left += right);
        let gap =
            |i: usize| (right.origin[i] - left.origin[i]) + (right.offset[i] - left.offset[i]);
        left.gap.extend((0..left.origin.len().min(right.origin.len())).map(gap));
        left.close_gap(right.count);
    }

    fn output(&self, state: Covariances) -> Result<Covariances> {
        state.lengths.check_equal()?;
        state.non_finite.check()?;
        if state.products.iter().all(|product| product.is_finite()) {
            return Ok(state);
        }
        Err(Error::Overflow { what: "the values' sum of products".into(), target: "f64" })
    }

    fn leaf(&self) -> Leaf {
        Leaf::of(256)
    }

    fn reduction<'a>(&'a self, outputs: &Outputs<'a, V>) -> Option<Reduction<'a, Covariances>> {
        let len = outputs.range.len();
        Some(Reduction::of(Reducer::Covariance(outputs.range.clone()), move |piece, words| {
            // Otherwise the bad values must be found and counted.
            let finite = |words: &[u64]| {
                let numbers = words.iter().map(|&word| f64::from_bits(word));
                numbers.map(|number| number.is_finite().then_some(number)).collect::<Option<_>>()
            };
            Some(Covariances {
                count: piece.end - piece.start,
                origin: finite(&words[..len])?,
                offset: finite(&words[len..2 * len])?,
                products: finite(&words[2 * len..])?,
                lengths: Lengths::of(len),
                ..Aggregate::<V>::empty(self)
            })
        }))
    }

    fn identify(&self, digest: &mut Digest) {
        digest.bytes("Covariance");
    }
}
