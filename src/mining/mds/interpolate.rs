//! New points, placed against a fitted sample that does not move.

use super::Embedding;
use super::guttman::push;
use super::matrix::{distances, without_rounding};
use crate::aggregate::Collect;
use crate::least_squares::{cholesky, substitute};
use crate::mining::lanes::{dot, least, sum_pairs};
use crate::mining::{Points, check_rows, transposed};
use crate::{Error, Job, NativeBackend, Result};

/// A point that has not settled after this many plain steps goes on by Newton's method.
const PLAIN_STEPS: usize = 200;
/// A point has settled when a step is under this share of the sample's spread.
const SETTLED: f64 = 1e-4;
/// A short step proves nothing if it goes less than this share of the way that is left.
const SLOW: f64 = 0.01;

/// A fitted sample, in the form that each new point needs.
struct Anchors<'a> {
    rows: &'a [Vec<f64>],
    columns: Vec<Vec<f64>>,
    mean: Vec<f64>,
    /// The square of the step at which a point has settled.
    settled: f64,
    /// The sum of the coordinates' variances, and the least that is not 0.
    spread: f64,
    thinnest: f64,
}

impl<'a> Anchors<'a> {
    fn new(rows: &'a [Vec<f64>]) -> Result<Self> {
        check_rows("positions", rows, rows.len().max(1), rows.first().map_or(0, Vec::len))?;
        let (columns, len) = (transposed(rows), rows.len() as f64);
        let mean = Vec::from_iter(columns.iter().map(|column| column.iter().sum::<f64>() / len));
        let spread = rows.iter().map(|row| square_between(row, &mean)).sum::<f64>() / len;
        let variance = |(column, mean): (&Vec<f64>, &f64)| {
            sum_pairs(column, column, |x, _| (x - mean) * (x - mean)) / len
        };
        let variances = columns.iter().zip(&mean).map(variance).filter(|&variance| variance > 0.0);
        let thinnest = variances.fold(f64::INFINITY, f64::min);
        Ok(Self { rows, columns, mean, settled: SETTLED * SETTLED * spread, spread, thinnest })
    }

    /// A step of majorisation from `at`, and the stress there.
    fn step(&self, at: &[f64], wanted: &[f64]) -> (Vec<f64>, f64) {
        let (mut next, stress) = push(at, wanted, 0.0, &self.columns);
        next.iter_mut().zip(&self.mean).for_each(|(x, mean)| *x += mean);
        (next, stress)
    }

    /// Starts at the nearest of the sample, and lowers the point's stress until it has settled.
    fn place(&self, wanted: &[f64]) -> Vec<f64> {
        let (mut at, mut last) = (self.rows[least(wanted)].clone(), f64::INFINITY);
        for _ in 0..PLAIN_STEPS {
            let (next, _) = self.step(&at, wanted);
            let square = square_between(&std::mem::replace(&mut at, next), &at);
            if square <= self.settled {
                // Steps round the sample are slow where it looks thin, even if no two show that yet.
                let thin = self.thinnest < SLOW * (self.spread + square_between(&at, &self.mean));
                if thin || square > (1.0 - 2.0 * SLOW) * last {
                    break;
                }
                return at;
            }
            last = square;
        }
        self.finish(at, wanted)
    }

    /// Newton's steps, each damped no more than it must be to lower the stress, until they are short.
    fn finish(&self, mut at: Vec<f64>, wanted: &[f64]) -> Vec<f64> {
        loop {
            let ((_, stress), (slope, curvature)) =
                (self.step(&at, wanted), self.shape(&at, wanted));
            let damped = |damping: f64| {
                // With all the damping, it is a plain step.
                let entry = |i: usize, j: usize| {
                    (1.0 - damping) * curvature[i][j] + damping * f64::from(i == j)
                };
                let (factor, _) = cholesky(at.len(), entry, f64::EPSILON);
                let is_convex = factor.iter().enumerate().all(|(i, row)| row[i] > 0.0);
                let jump = is_convex.then(|| substitute(&factor, |i| -slope[i]))?;
                // A plain step brings it back to the floor of a curved valley.
                let ahead = Vec::from_iter(at.iter().zip(jump).map(|(x, jump)| x + jump));
                let (landed, _) = self.step(&ahead, wanted);
                let short = square_between(&at, &ahead) <= self.settled;
                (short || self.step(&landed, wanted).1 < stress).then_some((landed, short))
            };
            match (0..=16).rev().find_map(|power| damped(1.0 / (1_u64 << (3 * power)) as f64)) {
                Some((landed, false)) => at = landed,
                Some((landed, true)) => return landed,
                None => return at,
            }
        }
    }

    /// The stress's derivatives, and the lower triangle of its second ones, each divided by 2n.
    fn shape(&self, at: &[f64], wanted: &[f64]) -> (Vec<f64>, Vec<Vec<f64>>) {
        let gaps = |(x, column): (&f64, &Vec<f64>)| Vec::from_iter(column.iter().map(|y| x - y));
        let (gaps, len) =
            (Vec::from_iter(at.iter().zip(&self.columns).map(gaps)), wanted.len() as f64);
        let ratios = |(&distance, wanted): (&f64, &f64)| match distance > 0.0 {
            true => (1.0 - wanted / distance, wanted / distance / (distance * distance)),
            false => (1.0, 0.0),
        };
        let (slack, weights): (Vec<f64>, Vec<f64>) =
            distances(at, &self.columns).iter().zip(wanted).map(ratios).unzip();
        let slope = gaps.iter().map(|gaps| dot(gaps, &slack) / len).collect();
        let slack = slack.iter().sum::<f64>();
        let row = |(i, own): (usize, &Vec<f64>)| {
            let weighted =
                Vec::from_iter(own.iter().zip(&weights).map(|(gap, weight)| gap * weight));
            let mut row =
                Vec::from_iter(gaps[..=i].iter().map(|other| dot(&weighted, other) / len));
            // Nothing moves along a coordinate that the sample does not use.
            row[i] = if own.iter().all(|&gap| gap == 0.0) { 1.0 } else { row[i] + slack / len };
            row
        };
        (slope, gaps.iter().enumerate().map(row).collect())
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
    /// [`Error::Invalid`] unless there is one for each, and none is NaN, or negative by more than
    /// rounding.
    pub fn place(&self, dissimilarities: &[f64]) -> Result<Vec<f64>> {
        if dissimilarities.len() != self.positions.len() {
            let rule = format!("it must be {}, one for each fitted position", self.positions.len());
            return Err(Error::invalid(
                "the number of dissimilarities",
                dissimilarities.len(),
                rule,
            ));
        }
        let mut wanted = dissimilarities.to_vec();
        match without_rounding(&mut wanted) {
            Err(i) => Err(Error::invalid(
                format!("dissimilarity {i}"),
                dissimilarities[i],
                "it must not be negative, nor over 1e120",
            )),
            Ok(()) => Ok(Anchors::new(&self.positions)?.place(&wanted)),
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
        let columns = points.columns()?;
        let job = Job::over(&columns)
            .map(|row| anchors.place(&distances(&points.coordinates(row), &sample)));
        points.part().run_here(&job.aggregate(Collect), backend)
    }
}
