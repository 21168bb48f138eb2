//! k-means, MDS, GTM and alignment, on the workloads of `peers/mining.py`.

use mithra::mining::{Coordinate, Dissimilarities, Gtm, KMeans, Mds, Points, Scoring, Sequences};
use mithra::prelude::*;

use super::{Workload, cpu, timed};

pub const ALL: &[Workload] = &[
    Workload { name: "kmeans/f64", items: 20_000_000, prepare: || kmeans(1_000_000, |x| x) },
    Workload { name: "kmeans/f32", items: 20_000_000, prepare: || kmeans(1_000_000, |x| x as f32) },
    Workload { name: "kmeans/tenth", items: 2_000_000, prepare: || kmeans(100_000, |x| x) },
    Workload { name: "smacof", items: 50 * 2000 * 2000, prepare: smacof },
    Workload { name: "gtm/whole", items: 1_000_000, prepare: || gtm(200_000) },
    Workload { name: "gtm/tenth", items: 100_000, prepare: || gtm(20_000) },
    Workload { name: "interpolate/whole", items: 50_000, prepare: || interpolate(50_000) },
    Workload { name: "interpolate/tenth", items: 5_000, prepare: || interpolate(5_000) },
    Workload { name: "align/short", items: 2016 * 500 * 500, prepare: || align(64, 500) },
    Workload { name: "align/long", items: 20_000 * 20_000, prepare: || align(2, 20_000) },
];

fn uniforms<T>(rows: usize, columns: u64, convert: fn(f64) -> T) -> Vec<Vec<T>> {
    let column = |number| {
        let mut draws = Draws::new(1, number);
        // A draw has 32 random bits, and NumPy's have 53.
        (0..rows)
            .map(|_| convert(draws.uniform() + (draws.uniform() - 0.5) / 2_f64.powi(32)))
            .collect()
    };
    (0..columns).map(column).collect()
}

fn points(rows: usize) -> Points {
    Points::from_columns(uniforms(rows, 16, |x| x)).unwrap()
}

/// Like scikit-learn's `fit`, it copies and checks the points, and labels them at the end.
fn kmeans<T: Coordinate + 'static>(rows: usize, convert: fn(f64) -> T) -> Box<dyn Fn()> {
    let columns = uniforms(rows, 16, convert);
    timed(move || {
        let points = Points::from_columns(columns.clone()).unwrap();
        let kmeans = KMeans::starting_at(points.select(0..64).unwrap());
        let found = kmeans.fit_with(&points, &cpu(), Rounds::at_most(20)).unwrap();
        assert_eq!(found.rounds, 20);
        found.assign(&points, &cpu()).unwrap()
    })
}

fn smacof() -> Box<dyn Fn()> {
    let matrix = Dissimilarities::between(&points(2000), &cpu()).unwrap();
    let mds = Mds::starting_at(uniforms(2, 2000, |x| x)).with_tolerance(0.0);
    timed(move || mds.fit_with(&matrix, &cpu(), Rounds::at_most(50)).unwrap())
}

fn gtm(rows: usize) -> Box<dyn Fn()> {
    let points = points(rows);
    timed(move || {
        Gtm::new().with_tolerance(0.0).fit_with(&points, &cpu(), Rounds::at_most(4)).unwrap()
    })
}

fn interpolate(rows: usize) -> Box<dyn Fn()> {
    // A point of the sample would settle at once, so they have none in common.
    let (sample, points) =
        (points(1000), Points::from_columns(uniforms(rows, 16, |x| 1.0 - x)).unwrap());
    let fitted =
        Mds::new(2).fit(&Dissimilarities::between(&sample, &cpu()).unwrap(), &cpu()).unwrap();
    timed(move || fitted.interpolate(&sample, &points, &cpu()).unwrap())
}

/// On one thread, as parasail has no others.
fn align(count: u64, len: usize) -> Box<dyn Fn()> {
    let mut sequences = Sequences::new(Scoring::dna(5, -4).unwrap());
    for bases in uniforms(len, count, |x| b"ACGT"[(4.0 * x) as usize]) {
        sequences.push(bases).unwrap();
    }
    let core = cpu().with_threads(1).unwrap();
    timed(move || sequences.align(&core).unwrap())
}
