//! k-means against scikit-learn, and on data that breaks others.

use mithra::Precision;
use mithra::cluster::Ranks;
use mithra::mining::{KMeans, Points, PointsBuilder};
use mithra::prelude::*;

use crate::{assert_close, assert_refused, assert_same_everywhere, blob, blobs, cpu, reference};

fn line(values: &[f64]) -> Points {
    Points::from_columns(vec![values.to_vec()]).unwrap()
}

#[test]
fn distances_are_listed_point_by_point() {
    let centres = vec![vec![0.0, 0.0], vec![3.0, 0.0]];
    let own = Points::from_rows(&centres).unwrap();
    let fitted = KMeans::starting_at(centres).fit(&own, &cpu()).unwrap();
    let others = Points::from_rows([[3.0, 4.0], [-1.0, 0.0]]).unwrap();
    assert_eq!(fitted.distances(&others, &cpu()).unwrap(), [5.0, 4.0, 1.0, 4.0]);
    assert!(fitted.distances(&line(&[1.0]), &cpu()).is_err());
}

#[test]
fn every_reference_case_matches_in_both_precisions() {
    for case in reference::rows("kmeans") {
        let rows = reference::points(case.text("dataset"));
        let singles =
            Points::from_rows(rows.iter().map(|row| Vec::from_iter(row.iter().map(|&x| x as f32))));
        let centres = reference::rows("kmeans_centres")
            .into_iter()
            .filter(|row| row.text("case") == case.text("case"));
        let centres = Vec::from_iter(centres.flat_map(|row| row.list("centre")));
        for (points, tolerance) in
            [(Points::from_rows(&rows).unwrap(), 1e-11), (singles.unwrap(), 1e-6)]
        {
            let initial =
                points.select(case.list("initial_rows").iter().map(|&row| row as u64)).unwrap();
            let found = KMeans::starting_at(initial).fit(&points, &cpu()).unwrap();
            assert_eq!((found.rounds as f64, found.converged), (case.number("iterations"), true));
            assert_eq!(
                Vec::from_iter(found.sizes.iter().map(|&size| size as f64)),
                case.list("sizes")
            );
            assert_eq!(
                Vec::from_iter(found.assign(&points, &cpu()).unwrap().into_iter().map(f64::from)),
                case.list("labels")
            );
            assert_close(&[found.inertia], &[case.number("inertia")], tolerance);
            assert_close(&found.centres.concat(), &centres, tolerance);
        }
    }
}

#[test]
fn empty_cluster_takes_the_farthest_point() {
    let points = line(&[0.0, 0.0, 10.0]);
    let found = KMeans::starting_at(points.select(0..2).unwrap()).fit(&points, &cpu()).unwrap();
    assert_eq!(
        (found.centres.concat(), found.inertia, found.converged),
        (vec![0.0, 10.0], 0.0, true)
    );
    assert_eq!(found.assign(&line(&[4.0, 5.0, 6.0]), &Serial).unwrap(), [0, 0, 1]);
}

#[test]
fn duplicates_constant_columns_and_a_wild_outlier_are_valid() {
    let same = KMeans::new(3).fit(&Points::from_rows([[0.1, 7.0]; 3]).unwrap(), &cpu()).unwrap();
    assert_eq!((same.sizes, same.inertia, same.converged), (vec![3, 0, 0], 0.0, true));
    assert_eq!(KMeans::new(1).fit(&line(&[0.0; 5]), &cpu()).unwrap().centres, [[0.0]]);

    let mut wild = KMeans::new(3).fit(&line(&[1e-3, 3e-3, 1.0, 1.5, 1e30]), &cpu()).unwrap();
    wild.centres.sort_by(|a, b| a[0].total_cmp(&b[0]));
    assert_eq!(wild.centres.concat(), [2e-3, 1.25, 1e30]);
    assert_close(&[wild.inertia], &[0.125_002], 1e-14);
}

#[test]
fn seeding_finds_every_well_separated_group_from_a_pool() {
    // Two centres in one group leave two groups with one, which more than doubles the inertia.
    let points = blobs(&Ranks::alone(), (20_000, 20, 2), |x| x).unwrap();
    let starts = (0..10).map(|seed| {
        KMeans::new(20)
            .with_seed(seed)
            .fit_with(&points, &cpu(), Rounds::at_most(0))
            .unwrap()
            .centres[0]
            .clone()
    });
    assert!(starts.collect::<Vec<_>>().windows(2).all(|pair| pair[0] != pair[1]));
    let perfect = (0..10).filter(|&seed| {
        KMeans::new(20).with_seed(seed).fit(&points, &cpu()).unwrap().inertia < 2.1 * 20_000.0
    });
    // scikit-learn's greedy k-means++ finds them all in 93 of 100 runs on such points.
    assert!(perfect.count() >= 7);
}

#[test]
fn bits_are_the_same_everywhere() {
    assert_same_everywhere(|ranks, backend| {
        KMeans::new(7).fit_with(&blobs(ranks, (3001, 3, 11), |x| x)?, backend, Rounds::at_most(6))
    });
    assert_same_everywhere(|ranks, backend| {
        KMeans::new(4).fit_with(
            &blobs(ranks, (1001, 3, 3), |x| x as f32)?,
            backend,
            Rounds::at_most(6),
        )
    });
    assert_same_everywhere(|ranks, backend| {
        KMeans::starting_at(vec![vec![0.0]; 4]).fit(&blobs(ranks, (600, 4, 1), |x| x)?, backend)
    });
}

#[test]
fn singles_far_from_zero_give_the_reference_clusters() {
    let case = reference::rows("kmeans").remove(1);
    let shifts = [1.7e9, -3e11, 0.0, 1e5];
    let moved = |row: &Vec<f64>| Vec::from_iter(row.iter().zip(shifts).map(|(x, shift)| x + shift));
    let doubles = Points::from_rows(reference::points("iris").iter().map(moved)).unwrap();
    let points = doubles.clone().with_precision(Precision::F32).unwrap();
    let initial = points.select(case.list("initial_rows").iter().map(|&row| row as u64)).unwrap();
    let found = KMeans::starting_at(initial).fit(&points, &cpu()).unwrap();
    for points in [&points, &doubles] {
        let labels = found.assign(points, &cpu()).unwrap();
        assert_eq!(Vec::from_iter(labels.into_iter().map(f64::from)), case.list("labels"));
    }
    // A double near 3e11 is itself rounded by 3e-5.
    assert_close(&[found.inertia], &[case.number("inertia")], 1e-4);
    let [own, exact] = [&points, &doubles].map(|points| points.principal_axes(1, &cpu()).unwrap());
    assert_close(&own.project(&exact.mean), &[0.0], 1e-4);
}

#[test]
fn centres_lie_between_singles_that_are_far_from_zero() {
    let far = |steps: &[f32]| Points::from_rows(steps.iter().map(|step| [1.7e9 + 128.0 * step]));
    let points = far(&[0.0, 1.0, 4.0, 5.0]).unwrap();
    let found = KMeans::starting_at(points.select([0, 3]).unwrap()).fit(&points, &cpu()).unwrap();
    assert_eq!(found.centres.concat(), [1.7e9 + 64.0, 1.7e9 + 576.0]);
    assert_eq!((found.inertia, points.get(1)), (4.0 * 64.0 * 64.0, Some(vec![1.7e9 + 128.0])));

    let fine = KMeans::starting_at(vec![vec![1.7e9 + 2.0], vec![1.7e9 + 42.0]]);
    let fine = fine.fit(&line(&[1.7e9 + 2.0, 1.7e9 + 42.0]), &cpu()).unwrap();
    assert_eq!(fine.assign(&far(&[-1e7, 0.0, 1.0]).unwrap(), &cpu()).unwrap(), [0, 0, 1]);
    let one = line(&[1.7e9 + 30.0]).with_precision(Precision::F32).unwrap();
    assert_eq!(fine.assign(&one, &cpu()).unwrap(), [1]);
}

#[test]
fn clusters_that_singles_cannot_tell_apart_are_refused() {
    for (second, message) in [(0.0, "fewer points apart"), (1.0, "can hardly tell")] {
        let rows = [[0.0, 0.0], [1.7e9, 0.0], [1.7e9 + 2.0, second], [1.7e9 + 40.0, 0.0]];
        let points = Points::from_rows(rows).unwrap().with_precision(Precision::F32).unwrap();
        assert_refused(KMeans::new(3).fit(&points, &cpu()), message);
        assert_eq!(KMeans::new(2).fit(&points, &cpu()).unwrap().sizes.iter().max(), Some(&3));
    }
}

#[test]
fn origins_do_not_depend_on_the_ranks() {
    // On three ranks, one has no rows, and each of the others alone would find column 1 far.
    let point = |row| [1.7e9 + blob(row, 3, 1)[0], 1e4 + 50.0 * (row / 256) as f64, 0.1];
    assert_same_everywhere(|ranks, backend| {
        let (part, mut builder) =
            (ranks.part(500, Points::LEAF), PointsBuilder::new(3, Precision::F32));
        part.range().try_for_each(|row| builder.push(&point(row)))?;
        let cast = blobs(ranks, (500, 3, 2), |x| (x + 1e6) as f32)?;
        Ok([
            KMeans::new(6).fit(&builder.finish(part)?, backend)?,
            KMeans::new(3).fit(&cast, backend)?,
        ])
    });
}

#[test]
fn bad_input_names_the_place() {
    assert_refused(Points::from_rows([&[1.0, 2.0][..], &[3.0]]), "the length of point 1 is 1");
    assert_refused(
        Points::from_rows([[1.0, 2.0], [3.0, f64::NAN]]),
        "coordinate 1 of point 1 is NaN",
    );
    assert_refused(Points::from_rows([[1e30_f32]]), "in f32 it must be from");
    assert_refused(Points::from_rows([[1e-30_f32]]), "scale the points up");
    assert_refused(Points::from_rows::<f64>([[0.0; 2]; 0]), "at least 1");
    assert_refused(line(&[1e60, 1.0]).with_precision(Precision::F32), "finite in f32");
    assert_refused(PointsBuilder::new(2, Precision::F64).push(&[1.0]), "length is 1");
    let points = line(&[1.0, 2.0]);
    assert_refused(KMeans::new(3).fit(&points, &Serial), "k is 3; it must be from 1 to 2");
    assert_refused(KMeans::new(0).fit(&points, &Serial), "k is 0");
    assert_refused(points.select([2]), "row is 2");
    assert_refused(
        KMeans::starting_at(vec![vec![1.0, 2.0]]).fit(&points, &Serial),
        "row 0 of the centres",
    );
    let plane = Points::from_rows([[1.0, 2.0]]).unwrap();
    assert_refused(
        KMeans::new(1).fit(&points, &Serial).unwrap().assign(&plane, &Serial),
        "coordinates is 2",
    );
}
