//! The mean alone.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{Aggregate, Number};
use crate::error::Result;
use crate::fingerprint::Digest;
use crate::law::Associative;
use crate::math::canonical;
use crate::program::reducer::{Reduced, Reducer, Sample};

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
        total.count += 1;
    }

    #[inline(always)]
    fn merge(&self, left: &mut Total, right: Total) {
        left.sum += right.sum;
        left.count += right.count;
    }

    #[inline]
    fn output(&self, Total { sum, count }: Total) -> Result<Option<f64>> {
        Ok((count > 0).then(|| canonical(sum / count as f64 + 0.0)))
    }

    fn lower(&self, outputs: Range<usize>, reducers: &mut Vec<Reducer>) -> Option<()> {
        reducers.push(Reducer::Sum(outputs.start));
        Some(())
    }

    fn raise(&self, _: usize, reduced: &mut Reduced<'_>, _: Sample<'_, V>) -> Option<Total> {
        Some(Total { sum: reduced.float()?, count: reduced.count() })
    }

    fn identify(&self, digest: &mut Digest) {
        digest.bytes("Mean");
    }
}
