//! Numbers that were plainly written in another unit than their column's.

use crate::{Error, data};

/// An expiry past this is in days, or is a date.
const MOST_YEARS: f64 = 100.0;

/// The `number` that `text` reads as, unless `column` cannot mean that.
pub(super) fn check(column: &str, text: &str, number: f64) -> data::Result<f64> {
    check_as(column, column, text, number)
}

/// The same for a column that holds an interest rate.
pub(super) fn check_rate(column: &str, text: &str, number: f64) -> data::Result<f64> {
    check_as("rate", column, text, number)
}

fn check_as(like: &str, column: &str, text: &str, number: f64) -> data::Result<f64> {
    let refuse = |rule| Err(Error::invalid(column, format_args!("{text:?}"), rule).into());
    broken_rule(like, text, number).map_or(Ok(number), refuse)
}

fn broken_rule(column: &str, text: &str, number: f64) -> Option<String> {
    // Moving the point in the text gives 0.07 for 7, where dividing would not.
    let scaled = |power: i32| format!("{number}e{power}").parse().unwrap_or(number);
    let (percent, hundredfold) = (text.contains('%'), scaled(2));
    let is_points = match column {
        "spot" | "spots" | "strike" | "barrier" | "rebate" | "past_fixings" | "quantity"
            if percent =>
        {
            return Some(format!(
                "it must be an amount: write {hundredfold} for {hundredfold}% of a spot of 100"
            ));
        }
        "expiry" if number > MOST_YEARS => {
            return Some(format!(
                "it must be in years, and at most {MOST_YEARS}: write 0.25 for 91 days"
            ));
        }
        "dividend" | "dividends" if text.contains(['$', '€', '£', '¥']) => {
            return Some("it must be a yield, such as 2% or 0.02, and not cash".into());
        }
        "rate" | "dividend" | "dividends" => number.abs() >= 1.0,
        "volatility" | "volatilities" => number > 5.0,
        "sigma" => number >= 0.25,
        "jump_mean" | "jump_stddev" => number.abs() >= 5.0,
        "v0" | "theta" => number >= 4.0,
        _ => false,
    };
    (is_points && !percent).then(|| {
        format!(
            "that would be {hundredfold}%: write {number}% or {}, or else {hundredfold}% if you mean it",
            scaled(-2)
        )
    })
}
