//! Deterministic annealing, against many plain starts.

use mithra::cluster::{Checkpoint, Ranks};
use mithra::mining::{Clustering, Dissimilarities, KMeans, Mds, Points};
use mithra::prelude::*;

use crate::{assert_close, assert_refused, assert_same_everywhere, blobs, cpu};

/// Points about `clusters` centres in a cube with this side. The largest has many times the smallest.
fn uneven(seed: u64, count: u64, (clusters, dimensions, side): (u64, usize, f64)) -> Points {
    let point = |row| {
        let mut draws = Draws::new(seed, row);
        let cluster = (draws.uniform().powi(3) * clusters as f64) as u64;
        let mut centre = Draws::new(seed, u64::MAX - cluster);
        Vec::from_iter((0..dimensions).map(|_| side * centre.uniform() + draws.normal()))
    };
    Points::from_rows((0..count).map(point)).unwrap()
}

/// Each case has an annealed result, and those of 20 plain starts.
#[track_caller]
fn assert_better(cases: impl Iterator<Item = (f64, Vec<f64>)>) {
    let near_best = Vec::from_iter(cases.map(|(annealed, mut plain)| {
        plain.sort_by(f64::total_cmp);
        assert!(plain[9] > 1.01 * plain[0], "the case has no poor optima: {plain:?}");
        assert!(annealed <= plain[9], "{annealed} against {plain:?}");
        annealed <= 1.01 * plain[0]
    }));
    assert!(2 * near_best.iter().filter(|&&near| near).count() > near_best.len(), "{near_best:?}");
}

#[test]
fn annealed_kmeans_beats_the_median_of_20_starts_and_is_near_their_best() {
    let shapes =
        [((30, 2, 60.0), 30), ((40, 8, 12.0), 40), ((40, 2, 80.0), 15), ((20, 3, 30.0), 40)];
    assert_better((0..).zip(shapes).map(|(seed, (shape, k))| {
        let points = uneven(seed, 2000, shape);
        let plain = (0..20)
            .map(|seed| KMeans::new(k).with_seed(seed).fit(&points, &cpu()).unwrap().inertia);
        let found = KMeans::new(k).anneal(&points, &cpu()).unwrap();
        assert!(found.converged && found.sizes.len() == k && !found.sizes.contains(&0));
        (found.inertia, plain.collect())
    }));
}

#[test]
fn annealed_mds_beats_the_median_of_20_starts_and_never_loses_to_its_own() {
    let shapes = [((12, 10, 20.0), 2), ((8, 30, 30.0), 2), ((30, 5, 30.0), 2), ((12, 4, 20.0), 1)];
    assert_better((0..).zip(shapes).map(|(seed, (shape, dimensions))| {
        let matrix = Dissimilarities::between(&uneven(seed, 100, shape), &Serial).unwrap();
        let start = |seed| {
            let mut draws = Draws::new(seed, 0);
            Mds::starting_at(
                (0..100).map(|_| (0..dimensions).map(|_| draws.normal()).collect()).collect(),
            )
        };
        let plain = Vec::from_iter(
            (0..20).map(|seed| start(seed).fit(&matrix, &Serial).unwrap().raw_stress),
        );
        let found = Mds::new(dimensions).anneal(&matrix, &Serial).unwrap();
        assert!(
            found.converged
                && found.raw_stress
                    <= Mds::new(dimensions).fit(&matrix, &Serial).unwrap().raw_stress
        );
        // From a random start too, so that classical scaling cannot take the credit.
        (found.raw_stress.max(start(0).anneal(&matrix, &Serial).unwrap().raw_stress), plain)
    }));
}

#[test]
fn annealing_has_the_same_bits_everywhere() {
    assert_same_everywhere(|ranks, backend| {
        KMeans::new(5).anneal(&blobs(ranks, (1100, 4, 9), |x| x)?, backend)
    });
    assert_same_everywhere(|ranks, backend| {
        KMeans::new(3).anneal(&blobs(ranks, (700, 4, 2), |x| x as f32)?, backend)
    });
    assert_same_everywhere(|ranks, backend| {
        Mds::new(2)
            .anneal(&Dissimilarities::between(&blobs(ranks, (30, 3, 4), |x| x)?, backend)?, backend)
    });
}

#[test]
fn annealing_resumes_from_any_round() {
    let (folder, points) = (tempfile::tempdir().unwrap(), uneven(0, 60, (6, 4, 20.0)));
    let matrix = Dissimilarities::between(&points, &Serial).unwrap();
    let open = |name| Checkpoint::open(folder.path().join(name), name).unwrap();
    let clusters = |k, most| {
        KMeans::new(k).anneal_with(&points, &Serial, Rounds::at_most(most).saved_in(&mut open("k")))
    };
    let map = |most| {
        Mds::new(2).anneal_with(&matrix, &Serial, Rounds::at_most(most).saved_in(&mut open("m")))
    };
    for most in [1, 6, 7, 20, 37] {
        let early = clusters(6, most).unwrap();
        assert_eq!(
            (early.centres.len(), early.sizes.iter().sum::<u64>(), early.converged),
            (6, 60, false)
        );
        assert!(!map(4 * most).unwrap().converged);
    }
    assert_eq!(clusters(6, 20_000).unwrap(), KMeans::new(6).anneal(&points, &Serial).unwrap());
    assert_eq!(map(20_000).unwrap(), Mds::new(2).anneal(&matrix, &Serial).unwrap());
    assert_refused(clusters(7, 20_000), "another job");
    assert_refused(
        KMeans::new(6).fit_with(&points, &Serial, Rounds::at_most(300).saved_in(&mut open("k"))),
        "another job",
    );
}

#[test]
fn annealing_ends_on_repeated_points_and_at_any_scale() {
    let anneal = |xs: &[f64], k| {
        let found = KMeans::new(k)
            .anneal(&Points::from_columns(vec![xs.into()]).unwrap(), &Serial)
            .unwrap();
        assert!(found.converged && found.centres.len() == k);
        found.inertia
    };
    assert_eq!(
        [anneal(&[7.0], 1), anneal(&[7.0; 5], 3), anneal(&[1.0, 1.0, 0.3, 0.3, 0.3], 4)],
        [0.0; 3]
    );
    assert_eq!(
        [anneal(&[1.0, 2.0, 6.0], 1), anneal(&[1.0, 2.0, 6.0], 2), anneal(&[1.0, 2.0, 6.0], 3)],
        [14.0, 0.5, 0.0]
    );
    for (origin, scale) in [(0.0, 1e100), (0.0, 1e-100), (1e12, 1.0)] {
        let xs = [0.0, 1.0, 10.0, 11.0, 1e6].map(|x| origin + scale * x);
        assert_close(&[anneal(&xs, 3) / (scale * scale)], &[1.0], 1e-9);
    }
    let line =
        Vec::from_iter((0..9_u8).map(|i| Vec::from_iter((0..9).map(|j| f64::from(i.abs_diff(j))))));
    for rows in [vec![vec![0.0]], vec![vec![0.0; 3]; 3], line] {
        let found =
            Mds::new(2).anneal(&Dissimilarities::from_rows(rows).unwrap(), &Serial).unwrap();
        assert!(found.converged && found.raw_stress < 1e-20 && found.rounds <= 301);
    }
    let points = uneven(0, 3000, (3, 1, 9.0));
    assert_refused(KMeans::new(2049).anneal(&points, &Serial), "at most 2048");
    assert_refused(
        KMeans::starting_at(vec![vec![0.0]]).anneal(&points, &Serial),
        "annealing takes none",
    );
}

#[test]
fn watcher_on_one_rank_sees_the_inertia_fall_to_the_results_and_changes_nothing() {
    let points = |ranks: &Ranks| blobs(ranks, (900, 4, 3), |x| x);
    let alone = KMeans::new(6).fit(&points(&Ranks::alone()).unwrap(), &Serial).unwrap();
    let mut watched = Ranks::simulate(2, |ranks| {
        let (mut seen, rounds) = (Vec::new(), Rounds::at_most(300));
        let rounds = match ranks.is_first() {
            true => rounds.watched(|_, so_far: &Clustering| seen.push(so_far.inertia)),
            false => rounds.into(),
        };
        KMeans::new(6).fit_with(&points(ranks)?, &Serial, rounds).map(|found| (found, seen))
    });
    let (found, seen) = watched.remove(0).unwrap();
    assert_eq!((&found, seen.len() as u64), (&alone, alone.rounds));
    assert!(seen.is_sorted_by(|a, b| a >= b));
    assert_close(&seen[seen.len() - 1..], &[alone.inertia], 1e-9);
}
