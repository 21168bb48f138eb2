//! The E step: each point's responsibilities, summed as they are found.

use serde::{Deserialize, Serialize};

use crate::mining::Points;
use crate::mining::lanes::{least, squares_to};
use crate::{Aggregate, Associative, Leaf, Result, SimdLevel, math};

/// A node that is less likely than the best by this logarithm is below its last bit, and is left out.
const NEGLIGIBLE: f64 = -45.0;

/// Equal Gaussians at some nodes.
pub(super) struct Mixture {
    /// The nodes' coordinates, as columns.
    pub(super) nodes: Vec<Vec<f64>>,
    pub(super) beta: f64,
}

/// What one point makes of a mixture.
pub(super) struct Posterior {
    pub(super) point: Vec<f64>,
    /// The nodes that count, each with its responsibility.
    pub(super) shares: Vec<(usize, f64)>,
    /// The logarithm of the sum of e^(−β d²/2) over the nodes.
    pub(super) log_sum: f64,
}

impl Mixture {
    /// It works relative to the nearest node, so that a point far from all of them still has shares.
    pub(super) fn posterior(&self, point: Vec<f64>) -> Posterior {
        let mut squares = vec![0.0; self.nodes[0].len()];
        SimdLevel::current().vectorize(
            #[inline(always)]
            || squares_to(&point, &self.nodes, 0, &mut squares),
        );
        let nearest = squares[least(&squares)];
        let logs = squares.iter().map(|square| -0.5 * self.beta * (square - nearest)).enumerate();
        let mut shares = Vec::with_capacity(squares.len());
        shares.extend(
            logs.filter(|&(_, log)| log > NEGLIGIBLE).map(|(node, log)| (node, math::exp(log))),
        );
        let sum: f64 = shares.iter().map(|(_, share)| share).sum();
        shares.iter_mut().for_each(|(_, share)| *share /= sum);
        Posterior { point, shares, log_sum: math::ln(sum) - 0.5 * self.beta * nearest }
    }
}

/// ⊕ for a mixture of this many nodes and dimensions.
pub(super) struct Expectation(pub(super) usize, pub(super) usize);

/// All that the M step needs of the points.
#[derive(Serialize, Deserialize)]
pub(super) struct Totals {
    /// For each node, its responsibility and then the points weighted by it.
    pub(super) by_node: Vec<f64>,
    /// The points' squared lengths.
    pub(super) squares: f64,
    pub(super) log_sums: f64,
}

impl Aggregate<Posterior> for Expectation {
    type State = Totals;
    type Law = Associative;
    type Output = Totals;

    fn empty(&self) -> Totals {
        Totals { by_node: vec![0.0; self.0 * (1 + self.1)], squares: 0.0, log_sums: 0.0 }
    }

    fn add(&self, totals: &mut Totals, posterior: &Posterior, _: u64) {
        totals.squares += posterior.point.iter().map(|x| x * x).sum::<f64>();
        totals.log_sums += posterior.log_sum;
        for &(node, share) in &posterior.shares {
            let sums = &mut totals.by_node[node * (1 + self.1)..][..=self.1];
            sums[0] += share;
            sums[1..].iter_mut().zip(&posterior.point).for_each(|(sum, x)| *sum += share * x);
        }
    }

    fn merge(&self, left: &mut Totals, right: Totals) {
        left.by_node.iter_mut().zip(right.by_node).for_each(|(left, right)| *left += right);
        left.squares += right.squares;
        left.log_sums += right.log_sums;
    }

    fn output(&self, totals: Totals) -> Result<Totals> {
        Ok(totals)
    }

    fn leaf(&self) -> Leaf {
        Points::LEAF
    }
}
