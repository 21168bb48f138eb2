//! The built-in reducers that follow the tree, on any lanes.
//!
//! Each rule makes the very operations of its aggregator's `add` and `merge`. An engine runs the
//! formulas of a traced one by itself.

use super::spread::Spread;
use crate::math::lanes::{Float, Mask};
use crate::program::reducer::Reducer;

impl Reducer {
    /// Writes the state of one item, from the reducer's [own outputs](Self::outputs) and the item's
    /// offset in its piece.
    #[inline(always)]
    pub fn start<F: Float>(&self, outputs: &[F], offset: F, state: &mut [F]) {
        let (values, rest) = state.split_at_mut(outputs.len());
        values.copy_from_slice(outputs);
        let is_extreme = matches!(self, Self::Min(_) | Self::Max(_));
        rest.fill(if is_extreme { offset } else { offset.constant(0.0) });
    }

    /// Joins the state of `count` items with that of the following ones, which have `share` of all.
    /// It may overwrite `right`.
    #[inline(always)]
    pub fn join<F: Float>(&self, left: &mut [F], right: &mut [F], share: F, count: F) {
        match self {
            Self::Sum(_) => left[0] = left[0] + right[0],
            Self::Spread(_) => {
                let [a, b] = [[left[0], left[1], left[2]], [right[0], right[1], right[2]]];
                let joined =
                    Spread::from_fields(a).join_weighted(Spread::from_fields(b), share, count);
                left.copy_from_slice(&joined.fields());
            }
            Self::Min(_) => keep_if(left[0].at_most(right[0]), left, right),
            Self::Max(_) => keep_if(right[0].at_most(left[0]), left, right),
            Self::Covariance(outputs) => covariance(outputs.len(), left, right, share, count),
            Self::Traced(..) => unreachable!("its formulas are its rule"),
            Self::Histogram(..) | Self::Quantiles(_) | Self::Exact(..) => {}
        }
    }
}

/// Takes the right state, unless it is no better or the left is NaN.
#[inline(always)]
fn keep_if<F: Float>(no_better: F::Mask, left: &mut [F], right: &[F]) {
    let keeps = no_better.or(left[0].equal(left[0]).not());
    for i in 0..2 {
        left[i] = F::select(keeps, left[i], right[i]);
    }
}

#[inline(always)]
fn covariance<F: Float>(len: usize, left: &mut [F], right: &mut [F], share: F, count: F) {
    // The gaps between the means take the place of the right origin.
    for i in 0..len {
        right[i] = (right[i] - left[i]) + (right[len + i] - left[len + i]);
    }
    let mut product = 2 * len;
    for i in 0..len {
        let step = right[i] * share;
        left[len + i] = left[len + i] + step;
        let weight = step * count;
        for j in 0..=i {
            left[product] = (left[product] + right[product]) + weight * right[j];
            product += 1;
        }
    }
}
