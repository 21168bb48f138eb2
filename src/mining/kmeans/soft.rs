//! A round at a temperature, in which each point is shared among the clusters.

use serde::{Deserialize, Serialize};

use crate::mining::lanes::{add, dot, length, squares_to};
use crate::mining::{Points, transposed};
use crate::source::Row;
use crate::{Aggregate, Associative, Job, Leaf, NativeBackend, Result, SimdLevel, math};

/// A cluster that is less likely than a point's best by this logarithm gets no share of it.
const NEGLIGIBLE: f64 = -10.0;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Cluster {
    pub(super) centre: Vec<f64>,
    /// The sum of its shares of the points.
    pub(super) mass: f64,
    /// The direction in which it varies most, and by how much. Each round is a step of the power
    /// method too, so that no covariance matrix is needed.
    pub(super) axis: Vec<f64>,
    pub(super) variance: f64,
}

/// The next clusters, but for any that have no share of any point.
pub(super) fn round(
    points: &Points,
    clusters: &[Cluster],
    temperature: f64,
    backend: &dyn NativeBackend,
) -> Result<Vec<Cluster>> {
    let centres = transposed(&Vec::from_iter(clusters.iter().map(|own| own.centre.clone())));
    let log_masses = clusters.iter().map(|cluster| math::ln(cluster.mass)).collect();
    let shares = Shares { points, clusters, centres, log_masses, coldness: 1.0 / temperature };
    points.part().run(&Job::over(&points.columns()?).aggregate(shares), backend)
}

struct Shares<'a> {
    points: &'a Points,
    clusters: &'a [Cluster],
    /// As columns.
    centres: Vec<Vec<f64>>,
    log_masses: Vec<f64>,
    coldness: f64,
}

#[derive(Default, Serialize, Deserialize)]
struct Totals {
    /// For each cluster: its mass; the points' offsets from its centre; and those again, each times
    /// its length along the axis. Offsets keep their digits where the points would not.
    sums: Vec<f64>,
    /// Room for the work on one point.
    #[serde(skip)]
    room: (Vec<f64>, Vec<(usize, f64)>),
}

impl Shares<'_> {
    fn width(&self) -> usize {
        1 + 2 * self.centres.len()
    }

    #[inline(always)]
    fn share_out(&self, row: Row<'_>, Totals { sums, room: (numbers, shares) }: &mut Totals) {
        let (logs, rest) = numbers.split_at_mut(self.clusters.len());
        let (point, offset) = rest.split_at_mut(self.centres.len());
        point.iter_mut().zip(self.points.each_coordinate(row)).for_each(|(own, x)| *own = x);
        squares_to(point, &self.centres, 0, logs);
        // From the nearest, so that one stays finite however cold it is.
        let nearest = logs.iter().map(|square| square.to_bits()).min().map_or(0.0, f64::from_bits);
        for (log, log_mass) in logs.iter_mut().zip(&self.log_masses) {
            *log = log_mass - self.coldness * (*log - nearest);
        }
        let best = logs.iter().copied().fold(f64::MIN, f64::max);
        shares.clear();
        let counted = logs.iter().enumerate().filter(|(_, log)| **log > best + NEGLIGIBLE);
        shares.extend(counted.map(|(number, log)| (number, math::exp(log - best))));
        let scale = 1.0 / shares.iter().map(|(_, share)| share).sum::<f64>();
        for &(number, share) in &*shares {
            let (Cluster { centre, axis, .. }, share) = (&self.clusters[number], share * scale);
            offset.iter_mut().zip(&*point).zip(centre).for_each(|((own, x), c)| *own = x - c);
            let (mass, sums) = sums[number * self.width()..].split_at_mut(1);
            mass[0] += share;
            add(sums, share, offset);
            add(&mut sums[offset.len()..], share * dot(offset, axis), offset);
        }
    }
}

impl Aggregate<Row<'_>> for Shares<'_> {
    type State = Totals;
    type Law = Associative;
    type Output = Vec<Cluster>;

    fn empty(&self) -> Totals {
        Totals { sums: vec![0.0; self.clusters.len() * self.width()], ..Totals::default() }
    }

    fn add(&self, totals: &mut Totals, row: &Row<'_>, _: u64) {
        totals.room.0.resize(self.clusters.len() + 2 * self.centres.len(), 0.0);
        SimdLevel::current().vectorize(
            #[inline(always)]
            || self.share_out(*row, totals),
        );
    }

    fn merge(&self, left: &mut Totals, right: Totals) {
        add(&mut left.sums, 1.0, &right.sums);
    }

    fn output(&self, totals: Totals) -> Result<Vec<Cluster>> {
        let moved = |(old, sums): (&Cluster, &[f64])| {
            let (mass, mut centre) = (sums[0], old.centre.clone());
            let mut shift = Vec::from_iter(sums[1..].iter().map(|sum| sum / mass));
            let mut product = shift.split_off(centre.len());
            add(&mut centre, 1.0, &shift);
            add(&mut product, -dot(&shift, &old.axis), &shift);
            let variance = length(&product);
            let axis = match variance.is_normal() {
                true => product.iter().map(|x| x / variance).collect(),
                false => old.axis.clone(),
            };
            Cluster { centre, mass, axis, variance }
        };
        let all = self.clusters.iter().zip(totals.sums.chunks(self.width()));
        Ok(all.filter(|(_, sums)| sums[0] > 0.0).map(moved).collect())
    }

    fn leaf(&self) -> Leaf {
        Points::LEAF
    }
}
