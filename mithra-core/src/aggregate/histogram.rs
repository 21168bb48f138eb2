//! Counts in fixed bins.

use std::ops::RangeInclusive;
use std::sync::Arc;

use super::roles::{Digest, Outputs, Reduction};
use super::{Aggregate, Number, WeightedHistogram};
use crate::error::{Error, Result};
use crate::law::Commutative;
use crate::math::counters::Counters;
use crate::program::reducer::Reducer;
use crate::tree::Leaf;

const MAX_BINS: usize = 1 << 20;

/// Counts the values in bins. A bin holds its lower edge, and the last holds its upper edge too.
///
/// ```
/// # use mithra::prelude::*;
/// let halves = Histogram::new(0.0..=1.0, 2)?;
/// let bins = Job::over(&[0.1, 0.5, 1.0, 7.0]).aggregate(halves).run(&Serial)?;
/// assert_eq!((bins.counts, bins.above), (vec![1, 2], 1));
/// # Ok::<(), mithra::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Histogram {
    pub(super) edges: Arc<[f64]>,
    /// Bins to the unit, were they of one width.
    density: f64,
}

/// What [`Histogram`] gives.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Bins {
    /// The edges: one more than there are bins.
    pub edges: Vec<f64>,
    /// The values in each bin.
    pub counts: Vec<u64>,
    /// The values below the first edge.
    pub below: u64,
    /// The values above the last edge.
    pub above: u64,
    /// The values that were NaN.
    pub nans: u64,
}

impl Histogram {
    /// `bins` bins of one width over `range`.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] unless there are 1 to 2^20 bins, and the range is finite and wide enough
    /// to tell their edges apart.
    pub fn new(range: RangeInclusive<f64>, bins: usize) -> Result<Self> {
        check_bins(bins)?;
        let (low, high) = (*range.start(), *range.end());
        let width = (high - low) / bins as f64;
        Self::with_edges((0..bins).map(|i| low + width * i as f64).chain([high])).map_err(|_| {
            let rule = format!("it must be finite, rising and wide enough for {bins} bins");
            Error::invalid("range", format_args!("{range:?}"), rule)
        })
    }

    /// Bins between the given edges.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] unless the edges are finite and rising, and make 1 to 2^20 bins.
    pub fn with_edges(edges: impl IntoIterator<Item = f64>) -> Result<Self> {
        let edges: Arc<[f64]> = edges.into_iter().take(MAX_BINS + 2).collect();
        let bins = edges.len().saturating_sub(1);
        check_bins(bins)?;
        match (0..=bins).find(|&i| !edges[i].is_finite() || i > 0 && edges[i] <= edges[i - 1]) {
            Some(i) => {
                let rule = "it must be finite, and above the edge before it";
                Err(Error::invalid(format!("edges[{i}]"), edges[i], rule))
            }
            None => Ok(Self { density: bins as f64 / (edges[bins] - edges[0]), edges }),
        }
    }

    /// The same bins, for values that each come with a weight.
    pub fn weighted(self) -> WeightedHistogram {
        WeightedHistogram(self)
    }

    /// The counter for `x`: those of the bins come first, then below, above and NaN.
    #[inline]
    pub(super) fn counter(&self, x: f64) -> usize {
        let bins = self.edges.len() - 1;
        let guess = (((x - self.edges[0]) * self.density) as u32 as usize).min(bins - 1);
        if self.edges[guess] <= x && x < self.edges[guess + 1] {
            guess
        } else if x < self.edges[0] {
            bins
        } else if x > self.edges[bins] {
            bins + 1
        } else if x.is_nan() {
            bins + 2
        } else {
            self.edges[1..bins].partition_point(|&edge| edge <= x)
        }
    }

    pub(super) fn counters(&self) -> usize {
        self.edges.len() + 2
    }
}

fn check_bins(bins: usize) -> Result<()> {
    if (1..=MAX_BINS).contains(&bins) {
        return Ok(());
    }
    Err(Error::invalid("bins", bins, format!("it must be from 1 to {MAX_BINS}")))
}

impl<V: Number> Aggregate<V> for Histogram {
    type State = Counters<u64>;
    type Law = Commutative;
    type Output = Bins;

    #[inline]
    fn empty(&self) -> Counters<u64> {
        Counters::default()
    }

    #[inline]
    fn add(&self, counts: &mut Counters<u64>, value: &V, _: u64) {
        counts.add(self.counters(), self.counter(value.to_f64()), 1);
    }

    #[inline]
    fn merge(&self, left: &mut Counters<u64>, right: Counters<u64>) {
        left.merge(right);
    }

    fn output(&self, counts: Counters<u64>) -> Result<Bins> {
        let mut counts = counts.into_totals(self.counters());
        let outside = counts.split_off(self.edges.len() - 1);
        Ok(Bins {
            edges: self.edges.to_vec(),
            counts,
            below: outside[0],
            above: outside[1],
            nans: outside[2],
        })
    }

    #[inline]
    fn leaf(&self) -> Leaf {
        Leaf::ANY
    }

    fn reduction<'a>(&'a self, outputs: &Outputs<'a, V>) -> Option<Reduction<'a, Self::State>> {
        let reducer = Reducer::Histogram(outputs.range.start, self.edges.clone());
        Some(Reduction::of(reducer, |_, counts| Some(counts.to_vec().into())))
    }

    fn identify(&self, digest: &mut Digest) {
        digest.bytes("Histogram").floats(self.edges.iter().copied());
    }
}
