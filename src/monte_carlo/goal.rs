//! When a run stops.

use super::{FITTING_PATHS, Statistic};
use crate::{Error, Result};

/// A number of paths, or a tolerance with a cap on them. A plain `u64` converts to the former.
///
/// A tolerance bounds half the width of each output's 95% interval. It is tested at fixed numbers of
/// paths, so every backend stops at the same one, and never while the error bar is in doubt. Nor
/// is it ever claimed by a method whose bias may be greater.
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct Goal {
    pub(super) paths: u64,
    /// With whether it is relative.
    pub(super) tolerance: Option<(f64, bool)>,
}

impl Goal {
    /// The cap on a tolerance's paths, unless it is given another.
    pub const DEFAULT_CAP: u64 = 1 << 32;

    /// This many paths in all. Antithetic pairs round it up to an even number.
    pub fn paths(paths: u64) -> Self {
        Self { paths, tolerance: None }
    }

    /// A half-width of at most `tolerance`.
    pub fn absolute(tolerance: f64) -> Self {
        Self { paths: Self::DEFAULT_CAP, tolerance: Some((tolerance, false)) }
    }

    /// A half-width of at most `tolerance` times the size of the mean.
    pub fn relative(tolerance: f64) -> Self {
        Self { paths: Self::DEFAULT_CAP, tolerance: Some((tolerance, true)) }
    }

    /// Stops at this many paths in any case.
    pub fn capped(self, paths: u64) -> Self {
        Self { paths, ..self }
    }

    /// Checks the goal, as a run does.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] unless there are 1 to 2^62 paths, and any tolerance is finite and positive.
    pub fn check(self) -> Result<Self> {
        match self.tolerance {
            _ if !(1..=FITTING_PATHS).contains(&self.paths) => {
                Err(Error::invalid("paths", self.paths, "it must be from 1 to 2^62"))
            }
            Some((tolerance, _)) if !(tolerance > 0.0 && tolerance.is_finite()) => {
                Err(Error::invalid("tolerance", tolerance, "it must be finite and positive"))
            }
            _ => Ok(self),
        }
    }

    pub(super) fn is_met_by(self, value: Statistic) -> bool {
        self.bound(value.mean).zip(value.half_width()).is_some_and(|(bound, half)| half <= bound)
    }

    /// Any tolerance, for an estimate of `mean`.
    pub(super) fn bound(self, mean: f64) -> Option<f64> {
        self.tolerance.map(|(bound, relative)| if relative { bound * mean.abs() } else { bound })
    }
}

impl From<u64> for Goal {
    fn from(paths: u64) -> Self {
        Self::paths(paths)
    }
}
