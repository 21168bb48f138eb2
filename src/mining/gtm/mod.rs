//! The generative topographic mapping of Bishop, Svensén and Williams.

mod expectation;
mod fit;

use serde::{Deserialize, Serialize};

use super::{Points, check_rows, check_tolerance, transposed};
use crate::aggregate::Collect;
use crate::{Error, Job, NativeBackend, Result, Rounds, Watched, math};
use expectation::Mixture;
use fit::{Fit, Model, Parameters};

/// The generative topographic mapping, fitted by EM: a smooth sheet through the points, with a
/// Gaussian at each node of a square grid on it.
///
/// The latent nodes and the basis functions' centres are grids on [−1, 1]², ends included, the
/// second coordinate varying fastest. No matrix of points by nodes is ever held.
///
/// ```
/// use mithra::mining::{Gtm, Points};
///
/// let helix = Points::from_rows((0..200).map(|n| f64::from(n) / 50.0).map(|t| [t.cos(), t.sin(), t]))?;
/// let map = Gtm::new().fit(&helix, &mithra::auto())?;
/// let places = map.project(&helix, &mithra::auto())?;
/// assert!((places[0][0] - places[199][0]).abs() > 1.0);
/// # Ok::<(), mithra::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "it does nothing until it is fitted"]
pub struct Gtm {
    latent_side: usize,
    basis_side: usize,
    basis_variance: Option<f64>,
    regularisation: Option<f64>,
    tolerance: f64,
    initial: Option<(Vec<Vec<f64>>, f64)>,
}

/// What [`Gtm`] finds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct GtmMap {
    /// Where each latent node lies among the points.
    pub nodes: Vec<Vec<f64>>,
    /// One over the variance of each node's Gaussian.
    pub beta: f64,
    /// The sum over the points of the logarithm of their density, with no penalty.
    pub log_likelihood: f64,
    /// The steps of EM.
    pub rounds: u64,
    /// Whether it converged before the cap on the rounds.
    pub converged: bool,
}

/// The points of a square grid on [−1, 1]².
fn grid(side: usize) -> impl Iterator<Item = [f64; 2]> {
    let along = move |i: usize| 2.0 * i as f64 / (side - 1) as f64 - 1.0;
    (0..side * side).map(move |i| [along(i / side), along(i % side)])
}

impl Default for Gtm {
    fn default() -> Self {
        Self::new()
    }
}

impl Gtm {
    /// The cap on the rounds of [`fit`](Self::fit).
    pub const DEFAULT_ROUNDS: u64 = 200;

    /// 16 by 16 nodes and 4 by 4 basis functions, started on the plane of the first two principal
    /// axes. Moving or scaling the points moves the map with them.
    pub fn new() -> Self {
        Self {
            latent_side: 16,
            basis_side: 4,
            basis_variance: None,
            regularisation: None,
            tolerance: 1e-5,
            initial: None,
        }
    }

    /// Sets the nodes along each side of the sheet: 2 to 256.
    pub fn with_latent_side(self, latent_side: usize) -> Self {
        Self { latent_side, ..self }
    }

    /// Sets the basis functions along each side: 2 to 32. More let the sheet bend more.
    pub fn with_basis_side(self, basis_side: usize) -> Self {
        Self { basis_side, ..self }
    }

    /// Sets each basis function's variance, which is otherwise the square of their spacing.
    pub fn with_basis_variance(self, variance: f64) -> Self {
        Self { basis_variance: Some(variance), ..self }
    }

    /// Sets λ, the penalty on the weights, which is otherwise 0.1 over the points' total variance.
    pub fn with_regularisation(self, lambda: f64) -> Self {
        Self { regularisation: Some(lambda), ..self }
    }

    /// It has converged when a round changes the log-likelihood by no more than this for each point,
    /// 1e-5 by default. With 0 it never has, and every round is run.
    pub fn with_tolerance(self, tolerance: f64) -> Self {
        Self { tolerance, ..self }
    }

    /// Starts from β and the weights: a row for each basis function, then one for the constant.
    /// The points are then not centred, so the penalty draws the sheet toward the origin.
    pub fn starting_at(self, weights: Vec<Vec<f64>>, beta: f64) -> Self {
        Self { initial: Some((weights, beta)), ..self }
    }

    /// Finds the map.
    ///
    /// # Errors
    ///
    /// As for [`fit_with`](Self::fit_with).
    pub fn fit(&self, points: &Points, backend: &dyn NativeBackend) -> Result<GtmMap> {
        self.fit_with(points, backend, Rounds::at_most(Self::DEFAULT_ROUNDS))
    }

    /// [`fit`](Self::fit), with your own cap, progress, checkpoint and [watcher](Rounds::watched).
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] for a setting that breaks its rule; those of [`Points::principal_axes`];
    /// and those of [`Rounds::run`].
    pub fn fit_with<'a>(
        &self,
        points: &Points,
        backend: &dyn NativeBackend,
        rounds: impl Into<Watched<'a, GtmMap>>,
    ) -> Result<GtmMap> {
        self.check(points)?;
        let [axes, guess] = points.axes_and_guess(3, backend)?;
        let regularisation = self
            .regularisation
            .unwrap_or(0.1 / (Fit::variance(&axes) * points.dimensions() as f64));
        let offset =
            if self.initial.is_some() { axes.mean.clone() } else { vec![0.0; points.dimensions()] };
        let fit = Fit {
            points,
            columns: points.columns()?,
            backend,
            axes,
            basis: self.basis(),
            regularisation,
            offset,
        };
        let initial = match &self.initial {
            Some((weights, beta)) => Parameters { weights: transposed(weights), beta: *beta },
            None => fit.initial(self.latent_side, &fit.axes),
        };

        let least = self.tolerance * points.count() as f64;
        let settled = |old: &Model, new: &Model| {
            least > 0.0 && (new.log_likelihood - old.log_likelihood).abs() <= least
        };
        let rounds = rounds
            .into()
            .with(|rounds| rounds.among(points.part().ranks()).depending_on(self.tolerance))
            .of(|round, model: &Model| fit.map(model, round.done, false));
        let earlier = || {
            let start = self.initial.is_none().then(|| fit.initial(self.latent_side, &guess));
            start.map(|start| fit.evaluate(start)).transpose()
        };
        let found = rounds.run_or_resume(
            fit.evaluate(initial)?,
            earlier,
            |model| fit.evaluate(model.next.clone()),
            settled,
        )?;

        let log_likelihood = found.model.log_likelihood;
        if !log_likelihood.is_finite() {
            return Err(Error::invalid(
                "the log-likelihood",
                log_likelihood,
                "the starting weights and β must suit the points' scale",
            ));
        }
        Ok(fit.map(&found.model, found.rounds, found.converged))
    }

    fn check(&self, points: &Points) -> Result<()> {
        check_tolerance(self.tolerance)?;
        for (field, side, most) in
            [("latent side", self.latent_side, 256), ("basis side", self.basis_side, 32)]
        {
            if !(2..=most).contains(&side) {
                return Err(Error::invalid(field, side, format!("it must be from 2 to {most}")));
            }
        }
        let beta = self.initial.as_ref().map(|&(_, beta)| beta);
        for (field, value) in [
            ("basis variance", self.basis_variance),
            ("regularisation", self.regularisation),
            ("beta", beta),
        ] {
            if let Some(value) = value.filter(|&value| !(value.is_normal() && value > 0.0)) {
                return Err(Error::invalid(field, value, "it must be finite and positive"));
            }
        }
        let rows = self.basis_side * self.basis_side + 1;
        self.initial
            .iter()
            .try_for_each(|(weights, _)| check_rows("weights", weights, rows, points.dimensions()))
    }

    fn basis(&self) -> Vec<Vec<f64>> {
        let spacing = 2.0 / (self.basis_side - 1) as f64;
        let variance = self.basis_variance.unwrap_or(spacing * spacing);
        let bump = |[x, y]: [f64; 2], [u, v]: [f64; 2]| {
            math::exp(-((x - u) * (x - u) + (y - v) * (y - v)) / (2.0 * variance))
        };
        let row =
            |node| grid(self.basis_side).map(|centre| bump(node, centre)).chain([1.0]).collect();
        grid(self.latent_side).map(row).collect()
    }
}

impl GtmMap {
    /// Each point's mean place on the sheet, within [−1, 1]². New points are placed like fitted ones.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] for points of another dimension, and the backend's.
    pub fn project(&self, points: &Points, backend: &dyn NativeBackend) -> Result<Vec<[f64; 2]>> {
        let (side, dimensions) =
            (self.nodes.len().isqrt().max(2), self.nodes.first().map_or(0, Vec::len));
        check_rows("nodes", &self.nodes, side * side, dimensions)?;
        points.check_dimensions(dimensions)?;
        let (mixture, latent) = (
            Mixture { nodes: transposed(&self.nodes), beta: self.beta },
            Vec::from_iter(grid(side)),
        );
        let place = |row| {
            let shares = mixture.posterior(points.coordinates(row)).shares;
            [0, 1].map(|axis| {
                shares
                    .iter()
                    .map(|&(node, share)| share * latent[node][axis])
                    .sum::<f64>()
                    .clamp(-1.0, 1.0)
            })
        };
        let columns = points.columns()?;
        points.part().run_here(&Job::over(&columns).map(place).aggregate(Collect), backend)
    }
}
