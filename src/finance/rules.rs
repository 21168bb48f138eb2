//! The checks on a contract's and a model's numbers.

use crate::{Error, Result};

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
