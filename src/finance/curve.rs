//! Rates and volatilities that depend on the term.

use std::sync::Arc;

use super::rules::{finite, not_negative, one_each, rising};
use crate::{Error, Result, math};

/// What a curve does past its last pillar.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Extrapolation {
    /// A later date is refused.
    #[default]
    None,
    /// The zero rate, or the volatility, stays as it is at the last pillar.
    Flat,
    /// The forward rate, or the forward variance, stays as it is just before the last pillar.
    FlatForward,
}

/// The times for which something is given.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Span {
    pub(super) times: Arc<[f64]>,
    pub(super) beyond: Extrapolation,
    /// What an error calls its last pillar.
    pub(super) end: Arc<str>,
}

impl Span {
    pub(super) fn new(of: &str, times: &[f64], floor: f64) -> Result<Self> {
        let Some(last) = times.last() else {
            return Err(Error::invalid("times", "empty", "there must be a pillar"));
        };
        rising("times", times, floor)?;
        let end = format!("the last pillar of the {of}, at {last} years").into();
        Ok(Self { times: times.into(), beyond: Extrapolation::None, end })
    }

    /// Refuses a time that it does not reach.
    pub(super) fn check(&self, time: f64) -> Result<()> {
        if self.beyond != Extrapolation::None || time <= self.times[self.times.len() - 1] + 1e-9 {
            return Ok(());
        }
        let rule = format!(
            "that is past {}, and nothing says how to go on: add a pillar, or set an extrapolation",
            self.end
        );
        Err(Error::invalid("the last date", format_args!("{time:.4} years away"), rule))
    }
}

/// A quantity whose *integral* from today is linear between pillars. That is a rate times the time, or
/// the square of a volatility times the time.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Pillars {
    pub(super) span: Span,
    pub(super) values: Arc<[f64]>,
    pub(super) squared: bool,
}

impl Pillars {
    /// The integral to `time` is the sum of these weights times those pillars' values, or squares.
    pub(super) fn weights(&self, time: f64) -> [(usize, f64); 2] {
        let (times, last) = (&self.span.times, self.values.len() - 1);
        let next = times.partition_point(|&pillar| pillar < time);
        let is_flat =
            next == 0 || next > last && (last == 0 || self.span.beyond == Extrapolation::Flat);
        let high = next.min(last);
        if is_flat {
            return [(high, time), (high, 0.0)];
        }
        let share = (time - times[high - 1]) / (times[high] - times[high - 1]);
        [(high - 1, (1.0 - share) * times[high - 1]), (high, share * times[high])]
    }
}

/// One number for every term, or one for each pillar.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Term {
    Flat(f64),
    Pillars(Pillars),
}

impl Term {
    pub(super) fn pillars(&self) -> Option<&Pillars> {
        if let Self::Pillars(pillars) = self { Some(pillars) } else { None }
    }

    pub(super) fn flat(&self) -> Option<f64> {
        if let Self::Flat(value) = *self { Some(value) } else { None }
    }

    /// The times of its pillars.
    pub(super) fn times(&self) -> &[f64] {
        self.pillars().map_or(&[], |pillars| &pillars.span.times)
    }

    pub(super) fn span_mut(&mut self) -> Option<&mut Span> {
        if let Self::Pillars(pillars) = self { Some(&mut pillars.span) } else { None }
    }

    /// The zero rate, or the variance a year, up to `time`.
    fn mean(&self, time: f64, power: i32) -> Result<f64> {
        let time = not_negative("time", time)?.max(1e-12);
        match self {
            Self::Flat(value) => Ok(value.powi(power)),
            Self::Pillars(pillars) => {
                pillars.span.check(time)?;
                let terms = pillars.weights(time).map(|(i, w)| w * pillars.values[i].powi(power));
                Ok((terms[0] + terms[1]) / time)
            }
        }
    }

    fn with_extrapolation(mut self, beyond: Extrapolation) -> Self {
        self.span_mut().into_iter().for_each(|span| span.beyond = beyond);
        self
    }
}

/// Continuously compounded zero rates. The rate times the time is linear between pillars, from 0 today.
///
/// ```
/// let curve = mithra::finance::ZeroCurve::new(&[1.0, 2.0], &[0.03, 0.04])?;
/// assert!((curve.discount(1.5)? - (-0.055_f64).exp()).abs() < 1e-15);
/// assert!(curve.discount(2.5).is_err());
/// # Ok::<(), mithra::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct ZeroCurve(pub(super) Term);

impl ZeroCurve {
    /// A rate for each of `times`, in years.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] unless the times are positive and rise, and each has a finite rate.
    pub fn new(times: &[f64], zero_rates: &[f64]) -> Result<Self> {
        let span = Span::new("zero curve", times, 0.0)?;
        one_each("zero_rates", zero_rates, (times.len(), "pillars"), finite)?;
        Ok(Self(Term::Pillars(Pillars { span, values: zero_rates.into(), squared: false })))
    }

    /// One rate for every term.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] unless it is finite.
    pub fn flat(rate: f64) -> Result<Self> {
        Ok(Self(Term::Flat(finite("rate", rate)?)))
    }

    /// The same curve, with a rule for later dates.
    #[must_use]
    pub fn with_extrapolation(self, beyond: Extrapolation) -> Self {
        Self(self.0.with_extrapolation(beyond))
    }

    /// Today's value of 1 paid in `years`.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] for a time that is negative, or past the last pillar with no extrapolation.
    pub fn discount(&self, years: f64) -> Result<f64> {
        Ok(math::exp(-self.0.mean(years, 1)? * years))
    }
}

/// Implied volatilities by term. The variance times the time is linear between pillars, from 0 today.
#[derive(Clone, Debug, PartialEq)]
pub struct VolatilityCurve(pub(super) Term);

impl VolatilityCurve {
    /// A volatility for each of `times`, in years.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] unless the times are positive and rise, each has a volatility that is finite
    /// and not negative, and the variance never falls with time.
    pub fn new(times: &[f64], volatilities: &[f64]) -> Result<Self> {
        let span = Span::new("volatility curve", times, 0.0)?;
        one_each("volatilities", volatilities, (times.len(), "pillars"), not_negative)?;
        let least = |i: usize| volatilities[i - 1] * (times[i - 1] / times[i]).sqrt();
        if let Some(i) = (1..times.len()).find(|&i| volatilities[i] < least(i) * (1.0 - 1e-12)) {
            let rule = format!(
                "it must be at least {:.6}, or the total variance falls with time",
                (least(i) * 1e6).ceil() / 1e6
            );
            return Err(Error::invalid(format!("volatilities[{i}]"), volatilities[i], rule));
        }
        Ok(Self(Term::Pillars(Pillars { span, values: volatilities.into(), squared: true })))
    }

    /// One volatility for every term.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] unless it is finite and not negative.
    pub fn flat(volatility: f64) -> Result<Self> {
        Ok(Self(Term::Flat(not_negative("volatility", volatility)?)))
    }

    /// The same curve, with a rule for later dates.
    #[must_use]
    pub fn with_extrapolation(self, beyond: Extrapolation) -> Self {
        Self(self.0.with_extrapolation(beyond))
    }

    /// The implied volatility up to `years`.
    ///
    /// # Errors
    ///
    /// As for [`ZeroCurve::discount`].
    pub fn volatility(&self, years: f64) -> Result<f64> {
        Ok(self.0.mean(years, 2)?.sqrt())
    }

    /// The mean of its pillars.
    pub(super) fn usual(&self) -> f64 {
        match &self.0 {
            Term::Flat(volatility) => *volatility,
            Term::Pillars(Pillars { values, .. }) => {
                values.iter().sum::<f64>() / values.len() as f64
            }
        }
    }
}
