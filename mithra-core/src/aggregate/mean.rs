//! The mean alone.

use serde::{Deserialize, Serialize};

use super::roles::{Digest, Folder, Outputs, Reduction, Tree};
use super::{Aggregate, Number};
use crate::error::Result;
use crate::law::Associative;
use crate::math::canonical;
use crate::program::reducer::Reducer;
use crate::tree::Leaf;

/// The sum in `f64` over the count, or `None` for no values. NaN and infinities propagate.
///
/// [`Moments`](super::Moments) costs a little more, and adds an error bar and a check for NaN.
///
/// ```
/// # use mithra::prelude::*;
/// assert_eq!(Job::over(1..5).aggregate(Mean).run(&Serial)?, Some(2.5));
/// # Ok::<(), mithra::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct Mean;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Total {
    sum: f64,
    count: u64,
}

impl<V: Number> Aggregate<V> for Mean {
    type State = Total;
    type Law = Associative;
    type Output = Option<f64>;

    #[inline(always)]
    fn empty(&self) -> Total {
        Total { sum: -0.0, count: 0 }
    }

    #[inline(always)]
    fn add(&self, total: &mut Total, value: &V, _: u64) {
        total.sum += value.to_f64();
        total.count = total.count.wrapping_add(1);
    }

    #[inline(always)]
    fn merge(&self, left: &mut Total, right: Total) {
        left.sum += right.sum;
        left.count = left.count.wrapping_add(right.count);
    }

    #[inline]
    fn output(&self, Total { sum, count }: Total) -> Result<Option<f64>> {
        Ok((count > 0).then(|| canonical(sum / count as f64 + 0.0)))
    }

    fn folder(&self, leaf: Leaf) -> impl Folder<V, State = Total> {
        Tree::<_, _, true>::new::<V>(self, leaf)
    }

    fn reduction<'a>(&'a self, outputs: &Outputs<'a, V>) -> Option<Reduction<'a, Total>> {
        Some(Reduction::of(Reducer::Sum(outputs.range.start), |piece, words| {
            Some(Total { sum: f64::from_bits(words[0]), count: piece.end - piece.start })
        }))
    }

    fn identify(&self, digest: &mut Digest) {
        digest.bytes("Mean");
    }
}
