//! Loops that the compiler vectorises, in an order that does not depend on the vectors' width.

pub(super) const LANES: usize = 8;

/// The sum of `term` over the pairs of two slices. Every eighth term goes to the same partial sum.
#[inline(always)]
pub(super) fn sum_pairs(a: &[f64], b: &[f64], term: impl Fn(f64, f64) -> f64) -> f64 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<LANES>(), b[..a.len()].as_chunks::<LANES>());
    let mut sums = [0.0; LANES];
    for (a, b) in a.iter().zip(b) {
        for lane in 0..LANES {
            sums[lane] += term(a[lane], b[lane]);
        }
    }
    let mut total = 0.0;
    for sum in sums {
        total += sum;
    }
    for (&a, &b) in a_rest.iter().zip(b_rest) {
        total += term(a, b);
    }
    total
}

#[inline(always)]
pub(super) fn dot(a: &[f64], b: &[f64]) -> f64 {
    sum_pairs(a, b, |a, b| a * b)
}

#[inline(always)]
pub(super) fn square_between(a: &[f64], b: &[f64]) -> f64 {
    sum_pairs(a, b, |a, b| (a - b) * (a - b))
}

/// Adds a multiple of `vector` to `sum`.
#[inline(always)]
pub(super) fn add(sum: &mut [f64], weight: f64, vector: &[f64]) {
    sum.iter_mut().zip(vector).for_each(|(sum, x)| *sum += weight * x);
}

/// It is scaled, so that no square overflows or vanishes.
pub(super) fn length(vector: &[f64]) -> f64 {
    let size = vector.iter().fold(f64::MIN_POSITIVE, |size, x| size.max(x.abs()));
    size * vector.iter().map(|x| (x / size) * (x / size)).sum::<f64>().sqrt()
}

/// Writes the squared distance from `point` to each of some others, from number `first` of those
/// whose coordinates are `columns`.
#[inline(always)]
pub(super) fn squares_to(point: &[f64], columns: &[Vec<f64>], first: usize, squares: &mut [f64]) {
    squares.fill(0.0);
    for (&own, column) in point.iter().zip(columns) {
        for (square, other) in squares.iter_mut().zip(&column[first..]) {
            *square += (own - other) * (own - other);
        }
    }
}

/// The first of the least.
pub(super) fn least(values: &[f64]) -> usize {
    (1..values.len()).fold(0, |best, i| if values[i] < values[best] { i } else { best })
}
