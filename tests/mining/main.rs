//! Rounds, ranks, and the applications built on them.

mod align;
mod anneal;
mod axes;
mod gtm;
mod kmeans;
mod lda;
mod mds;
#[path = "../reference/mod.rs"]
mod reference;
mod rounds;
#[path = "../seeded/mod.rs"]
mod seeded;

use std::fmt::Debug;

use mithra::cluster::Ranks;
use mithra::mining::Points;
use mithra::prelude::*;
use mithra::{Result, SimdLevel};

fn cpu() -> Cpu {
    Cpu::new().unwrap()
}

/// Asserts the same bits on 1 to 3 threads, at each SIMD level, and on 1 to 3 simulated ranks.
#[track_caller]
fn assert_same_everywhere<T: Debug>(run: impl Fn(&Ranks, &dyn NativeBackend) -> Result<T> + Sync) {
    let shown = |ranks: &Ranks, backend: &dyn NativeBackend| {
        run(ranks, backend).map(|result| format!("{result:?}"))
    };
    let expected = shown(&Ranks::alone(), &Serial).unwrap();
    for backend in (1..=3)
        .map(|threads| cpu().with_threads(threads).unwrap())
        .chain(SimdLevel::available().into_iter().map(|level| cpu().with_simd(level)))
    {
        assert!(shown(&Ranks::alone(), &backend).unwrap() == expected, "{backend:?}");
    }
    for size in 1..=3 {
        for result in Ranks::simulate(size, |ranks| shown(ranks, &cpu())) {
            assert!(result.unwrap() == expected, "{size} ranks");
        }
    }
}

/// Points around `groups` centres that lie 10 apart on the first axis. Row i is in group i % groups.
fn blob(row: u64, groups: u64, dimensions: usize) -> Vec<f64> {
    let mut draws = Draws::new(3, row);
    (0..dimensions)
        .map(|axis| draws.normal() + if axis == 0 { 10.0 * (row % groups) as f64 } else { 0.0 })
        .collect()
}

/// This rank's part of some of those, made by itself.
fn blobs<T: mithra::mining::Coordinate>(
    ranks: &Ranks,
    (count, groups, dimensions): (u64, u64, usize),
    convert: fn(f64) -> T,
) -> Result<Points> {
    let part = ranks.part(count, Points::LEAF);
    let rows = Vec::from_iter(part.range().map(|row| blob(row, groups, dimensions)));
    Points::from_part(
        part,
        (0..dimensions).map(|axis| rows.iter().map(|row| convert(row[axis])).collect()).collect(),
    )
}

#[track_caller]
fn assert_close(found: &[f64], expected: &[f64], tolerance: f64) {
    let close = |(a, b): (&f64, &f64)| (a - b).abs() <= tolerance * b.abs().max(1.0);
    assert!(
        found.len() == expected.len() && found.iter().zip(expected).all(close),
        "{found:?} is not {expected:?}"
    );
}

#[track_caller]
fn assert_refused<T: Debug>(outcome: Result<T>, text: &str) {
    let message = outcome.unwrap_err().to_string();
    assert!(message.contains(text), "{message}");
}
