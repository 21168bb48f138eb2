//! k-means: its settings, its fits and their result.

mod anneal;
mod lloyd;
mod seeding;
mod singles;
mod so_far;
mod soft;

use serde::{Deserialize, Serialize};

use super::Points;
use super::memory::check_room;
use crate::aggregate::Collect;
use crate::{Backend, Error, Job, Kernel, NativeBackend, Precision, Result, Rounds, Watched};
use lloyd::Data;
use so_far::SoFar;

type Centres = Vec<Vec<f64>>;

/// Up to here a cluster's number is exact in `f32`, and a kernel's loop may run.
const MOST_CLUSTERS: u64 = 1 << 24;
/// Annealing holds a number for each pair of up to twice as many.
const MOST_ANNEALED: u64 = 1 << 11;

/// k-means by Lloyd's algorithm, in the precision of the points. On a GPU they stay on the device.
///
/// A round moves each centre to the mean of the points nearest to it, the lower-numbered centre
/// winning a tie. It has converged when no centre moves. A centre with no points moves to the point
/// that is farthest from its own.
#[derive(Clone, Debug)]
#[must_use = "it does nothing until it is fitted"]
pub struct KMeans {
    k: usize,
    seed: u64,
    initial: Option<Centres>,
}

/// What [`KMeans`] finds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Clustering {
    /// Each cluster's centre.
    pub centres: Vec<Vec<f64>>,
    /// The points nearest to each. Some are 0 if there are fewer distinct points than clusters.
    pub sizes: Vec<u64>,
    /// The sum of the squared distances from the points to their centres.
    pub inertia: f64,
    /// The rounds, the last of which moved nothing if it converged.
    pub rounds: u64,
    /// Whether it converged before the cap on the rounds.
    pub converged: bool,
}

impl KMeans {
    /// The cap on the rounds of [`fit`](Self::fit).
    pub const DEFAULT_ROUNDS: u64 = 300;
    /// That of [`anneal`](Self::anneal).
    pub const ANNEALED_ROUNDS: u64 = 20_000;

    /// `k` clusters, started by greedy k-means++.
    pub fn new(k: usize) -> Self {
        Self { k, seed: 0, initial: None }
    }

    /// A cluster for each of these centres. [`Points::select`] takes them from rows.
    pub fn starting_at(centres: Vec<Vec<f64>>) -> Self {
        Self { k: centres.len(), seed: 0, initial: Some(centres) }
    }

    /// Sets the seed, which is otherwise 0, of k-means++ or of annealing's first guesses at axes.
    pub fn with_seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Finds the clusters.
    ///
    /// # Errors
    ///
    /// As for [`fit_with`](Self::fit_with).
    pub fn fit(&self, points: &Points, backend: &dyn Backend) -> Result<Clustering> {
        self.fit_with(points, backend, Rounds::at_most(Self::DEFAULT_ROUNDS))
    }

    /// [`fit`](Self::fit), with your own cap, progress, checkpoint and [watcher](Rounds::watched).
    /// The sizes and the inertia that a watcher sees are those of the round that moved the centres.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] for more clusters than points, centres that do not suit them, or clusters
    /// too fine for points that were rounded to `f32`; the backend's; and those of [`Rounds::run`].
    pub fn fit_with<'a>(
        &self,
        points: &Points,
        backend: &dyn Backend,
        rounds: impl Into<Watched<'a, Clustering>>,
    ) -> Result<Clustering> {
        self.check_k(points, MOST_CLUSTERS)?;
        let (data, rounds) = (Data::new(points, backend)?, rounds.into());
        let initial = match &self.initial {
            Some(centres) => data.checked(centres)?,
            None => seeding::choose(&data, self.k, self.seed)?,
        };
        let so_far = SoFar::new(&data, &initial[0], rounds.has_watcher())?;
        let found = rounds
            .with(|rounds| rounds.among(points.part().ranks()).depending_on(points.precision()))
            .of(|round, centres: &Centres| so_far.clustering(round, centres.clone()))
            .run(initial, |centres| so_far.round(centres), |old, new| old == new)?;
        data.clustering(found.model, found.rounds, found.converged)
    }

    /// Finds the clusters by deterministic annealing, which takes longer than [`fit`](Self::fit)
    /// and seldom ends in a poor local optimum.
    ///
    /// ```
    /// use mithra::mining::{KMeans, Points};
    ///
    /// let points = Points::from_rows([[0.0], [1.0], [10.0], [11.0], [50.0]])?;
    /// assert_eq!(KMeans::new(3).anneal(&points, &mithra::auto())?.inertia, 1.0);
    /// # Ok::<(), mithra::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`anneal_with`](Self::anneal_with).
    pub fn anneal(&self, points: &Points, backend: &dyn NativeBackend) -> Result<Clustering> {
        self.anneal_with(points, backend, Rounds::at_most(Self::ANNEALED_ROUNDS))
    }

    /// [`anneal`](Self::anneal), with your own rounds. If they end early, some clusters may be empty.
    ///
    /// # Errors
    ///
    /// As for [`fit_with`](Self::fit_with), and for starting centres or over 2,048 clusters.
    pub fn anneal_with<'a>(
        &self,
        points: &Points,
        backend: &dyn NativeBackend,
        rounds: impl Into<Watched<'a, Clustering>>,
    ) -> Result<Clustering> {
        self.check_k(points, MOST_ANNEALED)?;
        if self.initial.is_some() {
            let rule = "annealing takes none, as it starts from the mean of the points";
            return Err(Error::invalid("the number of starting centres", self.k, rule));
        }
        anneal::run(self, points, backend, rounds.into())
    }

    fn check_k(&self, points: &Points, most: u64) -> Result<()> {
        if (1..=points.count().min(most)).contains(&(self.k as u64)) {
            return Ok(());
        }
        let count = points.count();
        let rule =
            format!("it must be from 1 to {count}, the number of points, and at most {most}");
        Err(Error::invalid("k", self.k, rule))
    }
}

impl Data<'_> {
    fn clustering(&self, centres: Centres, rounds: u64, converged: bool) -> Result<Clustering> {
        let (sizes, inertia) = self.measure(&centres)?;
        if converged {
            self.check_resolved(&centres, &sizes)?;
        }
        Ok(Clustering { centres, sizes, inertia, rounds, converged })
    }
}

impl Clustering {
    /// The number of the nearest centre to each point, whether it was fitted or is new.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] for points of another dimension, and the backend's.
    pub fn assign(&self, points: &Points, backend: &dyn Backend) -> Result<Vec<u32>> {
        points.check_dimensions(self.centres.first().map_or(0, Vec::len))?;
        let mut data = Data::new(points, backend)?;
        // Centres from other points may be finer than these points' format.
        if data.checked(&self.centres)? != self.centres {
            data.precision = Precision::F64;
        }
        let label =
            Kernel::trace(|k| data.nearest(k, &self.centres).0)?.with_precision(data.precision);
        let job =
            Job::over(&data.columns).apply(label).map(|label| label as u32).aggregate(Collect);
        points.part().run_here(&job, backend)
    }

    /// The distance from each point to each centre, in `f64`: those of the first point, and so on.
    ///
    /// # Errors
    ///
    /// As for [`assign`](Self::assign), and if they would not fit in memory.
    pub fn distances(&self, points: &Points, backend: &dyn NativeBackend) -> Result<Vec<f64>> {
        points.check_dimensions(self.centres.first().map_or(0, Vec::len))?;
        let bytes = 16 * u128::from(points.count()) * self.centres.len() as u128;
        check_room("the size of the distances", bytes, "take the points in batches")?;
        let to_centres = |row| {
            let point = points.coordinates(row);
            self.centres.iter().map(move |centre| {
                centre.iter().zip(&point).map(|(a, b)| (a - b) * (a - b)).sum::<f64>().sqrt()
            })
        };
        let columns = points.columns()?;
        points
            .part()
            .run_here(&Job::over(&columns).flat_map(to_centres).aggregate(Collect), backend)
    }
}
