//! The dates of a contract, in years from today.

use std::sync::Arc;

use super::rules::{dates, finite, rising};
use crate::{Error, Result};

/// A contract's dates, in years from today, which need not be evenly spaced. Those before today are
/// negative, and have *past fixings*. With the feature `data`, `MarketData::schedule` makes one from a
/// calendar.
///
/// ```
/// use mithra::finance::{Asian, European, Kind, Schedule};
///
/// let fixings = Schedule::new(&[-0.2, -0.1, 0.05, 0.3])?.with_past_fixings(&[98.0, 103.5])?;
/// let asian = Asian::arithmetic(European::on(Kind::Call, 100.0, &fixings)?, fixings)?;
/// # Ok::<(), mithra::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Schedule {
    times: Arc<[f64]>,
    past_fixings: Arc<[f64]>,
}

impl Schedule {
    /// A date that is today, at 0, is fixed at the spot.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] unless there are 1 to [`MAX_STEPS`](super::MAX_STEPS), finite, and rising by
    /// 10⁻⁸ or more.
    pub fn new(times: &[f64]) -> Result<Self> {
        dates("the number of dates", times.len().try_into().unwrap_or(u32::MAX))?;
        rising("dates", times, f64::NEG_INFINITY)?;
        if let Some(i) = (1..times.len()).find(|&i| times[i] - times[i - 1] < 1e-8) {
            let rule = format!("it must be at least 1e-8 years after {}", times[i - 1]);
            return Err(Error::invalid(format!("dates[{i}]"), times[i], rule));
        }
        Ok(Self { times: times.into(), past_fixings: [].into() })
    }

    /// What was fixed before today, oldest first. If the schedule lists past dates, there must be one
    /// for each. If it lists none, these are from dates before its first.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] for one that is not finite, or for more than the past dates. Too few are an
    /// error of the pricing that needs them.
    pub fn with_past_fixings(self, fixings: &[f64]) -> Result<Self> {
        for (i, &fixing) in fixings.iter().enumerate() {
            finite(&format!("past_fixings[{i}]"), fixing)?;
        }
        let fixed = Self { past_fixings: fixings.into(), ..self };
        if (1..fixings.len()).contains(&fixed.past_dates()) {
            Err(fixed.miscount())
        } else {
            Ok(fixed)
        }
    }

    /// All of its dates.
    pub fn times(&self) -> &[f64] {
        &self.times
    }

    /// Those from today on.
    pub fn remaining(&self) -> &[f64] {
        &self.times[self.past_dates()..]
    }

    /// The years to its last date, or 0 if that has passed.
    pub fn expiry(&self) -> f64 {
        self.remaining().last().map_or(0.0, |last| last + 0.0)
    }

    /// Whether its last date was before today.
    pub fn has_expired(&self) -> bool {
        self.remaining().is_empty()
    }

    /// Its past fixings.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] if a past date has none.
    pub fn past_fixings(&self) -> Result<&[f64]> {
        if self.past_fixings.len() < self.past_dates() {
            Err(self.miscount())
        } else {
            Ok(&self.past_fixings)
        }
    }

    /// The past fixings that were given, however few.
    pub(super) fn given_fixings(&self) -> &[f64] {
        &self.past_fixings
    }

    pub(super) fn past_dates(&self) -> usize {
        self.times.partition_point(|&time| time < 0.0)
    }

    pub(super) fn miscount(&self) -> Error {
        let rule = format!(
            "it must have one for each of the {} dates before the valuation date",
            self.past_dates()
        );
        Error::invalid("past_fixings", format_args!("a list of {}", self.past_fixings.len()), rule)
    }
}

/// A product's dates: a [`Schedule`], or a count of evenly spaced ones, the last at expiry and none
/// today. The trait is sealed.
pub trait Dates: Timed {}
impl<D: Timed> Dates for D {}

/// No user can name it, nor the next.
pub trait Timed {
    fn timing(&self) -> Timing<'_>;
}

#[derive(Clone, Copy, Debug)]
pub enum Timing<'a> {
    Even(u32),
    At(&'a Schedule),
}

impl Timed for u32 {
    fn timing(&self) -> Timing<'_> {
        Timing::Even(*self)
    }
}

impl Timed for Schedule {
    fn timing(&self) -> Timing<'_> {
        Timing::At(self)
    }
}

impl Timed for &Schedule {
    fn timing(&self) -> Timing<'_> {
        Timing::At(self)
    }
}

impl Timed for Timing<'_> {
    fn timing(&self) -> Timing<'_> {
        *self
    }
}

impl Timing<'_> {
    /// Those from today on, of a product with this `expiry`.
    pub(super) fn times(self, expiry: f64) -> Vec<f64> {
        match self {
            Self::Even(count) => {
                (1..=count).map(|date| expiry * (f64::from(date) / f64::from(count))).collect()
            }
            Self::At(schedule) => schedule.remaining().to_vec(),
        }
    }

    /// Checks the dates, which are called `field`, of a product with this `expiry`.
    pub(super) fn check(self, field: &str, expiry: f64) -> Result<()> {
        match self {
            Self::Even(count) => dates(field, count).map(drop),
            Self::At(schedule) if schedule.expiry() == expiry => Ok(()),
            Self::At(schedule) => {
                let rule = format!("it must be {}, the last of its {field}", schedule.expiry());
                Err(Error::invalid("expiry", expiry, rule))
            }
        }
    }

    pub(super) fn has_expired(self) -> bool {
        matches!(self, Self::At(schedule) if schedule.has_expired())
    }
}
