//! Grids of sums, to which a kernel adds as it goes.

use std::marker::PhantomData;

use super::tracer::required;
use super::{Condition, Int, Tracer, Var, trace};
use crate::program::ir::TallyId;

impl Tracer {
    /// A named grid of 1 to 3 axes, with this many bins along each. A kernel's tallies may have 2^24
    /// bins in all. The aggregator [`Tallies`](crate::aggregate::Tallies) gives their sums.
    ///
    /// ```
    /// use mithra::prelude::*;
    ///
    /// // How often a walk of 10 steps is at each place.
    /// let walk = Kernel::trace(|k| {
    ///     let visits = k.tally("visits", [21]);
    ///     k.repeat(10, Var::from(10.0), |place, _| {
    ///         let place = place + k.uniform().lt(0.5).select(-1.0, 1.0);
    ///         visits.add([place], 1.0);
    ///         place
    ///     })
    /// })?;
    /// let (mean, tallies) = Job::over(0..100_000).apply(&walk).aggregate((Mean, Tallies)).run(&mithra::auto())?;
    /// let visits = tallies.get("visits")?;
    /// assert_eq!(visits.sums.iter().sum::<f64>(), 1e6);
    /// assert!((visits.means[20] - 1.0 / 1024.0).abs() < 4.0 * visits.stderrs[20]);
    /// # Ok::<(), mithra::Error>(())
    /// ```
    #[track_caller]
    pub fn tally<const N: usize>(&self, name: &str, shape: [usize; N]) -> Tally<N> {
        let (id, trace) =
            trace::with(|trace| Some((trace.builder.tally(name, &shape), trace.number)));
        Tally { id, trace, shape, outside: Outside::Fails, thread: PhantomData }
    }

    /// Exact sums and counts by a key from 0 to below `keys`, which run in SIMD and on a GPU. They are
    /// a [tally](Self::tally) of two bins for each key, which
    /// [`Tallied::by_key`](crate::aggregate::Tallied::by_key) reads.
    ///
    /// ```
    /// use mithra::prelude::*;
    /// use mithra::source::Column;
    ///
    /// let (desks, profits) = (vec![2_i64, 0, 2], vec![1.5, -4.0, 2.5]);
    /// let trades = Columns::new([Column::from(&desks), Column::from(&profits)])?;
    /// let kernel = Kernel::trace(|k| {
    ///     k.sums_by_key("profit", 3).add(k.int_column(0), k.column(1));
    ///     k.column(1)
    /// })?;
    /// let profit = Job::over(&trades).apply(kernel).aggregate(Tallies).run(&mithra::auto())?.by_key("profit")?;
    /// assert_eq!((profit.mean(2), profit.counts, profit.sums), (Some(2.0), vec![1, 0, 2], vec![-4.0, 0.0, 4.0]));
    /// # Ok::<(), mithra::Error>(())
    /// ```
    #[track_caller]
    pub fn sums_by_key(&self, name: &str, keys: usize) -> KeyedSums {
        KeyedSums(self.tally(name, [keys, 2]))
    }
}

/// Sums by a small integer key, in a kernel. See [`Tracer::sums_by_key`].
#[derive(Clone, Copy, Debug)]
pub struct KeyedSums(Tally<2>);

impl KeyedSums {
    /// Adds `value` to the sum of `key`, and counts it. A key that is out of range fails the item.
    #[track_caller]
    pub fn add(self, key: impl Into<Int>, value: impl Into<Var>) {
        self.add_counted(key.into(), 1.0.into(), value.into());
    }

    /// Does [`add`](Self::add) where `condition` holds, as for the values that are not missing.
    #[track_caller]
    pub fn add_if(self, condition: Condition, key: impl Into<Int>, value: impl Into<Var>) {
        self.add_counted(key.into(), condition.into(), condition.select(value.into(), 0.0));
    }

    #[track_caller]
    fn add_counted(self, key: Int, count: Var, value: Var) {
        self.0.add([key.to_var(), 0.0.into()], count);
        self.0.add([key.to_var(), 1.0.into()], value);
    }
}

/// A grid of exact sums in a kernel. See [`Tracer::tally`].
#[derive(Clone, Copy, Debug)]
pub struct Tally<const N: usize> {
    id: TallyId,
    trace: u32,
    shape: [usize; N],
    outside: Outside,
    thread: PhantomData<*const ()>,
}

#[derive(Clone, Copy, Debug)]
enum Outside {
    Fails,
    Clamped,
    Ignored,
}

impl<const N: usize> Tally<N> {
    /// Adds `weight` to the bin with these numbers, each of which is rounded down.
    ///
    /// A weight of 0 adds nothing, wherever it is. Any other fails the item if its bin is outside the
    /// grid or NaN. A weight that is NaN or infinite ends the job with
    /// [`Error::NonFinite`](crate::Error::NonFinite).
    #[track_caller]
    pub fn add(self, bin: [impl Into<Var>; N], weight: impl Into<Var>) {
        let name = trace::with(|trace| {
            (self.trace == trace.number).then(|| trace.builder.tally_name(self.id))
        });
        let (mut weight, mut number) = (weight.into(), None::<Var>);
        for (axis, (x, &bins)) in bin.into_iter().zip(&self.shape).enumerate() {
            let (mut x, len): (Var, _) = (x.into(), bins as f64);
            let inside = x.ge(0.0) & x.lt(len);
            let (allowed, rule) = match self.outside {
                Outside::Fails => (
                    inside,
                    format!(
                        "it must be at least 0 and below {bins}, or go through `clamped()` or `cropped()`"
                    ),
                ),
                Outside::Clamped | Outside::Ignored => {
                    (!x.is_nan(), "it must be a number".to_owned())
                }
            };
            let field = if N == 1 {
                format!("the bin of tally {name:?}")
            } else {
                format!("the bin along axis {axis} of tally {name:?}")
            };
            let checked = required(allowed, x, x, &field, &rule);
            match self.outside {
                Outside::Fails => x = checked,
                Outside::Clamped => x = checked.clamp(0.0, len - 1.0),
                Outside::Ignored => {
                    (x, weight) = (checked, (inside | x.is_nan()).select(weight, 0.0))
                }
            }
            // Engines round the last down, but a sum might round up to the next bin first.
            let whole = if N == 1 { x } else { x.floor() };
            number =
                Some(if let Some(earlier) = number { earlier.mul_add(len, whole) } else { whole });
        }
        let number = number.unwrap_or(weight);
        trace::with(|trace| {
            trace.builder.add(self.id, trace.id(number)?, trace.id(weight)?);
            Some(())
        });
    }

    /// The same tally, in which a bin past either end of an axis is that end.
    #[must_use]
    pub fn clamped(self) -> Self {
        Self { outside: Outside::Clamped, ..self }
    }

    /// The same tally, which leaves out what falls outside the grid.
    #[must_use]
    pub fn cropped(self) -> Self {
        Self { outside: Outside::Ignored, ..self }
    }
}
