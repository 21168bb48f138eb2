//! Exact sums of weights in fixed bins.

use serde::{Deserialize, Serialize};

use super::number::NonFinite;
use super::roles::Digest;
use super::{Aggregate, Histogram, Number};
use crate::error::{Error, Result};
use crate::law::Commutative;
use crate::math::exact::ExactCells;
use crate::tree::Leaf;

/// Adds up the weight of each `(value, weight)` in the bins of a [`Histogram`], with no rounding until
/// the end. A weight that is NaN or infinite ends the job with [`Error::NonFinite`].
///
/// ```
/// # use mithra::prelude::*;
/// let halves = Histogram::new(0.0..=1.0, 2)?.weighted();
/// let events = vec![(0.1, 1e20), (0.2, 1.0), (0.3, -1e20), (0.9, 0.5), (7.0, 2.0)];
/// let bins = Job::over(events).aggregate(halves).run(&Serial)?;
/// assert_eq!((bins.sums, bins.above), (vec![1.0, 0.5], 2.0));
/// # Ok::<(), mithra::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct WeightedHistogram(pub(super) Histogram);

/// What [`WeightedHistogram`] gives.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct WeightedBins {
    /// The edges: one more than there are bins.
    pub edges: Vec<f64>,
    /// The sum of the weights in each bin.
    pub sums: Vec<f64>,
    /// The sum of their squares. If the values are independent events, its root is the sum's error.
    pub squares: Vec<f64>,
    /// The weight below the first edge.
    pub below: f64,
    /// The weight above the last edge.
    pub above: f64,
    /// The weight of the values that were NaN.
    pub nans: f64,
}

/// For each counter of the histogram, its weights and their squares.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Weights {
    cells: ExactCells,
    non_finite: NonFinite,
    /// Whether a square was past `f64`.
    overflowed: bool,
}

impl WeightedHistogram {
    #[inline]
    fn add_weight(&self, state: &mut Weights, value: f64, weight: f64, position: u64) {
        let (len, cell, square) =
            (2 * self.0.counters(), 2 * self.0.counter(value), weight * weight);
        state.non_finite.add(weight.is_finite(), position);
        state.overflowed |= !square.is_finite();
        if square.is_finite() && weight != 0.0 {
            state.cells.add(len, cell, weight);
            state.cells.add(len, cell + 1, square);
        }
    }

    fn bins(&self, state: Weights) -> Result<WeightedBins> {
        state.non_finite.check()?;
        let cells = state.cells.settle(2 * self.0.counters());
        let [mut sums, mut squares] = [0, 1].map(|part| {
            Vec::from_iter(
                (0..self.0.counters())
                    .map(|counter| 2 * counter + part)
                    .map(|cell| cells.sum(cell..cell + 1)),
            )
        });
        if state.overflowed || squares.contains(&f64::INFINITY) {
            return Err(Error::Overflow {
                what: "the weights' sum of squares".into(),
                target: "f64",
            });
        }
        let edges = self.0.edges.to_vec();
        let outside = sums.split_off(edges.len() - 1);
        squares.truncate(sums.len());
        Ok(WeightedBins {
            edges,
            sums,
            squares,
            below: outside[0],
            above: outside[1],
            nans: outside[2],
        })
    }
}

macro_rules! pairs {
    ($(<$($number:ident),+> $pair:ty => $pattern:pat, $value:ident, $weight:ident;)*) => {$(
        impl<$($number: Number),+> Aggregate<$pair> for WeightedHistogram {
            type State = Weights;
            type Law = Commutative;
            type Output = WeightedBins;

            inlined! {
                fn empty(&self) -> Weights { Weights::default() }
                fn add(&self, state: &mut Weights, $pattern: &$pair, position: u64) {
                    self.add_weight(state, $value.to_f64(), $weight.to_f64(), position);
                }
                fn output(&self, state: Weights) -> Result<WeightedBins> { self.bins(state) }
                fn leaf(&self) -> Leaf { Leaf::ANY }
            }

            fn merge(&self, left: &mut Weights, right: Weights) {
                left.cells.merge(right.cells);
                left.non_finite.merge(right.non_finite);
                left.overflowed |= right.overflowed;
            }

            fn identify(&self, digest: &mut Digest) {
                digest.bytes("WeightedHistogram").floats(self.0.edges.iter().copied());
            }
        }
    )*};
}

pairs! {
    <X, W> (X, W) => (value, weight), value, weight;
    <X, W> &(X, W) => (value, weight), value, weight;
    <X> [X; 2] => [value, weight], value, weight;
    <X> &[X; 2] => [value, weight], value, weight;
}
