//! Greedy k-means++, in a few passes over the points and not one for each centre.
//!
//! A pass draws a pool of points, each with a chance that grows with its squared distance from the
//! centres so far, and a weight that makes up for that chance. Centres are then chosen from the
//! pool for as long as it stands for the whole. A small data set is its own pool.

use super::{Centres, Data};
use crate::aggregate::TopK;
use crate::mining::lanes::{dot, squares_to};
use crate::mining::transposed;
use crate::random::Draws;
use crate::{Job, Kernel, Result, SimdLevel, math};

/// A pool is drawn again once the squared distances have fallen to this share of what they were.
const STALE: f64 = 0.25;

pub(super) fn choose(data: &Data<'_>, k: usize, seed: u64) -> Result<Centres> {
    let (mut draws, count) = (Draws::new(seed, u64::MAX), data.points.count());
    let mut centres =
        data.points.select([((draws.uniform() * count as f64) as u64).min(count - 1)])?;
    let trials = 2 + math::ln(k as f64) as usize;
    while centres.len() < k {
        // Each pass has a stream of its own.
        let key = seed.wrapping_mul(0x9E37_79B9_7F4A_7C15) ^ centres.len() as u64;
        let mut pool = Pool::draw(data, &centres, 2048 + 8 * k, key)?;
        let fresh = pool.potential();
        if fresh == 0.0 {
            // Every point is at a centre, so the other clusters stay empty.
            centres.resize(k, centres[0].clone());
        }
        while centres.len() < k && pool.potential() > STALE * fresh {
            let candidates = Vec::from_iter((0..trials).map(|_| pool.pick(draws.uniform())));
            centres.push(pool.take_best(&candidates));
        }
    }
    Ok(centres)
}

struct Pool {
    rows: Vec<Vec<f64>>,
    columns: Vec<Vec<f64>>,
    /// How many points each stands for.
    weights: Vec<f64>,
    /// From each to the nearest centre.
    squares: Vec<f64>,
}

impl Pool {
    /// Each point rings after an exponential time, at a rate of its squared distance. The pool has
    /// the first `size` to ring.
    fn draw(data: &Data<'_>, centres: &[Vec<f64>], size: usize, seed: u64) -> Result<Self> {
        let earliness =
            Kernel::trace(|k| data.nearest(k, centres).1.ln() - (-k.uniform().ln()).ln())?;
        let earliness = earliness.with_seed(seed).with_precision(data.precision);
        let job = Job::over(&data.columns).apply(earliness).aggregate(TopK(size + 1));
        let mut first = data.points.part().run(&job, data.backend)?;
        first.retain(|point| point.value > f64::NEG_INFINITY);
        let cutoff = first
            .drain(size.min(first.len())..)
            .next()
            .map_or(f64::NEG_INFINITY, |next| next.value);

        let rows = data.points.select(first.iter().map(|point| point.position))?;
        let (columns, squares) = (transposed(&rows), vec![f64::INFINITY; rows.len()]);
        let mut pool = Self { rows, columns, weights: Vec::new(), squares };
        for centre in centres {
            pool.squares = pool.squares_with(centre);
        }
        let weight = |&square: &f64| match math::exp(math::ln(square) - cutoff) {
            rings if rings > 1e-6 => 1.0 / (1.0 - math::exp(-rings)),
            rings => 1.0 / rings.max(1e-100),
        };
        pool.weights = pool.squares.iter().map(weight).collect();
        Ok(pool)
    }

    /// The estimated sum of all the points' squared distances.
    fn potential(&self) -> f64 {
        dot(&self.weights, &self.squares)
    }

    /// The point at a `share` of the way through the potential.
    fn pick(&self, share: f64) -> usize {
        let (mut rest, mut last) = (share * self.potential(), 0);
        for (i, (weight, &square)) in self.weights.iter().zip(&self.squares).enumerate() {
            if square > 0.0 && rest >= 0.0 {
                (rest, last) = (rest - weight * square, i);
            }
        }
        last
    }

    /// What the squared distances would be with one more centre.
    fn squares_with(&self, centre: &[f64]) -> Vec<f64> {
        let mut squares = vec![0.0; self.rows.len()];
        SimdLevel::current().vectorize(
            #[inline(always)]
            || squares_to(centre, &self.columns, 0, &mut squares),
        );
        squares.iter_mut().zip(&self.squares).for_each(|(new, old)| *new = new.min(*old));
        squares
    }

    /// Makes a centre of the candidate that leaves the least potential.
    fn take_best(&mut self, candidates: &[usize]) -> Vec<f64> {
        let tried = candidates.iter().map(|&i| (i, self.squares_with(&self.rows[i])));
        let left = tried.map(|(i, squares)| (dot(&self.weights, &squares), i, squares));
        let (_, best, squares) =
            left.min_by(|a, b| a.0.total_cmp(&b.0)).expect("there are two trials or more");
        self.squares = squares;
        self.rows[best].clone()
    }
}
