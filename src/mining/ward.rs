//! Ward's method: joins the pair that adds least to the weighted squares, again and again.

use super::lanes::{least, square_between};
use crate::SimdLevel;

pub(super) struct Ward {
    masses: Vec<f64>,
    /// Those of joining each pair. It is infinite for one with itself, or with one that is gone.
    costs: Vec<Vec<f64>>,
}

impl Ward {
    /// It takes a positive mass and a place for each.
    pub(super) fn new<'a>(all: impl IntoIterator<Item = (f64, &'a [f64])>) -> Self {
        let (masses, places): (Vec<f64>, Vec<&[f64]>) = all.into_iter().unzip();
        let mut costs = vec![vec![f64::INFINITY; masses.len()]; masses.len()];
        for (i, j) in (0..masses.len()).flat_map(|i| (0..i).map(move |j| (i, j))) {
            let square = SimdLevel::current().vectorize(
                #[inline(always)]
                || square_between(places[i], places[j]),
            );
            costs[i][j] = square * (masses[i] / (masses[i] + masses[j]) * masses[j]);
            costs[j][i] = costs[i][j];
        }
        Self { masses, costs }
    }

    /// What the first join would cost.
    pub(super) fn least_cost(&self) -> f64 {
        self.costs.iter().flatten().copied().fold(f64::INFINITY, f64::min)
    }

    /// The members of each group, once there are at most `count`. They keep the order of their first.
    pub(super) fn groups(self, count: usize) -> Vec<Vec<usize>> {
        let Self { mut masses, mut costs } = self;
        let mut groups = Vec::from_iter((0..masses.len()).map(|i| vec![i]));
        let mut partners = Vec::from_iter(costs.iter().map(|row| least(row)));
        for _ in count..masses.len() {
            let best = Vec::from_iter(costs.iter().zip(&partners).map(|(row, &j)| row[j]));
            let first = least(&best);
            let (i, j) = (first.min(partners[first]), first.max(partners[first]));
            let (joined, pair) = (costs[i][j], masses[i] + masses[j]);
            for (k, mass) in masses.iter().enumerate() {
                // Lance and Williams' rule, which needs no places.
                let all = pair + mass;
                let cost = (masses[i] + mass) / all * costs[k][i]
                    + (masses[j] + mass) / all * costs[k][j]
                    - mass / all * joined;
                (costs[k][i], costs[k][j]) = (cost, f64::INFINITY);
                costs[i][k] = cost;
            }
            costs[j].fill(f64::INFINITY);
            masses[i] = pair;
            let members = std::mem::take(&mut groups[j]);
            groups[i].extend(members);
            // A join brings the pair no nearer to any other than its nearest was.
            for (k, partner) in partners.iter_mut().enumerate() {
                if k == i || *partner == i || *partner == j {
                    *partner = least(&costs[k]);
                }
            }
        }
        groups.retain(|members| !members.is_empty());
        groups
    }
}
