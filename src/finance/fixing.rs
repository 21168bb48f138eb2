//! A path at one date.

use crate::Var;

/// The market at one date of a [walk](super::Market::walk).
#[derive(Clone, Debug)]
pub struct Fixing {
    pub(super) spots: Vec<Var>,
    /// For each asset, the logarithm of its price over its spot.
    pub(super) logs: Vec<Var>,
    pub(super) last: LastStep,
    pub(super) index: Var,
    pub(super) time: Var,
    pub(super) rate: Var,
}

/// How the first asset got here. Its logarithm is `forecast + spread * shock`.
#[derive(Clone, Copy, Debug)]
pub(super) struct LastStep {
    pub(super) forecast: Var,
    pub(super) spread: Var,
    pub(super) shock: Var,
    /// The variance since the date before.
    pub(super) variance: Var,
}

impl Fixing {
    /// The price of the first, or only, asset.
    pub fn price(&self) -> Var {
        self.spots[0] * self.logs[0].exp()
    }

    /// The price of each asset.
    pub fn prices(&self) -> Vec<Var> {
        self.spots.iter().zip(&self.logs).map(|(&spot, log)| spot * log.exp()).collect()
    }

    /// The logarithm of the first asset's price over its spot.
    pub fn log_return(&self) -> Var {
        self.logs[0]
    }

    /// The date's number, from 0, as for indexing a [table](crate::Tracer::table).
    pub fn index(&self) -> Var {
        self.index
    }

    /// The years from today.
    pub fn time(&self) -> Var {
        self.time
    }

    /// Today's value of 1 paid at this date.
    pub fn discount(&self) -> Var {
        (-self.rate * self.time).exp()
    }
}
