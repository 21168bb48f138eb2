//! What a product tells of itself as it goes, so that its value at a later date can be found.

use super::walk::Course;
use super::{Fixing, Market};
use crate::Var;
use crate::finance::Dates;
use crate::kernel::{Array, Condition};

/// How a contract stands after one of its dates.
#[derive(Clone, Debug)]
pub struct Standing {
    /// Today's value of all that it has paid. The rest of its value is taken to be paid at expiry.
    pub paid: Var,
    /// Which of two forms it has, such as alive and knocked out. Each gets a regression of its own.
    pub alive: Condition,
    /// Whatever else its future depends on besides the market, such as a running sum.
    pub variables: Vec<Var>,
}

impl Standing {
    /// Alive, with nothing paid.
    pub fn new(variables: impl Into<Vec<Var>>) -> Self {
        Self { paid: 0.0.into(), alive: true.into(), variables: variables.into() }
    }

    fn flat(&self) -> impl Iterator<Item = Var> {
        [self.paid, self.alive.into()].into_iter().chain(self.variables.iter().copied())
    }
}

/// Keeps a contract's [`Standing`] at each of its dates, for [exposures](crate::finance::Pricing::exposures).
/// In any other pricing it costs nothing. See [`Market::ledger`].
#[derive(Clone, Debug, Default)]
pub struct Ledger {
    /// For each part of a standing, that of today and then that after each date.
    arrays: Vec<Array>,
    nodes: Vec<usize>,
}

impl Ledger {
    /// Notes the standing after a `date`. It must have as many variables as today's.
    pub fn note(&self, date: &Fixing, standing: impl FnOnce() -> Standing) {
        if !self.arrays.is_empty() {
            self.write(date.turn + 1.0, &standing());
        }
    }

    fn write(&self, place: Var, standing: &Standing) {
        self.arrays.iter().zip(standing.flat()).for_each(|(array, part)| array.set(place, part));
    }
}

impl Market<'_> {
    /// A ledger for a walk over `dates`, which starts as it stands `today`. A payoff with several dates
    /// needs one to have exposures: make it before the walk, and [note](Ledger::note) each date in it.
    pub fn ledger(&self, dates: impl Dates, today: Standing) -> Ledger {
        if !self.method.exposing {
            return Ledger::default();
        }
        self.ledger_on(&self.course(dates.timing()), today)
    }

    pub(super) fn ledger_on(&self, course: &Course, today: Standing) -> Ledger {
        if !self.method.exposing {
            return Ledger::default();
        }
        let arrays = today.flat().map(|_| self.k.array(course.nodes.len() + 1).clamped()).collect();
        let ledger = Ledger { arrays, nodes: course.nodes.clone() };
        ledger.write(0.0.into(), &today);
        self.findings.ledgers.borrow_mut().push(ledger.clone());
        ledger
    }

    /// The standing in a ledger as of a `date` of another walk, whose dates are `times`.
    pub(in crate::finance) fn standing(
        &self,
        ledger: &Ledger,
        times: &[f64],
        date: &Fixing,
    ) -> Standing {
        let node = |time: f64| self.plan.grid.as_ref().map_or(0, |grid| grid.node(time));
        let places =
            times.iter().map(|&time| ledger.nodes.partition_point(|&own| own <= node(time)) as f64);
        let place = self.inputs().fixed("ledger.places", &Vec::from_iter(places)).get(date.turn);
        let parts = Vec::from_iter(ledger.arrays.iter().map(|array| array.get(place)));
        Standing { paid: parts[0], alive: parts[1].gt(0.0), variables: parts[2..].to_vec() }
    }
}
