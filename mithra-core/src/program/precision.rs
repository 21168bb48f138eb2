//! Doubles or singles.

use std::fmt;
use std::str::FromStr;

use crate::error::{Error, Result};

/// The format of a kernel's arithmetic. Its outputs are `f64` in either case.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize,
)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Precision {
    /// Doubles.
    #[default]
    F64,
    /// Singles. What depends on parameters alone is still computed in `f64`, and rounded once.
    F32,
}

impl FromStr for Precision {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.to_ascii_lowercase().as_str() {
            "f64" => Ok(Self::F64),
            "f32" => Ok(Self::F32),
            _ => {
                Err(Error::invalid("precision", format_args!("{text:?}"), "it must be f64 or f32"))
            }
        }
    }
}

impl fmt::Display for Precision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::F64 => "f64",
            Self::F32 => "f32",
        })
    }
}
