//! A round of Lloyd's method, as one traced kernel and an exact sum.

use super::Centres;
use crate::aggregate::{ExactSums, TopK};
use crate::mining::points::Survey;
use crate::mining::{Points, transposed};
use crate::source::Columns;
use crate::{Backend, Job, Kernel, Precision, Result, Tracer, Var};

/// The points, as every round finds them.
pub(super) struct Data<'a> {
    pub(super) points: &'a Points,
    pub(super) columns: Columns<'a>,
    pub(super) backend: &'a dyn Backend,
    /// That of the kernels.
    pub(super) precision: Precision,
}

impl<'a> Data<'a> {
    pub(super) fn new(points: &'a Points, backend: &'a dyn Backend) -> Result<Self> {
        Ok(Self { points, columns: points.columns()?, backend, precision: points.precision() })
    }

    /// The map: the number of the centre nearest to the item, and the squared distance to it.
    pub(super) fn nearest(&self, k: &Tracer, centres: &[Vec<f64>]) -> (Var, Var) {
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
            let is_nearer = square.lt(least);
            (is_nearer.select(centre, label), is_nearer.select(square, least))
        })
    }

    /// The next centres, and the points that each is the mean of.
    pub(super) fn round(&self, centres: &[Vec<f64>]) -> Result<(Centres, Vec<f64>)> {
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
        let moved = means
            .into_iter()
            .zip(centres)
            .map(|(mean, old)| mean.or_else(|| spare.next()).unwrap_or_else(|| old.clone()));
        let sizes = (0..centres.len()).map(|cluster| sums.count(cluster).unwrap_or(0) as f64);
        Ok((moved.collect(), sizes.collect()))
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
    pub(super) fn measure(&self, centres: &[Vec<f64>]) -> Result<(Vec<u64>, f64)> {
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
