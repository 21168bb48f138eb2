//! SMACOF against scikit-learn, and interpolation.

use mithra::cluster::Ranks;
use mithra::mining::{Dissimilarities, Mds, Points};
use mithra::prelude::*;

use crate::{assert_close, assert_refused, assert_same_everywhere, blob, blobs, cpu, reference};

fn distance(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| (a - b).powi(2)).sum::<f64>().sqrt()
}

#[test]
fn every_reference_step_matches() {
    let inputs = reference::rows("smacof_input");
    for step in reference::rows("smacof") {
        let list = |column| {
            inputs
                .iter()
                .filter(|row| row.text("case") == step.text("case"))
                .map(|row| row.list(column))
                .collect()
        };
        let matrix = Dissimilarities::from_rows(list("dissimilarities")).unwrap();
        let steps = step.number("steps") as u64;
        let found = Mds::starting_at(list("initial_position"))
            .with_tolerance(0.0)
            .fit_with(&matrix, &cpu(), Rounds::at_most(steps))
            .unwrap();
        assert_eq!(found.rounds, steps);
        assert_close(&[found.raw_stress], &[step.number("raw_stress")], 1e-11);
        assert_close(&found.positions.concat(), &step.list("positions"), 1e-11);
    }
}

#[test]
fn stress_never_rises_even_in_its_last_bits() {
    let matrix =
        Dissimilarities::between(&blobs(&Ranks::alone(), (9, 3, 3), |x| x).unwrap(), &Serial)
            .unwrap();
    let stress = |steps| {
        Mds::new(1)
            .with_tolerance(0.0)
            .fit_with(&matrix, &Serial, Rounds::at_most(steps))
            .unwrap()
            .raw_stress
    };
    let all = Vec::from_iter((0..60).map(stress));
    assert!(all.is_sorted_by(|a, b| a >= b) && all[0] > all[59] && all[58] == all[59], "{all:?}");
}

#[test]
fn training_points_land_near_their_fitted_places() {
    let iris = Points::from_rows(reference::points("iris")).unwrap();
    let found = Mds::new(2).fit(&Dissimilarities::between(&iris, &cpu()).unwrap(), &cpu()).unwrap();
    let placed = found.interpolate(&iris, &iris, &cpu()).unwrap();
    // The map is about 7 across.
    assert!(
        found.converged && placed.iter().zip(&found.positions).all(|(a, b)| distance(a, b) < 0.01)
    );
}

#[test]
fn new_points_of_a_plane_keep_their_true_distances() {
    let tilted =
        |row| Some(blob(row, 3, 2)).map(|at| [0.6 * at[0], at[1], 0.8 * at[0], 5.0]).unwrap();
    let (sample, new) = (
        Points::from_rows((0..100).map(tilted)).unwrap(),
        Points::from_rows((100..200).map(tilted)).unwrap(),
    );
    let found =
        Mds::new(2).fit(&Dissimilarities::between(&sample, &cpu()).unwrap(), &cpu()).unwrap();
    let placed = found.interpolate(&sample, &new, &cpu()).unwrap();
    for i in 1..100 {
        assert!(
            (distance(&placed[i - 1], &placed[i])
                - distance(&tilted(99 + i as u64), &tilted(100 + i as u64)))
            .abs()
                < 0.05
        );
    }
    let wanted = Vec::from_iter((0..100).map(|row| distance(&tilted(row), &tilted(100))));
    assert_close(&found.place(&wanted).unwrap(), &placed[0], 1e-9);
}

#[test]
fn new_point_settles_however_thin_the_sample_looks_from_it() {
    for (width, new) in [
        (1.0, [700.0, 900.0]),
        (1.0, [-3e4, 1e4]),
        (1.0, [2e6, 5e5]),
        (0.05, [4.0, 0.3]),
        (0.05, [60.0, 3.0]),
    ] {
        let rows =
            Vec::from_iter((0..60).map(|row| blob(row, 3, 2)).map(|at| vec![at[0], width * at[1]]));
        let matrix = Dissimilarities::between(&Points::from_rows(&rows).unwrap(), &cpu()).unwrap();
        let wanted = Vec::from_iter(rows.iter().map(|row| distance(row, &new)));
        let fitted = Mds::starting_at(rows).fit_with(&matrix, &cpu(), Rounds::at_most(0)).unwrap();
        let placed = fitted.place(&wanted).unwrap();
        // A line has two sides. The spread is 8, and a point is promised to a hundredth of that.
        assert!(distance(&[placed[0], placed[1].abs()], &new) < 0.08, "{placed:?} is not {new:?}");
    }
}

#[test]
fn points_far_from_zero_have_the_same_map() {
    let stress = |shift: f64| {
        let moved = |row| Vec::from_iter(blob(row, 3, 3).iter().map(|x| x + shift));
        let points = Points::from_rows((0..80).map(moved)).unwrap();
        let points = points.with_precision(mithra::Precision::F32).unwrap();
        let matrix = Dissimilarities::between(&points, &cpu()).unwrap();
        let found = Mds::new(2).fit(&matrix, &cpu()).unwrap();
        let placed = found.interpolate(&points, &points, &cpu()).unwrap();
        [found.raw_stress, distance(&placed[0], &placed[1])]
    };
    assert_close(&stress(1.7e9), &stress(0.0), 1e-4);
}

#[test]
fn rounding_is_mended_and_an_outlier_excuses_nothing() {
    let places = [0.0, 1.0, 3.0, 3.0, 7.0, 1e6_f64];
    let matrix = |edits: &[(usize, usize, f64)]| {
        let mut rows = Vec::from_iter(places.map(|a| Vec::from(places.map(|b| (a - b).abs()))));
        edits.iter().for_each(|&(i, j, error)| rows[i][j] += error);
        Dissimilarities::from_rows(rows)
    };
    let noisy = matrix(&[(1, 1, -2e-16), (2, 3, -1e-7), (4, 4, 2e-3), (5, 0, 0.06)]).unwrap();
    let [noisy, clean] =
        [noisy, matrix(&[]).unwrap()].map(|matrix| Mds::new(1).fit(&matrix, &cpu()));
    assert_eq!(noisy.unwrap(), clean.unwrap());
    assert_refused(matrix(&[(1, 0, 0.01)]), "symmetric");
    assert_refused(matrix(&[(2, 3, -0.01)]), "must not be negative");
    assert_refused(matrix(&[(1, 1, 0.03)]), "diagonal");
}

#[test]
fn one_point_and_equal_points_are_valid() {
    for count in [1, 5] {
        let matrix = Dissimilarities::from_rows(vec![vec![0.0; count]; count]).unwrap();
        let found = Mds::new(3).fit(&matrix, &cpu()).unwrap();
        assert_eq!((found.raw_stress, found.positions), (0.0, vec![vec![0.0; 3]; count]));
    }
}

#[test]
fn bits_are_the_same_everywhere() {
    assert_same_everywhere(|ranks, backend| {
        let points = blobs(ranks, (800, 3, 5), |x| x)?;
        let sample = points.sample(531, 0)?;
        let found = Mds::new(3).fit_with(
            &Dissimilarities::between(&sample, backend)?,
            backend,
            Rounds::at_most(5),
        )?;
        Ok((ranks.gather(found.interpolate(&sample, &points, backend)?)?.concat(), found))
    });
}

#[test]
fn bad_matrix_names_the_place_on_any_number_of_ranks() {
    let cases = [
        (70, 3, 1.5, "row 70, column 3 (from 0) is 1.5; the matrix must be symmetric"),
        (2, 9, -1.0, "row 2, column 9 (from 0) is -1"),
        (4, 4, 1.0, "diagonal"),
        (0, 1, f64::NAN, "is NaN"),
    ];
    for ((row, column, entry, text), size) in
        cases.into_iter().flat_map(|case| [(case, 1), (case, 3)])
    {
        let entry =
            |i: u64, j: u64| if (i, j) == (row, column) { entry } else { i.abs_diff(j) as f64 };
        let read = |ranks: &Ranks| {
            let part = ranks.part(100, Leaf::ITEM);
            Dissimilarities::from_part(
                part.clone(),
                part.range().map(|i| Ok((0..100).map(|j| entry(i, j)).collect())),
            )
        };
        Ranks::simulate(size, read).into_iter().for_each(|outcome| assert_refused(outcome, text));
    }
    assert_refused(Dissimilarities::from_rows(vec![vec![0.0, 1.0]]), "square");
    let pair = Dissimilarities::from_rows(vec![vec![0.0, 0.1 + 0.2], vec![0.3, 0.0]]).unwrap();
    assert_refused(
        Mds::starting_at(vec![vec![1.0]]).fit(&pair, &Serial),
        "initial positions is 1; it must be 2",
    );
}

#[test]
fn matrix_too_large_is_refused_before_a_row_is_read() {
    let rows = std::iter::from_fn(|| panic!("a row was read"));
    assert_refused(
        Dissimilarities::from_part(Ranks::alone().part(1 << 24, Leaf::ITEM), rows),
        "interpolation",
    );
}
