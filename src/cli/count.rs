//! Counts as people type them.

use crate::{Error, Result};

/// Reads a positive whole number, written like `4000`, `4_000`, `4e3` or `2^12`.
///
/// # Errors
///
/// [`Error::Invalid`], which names `field`.
pub fn count(field: &str, text: &str) -> Result<u64> {
    let digits = text.trim().replace('_', "");
    let scientific = || {
        let number = digits.parse::<f64>().ok()?;
        (number.fract() == 0.0 && number < u64::MAX as f64).then_some(number as u64)
    };
    let power = || {
        let (base, exponent) = digits.split_once('^')?;
        base.parse::<u64>().ok()?.checked_pow(exponent.parse().ok()?)
    };
    let rule =
        "it must be a whole number from 1 to 2^64 - 1, written like 4000, 4_000, 4e3 or 2^12";
    let count = digits.parse().ok().or_else(scientific).or_else(power).filter(|&count| count > 0);
    count.ok_or_else(|| Error::invalid(field, if text.is_empty() { "empty" } else { text }, rule))
}
