//! Sums of vectors by group, with no rounding.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::roles::{Digest, Outputs, Reduction};
use super::{Aggregate, Number, Vector};
use crate::error::{Error, Result};
use crate::law::Commutative;
use crate::math::counters::Counters;
use crate::math::grid::Grid;
use crate::program::reducer::Reducer;
use crate::tree::Leaf;

const MOST_WORDS: usize = 1 << 27;
/// Above this, the shift of the top limb would overflow.
const MOST_MAGNITUDE: f64 = 1e290;

/// Counts and sums vectors in groups that are numbered from 0. A value's first entry is its group.
///
/// It is [`ByKey`](super::ByKey) for a kernel's outputs: it runs in SIMD and on a GPU. The entries
/// are added as wide integers, so a sum is rounded only once, at the end.
///
/// ```
/// # use mithra::prelude::*;
/// let rows = [[1.0, 1e16], [0.0, 5.0], [1.0, 1.0], [1.0, -1e16]];
/// let sums = Job::over(&rows).aggregate(ExactSums::new(2, 1, 1e16)?).run(&Serial)?;
/// assert_eq!((sums.count(1), sums.sum(1, 0)), (Some(3), Some(1.0)));
/// # Ok::<(), mithra::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct ExactSums(Grid);

impl ExactSums {
    /// For `groups` groups, and `width` entries after the group's number, none of a magnitude over
    /// `largest`. An entry is kept to within 2^−62 of that.
    ///
    /// A value of another length, group or magnitude ends the job with [`Error::Invalid`].
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] for no groups, over 2^27 integers in all, or a `largest` outside 0 to 1e290.
    pub fn new(groups: usize, width: usize, largest: f64) -> Result<Self> {
        if !(0.0..=MOST_MAGNITUDE).contains(&largest) {
            return Err(Error::invalid(
                "largest",
                format_args!("{largest:e}"),
                "it must be from 0 to 1e290",
            ));
        }
        Self::checked(Grid::new(groups, width, largest, largest / (1_u64 << 62) as f64))
    }

    /// Keeps each entry to within `resolution`, so that those which are multiples of a power of two
    /// that large are kept whole. Each factor of 2^32 below `largest` costs an addition an entry.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] for one that is negative or NaN, or needs over 2^27 integers in all.
    pub fn with_resolution(self, resolution: f64) -> Result<Self> {
        if resolution.is_nan() || resolution < 0.0 {
            return Err(Error::invalid("resolution", resolution, "it must not be negative"));
        }
        Self::checked(Grid::new(
            self.0.groups,
            self.0.width,
            self.0.largest,
            resolution.min(f64::MAX),
        ))
    }

    fn checked(grid: Grid) -> Result<Self> {
        let most = MOST_WORDS / grid.width.saturating_mul(grid.shifts.len()).saturating_add(1);
        if (1..=most).contains(&grid.groups) {
            return Ok(Self(grid));
        }
        let rule = format!("it must be from 1 to {most}, for {} entries", grid.width);
        Err(Error::invalid("the number of groups", grid.groups, rule))
    }
}

/// The integers of the groups.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Limbs {
    words: Counters<i128>,
    /// The position of the first value that was refused.
    refused: Option<u64>,
}

/// What [`ExactSums`] gives. Each method gives `None` for a group or entry that there is not.
#[derive(Clone, Debug, PartialEq)]
pub struct Sums {
    grid: Grid,
    words: Vec<i128>,
}

impl Sums {
    /// The number of values in a group.
    pub fn count(&self, group: usize) -> Option<u64> {
        (group < self.grid.groups).then(|| self.words[group * self.grid.stride()] as u64)
    }

    /// The sum of one entry over a group. The entry after the group's number is entry 0.
    pub fn sum(&self, group: usize, entry: usize) -> Option<f64> {
        self.total(group, entry).map(|(high, _)| high)
    }

    /// The mean of one entry over a group that has values. That of equal values is that very value.
    pub fn mean(&self, group: usize, entry: usize) -> Option<f64> {
        let count = self.count(group).filter(|&count| count > 0)? as f64;
        let (high, low) = self.total(group, entry)?;
        let rough = high / count;
        Some(rough + (rough.mul_add(-count, high) + low) / count)
    }

    fn total(&self, group: usize, entry: usize) -> Option<(f64, f64)> {
        let grid = &self.grid;
        (group < grid.groups && entry < grid.width).then(|| {
            let limbs = self.words[group * grid.stride() + 1 + entry..].iter().step_by(grid.width);
            grid.total(limbs.copied())
        })
    }
}

impl<V: Vector<Entry: Number>> Aggregate<V> for ExactSums {
    type State = Limbs;
    type Law = Commutative;
    type Output = Sums;

    fn empty(&self) -> Limbs {
        Limbs { words: Counters::default(), refused: None }
    }

    #[inline]
    fn add(&self, state: &mut Limbs, value: &V, position: u64) {
        let (grid, mut entries) = (&self.0, value.entries().iter().map(Number::to_f64));
        let number = entries.next().unwrap_or(f64::NAN);
        let group = number as usize;
        let fits = entries.len() == grid.width && entries.clone().all(|x| x.abs() <= grid.largest);
        if !(fits && group as f64 == number && group < grid.groups) {
            state.refused = Some(state.refused.map_or(position, |first| first.min(position)));
            return;
        }
        let (len, first) = (grid.words() - 1, group * grid.stride());
        state.words.add(len, first, 1);
        for (entry, mut rest) in entries.enumerate() {
            for (limb, &shift) in grid.shifts.iter().enumerate() {
                let part = Grid::split(&mut rest, shift) as i64;
                state.words.add(len, first + 1 + limb * grid.width + entry, part.into());
            }
        }
    }

    fn merge(&self, left: &mut Limbs, right: Limbs) {
        left.refused = left.refused.into_iter().chain(right.refused).min();
        left.words.merge(right.words);
    }

    fn output(&self, Limbs { words, refused }: Limbs) -> Result<Sums> {
        let Grid { groups, width, largest, .. } = self.0;
        if let Some(position) = refused {
            let rule = format!(
                "it must be a group from 0 to {}, and then {width} numbers of a magnitude up to {largest}",
                groups - 1
            );
            return Err(Error::invalid(
                format!("the value at position {position}"),
                "out of range",
                rule,
            ));
        }
        Ok(Sums { grid: self.0.clone(), words: words.into_totals(self.0.words() - 1) })
    }

    fn leaf(&self) -> Leaf {
        Leaf::ANY
    }

    fn reduction<'a>(&'a self, outputs: &Outputs<'a, V>) -> Option<Reduction<'a, Limbs>> {
        let (first, len) = (outputs.range.start, outputs.range.len());
        let limbs = |piece: Range<u64>, list: &[u64]| {
            let (refused, words) = list.split_last().unwrap_or((&0, &[]));
            // Otherwise the first bad value must be found.
            (*refused == 0 && piece.end - piece.start <= Grid::MOST_VALUES).then(|| Limbs {
                words: Vec::from_iter(words.iter().map(|&word| i128::from(word as i64))).into(),
                refused: None,
            })
        };
        (len == 1 + self.0.width)
            .then(|| Reduction::of(Reducer::Exact(first, self.0.clone()), limbs))
    }

    fn identify(&self, digest: &mut Digest) {
        let Grid { groups, width, largest, ref shifts } = self.0;
        digest.bytes("ExactSums").word(groups as u64).word(width as u64).word(largest.to_bits());
        digest.floats(shifts.iter().copied());
    }
}
