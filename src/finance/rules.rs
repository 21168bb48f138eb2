//! The checks on a contract's and a model's numbers.

use crate::{Error, Result};

/// Stands for a zero that is divided by. Its square still fits a single.
pub(super) const TINY: f64 = 1e-15;

pub(super) fn finite(field: &str, value: f64) -> Result<f64> {
    check(field, value, true, "it must be finite")
}

pub(super) fn positive(field: &str, value: f64) -> Result<f64> {
    check(field, value, value > 0.0, "it must be finite and positive")
}

pub(super) fn not_negative(field: &str, value: f64) -> Result<f64> {
    check(field, value, value >= 0.0, "it must be finite and not negative")
}

fn check(field: &str, value: f64, holds: bool, rule: &str) -> Result<f64> {
    // Adding zero turns −0 into 0.
    if holds && value.is_finite() {
        Ok(value + 0.0)
    } else {
        Err(Error::invalid(field, value, rule))
    }
}

pub(super) fn dates(field: &str, dates: u32) -> Result<u32> {
    if (1..=super::MAX_STEPS).contains(&dates) {
        return Ok(dates);
    }
    Err(Error::invalid(field, dates, format!("it must be from 1 to {}", super::MAX_STEPS)))
}

/// Checks that each of `times` is finite, and above `floor` and the one before it.
pub(super) fn rising(field: &str, times: &[f64], floor: f64) -> Result<()> {
    let before = |i: usize| i.checked_sub(1).map_or(floor, |before| times[before]);
    let Some(i) = (0..times.len()).find(|&i| !(times[i].is_finite() && times[i] > before(i)))
    else {
        return Ok(());
    };
    let rule = format!("it must be finite and above {}", before(i));
    Err(Error::invalid(format!("{field}[{i}]"), times[i], rule))
}

/// Checks that there is one of `values` for each of `count` of `what`, and then checks each.
pub(super) fn one_each(
    field: &str,
    values: &[f64],
    (count, what): (usize, &str),
    rule: fn(&str, f64) -> Result<f64>,
) -> Result<()> {
    if values.len() != count {
        let rule = format!("it must have one for each of the {count} {what}");
        return Err(Error::invalid(field, format_args!("a list of {}", values.len()), rule));
    }
    let bad = values.iter().enumerate().find(|&(_, &value)| rule(field, value).is_err());
    bad.map_or(Ok(()), |(i, &value)| rule(&format!("{field}[{i}]"), value).map(drop))
}
