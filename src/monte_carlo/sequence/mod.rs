//! Where draws come from.

mod moro;
mod niederreiter;
mod sobol;

use std::fmt;
use std::str::FromStr;

use crate::random::DigitalNet;
use crate::{Error, Result};
pub use moro::moro;

/// A source of draws. Any point of each is reached directly, at any 64-bit index.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize,
)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Sequence {
    /// Pseudo-random: independent paths, in any number of dimensions.
    #[default]
    Philox,
    /// Niederreiter's sequence in base 2, as Bratley, Fox and Niederreiter (1992) build it.
    Niederreiter,
    /// Sobol's sequence, with the direction numbers of Joe and Kuo (2008).
    Sobol,
}

impl Sequence {
    /// The most dimensions of a quasi-random sequence.
    pub const MAX_DIMENSIONS: u64 = 21_201;

    const NAMES: [(Self, &'static str); 3] =
        [(Self::Philox, "philox"), (Self::Niederreiter, "niederreiter"), (Self::Sobol, "sobol")];

    /// The first dimensions of a quasi-random sequence, or `None` for Philox.
    ///
    /// ```
    /// let net = mithra::monte_carlo::Sequence::Sobol.net(2)?.unwrap();
    /// assert_eq!([net.fraction(2, 0), net.fraction(2, 1)], [Some(3 << 62), Some(1 << 62)]);
    /// # Ok::<(), mithra::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] for none, or more than [`MAX_DIMENSIONS`](Self::MAX_DIMENSIONS).
    pub fn net(self, dimensions: u64) -> Result<Option<DigitalNet>> {
        match self {
            Self::Philox => Ok(None),
            _ if dimensions > Self::MAX_DIMENSIONS => {
                let rule = format!(
                    "it must be at most {} for {self}; philox has no limit",
                    Self::MAX_DIMENSIONS
                );
                Err(Error::invalid("dimensions", dimensions, rule))
            }
            Self::Niederreiter => {
                DigitalNet::new(niederreiter::dimensions().take(dimensions as usize)).map(Some)
            }
            Self::Sobol => {
                DigitalNet::new((0..dimensions as usize).map(sobol::directions)).map(Some)
            }
        }
    }
}

impl FromStr for Sequence {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let known =
            Self::NAMES.into_iter().find(|(_, name)| name.eq_ignore_ascii_case(text.trim()));
        let unknown = || {
            Error::invalid(
                "sequence",
                format_args!("{text:?}"),
                "it must be philox, niederreiter or sobol",
            )
        };
        known.map(|(sequence, _)| sequence).ok_or_else(unknown)
    }
}

impl fmt::Display for Sequence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(Self::NAMES[*self as usize].1)
    }
}
