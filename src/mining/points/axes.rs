//! Principal components.

use super::Points;
use crate::aggregate::Covariance;
use crate::mining::eigen::{self, Problem};
use crate::mining::lanes::dot;
use crate::{Error, Job, NativeBackend, Result};

/// The passes that guess the axes.
const PASSES: usize = 200;
const TOLERANCE: f64 = 1e-10;

/// The directions in which some points vary most. See [`Points::principal_axes`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct PrincipalAxes {
    /// The mean of the points.
    pub mean: Vec<f64>,
    /// Unit vectors, greatest variance first. One along which nothing varies is all zeros.
    pub axes: Vec<Vec<f64>>,
    /// The variance along each.
    pub variances: Vec<f64>,
    /// The sum of the variances of all the coordinates.
    pub total_variance: f64,
}

impl PrincipalAxes {
    /// How far a point lies from the mean along each axis.
    pub fn project(&self, point: &[f64]) -> Vec<f64> {
        let along = |axis: &Vec<f64>| {
            point.iter().zip(&self.mean).zip(axis).map(|((x, mean), axis)| (x - mean) * axis).sum()
        };
        self.axes.iter().map(along).collect()
    }
}

impl Points {
    /// The first `count` principal axes. It is collective.
    ///
    /// An axis is within 1e-10 radians, over the share by which its variance differs from the
    /// nearest other. Those of equal variance are any at right angles that span their space.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] for over 4,096 axes or coordinates; the backend's; and those of
    /// [`Part::run`](crate::cluster::Part::run).
    pub fn principal_axes(
        &self,
        count: usize,
        backend: &dyn NativeBackend,
    ) -> Result<PrincipalAxes> {
        self.axes_and_guess(count, backend).map(|[axes, _]| axes)
    }

    /// The axes, and the guess at them from which version 0.1.0 started its fits.
    pub(in crate::mining) fn axes_and_guess(
        &self,
        count: usize,
        backend: &dyn NativeBackend,
    ) -> Result<[PrincipalAxes; 2]> {
        let (dimensions, columns) = (self.dimensions(), self.columns()?);
        if dimensions.max(count) > 1 << 12 {
            return Err(Error::invalid(
                "the number of axes or coordinates",
                dimensions.max(count),
                "it must be at most 4096",
            ));
        }
        let job = Job::over(&columns).map(|row| self.coordinates(row)).aggregate(Covariance);
        let found = self.part.run(&job, backend)?;
        let row =
            |i| Vec::from_iter((0..dimensions).map(|j| found.covariance(i, j).unwrap_or(0.0)));
        let matrix = Vec::from_iter((0..dimensions).map(row));
        let product = |vector: &Vec<f64>| matrix.iter().map(|row| dot(row, vector)).collect();
        let times = |vectors: &[Vec<f64>]| Ok(vectors.iter().map(product).collect());
        let sizes = (0..dimensions).map(|i| matrix[i][i].sqrt()).collect();
        let guesses = eigen::guess(dimensions, count, PASSES, times)?;
        let pairs = Problem { sizes, tolerance: TOLERANCE, slack: 0.0 }.settle(&guesses, times)?;
        Ok([pairs, guesses].map(|pairs| {
            let (variances, axes) =
                pairs.into_iter().map(|(value, axis)| (value.max(0.0), axis)).unzip();
            let mean = (0..dimensions).filter_map(|i| found.mean(i)).collect();
            let total_variance = (0..dimensions).map(|i| matrix[i][i]).sum();
            PrincipalAxes { mean, axes, variances, total_variance }
        }))
    }
}
