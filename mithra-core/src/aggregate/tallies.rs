//! The sums of a kernel's tallies, with an error bar for each bin.

use std::ops::Range;

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize};

use super::Aggregate;
use super::roles::{Digest, Outputs, Reduction};
use crate::error::{Error, Result};
use crate::law::Commutative;
use crate::math::exact::Settled;
use crate::program::ir::TallyShape;
use crate::program::tally::{Additions, MOST_BINS, TallyLayout};
use crate::tree::Leaf;

/// Gives what a kernel has added to its [tallies](crate::Tracer::tally), and takes no notice of the
/// values. It must be the job's aggregator or a part of its tuple, and the kernel must come straight
/// after a range or `Columns`.
///
/// Each sum is exact until it is rounded once at the end. A bin's error bar is from the scatter of
/// batches of paths, since one path may add to it many times. A path's batch is its index modulo 32,
/// or 16 if the kernel has over 2^14 bins, or 8 if over 2^17.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tallies;

/// What some paths have added to a kernel's tallies.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct TallySums(#[serde(deserialize_with = "Kept::checked")] Option<Box<Kept>>);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Kept {
    shapes: Vec<TallyShape>,
    /// The paths in each batch.
    paths: Vec<u64>,
    additions: Additions,
}

impl TallySums {
    /// Those of the `paths`.
    pub(crate) fn new(shapes: &[TallyShape], paths: Range<u64>, additions: Additions) -> Self {
        let batches = TallyLayout::of(shapes).batches as u64;
        let below = |end: u64, batch| end / batches + u64::from(batch < end % batches);
        let paths = (0..batches).map(|batch| below(paths.end, batch) - below(paths.start, batch));
        Self(Some(Box::new(Kept { shapes: shapes.into(), paths: paths.collect(), additions })))
    }

    /// Whether it has no paths.
    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    /// Adds those of other paths.
    #[inline]
    pub fn merge(&mut self, other: Self) {
        match (&mut self.0, other.0) {
            (Some(own), Some(other)) => own.merge(*other),
            (own @ None, other) => *own = other,
            (_, None) => {}
        }
    }

    /// The sums, rounded.
    ///
    /// # Errors
    ///
    /// [`Error::NonFinite`] if a weight was NaN or infinite, and [`Error::Overflow`] for a sum past `f64`.
    pub fn output(self) -> Result<Tallied> {
        let Kept { shapes, paths, additions } = *self.0.unwrap_or_default();
        if let Some((count, first)) = additions.non_finite {
            let cure =
                "they are weights for a tally or slopes for a gradient, and that is the path";
            return Err(Error::NonFinite { count, first, cure });
        }
        let cells = additions.cells.settle(TallyLayout::of(&shapes).cells);
        let tallies = shapes.into_iter().map(|shape| Binned::new(shape, &cells, &paths));
        Ok(Tallied { tallies: tallies.collect::<Result<_>>()?, paths: total(&paths) })
    }
}

fn total(paths: &[u64]) -> u64 {
    paths.iter().copied().fold(0, u64::wrapping_add)
}

impl Kept {
    /// Reads a stored one, whose shapes say how much room its output takes.
    fn checked<'de, R: Deserializer<'de>>(reader: R) -> Result<Option<Box<Self>>, R::Error> {
        let is_sound = |Self { shapes, paths, additions }: &Self| {
            let follow = |bins: usize, shape: &TallyShape| {
                (shape.first == bins).then(|| bins.saturating_add(shape.bins()))
            };
            let layout = TallyLayout::of(shapes);
            shapes.iter().try_fold(0, follow).is_some_and(|bins| bins <= MOST_BINS)
                && paths.len() == layout.batches
                && additions.cells.fits(layout.cells)
        };
        match Option::<Box<Self>>::deserialize(reader)? {
            Some(kept) if !is_sound(&kept) => {
                Err(R::Error::custom("the tallies' sums do not suit their shapes"))
            }
            kept => Ok(kept),
        }
    }

    #[inline(never)]
    fn merge(&mut self, other: Self) {
        self.paths
            .iter_mut()
            .zip(other.paths)
            .for_each(|(own, other)| *own = own.wrapping_add(other));
        self.additions.merge(other.additions);
    }
}

/// What [`Tallies`] gives.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Tallied {
    /// Each tally, in the order in which they were traced.
    pub tallies: Vec<Binned>,
    /// The paths that were run.
    pub paths: u64,
}

impl Tallied {
    /// The tally with this name.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] if there is none, as when no path was run.
    pub fn get(&self, name: &str) -> Result<&Binned> {
        self.tallies.iter().find(|tally| tally.name == name).ok_or_else(|| {
            let names = Vec::from_iter(self.tallies.iter().map(|tally| &tally.name).take(20));
            let rule = if self.paths == 0 {
                "no path was run".into()
            } else {
                format!("it must be one of {names:?}")
            };
            Error::invalid("tally", format_args!("{name:?}"), rule)
        })
    }

    /// The [sums by key](crate::Tracer::sums_by_key) with this name.
    ///
    /// # Errors
    ///
    /// As for [`get`](Self::get), and [`Error::Invalid`] for a tally of another shape.
    pub fn by_key(&self, name: &str) -> Result<KeyTotals> {
        let tally = self.get(name)?;
        let [_, 2] = tally.shape[..] else {
            let rule = "it must have been made by `sums_by_key`";
            return Err(Error::invalid("tally", format_args!("{name:?}"), rule));
        };
        let pairs = tally.sums.as_chunks().0.iter();
        let (counts, sums) = pairs.map(|&[count, sum]| (count as u64, sum)).unzip();
        Ok(KeyTotals { counts, sums })
    }
}

/// What a kernel has [added by key](crate::Tracer::sums_by_key). Each list has an entry for each key.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct KeyTotals {
    /// How many values.
    pub counts: Vec<u64>,
    /// Their sum, rounded once.
    pub sums: Vec<f64>,
}

impl KeyTotals {
    /// The mean of a key's values, if it has any.
    pub fn mean(&self, key: usize) -> Option<f64> {
        let count = *self.counts.get(key).filter(|&&count| count > 0)?;
        Some(self.sums[key] / count as f64)
    }
}

/// One tally. Each list has an entry for each bin, and the last axis runs fastest.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Binned {
    /// Its name.
    pub name: String,
    /// The bins along each axis.
    pub shape: Vec<usize>,
    /// The sum of the weights.
    pub sums: Vec<f64>,
    /// That, for each path.
    pub means: Vec<f64>,
    /// The standard error of the mean. It is 0 for a bin that no path has reached, and infinite if
    /// the paths are all of one batch.
    pub stderrs: Vec<f64>,
    /// The batches that those are from.
    pub batches: usize,
    /// Each bin's mean in each of those. With them, a sum of bins can be given its error bar.
    pub batch_means: Vec<f64>,
}

impl Binned {
    fn new(shape: TallyShape, cells: &Settled, paths: &[u64]) -> Result<Self> {
        let (batches, all) = (paths.len(), total(paths) as f64);
        let bins = || (shape.first..shape.first + shape.bins()).map(|bin| bin * batches);
        let sums = Vec::from_iter(bins().map(|first| cells.sum(first..first + batches)));
        let (means, mut gaps) = (Vec::from_iter(sums.iter().map(|sum| sum / all)), Vec::new());
        let mut batch_means = Vec::with_capacity(means.len() * batches);
        let stderr = |(first, mean): (usize, &f64)| {
            let used = (first..).zip(paths).filter(|&(_, &count)| count > 0);
            gaps.clear();
            gaps.extend(used.map(|(cell, &count)| {
                let own = cells.sum(cell..cell + 1) / count as f64;
                batch_means.push(own);
                (own - mean) * (count as f64).sqrt()
            }));
            // In this unit no square overflows or underflows.
            let unit = gaps.iter().fold(f64::MIN_POSITIVE, |most, gap| gap.abs().max(most));
            let squares: f64 = gaps.iter().map(|gap| (gap / unit) * (gap / unit)).sum();
            if gaps.len() > 1 {
                unit * (squares / (gaps.len() - 1) as f64 / all).sqrt()
            } else {
                f64::INFINITY
            }
        };
        let stderrs = Vec::from_iter(bins().zip(&means).map(stderr));
        if sums.iter().any(|sum| sum.is_infinite()) || stderrs.iter().any(|stderr| stderr.is_nan())
        {
            return Err(Error::Overflow {
                what: format!("a sum of tally {:?}", shape.name),
                target: "f64",
            });
        }
        Ok(Self {
            name: shape.name,
            shape: shape.axes,
            sums,
            means,
            stderrs,
            batch_means,
            batches: paths.iter().filter(|&&count| count > 0).count(),
        })
    }

    /// The place in the lists of the bin with these numbers, if there is one.
    pub fn place(&self, bin: &[usize]) -> Option<usize> {
        let place = |place, (&i, &len): (&usize, &usize)| (i < len).then(|| place * len + i);
        bin.iter().zip(&self.shape).try_fold(0, place).filter(|_| bin.len() == self.shape.len())
    }
}

impl<V> Aggregate<V> for Tallies {
    /// With whether there were values.
    type State = (TallySums, bool);
    type Law = Commutative;
    type Output = Tallied;

    inlined! {
        fn empty(&self) -> Self::State { Default::default() }
        fn add(&self, state: &mut Self::State, _: &V, _: u64) { state.1 = true }
        fn merge(&self, left: &mut Self::State, right: Self::State) {
            left.0.merge(right.0);
            left.1 |= right.1;
        }
        fn leaf(&self) -> Leaf { Leaf::ANY }
    }

    fn output(&self, (sums, had_values): Self::State) -> Result<Tallied> {
        if had_values && sums.is_empty() {
            let rule = "it must be the job's aggregator or a part of its tuple, after a kernel that has \
                        a tally and comes straight after a range or `Columns`";
            return Err(Error::invalid("`Tallies`", "given no tally", rule));
        }
        sums.output()
    }

    fn reduction<'a>(&'a self, _: &Outputs<'a, V>) -> Option<Reduction<'a, Self::State>> {
        Some(Reduction::new(Vec::new(), |_, _| Some((TallySums::default(), true))))
    }

    fn tallies<'s>(&self, state: &'s mut Self::State) -> Option<&'s mut TallySums> {
        Some(&mut state.0)
    }

    fn identify(&self, digest: &mut Digest) {
        digest.bytes("Tallies");
    }

    fn digest_state(&self, _: Self::State) -> Option<u64> {
        Some(0)
    }
}
