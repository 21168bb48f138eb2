//! Count, mean and variance, with the error bar of the mean.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::number::NonFinite;
use super::roles::{Digest, Outputs, Reduction};
use super::spread::Spread;
use super::{Aggregate, Number};
use crate::error::{Error, Result};
use crate::law::Associative;
use crate::program::reducer::Reducer;

/// The count, mean and variance, in `f64`, accurate even for data like 1e12 ± 1.
///
/// A NaN or infinite value ends the job with [`Error::NonFinite`], and a variance past `f64` with
/// [`Error::Overflow`].
///
/// ```
/// # use mithra::prelude::*;
/// let summary = Job::over(&[1.0, 2.0, 3.0]).aggregate(Moments).run(&Serial)?;
/// assert_eq!((summary.count(), summary.mean(), summary.stddev()), (3, Some(2.0), Some(1.0)));
/// # Ok::<(), mithra::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct Moments;

/// What [`Moments`] gives. A statistic is `None` if there are too few values for it.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    count: u64,
    spread: Spread<f64>,
    non_finite: NonFinite,
}

impl Summary {
    /// The number of values.
    pub fn count(&self) -> u64 {
        self.count
    }

    /// Their mean.
    pub fn mean(&self) -> Option<f64> {
        (self.count > 0).then_some(self.spread.origin + self.spread.offset)
    }

    /// The sample variance, with divisor n − 1.
    pub fn variance(&self) -> Option<f64> {
        (self.count > 1).then(|| self.spread.squares / (self.count - 1) as f64)
    }

    /// The variance with divisor n.
    pub fn population_variance(&self) -> Option<f64> {
        (self.count > 0).then(|| self.spread.squares / self.count as f64)
    }

    /// The sample standard deviation.
    pub fn stddev(&self) -> Option<f64> {
        self.variance().map(f64::sqrt)
    }

    /// The standard error of the mean, for independent values.
    pub fn stderr(&self) -> Option<f64> {
        self.variance().map(|variance| (variance / self.count as f64).sqrt())
    }

    #[inline(always)]
    fn append(&mut self, count: u64, spread: Spread<f64>) {
        if self.count == 0 {
            self.spread = spread;
        } else if count > 0 {
            self.spread = self.spread.join(spread, self.count as f64, count as f64);
        }
        self.count = self.count.wrapping_add(count);
    }
}

impl fmt::Debug for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Summary")
            .field("count", &self.count)
            .field("mean", &self.mean())
            .field("variance", &self.variance())
            .finish()
    }
}

impl<V: Number> Aggregate<V> for Moments {
    type State = Summary;
    type Law = Associative;
    type Output = Summary;

    #[inline(always)]
    fn empty(&self) -> Summary {
        Summary { count: 0, spread: Spread::of(0.0), non_finite: NonFinite::NONE }
    }

    #[inline(always)]
    fn add(&self, summary: &mut Summary, value: &V, position: u64) {
        // A bad value is counted in too, so that the counts in an unrolled tree are constants.
        summary.non_finite.add(value.to_f64().is_finite(), position);
        summary.append(1, Spread::of(value.to_f64()));
    }

    #[inline(always)]
    fn merge(&self, left: &mut Summary, right: Summary) {
        left.non_finite.merge(right.non_finite);
        left.append(right.count, right.spread);
    }

    fn output(&self, summary: Summary) -> Result<Summary> {
        summary.non_finite.check()?;
        if summary.spread.squares.is_finite() {
            return Ok(summary);
        }
        Err(Error::Overflow { what: "the values' sum of squares".into(), target: "f64" })
    }

    fn reduction<'a>(&'a self, outputs: &Outputs<'a, V>) -> Option<Reduction<'a, Summary>> {
        Some(Reduction::of(Reducer::Spread(outputs.range.start), |piece, words| {
            let [origin, offset, squares] = [0, 1, 2].map(|i| f64::from_bits(words[i]));
            // Otherwise the bad values must be found and counted.
            (origin.is_finite() && squares.is_finite()).then_some(Summary {
                count: piece.end - piece.start,
                spread: Spread { origin, offset: offset + 0.0, squares },
                non_finite: NonFinite::NONE,
            })
        }))
    }

    fn identify(&self, digest: &mut Digest) {
        digest.bytes("Moments");
    }
}
