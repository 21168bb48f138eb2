//! One column of a batch, in the form that every format is brought to, and each way to read a cell.

use std::sync::Arc;

use mithra_core::source::Text;

use crate::table::Decimals;
use crate::text::trim;
use crate::{Error, Result};

/// What stands for a missing number, as R, pandas, spreadsheets and databases write it.
const MISSING: [&str; 10] = ["", "NA", "N/A", "n/a", "#N/A", "<NA>", "null", "NULL", "None", "\\N"];
/// Every whole number below this is a float.
const EXACT: f64 = (1_u64 << 53) as f64;

#[derive(Clone)]
pub enum Cells {
    /// Where each cell starts and ends in some text. One that is empty is null.
    Text { text: Arc<String>, spans: Vec<[u32; 2]>, decimals: Decimals },
    /// The place of each cell in a dictionary. An entry that is empty is null.
    #[cfg_attr(not(feature = "parquet"), allow(dead_code))]
    Coded(Arc<[Text]>, Vec<u32>, Decimals),
    /// With whether each is null, unless none is.
    #[cfg_attr(not(feature = "parquet"), allow(dead_code))]
    Floats(Vec<f64>, Vec<bool>),
    #[cfg_attr(not(feature = "parquet"), allow(dead_code))]
    Integers(Vec<i64>, Vec<bool>),
}

#[derive(Clone, Copy)]
pub enum Value<'a> {
    Null,
    Text(&'a str, Decimals),
    Float(f64),
    Integer(i64),
}

impl Cells {
    #[inline(always)]
    pub fn is_null(&self, row: usize) -> bool {
        match self {
            Self::Text { spans, .. } => spans[row][0] == spans[row][1],
            Self::Coded(entries, keys, _) => entries[keys[row] as usize].is_empty(),
            Self::Floats(_, nulls) | Self::Integers(_, nulls) => nulls.get(row) == Some(&true),
        }
    }

    /// A cell's text, if a dictionary has that ready.
    #[inline(always)]
    pub fn coded_text(&self, row: usize) -> Option<Text> {
        let Self::Coded(entries, keys, _) = self else { return None };
        Some(entries[keys[row] as usize].clone())
    }

    /// A cell's number, if that is quick to tell. It is then what [`Value::float`] gives.
    #[inline(always)]
    pub fn plain_float(&self, row: usize) -> Option<f64> {
        match self {
            Self::Text { text, spans, decimals } => {
                let [start, end] = spans[row].map(|at| at as usize);
                let word = u64::from_le_bytes(*text.as_bytes().get(..end)?.last_chunk()?);
                short_number(word, end - start, decimals.mark()?)
            }
            Self::Coded(..) => None,
            _ if self.is_null(row) => None,
            Self::Floats(values, _) => Some(values[row]),
            Self::Integers(values, _) => Some(values[row] as f64),
        }
    }

    #[inline(always)]
    pub fn get(&self, row: usize) -> Value<'_> {
        match self {
            Self::Text { text, spans, decimals } => match spans[row].map(|at| at as usize) {
                [start, end] if start < end => Value::Text(&text[start..end], *decimals),
                _ => Value::Null,
            },
            Self::Coded(entries, keys, decimals) => match entries[keys[row] as usize].as_str() {
                "" => Value::Null,
                text => Value::Text(text, *decimals),
            },
            Self::Floats(_, nulls) | Self::Integers(_, nulls) if nulls.get(row) == Some(&true) => {
                Value::Null
            }
            Self::Floats(values, _) => Value::Float(values[row]),
            Self::Integers(values, _) => Value::Integer(values[row]),
        }
    }
}

impl Value<'_> {
    /// Whether it is null, if a number is expected.
    #[inline(always)]
    pub fn is_missing(self) -> bool {
        match self {
            Self::Text(text, _) => {
                !text.ends_with(|c: char| c.is_ascii_digit()) && MISSING.contains(&trim(text))
            }
            other => matches!(other, Self::Null),
        }
    }

    pub fn float(self) -> Result<f64> {
        match self {
            Self::Float(number) => Ok(number),
            Self::Integer(number) => Ok(number as f64),
            Self::Text(text, decimals) => self.any_number(text, decimals),
            Self::Null => Err(self.not("a number")),
        }
    }

    fn any_number(self, text: &str, decimals: Decimals) -> Result<f64> {
        // Columns of floats hold these, so their CSV does too.
        let is_word = || !text.contains(|c: char| c.is_ascii_digit());
        match decimals.read(trim(text)) {
            Err(error) if error.cure().is_none() => {
                trim(text).parse().ok().filter(|_| is_word()).ok_or_else(|| self.not("a number"))
            }
            number => number,
        }
    }

    #[inline(always)]
    pub fn integer(self) -> Result<i128> {
        let number = match self {
            Self::Integer(number) => return Ok(number.into()),
            Self::Text(text, _) => {
                match text.parse::<i64>().map(i128::from).or_else(|_| trim(text).parse()) {
                    Ok(number) => return Ok(number),
                    Err(_) => self.float(),
                }
            }
            // pandas makes floats of integers that have a null among them.
            _ => self.float(),
        };
        match number {
            Ok(number) if number.fract() == 0.0 && number.abs() < EXACT => Ok(number as i128),
            Err(error) if error.cure().is_some() => Err(error),
            _ => Err(self.not("a whole number")),
        }
    }

    pub fn truth(self) -> Result<bool> {
        match &*trim(&self.to_string()).to_ascii_lowercase() {
            "true" | "t" | "yes" | "1" | "1.0" => Ok(true),
            "false" | "f" | "no" | "0" | "0.0" => Ok(false),
            _ => Err(self.not("true or false")),
        }
    }

    /// The error of a cell that is not `what` it must be.
    #[cold]
    pub fn not(self, what: &str) -> Error {
        self.refused(format!("it must be {what}"))
    }

    #[cold]
    pub fn refused(self, rule: String) -> Error {
        let shown = match self {
            Self::Null => "empty".into(),
            Self::Text(text, _) => format!("{:?}", String::from_iter(text.chars().take(80))),
            number => number.to_string(),
        };
        Error::invalid("the cell", shown, rule)
    }
}

/// As CSV would have it.
impl std::fmt::Display for Value<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Null => Ok(()),
            Self::Text(text, _) => f.write_str(text),
            Self::Float(number) => write!(f, "{number:?}"),
            Self::Integer(number) => write!(f, "{number}"),
        }
    }
}

/// The number that is the last `len` bytes of a word, if it is plain digits with at most a sign and
/// one `mark`. It has no branch on the length, which varies from row to row. The digits and their
/// power of ten are both exact, so one division rounds correctly.
#[inline(always)]
fn short_number(word: u64, len: usize, mark: u8) -> Option<f64> {
    const POWERS: [f64; 8] = [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7];
    const EACH: u64 = u64::MAX / 255;
    let unused = 64_u32.checked_sub(8 * len as u32).filter(|&bits| bits < 64)?;
    let is_negative = (word >> unused) as u8 == b'-';
    // Each digit's value, with zeros before them.
    let kept = u64::MAX.unbounded_shl(unused + 8 * u32::from(is_negative));
    let bytes = (word ^ (EACH * u64::from(b'0'))) & kept;
    let unlike = bytes ^ (EACH * u64::from(mark ^ b'0'));
    let marks = unlike.wrapping_sub(EACH) & !unlike & (EACH << 7);
    // The bytes up to the first mark move up into its place.
    let moved = (marks ^ marks.wrapping_sub(1)) * u64::from(marks != 0);
    let digits = bytes << 8 & moved | bytes & !moved;
    let is_plain = (digits.wrapping_add(EACH * 0x76) | digits) & (EACH << 7) == 0;
    if !(is_plain & ((word >> 56) as u8).is_ascii_digit()) {
        return None;
    }
    let pairs = (digits * 10 + (digits >> 8)) & 0x00FF_00FF_00FF_00FF;
    let fours = (pairs * 100 + (pairs >> 16)) & 0x0000_FFFF_0000_FFFF;
    let whole = (fours as u32 * 10_000) + (fours >> 32) as u32;
    let number = f64::from(whole) / POWERS[moved.leading_zeros() as usize / 8 % 8];
    Some(f64::from_bits(number.to_bits() | u64::from(is_negative) << 63))
}
