//! Calendar dates, as people and spreadsheets write them.

use std::str::FromStr;

use jiff::ToSpan;
use jiff::civil::{Date, date};
use jiff::fmt::strtime;

use crate::{Error, Result};

/// Whether `03/04/2027` is in April or in March.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DateOrder {
    /// 3 April.
    DayFirst,
    /// 4 March.
    MonthFirst,
}

/// Reads `dmy` and `mdy`.
impl FromStr for DateOrder {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.to_ascii_lowercase().as_str() {
            "dmy" => Ok(Self::DayFirst),
            "mdy" => Ok(Self::MonthFirst),
            _ => Err(Error::invalid(
                "the date order",
                format_args!("{text:?}"),
                "it must be dmy or mdy",
            )),
        }
    }
}

/// One date's text, with what it is if the day comes first, and if the month does.
pub struct Written {
    pub text: String,
    readings: [Option<Date>; 2],
    /// What it is if a year of two digits comes first, which is never taken.
    year_first: Option<Date>,
}

impl Written {
    /// The order that it can only be in.
    pub fn order(&self) -> Option<DateOrder> {
        match self.readings {
            _ if self.year_first.is_some() => None,
            [Some(_), None] => Some(DateOrder::DayFirst),
            [None, Some(_)] => Some(DateOrder::MonthFirst),
            _ => None,
        }
    }

    /// The date, or the rule that it breaks. `settle` says how an order is given.
    pub fn date(&self, order: Option<DateOrder>, settle: &str) -> Result<Date, String> {
        let long = |date: Date| date.strftime("%-d %B %Y").to_string();
        let ambiguous = |one: Date, other: Date| {
            let (first, second) = (long(one), long(other));
            format!(
                "that is ambiguous, as it could be {first} or {second}; write it like {one}{settle}"
            )
        };
        match (self.readings, order) {
            ([None, None], _) => Err("it must be a date, such as 2027-03-04 or 4 Mar 2027".into()),
            (readings, Some(order)) => readings[order as usize].ok_or_else(|| {
                let first = if order == DateOrder::DayFirst { "day" } else { "month" };
                format!("it is no date with the {first} first")
            }),
            ([Some(one), Some(other)], None) if one != other => Err(ambiguous(one, other)),
            ([Some(only), _] | [_, Some(only)], None) => {
                let other = self.year_first.filter(|&other| other != only);
                other.map_or(Ok(only), |other| Err(ambiguous(only, other)))
            }
        }
    }
}

/// The runs of digits and of letters in a word, less any `th` of an ordinal.
fn runs(word: &str) -> impl Iterator<Item = &str> {
    let class = |byte: &u8| (byte.is_ascii_digit(), byte.is_ascii_punctuation());
    let runs = word.as_bytes().chunk_by(move |a, b| class(a) == class(b)).flat_map(str::from_utf8);
    runs.filter(|run| !["-", "/", ".", "st", "nd", "rd", "th"].contains(run))
}

fn month_named(name: &str) -> Option<i8> {
    let name = if name.eq_ignore_ascii_case("sept") { "sep" } else { name };
    strtime::parse("%b", name).or_else(|_| strtime::parse("%B", name)).ok()?.month()
}

fn civil(year: &str, month: &str, day: &str) -> Option<Date> {
    let century = match year.len() {
        2 => 2000,
        4 => 0,
        _ => return None,
    };
    let month = month.parse().ok().or_else(|| month_named(month))?;
    let year =
        Some(century + year.parse::<i16>().ok()?).filter(|year| (1900..=2200).contains(year));
    Date::new(year?, month, day.parse().ok()?).ok()
}

fn readings(parts: &[&str]) -> [Option<Date>; 2] {
    let is_name = |part: &str| month_named(part).is_some();
    let only = match *parts {
        [year, month, day] if year.len() == 4 && !is_name(year) => civil(year, month, day),
        [month, day, year] | [day, month, year] if is_name(month) => civil(year, month, day),
        [first, second, year] => return [civil(year, second, first), civil(year, first, second)],
        [all] if all.len() == 8 && all.is_ascii() => civil(&all[..4], &all[4..6], &all[6..]),
        // A spreadsheet's count of days, for the years 1954 to 2119.
        [days] => days
            .parse()
            .ok()
            .filter(|days| (20_000..80_000).contains(days))
            .map(|days: i32| date(1899, 12, 30) + days.days()),
        _ => None,
    };
    [only; 2]
}

/// The dates in a cell, which has spaces, commas or semicolons between them. Times of day are dropped.
pub fn read(cell: &str) -> Vec<Written> {
    let words = cell.split(|c: char| c.is_whitespace() || ",;|".contains(c));
    let words = words.map(|word| {
        word.split_once('T').filter(|(_, time)| time.contains(':')).map_or(word, |(day, _)| day)
    });
    let is_time = |word: &str| word.contains(':') || ["", "AM", "PM"].contains(&word);
    let words = Vec::from_iter(words.filter(|word| !is_time(word)));
    let (mut rest, mut all) = (&words[..], Vec::new());
    while !rest.is_empty() {
        let is_spelled = |three: &[&str]| {
            three.iter().all(|word| runs(word).count() == 1)
                && three[..2]
                    .iter()
                    .flat_map(|word| runs(word))
                    .any(|run| month_named(run).is_some())
                && three[0].parse::<u32>().map_or(true, |number| number < 10_000)
        };
        let own;
        (own, rest) = rest.split_at(if rest.get(..3).is_some_and(is_spelled) { 3 } else { 1 });
        let parts = Vec::from_iter(own.iter().flat_map(|word| runs(word)));
        let year_first = match parts[..] {
            [year, month, day] if parts.iter().all(|part| part.len() == 2) => {
                civil(year, month, day)
            }
            _ => None,
        };
        all.push(Written { text: own.join(" "), readings: readings(&parts), year_first });
    }
    all
}

/// One date, written like `2027-03-04`, `20270304`, `4 Mar 2027`, `March 4th, 2027`, `4-Mar-27` or `24/03/2027`,
/// or as a spreadsheet's count of days. Errors call it `field`.
///
/// # Errors
///
/// If it is no date, or is like `03/04/2027` or `27-03-04`, which have two readings.
pub fn read_date(field: &str, text: &str) -> Result<Date> {
    let date = match &read(text)[..] {
        [only] => only.date(None, ""),
        _ => Err("it must be one date, such as 2027-03-04".into()),
    };
    date.map_err(|rule| Error::invalid(field, format_args!("{text:?}"), rule))
}
