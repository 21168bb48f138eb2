//! The count, the least, the mean and the greatest, in one small state.

use serde::{Deserialize, Serialize};

use super::roles::Digest;
use super::{Aggregate, Number};
use crate::error::Result;
use crate::fingerprint::value::digest_at;
use crate::law::Associative;
use crate::math::canonical;

/// What `(Count, Min, Mean, Max)` gives, without the positions and in under half of the memory,
/// which is most of the time that many keys take. It is `None` for no values.
///
/// A NaN makes the mean NaN, and is passed over by the least and the greatest.
///
/// ```
/// # use mithra::prelude::*;
/// let heights = Job::over(&[3.0, 1.0, 8.0]).aggregate(Describe).run(&Serial)?.unwrap();
/// assert_eq!((heights.count, heights.min, heights.mean, heights.max), (3, 1.0, 4.0, 8.0));
/// # Ok::<(), mithra::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct Describe;

/// What [`Describe`] gives.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Described {
    /// The number of values.
    pub count: u64,
    /// The least.
    pub min: f64,
    /// Their sum over their count.
    pub mean: f64,
    /// The greatest.
    pub max: f64,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Running {
    count: u64,
    sum: f64,
    min: f64,
    max: f64,
}

impl<V: Number> Aggregate<V> for Describe {
    type State = Running;
    type Law = Associative;
    type Output = Option<Described>;

    #[inline(always)]
    fn empty(&self) -> Running {
        Running { count: 0, sum: -0.0, min: f64::INFINITY, max: f64::NEG_INFINITY }
    }

    #[inline(always)]
    fn add(&self, own: &mut Running, value: &V, _: u64) {
        let x = value.to_f64();
        Aggregate::<V>::merge(self, own, Running { count: 1, sum: x, min: x, max: x });
    }

    #[inline(always)]
    fn merge(&self, left: &mut Running, right: Running) {
        left.count = left.count.wrapping_add(right.count);
        left.sum += right.sum;
        // Of two zeros, `f64::min` may give either.
        left.min = if right.min < left.min { right.min } else { left.min };
        left.max = if right.max > left.max { right.max } else { left.max };
    }

    fn output(&self, Running { count, sum, min, max }: Running) -> Result<Option<Described>> {
        let [min, max] = if min <= max { [min, max] } else { [f64::NAN; 2] };
        let mean = canonical(sum / count as f64 + 0.0);
        Ok((count > 0).then_some(Described { count, min, mean, max }))
    }

    fn identify(&self, digest: &mut Digest) {
        digest.bytes("Describe");
    }

    fn digest_state(&self, own: Running) -> Option<u64> {
        Some(digest_at(0, &own))
    }
}
