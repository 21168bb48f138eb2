//! Aggregators in the form that an engine can run by itself.

use std::ops::Range;
use std::sync::Arc;

use super::formula::Formula;
use crate::math::grid::Grid;

/// A reduction of some of a kernel's outputs, in the job's tree. Floats come back as their bits.
#[derive(Clone, Debug)]
pub enum Reducer {
    /// The sum, in `f64`.
    Sum(usize),
    /// The three fields of a [`Spread`](crate::plumbing::Spread).
    Spread(usize),
    /// The first NaN, or else the first least value; then its offset in the piece, as a float.
    Min(usize),
    /// The same for the greatest value.
    Max(usize),
    /// The first vector, the mean's offset from it, and the lower triangle of the products.
    Covariance(Range<usize>),
    /// The numbers of the state.
    Traced(Range<usize>, Arc<Formulas>),
    /// A list of counts for these edges: each bin's, then below, above and NaN.
    Histogram(usize, Arc<[f64]>),
    /// A list of three words for each bucket: its count and its two ends, in either order. No
    /// bucket may be wider than the [cells](crate::plumbing::ignored_bits) that the piece's values
    /// call for, and −0 counts as 0.
    Quantiles(usize),
    /// A list of integers, as [`Grid`] lays them out. This output is the group's number, and the
    /// entries follow it.
    Exact(usize, Grid),
}

impl Reducer {
    /// The outputs that it reads.
    pub fn outputs(&self) -> Range<usize> {
        match *self {
            Self::Sum(at) | Self::Spread(at) | Self::Min(at) | Self::Max(at) => at..at + 1,
            Self::Histogram(at, _) | Self::Quantiles(at) => at..at + 1,
            Self::Covariance(ref outputs) | Self::Traced(ref outputs, _) => outputs.clone(),
            Self::Exact(at, ref grid) => at..at + 1 + grid.width,
        }
    }

    /// The words of its state, which are none if it makes a list.
    pub fn words(&self) -> usize {
        match self {
            Self::Sum(_) => 1,
            Self::Min(_) | Self::Max(_) => 2,
            Self::Spread(_) => 3,
            Self::Covariance(outputs) => outputs.len() * (outputs.len() + 5) / 2,
            Self::Traced(_, formulas) => formulas.merge.outputs.len(),
            Self::Histogram(..) | Self::Quantiles(_) | Self::Exact(..) => 0,
        }
    }

    /// The fewest positions that repay making and reading its list.
    pub(crate) fn least_node(&self) -> u64 {
        match self {
            Self::Histogram(_, edges) => edges.len() as u64 / 8,
            Self::Exact(_, grid) => grid.groups as u64 / 2,
            _ => 0,
        }
    }
}

/// A traced aggregator.
#[derive(Debug)]
pub struct Formulas {
    /// From a value to a state.
    pub lift: Formula,
    /// From two states to one.
    pub merge: Formula,
}
