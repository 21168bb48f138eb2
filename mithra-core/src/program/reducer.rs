//! Aggregators in the form that an engine can run by itself, and the words that it gives back.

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
    Traced(Range<usize>, Arc<Rules>),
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
    /// The fewest positions that repay making and reading its list.
    pub(crate) fn least_node(&self) -> u64 {
        match self {
            Self::Histogram(_, edges) => edges.len() as u64 / 8,
            Self::Exact(_, grid) => grid.groups as u64 / 2,
            _ => 0,
        }
    }
}

/// A traced ⊕.
#[derive(Debug)]
pub struct Rules {
    /// From a value to a state.
    pub lift: Formula,
    /// From two states to one.
    pub merge: Formula,
}

/// Calls its second argument with a value of the job's type whose numbers all equal its first.
pub type Sample<'a, V> = &'a dyn Fn(f64, &mut dyn FnMut(&V));
/// That second argument.
pub type Take<'a, V> = &'a mut dyn FnMut(&V);

/// An engine's words for one node, which it may cut into smaller nodes: the *pieces*.
///
/// Each piece has its number of positions, then the words of each reducer. A list starts with its
/// length. Lists merge exactly, so one piece may carry those of the others, which are then empty.
#[derive(Debug)]
pub struct Reduced<'a> {
    /// The positions of the current piece.
    pub(crate) piece: Range<u64>,
    pub(crate) words: &'a [u64],
}

impl<'a> Reduced<'a> {
    /// Moves on to the next piece, if there is one.
    pub(crate) fn next_piece(&mut self) -> Option<u64> {
        self.piece = self.piece.end..self.piece.end + self.take(1)?[0];
        Some(self.piece.start)
    }

    pub(crate) fn count(&self) -> u64 {
        self.piece.end - self.piece.start
    }

    pub(crate) fn take(&mut self, words: usize) -> Option<&'a [u64]> {
        self.words.split_off(..words)
    }

    pub(crate) fn float(&mut self) -> Option<f64> {
        Some(f64::from_bits(self.take(1)?[0]))
    }

    pub(crate) fn list(&mut self) -> Option<&'a [u64]> {
        let len = self.take(1)?[0];
        self.take(len as usize)
    }
}
