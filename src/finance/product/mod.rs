//! What is paid.

mod american;
mod asian;
mod barrier;
mod basket;
mod bermudan;
mod boundary;
mod digital;
mod european;
mod positions;
mod swap;

use std::fmt;

use super::{Fixing, Market};
use crate::Var;
pub use american::American;
pub use asian::Asian;
pub use barrier::{Barrier, BarrierType};
pub use basket::Basket;
pub use bermudan::Bermudan;
pub use digital::Digital;
pub use european::{European, Kind};
pub use positions::{Position, Positions};
pub use swap::{Side, Swap, Swaption};

/// A contract whose value is the mean of what it pays, discounted. [`Payoff`] makes one from a closure.
pub trait Product {
    /// The years to its last date.
    fn expiry(&self) -> f64;

    /// Today's value of what it pays on one path. To be valued within a payoff that has another
    /// expiry, start with [`Market::for_product`].
    ///
    /// Ours give something smoother with the same mean, as long as their caller only scales it and
    /// adds to it. A caller that caps it, say, gets what the path really pays.
    fn value(&self, market: &Market<'_>) -> Var;

    /// How far the first spot can move before `value` would take another form, as it does past a
    /// barrier. The Greeks' bumps stay within it.
    fn spot_room(&self, spot: f64) -> f64 {
        let _ = spot;
        f64::INFINITY
    }

    /// What it is worth at a later `date`, after any payment then, if that has a closed form. `variables`
    /// are those of its [`Ledger`](super::Ledger). [Exposures](super::Pricing::exposures) then need no
    /// regression.
    fn worth(&self, market: &Market<'_>, date: &Fixing, variables: &[Var]) -> Option<Var> {
        let _ = (market, date, variables);
        None
    }

    /// The positions that it is the sum of, if it is such a sum.
    fn positions(&self) -> &[Position<'_>] {
        &[]
    }
}

/// Your own product, on any model.
///
/// ```
/// use mithra::finance::{BlackScholes, Payoff, Pricing};
///
/// // The highest of today's and 12 monthly prices, less the last.
/// let lookback = Payoff::new(1.0, |market| {
///     let (peak, end) = market.walk(12, market.spot(), |peak, date| peak.max(date.price()));
///     end.discount() * (peak - end.price())
/// });
/// let estimate = Pricing::new(BlackScholes::new(100.0, 0.05, 0.2)?, &lookback).with_greeks().run(1 << 16, &mithra::auto())?;
///
/// // It scales with the spot.
/// assert!((100.0 * estimate.sensitivity("delta").unwrap().mean - estimate.value.mean).abs() < 1e-9);
/// # Ok::<(), mithra::Error>(())
/// ```
#[derive(Clone, Copy)]
pub struct Payoff<F> {
    expiry: f64,
    value: F,
}

impl<F: Fn(&Market<'_>) -> Var> Payoff<F> {
    /// `value` gives today's value of what one path pays.
    pub fn new(expiry: f64, value: F) -> Self {
        Self { expiry, value }
    }
}

impl<F: Fn(&Market<'_>) -> Var> Product for Payoff<F> {
    fn expiry(&self) -> f64 {
        self.expiry
    }

    fn value(&self, market: &Market<'_>) -> Var {
        (self.value)(&market.for_product(self))
    }
}

impl<F> fmt::Debug for Payoff<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Payoff").field("expiry", &self.expiry).finish_non_exhaustive()
    }
}
