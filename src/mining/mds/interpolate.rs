//! New points, placed against a fitted sample that does not move.

use super::Embedding;
use super::guttman::push;
use super::matrix::distances;
use crate::aggregate::Collect;
use crate::mining::lanes::{least, sum_pairs};
use crate::mining::points::coordinates;
use crate::mining::{LARGEST, Points, check_rows, transposed};
use crate::{Error, Job, NativeBackend, Result};

const MOST_STEPS: usize = 200;
/// A point has settled when a step is under this share of the sample's spread.
const SETTLED: f64 = 1e-4;

/// A fitted sample, in the form that each new point needs.
struct Anchors<'a> {
    rows: &'a [Vec<f64>],
    columns: Vec<Vec<f64>>,
    mean: Vec<f64>,
    /// The square of the step at which a point has settled.
    settled: f64,
}

impl<'a> Anchors<'a> {
    fn new(rows: &'a [Vec<f64>]) -> Result<Self> {
        check_rows("positions", rows, rows.len().max(1), rows.first().map_or(0, Vec::len))?;
        let (columns, len) = (transposed(rows), rows.len() as f64);
        let mean = Vec::from_iter(columns.iter().map(|column| column.iter().sum::<f64>() / len));
        let spread = rows.iter().map(|row| square_between(row, &mean)).sum::<f64>() / len;
        Ok(Self { rows, columns, mean, settled: SETTLED * SETTLED * spread })
    }

    /// Starts at the nearest of the sample, and lowers the point's stress by majorisation.
    fn place(&self, wanted: &[f64]) -> Vec<f64> {
        let mut at = self.rows[least(wanted)].clone();
        for _ in 0..MOST_STEPS {
            let (mut next, _) = push(&at, wanted, &self.columns);
            next.iter_mut().zip(&self.mean).for_each(|(x, mean)| *x += mean);
            if square_between(&std::mem::replace(&mut at, next), &at) <= self.settled {
                break;
            }
        }
        at
    }
}

fn square_between(a: &[f64], b: &[f64]) -> f64 {
    sum_pairs(a, b, |a, b| (a - b) * (a - b))
}

impl Embedding {
    /// The position of one new thing, given its dissimilarity to each of those that were fitted.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] unless there is one for each, and none is negative or NaN.
    pub fn place(&self, dissimilarities: &[f64]) -> Result<Vec<f64>> {
        if dissimilarities.len() != self.positions.len() {
            let rule = format!("it must be {}, one for each fitted position", self.positions.len());
            return Err(Error::invalid(
                "the number of dissimilarities",
                dissimilarities.len(),
                rule,
            ));
        }
        match dissimilarities.iter().position(|entry| !(0.0..=LARGEST).contains(entry)) {
            Some(i) => Err(Error::invalid(
                format!("dissimilarity {i}"),
                dissimilarities[i],
                "it must not be negative, nor over 1e120",
            )),
            None => Ok(Anchors::new(&self.positions)?.place(dissimilarities)),
        }
    }

    /// The positions of `points`, given the `sample` whose distances were fitted. Time and memory
    /// grow in step with the points, so millions can be placed. It is collective.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] for a sample of another size or dimension, and the backend's.
    pub fn interpolate(
        &self,
        sample: &Points,
        points: &Points,
        backend: &dyn NativeBackend,
    ) -> Result<Vec<Vec<f64>>> {
        if sample.count() != self.positions.len() as u64 {
            let rule = format!("it must be the {} that were fitted", self.positions.len());
            return Err(Error::invalid("the sample's number of points", sample.count(), rule));
        }
        points.check_dimensions(sample.dimensions())?;
        let (anchors, sample) =
            (Anchors::new(&self.positions)?, transposed(&sample.select(0..sample.count())?));
        let (columns, dimensions) = (points.columns()?, points.dimensions());
        let job = Job::over(&columns)
            .map(|row| anchors.place(&distances(&coordinates(row, dimensions), &sample)));
        points.part().run_here(&job.aggregate(Collect), backend)
    }
}
