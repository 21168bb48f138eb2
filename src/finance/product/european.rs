//! Calls and puts that are exercised at expiry.

use std::fmt;
use std::str::FromStr;

use super::Product;
use crate::finance::rules::not_negative;
use crate::finance::{Fixing, Market, Schedule};
use crate::math::{self, Real};
use crate::{Error, Result, Var};

/// Call or put.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// The right to buy.
    Call,
    /// The right to sell.
    Put,
}

impl FromStr for Kind {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.trim().to_ascii_lowercase().as_str() {
            "call" => Ok(Self::Call),
            "put" => Ok(Self::Put),
            _ => Err(Error::invalid("kind", format_args!("{text:?}"), "it must be call or put")),
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Call => "call",
            Self::Put => "put",
        })
    }
}

/// A European option.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct European {
    kind: Kind,
    strike: f64,
    expiry: f64,
    /// Whether it ended before today.
    expired: bool,
}

impl European {
    /// An option that expires in `expiry` years.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] if a number is negative or not finite.
    pub fn new(kind: Kind, strike: f64, expiry: f64) -> Result<Self> {
        Ok(Self {
            kind,
            strike: not_negative("strike", strike)?,
            expiry: not_negative("expiry", expiry)?,
            expired: false,
        })
    }

    /// An option that expires on the last of some `dates`. If that has passed, it is worth nothing, and
    /// so is any product on it.
    ///
    /// # Errors
    ///
    /// As for [`new`](Self::new).
    pub fn on(kind: Kind, strike: f64, dates: &Schedule) -> Result<Self> {
        Ok(Self { expired: dates.has_expired(), ..Self::new(kind, strike, dates.expiry())? })
    }

    /// Whether it ended before today.
    pub fn has_expired(&self) -> bool {
        self.expired
    }

    /// Call or put.
    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// The strike.
    pub fn strike(&self) -> f64 {
        self.strike
    }

    /// The years to expiry.
    pub fn expiry(&self) -> f64 {
        self.expiry
    }
}

impl Kind {
    /// What exercise pays at `price`, in plain Rust or in a kernel.
    pub fn payoff<R: Real>(self, price: R, strike: R) -> R {
        let gain = match self {
            Self::Call => price - strike,
            Self::Put => strike - price,
        };
        math::max(gain, R::literal(0.0))
    }
}

impl European {
    pub(super) fn traced_strike(&self, market: &Market<'_>) -> Var {
        market.term("product.strike", self.strike)
    }

    /// Today's value of exercising on `price` at a date.
    pub(super) fn exercised(&self, market: &Market<'_>, price: Var, at: &Fixing) -> Var {
        at.discount() * self.kind.payoff(price, self.traced_strike(market))
    }

    /// Whether the payoff's variance is infinite, or nearly so. No error bar would then hold.
    pub(super) fn needs_parity(&self, market: &Market<'_>) -> bool {
        self.kind == Kind::Call && !market.method.literal && market.allows_parity()
    }

    /// A call, as the put and the forward on a `price` with this `mean`. It has the same mean as
    /// [`exercised`](Self::exercised), and is bounded.
    pub(super) fn by_parity(&self, market: &Market<'_>, price: Var, mean: Var, at: &Fixing) -> Var {
        let strike = self.traced_strike(market);
        let put = if self.strike > 0.0 { Kind::Put.payoff(price, strike) } else { 0.0.into() };
        at.discount() * (put + (mean - strike))
    }

    /// Today's value of exercising at the `end` of a path.
    pub(super) fn at_end(&self, market: &Market<'_>, end: &Fixing) -> Var {
        if !self.needs_parity(market) {
            return self.exercised(market, end.price(), end);
        }
        self.by_parity(market, end.price(), market.spot() * end.mean_return(), end)
    }

    /// Its value as that of `product`, which has come down to it, and whose `market` this is.
    pub(super) fn value_as(&self, product: &(dyn Product + 'static), market: &Market<'_>) -> Var {
        let _ = market.single_asset("a European option; use a `Basket`");
        if self.expired {
            return 0.0.into();
        }
        market.result(product, self.at_end(market, &market.at_expiry()), self.needs_parity(market))
    }
}

impl Product for European {
    fn expiry(&self) -> f64 {
        self.expiry
    }

    fn value(&self, market: &Market<'_>) -> Var {
        self.value_as(self, &market.for_product(self))
    }
}
