//! Every eigenpair of a small symmetric matrix, by Jacobi's rotations.

use super::Pair;

/// The greatest come first. A small eigenvalue keeps its digits beside a large one, if that is due
/// to the scales of the rows. The sweeps always end, as what is off the diagonal falls quadratically.
pub(super) fn pairs(mut matrix: Vec<Vec<f64>>) -> Vec<Pair> {
    let len = matrix.len();
    let unit = |i| Vec::from_iter((0..len).map(|j| f64::from(i == j)));
    let (mut vectors, mut turned) = (Vec::from_iter((0..len).map(unit)), true);
    while std::mem::take(&mut turned) {
        for (p, q) in (0..len).flat_map(|p| (p + 1..len).map(move |q| (p, q))) {
            let (first, both, second) = (matrix[p][p], matrix[p][q], matrix[q][q]);
            if both.abs() > f64::EPSILON * first.abs().sqrt() * second.abs().sqrt() {
                let cotangent = (second - first) / (2.0 * both);
                let tangent =
                    cotangent.signum() / (cotangent.abs() + (cotangent * cotangent + 1.0).sqrt());
                turn(&mut vectors, [p, q], tangent);
                turn(&mut matrix, [p, q], tangent);
                (matrix[p][p], matrix[q][q]) = (first - tangent * both, second + tangent * both);
                (matrix[p][q], matrix[q][p], turned) = (0.0, 0.0, true);
                (0..len).for_each(|i| (matrix[i][p], matrix[i][q]) = (matrix[p][i], matrix[q][i]));
            }
        }
    }
    let mut pairs = Vec::from_iter((0..len).map(|i| matrix[i][i]).zip(vectors));
    pairs.sort_by(|a, b| b.0.total_cmp(&a.0));
    pairs
}

fn turn(rows: &mut [Vec<f64>], which: [usize; 2], tangent: f64) {
    let cosine = 1.0 / (tangent * tangent + 1.0).sqrt();
    let (sine, [first, second]) =
        (tangent * cosine, rows.get_disjoint_mut(which).expect("they are two of the rows"));
    for (a, b) in first.iter_mut().zip(second) {
        (*a, *b) = (cosine * *a - sine * *b, sine * *a + cosine * *b);
    }
}
