//! Principal axes and classical scaling, on points whose axes are known by construction.

use std::f64::consts::PI;

use mithra::mining::{Dissimilarities, Mds, Points};
use mithra::prelude::*;

use crate::{assert_close, assert_same_everywhere, cpu};

/// Vector `k` of the orthonormal basis of the discrete cosine transform.
fn cosine(k: usize, len: usize) -> Vec<f64> {
    let scale = (if k == 0 { 1.0 } else { 2.0 } / len as f64).sqrt();
    (0..len).map(|i| scale * (PI * k as f64 * (i as f64 + 0.5) / len as f64).cos()).collect()
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// Two points on each cosine, which give it that variance.
fn rows(variances: &[f64], len: usize) -> Vec<Vec<f64>> {
    let pair = |(k, variance): (usize, &f64)| {
        let reach = (variance * (variances.len() as f64 - 0.5)).sqrt();
        [reach, -reach].map(|reach| cosine(k, len).iter().map(|x| reach * x).collect())
    };
    variances.iter().enumerate().flat_map(pair).collect()
}

#[test]
fn close_variances_have_their_own_axes_at_any_width_and_scale() {
    for (count, len, gap, scale) in
        [(2, 2, 1e-3, 1.0), (5, 5, 1e-5, 1e200), (40, 300, 1e-3, 1e-200), (150, 150, 1e-4, 1.0)]
    {
        let variances = Vec::from_iter((0..count).map(|k| scale * (1.0 - gap * k as f64)));
        let points = Points::from_rows(rows(&variances, len)).unwrap();
        for wanted in [1, 2, count.min(40)] {
            let found = points.principal_axes(wanted, &cpu()).unwrap();
            for (k, axis) in found.axes.iter().enumerate() {
                let truth = cosine(k, len);
                let sign = dot(axis, &truth).signum();
                assert_close(&Vec::from_iter(axis.iter().map(|x| sign * x)), &truth, 1e-10 / gap);
                assert_close(&[found.variances[k] / variances[k]], &[1.0], 1e-10);
            }
        }
    }
}

#[test]
fn equal_variances_span_their_space_and_missing_ones_are_zero() {
    let points = Points::from_rows(rows(&[2.0, 2.0, 2.0, 1.999, 1.998], 60)).unwrap();
    for wanted in [2, 3, 7] {
        let found = points.principal_axes(wanted, &cpu()).unwrap();
        assert_close(&found.variances, &[2.0, 2.0, 2.0, 1.999, 1.998, 0.0, 0.0][..wanted], 1e-10);
        for (i, axis) in found.axes.iter().enumerate() {
            let within = (0..3).map(|k| dot(axis, &cosine(k, 60)).powi(2)).sum();
            let products = Vec::from_iter(found.axes.iter().map(|other| dot(axis, other)));
            assert_close(&[within], &[f64::from(i < 3)], 1e-10);
            assert_close(
                &products,
                &Vec::from_iter((0..wanted).map(|j| f64::from(i == j && i < 5))),
                1e-10,
            );
        }
    }
    assert!(points.principal_axes(0, &cpu()).unwrap().axes.is_empty());
}

#[test]
fn coordinate_of_a_huge_scale_hides_no_other_axis() {
    for len in [2, 100] {
        // A time that varies by years, beside measurements near 1 that it does not explain.
        let variances = Vec::from_iter((0..len).map(|k| 1.0 - 1e-3 * k as f64));
        let timed = rows(&variances, len).into_iter().enumerate().map(|(i, mut row)| {
            row.extend([1.7e9 + 1e8 * (i / 2 % 2) as f64, 5.0]);
            row
        });
        let found = Points::from_rows(timed).unwrap().principal_axes(3, &cpu()).unwrap();
        assert_close(&found.variances[1..], &variances[..2], 1e-9);
        assert_close(
            &[found.axes[0][len].abs(), dot(&found.axes[2], &cosine(1, len)).abs()],
            &[1.0; 2],
            1e-9,
        );
    }
}

fn classical(matrix: &Dissimilarities, dimensions: usize) -> Vec<Vec<f64>> {
    Mds::new(dimensions).fit_with(matrix, &cpu(), Rounds::at_most(0)).unwrap().positions
}

#[test]
fn classical_scaling_is_the_projection_on_close_axes() {
    let rows = rows(&Vec::from_iter((0..30).map(|k| 1.0 - 0.01 * f64::from(k))), 30);
    let matrix = Dissimilarities::between(&Points::from_rows(&rows).unwrap(), &cpu()).unwrap();
    for (position, row) in classical(&matrix, 2).iter().zip(&rows) {
        let off = |k: usize| (position[k].abs() - dot(row, &cosine(k, 30)).abs()).abs();
        // The residual is within 1e-4 and the gap is 1e-2, of a reach of 5.4.
        assert!(off(0).max(off(1)) < 0.054, "{position:?}");
    }
}

#[test]
fn classical_scaling_passes_over_larger_negative_eigenvalues() {
    let values = [1.0, 0.5, -6.0, -5.5, -5.0];
    let square = |i: usize, j: usize| {
        let term = |(k, value): (usize, &f64)| {
            value * (cosine(k + 1, 40)[i] - cosine(k + 1, 40)[j]).powi(2)
        };
        // A constant of 3 off the diagonal adds 1.5 to every eigenvalue.
        values.iter().enumerate().map(term).sum::<f64>() + 3.0 * f64::from(i != j)
    };
    let rows = (0..40).map(|i| (0..40).map(|j| square(i, j).sqrt()).collect()).collect();
    let positions = classical(&Dissimilarities::from_rows(rows).unwrap(), 2);
    let squares = [0, 1].map(|k| positions.iter().map(|at| at[k] * at[k]).sum());
    assert_close(&squares, &[2.5, 2.0], 1e-6);
}

#[test]
fn bits_are_the_same_everywhere() {
    assert_same_everywhere(|ranks, backend| {
        crate::blobs(ranks, (700, 1, 40), |x| x)?.principal_axes(3, backend)
    });
}
