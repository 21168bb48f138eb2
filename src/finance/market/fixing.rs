//! A path at one date.

use super::Carry;
use crate::Var;

/// The market at one date of a [walk](super::Market::walk).
#[derive(Clone, Debug)]
pub struct Fixing {
    pub(super) assets: Vec<Place>,
    /// The model's own state.
    pub(super) state: Vec<Var>,
    pub(super) last: LastStep,
    /// The date's number among those that are visited, and in its schedule.
    pub(super) turn: Var,
    pub(super) index: Var,
    pub(super) time: Var,
    /// The integral of today's curve up to it, unless that is flat.
    pub(super) interest: Option<Var>,
    /// What money has earned over that, if rates move.
    pub(super) excess: Option<Var>,
    /// Sums of the steps' noises so far. Their later changes have a mean of 0, whatever the model.
    pub(super) hedges: Vec<Var>,
}

/// Where one asset is. Its price is the spot, times the share that is kept, times e^`log`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Place {
    pub(super) carry: Carry,
    pub(super) log: Var,
    /// The share that dividends on dates have left, and its logarithm.
    pub(super) kept: Option<[Var; 2]>,
}

/// How the first asset got here. Before any dividend, its log return was `forecast + spread * shock`.
#[derive(Clone, Copy, Debug)]
pub(super) struct LastStep {
    pub(super) forecast: Var,
    pub(super) spread: Var,
    pub(super) shock: Var,
    pub(super) variance: Var,
    /// The step's number.
    pub(super) number: Var,
    pub(super) dividend: Option<Payment>,
    /// If the path was bent to stay on one side of a level: that side, and the chance of it.
    pub(super) within: Option<(f64, Var)>,
}

/// The dividends at a node, which may be 0.
#[derive(Clone, Copy, Debug)]
pub(super) struct Payment {
    /// Over the spot.
    pub(super) cash: Var,
    /// The share of the price that the proportional one leaves.
    pub(super) left: Var,
}

/// The log return that is at `level` once any dividend has been paid.
pub(super) fn before(dividend: Option<Payment>, level: Var) -> Var {
    dividend.map_or(level, |Payment { cash, left }| ((level.exp() + cash) / left).ln())
}

impl Place {
    pub(super) fn growth(&self) -> Var {
        self.kept.map_or(self.log.exp(), |[kept, _]| kept * self.log.exp())
    }

    pub(super) fn price(&self) -> Var {
        self.carry.spot * self.growth()
    }

    fn log_return(&self) -> Var {
        self.kept.map_or(self.log, |[_, lost]| self.log + lost)
    }
}

impl Fixing {
    /// The price of the first, or only, asset.
    pub fn price(&self) -> Var {
        self.assets[0].price()
    }

    /// The price of each asset.
    pub fn prices(&self) -> Vec<Var> {
        self.assets.iter().map(Place::price).collect()
    }

    /// The logarithm of the first asset's price over its spot.
    pub fn log_return(&self) -> Var {
        self.assets[0].log_return()
    }

    /// The model's [own state](crate::finance::Dynamics::start), such as Heston's variance.
    pub fn state(&self) -> &[Var] {
        &self.state
    }

    /// The date's number, from 0, as for indexing a [table](crate::Tracer::table). A schedule's past
    /// dates count.
    pub fn index(&self) -> Var {
        self.index
    }

    /// The years from today.
    pub fn time(&self) -> Var {
        self.time
    }

    /// Today's value, on this path, of 1 paid at this date.
    pub fn discount(&self) -> Var {
        let curve =
            self.interest.map_or_else(|| -self.assets[0].carry.rate * self.time, |sum| -sum);
        self.excess.map_or(curve, |excess| curve - excess).exp()
    }

    /// The first asset's price over its spot.
    pub(in crate::finance) fn growth(&self) -> Var {
        self.assets[0].growth()
    }

    /// The logarithm of that, had no dividend been paid on a date.
    pub(in crate::finance) fn log_with_dividends(&self) -> Var {
        self.assets[0].log
    }

    /// The mean of that growth, if rates do not move.
    pub(in crate::finance) fn mean_return(&self) -> Var {
        let Carry { rate, dividend, .. } = self.assets[0].carry;
        self.interest
            .map_or_else(|| (rate - dividend) * self.time, |sum| sum - dividend * self.time)
            .exp()
    }

    /// The date's number among those of its walk.
    pub(in crate::finance) fn turn(&self) -> Var {
        self.turn
    }

    /// All that the future of the market depends on.
    pub(in crate::finance) fn variables(&self) -> Vec<Var> {
        self.assets.iter().map(Place::log_return).chain(self.state.iter().copied()).collect()
    }

    pub(in crate::finance) fn hedges(&self) -> &[Var] {
        &self.hedges
    }

    /// The same, with the first asset's logarithm moved by `now` and its forecast by `before`.
    pub(super) fn moved(&self, before: Var, now: Var) -> Self {
        let mut moved = self.clone();
        (moved.assets[0].log, moved.last.forecast) =
            (self.assets[0].log + now, self.last.forecast + before);
        moved
    }
}
