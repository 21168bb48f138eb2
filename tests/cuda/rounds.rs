//! Cached columns stay on the device between rounds.

use mithra::mining::{Clustering, KMeans, Points};
use mithra::prelude::*;

use crate::cuda;
use crate::emulator::{emulated, total};

const ROWS: u64 = 40_013;
const BYTES: u64 = ROWS * 4 * 8;

fn fit(backend: &dyn Backend, rounds: Rounds<'_>) -> Clustering {
    let point = |row| {
        let mut draws = Draws::new(0, row);
        [(); 4].map(|()| draws.normal())
    };
    let points = Points::from_rows((0..ROWS).map(point)).unwrap();
    KMeans::starting_at(points.select(0..3).unwrap()).fit_with(&points, backend, rounds).unwrap()
}

fn copied() -> [u64; 2] {
    ["upload", "download"].map(|kind| total(kind, "bytes"))
}

#[test]
fn kmeans_copies_its_points_once_and_then_only_the_model() {
    emulated("", || {
        let mut after = Vec::new();
        let found = fit(&cuda(), Rounds::at_most(4).on_progress(|_| after.push(copied())));
        assert_eq!(found, fit(&Serial, Rounds::at_most(4)));
        assert!(after[0][0] >= BYTES && copied()[0] < BYTES + BYTES / 20, "{after:?}");
        // A launch takes 12 numbers up and under 50 down, and has 512 rows or more, bar the last few.
        let most = (ROWS / 512 + 8) * 50 * 8;
        assert!(
            after.windows(2).all(|pair| (0..2).all(|way| pair[1][way] - pair[0][way] < most)),
            "{after:?}"
        );
    });
}

#[test]
fn points_that_do_not_fit_are_streamed_to_the_same_bits() {
    emulated("MEMORY=500000", || {
        assert_eq!(fit(&cuda(), Rounds::at_most(2)), fit(&Serial, Rounds::at_most(2)));
        assert!(copied()[0] > 3 * BYTES);
    });
}

#[test]
fn lost_device_leaves_the_rounds_to_the_other() {
    emulated("DEVICES=2 LOSE_AFTER=3, LOSE_WITH=214", || {
        assert_eq!(fit(&cuda(), Rounds::at_most(3)), fit(&Serial, Rounds::at_most(3)))
    });
}
