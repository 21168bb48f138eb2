//! What a watcher sees, with no pass over the points for it in each round.

use std::cell::RefCell;

use super::{Centres, Clustering, Data};
use crate::mining::lanes::square_between;
use crate::{Result, Round};

pub(super) struct SoFar<'a> {
    data: &'a Data<'a>,
    /// Any place, and the points' squared distances from it. The inertia about means is that, less
    /// the means' own.
    origin: Vec<f64>,
    squares: f64,
    /// The points that each of the latest centres is the mean of.
    pub(super) masses: RefCell<Vec<f64>>,
}

impl<'a> SoFar<'a> {
    /// It is collective.
    pub(super) fn new(data: &'a Data<'a>, origin: &[f64], is_wanted: bool) -> Result<Self> {
        let squares = match data.points.part().ranks().any(is_wanted)? {
            true => data.measure(&[origin.into()])?.1,
            false => 0.0,
        };
        Ok(Self { data, origin: origin.into(), squares, masses: RefCell::default() })
    }

    pub(super) fn round(&self, centres: &[Vec<f64>]) -> Result<Centres> {
        let (centres, masses) = self.data.round(centres)?;
        self.masses.replace(masses);
        Ok(centres)
    }

    pub(super) fn clustering(&self, round: Round, centres: Centres) -> Clustering {
        let masses = self.masses.borrow();
        let own = |(centre, mass): (&Vec<f64>, _)| mass * square_between(centre, &self.origin);
        let inertia = (self.squares - centres.iter().zip(&*masses).map(own).sum::<f64>()).max(0.0);
        let sizes = masses.iter().map(|mass: &f64| mass.round() as u64).collect();
        Clustering { centres, sizes, inertia, rounds: round.done, converged: false }
    }
}
