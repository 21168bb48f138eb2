//! Cholesky's factor, and the small regressions that rest on it.

/// The lower triangle L of a symmetric matrix A = L Lᵀ, by rows, and the most that L Lᵀ misses A by.
///
/// A column that the earlier ones explain to within `tolerance` of its variance is left as zeros.
pub(crate) fn cholesky(
    len: usize,
    matrix: impl Fn(usize, usize) -> f64,
    tolerance: f64,
) -> (Vec<Vec<f64>>, f64) {
    let (mut factor, mut missed) = (Vec::<Vec<f64>>::new(), 0.0_f64);
    for i in 0..len {
        let mut row = Vec::with_capacity(i + 1);
        for j in 0..=i {
            let other = factor.get(j).unwrap_or(&row);
            let rest = matrix(i, j) - row.iter().zip(other).map(|(a, b)| a * b).sum::<f64>();
            let entry = match other.get(j) {
                None if rest > tolerance * matrix(i, i) => rest.sqrt(),
                Some(&pivot) if pivot > 0.0 => rest / pivot,
                _ => {
                    missed = missed.max(rest.abs());
                    0.0
                }
            };
            row.push(entry);
        }
        factor.push(row);
    }
    (factor, missed)
}

/// Solves the normal equations. A regressor that adds nothing to those before it gets 0.
pub(crate) fn solve(
    len: usize,
    matrix: impl Fn(usize, usize) -> f64,
    right: impl Fn(usize) -> f64,
) -> Vec<f64> {
    substitute(&cholesky(len, matrix, 1e-10).0, right)
}

/// Solves L Lᵀ x = `right`, given [`cholesky`]'s factor.
pub(crate) fn substitute(factor: &[Vec<f64>], right: impl Fn(usize) -> f64) -> Vec<f64> {
    let len = factor.len();
    let divided = |x: f64, i: usize| if factor[i][i] > 0.0 { x / factor[i][i] } else { 0.0 };
    let mut solution = vec![0.0; len];
    for i in 0..len {
        solution[i] =
            divided(right(i) - (0..i).map(|j| factor[i][j] * solution[j]).sum::<f64>(), i);
    }
    for i in (0..len).rev() {
        solution[i] =
            divided(solution[i] - (i + 1..len).map(|j| factor[j][i] * solution[j]).sum::<f64>(), i);
    }
    solution
}
