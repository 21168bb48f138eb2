//! Multidimensional scaling by SMACOF.

mod anneal;
mod guttman;
mod interpolate;
mod matrix;

use serde::{Deserialize, Serialize};

use super::eigen::{self, Problem};
use super::lanes::sum_pairs;
use super::{check_rows, check_tolerance, transposed};
use crate::aggregate::Collect;
use crate::{Error, Job, NativeBackend, Result, Rounds, SimdLevel, Watched};
pub use matrix::Dissimilarities;

/// The passes over the matrix that guess the first positions.
const CLASSICAL_PASSES: usize = 20;
/// The residual that their eigenvectors may have: a share of their own eigenvalue, and one of the
/// greatest. The second is above any asymmetry that the matrix keeps.
const CLASSICAL_RESIDUAL: (f64, f64) = (1e-4, 1e-6);

/// Metric multidimensional scaling with unit weights, by SMACOF.
///
/// A round is one Guttman step. The stress never rises: a step that rounding would make worse is
/// not taken.
///
/// ```
/// use mithra::mining::{Dissimilarities, Mds};
///
/// let sides = Dissimilarities::from_rows(vec![vec![0.0, 3.0, 4.0], vec![3.0, 0.0, 5.0], vec![4.0, 5.0, 0.0]])?;
/// let triangle = Mds::new(2).fit(&sides, &mithra::auto())?;
/// assert!(triangle.raw_stress < 1e-12);
/// # Ok::<(), mithra::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "it does nothing until it is fitted"]
pub struct Mds {
    dimensions: usize,
    initial: Option<Vec<Vec<f64>>>,
    tolerance: f64,
}

/// What [`Mds`] finds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Embedding {
    /// The position of each thing, whichever rank has its row.
    pub positions: Vec<Vec<f64>>,
    /// The sum over pairs of the squared difference between distance and dissimilarity.
    pub raw_stress: f64,
    /// The Guttman steps.
    pub rounds: u64,
    /// Whether it converged before the cap on the rounds.
    pub converged: bool,
}

/// Positions as columns. One pass gives their stress and the next step, so both are kept.
#[derive(Clone, Serialize, Deserialize)]
struct Model {
    positions: Vec<Vec<f64>>,
    stress: f64,
    next: Vec<Vec<f64>>,
}

impl Mds {
    /// The cap on the rounds of [`fit`](Self::fit).
    pub const DEFAULT_ROUNDS: u64 = 300;
    /// That of [`anneal`](Self::anneal).
    pub const ANNEALED_ROUNDS: u64 = 20_000;

    /// Positions of this many coordinates, started by classical scaling.
    pub fn new(dimensions: usize) -> Self {
        Self { dimensions, initial: None, tolerance: 1e-6 }
    }

    /// Starts at these positions, which set the dimension.
    pub fn starting_at(positions: Vec<Vec<f64>>) -> Self {
        let dimensions = positions.first().map_or(1, Vec::len);
        Self { initial: Some(positions), ..Self::new(dimensions) }
    }

    /// It has converged when a round lowers the stress by no more than this share, 1e-6 by default.
    /// With 0 it never has, and every round is run.
    pub fn with_tolerance(self, tolerance: f64) -> Self {
        Self { tolerance, ..self }
    }

    /// Finds the positions.
    ///
    /// # Errors
    ///
    /// As for [`fit_with`](Self::fit_with).
    pub fn fit(&self, matrix: &Dissimilarities, backend: &dyn NativeBackend) -> Result<Embedding> {
        self.fit_with(matrix, backend, Rounds::at_most(Self::DEFAULT_ROUNDS))
    }

    /// [`fit`](Self::fit), with your own cap, progress, checkpoint and [watcher](Rounds::watched).
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] unless there are 1 to 1,024 dimensions, and any starting positions suit
    /// the matrix; the backend's; and those of [`Rounds::run`].
    pub fn fit_with<'a>(
        &self,
        matrix: &Dissimilarities,
        backend: &dyn NativeBackend,
        rounds: impl Into<Watched<'a, Embedding>>,
    ) -> Result<Embedding> {
        let (initial, guess) = self.start(matrix, backend)?;
        let earlier = || guess.map(|guess| evaluate(matrix, guess, 0.0, backend)).transpose();
        let found = rounds
            .into()
            .with(|rounds| rounds.among(matrix.part().ranks()).depending_on(self.tolerance))
            .of(|round, model: &Model| model.embedding(round.done, false))
            .run_or_resume(
                initial,
                earlier,
                |old| old.improved(matrix, backend),
                |old, new| old.is_settled(new, self.tolerance),
            )?;
        Ok(found.model.embedding(found.rounds, found.converged))
    }

    /// Finds the positions by deterministic annealing. It starts with the plain [`fit`](Self::fit),
    /// and keeps that if it finds nothing better.
    ///
    /// # Errors
    ///
    /// As for [`fit_with`](Self::fit_with).
    pub fn anneal(
        &self,
        matrix: &Dissimilarities,
        backend: &dyn NativeBackend,
    ) -> Result<Embedding> {
        self.anneal_with(matrix, backend, Rounds::at_most(Self::ANNEALED_ROUNDS))
    }

    /// [`anneal`](Self::anneal), with your own rounds.
    ///
    /// # Errors
    ///
    /// As for [`fit_with`](Self::fit_with).
    pub fn anneal_with<'a>(
        &self,
        matrix: &Dissimilarities,
        backend: &dyn NativeBackend,
        rounds: impl Into<Watched<'a, Embedding>>,
    ) -> Result<Embedding> {
        anneal::run(self.start(matrix, backend)?.0, self.tolerance, matrix, backend, rounds.into())
    }

    /// The first model, and any guess that [`classical`] gives with it.
    fn start(
        &self,
        matrix: &Dissimilarities,
        backend: &dyn NativeBackend,
    ) -> Result<(Model, Option<Vec<Vec<f64>>>)> {
        check_tolerance(self.tolerance)?;
        if !(1..=1024).contains(&self.dimensions) {
            return Err(Error::invalid("dimensions", self.dimensions, "it must be from 1 to 1024"));
        }
        let (initial, guess) = match &self.initial {
            Some(rows) => {
                check_rows("initial positions", rows, matrix.count() as usize, self.dimensions)?;
                (transposed(rows), None)
            }
            None => classical(matrix, self.dimensions, backend)
                .map(|[start, guess]| (start, Some(guess)))?,
        };
        Ok((evaluate(matrix, initial, 0.0, backend)?, guess))
    }
}

impl Model {
    fn improved(&self, matrix: &Dissimilarities, backend: &dyn NativeBackend) -> Result<Self> {
        let new = evaluate(matrix, self.next.clone(), 0.0, backend)?;
        Ok(if new.stress <= self.stress { new } else { self.clone() })
    }

    fn is_settled(&self, new: &Self, tolerance: f64) -> bool {
        tolerance > 0.0 && self.stress - new.stress <= tolerance * self.stress
    }

    fn embedding(&self, rounds: u64, converged: bool) -> Embedding {
        Embedding {
            positions: transposed(&self.positions),
            raw_stress: self.stress,
            rounds,
            converged,
        }
    }
}

/// What `value` gives for every row of the matrix, as columns.
fn by_row(
    matrix: &Dissimilarities,
    backend: &dyn NativeBackend,
    value: impl Fn(usize, &[f64]) -> Vec<f64> + Sync,
) -> Result<Vec<Vec<f64>>> {
    let job = Job::over(0..matrix.count()).flat_map(|row| value(row as usize, matrix.row(row)));
    let all = matrix.part().run(&job.aggregate(Collect), backend)?;
    let width = all.len() / matrix.count() as usize;
    Ok((0..width).map(|column| all[column..].iter().step_by(width).copied().collect()).collect())
}

/// The next step is toward dissimilarities that are less by `shift`.
fn evaluate(
    matrix: &Dissimilarities,
    positions: Vec<Vec<f64>>,
    shift: f64,
    backend: &dyn NativeBackend,
) -> Result<Model> {
    let mut next = by_row(matrix, backend, |row, wanted| {
        let at = Vec::from_iter(positions.iter().map(|column| column[row]));
        let (mut next, stress) = guttman::push(&at, wanted, shift, &positions);
        next.push(stress);
        next
    })?;
    // Each pair is in two rows.
    let stress = next.pop().unwrap_or_default().iter().sum::<f64>() / 2.0;
    Ok(Model { positions, stress, next })
}

/// Torgerson's scaling: the leading eigenvectors of the squared dissimilarities, centred both ways.
/// With it comes the guess at it, from which version 0.1.0 started its fits.
fn classical(
    matrix: &Dissimilarities,
    dimensions: usize,
    backend: &dyn NativeBackend,
) -> Result<[Vec<Vec<f64>>; 2]> {
    let centred = |mut vectors: Vec<Vec<f64>>| {
        for vector in &mut vectors {
            let mean = vector.iter().sum::<f64>() / vector.len() as f64;
            vector.iter_mut().for_each(|x| *x -= mean);
        }
        vectors
    };
    let times = |vectors: &[Vec<f64>]| {
        let vectors = centred(vectors.to_vec());
        let product = |row: &[f64], vector: &[f64]| {
            -0.5 * SimdLevel::current().vectorize(
                #[inline(always)]
                || {
                    sum_pairs(
                        row,
                        vector,
                        #[inline(always)]
                        |d, x| d * d * x,
                    )
                },
            )
        };
        by_row(matrix, backend, |_, row| {
            vectors.iter().map(|vector| product(row, vector)).collect()
        })
        .map(centred)
    };
    // Dissimilarities that are not Euclidean give negative eigenvalues too, so one more is guessed.
    let len = matrix.count() as usize;
    let mut guesses = eigen::guess(len, dimensions + 1, CLASSICAL_PASSES, times)?;
    let greatest = guesses.iter().map(|(value, _)| value.abs()).fold(0.0, f64::max);
    guesses.sort_by(|a, b| b.0.total_cmp(&a.0));
    guesses.truncate(dimensions);
    let (tolerance, slack) = (CLASSICAL_RESIDUAL.0, CLASSICAL_RESIDUAL.1 * greatest);
    let problem = Problem { sizes: vec![greatest.sqrt(); len], tolerance, slack };
    let scaled =
        |(value, vector): eigen::Pair| vector.iter().map(|x| x * value.abs().sqrt()).collect();
    Ok([problem.settle(&guesses, times)?, guesses]
        .map(|pairs| pairs.into_iter().map(scaled).collect()))
}
