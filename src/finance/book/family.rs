//! The kinds of trade, and the columns of each.

use std::fmt;
use std::str::FromStr;

use super::unread_columns::Contract;

/// What the trades of a [`Book`](super::Book) are. Each row has its own flat market, which is
/// Black-Scholes unless the family says otherwise.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[non_exhaustive]
pub enum Family {
    /// Calls and puts
    European,
    /// Options on an arithmetic mean
    Asian,
    /// Barriers that are always watched
    Barrier,
    /// Barriers that are watched at dates
    BarrierDiscrete,
    /// Options on a weighted sum of assets
    Basket,
    /// Calls and puts under Heston's model
    Heston,
    /// Options that can be exercised at dates
    American,
    /// Calls and puts with Merton's jumps
    Merton,
    /// Bermudan swaptions under Hull-White, on a notional of 100
    Swaption,
}

impl Family {
    /// The columns that it needs.
    pub fn columns(self) -> Vec<&'static str> {
        let own: &[_] = match self {
            Self::European => &["spot", "dividend", "volatility"],
            Self::Asian => &["spot", "dividend", "volatility", "fixings"],
            Self::Barrier => &["spot", "dividend", "volatility", "barrier_type", "barrier"],
            Self::BarrierDiscrete => {
                &["spot", "dividend", "volatility", "barrier_type", "barrier", "monitoring_dates"]
            }
            Self::Basket => &["spots", "weights", "dividends", "volatilities", "correlation"],
            Self::Heston => &["spot", "dividend", "v0", "kappa", "theta", "xi", "rho"],
            Self::American => &["spot", "dividend", "volatility", "exercise_dates"],
            Self::Merton => {
                &["spot", "dividend", "volatility", "intensity", "jump_mean", "jump_stddev"]
            }
            Self::Swaption => {
                return vec!["kind", "strike", "rate", "years", "mean_reversion", "sigma"];
            }
        };
        [&["kind", "strike", "rate", "expiry"], own].concat()
    }

    /// The columns that it reads if they are there.
    pub fn optional_columns(self) -> &'static [&'static str] {
        match self {
            Self::Barrier | Self::BarrierDiscrete => &["rebate"],
            Self::Basket => &["assets"],
            _ => &[],
        }
    }

    pub(super) fn contract(self) -> Contract {
        let name = if self == Self::BarrierDiscrete { "barrier-discrete" } else { self.words()[0] };
        Contract { name, words: self.words(), optional: self.optional_columns(), whole_file: true }
    }

    /// The words by which a cell may call it.
    fn words(self) -> &'static [&'static str] {
        match self {
            Self::European => &["european", "vanilla"],
            Self::Asian => &["asian", "arithmetic"],
            Self::Barrier => &["barrier"],
            Self::BarrierDiscrete => &["barrier", "discrete"],
            Self::Basket => &["basket", "spread"],
            Self::Heston => &["heston", "european", "vanilla"],
            Self::American => &["american", "bermudan"],
            Self::Merton => &["merton", "european", "vanilla"],
            Self::Swaption => &["swaption", "bermudan"],
        }
    }
}

impl FromStr for Family {
    type Err = crate::Error;

    fn from_str(text: &str) -> crate::Result<Self> {
        use Family::*;
        let all =
            [European, Asian, Barrier, BarrierDiscrete, Basket, Heston, American, Merton, Swaption];
        all.into_iter().find(|family| family.contract().name.eq_ignore_ascii_case(text)).ok_or_else(
            || {
                let rule =
                    format!("it must be one of {}", all.map(|own| own.contract().name).join(", "));
                crate::Error::invalid("product", format_args!("{text:?}"), rule)
            },
        )
    }
}

/// Its name, such as `barrier-discrete`.
impl fmt::Display for Family {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.contract().name)
    }
}
