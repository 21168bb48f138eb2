//! A fit's fixed parts, its first model, and a round of EM.

use serde::{Deserialize, Serialize};

use super::expectation::{Expectation, Mixture};
use super::{GtmMap, grid};
use crate::least_squares::{cholesky, substitute};
use crate::mining::lanes::{add, dot};
use crate::mining::{Points, PrincipalAxes, transposed};
use crate::source::Columns;
use crate::{Job, NativeBackend, Result, math};

/// The noise never falls below this share of the data's variance, or the likelihood of few points
/// would have no bound.
const LEAST_NOISE: f64 = 1e-10;

/// Matrices are held as columns, one for each coordinate.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Parameters {
    pub(super) weights: Vec<Vec<f64>>,
    pub(super) beta: f64,
}

/// One pass gives the likelihood of some parameters and the next ones, so both are kept.
#[derive(Serialize, Deserialize)]
pub(super) struct Model {
    pub(super) parameters: Parameters,
    pub(super) log_likelihood: f64,
    pub(super) next: Parameters,
}

pub(super) struct Fit<'a> {
    pub(super) points: &'a Points,
    pub(super) columns: Columns<'a>,
    pub(super) backend: &'a dyn NativeBackend,
    pub(super) axes: PrincipalAxes,
    /// For each node, the value of each basis function, and then 1.
    pub(super) basis: Vec<Vec<f64>>,
    pub(super) regularisation: f64,
    /// The points' mean, from the origin that the weights work about. Sums are taken about the mean
    /// in any case, where they keep their digits.
    pub(super) offset: Vec<f64>,
}

impl Fit<'_> {
    /// The variance of a coordinate, or 1 if the points are all the same.
    pub(super) fn variance(axes: &PrincipalAxes) -> f64 {
        Some(axes.total_variance / axes.mean.len() as f64)
            .filter(|variance| variance.is_normal())
            .unwrap_or(1.0)
    }

    /// The nodes' coordinates, about the points' mean.
    pub(super) fn nodes(&self, weights: &[Vec<f64>]) -> Vec<Vec<f64>> {
        let column = |(weights, offset): (&Vec<f64>, &f64)| {
            self.basis.iter().map(|values| dot(values, weights) - offset).collect()
        };
        weights.iter().zip(&self.offset).map(column).collect()
    }

    pub(super) fn map(&self, model: &Model, rounds: u64, converged: bool) -> GtmMap {
        let Model { parameters: Parameters { ref weights, beta }, log_likelihood, .. } = *model;
        let mut nodes = transposed(&self.nodes(weights));
        nodes.iter_mut().for_each(|node| add(node, 1.0, &self.axes.mean));
        GtmMap { nodes, beta, log_likelihood, rounds, converged }
    }

    /// The sheet that is nearest to the plane of the first two principal axes.
    pub(super) fn initial(&self, side: usize, axes: &PrincipalAxes) -> Parameters {
        let PrincipalAxes { axes, variances, .. } = axes;
        // A uniform sheet on [-1, 1] has a variance of a third.
        let reach = [0, 1].map(|axis| (3.0 * variances[axis]).sqrt());
        let target =
            |[u, v]: [f64; 2], i: usize| u * reach[0] * axes[0][i] + v * reach[1] * axes[1][i];
        let targets = Vec::from_iter(
            (0..self.offset.len()).map(|i| grid(side).map(|at| target(at, i)).collect()),
        );
        let spacing = reach[0] / (side - 1) as f64;
        let noise =
            variances[2].max(spacing * spacing).max(LEAST_NOISE * Self::variance(&self.axes));
        Parameters {
            weights: self.solve(&vec![1.0; side * side], 1e-9, &targets),
            beta: 1.0 / noise,
        }
    }

    /// Solves (Φᵀ G Φ + `ridge` I) W = Φᵀ `right`, with `totals` on the diagonal of G.
    fn solve(&self, totals: &[f64], ridge: f64, right: &[Vec<f64>]) -> Vec<Vec<f64>> {
        let functions = transposed(&self.basis);
        let weigh = |function: &Vec<f64>| {
            Vec::from_iter(function.iter().zip(totals).map(|(x, total)| x * total))
        };
        let weighted = Vec::from_iter(functions.iter().map(weigh));
        let entry = |i: usize, j: usize| {
            dot(&weighted[i], &functions[j]) + if i == j { ridge } else { 0.0 }
        };
        let (factor, _) = cholesky(functions.len(), entry, 1e-14);
        right.iter().map(|column| substitute(&factor, |i| dot(&functions[i], column))).collect()
    }

    pub(super) fn evaluate(&self, parameters: Parameters) -> Result<Model> {
        let (mean, nodes) = (&self.axes.mean, self.basis.len());
        let mixture = Mixture { nodes: self.nodes(&parameters.weights), beta: parameters.beta };
        let job = Job::over(&self.columns)
            .map(|row| mixture.posterior(centred(self.points.coordinates(row), mean)));
        let totals =
            self.points.part().run(&job.aggregate(Expectation(nodes, mean.len())), self.backend)?;

        let (count, dimensions) = (self.points.count() as f64, mean.len() as f64);
        let scale = 0.5 * dimensions * math::ln(parameters.beta / std::f64::consts::TAU)
            - math::ln(nodes as f64);
        let column =
            |i: usize| Vec::from_iter(totals.by_node[i..].iter().step_by(1 + mean.len()).copied());
        let (shares, sums) = (column(0), Vec::from_iter((1..=mean.len()).map(column)));
        let moved = |(sums, offset): (&Vec<f64>, &f64)| {
            sums.iter().zip(&shares).map(|(sum, share)| sum + share * offset).collect()
        };
        let right = Vec::from_iter(sums.iter().zip(&self.offset).map(moved));
        let weights = self.solve(&shares, self.regularisation / parameters.beta, &right);

        let mut squares = totals.squares;
        for (nodes, sums) in self.nodes(&weights).iter().zip(&sums) {
            squares += nodes
                .iter()
                .zip(sums)
                .zip(&shares)
                .map(|((y, sum), share)| y * (share * y - 2.0 * sum))
                .sum::<f64>();
        }
        let noise = (squares / (count * dimensions)).max(LEAST_NOISE * Self::variance(&self.axes));
        Ok(Model {
            parameters,
            log_likelihood: totals.log_sums + count * scale,
            next: Parameters { weights, beta: 1.0 / noise },
        })
    }
}

pub(super) fn centred(mut point: Vec<f64>, mean: &[f64]) -> Vec<f64> {
    point.iter_mut().zip(mean).for_each(|(x, mean)| *x -= mean);
    point
}
