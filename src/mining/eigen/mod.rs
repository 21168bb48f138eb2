//! The leading eigenvectors of a symmetric matrix, which is known only by its products.
//!
//! [`guess`] makes a fixed number of passes, which settle eigenvalues that lie well apart.
//! [`Problem::settle`] checks them, and finds those that are not yet right.

mod jacobi;
mod krylov;

use super::lanes::{add, dot, length};
use crate::Result;
use crate::random::Draws;

/// An eigenvalue and its unit vector. One that the matrix lacks is 0, with a vector of zeros.
pub(super) type Pair = (f64, Vec<f64>);

/// Multiplies some vectors by the matrix.
pub(super) trait Times: FnMut(&[Vec<f64>]) -> Result<Vec<Vec<f64>>> {}
impl<F: FnMut(&[Vec<f64>]) -> Result<Vec<Vec<f64>>>> Times for F {}

/// How exactly a matrix is known, and its eigenvectors are wanted.
pub(super) struct Problem {
    /// An entry is at most the product of the sizes of its row and its column.
    pub(super) sizes: Vec<f64>,
    /// A pair's residual may be this share of its value, and `slack` more.
    pub(super) tolerance: f64,
    pub(super) slack: f64,
}

impl Problem {
    /// The greatest positive pairs, as many as the `guesses`. Guesses that are right are returned as
    /// they are, so that fits from them keep their bits.
    pub(super) fn settle(&self, guesses: &[Pair], mut times: impl Times) -> Result<Vec<Pair>> {
        let found = krylov::solve(self, guesses, &mut times)?;
        let vectors = Vec::from_iter(guesses.iter().map(|(_, vector)| vector.clone()));
        let is_right =
            |(((guess, vector), mut residual), (value, _)): ((&Pair, Vec<f64>), &Pair)| {
                add(&mut residual, -value, vector);
                (*value == 0.0) == (length(vector) == 0.0)
                    && length(&residual).max((guess - value).abs()) <= self.allowed(*value, vector)
            };
        let right = guesses.iter().zip(times(&vectors)?).zip(&found).all(is_right);
        Ok(if right { guesses.to_vec() } else { found })
    }

    /// The most that rounding may give as the eigenvalue of a vector that has none.
    fn rounding(&self, vector: &[f64]) -> f64 {
        let size: f64 = vector.iter().zip(&self.sizes).map(|(x, size)| x.abs() * size).sum();
        1e-14 * size * size
    }

    fn allowed(&self, value: f64, vector: &[f64]) -> f64 {
        self.tolerance * value.abs() + self.slack + self.rounding(vector)
    }
}

/// `count` pairs by orthogonal iteration, greatest in magnitude first.
pub(super) fn guess(
    len: usize,
    count: usize,
    passes: usize,
    mut times: impl Times,
) -> Result<Vec<Pair>> {
    let mut vectors = orthonormal((0..count).map(|number| random(len, number)).collect());
    let mut values = Vec::new();
    for _ in 0..passes {
        let products = times(&vectors)?;
        values =
            vectors.iter().zip(&products).map(|(vector, product)| dot(vector, product)).collect();
        vectors = orthonormal(products);
    }
    Ok(values.into_iter().zip(vectors).collect())
}

fn random(len: usize, number: usize) -> Vec<f64> {
    let mut draws = Draws::new(0, number as u64);
    (0..len).map(|_| draws.normal()).collect()
}

fn orthonormal(mut vectors: Vec<Vec<f64>>) -> Vec<Vec<f64>> {
    // The first is scaled to about 1, so that no square overflows.
    let size = vectors.iter().flatten().fold(f64::MIN_POSITIVE, |size, x| size.max(x.abs()));
    vectors.iter_mut().flatten().for_each(|x| *x /= size);
    for i in 0..vectors.len() {
        let (earlier, [vector, ..]) = vectors.split_at_mut(i) else { break };
        for other in earlier {
            let shadow = dot(vector, other);
            add(vector, -shadow, other);
        }
        // Anything shorter is rounding.
        let length = Some(dot(vector, vector).sqrt()).filter(|&length| length > 1e-12);
        vector.iter_mut().for_each(|x| *x = length.map_or(0.0, |length| *x / length));
    }
    vectors
}
