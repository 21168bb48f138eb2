//! Lloyd's k-means, as one traced kernel and an exact sum.

mod seeding;
mod singles;

use serde::{Deserialize, Serialize};

use super::memory::check_room;
use super::points::Survey;
use super::{Points, transposed};
use crate::aggregate::{Collect, ExactSums, TopK};
use crate::source::Columns;
use crate::{Backend, Error, Job, Kernel, NativeBackend, Precision, Result, Rounds, Tracer, Var};

type Centres = Vec<Vec<f64>>;

/// Up to here a cluster's number is exact in `f32`, and a kernel's loop may run.
const MOST_CLUSTERS: u64 = 1 << 24;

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

    /// `k` clusters, started by greedy k-means++.
    pub fn new(k: usize) -> Self {
        Self { k, seed: 0, initial: None }
    }

    /// A cluster for each of these centres. [`Points::select`] takes them from rows.
    pub fn starting_at(centres: Vec<Vec<f64>>) -> Self {
        Self { k: centres.len(), seed: 0, initial: Some(centres) }
    }

    /// Sets the seed of k-means++, which is otherwise 0.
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

    /// [`fit`](Self::fit), with your own cap, progress and checkpoint.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] for more clusters than points, centres that do not suit them, or clusters
    /// too fine for points that were rounded to `f32`; the backend's; and those of [`Rounds::run`].
    pub fn fit_with(
        &self,
        points: &Points,
        backend: &dyn Backend,
        rounds: Rounds<'_>,
    ) -> Result<Clustering> {
        if !(1..=points.count().min(MOST_CLUSTERS)).contains(&(self.k as u64)) {
            let rule = format!(
                "it must be from 1 to {}, the number of points, and at most 2^24",
                points.count()
            );
            return Err(Error::invalid("k", self.k, rule));
        }
        let data = Data::new(points, backend)?;
        let initial = match &self.initial {
            Some(centres) => data.checked(centres)?,
            None => seeding::choose(&data, self.k, self.seed)?,
        };
        let rounds = rounds.among(points.part().ranks()).depending_on(points.precision());
        let found = rounds.run(initial, |centres| data.round(centres), |old, new| old == new)?;
        let (sizes, inertia) = data.measure(&found.model)?;
        if found.converged {
            data.check_resolved(&found.model, &sizes)?;
        }
        Ok(Clustering {
            centres: found.model,
            sizes,
            inertia,
            rounds: found.rounds,
            converged: found.converged,
        })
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

/// The points, as every round finds them.
struct Data<'a> {
    points: &'a Points,
    columns: Columns<'a>,
    backend: &'a dyn Backend,
    /// That of the kernels.
    precision: Precision,
}

impl<'a> Data<'a> {
    fn new(points: &'a Points, backend: &'a dyn Backend) -> Result<Self> {
        Ok(Self { points, columns: points.columns()?, backend, precision: points.precision() })
    }

    /// The map: the number of the centre nearest to the item, and the squared distance to it.
    fn nearest(&self, k: &Tracer, centres: &[Vec<f64>]) -> (Var, Var) {
        let table =
            |(i, column): (usize, Vec<f64>)| (k.column(i), k.table(&i.to_string(), &column));
        let columns = transposed(&self.stored(centres));
        let coordinates = Vec::from_iter(columns.into_iter().enumerate().map(table));
        let none = (Var::from(0.0), Var::from(f64::INFINITY));
        k.repeat(centres.len() as u32, none, |(label, least), centre| {
            let square = coordinates.iter().fold(Var::from(0.0), |sum, (own, table)| {
                let gap = *own - table.get(centre);
                gap.mul_add(gap, sum)
            });
            (square.lt(least).select(centre, label), least.min(square))
        })
    }

    fn round(&self, centres: &[Vec<f64>]) -> Result<Centres> {
        let (dimensions, Survey { largest, resolution, .. }) =
            (self.points.dimensions(), self.points.survey);
        let labelled = Kernel::trace(|k| {
            let label = self.nearest(k, centres).0;
            Vec::from_iter([label].into_iter().chain((0..dimensions).map(|i| k.column(i))))
        })?;
        let sums =
            ExactSums::new(centres.len(), dimensions, largest)?.with_resolution(resolution)?;
        let job = Job::over(&self.columns).apply(labelled.with_precision(self.precision));
        let sums = self.points.part().run(&job.aggregate(sums), self.backend)?;

        let mean = |cluster| {
            (0..dimensions).map(|i| Some(self.restored(i, sums.mean(cluster, i)?))).collect()
        };
        let means = Vec::<Option<Vec<f64>>>::from_iter((0..centres.len()).map(mean));
        let mut spare = match means.iter().filter(|mean| mean.is_none()).count() {
            0 => Vec::new().into_iter(),
            empty => self.farthest(centres, empty)?.into_iter(),
        };
        Ok(means
            .into_iter()
            .zip(centres)
            .map(|(mean, old)| mean.or_else(|| spare.next()).unwrap_or_else(|| old.clone()))
            .collect())
    }

    /// Up to `count` points that are farthest from their centres, and not at them.
    fn farthest(&self, centres: &[Vec<f64>], count: usize) -> Result<Centres> {
        let square = Kernel::trace(|k| self.nearest(k, centres).1)?.with_precision(self.precision);
        let job = Job::over(&self.columns).apply(square).aggregate(TopK(count));
        let farthest = self.points.part().run(&job, self.backend)?;
        self.points
            .select(farthest.iter().filter(|point| point.value > 0.0).map(|point| point.position))
    }

    /// The clusters' sizes, and the inertia.
    fn measure(&self, centres: &[Vec<f64>]) -> Result<(Vec<u64>, f64)> {
        let Survey { largest, resolution, .. } = self.points.survey;
        let largest =
            self.stored(centres).iter().flatten().fold(largest, |most, x| most.max(x.abs()));
        let (most, least) =
            (8.0 * largest * largest * self.points.dimensions() as f64, resolution.min(largest));
        let sums = ExactSums::new(centres.len(), 1, most)?
            .with_resolution(least * least * f64::EPSILON * f64::EPSILON)?;
        let both = Kernel::trace(|k| <[Var; 2]>::from(self.nearest(k, centres)))?
            .with_precision(self.precision);
        let sums = self
            .points
            .part()
            .run(&Job::over(&self.columns).apply(both).aggregate(sums), self.backend)?;
        let clusters = || 0..centres.len();
        Ok((
            clusters().filter_map(|i| sums.count(i)).collect(),
            clusters().filter_map(|i| sums.sum(i, 0)).sum(),
        ))
    }
}
