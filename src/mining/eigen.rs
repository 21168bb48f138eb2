//! The leading eigenvectors of a symmetric matrix, by orthogonal iteration.

use super::lanes::dot;
use crate::Result;
use crate::random::Draws;

/// `count` eigenvalues, greatest in magnitude first, each with its unit vector. One that the matrix
/// lacks is 0, with a vector of zeros. `times` multiplies some vectors by the matrix.
pub(super) fn leading(
    len: usize,
    count: usize,
    passes: usize,
    mut times: impl FnMut(&[Vec<f64>]) -> Result<Vec<Vec<f64>>>,
) -> Result<Vec<(f64, Vec<f64>)>> {
    let random = |number| {
        let mut draws = Draws::new(0, number as u64);
        Vec::from_iter((0..len).map(|_| draws.normal()))
    };
    let (mut vectors, mut values) = (orthonormal((0..count).map(random).collect()), Vec::new());
    for _ in 0..passes {
        let products = times(&vectors)?;
        values =
            vectors.iter().zip(&products).map(|(vector, product)| dot(vector, product)).collect();
        vectors = orthonormal(products);
    }
    Ok(values.into_iter().zip(vectors).collect())
}

fn orthonormal(mut vectors: Vec<Vec<f64>>) -> Vec<Vec<f64>> {
    // The first is scaled to about 1, so that no square overflows.
    let size = vectors.iter().flatten().fold(f64::MIN_POSITIVE, |size, x| size.max(x.abs()));
    vectors.iter_mut().flatten().for_each(|x| *x /= size);
    for i in 0..vectors.len() {
        let (earlier, [vector, ..]) = vectors.split_at_mut(i) else { break };
        for other in earlier {
            let shadow = dot(vector, other);
            vector.iter_mut().zip(other).for_each(|(x, other)| *x -= shadow * *other);
        }
        // Anything shorter is rounding.
        let length = Some(dot(vector, vector).sqrt()).filter(|&length| length > 1e-12);
        vector.iter_mut().for_each(|x| *x = length.map_or(0.0, |length| *x / length));
    }
    vectors
}
