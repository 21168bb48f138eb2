//! How many years lie between two dates.

use std::str::FromStr;

use crate::data::Date;
use crate::{Error, Result};

/// A rule for the years between two dates. It needs the feature `data`.
///
/// ```
/// use mithra::data::Date;
/// use mithra::finance::DayCount;
///
/// let (start, end) = (Date::constant(2027, 1, 31), Date::constant(2027, 7, 31));
/// assert_eq!("30/360".parse::<DayCount>()?.years(start, end), 0.5);
/// assert_eq!(DayCount::Actual360.years(start, end), 181.0 / 360.0);
/// # Ok::<(), mithra::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum DayCount {
    /// `ACT/365`: the days over 365.
    #[default]
    Actual365,
    /// `ACT/360`: the days over 360.
    Actual360,
    /// `ACT/ACT`, as ISDA has it: the days in each year, over that year's.
    ActualActual,
    /// `30/360`, the bond basis. A 31st is the 30th, but at the end only if the start is a 30th or 31st.
    Thirty360,
    /// `30E/360`. Every 31st is the 30th.
    ThirtyE360,
}

impl DayCount {
    /// The years from `start` to `end`, which are negative if that is earlier.
    pub fn years(self, start: Date, end: Date) -> f64 {
        if end < start {
            return -self.years(end, start);
        }
        let days = (end.duration_since(start).as_hours() / 24) as f64;
        let (years, first) = (f64::from(end.year() - start.year()), start.day().min(30));
        let thirties = |last: i8| {
            (360.0 * years
                + 30.0 * f64::from(end.month() - start.month())
                + f64::from(last - first))
                / 360.0
        };
        let gone = |date: Date| f64::from(date.day_of_year() - 1) / f64::from(date.days_in_year());
        match self {
            Self::Actual365 => days / 365.0,
            Self::Actual360 => days / 360.0,
            Self::ActualActual => years + (gone(end) - gone(start)),
            Self::Thirty360 if first < 30 => thirties(end.day()),
            Self::Thirty360 | Self::ThirtyE360 => thirties(end.day().min(30)),
        }
    }
}

/// Reads the names above, and spellings such as `Actual/365 Fixed`.
impl FromStr for DayCount {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let letters = text.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
        match letters.replace("actual", "act").as_str() {
            "act365" | "act365f" | "act365fixed" => Ok(Self::Actual365),
            "act360" => Ok(Self::Actual360),
            "actact" | "actactisda" => Ok(Self::ActualActual),
            "30360" => Ok(Self::Thirty360),
            "30e360" => Ok(Self::ThirtyE360),
            _ => {
                let rule = "it must be ACT/365, ACT/360, ACT/ACT, 30/360 or 30E/360";
                Err(Error::invalid("day_count", format_args!("{text:?}"), rule))
            }
        }
    }
}
