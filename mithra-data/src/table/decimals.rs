//! The decimal mark of a table's numbers, which decides what `1.180` is.

use super::cells::{Numbered, column};
use crate::text::number::{self, Reading};
use crate::{Cure, Decimal, Error, Result};

/// What a point and a comma mean in a number that could be read in two ways.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Decimals {
    Point,
    Comma,
    /// No number shows it, but the file is of a kind whose thousands are not grouped by points.
    #[default]
    LikelyPoint,
    Unknown,
}

impl From<Decimal> for Decimals {
    fn from(decimal: Decimal) -> Self {
        match decimal {
            Decimal::Point => Self::Point,
            Decimal::Comma => Self::Comma,
        }
    }
}

impl Decimals {
    /// What the `numeric` columns of some rows show. A single column shows no delimiter.
    pub fn of(rows: &[Numbered], numeric: &[usize], delimiter: Option<u8>) -> Self {
        let (mut point, mut comma, mut either, mut mixed) = (false, false, false, false);
        let mut either_by_point = false;
        for &i in numeric {
            let (mut own_either, mut bare) = (false, false);
            for reading in column(rows, i).filter_map(number::read) {
                either_by_point |= matches!(reading, Reading::Either { mark: '.', .. });
                *match reading {
                    Reading::Plain(_, Some('.')) => &mut point,
                    Reading::Plain(_, Some(_)) => &mut comma,
                    Reading::Plain(_, None) => &mut bare,
                    Reading::Either { .. } => &mut own_either,
                } = true;
            }
            (either, mixed) = (either || own_either, mixed || own_either && bare);
        }
        match (point, comma, delimiter) {
            // Between commas, one stray `"1,5"` must not make thousands of every `1.250`.
            (false, true, Some(b',')) if either_by_point => Self::Unknown,
            (true, false, _) => Self::Point,
            (false, true, _) => Self::Comma,
            (_, _, Some(b',')) => Self::LikelyPoint,
            (true, ..) | (.., Some(b';')) => Self::Unknown,
            // A program prints three decimals in every cell, and a spreadsheet has `950` by `1.180`.
            _ if either && !mixed => Self::LikelyPoint,
            _ => Self::Unknown,
        }
    }

    /// The byte that starts the decimals, if that is known.
    #[inline(always)]
    pub fn mark(self) -> Option<u8> {
        match self {
            Self::Point | Self::LikelyPoint => Some(b'.'),
            Self::Comma => Some(b','),
            Self::Unknown => None,
        }
    }

    /// A cell's number.
    pub fn read(self, cell: &str) -> Result<f64> {
        let refuse = |rule: &str| match cell {
            "" => Error::invalid("the cell", "empty", rule),
            _ => Error::invalid("the cell", format_args!("{cell:?}"), rule),
        };
        let point = matches!(self, Self::Point | Self::LikelyPoint);
        let number = match cell.parse().ok().filter(|_| point || !cell.contains('.')) {
            Some(number) => Some(number),
            None => match (number::read(cell), self) {
                (Some(Reading::Either { mark: '.', decimal, .. }), _) if point => Some(decimal),
                (Some(Reading::Either { mark: ',', decimal, .. }), Self::Comma) => Some(decimal),
                (Some(Reading::Either { grouped, .. }), Self::Point | Self::Comma) => Some(grouped),
                (Some(Reading::Either { mark, decimal, grouped }), _) => {
                    let mark = if mark == '.' { "point" } else { "comma" };
                    let rule = format!(
                        "that is ambiguous, as its {mark} may be the decimal mark ({decimal}) or the \
                         thousands mark ({grouped})"
                    );
                    return Err(refuse(&rule).cured_by(Cure::Decimal));
                }
                (Some(Reading::Plain(number, _)), _) => Some(number),
                (None, _) => None,
            },
        };
        number.filter(|x: &f64| x.is_finite()).ok_or_else(|| refuse("it must be a finite number"))
    }
}
